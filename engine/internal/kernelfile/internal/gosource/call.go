package gosource

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
)

// Call is a call line taken apart. Each part is text.
type Call struct {
	// Result is what the returned value is assigned to, if anything.
	Result string
	// Callee is the function with its type arguments. Name is the function alone, or empty for a method or another package's.
	Callee, Name string
	Arguments    []string
}

// ParseCall reads "f(...)", "f[T](...)", "x.f(...)" or "y[0] = f(...)".
func ParseCall(text string) (c Call, ok bool) {
	if before, after, found := strings.Cut(text, "="); found && !strings.Contains(before, "(") {
		c.Result, text = strings.TrimSpace(before), after
	}
	expression, err := parser.ParseExpr(text)
	call, ok := expression.(*ast.CallExpr)
	if err != nil || !ok || call.Ellipsis.IsValid() {
		return Call{}, false
	}
	part := func(node ast.Node) string {
		start, end := span(node, text)
		return text[start:end]
	}
	c.Callee = part(call.Fun)
	if name, _, _ := strings.Cut(c.Callee, "["); token.IsIdentifier(name) {
		c.Name = name
	}
	for _, argument := range call.Args {
		c.Arguments = append(c.Arguments, part(argument))
	}
	return c, true
}

// String writes the call again.
func (c Call) String() string {
	call := c.Callee + "(" + strings.Join(c.Arguments, ", ") + ")"
	if c.Result != "" {
		return c.Result + " = " + call
	}
	return call
}

// Substitute writes an expression with each variable replaced by what rename gives for it. Fields, and functions that are called, stay.
func Substitute(expression string, rename func(string) string) string {
	parsed, err := parser.ParseExpr(expression)
	if err != nil {
		return expression
	}
	var edits []Edit
	kept := map[ast.Node]bool{}
	ast.Inspect(parsed, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.SelectorExpr:
			kept[n.Sel] = true
		case *ast.KeyValueExpr:
			kept[n.Key] = true
		case *ast.CallExpr:
			kept[n.Fun] = true
		case *ast.Ident:
			if !kept[n] {
				edits = append(edits, replace(n, expression, rename(n.Name))...)
			}
		}
		return true
	})
	return csource.Apply(expression, edits)
}
