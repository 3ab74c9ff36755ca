package suggest

import (
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
)

// swaps are the arguments that change places when an op's data is stored by columns.
var swaps = map[string]map[string]string{
	"matmul":    {"a": "b", "b": "a", "m": "n", "n": "m"},
	"bmm":       {"a": "b", "b": "a", "m": "n", "n": "m"},
	"transpose": {"rows": "cols", "cols": "rows"},
}

// HasColumnMajor reports whether other arguments make a kernel for column-major data compute the op.
func HasColumnMajor(spec *directive.Spec) bool { return !spec.Custom() && swaps[spec.Op] != nil }

// Swapped rewrites a call or an expression for a kernel that takes its data by columns.
func Swapped(spec *directive.Spec, text string) string {
	var edits []csource.Edit
	names, tokens := spec.Arguments().Names(), csource.Tokens(text)
	for i, token := range tokens {
		if j := spec.Resolve(token.Text, names); j >= 0 && swaps[spec.Op][names[j]] != "" && (i+1 == len(tokens) || tokens[i+1].Text != "(") {
			edits = append(edits, csource.Replace(tokens[i:i+1], swaps[spec.Op][names[j]]))
		}
	}
	return csource.Apply(text, edits)
}

// ColumnStride returns the argument for a leading dimension of a swapped matmul, or "" for another parameter.
func ColumnStride(parameter string) string {
	return map[string]string{"lda": "n", "ldb": "k", "ldc": "n"}[strings.ToLower(parameter)]
}
