package kernelfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
)

// Tunable is a name and the values to try. The first is the default.
type Tunable = directive.Tunable

// Values gives tuned names their values.
type Values map[string]string

// String writes the values as "BM=64 BN=32".
func (v Values) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		pairs = append(pairs, name+"="+v[name])
	}
	return strings.Join(pairs, " ")
}

// Tunables lists the file's tune lines.
func (f *File) Tunables() []Tunable { return f.spec.Tunables }

// Combinations lists every choice of tuned values, the default first.
func (f *File) Combinations() []Values {
	all := []Values{{}}
	for _, t := range f.spec.Tunables {
		var longer []Values
		for _, values := range all {
			for _, value := range t.Values {
				next := maps.Clone(values)
				next[t.Name], longer = value, append(longer, next)
			}
		}
		all = longer
	}
	return all
}

// variant is a file with its tuned values set.
type variant struct {
	*File
	values Values
	// spec has its constants filled in.
	spec *directive.Spec
	// edits set the values where each file sets those names itself.
	edits map[*sources.File][]csource.Edit
	// macros are the #define lines that go before the text.
	macros string
}

func (f *File) variant(chosen Values) *variant {
	spec := *f.spec
	v := &variant{File: f, values: Values{}, spec: &spec, edits: map[*sources.File][]csource.Edit{}}
	for _, t := range spec.Tunables {
		v.values[t.Name] = cmp.Or(chosen[t.Name], t.Values[0])
	}
	constants := f.constants()
	maps.Copy(constants, v.values)
	if !f.Language.InGuest() {
		v.setInC(constants)
	}
	v.fillConstants(constants)
	return v
}

// setInC makes the edits and the macros that set the values. It adds to constants what it defines for other sections.
func (v *variant) setInC(constants map[string]string) {
	if v.Language == OpenCL {
		for _, file := range v.files() {
			v.edits[file] = slices.Clone(file.Quotes)
		}
	}
	for _, macro := range v.spec.Undefs {
		v.undefine(macro.Text)
	}
	for _, t := range v.spec.Tunables {
		value := v.values[t.Name]
		v.spec.Flags = withoutDefinition(v.spec.Flags, t.Name)
		// A macro would break the declaration of a constant, or of a template's parameter.
		asMacro := v.mentions(t.Name)
		for _, file := range v.files() {
			edits, declared := file.Set(t.Name, value)
			v.edits[file], asMacro = append(v.edits[file], edits...), asMacro && !declared
		}
		if asMacro {
			v.macros += "#define " + t.Name + " " + value + "\n"
		}
	}
	for _, t := range v.spec.TunedElsewhere {
		if _, set := constants[t.Name]; !set && v.needsMacro(t.Name) && !v.undefines(t.Name) {
			constants[t.Name] = t.Values[0]
			v.macros += "#define " + t.Name + " " + t.Values[0] + "\n"
		}
	}
}

func withoutDefinition(flags []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.HasPrefix(flag+"=", "-D"+name+"=") })
}

// undefine removes a macro, whether the files, the flags or the compiler define it.
func (v *variant) undefine(name string) {
	v.spec.Flags = withoutDefinition(v.spec.Flags, name)
	v.macros += "#undef " + name + "\n"
	for _, file := range v.files() {
		for _, line := range file.Lines("define", name) {
			v.edits[file] = append(v.edits[file], csource.Replace(line, ""))
		}
	}
}

func (f *File) undefines(name string) bool {
	return slices.ContainsFunc(f.spec.Undefs, func(macro directive.Line) bool { return macro.Text == name })
}

// needsMacro reports whether the code uses a name that it neither sets nor declares.
func (f *File) needsMacro(name string) bool {
	return f.mentions(name) && !slices.ContainsFunc(f.files(), func(file *sources.File) bool {
		edits, declared := file.Set(name, "")
		return declared || edits != nil
	})
}

// fillConstants gives the spec the tuned values, and those of the constants that its expressions reach.
func (v *variant) fillConstants(constants map[string]string) {
	spec := v.spec
	spec.Constants = maps.Clone(v.values)
	for queue := spec.Expressions(); len(queue) > 0; queue = queue[1:] {
		for _, token := range csource.Tokens(queue[0].Text) {
			if value, ok := constants[token.Text]; ok {
				spec.Constants[token.Text], queue = value, append(queue, directive.Line{Text: value})
				delete(constants, token.Text)
			}
		}
	}
}

// constants returns what the code and the flags set, which directives may use.
func (f *File) constants() map[string]string {
	switch {
	case f.python != nil:
		return f.python.constants()
	case f.golang != nil:
		return f.golang.constants()
	}
	all := map[string]string{}
	for _, file := range slices.Backward(f.files()) {
		maps.Copy(all, file.Constants())
	}
	for _, flag := range f.spec.Flags {
		if definition, ok := strings.CutPrefix(flag, "-D"); ok {
			name, value, _ := strings.Cut(definition, "=")
			all[name] = cmp.Or(value, "1")
		}
	}
	maps.DeleteFunc(all, func(name, _ string) bool { return f.undefines(name) })
	return all
}

// substitute writes tokens with each free name replaced by what rename gives for it, and tuned names by their values.
func (v Values) substitute(tokens []lex.Token, rename func(string) string) string {
	var edits []csource.Edit
	joined := lex.Join(tokens)
	tokens = csource.Tokens(joined)
	for i, t := range tokens {
		member := i > 0 && lex.Has(tokens[i-1:i], ".", "->", "::")
		if t.Kind != lex.Name || member || lex.Has(tokens[i+1:min(i+2, len(tokens))], "(", "::") {
			continue
		}
		if value, tuned := v[t.Text]; tuned {
			edits = append(edits, csource.Replace(tokens[i:i+1], value))
		} else if rename != nil {
			edits = append(edits, csource.Replace(tokens[i:i+1], rename(t.Text)))
		}
	}
	return csource.Apply(joined, edits)
}

// entryOf returns the function of a call, with the tuned values among its template arguments.
func (v Values) entryOf(call directive.Call) string {
	parts, _ := cdirective.SplitCall(call.Text)
	return v.substitute(parts.Callee, nil)
}

// erase takes edits for each of [File.scanned]. They go first, to win over a tuned value in erased code.
func (v *variant) erase(edits [][]csource.Edit) {
	for i, file := range v.files() {
		v.edits[file] = append(edits[i], v.edits[file]...)
	}
}
