package kernelfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/pysource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
)

// Guess is directives that may describe one of a file's functions.
type Guess = suggest.Guess

// Suggestion is guesses at the lines that a file lacks, the likeliest first.
type Suggestion struct {
	Guesses []Guess
	// others are the names of other functions.
	others []string
	// Next are for other functions, in case this one does not build.
	Next []*Suggestion
	file *File
	// problem opens the message, and ending closes it.
	problem, ending string
}

// Message offers one guess. The verdict says what came of trying it. One that did not pass is offered only as a draft.
func (s *Suggestion) Message(g Guess, verdict string, passed bool) string {
	offer, ending := "add:", cmp.Or(s.ending, s.file.otherFunctions(s.others))
	if !passed {
		offer = "here is a draft, not known to be right:"
	}
	message := fmt.Sprintf("%s\nGoing by\n    %s\n%s\n%s\n%s\n%s", s.problem, g.Signature, offer, g.Text(s.file.Language.Comment()), verdict, ending)
	return text.PlainLines(strings.TrimSpace(message))
}

func (s *Suggestion) asError(kind Kind) *Error {
	return &Error{Kind: kind, Message: s.Message(s.Guesses[0], "This has not been tried; check it against the code.", false), Suggestion: s}
}

// Read reads the file as if it had the lines. They follow its text, so that no line moves.
func (s *Suggestion) Read(ctx context.Context, g Guess) (*File, error) {
	f := s.file
	name := f.fileName()
	if f.spec != nil && f.spec.InSection() {
		// The file's end belongs to its last section.
		lines := strings.SplitAfter(f.Text, "\n")
		at := f.spec.SectionLine()
		return readEdited(ctx, f.Name, f.tree.Origin, f.Path, nil, strings.Join(lines[:at], "")+"\n"+g.Text(f.Language.Comment())+"\n"+strings.Join(lines[at:], ""))
	}
	return readEdited(ctx, name, f.tree.Origin, f.Path, nil, f.Text+"\n"+g.Text(f.Language.Comment())+"\n")
}

// suggestDirectives returns the error for a file of the C family that has none.
func (f *File) suggestDirectives(ctx context.Context) error {
	main := f.units[0]
	file := suggest.File{Name: f.fileName(), Unit: main.Unit, Functions: main.Functions(), Aliases: map[string]string{}, OnDevice: f.Language.API() != "", Chosen: f.kernelName()}
	_ = f.tree.Follow(ctx) // with too many headers there are only fewer types to go by
	for _, header := range slices.Backward(sources.Closure(main)) {
		maps.Copy(file.Aliases, header.Constants())
	}
	if file.Chosen != "" {
		file.Functions = f.functions()
	}
	choices, others := suggest.Directives(file)
	switch {
	case choices == nil && file.Chosen != "":
		err := fmt.Errorf("%s %w %s that takes a buffer", file.Name, directive.ErrNoKernel, text.Clip(file.Chosen))
		if others != nil {
			err = fmt.Errorf("%w; it has %s", err, strings.Join(others, ", "))
		}
		return err
	case choices == nil:
		return f.nothingToSuggest("a buffer")
	}
	return f.offer(choices)
}

func (f *File) nothingToSuggest(parameters string) *Error {
	return &Error{Kind: NoDirectives, Message: fmt.Sprintf("%s has no directives, and no function that takes %s. A kernel file says what it computes, as in\n"+
		"    // tensortop: op matmul\n`tensortop new OP FILE` writes one that works.", f.fileName(), parameters)}
}

// offer returns the error that suggests the first choice, and holds the rest.
func (f *File) offer(choices []suggest.Choice) *Error {
	var all []*Suggestion
	for _, choice := range choices {
		all = append(all, &Suggestion{Guesses: choice.Guesses, others: choice.Others, file: f, problem: f.fileName() + " has no directives."})
	}
	all[0].Next = all[1:]
	return all[0].asError(NoDirectives)
}

func (f *File) otherFunctions(names []string) string {
	if names == nil || f.kernelName() != "" {
		return ""
	}
	return fmt.Sprintf("It also has %s. For another function's lines, name it: %s", strings.Join(names, ", "), kernelname.Join(f.Name, names[0]))
}

// fitCall orders the call's arguments by the parameters' names, unless a call line already gives a fitting number of them. The check judges that.
func (f *File) fitCall(function csource.Function, arguments int) {
	call := &f.spec.Calls[0]
	if f.spec.Custom() || !call.Implied && suggest.Takes(function, arguments) {
		return
	}
	if guess, complete := suggest.Call(f.spec, function); complete && guess != call.Text {
		if f.Language == Go {
			guess = inGo(guess)
		}
		call.Text, call.Implied = guess, false
		f.warn("called as %s, going by its parameters; a call line would say otherwise", guess)
	}
}

// otherCalls guesses at a call line for a function that does not take the op's arguments in their order.
func (f *File) otherCalls(implied directive.Call) []Guess {
	parts, _ := cdirective.SplitCall(implied.Text)
	function, _ := f.function(parts.Name)
	guesses := suggest.Calls(f.spec, []csource.Function{function}, f.Language.API() != "")
	// Where only the types differ, the call to suggest is the one that has just failed.
	if guesses == nil || guesses[0].Lines[0] == "call "+implied.Text {
		return nil
	}
	return guesses
}

// withOtherCalls lets the error of a build be tried with a call line, if the lack of one may be the cause.
func (f *File) withOtherCalls(err error) error {
	mistake, ok := errors.AsType[*Error](err)
	if !ok || f.Language.InGuest() || mistake.Kind != Signature || !f.spec.Calls[0].Implied {
		return err
	}
	if guesses := f.otherCalls(f.spec.Calls[0]); guesses != nil && !strings.Contains(mistake.Message, "tensortop: dtype") {
		problem := fmt.Sprintf("%s: the arguments do not fit %s. Either write\n    %s\nor give their order on a call line.", f.Name, f.spec.Op, f.expectedSignature())
		mistake.Suggestion = &Suggestion{Guesses: guesses, file: f, problem: problem}
	}
	return err
}

// suggestPython returns the error for a Python file that has no directives.
func (f *File) suggestPython(m *pysource.Module) error {
	name, function := f.fileName(), f.kernelName()
	if function != "" && !m.Mentions(function) {
		return (&directive.Spec{File: name, Kernel: function}).NoKernel()
	}
	spec := &directive.Spec{Op: suggest.OpNamed(cmp.Or(function, strings.TrimSuffix(filepath.Base(name), ".py")))}
	for _, defined := range m.Definitions() {
		if function == "" {
			spec.Op = cmp.Or(suggest.OpNamed(defined), spec.Op)
		}
	}
	entry := cmp.Or(function, likelyEntry(m, cmp.Or(spec.Op, name)))
	own := Guess{Lines: []string{"size n = 1e6", "in x f32[n]", "call " + entry + "(x)", "reference x * x"}}.Text("#")
	if spec.Op == "" || m.Definitions() == nil {
		return &Error{Kind: NoDirectives, Message: fmt.Sprintf("%s has no directives, and its names suggest no built-in op. Describe your own with lines of this form:\n%s", name, own)}
	}
	guess := Guess{Signature: "def " + entry, Lines: []string{"op " + spec.Op, "call " + pythonCall(entry, spec)}, Op: spec.Op, Shape: suggest.TrialShape(spec.Op)}
	return (&Suggestion{Guesses: []Guess{guess}, file: f, problem: name + " has no directives.",
		ending: "`tensortop new custom FILE.py` shows how to describe an op of your own."}).asError(NoDirectives)
}
