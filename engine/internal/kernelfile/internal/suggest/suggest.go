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

// With returns the guess with those of the lines that it lacks, after its op line.
func (g Guess) With(lines ...string) Guess {
	at := 0
	if strings.HasPrefix(g.Lines[0], "op ") {
		at = 1
	}
	lacking := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(g.Lines, line) })
	g.Lines = slices.Insert(slices.Clone(g.Lines), at, lacking...)
	return g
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

// Choice is the guesses for one function, the likeliest first, and the names of other functions that the user might mean.
type Choice struct {
	Guesses []Guess
	Others  []string
}

// Directives returns the choice of a function for a file that has none. If it is under an #if, others follow,
// for when it does not build. If the function that the user named is not there, it returns the names of those that are.
func Directives(file File) (choices []Choice, others []string) {
	types, conditions := newTypeReader(file), readConditions(file)
	opOf := func(f csource.Function) *directive.Spec {
		if spec := builtinOp(file.Name, f); spec != nil && types.suit(spec, f) {
			return spec
		}
		return nil
	}
	found := candidates(file.Functions, file.OnDevice, opOfFile(file.Name), opOf, conditions.leftOut)
	for i, f := range found {
		if file.Chosen != "" && f.Name != file.Chosen && f.Scope+f.Name != file.Chosen {
			continue
		}
		rest := slices.Delete(slices.Clone(found), i, i+1)
		guesses, needed := guessesFor(f, opOf(f), rest, types, launchIn(file, f)), conditions.lines(f)
		for j := range guesses {
			guesses[j] = guesses[j].With(needed...)
		}
		// Those before it did not build, and those that an #if leaves out may not.
		later := found[i+1:]
		seen := slices.DeleteFunc(slices.Clone(later), conditions.leftOut)
		choices = append(choices, Choice{guesses, namesOf(append(seen, later...), f.Name)})
		if conditions.around(f) == nil || len(choices) == mostOthers {
			break
		}
	}
	return choices, namesOf(found, "")
}

func namesOf(functions []csource.Function, except string) (names []string) {
	for _, f := range functions {
		if f.Name != except && len(names) < mostOthers && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
	}
	return names
}

// guessesFor describes a function as the built-in op, if there is one, and then as an op of the user's own.
func guessesFor(best csource.Function, spec *directive.Spec, others []csource.Function, types typeReader, host *hostLaunch) []Guess {
	own := customGuesses(best, others, types, host)
	if spec == nil {
		return own
	}
	guesses := builtinGuesses(spec, best, types, host)
	if spec.Op == "gelu" {
		// In 16 bits either form passes as the other, so only the code tells them apart.
		at := len(guesses)
		if lex.Has(best.Body, "tanh", "tanhf", "Tanh", "0.044715", "0.044715f") {
			at = 0
		}
		guesses = slices.Insert(guesses, at, builtinGuesses(&directive.Spec{Op: "gelu-tanh"}, best, types, host)...)
	}
	// Where a call or a launch is hard to guess, lines that nothing checks would only hide that it is wrong.
	if isProduct(spec.Op) || spec.Op == "transpose" || best.Kernel && len(spec.Arguments().Sizes) > 1 {
		own = own[:len(own)-1]
	}
	return append(guesses, own...)
}

// Calls returns call lines for the likeliest functions. There are none if no function takes a buffer.
func Calls(spec *directive.Spec, functions []csource.Function, onDevice bool) (guesses []Guess) {
	found := candidates(functions, onDevice, spec.Op, func(f csource.Function) *directive.Spec {
		if takesBuffersOf(spec, f) && (spec.Custom() || cmp.Or(OpNamed(f.Name), spec.Op) == spec.Op) {
			return spec
		}
		return nil
	}, func(csource.Function) bool { return false })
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
		if p.Depth == 0 && !isReal(p) && p.Name != "" && setting(p) == "" {
			sizes = append(sizes, p.Name)
		}
	}
	if sizes == nil {
		return []string{"n"}
	}
	return sizes
}

// customGuesses describe an op of the user's own, with the function's own names. The last has no reference.
func customGuesses(f csource.Function, others []csource.Function, types typeReader, host *hostLaunch) []Guess {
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
		if role == tensor.Out && (len(buffers) == 1 || updated(f, p)) {
			role, word = tensor.InOut, "inout"
		}
		spec.Buffers = append(spec.Buffers, directive.Buffer{Name: p.Name, Role: role, DType: dtype})
		lines = append(lines, fmt.Sprintf("%s %s %s[%s]", word, p.Name, dtype, strings.Join(sizes, ", ")))
	}
	if returns {
		spec.Buffers = append(spec.Buffers, directive.Buffer{Name: "result", Role: tensor.Out, DType: returned.DType})
		lines = append(lines, fmt.Sprintf("out result %s[]", returned.DType))
	}
	call := callOf(spec, f)
	launch := host.lines(f, call, sizes)
	if launch == nil {
		launch = append(launchesOf(spec, f)[0], "call "+call)
	}
	guess := func(reference ...string) Guess {
		return Guess{Signature: f.Signature, Lines: slices.Concat(lines, reference, launch)}
	}
	isReference := func(other csource.Function) bool {
		return !other.Device && plainName.MatchString(other.Name) && len(buffersOf(other)) == len(buffers) && !lex.Has(other.Body, f.Name)
	}
	if i := slices.IndexFunc(others, isReference); i >= 0 {
		return []Guess{guess("reference " + callOf(spec, others[i])), guess()}
	}
	return []Guess{guess()}
}
