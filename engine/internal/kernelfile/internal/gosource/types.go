package gosource

import (
	"go/types"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/tensor"
)

var elements = map[tensor.DType]string{
	tensor.F32: "float32", tensor.F64: "float64", tensor.F16: "uint16", tensor.BF16: "uint16", tensor.E4M3: "uint8", tensor.E5M2: "uint8",
	tensor.I64: "int64", tensor.I32: "int32", tensor.I8: "int8", tensor.U8: "uint8",
}

// Element is the Go type of a buffer's elements. A narrow float is its bits.
func Element(dtype tensor.DType) string { return elements[dtype.Stored()] }

// IsNumber reports whether a type is one of Go's own for numbers.
func IsNumber(name string) bool {
	declared, ok := types.Universe.Lookup(name).(*types.TypeName)
	if !ok {
		return false
	}
	basic, ok := declared.Type().(*types.Basic)
	return ok && basic.Info()&types.IsNumeric != 0
}

// Parameters writes the arguments as Go declares them. A size called len is renamed, so that it hides nothing.
func Parameters(a directive.Arguments) string {
	var all []Parameter
	for _, b := range a.Operands {
		all = append(all, Parameter{b.Name, "[]" + Element(b.DType)})
	}
	for _, size := range a.Sizes {
		if size == "len" {
			size = "length"
		}
		all = append(all, Parameter{size, "int"})
	}
	if a.Seeded {
		all = append(all, Parameter{directive.Seed, "uint32"})
	}
	var list []string
	for i, p := range all {
		if i+1 == len(all) || all[i+1].Type != p.Type {
			p.Name += " " + p.Type
		}
		list = append(list, p.Name)
	}
	return strings.Join(list, ", ")
}

// InC describes the function as C would declare it. It reports false unless it takes only bools, numbers, and slices of or pointers to them.
func (f Function) InC() (csource.Function, bool) {
	inC := func(name string) string {
		switch {
		case name == "float32" || slices.Contains(f.TypeParameters, name):
			return "float"
		case name == "float64":
			return "double"
		case name == "bool":
			return name
		case name == "byte":
			return "uint8_t"
		case name == "int" || name == "uint":
			return name + "64_t"
		case IsNumber(name):
			return name + "_t"
		}
		return ""
	}
	described := csource.Function{Name: f.Name, Signature: f.Signature, Defined: true, Body: csource.Tokens(f.body)}
	for _, p := range f.Parameters {
		element := strings.TrimPrefix(strings.TrimPrefix(p.Type, "[]"), "*")
		if inC(element) == "" || element == "bool" && p.Type != element {
			return csource.Function{}, false
		}
		described.Parameters = append(described.Parameters, csource.Parameter{Name: p.Name, Type: inC(element), Depth: min(len(p.Type)-len(element), 1)})
	}
	if len(f.Results) == 1 {
		described.Result = inC(f.Results[0])
		described.Returns = IsNumber(f.Results[0]) || slices.Contains(f.TypeParameters, f.Results[0])
	}
	return described, f.Name != ""
}
