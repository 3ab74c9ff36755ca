package kernelfile

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/internal/kernelname"
)

// Kernels returns a name that [Read] takes for each kernel of a file, such as "mm.c#tiled". For a
// file with no kernel sections, one that cannot be read, and a name that has chosen, it is the name alone.
func Kernels(ctx context.Context, name string) []string {
	if _, kernel := kernelname.Cut(name); kernel != "" {
		return []string{name}
	}
	if kernels := sources.KernelsWithVersion(name); kernels != nil {
		return withKernels(name, kernels)
	}
	// Reading a whole tree is slow beside a look at one file.
	if origin, path, err := sources.Locate(ctx, name); err == nil {
		if content, _ := origin.Read(ctx, path); !mayHaveSections.MatchString(content) {
			return []string{name}
		}
	}
	_, err := Read(ctx, name)
	if mistake, ok := errors.AsType[*Error](err); ok && mistake.Kernels != nil {
		return mistake.Kernels
	}
	return []string{name}
}

var mayHaveSections = regexp.MustCompile(`(?i)tensortop[^\w\n]+kernel`)

// fileName and kernelName are the two parts of FILE#NAME.
func (f *File) fileName() string {
	file, _ := kernelname.Cut(f.Name)
	return file
}

func (f *File) kernelName() string {
	_, kernel := kernelname.Cut(f.Name)
	return kernel
}

// failReading tells a mistake in the name that was asked for from one in the directives.
func (f *File) failReading(err error) *Error {
	if unchosen, ok := errors.AsType[*directive.Unchosen](err); ok {
		mistake := f.fail(Unreadable, err)
		mistake.Kernels = withKernels(f.Name, unchosen.Kernels)
		return mistake
	}
	if errors.Is(err, directive.ErrNoKernel) {
		return f.fail(Unreadable, err)
	}
	mistake := f.fail(BadDirective, err)
	if f.spec != nil {
		mistake.partial = f
	}
	return mistake
}

func withKernels(file string, kernels []string) (names []string) {
	for _, kernel := range kernels {
		names = append(names, kernelname.Join(file, kernel))
	}
	return names
}

// callNamed points a C-family kernel's call at the function that it is named after. Where
// no call line gives fitting arguments they follow the parameters' names, and the check judges that.
func (f *File) callNamed() error {
	var function csource.Function
	changed, err := f.spec.CallNamed(func(name string) string {
		for _, function = range f.functions() {
			if function.Name == name || function.Scope+function.Name == name {
				return function.Scope + function.Name
			}
		}
		// A macro may define it, and a library need not declare it.
		function = csource.Function{}
		if !f.spec.InSection() && (f.mentions(name) || f.spec.Library.Text != "") {
			return name
		}
		return ""
	})
	if !changed || function.Name == "" || f.spec.Custom() {
		return err
	}
	call := &f.spec.Calls[0]
	if parts, _ := cdirective.SplitCall(call.Text); !call.Implied && suggest.Takes(function, len(parts.Arguments)) {
		return nil
	}
	if guess, complete := suggest.Call(f.spec, function); complete && guess != call.Text {
		call.Text, call.Implied = guess, false
		f.warnings = append(f.warnings, fmt.Sprintf("called as %s, going by its parameters; a call line would say otherwise", guess))
	}
	return nil
}

// KernelFingerprint is equal for two readings that differ only in what cannot bear on this kernel:
// other sections, and in the C family comments and functions that it never reaches.
func (f *File) KernelFingerprint() string {
	if f.Language.InGuest() || f.spec.Library.Text != "" || f.mentions("##") {
		return f.Fingerprint()
	}
	sum, units := sha256.New(), f.scanned()
	spec, _ := json.Marshal(f.spec) // plain data
	sum.Write(lineNumbers.ReplaceAll(spec, nil))
	// Anything but a plain function may take effect without being named.
	optional := func(d csource.Declaration) bool {
		return d.Function != nil && lex.IsName(d.Function.Name) && !lex.Has(d.Head, "operator", "::", "constructor")
	}
	roots := f.calledNames()
	for _, token := range csource.Tokens(f.spec.ReferenceCall.Text) {
		roots = append(roots, token.Text)
	}
	for _, unit := range units {
		for _, d := range unit.Declarations() {
			for i := 0; i < len(d.Tokens) && !optional(d); i++ {
				roots = append(roots, d.Tokens[i].Text)
			}
		}
	}
	reached := csource.Reachable(units, roots, optional)
	for _, t := range f.spec.TunedElsewhere {
		if reached[t.Name] {
			fmt.Fprintln(sum, t.Name, t.Values[0])
		}
	}
	for _, unit := range units {
		var edits []csource.Edit
		for _, d := range unit.Declarations() {
			if optional(d) && !reached[d.Function.Name] {
				edits = append(edits, d.Erase()...)
				edits = append(edits, loopPragmasIn(unit, d)...)
			}
		}
		rest := csource.Scan(csource.Apply(unit.Text, edits))
		tokens := slices.Concat(append(rest.Preprocessor, rest.Code)...)
		slices.SortFunc(tokens, func(a, b lex.Token) int { return a.Start - b.Start })
		for _, token := range tokens {
			fmt.Fprintln(sum, token.Text)
		}
	}
	others := slices.DeleteFunc(slices.Clone(f.tree.Files), func(file *sources.File) bool { return slices.Contains(units, file.Unit) })
	return fmt.Sprintf("%x %s", sum.Sum(nil), sources.Fingerprint(others))
}

var lineNumbers = regexp.MustCompile(`"(dtype_)?line":\d+`)

// loopPragmasIn erases the pragmas in a function's body that end with it.
func loopPragmasIn(unit *csource.Unit, d csource.Declaration) (edits []csource.Edit) {
	for _, line := range unit.Lines("pragma") {
		if inside := d.Tokens[0].Start < line[0].Start && line[0].Start < d.Tokens[len(d.Tokens)-1].Start; inside && lex.Has(line, "unroll", "omp", "ivdep", "loop") {
			edits = append(edits, csource.Replace(line, ""))
		}
	}
	return edits
}
