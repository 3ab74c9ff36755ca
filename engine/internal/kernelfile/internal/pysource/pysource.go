// Package pysource reads Python text well enough to find its comments, imports, constants and
// functions, and to set a constant without moving a line. It never fails; finding errors is left to Python.
//
// Start with [Scan].
package pysource

import (
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// Module is a scanned file.
type Module struct {
	Text       string
	Comments   []lex.Token
	Statements []Statement
}

// Statement is a logical line, or a part of one between semicolons.
type Statement struct {
	Indent int
	Tokens []lex.Token
}

// Scan splits text, whose lines end in LF, into statements.
func Scan(text string) *Module {
	m := &Module{Text: text}
	var current Statement
	finish := func() {
		if len(current.Tokens) > 0 {
			m.Statements = append(m.Statements, current)
		}
		current.Tokens = nil
	}
	line, lineStart, depth, fresh := 1, 0, 0, true
	for at := 0; at < len(text); {
		rest := text[at:]
		kind, length := next(rest)
		token := lex.Token{Kind: kind, Text: rest[:length], Start: at, Line: line}
		at, line = at+length, line+strings.Count(token.Text, "\n")
		switch {
		case token.Text == "\n" && depth == 0:
			finish()
			lineStart, fresh = at, true
		case token.Text == ";" && depth == 0:
			finish()
		case kind == lex.Comment:
			m.Comments = append(m.Comments, token)
		case rest[0] > ' ' && token.Text != "\\\n":
			if fresh {
				current.Indent, fresh = token.Start-lineStart, false
			}
			current.Tokens = append(current.Tokens, token)
			if kind == lex.Punctuation {
				depth = max(depth+strings.Count("([{", token.Text)-strings.Count(")]}", token.Text), 0)
			}
		}
	}
	finish()
	return m
}

func next(s string) (lex.Kind, int) {
	switch {
	case s[0] <= ' ':
		return lex.Punctuation, 1
	case strings.HasPrefix(s, "\\\n"):
		return lex.Punctuation, 2
	case s[0] == '#':
		comment, _, _ := strings.Cut(s, "\n")
		return lex.Comment, len(comment)
	case strings.HasPrefix(s, `"""`) || strings.HasPrefix(s, "'''"):
		for i := 3; i < len(s); i++ {
			if s[i] == '\\' {
				i++
			} else if strings.HasPrefix(s[i:], s[:3]) {
				return lex.Quoted, i + 3
			}
		}
		return lex.Quoted, len(s)
	}
	return lex.Next(s)
}

// Import is a module that a statement may import, as in "pkg.module". Level counts the dots of a relative one.
type Import struct {
	Name  string
	Level int
}

// Imports lists those at any depth. In "from a import b", both a and a.b may be modules.
func (m *Module) Imports() (imports []Import) {
	for _, s := range m.Statements {
		tokens := s.Tokens
		at := lex.Index(tokens, "import")
		if at < 0 {
			continue
		}
		var parent Import
		if from := lex.Index(tokens[:at], "from"); from >= 0 {
			written := joined(tokens[from+1 : at])
			parent.Name = strings.TrimLeft(written, ".")
			parent.Level = len(written) - len(parent.Name)
			imports = append(imports, parent)
		}
		names := slices.DeleteFunc(slices.Clone(tokens[at+1:]), func(t lex.Token) bool { return strings.Contains("()*", t.Text) })
		for _, part := range lex.Split(names, false) {
			if as := lex.Index(part, "as"); as >= 0 {
				part = part[:as]
			}
			if len(part) > 0 {
				imports = append(imports, Import{strings.TrimPrefix(parent.Name+"."+joined(part), "."), parent.Level})
			}
		}
	}
	return imports
}

func joined(tokens []lex.Token) string { return strings.ReplaceAll(lex.Join(tokens), " ", "") }

// assignment returns the name and the value of "NAME = value" or "NAME: type = value" at the top level.
// The value is what stands inside any tl.constexpr(...).
func (s Statement) assignment() (name string, value []lex.Token) {
	t := s.Tokens
	equals := lex.Index(t, "=")
	if s.Indent > 0 || equals < 1 || equals == len(t)-1 || t[0].Kind != lex.Name || equals > 1 && t[1].Text != ":" {
		return "", nil
	}
	value = t[equals+1:]
	if open := lex.Index(value, "("); open > 0 && value[open-1].Text == "constexpr" && open+2 < len(value) && lex.Closing(value, open) == len(value)-1 {
		value = value[open+1 : len(value)-1]
	}
	return t[0].Text, value
}

// Constants returns the text of each top-level assignment, in the spelling of [arithmetic].
func (m *Module) Constants() map[string]string {
	constants := map[string]string{}
	for _, s := range m.Statements {
		if name, value := s.assignment(); name != "" {
			constants[name] = lex.Join(arithmetic(lex.Join(value)))
		}
	}
	return constants
}

// With returns the text with those top-level names assigned other values.
func (m *Module) With(values map[string]string) string {
	var edits []csource.Edit
	for _, s := range m.Statements {
		name, old := s.assignment()
		if value, set := values[name]; set {
			edits = append(edits, csource.Replace(old, value))
		}
	}
	return csource.Apply(m.Text, edits)
}

// Definitions lists the top-level functions and classes.
func (m *Module) Definitions() (names []string) {
	for _, s := range m.Statements {
		if s.Indent == 0 && len(s.Tokens) > 1 && lex.Has(s.Tokens[:1], "def", "class") {
			names = append(names, s.Tokens[1].Text)
		}
	}
	return names
}

// Strings lists the text of each string that has no space in it, as a file's name would be written.
func (m *Module) Strings() (words []string) {
	for _, s := range m.Statements {
		for _, t := range s.Tokens {
			// In f"{here}/k.cu", the name follows the last field.
			word := strings.Trim(t.Text[strings.LastIndex(t.Text, "}")+1:], `"'`)
			if t.Kind == lex.Quoted && word != "" && !strings.ContainsAny(word, " \n") && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

// Mentions reports whether the code has one of the words outside its comments and strings.
func (m *Module) Mentions(words ...string) bool {
	return slices.ContainsFunc(m.Statements, func(s Statement) bool { return lex.Has(s.Tokens, words...) })
}

// Code is the text without its comments and spacing. It is equal for two files that differ only in those.
func (m *Module) Code() string {
	var b strings.Builder
	for _, s := range m.Statements {
		b.WriteString("\n" + strings.Repeat(" ", s.Indent))
		for _, t := range s.Tokens {
			b.WriteString(t.Text + " ")
		}
	}
	return b.String()
}
