package kernelfile

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/uses"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// TermChange is a change to one of the terms on which a kernel is judged: what
// counts as right, where it is tried, and what is left off the clock.
type TermChange struct {
	// What is a directive, a buffer such as "in x", or else "reference code" or "setup code", whose values are digests.
	What string
	// Old or New is empty where that side has none.
	Old, New string
}

// Terms are those on which a kernel is judged, by name.
type Terms map[string]string

// TermsOf takes what [Read] returned. A file that failed still has terms if its directives were read. One that borrows them has none.
func TermsOf(f *File, err error) Terms {
	if mistake, ok := errors.AsType[*Error](err); ok {
		f = mistake.partial
	}
	if f == nil || f.spec.File != f.Name && f.spec.File != f.fileName() {
		return nil
	}
	return f.terms()
}

// ChangedTerms leaves out differences of spacing and comments, and of order where it means nothing. It finds none unless both sides have terms.
func ChangedTerms(before, after Terms) (changes []TermChange) {
	if before == nil || after == nil {
		return nil
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	differs := func(what string) bool { return unspaced(before[what]) != unspaced(after[what]) }
	for _, what := range slices.Sorted(maps.Keys(all)) {
		// Another line means other code, and saying both adds nothing. Code that was not read has no digest.
		line, isCode := strings.CutSuffix(what, " code")
		if differs(what) && (!isCode || !differs(line) && before[what] != "" && after[what] != "") {
			changes = append(changes, TermChange{what, before[what], after[what]})
		}
	}
	return changes
}

func unspaced(s string) string { return strings.Join(strings.Fields(s), "") }

func (f *File) terms() Terms {
	spec := f.variant(nil).spec
	terms := Terms{"op": spec.Op, "dtype": cmp.Or(text.Join(spec.DTypes, ", "), string(tensor.F32))}
	if len(slices.Compact(slices.Clone(spec.DTypes))) == 1 {
		terms["dtype"] = string(spec.DTypes[0])
	}
	set := func(what string, values ...string) {
		joined := strings.Join(values, ", ")
		terms[what] = joined + constantsIn(joined, spec.Constants)
	}
	var sizes, requires []string
	for _, size := range spec.Sizes {
		sizes = append(sizes, size.Name+" = "+size.Value.Text)
	}
	for _, line := range spec.Requires {
		requires = append(requires, line.Text)
	}
	// Shapes are read in the order of the sizes, and a race hands over the buffers in theirs.
	set("size", sizes...)
	terms["buffers"] = strings.Join(directive.NamesOf(spec.Buffers), ", ")
	set("require", slices.Compact(slices.Sorted(slices.Values(requires)))...)
	set("shape", slices.Compact(slices.Sorted(slices.Values(shapesOf(spec))))...)
	for _, b := range slices.Concat(spec.Buffers, spec.Scratch) {
		// Scratch counts only if it is filled, which is not timed.
		if words := strings.SplitN(b.Directive(b.DType), " ", 3); b.Role != 0 || b.Fill.Text != "" {
			set(words[0]+" "+words[1], words[2])
		}
	}
	if setups := textsOf(spec.Setups()); setups != nil {
		terms["setup"], terms["setup code"] = strings.Join(setups, "; "), f.digestOfUses(f.definitions(), setups...)
	}
	if spec.Custom() {
		terms["op"] = "your own " + spec.Op
	}
	if spec.Tolerance > 0 {
		terms["tolerance"] = strconv.FormatFloat(spec.Tolerance, 'g', -1, 64)
	}
	if spec.Clear {
		terms["clear"] = "set"
	}
	terms["library"] = spec.Library.Text
	terms["reference"], terms["reference code"] = cmp.Or(spec.ReferenceFile.Text, spec.ReferenceCall.Text), f.referenceDigest()
	return terms
}

// shapesOf spells a built-in op's shapes in full, its default included.
func shapesOf(spec *directive.Spec) (spelled []string) {
	op, err := spec.BuiltinOp()
	builtin, shapes := err == nil && !spec.Custom(), spec.Shapes
	if builtin && len(shapes) == 0 {
		shapes = []tensor.Shape{op.Default}
	}
	for _, shape := range shapes {
		if builtin {
			if c, err := tensor.NewCase(op, shape); err == nil {
				shape = c.Shape
			}
		}
		spelled = append(spelled, shape.String())
	}
	return spelled
}

// constantsIn gives the values that an expression rests on, as " with BM = 8".
func constantsIn(expression string, constants map[string]string) string {
	var found []string
	for queue := lex.Tokens(expression); len(queue) > 0; queue = queue[1:] {
		name := queue[0].Text
		if value, known := constants[name]; known && !slices.Contains(found, name+" = "+value) {
			found, queue = append(found, name+" = "+value), append(queue, lex.Tokens(value)...)
		}
	}
	if found == nil {
		return ""
	}
	return " with " + strings.Join(found, ", ")
}

// definitions are those of the kernel's own code.
func (f *File) definitions() []uses.Definition {
	switch {
	case f.python != nil:
		return uses.InPython(f.python.modules)
	case f.golang != nil:
		return f.golang.definitions()
	}
	return uses.InC(f.scanned())
}

func (g *goFile) definitions() (definitions []uses.Definition) {
	for i, file := range slices.Concat(g.Files, g.Others) {
		switch filepath.Ext(file.Path) {
		case ".go":
			definitions = append(definitions, uses.InGo(file.Text, i >= len(g.Files))...)
		case ".s":
			definitions = append(definitions, uses.InGoAssembly(file.Text))
		}
	}
	return definitions
}

// referenceDigest covers the code that the reference uses, and none that only the kernel does.
func (f *File) referenceDigest() string {
	switch {
	case f.problem != nil && f.pythonReference != nil:
		digest := f.digestOfUses(uses.InPython(f.pythonReference.modules), f.problem.Kind.Names()...)
		if i := slices.IndexFunc(f.tree.Files, func(file *sources.File) bool { return filepath.Base(file.Path) == "task.yml" }); i >= 0 {
			digest += sources.Fingerprint(f.tree.Files[i : i+1])[:len(digest)]
		}
		return digest
	case f.pythonReference != nil:
		return f.digestOfUses(uses.InPython(f.pythonReference.modules), textsOf(f.pythonReference.calls)...)
	case f.goReference != nil:
		return f.digestOfUses(f.goReference.definitions(), textsOf(f.goReference.spec.Calls)...)
	case f.reference != nil:
		return f.reference.digestOfUses(f.reference.definitions(), textsOf(f.reference.spec.Timed())...)
	}
	return ""
}

// digestOfUses adds to the definitions the macros that flags and directives set or remove.
func (f *File) digestOfUses(definitions []uses.Definition, calls ...string) string {
	for _, flag := range f.spec.Flags {
		if macro, defines := strings.CutPrefix(flag, "-D"); defines {
			name, value, _ := strings.Cut(macro, "=")
			definitions = append(definitions, uses.Constant(name, value))
		} else if name, removes := strings.CutPrefix(flag, "-U"); removes {
			definitions = append(definitions, uses.Constant(name, "undef"))
		}
	}
	for _, macro := range f.spec.Undefs {
		definitions = append(definitions, uses.Constant(macro.Text, "undef"))
	}
	for _, t := range f.spec.Tunables {
		definitions = append(definitions, uses.Constant(t.Name, t.Values[0]))
	}
	return uses.Digest(definitions, calls, f.spec.Arguments().Names())
}

func textsOf(calls []directive.Call) (texts []string) {
	for _, call := range calls {
		texts = append(texts, call.Text)
	}
	return texts
}

// LinksOwnBuild reports whether the flags link what another build has made: an object or a library by its path, or one in a relative -L.
func (f *File) LinksOwnBuild() bool {
	return slices.ContainsFunc(f.spec.Flags, func(flag string) bool {
		path, isFolder := strings.CutPrefix(flag, "-L")
		return (isFolder || toolchain.IsBinary(flag)) && !filepath.IsAbs(path)
	})
}

// SameCalls reports whether two kernels make the same calls, as one does whose section was renamed.
func SameCalls(a, b *File) bool { return slices.Equal(textsOf(a.spec.Calls), textsOf(b.spec.Calls)) }
