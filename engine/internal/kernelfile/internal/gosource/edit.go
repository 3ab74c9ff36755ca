package gosource

import (
	"go/ast"
	"go/build/constraint"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
)

// Edit is for [csource.Apply].
type Edit = csource.Edit

// replace keeps the lines that the node covers, after a parenthesis, where a line break ends no statement.
func replace(node ast.Node, in, text string) []Edit {
	start, end := span(node, in)
	if strings.Contains(in[start:end], "\n") {
		return []Edit{{Start: start, End: end, Text: "("}, {Start: end, End: end, Text: text + ")"}}
	}
	return []Edit{{Start: start, End: end, Text: text}}
}

func insert(at token.Pos, text string) Edit {
	return Edit{Start: int(at) - 1, End: int(at) - 1, Text: text}
}

// Set returns the edits that give a value to every constant of that name, and to a variable at package scope.
func (f *File) Set(name, value string) (edits []Edit) {
	set := func(node ast.Node, kind token.Token) {
		if old := valuesIn(node, kind)[name]; old != nil {
			edits = append(edits, replace(old, f.Text, value)...)
		}
	}
	for _, declaration := range f.syntax.Decls {
		set(declaration, token.VAR)
		ast.Inspect(declaration, func(node ast.Node) bool { set(node, token.CONST); return true })
	}
	return edits
}

// Rename returns the edits that put the file in another package, and add an import if one is given.
func (f *File) Rename(name, importSpec string) []Edit {
	if f.Package == "" {
		return nil
	}
	if importSpec != "" {
		name += "; import " + importSpec
	}
	return replace(f.syntax.Name, f.Text, name)
}

// PanicOnExit returns the edits that make an exit leave a traceback. The code of each os.Exit
// is passed to a function that panics, and log.Fatal becomes log.Panic.
func (f *File) PanicOnExit(function string) (edits []Edit) {
	if f.Malformed != nil {
		return nil
	}
	ast.Inspect(f.syntax, func(node ast.Node) bool {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			return true
		}
		switch name := f.textOf(call.Fun); {
		case name == "os.Exit" && len(call.Args) == 1 && f.importsPlainly("os"):
			edits = append(edits, insert(call.Args[0].Pos(), function+"("), insert(call.Args[0].End(), ")"))
		case slices.Contains([]string{"log.Fatal", "log.Fatalf", "log.Fatalln"}, name) && f.importsPlainly("log"):
			edits = append(edits, replace(call.Fun, f.Text, strings.Replace(name, "Fatal", "Panic", 1))...)
		}
		return true
	})
	return edits
}

// importsPlainly reports whether a package is imported under its own name.
func (f *File) importsPlainly(path string) bool {
	return slices.ContainsFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return spec.Name == nil && spec.Path.Value == strconv.Quote(path) })
}

// Unignore returns the edit that takes out "//go:build ignore", which keeps a program out of its folder's package.
func (f *File) Unignore() []Edit {
	for _, c := range f.comments {
		if expression, err := constraint.Parse(c.Text); err == nil && constraint.IsGoBuild(c.Text) && expression.String() == "ignore" {
			start := strings.Index(f.Text, c.Text)
			return []Edit{{Start: start, End: start + len(c.Text), Text: "//go:build !ignore"}}
		}
	}
	return nil
}
