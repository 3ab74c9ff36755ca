// Package uses digests the code that some calls use, so that a change to a reference
// can be told from a change to the kernel beside it. It goes by names, and errs towards too much.
//
// List the definitions with [InC], [InPython] or [InGo], and give them to [Digest].
package uses

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// Definition is one thing at the top level of a file.
type Definition struct {
	names    []string
	function bool
	// qualified says that it may also be named after a dot.
	qualified bool
	// tokens is called only for a definition that is used.
	tokens func() []lex.Token
}

// Constant is a value that is set outside the code.
func Constant(name, value string) Definition {
	return Definition{names: []string{name}, tokens: func() []lex.Token { return lex.Tokens(name + " " + value) }}
}

// Digest is equal for two programs in which the calls use the same code, whatever its spacing,
// comments and order. arguments are names that stand for the calls' data, and for no definition.
func Digest(definitions []Definition, calls, arguments []string) string {
	byName := map[string][]*Definition{}
	for i, d := range definitions {
		for _, name := range d.names {
			byName[name] = append(byName[name], &definitions[i])
		}
	}
	for _, name := range arguments {
		delete(byName, name)
	}
	var texts []string
	used := map[*Definition]bool{}
	for queue := [][]lex.Token{lex.Tokens(strings.Join(calls, " "))}; len(queue) > 0; queue = queue[1:] {
		var text strings.Builder
		tokens, variables := queue[0], assigned(queue[0])
		for i, t := range tokens {
			text.WriteString(t.Text + " ")
			afterDot := i > 0 && tokens[i-1].Text == "."
			isVariable := variables[t.Text] && (i+1 == len(tokens) || tokens[i+1].Text != "(")
			for _, d := range byName[t.Text] {
				if !used[d] && (d.qualified || !afterDot) && (!d.function || !isVariable) {
					used[d], queue = true, append(queue, d.tokens())
				}
			}
		}
		texts = append(texts, text.String())
	}
	slices.Sort(texts)
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(texts, "\n"))))
}

// assigned finds the names that are variables here, such as a sum beside a function called sum.
func assigned(tokens []lex.Token) map[string]bool {
	names := map[string]bool{}
	for i := 1; i < len(tokens); i++ {
		if lex.Has(tokens[i:i+1], "=", "+=", ":=") {
			names[tokens[i-1].Text] = true
		}
	}
	return names
}
