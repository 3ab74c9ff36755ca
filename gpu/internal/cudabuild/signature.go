package cudabuild

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/ianlancetaylor/demangle"

	"github.com/tensortop/tensortop/gpu/internal/driver"
)

//go:embed signature.h
var signatureHeader string

// withSignatures adds two kernels for each entry, whose mangled names [params] reads.
func withSignatures(entries []string) []string {
	names := slices.Clone(entries)
	for _, entry := range entries {
		names = append(names,
			fmt.Sprintf("tensortop::signature<tensortop::types<decltype(%s)>::list>", entry),
			fmt.Sprintf("tensortop::signature<decltype(%s)>", entry))
	}
	return names
}

var mangledInt = regexp.MustCompile(`Li(\d+)E`)

// params reads the numbers that signature.h puts in one mangled name, and the function's type in another.
func params(codes, function string) []driver.Param {
	list, types := []driver.Param{}, parameterTypes(function)
	for i, match := range mangledInt.FindAllStringSubmatch(codes, -1) {
		code, _ := strconv.Atoi(match[1])
		param := driver.Param{Class: driver.Class(code / 100), Size: code % 100}
		if i < len(types) {
			param.Type = types[i]
		}
		// These are structs to the compiler.
		if param.Type == "__half" || param.Type == "__nv_bfloat16" {
			param.Class, param.Size = driver.Real, 2
		}
		list = append(list, param)
	}
	return list
}

// parameterTypes lists those of the function type that is the template argument in a mangled name.
func parameterTypes(symbol string) (types []string) {
	tree, err := demangle.ToAST(symbol, demangle.NoParams)
	if err != nil {
		return nil
	}
	tree.Traverse(func(node demangle.AST) bool {
		function, found := node.(*demangle.FunctionType)
		if found {
			for _, parameter := range function.Args {
				types = append(types, demangle.ASTToString(parameter))
			}
		}
		return !found
	})
	return types
}
