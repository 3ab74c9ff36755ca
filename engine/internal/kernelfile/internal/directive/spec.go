// Package directive reads the "tensortop:" comments of a kernel file. It knows no
// programming language: the caller finds the comments, and gives a [Syntax].
//
// Start with [Parse]. The [Spec] that it gives is plain data, and [Spec.Scope]
// evaluates its expressions at a shape.
package directive

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/tensor"
)

// Spec is what a file's directives say.
type Spec struct {
	// File names the file that they were written in, for messages.
	File string `json:"file"`
	// Kernel is the NAME of FILE#NAME: a section, or else a function.
	Kernel string `json:"kernel,omitempty"`
	// Op names a built-in op or, with Buffers, the user's own.
	Op        string         `json:"op"`
	Shapes    []tensor.Shape `json:"shapes,omitempty"`
	Flags     []string       `json:"flags,omitempty"`
	Sources   []Line         `json:"sources,omitempty"`
	Calls     []Call         `json:"calls"`
	Scratch   []Buffer       `json:"scratch,omitempty"`
	Requires  []Line         `json:"requires,omitempty"`
	Clear     bool           `json:"clear,omitempty"`
	Tolerance float64        `json:"tolerance,omitempty"`
	Tunables  []Tunable      `json:"tunables,omitempty"`
	// Undefs are the macros whose definitions are removed.
	Undefs []Line `json:"undefs,omitempty"`

	// Library is the path, as written, of a shared library that the user's own build makes.
	Library Line `json:"library,omitzero"`

	// DTypes is a built-in op's type, or one for each of its buffers. With none it is f32.
	DTypes    []tensor.DType `json:"dtypes,omitempty"`
	DTypeLine int            `json:"dtype_line,omitempty"`

	Sizes   []Size   `json:"sizes,omitempty"`
	Buffers []Buffer `json:"buffers,omitempty"`
	FLOPs   Line     `json:"flops,omitzero"`
	// At most one of ReferenceFile and ReferenceCall is set.
	ReferenceFile Line `json:"reference_file,omitzero"`
	ReferenceCall Line `json:"reference_call,omitzero"`

	// Constants holds the text of the tuned names, and of the source's own constants
	// that directives use. A build fills it in.
	Constants map[string]string `json:"constants,omitempty"`
	Warnings  []string          `json:"-"`

	// TunedElsewhere has the names that any section tunes. The others' code is built too, and may need them defined.
	TunedElsewhere []Tunable `json:"-"`

	// kernels names all the file's sections. sectionLine is where this one starts, or 0, and ownCalls says that it has a call line.
	kernels     []string
	sectionLine int
	ownCalls    bool
}

// Line is some text of a directive, and the line that it is on.
type Line struct {
	Text   string `json:"text"`
	Number int    `json:"line"`
}

// Call is one call, with the launch lines that apply to it.
type Call struct {
	Line
	// Implied is set for the call of run that stands in for a call line.
	Implied bool `json:"implied,omitempty"`
	// Setup is set for a call outside the clock. Those come after all the others in a spec's list.
	Setup bool `json:"setup,omitempty"`
	Launch
}

// Launch is how a GPU kernel is started.
type Launch struct {
	Grid   []Line `json:"grid,omitempty"`
	Block  []Line `json:"block,omitempty"`
	Shared Line   `json:"shared,omitzero"`
}

// FirstLine returns the number of the launch's grid line, or else of its block or shared line, or 0.
func (l Launch) FirstLine() int {
	return append(slices.Concat(l.Grid, l.Block), l.Shared)[0].Number
}

// Buffer is an operand of the user's own op, or scratch space.
type Buffer struct {
	Name  string       `json:"name"`
	Line  int          `json:"line"`
	Role  tensor.Role  `json:"role,omitempty"`
	DType tensor.DType `json:"dtype"`
	Shape []Line       `json:"shape"`
	// Range is empty, or the low and the high end of an input's values.
	Range []Line `json:"range,omitempty"`
	// Fill, if set, is the value that scratch has before each call.
	Fill Line `json:"fill,omitzero"`
}

// Size is a size of the user's own op.
type Size struct {
	Name  string `json:"name"`
	Value Line   `json:"value"`
	// Derived is set when it follows from earlier sizes, and so is no part of a shape.
	Derived bool `json:"derived,omitempty"`
}

// Tunable is a name and the values to try. The first is the default.
type Tunable struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
	Line   int      `json:"line"`
}

// Custom reports whether the op is the user's own.
func (s *Spec) Custom() bool { return len(s.Buffers) > 0 }

// Timed returns the calls but for the setups.
func (s *Spec) Timed() []Call { return s.Calls[:len(s.Calls)-len(s.Setups())] }

// Setups returns the calls that are made outside the clock, whenever the inputs change.
func (s *Spec) Setups() []Call {
	if i := slices.IndexFunc(s.Calls, func(c Call) bool { return c.Setup }); i >= 0 {
		return s.Calls[i:]
	}
	return nil
}

// SectionLine returns the line on which the kernel's section starts, or 0.
func (s *Spec) SectionLine() int { return s.sectionLine }

// InSection reports whether the directives are those of a kernel section.
func (s *Spec) InSection() bool { return s.sectionLine > 0 }

// LacksOutputs reports whether the op is the user's own, and has no out or inout line.
func (s *Spec) LacksOutputs() bool {
	return s.Custom() && !slices.ContainsFunc(s.Buffers, func(b Buffer) bool { return b.Role&tensor.Out != 0 })
}

// Errorf returns an error that names the file and a line of it.
func (s *Spec) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.File, line, fmt.Errorf(format, args...))
}

// Expressions lists every expression and call, for finding the names that they use.
func (s *Spec) Expressions() []Line {
	all := append([]Line{s.FLOPs, s.ReferenceCall}, s.Requires...)
	for _, call := range s.Calls {
		all = append(append(append(all, call.Line, call.Shared), call.Grid...), call.Block...)
	}
	for _, size := range s.Sizes {
		all = append(all, size.Value)
	}
	for _, buffers := range [][]Buffer{s.Buffers, s.Scratch} {
		for _, b := range buffers {
			all = append(append(append(all, b.Shape...), b.Range...), b.Fill)
		}
	}
	return all
}
