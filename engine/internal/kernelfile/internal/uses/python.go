package uses

import (
	"slices"
	"strconv"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
)

// InPython lists the top-level statements of modules. The first is the one in which the calls are made.
func InPython(modules []*pysource.Module) (definitions []Definition) {
	for i, m := range modules {
		for _, block := range blocksOf(m) {
			for _, d := range definedBy(block) {
				d.qualified = i > 0
				definitions = append(definitions, d)
			}
		}
	}
	return definitions
}

// blocksOf keeps with each top-level statement its body, its decorators and its else.
func blocksOf(m *pysource.Module) (blocks [][]pysource.Statement) {
	decorated := false
	for _, s := range m.Statements {
		if blocks == nil || s.Indent == 0 && !decorated && !lex.Has(s.Tokens[:1], "elif", "else", "except", "finally") {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1], decorated = append(blocks[len(blocks)-1], s), s.Tokens[0].Text == "@"
	}
	return blocks
}

func definedBy(block []pysource.Statement) []Definition {
	head := block[0].Tokens
	if lex.Has(head[:1], "import", "from") {
		return importedBy(head)
	}
	if head[0].Text == "if" && lex.Has(head, "__name__") {
		return nil // it never runs
	}
	d := Definition{function: lex.Has(head[:1], "def", "class", "@"), tokens: func() []lex.Token { return withDepths(block) }}
	for _, s := range block {
		switch equals := lex.Index(s.Tokens, "=", "+=", "-=", "*=", "/="); {
		case d.function && s.Indent > 0, s.Tokens[0].Text == "@":
		case len(s.Tokens) > 1 && lex.Has(s.Tokens[:1], "def", "class"):
			d.names = append(d.names, s.Tokens[1].Text)
		case equals > 0:
			d.names = append(d.names, assignedBy(s.Tokens[:equals])...)
		}
	}
	return []Definition{d}
}

// assignedBy takes what stands before an equals sign: "a, b", "a: int", or "table[0]". A call with a keyword assigns nothing.
func assignedBy(targets []lex.Token) (names []string) {
	if lex.Has(targets, "(") && targets[0].Text != "(" {
		return nil
	}
	for i, t := range targets {
		if t.Kind == lex.Name && (i == 0 || lex.Has(targets[i-1:i], ",", "(")) {
			names = append(names, t.Text)
		}
	}
	return names
}

// importedBy has a definition for each name, so that importing one more changes no other.
func importedBy(statement []lex.Token) (definitions []Definition) {
	start := 1 + lex.Index(statement, "import")
	names := slices.DeleteFunc(slices.Clone(statement[start:]), func(t lex.Token) bool { return t.Text == "(" || t.Text == ")" })
	for _, part := range lex.Split(names, false) {
		if len(part) > 0 {
			definitions = append(definitions, Definition{names: []string{part[len(part)-1].Text}, tokens: func() []lex.Token { return slices.Concat(statement[:start], part) }})
		}
	}
	return definitions
}

// withDepths starts each statement with how deep it is nested, which no width of indent changes.
func withDepths(block []pysource.Statement) (tokens []lex.Token) {
	var indents []int
	for _, s := range block {
		indents = append(slices.DeleteFunc(indents, func(indent int) bool { return indent >= s.Indent }), s.Indent)
		tokens = append(append(tokens, lex.Token{Text: "\n" + strconv.Itoa(len(indents))}), s.Tokens...)
	}
	return tokens
}
