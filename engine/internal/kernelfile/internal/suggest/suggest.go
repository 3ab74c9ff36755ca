// Package suggest writes the directives that a file seems to need, from the
// functions in it. They are guesses: only the check can tell whether one is right.
//
// Start with [Directives].
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// mostOthers is how many other functions are offered.
	mostOthers = 4
	// mostGuesses bounds those of one op, since each takes a build to try.
	mostGuesses = 10
)

// Guess is directives that may describe a function.
type Guess struct {
	Signature string
	// Lines come without their comment marks.
	Lines []string
	// Op is empty for an op of the user's own. Shape is one to try it at, or nil for its own.
	Op    string
	Shape tensor.Shape
}

// Text writes the lines as indented comments.
func (g Guess) Text(comment string) string {
	var lines []string
	for _, line := range g.Lines {
		lines = append(lines, "    "+comment+" tensortop: "+line)
	}
	return strings.Join(lines, "\n")
}

// File is what there is to go by.
type File struct {
	Name string
	Unit *csource.Unit
	// Functions are the candidates, and Aliases the names of types, its headers' too.
	Functions []csource.Function
	Aliases   map[string]string
	OnDevice  bool
	// Chosen is the function that the user named, if any.
	Chosen string
}

// Directives returns guesses for a file that has none, the likeliest first, and the names of other functions that it might mean.
func Directives(file File) (guesses []Guess, others []string) {
	types := newTypeReader(file)
	opOf := func(f csource.Function) *directive.Spec {
		if spec := builtinOp(file.Name, f); spec != nil && types.suit(spec, f) {
			return spec
		}
		return nil
	}
	found := candidates(file.Functions, file.OnDevice, opOfFile(file.Name), opOf)
	i := slices.IndexFunc(found, func(f csource.Function) bool {
		return file.Chosen == "" || f.Name == file.Chosen || f.Scope+f.Name == file.Chosen
	})
	for j, f := range found {
		if j != i && len(others) < mostOthers && !slices.Contains(others, f.Name) {
			others = append(others, f.Name)
		}
	}
	if i < 0 {
		return nil, others
	}
	best := found[i]
	own := customGuesses(best, slices.Delete(found, i, i+1), types)
	spec := opOf(best)
	if spec == nil {
		return own, others
	}
	guesses = builtinGuesses(spec, best, types)
	if spec.Op == "gelu" {
		// In 16 bits either form passes as the other, so only the code tells them apart.
		at := len(guesses)
		if lex.Has(best.Body, "tanh", "tanhf", "Tanh", "0.044715", "0.044715f") {
			at = 0
		}
		guesses = slices.Insert(guesses, at, builtinGuesses(&directive.Spec{Op: "gelu-tanh"}, best, types)...)
	}
	// Where a call or a launch is hard to guess, lines that nothing checks would only hide that it is wrong.
	if isProduct(spec.Op) || spec.Op == "transpose" || best.Kernel && len(spec.Arguments().Sizes) > 1 {
		own = own[:len(own)-1]
	}
	return append(guesses, own...), others
}

// Calls returns call lines for the likeliest functions. There are none if no function takes a buffer.
func Calls(spec *directive.Spec, functions []csource.Function, onDevice bool) (guesses []Guess) {
	found := candidates(functions, onDevice, spec.Op, func(f csource.Function) *directive.Spec {
		if takesBuffersOf(spec, f) && (spec.Custom() || cmp.Or(OpNamed(f.Name), spec.Op) == spec.Op) {
			return spec
		}
		return nil
	})
	for rank, f := range found[:min(len(found), mostOthers)] {
		calls := callsOf(spec, f, sizesTaken(spec, f))
		if rank > 0 {
			calls = calls[:1]
		}
		for _, call := range calls[:min(len(calls), mostGuesses)] {
			guess := Guess{Signature: f.Signature, Lines: []string{"call " + call}}
			if !spec.Custom() {
				guess.Op = spec.Op
			}
			// The file's own shape may be a cube, which would hide sizes that are swapped.
			if !spec.Custom() && spec.Requires == nil {
				guess.Shape = TrialShape(spec.Op)
			}
			guesses = append(guesses, guess)
		}
	}
	return guesses
}

func buffersOf(f csource.Function) []csource.Parameter {
	return slices.DeleteFunc(slices.Clone(f.Parameters), func(p csource.Parameter) bool { return p.Depth == 0 || p.Local })
}

func isReal(p csource.Parameter) bool {
	t, known := ctype.Scalar(p.Type, nil)
	return known && !t.Integer
}

// sizesOf names the integer parameters, or a size n if there is none.
func sizesOf(f csource.Function) []string {
	var sizes []string
	for _, p := range f.Parameters {
		if p.Depth == 0 && !isReal(p) && p.Name != "" {
			sizes = append(sizes, p.Name)
		}
	}
	if sizes == nil {
		return []string{"n"}
	}
	return sizes
}

// customGuesses describe an op of the user's own, with the function's own names. The last has no reference.
func customGuesses(f csource.Function, others []csource.Function, types typeReader) []Guess {
	spec, sizes := &directive.Spec{}, sizesOf(f)
	var defaults []string
	for _, size := range sizes {
		spec.Sizes = append(spec.Sizes, directive.Size{Name: size})
		defaults = append(defaults, fmt.Sprintf("%s = %d", size, 1<<(20/len(sizes))))
	}
	lines := []string{"size " + strings.Join(defaults, ", ")}
	buffers := buffersOf(f)
	outputs, _ := outputsOf(f)
	returned, returns := ctype.Scalar(f.Result, types.aliases)
	if returns = returns && f.Returns && len(buffers) > 0 && !slices.ContainsFunc(buffers, func(p csource.Parameter) bool { return written(f, p) }); returns {
		outputs = nil
	}
	for _, p := range buffers {
		role, word, dtype := tensor.In, "in", cmp.Or(types.element(f, p).DType, tensor.F32)
		if slices.Contains(outputs, p.Name) {
			role, word = tensor.Out, "out"
		}
		if role == tensor.Out && len(buffers) == 1 {
			role, word = tensor.InOut, "inout"
		}
		spec.Buffers = append(spec.Buffers, directive.Buffer{Name: p.Name, Role: role, DType: dtype})
		lines = append(lines, fmt.Sprintf("%s %s %s[%s]", word, p.Name, dtype, strings.Join(sizes, ", ")))
	}
	if returns {
		spec.Buffers = append(spec.Buffers, directive.Buffer{Name: "result", Role: tensor.Out, DType: returned.DType})
		lines = append(lines, fmt.Sprintf("out result %s[]", returned.DType))
	}
	var launch []string
	if f.Kernel {
		launch = launchesOf(spec, f)[0]
	}
	guess := func(reference ...string) Guess {
		return Guess{Signature: f.Signature, Lines: slices.Concat(lines, reference, launch, []string{"call " + callOf(spec, f)})}
	}
	isReference := func(other csource.Function) bool {
		return !other.Device && plainName.MatchString(other.Name) && len(buffersOf(other)) == len(buffers)
	}
	if i := slices.IndexFunc(others, isReference); i >= 0 {
		return []Guess{guess("reference " + callOf(spec, others[i])), guess()}
	}
	return []Guess{guess()}
}
