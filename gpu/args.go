package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/minifloat"
)

// Arg is an argument of a launch. As in C, a number is converted to its
// parameter's type, where that is known.
type Arg struct {
	kind argKind
	// bits is a buffer's index, a whole number, or a float64's bits.
	bits uint64
	// offset is the bytes of a buffer to skip.
	offset int64
}

type argKind uint8

const (
	operandArg argKind = iota
	scratchArg
	nullArg
	sharedArg
	seedArg
	wideSeedArg
	intArg
	longArg
	floatArg
	doubleArg
)

// Operand passes the device's copy of one of the problem's tensors.
func Operand(index int) Arg { return Arg{kind: operandArg, bits: uint64(index)} }

// ScratchBuffer passes one of the scratch buffers.
func ScratchBuffer(index int) Arg { return Arg{kind: scratchArg, bits: uint64(index)} }

// Offset passes a buffer from so many bytes on, at most its size. OpenCL takes only multiples of
// the device's alignment, and [Program.Prepare] wraps [tensor.ErrUnsupported] for any other.
func (a Arg) Offset(bytes int64) Arg {
	a.offset += bytes
	return a
}

// Null passes a null pointer, for a buffer that the kernel can do without.
func Null() Arg { return Arg{kind: nullArg} }

// Shared passes the launch's dynamic shared memory to an OpenCL __local parameter.
func Shared() Arg { return Arg{kind: sharedArg} }

// Seed passes the problem's seed as of the last upload: its low half, unless
// the parameter is known to have 64 bits.
func Seed() Arg { return Arg{kind: seedArg} }

// Int passes an int.
func Int(v int32) Arg { return Arg{kind: intArg, bits: uint64(v)} }

// Long passes a 64-bit integer.
func Long(v int64) Arg { return Arg{kind: longArg, bits: uint64(v)} }

// Float passes a float.
func Float(v float32) Arg { return Arg{kind: floatArg, bits: math.Float64bits(float64(v))} }

// Double passes a double.
func Double(v float64) Arg { return Arg{kind: doubleArg, bits: math.Float64bits(v)} }

func plannedArg(arg any) Arg {
	switch v := arg.(type) {
	case kernels.Operand:
		return Operand(int(v))
	case kernels.Scratch:
		return ScratchBuffer(int(v))
	case kernels.Seed:
		return Arg{kind: wideSeedArg}
	case int32:
		return Int(v)
	case uint32:
		return Arg{kind: intArg, bits: uint64(v)}
	}
	return Long(arg.(int64))
}

func (a Arg) isSeed() bool { return a.kind == seedArg || a.kind == wideSeedArg }

func (a Arg) seeded(seed uint64) Arg { return Arg{kind: a.kind, bits: seed} }

// natural returns the type of parameter that takes the argument as it is.
func (a Arg) natural() driver.Param {
	switch a.kind {
	case operandArg, scratchArg, nullArg:
		return driver.Param{Class: driver.Pointer}
	case sharedArg:
		return driver.Param{Class: driver.Local}
	case longArg, wideSeedArg:
		return driver.Param{Class: driver.Integer, Size: 8}
	case floatArg:
		return driver.Param{Class: driver.Real, Size: 4}
	case doubleArg:
		return driver.Param{Class: driver.Real, Size: 8}
	}
	return driver.Param{Class: driver.Integer, Size: 4}
}

// match pairs each parameter with an argument that can be converted to it.
func (s step) match() ([]Arg, []driver.Param, error) {
	args, params := slices.Clone(s.Args), slices.Clone(s.params)
	if params == nil {
		for _, arg := range args {
			params = append(params, arg.natural())
		}
	}
	misfit := func(format string, values ...any) ([]Arg, []driver.Param, error) {
		return nil, nil, &SignatureError{s.Entry, fmt.Sprintf(format, values...)}
	}
	for i, param := range params {
		if param.Class == driver.Local && i <= len(args) && (i == len(args) || args[i].kind != sharedArg) {
			args = slices.Insert(args, i, Shared())
		}
	}
	if len(args) != len(params) {
		added := len(args) - len(s.Args)
		return misfit("takes %d arguments, not %d", len(params)-added, len(s.Args))
	}
	for i, param := range params {
		given := args[i].natural()
		isNumber := given.Size > 0
		switch {
		case param.Class == driver.Local && s.SharedBytes == 0:
			return misfit("takes local memory as argument %d, so its launch needs a size of shared memory", i+1)
		case isNumber && param.Size > 0 && param.Size <= 8:
			params[i].Class = cmp.Or(param.Number, param.Class, given.Class)
		case isNumber || given.Class != param.Class:
			return misfit("takes %s as argument %d, not %s", describe(param), i+1, describe(given))
		}
	}
	return args, params, nil
}

func describe(p driver.Param) string {
	switch {
	case p.Class == driver.Pointer:
		return "a buffer"
	case p.Class == driver.Local:
		return "local memory"
	case p.Size > 0 && p.Size <= 8:
		return "a number"
	}
	return "a struct or a vector"
}

// value gives an argument the type of the parameter that match paired it with.
func (k *kernel) value(a Arg, param driver.Param) (driver.Value, error) {
	buffers := k.operands
	switch a.kind {
	case sharedArg:
		return driver.Value{}, nil
	case nullArg:
		return driver.Value{Size: 8, IsBuffer: true}, nil
	case seedArg, wideSeedArg:
		return a.seeded(k.problem.Seed).number(param), nil
	case scratchArg:
		buffers = k.scratch
		fallthrough
	case operandArg:
		if a.bits >= uint64(len(buffers)) {
			return driver.Value{}, errors.New("there is no such buffer")
		}
		buf := buffers[a.bits]
		if a.offset < 0 || a.offset > buf.bytes {
			return driver.Value{}, fmt.Errorf("the offset of %d bytes is outside a buffer of %d", a.offset, buf.bytes)
		}
		return buf.Argument(a.offset)
	}
	if whole := int64(a.bits); a.kind == longArg && param.Class == driver.Integer && param.Size < 8 && (whole >= 1<<(8*param.Size) || whole < -1<<(8*param.Size-1)) {
		return driver.Value{}, fmt.Errorf("%d does not fit a parameter of %d bits", whole, 8*param.Size)
	}
	return a.number(param), nil
}

func (a Arg) number(param driver.Param) driver.Value {
	whole, fractional := int64(a.bits), float64(int64(a.bits))
	if a.natural().Class == driver.Real {
		fractional = math.Float64frombits(a.bits)
		whole = int64(fractional)
	}
	switch {
	case param.Class == driver.Integer:
		return driver.Value{Bits: uint64(whole), Size: param.Size}
	case param.Size == 2 && strings.Contains(param.Type, "bfloat"):
		return driver.Value{Bits: uint64(minifloat.BF16.Encode(fractional)), Size: 2}
	case param.Size == 2:
		return driver.Value{Bits: uint64(minifloat.F16.Encode(fractional)), Size: 2}
	case param.Size == 4:
		return driver.Value{Bits: uint64(math.Float32bits(float32(fractional))), Size: 4}
	}
	return driver.Value{Bits: math.Float64bits(fractional), Size: 8}
}

// typeNames names parameters as [Entry] lists them.
func typeNames(params []driver.Param) []string {
	if params == nil {
		return nil
	}
	names := make([]string, len(params))
	for i, p := range params {
		switch {
		case p.Class == driver.Pointer:
			names[i] = "pointer"
		case p.Class == driver.Local:
			names[i] = "local pointer"
		case p.Class == driver.Integer && p.Size <= 4:
			names[i] = "int"
		case p.Class == driver.Integer && p.Size == 8:
			names[i] = "long"
		case p.Class == driver.Real && p.Size == 4:
			names[i] = "float"
		case p.Class == driver.Real && p.Size == 8:
			names[i] = "double"
		default:
			names[i] = "unknown"
		}
	}
	return names
}
