package cdirective

import (
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/tensor"
)

// Parts is a call taken apart.
type Parts struct {
	// Result is what the returned value is assigned to, if anything, and Cast what converts it first.
	Result, Cast []lex.Token
	// Callee is the function with its namespaces and template arguments.
	Callee    []lex.Token
	Name      string
	Template  [][]lex.Token
	Arguments [][]lex.Token
}

// SplitCall reads "f(...)", "ns::f<...>(...)", "y[0] = f(...)" or "y[0] = (type)f(...)".
func SplitCall(call string) (parts Parts, ok bool) {
	tokens := csource.Tokens(call)
	if i := lex.Index(tokens, "="); i >= 0 {
		parts.Result, tokens = tokens[:i], tokens[i+1:]
		if len(tokens) > 0 && tokens[0].Text == "(" {
			end := min(lex.Closing(tokens, 0)+1, len(tokens))
			parts.Cast, tokens = tokens[:end], tokens[end:]
		}
	}
	i := 0
	for ; i < len(tokens) && (tokens[i].Kind == lex.Name && (i == 0 || tokens[i-1].Text == "::") || tokens[i].Text == "::"); i++ {
		parts.Name = tokens[i].Text
	}
	if i < len(tokens) && tokens[i].Text == "<" {
		end := lex.Closing(tokens, i)
		parts.Template, i = lex.Split(tokens[i+1:end], true), end+1
	}
	if !lex.IsName(parts.Name) || i >= len(tokens) || tokens[i].Text != "(" || lex.Closing(tokens, i) != len(tokens)-1 {
		return Parts{}, false
	}
	parts.Callee, parts.Arguments = tokens[:i], lex.Split(tokens[i+1:len(tokens)-1], false)
	return parts, !slices.ContainsFunc(parts.Arguments, func(argument []lex.Token) bool { return len(argument) == 0 })
}

// Parameters writes the arguments as C declares them, with an address space before each pointer's type.
func Parameters(a directive.Arguments, space string, dialect ctype.Dialect) string {
	var list []string
	for _, b := range a.Operands {
		declaration := dialect.Name(b.DType) + " *" + b.Name
		if b.Role == tensor.In {
			declaration = "const " + declaration
		}
		list = append(list, space+declaration)
	}
	for _, size := range a.Sizes {
		list = append(list, dialect.Number("int", size))
	}
	if a.Seeded {
		list = append(list, dialect.Number("unsigned", directive.Seed))
	}
	return strings.Join(list, ", ")
}
