package directive

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/expr"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// deepestConstant bounds a chain of constants that are defined by one another.
const deepestConstant = 64

// limits are the constants of C's headers that ranges and arguments use.
var limits = map[string]expr.Value{
	"INT_MIN": {Number: math.MinInt32}, "INT_MAX": {Number: math.MaxInt32},
	"INT32_MIN": {Number: math.MinInt32}, "INT32_MAX": {Number: math.MaxInt32},
	"FLT_MAX": {Number: math.MaxFloat32, Real: true}, "FLT_EPSILON": {Number: 0x1p-23, Real: true},
}

// Scope evaluates a spec's expressions at one shape.
type Scope struct {
	spec     *Spec
	sizes    []tensor.Size
	known    map[string]expr.Value
	resolved int
}

// Scope returns the scope in which the sizes have these values.
func (s *Spec) Scope(sizes []tensor.Size) *Scope {
	return &Scope{spec: s, sizes: sizes, known: map[string]expr.Value{}}
}

func (s *Scope) lookup(name string) (expr.Value, error) {
	var names []string
	for _, size := range s.sizes {
		names = append(names, size.Name)
	}
	if i := s.spec.Resolve(name, names); i >= 0 {
		return expr.Whole(s.sizes[i].Value), nil
	}
	names = append(names, slices.Sorted(maps.Keys(s.spec.Constants))...)
	i := s.spec.Resolve(name, names)
	if limit, ok := limits[name]; ok && i < 0 {
		return limit, nil
	}
	if i < 0 {
		return expr.Value{}, fmt.Errorf("unknown name %q; expected %s", text.Clip(name), strings.Join(append(names, "a tuned name or a constant of the file"), ", "))
	}
	return s.constant(names[i])
}

func (s *Scope) constant(name string) (expr.Value, error) {
	if value, ok := s.known[name]; ok {
		return value, nil
	}
	e, err := expr.Parse(s.spec.Constants[name])
	if err != nil {
		return expr.Value{}, fmt.Errorf("%s is %q, which is no plain number", name, text.Clip(s.spec.Constants[name]))
	}
	s.resolved++
	if s.resolved > deepestConstant {
		return expr.Value{}, fmt.Errorf("%s is defined by itself", name)
	}
	value, err := e.Eval(s.lookup)
	s.resolved--
	if err == nil {
		s.known[name] = value
	}
	return value, err
}

// Value evaluates an expression. Its error names the line.
func (s *Scope) Value(line Line) (expr.Value, error) {
	e, err := expr.Parse(line.Text)
	if err != nil {
		return expr.Value{}, s.spec.Errorf(line.Number, "%w", err)
	}
	value, err := e.Eval(s.lookup)
	if err != nil {
		return expr.Value{}, s.spec.Errorf(line.Number, "in %q: %w", text.Clip(line.Text), err)
	}
	return value, nil
}

// Counts evaluates expressions that must come to whole numbers of 0 or more.
func (s *Scope) Counts(lines ...Line) ([]int, error) {
	counts := make([]int, len(lines))
	for i, line := range lines {
		value, err := s.Value(line)
		if err != nil {
			return nil, err
		}
		if counts[i], err = value.Int(); err == nil && counts[i] < 0 {
			err = fmt.Errorf("%d is negative; expected 0 or more", counts[i])
		}
		if err != nil {
			return nil, s.spec.Errorf(line.Number, "in %q: %w", text.Clip(line.Text), err)
		}
	}
	return counts, nil
}

// Unmet is the error of a require that does not hold. It counts as [tensor.ErrUnsupported].
type Unmet struct{ reason string }

func (u Unmet) Error() string { return u.reason }

func (Unmet) Unwrap() error { return tensor.ErrUnsupported }

// Require returns [Unmet] for the first require that is false, with the values that made it so.
func (s *Scope) Require() error {
	for _, line := range s.spec.Requires {
		value, err := s.Value(line)
		if err != nil {
			return err
		}
		if value.Number != 0 {
			continue
		}
		e, _ := expr.Parse(line.Text)
		var values []string
		for _, name := range e.Names() {
			if v, err := s.lookup(name); err == nil && !slices.Contains(values, name+" = "+v.String()) {
				values = append(values, name+" = "+v.String())
			}
		}
		reason := "requires " + line.Text
		if len(values) > 0 {
			reason += ", but " + strings.Join(values, ", ")
		}
		return Unmet{reason}
	}
	return nil
}

// Operands lays out buffers.
func (s *Scope) Operands(buffers []Buffer) ([]tensor.Operand, error) {
	operands := make([]tensor.Operand, len(buffers))
	for i, b := range buffers {
		shape, err := s.Counts(b.Shape...)
		if err != nil {
			return nil, err
		}
		if err := tensor.Shape(shape).Validate(); err != nil {
			return nil, s.spec.Errorf(b.Line, "%s: %w", b.Name, err)
		}
		operands[i] = tensor.Operand{Name: b.Name, Role: b.Role, DType: b.DType, Shape: shape}
		if b.Role&tensor.In != 0 {
			operands[i].Low, operands[i].High, err = s.valueRange(b)
			if err != nil {
				return nil, err
			}
		}
	}
	return operands, nil
}
