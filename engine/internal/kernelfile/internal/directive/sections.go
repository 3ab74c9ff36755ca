package directive

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// maxKernels is as many as watch takes.
const maxKernels = 32

// ErrNoKernel says that a #NAME is neither a section nor a function.
var ErrNoKernel = errors.New("has no kernel or function called")

// Unchosen is the error for a file that has kernel sections, and was named without one.
type Unchosen struct {
	File    string
	Kernels []string
}

func (u *Unchosen) Error() string {
	return fmt.Sprintf("%s has the kernels %s; name one, as in %s", u.File, strings.Join(u.Kernels, ", "), kernelname.Join(u.File, u.Kernels[0]))
}

// section is a kernel line, whose text is the name, and the lines up to the next.
type section struct {
	Line
	lines []Line
}

// kernelName leaves the length to longestName, since a counted repeat of all letters would slow the start of every process.
var kernelName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_+-]*$`)

const longestName = 64

// split parts a file's lines into those above the first kernel line, and the sections.
func (p *parser) split(lines []Line) (common []Line, sections []section, err error) {
	for _, line := range lines {
		switch word, name := cutKeyword(line); {
		case word != "kernel" && sections == nil:
			common = append(common, line)
		case word != "kernel":
			last := &sections[len(sections)-1]
			last.lines = append(last.lines, line)
		case !kernelName.MatchString(name) || utf8.RuneCountInString(name) > longestName:
			return nil, nil, p.Errorf(line.Number, "%q cannot name a kernel; expected one word of letters, digits, _ and -, as in: kernel tiled", text.Clip(name))
		case len(sections) == maxKernels:
			return nil, nil, p.Errorf(line.Number, "a file has at most %d kernels", maxKernels)
		default:
			// Stored versions lie in folders of these names, and some systems ignore letter case.
			if i := slices.IndexFunc(sections, func(s section) bool { return strings.EqualFold(s.Text, name) }); i >= 0 {
				return nil, nil, p.Errorf(line.Number, "line %d already has a kernel %s; choose another name", sections[i].Number, sections[i].Text)
			}
			sections, p.kernels = append(sections, section{Line: Line{name, line.Number}}), append(p.kernels, name)
		}
	}
	return common, sections, nil
}

// choose returns the lines of the kernel that was asked for: a section, the one section that calls a function, or else the common lines.
func (p *parser) choose(lines []Line) ([]Line, error) {
	common, sections, err := p.split(lines)
	if err != nil {
		return nil, err
	}
	if p.Kernel == "" && sections != nil {
		return nil, &Unchosen{p.File, p.kernels}
	}
	p.TunedElsewhere = p.tunablesOf(sections)
	chosen := slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return s.Text != p.Kernel })
	if len(chosen) == 0 {
		chosen = slices.DeleteFunc(sections, func(s section) bool { return !s.calls(p.Kernel) })
	}
	switch {
	case len(chosen) > 1:
		return nil, fmt.Errorf("%s %w %s alone: %s and %s both call it; name one of those", p.File, ErrNoKernel, p.Kernel, chosen[0].Text, chosen[1].Text)
	case len(chosen) == 1:
		own := keywordsOf(chosen[0].lines)
		p.sectionLine, p.ownCalls = chosen[0].Number, own["call"]
		return slices.Concat(inherited(common, chosen[0].lines), chosen[0].lines), nil
	}
	if shared := keywordsOf(common); p.kernels != nil && !shared["op"] && !hasOperands(shared) {
		return nil, p.NoKernel()
	}
	return common, nil
}

func (p *parser) tunablesOf(sections []section) (all []Tunable) {
	for _, s := range sections {
		own := &parser{Spec: &Spec{}, syntax: p.syntax}
		for _, line := range s.lines {
			if word, value := cutKeyword(line); word == "tune" {
				_ = own.tune(Line{value, line.Number}) // a mistake is that section's own
			}
		}
		all = append(all, own.Tunables...)
	}
	return all
}

func (s section) calls(function string) bool {
	return slices.ContainsFunc(s.lines, func(line Line) bool {
		word, call := cutKeyword(line)
		match := callee.FindStringSubmatch(call)
		return word == "call" && match != nil && (match[2] == function || strings.HasSuffix(match[2], "::"+function))
	})
}

func keywordsOf(lines []Line) map[string]bool {
	words := map[string]bool{}
	for _, line := range lines {
		word, _ := cutKeyword(line)
		words[word] = true
	}
	return words
}

func hasOperands(words map[string]bool) bool { return words["in"] || words["out"] || words["inout"] }

// inherited returns the common lines that a section's own do not replace.
func inherited(common, own []Line) []Line {
	replaced, builtin := keywordsOf(own), namesBuiltinOp(own)
	switch {
	case builtin && !hasOperands(replaced) && hasOperands(keywordsOf(common)):
		for _, word := range []string{"size", "in", "out", "inout", "reference", "flops", "shape"} {
			replaced[word] = true
		}
		return without(common, replaced)
	case hasOperands(replaced) && !hasOperands(keywordsOf(common)) && keywordsOf(common)["op"]:
		replaced["op"], replaced["dtype"], replaced["shape"] = true, true, true
	}
	// A launch line holds until the next of its kind, and these others are replaced name by name.
	for _, word := range []string{"grid", "block", "shared", "size", "in", "out", "inout", "scratch", "tune"} {
		delete(replaced, word)
	}
	return without(common, replaced)
}

func without(lines []Line, words map[string]bool) []Line {
	return slices.DeleteFunc(slices.Clone(lines), func(line Line) bool {
		word, _ := cutKeyword(line)
		return words[word]
	})
}

func namesBuiltinOp(lines []Line) bool {
	return slices.ContainsFunc(lines, func(line Line) bool {
		word, value := cutKeyword(line)
		name, _, _ := strings.Cut(strings.ToLower(value), ":")
		_, unknown := tensor.LookupOp(strings.TrimSpace(name))
		return word == "op" && unknown == nil
	})
}

// replaces reports whether what is given on a line takes the place of what an earlier one gave, above the first section.
func (p *parser) replaces(line, earlier int) bool {
	return earlier < p.sectionLine && p.sectionLine < line
}

// put adds an entry to a list, or puts it in the place of the inherited one that it replaces.
func put[T any](list []T, entry T, replaces func(T) bool) []T {
	if i := slices.IndexFunc(list, replaces); i >= 0 {
		list[i] = entry
		return list
	}
	return append(list, entry)
}

// NoKernel is the error for a #NAME that the file lacks.
func (s *Spec) NoKernel() error {
	err := fmt.Errorf("%s %w %s", s.File, ErrNoKernel, text.Clip(s.Kernel))
	if s.kernels != nil {
		err = fmt.Errorf("%w; its kernels are %s", err, strings.Join(s.kernels, ", "))
	}
	return err
}

// callee matches what a call's result is assigned to, and then its function.
var callee = regexp.MustCompile(`^([^(=]*=\s*)?([\pL_:][\pL\pN_:.]*)`)

// ForFunction returns the spec as FILE#name reads it, for a file that borrows it.
func (s *Spec) ForFunction(name string) *Spec {
	own := *s
	own.Kernel, own.kernels, own.sectionLine, own.ownCalls, own.Calls = name, nil, 0, false, slices.Clone(s.Calls)
	return &own
}

// CallNamed gives the call to the function that the kernel is named after, unless its section has a
// call line. find returns how a call spells a function of the file, or "". It reports whether it did so.
func (s *Spec) CallNamed(find func(name string) string) (bool, error) {
	if s.Kernel == "" || s.ownCalls {
		return false, nil
	}
	function, isSection := find(s.Kernel), s.sectionLine > 0
	var match []string
	if len(s.Timed()) == 1 {
		match = callee.FindStringSubmatch(s.Calls[0].Text)
	}
	switch {
	case function != "" && match != nil:
		s.Calls[0].Text = match[1] + function + s.Calls[0].Text[len(match[0]):]
		return true, nil
	case isSection:
		return false, nil
	case function == "":
		return false, s.NoKernel()
	}
	return false, fmt.Errorf("%s %w %s alone, as its calls are timed together; give the function a section, with a line such as: kernel %[3]s", s.File, ErrNoKernel, s.Kernel)
}
