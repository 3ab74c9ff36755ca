package pysource

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

var syntax = directive.Syntax{
	Remark:    regexp.MustCompile(`(^|\s)#.*$`),
	Tokens:    arithmetic,
	CheckCall: checkCall,
	CheckFlag: func(string) error {
		return errors.New("flags are for a compiler, and a Python file has none; remove this line")
	},
	OutputsImplied: true,
}

// Directives reads those in the comments. With opImplied, they need not name an op.
func (m *Module) Directives(file string, opImplied bool) (*directive.Spec, error) {
	own := syntax
	own.OpImplied = opImplied
	return directive.Parse(file, m.commentLines(), own)
}

// Calls returns the call lines alone.
func (m *Module) Calls() []directive.Call { return directive.Calls(m.commentLines(), syntax) }

func (m *Module) commentLines() iter.Seq[directive.Line] {
	return func(yield func(directive.Line) bool) {
		for _, comment := range m.Comments {
			if !yield(directive.Line{Text: strings.TrimLeft(comment.Text, "#"), Number: comment.Line}) {
				return
			}
		}
	}
}

var fileName = regexp.MustCompile(`(?i)^["']?[^()\[\]@*]+\.(py|npy|npz|c|cc|cpp|cxx|h|hpp|cl|cu|metal|go|rs|zig)["']?$`)

// checkCall takes anything but a file's name. Python judges the rest.
func checkCall(call string) error {
	if fileName.MatchString(call) {
		return directive.ErrMalformed
	}
	return nil
}

var spellings = map[string]string{"and": "&&", "or": "||", "not": "!"}

// arithmetic splits an expression, with Python's operators spelled as directives spell them.
func arithmetic(s string) []lex.Token {
	var tokens []lex.Token
	for _, t := range lex.Tokens(s) {
		if last := len(tokens) - 1; t.Text == "/" && last >= 0 && tokens[last].Text == "/" && tokens[last].End() == t.Start {
			continue
		}
		if spelling, ok := spellings[t.Text]; ok {
			t.Text = spelling
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// FreeNames lists the variables that calls use: no attributes, and no keywords of arguments.
func FreeNames(calls []directive.Call) (names []string) {
	for _, call := range calls {
		tokens := lex.Tokens(call.Text)
		for i, t := range tokens {
			attribute := i > 0 && tokens[i-1].Text == "."
			keyword := i > 0 && i+1 < len(tokens) && lex.Has(tokens[i-1:i], "(", ",") && tokens[i+1].Text == "="
			if t.Kind == lex.Name && !attribute && !keyword && !slices.Contains(names, t.Text) {
				names = append(names, t.Text)
			}
		}
	}
	return names
}
