// Package gosource reads what a Go file declares and uses, and edits it without moving a line.
// It takes a file with mistakes too, which are left for the user's Go to report. Start with [Scan].
package gosource

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// File is a scanned file.
type File struct {
	Text string
	// Package is empty if the file has no such clause, and Malformed is its first mistake of syntax.
	Package   string
	Malformed error
	// Declared has the names at package scope, with methods as "Type.Method". Bodiless has those of them that are in assembly.
	Declared, Bodiless map[string]bool
	// StartsGoroutines is set for a go statement, or a call such as group.Go.
	StartsGoroutines bool

	syntax   *ast.File
	names    map[string]bool
	comments []lex.Token
	code     strings.Builder
}

// Scan reads a file's text. The name is for messages.
func Scan(name, text string) *File {
	f := &File{Text: text, Declared: map[string]bool{}, Bodiless: map[string]bool{}, names: map[string]bool{}}
	f.syntax, f.Malformed = parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	if list, ok := f.Malformed.(scanner.ErrorList); ok { //nolint:errorlint // the parser wraps nothing
		f.Malformed = list[0]
	}
	f.Package = f.syntax.Name.Name
	f.readTokens()
	for _, declaration := range f.syntax.Decls {
		f.declare(declaration)
	}
	delete(f.Declared, "_")
	delete(f.Declared, "init")
	return f
}

func (f *File) readTokens() {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(f.Text))
	s.Init(file, []byte(f.Text), nil, scanner.ScanComments)
	for previous := token.ILLEGAL; ; {
		position, kind, literal := s.Scan()
		switch kind {
		case token.EOF:
			return
		case token.COMMENT:
			f.comments = append(f.comments, lex.Token{Text: literal, Line: file.PositionFor(position, false).Line})
			if !strings.HasPrefix(literal, "//go:") {
				continue
			}
		case token.IDENT:
			f.names[literal] = true
		case token.SEMICOLON:
			literal = ""
		default:
		}
		f.StartsGoroutines = f.StartsGoroutines || kind == token.GO || previous == token.PERIOD && literal == "Go"
		f.code.WriteString(kind.String() + literal + " ")
		previous = kind
	}
}

func (f *File) declare(declaration ast.Decl) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		name := d.Name.Name
		if d.Recv.NumFields() > 0 {
			receiver, _, _ := strings.Cut(strings.TrimLeft(f.textOf(d.Recv.List[0].Type), "*"), "[")
			name = receiver + "." + name
		}
		f.Declared[name], f.Bodiless[name] = true, d.Body == nil
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.TypeSpec:
				f.Declared[s.Name.Name] = true
			case *ast.ValueSpec:
				for _, name := range s.Names {
					f.Declared[name.Name] = true
				}
			}
		}
	}
}

// span gives a node's offsets. After a mistake, a node may claim to end beyond the text.
func span(node ast.Node, text string) (start, end int) {
	end = min(max(int(node.End())-1, 0), len(text))
	return min(max(int(node.Pos())-1, 0), end), end
}

func (f *File) textOf(node ast.Node) string {
	start, end := span(node, f.Text)
	return f.Text[start:end]
}

// Mentions reports whether the code has that name.
func (f *File) Mentions(name string) bool { return f.names[name] }

// Defines reports whether the file has a variable or a constant of that name, in any scope.
func (f *File) Defines(name string) bool {
	for node := range ast.Preorder(f.syntax) {
		switch n := node.(type) {
		case *ast.ValueSpec:
			if slices.ContainsFunc(n.Names, func(defined *ast.Ident) bool { return defined.Name == name }) {
				return true
			}
		case *ast.AssignStmt:
			if n.Tok == token.DEFINE && slices.ContainsFunc(n.Lhs, func(defined ast.Expr) bool { return f.textOf(defined) == name }) {
				return true
			}
		}
	}
	return false
}

// Code is the file without its spacing, and without the comments that mean nothing to the compiler.
func (f *File) Code() string { return f.code.String() }

// Imports lists the paths that the file imports.
func (f *File) Imports() (paths []string) {
	for _, spec := range f.syntax.Imports {
		if path, err := strconv.Unquote(spec.Path.Value); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// Constants returns the text of the values of the constants at package scope.
func (f *File) Constants() map[string]string {
	constants := map[string]string{}
	for _, declaration := range f.syntax.Decls {
		for name, value := range valuesIn(declaration, token.CONST) {
			if value != nil {
				constants[name] = f.textOf(value)
			}
		}
	}
	return constants
}

// valuesIn returns the names that a declaration of that kind gives, with their values. One may have none of its own.
func valuesIn(node ast.Node, kind token.Token) map[string]ast.Expr {
	declaration, ok := node.(*ast.GenDecl)
	if !ok || declaration.Tok != kind {
		return nil
	}
	values := map[string]ast.Expr{}
	for _, spec := range declaration.Specs {
		s := spec.(*ast.ValueSpec)
		for i, name := range s.Names {
			values[name.Name] = nil
			if len(s.Values) == len(s.Names) {
				values[name.Name] = s.Values[i]
			}
		}
	}
	return values
}

// Function is a signature.
type Function struct {
	Name, Signature string
	Parameters      []Parameter
	// TypeParameters are names, and Results are types.
	TypeParameters, Results []string
	body                    string
}

// Parameter has its type as it is written.
type Parameter struct{ Name, Type string }

// Functions lists the file's, without methods.
func (f *File) Functions() (functions []Function) {
	for _, declaration := range f.syntax.Decls {
		d, ok := declaration.(*ast.FuncDecl)
		if !ok || d.Recv != nil {
			continue
		}
		function := Function{Name: d.Name.Name, Signature: strings.Join(strings.Fields(f.textOf(d.Type)), " "), Parameters: f.fields(d.Type.Params)}
		for _, p := range f.fields(d.Type.TypeParams) {
			function.TypeParameters = append(function.TypeParameters, p.Name)
		}
		for _, p := range f.fields(d.Type.Results) {
			function.Results = append(function.Results, p.Type)
		}
		if d.Body != nil {
			function.body = f.textOf(d.Body)
		}
		functions = append(functions, function)
	}
	return functions
}

func (f *File) fields(list *ast.FieldList) (all []Parameter) {
	if list == nil {
		return nil
	}
	for _, field := range list.List {
		if field.Names == nil {
			all = append(all, Parameter{Type: f.textOf(field.Type)})
		}
		for _, name := range field.Names {
			all = append(all, Parameter{name.Name, f.textOf(field.Type)})
		}
	}
	return all
}

var assemblyFunction = regexp.MustCompile(`(?m)^TEXT\s+\S*·(\w+)`)

// AssemblyFunctions names those whose bodies are in the text of a .s file.
func AssemblyFunctions(text string) (names []string) {
	for _, match := range assemblyFunction.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}
