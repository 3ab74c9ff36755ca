package kernelfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/starter"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/internal/text"
)

// validate finds the mistakes that take the code, as well as the directives, to see.
func (f *File) validate() error {
	for _, call := range f.spec.Calls {
		parts, _ := cdirective.SplitCall(call.Text)
		if err := f.validateEntry(call, parts.Name); err != nil {
			return err
		}
		if err := f.validateLaunch(call, parts); err != nil {
			return err
		}
	}
	f.warnOfUnusedTunables()
	f.warnOfUnusedUndefs()
	f.warnOfIdleOpenMP()
	return nil
}

// validateEntry is sure of a missing function only where no header out of sight could declare it.
func (f *File) validateEntry(call directive.Call, name string) error {
	if f.mentions(name) || !call.Implied || slices.ContainsFunc(f.files(), (*sources.File).Incomplete) {
		return nil
	}
	message := fmt.Sprintf("%s has no function called run. For %s, either write\n    %s\nor name the function that is there on a call line.", f.Name, f.spec.Op, f.expectedSignature())
	if guesses := suggest.Calls(f.spec, f.functions(), f.Language.API() != ""); guesses != nil {
		return (&Suggestion{Guesses: guesses, file: f, problem: message}).asError(Signature)
	}
	return &Error{Kind: Signature, Message: message}
}

// onHost reports whether a .cu file's entry is a host function, which launches its own kernels.
func (f *File) onHost() bool { return f.Language.c().hostCheck != "" && f.spec.Calls[0].Grid == nil }

// onDevice reports whether the file's entries are GPU kernels, which the device's own compiler builds.
func (f *File) onDevice() bool { return f.Language.API() != "" && !f.onHost() }

func (f *File) validateLaunch(call directive.Call, parts cdirective.Parts) error {
	function, found := f.function(parts.Name)
	switch {
	case f.Language.API() == "":
		return f.refuseLaunch(call)
	case call.Grid == nil && (function.Kernel || call.Block != nil || !f.onHost()):
		return f.spec.Errorf(call.Number, "%s is a GPU kernel and needs a launch; add lines such as\n%s", parts.Name, suggest.Launch(f.spec, f.units[0].Unit))
	case call.Grid == nil:
	case f.onHost():
		return f.spec.Errorf(call.Number, "host functions and kernels cannot be mixed; give every call a grid, or none")
	case f.Language.c().needsBlock && call.Block == nil:
		return f.spec.Errorf(call.Grid[0].Number, "a grid needs a block, the threads of each group, as in: block 256")
	case found && !function.Kernel && strings.HasPrefix(function.Signature, "void "+parts.Name):
		return f.spec.Errorf(call.Number, "%s is not marked as a kernel; mark it %s", parts.Name, f.kernelAdvice())
	case parts.Result != nil:
		return f.spec.Errorf(call.Number, "a GPU kernel returns nothing; pass it the output instead")
	}
	return nil
}

// refuseLaunch is for a file that runs on the CPU.
func (f *File) refuseLaunch(call directive.Call) error {
	if line := call.FirstLine(); line > 0 {
		return f.spec.Errorf(line, "grid, block and shared are for .cl, .cu and .metal files, and %s runs on the CPU; remove this line", f.Name)
	}
	return nil
}

func (f *File) kernelAdvice() string {
	c := f.Language.c()
	advice := strings.TrimSpace(c.words.KernelMark)
	if c.hostCheck != "" {
		advice += ", or remove the grid and block lines if it is a host function"
	}
	return advice
}

func (f *File) expectedSignature() string {
	words := f.Language.c().words
	if !f.onDevice() {
		words = starter.Words{Dialect: words.Dialect}
	}
	return words.KernelMark + "void run(" + cdirective.Parameters(f.spec.Arguments(), words.Global, words.Dialect) + ")"
}

const retypeAdvice = "Give its parameters the types expected.\n"

// mismatchMessage describes a call whose arguments do not fit. What the compiler or the driver said follows it.
func (f *File) mismatchMessage(call directive.Call) string {
	parts, _ := cdirective.SplitCall(call.Text)
	function, found := f.function(parts.Name)
	var b strings.Builder
	switch {
	case call.Implied && found:
		fmt.Fprintf(&b, "%s: the arguments of %s do not fit %s\n  expected: %s\n     found: %s\n", f.Name, parts.Name, f.spec.Op, f.expectedSignature(), function.Signature)
		if guesses := f.otherCalls(call); guesses != nil {
			fmt.Fprintf(&b, "To call it as it is, add a line such as this one, which has not been tried:\n%s\n", guesses[0].Text("//"))
		} else {
			b.WriteString(retypeAdvice)
		}
	case call.Implied && parts.Name == "run":
		fmt.Fprintf(&b, "%s: cannot call run\n  expected: %s\n", f.Name, f.expectedSignature())
	case found:
		fmt.Fprintf(&b, "%s:%d: the call does not fit %s\n      call: %s\n     found: %s\n  %s gives: %s\n",
			f.spec.File, call.Number, parts.Name, call.Text, function.Signature, f.spec.Op, cdirective.Parameters(f.spec.Arguments(), "", f.Language.c().words.Dialect))
	default:
		fmt.Fprintf(&b, "%s:%d: cannot call %s", f.spec.File, call.Number, parts.Name)
		var names []string
		for _, function := range f.functions() {
			names = append(names, function.Name)
		}
		if nearest := text.Suggest(parts.Name, names); nearest != "" && !f.mentions(parts.Name) {
			fmt.Fprintf(&b, ": %s has no such function; did you mean %s?", f.Name, nearest)
		}
		b.WriteString("\n")
	}
	return b.String()
}

func (f *File) warnOfUnusedTunables() {
	for _, t := range f.spec.Tunables {
		inDirective := slices.ContainsFunc(f.spec.Expressions(), func(line directive.Line) bool {
			return slices.ContainsFunc(csource.Tokens(line.Text), func(token lex.Token) bool { return strings.EqualFold(token.Text, t.Name) })
		})
		if !inDirective && !f.mentions(t.Name) && len(t.Values) > 1 {
			f.warnAt(t.Line, "%s is tuned, but nothing uses it", t.Name)
		}
	}
}

func (f *File) warnOfUnusedUndefs() {
	for _, macro := range f.spec.Undefs {
		if !f.mentions(macro.Text) && len(withoutDefinition(f.spec.Flags, macro.Text)) == len(f.spec.Flags) && !strings.HasPrefix(macro.Text, "_") {
			f.warnAt(macro.Number, "%s is undefined here, but nothing defines or uses it", macro.Text)
		}
	}
}

func (f *File) warnOfIdleOpenMP() {
	flags := strings.Join(f.spec.Flags, " ") + " "
	if f.Language.API() != "" || strings.Contains(strings.ReplaceAll(flags, "-fopenmp-simd", ""), "openmp") {
		return
	}
	for _, file := range f.files() {
		for _, pragma := range file.Pragmas() {
			if strings.HasPrefix(pragma.Text, "omp ") && (!strings.Contains(flags, "-fopenmp-simd") || strings.Contains(pragma.Text, "parallel")) {
				f.warn("%s:%d: OpenMP pragmas are ignored, so this runs on one thread; add %q", file.Name, pragma.Line, openMPDirective)
				return
			}
		}
	}
}

const openMPDirective = "// tensortop: flags -fopenmp"
