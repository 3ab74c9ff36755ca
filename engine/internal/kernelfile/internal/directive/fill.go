package directive

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

// extremes are the usual names for where a maximum or a minimum starts, in lower case and with no spaces.
var extremes = map[string]float64{
	"infinity": math.Inf(1), "inf": math.Inf(1), "huge_valf": math.Inf(1), "huge_val": math.Inf(1), "cudart_inf_f": math.Inf(1),
	"math.inf": math.Inf(1), "np.inf": math.Inf(1), "torch.inf": math.Inf(1), "math.inf(1)": math.Inf(1), "math.inf(-1)": math.Inf(-1),
	`float("inf")`: math.Inf(1), `float("-inf")`: math.Inf(-1), "nan": math.NaN(),
	"flt_max": math.MaxFloat32, "math.maxfloat32": math.MaxFloat32, "dbl_max": math.MaxFloat64,
	"int_max": math.MaxInt32, "int32_max": math.MaxInt32, "int_min": math.MinInt32, "int32_min": math.MinInt32,
}

func extreme(text string) (value float64, ok bool) {
	name, negative := strings.CutPrefix(strings.NewReplacer(" ", "", "'", `"`).Replace(strings.ToLower(text)), "-")
	value, ok = extremes[strings.TrimPrefix(name, "+")]
	if negative {
		value = -value
	}
	return value, ok
}

// fill reads what follows the = of a scratch line.
func (p *parser) fill(line Line) (Line, error) {
	if line.Text == "" {
		return line, errors.New("a value must follow the =, such as 0 or -INFINITY")
	}
	if _, named := extreme(line.Text); named {
		return line, nil
	}
	return expression(p.syntax.Tokens(line.Text), line.Number)
}

// Refills reports whether a scratch buffer is set to a value before each call.
func (s *Spec) Refills() bool {
	return slices.ContainsFunc(s.Scratch, func(b Buffer) bool { return b.Fill.Text != "" })
}

// Fills returns, for each scratch buffer, the bytes of the element that it is set to before a call, or nil.
func (s *Scope) Fills() ([][]byte, error) {
	fills := make([][]byte, len(s.spec.Scratch))
	for i, b := range s.spec.Scratch {
		if b.Fill.Text == "" {
			continue
		}
		value, err := s.fillValue(b)
		if err != nil {
			return nil, err
		}
		element := tensor.New(b.DType, 1)
		element.Write(0, []float64{value})
		fills[i] = element.Bytes()
	}
	return fills, nil
}

func (s *Scope) fillValue(b Buffer) (float64, error) {
	value, named := extreme(b.Fill.Text)
	if !named {
		evaluated, err := s.Value(b.Fill)
		if err != nil {
			return 0, err
		}
		value = evaluated.Number
	}
	rounded := b.DType.Round(value)
	if whole := b.DType.Roundoff() == 0; whole && rounded != value || !named && math.Abs(value) > b.DType.Largest()+1 {
		return 0, s.spec.Errorf(b.Line, "%s does not fit %s, the type of %s", b.Fill.Text, b.DType, b.Name)
	}
	return value, nil
}
