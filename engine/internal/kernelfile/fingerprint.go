package kernelfile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"regexp"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
)

// Fingerprint is equal for two readings in which no file's text differs.
func (f *File) Fingerprint() string {
	if f.library != nil {
		return f.libraryFingerprint()
	}
	return sources.Fingerprint(f.tree.Files)
}

// KernelFingerprint is equal for two readings that differ only in what cannot bear on this kernel:
// other sections, and in the C family comments and functions that it never reaches.
func (f *File) KernelFingerprint() string {
	if f.Language.InGuest() || f.spec.Library.Text != "" || f.mentions("##") {
		return f.Fingerprint()
	}
	sum, units := f.hashOfDirectives(), f.scanned()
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

// hashOfDirectives leaves out their line numbers.
func (f *File) hashOfDirectives() hash.Hash {
	spec, _ := json.Marshal(f.spec) // plain data
	sum := sha256.New()
	sum.Write(lineNumbers.ReplaceAll(spec, nil))
	return sum
}

// loopPragmasIn erases the pragmas in a function's body that end with it.
func loopPragmasIn(unit *csource.Unit, d csource.Declaration) (edits []csource.Edit) {
	for _, line := range unit.Lines("pragma") {
		if inside := d.Tokens[0].Start < line[0].Start && line[0].Start < d.Tokens[len(d.Tokens)-1].Start; inside && lex.Has(line, "unroll", "omp", "ivdep", "loop") {
			edits = append(edits, csource.Replace(line, ""))
		}
	}
	return edits
}

// libraryFingerprint leaves out the library's own source, but for its directives.
func (f *File) libraryFingerprint() string {
	sum := f.hashOfDirectives()
	for _, file := range f.library.Files {
		fmt.Fprintln(sum, file.Sum)
	}
	return fmt.Sprintf("%x %s", sum.Sum(nil), sources.Fingerprint(f.besideLibrary(f.tree.Files)))
}
