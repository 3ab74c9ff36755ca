package uses

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// InGo lists the declarations of a Go file. imported says that it is of another package than the calls.
func InGo(text string, imported bool) (definitions []Definition) {
	files := token.NewFileSet()
	file, _ := parser.ParseFile(files, "", text, parser.SkipObjectResolution) // mistakes are for the compiler to name
	add := func(node ast.Node, d Definition, names ...*ast.Ident) {
		for _, name := range names {
			d.names = append(d.names, name.Name)
		}
		d.qualified = d.qualified || imported
		d.tokens = func() []lex.Token {
			return goTokens(text[files.Position(node.Pos()).Offset:files.Position(node.End()).Offset])
		}
		definitions = append(definitions, d)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if n.Name.Name == "init" && n.Recv == nil {
				add(n, Definition{}, setBy(n)...)
			} else {
				add(n, Definition{function: true, qualified: n.Recv != nil}, n.Name)
			}
		case *ast.TypeSpec:
			add(n, Definition{}, n.Name)
		case *ast.ValueSpec:
			add(n, Definition{}, n.Names...)
		default:
			return true
		}
		return false
	})
	return definitions
}

// setBy lists the variables, other than its own, to which a function assigns, whole or in part.
func setBy(function *ast.FuncDecl) (names []*ast.Ident) {
	own := map[string]bool{"_": true}
	ast.Inspect(function, func(node ast.Node) bool {
		if assignment, ok := node.(*ast.AssignStmt); ok {
			for _, target := range assignment.Lhs {
				for part := range ast.Preorder(target) {
					if name, ok := part.(*ast.Ident); ok {
						own[name.Name] = own[name.Name] || assignment.Tok == token.DEFINE
						names = append(names, name)
						break
					}
				}
			}
		}
		return true
	})
	return slices.DeleteFunc(names, func(name *ast.Ident) bool { return own[name.Name] })
}

func goTokens(text string) (tokens []lex.Token) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), []byte(text), nil, 0)
	for {
		switch _, kind, literal := s.Scan(); {
		case kind == token.EOF:
			return tokens
		case kind == token.SEMICOLON:
		case literal != "":
			tokens = append(tokens, lex.Token{Text: literal})
		default:
			tokens = append(tokens, lex.Token{Text: kind.String()})
		}
	}
}

// InGoAssembly takes the whole of a file for the definition of each function in it.
func InGoAssembly(text string) Definition {
	return Definition{names: gosource.AssemblyFunctions(text), function: true, qualified: true, tokens: func() []lex.Token { return csource.Scan(text).Code }}
}
