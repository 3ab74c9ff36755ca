package metal

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/gpu/internal/driver"
)

// binding is a parameter that the host sets: a buffer, or threadgroup memory. Each kind has indices of its own.
type binding struct {
	param driver.Param
	index uintptr
}

// scalars describes the MTLDataTypes that a number can be given to.
var scalars = map[uintptr]driver.Param{
	mtlDataTypeFloat:  {Type: "float", Number: driver.Real, Size: 4},
	mtlDataTypeHalf:   {Type: "half", Number: driver.Real, Size: 2},
	mtlDataTypeBFloat: {Type: "bfloat", Number: driver.Real, Size: 2},
	mtlDataTypeBool:   {Type: "bool", Number: driver.Integer, Size: 1},
	mtlDataTypeChar:   {Type: "char", Number: driver.Integer, Size: 1},
	mtlDataTypeUChar:  {Type: "uchar", Number: driver.Integer, Size: 1},
	mtlDataTypeShort:  {Type: "short", Number: driver.Integer, Size: 2},
	mtlDataTypeUShort: {Type: "ushort", Number: driver.Integer, Size: 2},
	mtlDataTypeInt:    {Type: "int", Number: driver.Integer, Size: 4},
	mtlDataTypeUInt:   {Type: "uint", Number: driver.Integer, Size: 4},
	mtlDataTypeLong:   {Type: "long", Number: driver.Integer, Size: 8},
	mtlDataTypeULong:  {Type: "ulong", Number: driver.Integer, Size: 8},
}

// readBindings lists a kernel's buffers by their indices, and then its threadgroup memory.
func (o *objc) readBindings(entry string, reflection id) ([]binding, error) {
	all := []binding{}
	for _, object := range o.elements(o.send(reflection, "bindings")) {
		// The compiler may add bindings of its own, for a file's constants.
		if !isTrue(o.send(object, "isArgument")) {
			continue
		}
		b := binding{index: o.send(object, "index")}
		switch o.send(object, "type") {
		case mtlBindingTypeBuffer:
			b.param = bufferParam(o.send(object, "bufferDataType"), o.send(object, "access") == mtlBindingAccessReadOnly)
		case mtlBindingTypeThreadgroupMemory:
			b.param = driver.Param{Class: driver.Local}
		default:
			return nil, &driver.CompileError{Log: fmt.Sprintf("%s takes %s, which is neither a buffer nor threadgroup memory; textures and samplers cannot be passed", entry, o.text(object, "name"))}
		}
		all = append(all, b)
	}
	slices.SortFunc(all, func(a, b binding) int {
		return cmp.Or(cmp.Compare(a.param.Class, b.param.Class), cmp.Compare(a.index, b.index))
	})
	return all, nil
}

// bufferParam describes a pointer or a reference, which reflection does not tell apart.
func bufferParam(dataType uintptr, readOnly bool) driver.Param {
	for lanes := range uintptr(4) {
		scalar, known := scalars[dataType-lanes]
		switch {
		case !known:
		case lanes > 0:
			return driver.Param{Class: driver.Pointer, Type: fmt.Sprintf("%s%d*", scalar.Type, lanes+1)}
		case readOnly:
			return driver.Param{Class: driver.Pointer, Type: scalar.Type + "*", Number: scalar.Number, Size: scalar.Size}
		default:
			return driver.Param{Class: driver.Pointer, Type: scalar.Type + "*"}
		}
	}
	return driver.Param{Class: driver.Pointer, Type: "void*"}
}
