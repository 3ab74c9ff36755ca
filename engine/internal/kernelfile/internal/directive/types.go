package directive

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

func (p *parser) dtype(line Line) error {
	if p.DTypes != nil && !p.replaces(line.Number, p.DTypeLine) {
		return fmt.Errorf("the type is already given on line %d; keep one", p.DTypeLine)
	}
	p.DTypes, p.DTypeLine = nil, line.Number
	for _, word := range strings.FieldsFunc(line.Text, func(r rune) bool { return r == ',' || r == ' ' }) {
		dtype, err := parseType(word)
		if err != nil {
			return err
		}
		p.DTypes = append(p.DTypes, dtype)
	}
	if p.DTypes == nil {
		return ErrMalformed
	}
	return nil
}

func parseType(word string) (tensor.DType, error) {
	if strings.EqualFold(word, "int") {
		return tensor.I32, nil
	}
	return tensor.ParseDType(word)
}

func parseBufferType(word string) (tensor.DType, error) {
	dtype, err := parseType(word)
	if dtype == tensor.TF32 {
		return "", errors.New("tf32 is a way to multiply, and its data is f32; write f32, and allow for it with a tolerance line")
	}
	return dtype, err
}

// Directive writes the buffer's line again, with another type.
func (b Buffer) Directive(dtype tensor.DType) string {
	join := func(lines []Line, separator string) string {
		var texts []string
		for _, line := range lines {
			texts = append(texts, line.Text)
		}
		return strings.Join(texts, separator)
	}
	keyword := map[tensor.Role]string{0: "scratch", tensor.In: "in", tensor.Out: "out", tensor.InOut: "inout"}[b.Role]
	values := join(b.Range, "..")
	if b.Fill.Text != "" {
		values = "= " + b.Fill.Text
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %s[%s] %s", keyword, b.Name, dtype, join(b.Shape, ", "), values))
}

// BuiltinOp returns the op that the op line names, in the types of the dtype line.
func (s *Spec) BuiltinOp() (*tensor.Op, error) {
	op, err := tensor.LookupOp(s.Op)
	if err != nil || s.DTypes == nil {
		return op, err
	}
	return op.As(s.DTypes...)
}

// widestRange is that of an input of the type. Its high end is left out.
func widestRange(dtype tensor.DType) (low, high float64) {
	if dtype.Roundoff() == 0 {
		const exact = 1 << 53 // values are drawn as float64
		return dtype.Round(-exact), min(dtype.Largest()+1, exact)
	}
	// Its width must fit the float32 or float64 in which values are drawn.
	high = min(dtype.Largest(), max(dtype.Largest(), math.MaxFloat32)/2)
	return -high, high
}

func (s *Scope) defaultRange(dtype tensor.DType) (low, high float64) {
	switch {
	case dtype.Roundoff() > 0:
		return -1, 1
	case dtype.Size() == 1:
		return widestRange(dtype)
	}
	// Below the smallest size, a value is a valid index along any axis.
	high = math.MaxInt32
	for _, size := range s.sizes {
		high = min(high, float64(max(size.Value, 1)))
	}
	return 0, high
}

func (s *Scope) valueRange(b Buffer) (low, high float64, err error) {
	if len(b.Range) == 0 {
		low, high = s.defaultRange(b.DType)
		return low, high, nil
	}
	var ends [2]float64
	least, most := widestRange(b.DType)
	whole := b.DType.Roundoff() == 0
	for i := range ends {
		value, err := s.Value(b.Range[i])
		if err != nil {
			return 0, 0, err
		}
		ends[i] = value.Number
		if whole && ends[i] != math.Trunc(ends[i]) || ends[i] < least || ends[i] > most {
			return 0, 0, s.spec.Errorf(b.Line, "%s does not fit %s, the type of %s; its widest range is %.10g..%.10g", value, b.DType, b.Name, least, most)
		}
	}
	if ends[0] >= ends[1] {
		return 0, 0, s.spec.Errorf(b.Line, "the range of %s, %g..%g, is empty; its high end is left out, and must be above its low end", b.Name, ends[0], ends[1])
	}
	return ends[0], ends[1], nil
}
