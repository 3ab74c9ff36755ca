package directive

import (
	"slices"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

// Seed is the name of a random op's key, and Threads of the --threads setting.
const (
	Seed    = "seed"
	Threads = "threads"
)

// Arguments is what run takes by default: the operands, the sizes, and a random op's seed.
type Arguments struct {
	Operands []Buffer
	Sizes    []string
	Seeded   bool
}

// Arguments returns the op's arguments.
func (s *Spec) Arguments() Arguments {
	a := Arguments{Operands: s.Buffers}
	for _, size := range s.Sizes {
		a.Sizes = append(a.Sizes, size.Name)
	}
	op, err := s.BuiltinOp()
	if s.Custom() || err != nil {
		return a
	}
	// The names are the same at every shape, so the first that the op takes will do.
	for _, shape := range slices.Concat([]tensor.Shape{op.Default}, op.Ragged) {
		if layout, err := op.Layout(shape); err == nil {
			for _, o := range layout.Operands {
				a.Operands = append(a.Operands, Buffer{Name: o.Name, Role: o.Role, DType: o.DType})
			}
			for _, size := range layout.Sizes {
				a.Sizes = append(a.Sizes, size.Name)
			}
			break
		}
	}
	a.Seeded = op.Family == tensor.Random
	return a
}

// Names lists the arguments in order.
func (a Arguments) Names() []string {
	names := append(NamesOf(a.Operands), a.Sizes...)
	if a.Seeded {
		names = append(names, Seed)
	}
	return names
}

// NamesOf lists the buffers' names.
func NamesOf(buffers []Buffer) (names []string) {
	for _, b := range buffers {
		names = append(names, b.Name)
	}
	return names
}

// AllBuffers lists the operands, then the scratch buffers: the order in which a kernel is handed them.
func (s *Spec) AllBuffers() []Buffer { return slices.Concat(s.Arguments().Operands, s.Scratch) }

// Resolve finds a word among names: as it is spelled or, unless it is a constant, in another letter case.
func (s *Spec) Resolve(word string, names []string) int {
	if i := slices.Index(names, word); i >= 0 {
		return i
	}
	if _, constant := s.Constants[word]; constant {
		return -1
	}
	return slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, word) })
}

// ImpliedCall is the call of a function that takes the op's arguments in order.
func (s *Spec) ImpliedCall(function string, launch Launch, line int) Call {
	return Call{Line: Line{function + "(" + strings.Join(s.Arguments().Names(), ", ") + ")", line}, Implied: true, Launch: launch}
}
