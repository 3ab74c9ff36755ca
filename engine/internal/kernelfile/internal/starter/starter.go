// Package starter writes a plain, working kernel for any op. Each op's body is written for float,
// in starters.tmpl for the C family and in golang.tmpl for Go. Start with [Write] or [WriteGo].
package starter

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/tensor"
)

//go:embed starters.tmpl
var templates string

// Request says what to write.
type Request struct {
	// Op is nil for an op of the user's own. Shape may be nil.
	Op    *tensor.Op
	Shape tensor.Shape
	DType tensor.DType
	Words
}

// Words are what differs between the languages of the templates.
type Words struct {
	// KernelMark stands before a kernel, Helper before a function that it calls, and Global before a buffer's type.
	KernelMark, Helper, Global string
	// ThreadIndex is a thread's index along x and along y. It is empty on the CPU.
	ThreadIndex [2]string
	// ThreadParameter declares what ThreadIndex reads, where a kernel must take that as a parameter.
	ThreadParameter string
	// Math is the line that declares expf and its like, where one is needed.
	Math    string
	Dialect ctype.Dialect
}

// Write returns the text of a kernel file.
func Write(r Request) (string, error) {
	if r.Dialect == ctype.Metal && r.DType == tensor.F64 {
		return "", errors.New("there is no f64 in Metal; choose f32, f16 or bf16")
	}
	written, err := execute(templates, r.Op, r)
	if err != nil {
		return "", err
	}
	directives, code, _ := strings.Cut(written, "\n\n")
	return directives + "\n\n" + r.metalPreamble() + r.preamble() + r.retype(code) + "\n", nil
}

// execute fills in the template that is named for an op, or else for its family.
func execute(templates string, op *tensor.Op, request any) (string, error) {
	all, err := template.New("").Parse(templates)
	if err != nil {
		return "", err
	}
	body := all.Lookup("custom")
	if op != nil {
		body = cmp.Or(all.Lookup(op.Name), all.Lookup(string(op.Family)))
	}
	if body == nil {
		return "", fmt.Errorf("%s has no starter", op.Name)
	}
	var b strings.Builder
	err = body.Execute(&b, request)
	return strings.TrimSpace(b.String()), err
}

// Head is the directives that name the case. Unless the request has a shape it takes the given one,
// at which a plain kernel should need a few milliseconds at most, so that a verdict comes at once.
func (r Request) Head(quick ...int) string {
	shape := r.Shape
	if shape == nil {
		// A reduction's axis may lie beyond the shape's.
		for shape = quick; len(shape) < 16; shape = slices.Insert(shape, 0, 1) {
			if _, err := tensor.NewCase(r.Op, shape); err == nil {
				break
			}
		}
	}
	head := fmt.Sprintf("// tensortop: op %s\n// tensortop: shape %s\n", r.Op.Name, shape)
	if r.DType != tensor.F32 {
		head += fmt.Sprintf("// tensortop: dtype %s\n", r.DType)
	}
	return head
}

// GPU reports whether each thread does one piece of the work, in place of a loop.
func (r Request) GPU() bool { return r.KernelMark != "" }

// Kernel is what stands before a kernel's name.
func (r Request) Kernel() string { return r.KernelMark + "void" }

// Thread is a thread's index along an axis, 0 or 1.
func (r Request) Thread(axis int) string { return r.ThreadIndex[axis] }

// Signature declares run.
func (r Request) Signature() string {
	return r.Kernel() + " run(" + cdirective.Parameters(r.arguments(), r.Global, r.Dialect) + r.IDs() + ")"
}

// Int declares a kernel's parameter.
func (r Request) Int(name string) string { return r.Dialect.Number("int", name) }

// IDs ends the parameters of a kernel that reads its thread's index.
func (r Request) IDs() string {
	if r.ThreadParameter == "" {
		return ""
	}
	return ",\n                " + r.ThreadParameter
}

func (r Request) arguments() directive.Arguments {
	spec := directive.Spec{Op: r.Op.Name, DTypes: []tensor.DType{r.DType}}
	return spec.Arguments()
}

// Element is the name of the op's type.
func (r Request) Element() string { return r.Dialect.Name(r.DType) }

// Each opens a block that runs once for each index below count.
func (r Request) Each(index, count string) string {
	if r.GPU() {
		return "int " + index + " = " + r.Thread(0) + ";\n    if (" + index + " < " + count + ") {"
	}
	return "for (int " + index + " = 0; " + index + " < " + count + "; " + index + "++) {"
}

// Launch is the directives for a thread per index below count, or nothing on the CPU.
func (r Request) Launch(count string) string {
	if !r.GPU() {
		return ""
	}
	return "// tensortop: grid ceil(" + count + " / 64)\n// tensortop: block 64\n"
}
