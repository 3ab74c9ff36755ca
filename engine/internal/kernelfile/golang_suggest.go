package kernelfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/internal/text"
)

// cFloatLiteral is a number that the suggester has written with C's suffix.
var cFloatLiteral = regexp.MustCompile(`\b(\d[\d.e-]*)f\b`)

func inGo(line string) string { return cFloatLiteral.ReplaceAllString(line, "$1") }

// guessesInGo leaves out a call line that would be implied.
func guessesInGo(guesses []Guess) []Guess {
	for i, g := range guesses {
		guesses[i].Lines = nil
		for _, line := range g.Lines {
			if g.Op == "" || len(g.Lines) == 1 || line != "call "+(&directive.Spec{Op: g.Op}).ImpliedCall(goRun, directive.Launch{}, 0).Text {
				guesses[i].Lines = append(guesses[i].Lines, inGo(line))
			}
		}
	}
	return guesses
}

// functionsInC lists those that take only numbers, in the terms that the suggester knows.
func functionsInC(functions ...gosource.Function) (all []csource.Function) {
	for _, function := range functions {
		if inC, ok := function.InC(); ok {
			all = append(all, inC)
		}
	}
	return all
}

// suggestGo returns the error for a Go file that has no directives.
func (f *File) suggestGo(own *gosource.File) error {
	file := suggest.File{Name: f.fileName(), Unit: f.units[0].Unit, Functions: functionsInC(own.Functions()...), Chosen: f.kernelName()}
	if file.Chosen == "" && slices.ContainsFunc(file.Functions, func(function csource.Function) bool { return function.Name == goRun }) {
		file.Chosen = goRun
	}
	choices, _ := suggest.Directives(file)
	switch {
	case choices != nil:
		choices[0].Guesses = guessesInGo(choices[0].Guesses)
		return f.offer(choices[:1])
	case f.kernelName() != "":
		return fmt.Errorf("%s %w %s that takes only slices and numbers. For a method, or other types, write the lines yourself, as in\n"+
			"    // tensortop: op matmul\n    // tensortop: call Engine{}.Multiply(a, b, c, m, n, k)", file.Name, directive.ErrNoKernel, text.Clip(file.Chosen))
	}
	return f.nothingToSuggest("only slices and numbers")
}

// withGoCalls offers call lines for the error of a build in which the implied call does not fit.
func (f *File) withGoCalls(err error) error {
	implied := f.spec.Calls[0]
	if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Kind != Signature || !implied.Implied {
		return err
	}
	call, _ := gosource.ParseCall(implied.Text)
	function, _ := f.golang.function(call.Name)
	candidates := []gosource.Function{function}
	if function.Name == "" {
		candidates = f.golang.Files[0].Go.Functions()
	}
	guesses := suggest.Calls(f.spec, functionsInC(candidates...), false)
	if guesses == nil || guesses[0].Lines[0] == "call "+implied.Text || f.golang.advice(function) != "" {
		return err
	}
	problem := fmt.Sprintf("%s has no function called %s that fits %s. Either write\n    func %[2]s(%[4]s)\nor add a call line.", f.Name, call.Name, f.spec.Op, gosource.Parameters(f.spec.Arguments()))
	return (&Suggestion{Guesses: guessesInGo(guesses), file: f, problem: problem}).asError(Signature)
}

// advice offers the dtype line under which a function's slices would fit, if they come in the op's order.
func (g *goFile) advice(function gosource.Function) string {
	inC, _ := function.InC()
	buffers := slices.DeleteFunc(inC.Parameters, func(p csource.Parameter) bool { return p.Depth == 0 })
	operands, taken := g.spec.Arguments().Operands, map[string]ctype.Type{}
	if len(buffers) != len(operands) || function.TypeParameters != nil {
		return ""
	}
	for i, p := range buffers {
		taken[operands[i].Name], _ = ctype.Resolve(p, nil) // the zero Type fits any buffer
	}
	if line := suggest.DType(g.spec, taken); line != "" {
		return "To compute in its types, add\n    // tensortop: " + line + "\n"
	}
	return ""
}

// callNamedInGo is [File.callNamed] for Go.
func (f *File) callNamedInGo() error {
	var function gosource.Function
	changed, err := f.spec.CallNamed(func(name string) string {
		if function, _ = f.golang.function(name); !f.spec.InSection() && f.golang.Declares(name) {
			return name
		}
		return function.Name
	})
	if inC, ok := function.InC(); changed && ok {
		call, _ := gosource.ParseCall(f.spec.Calls[0].Text)
		f.fitCall(inC, len(call.Arguments))
	}
	return err
}
