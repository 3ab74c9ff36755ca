package suggest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// branch is a part of a file under an #if, an #elif or an #else.
type branch struct {
	from, to int
	// needs are the macros, as NAME or NAME=VALUE, without which it is left out. With never, none would help.
	needs []string
	never bool
}

// conditions tells which functions an #if leaves out. What it cannot read, it takes to be true, and leaves to the trial.
type conditions struct {
	file      File
	functions []csource.Function
	branches  []branch
}

// macroTest matches X, defined(X), their negations, and X == 3.
var macroTest = regexp.MustCompile(`^\(*(!?) ?(?:defined[ (]+)?(\w+)\)*(?: ?== ?(\d+)\)*)?$`)

func readConditions(file File) conditions {
	c := conditions{file: file, functions: file.Unit.Functions()}
	type open struct {
		branch
		test string
	}
	var stack []open
	for _, line := range file.Unit.Preprocessor {
		if len(line) < 2 {
			continue
		}
		word, test := line[1].Text, lex.Join(line[2:])
		if last := len(stack) - 1; last >= 0 && lex.Has(line[1:2], "elif", "else", "endif") {
			closed := stack[last]
			closed.to = line[0].Line
			c.branches, stack = append(c.branches, closed.branch), stack[:last]
			if word == "else" {
				test = negated(closed.test)
			}
		}
		if word == "ifndef" {
			test = "!" + test
		}
		if lex.Has(line[1:2], "if", "ifdef", "ifndef", "elif", "else") {
			stack = append(stack, open{c.branchOf(test, line[0].Line), test})
		}
	}
	return c
}

// negated returns the test of an #else, or "" if no macro would meet it.
func negated(test string) string {
	if positive, ok := strings.CutPrefix(test, "!"); ok && macroTest.MatchString(test) {
		return positive
	}
	return ""
}

func (c conditions) branchOf(test string, line int) branch {
	b := branch{from: line}
	if strings.Contains(test, "||") || strings.Contains(test, "!(") {
		return b
	}
	for term := range strings.SplitSeq(test, "&&") {
		match := macroTest.FindStringSubmatch(strings.TrimSpace(term))
		// A name that starts with an underscore is the compiler's to define.
		if match == nil || match[1] == "!" || match[2][0] == '_' {
			continue
		}
		name, wanted := match[2], match[3]
		value, defined := c.file.Aliases[name]
		switch {
		case !lex.IsName(name):
			b.never = b.never || name == "0"
		case wanted != "" && value != wanted:
			b.needs = append(b.needs, name+"="+wanted)
		case !defined:
			b.needs = append(b.needs, name)
		}
	}
	return b
}

// around lists the branches that a function is in. One from a header is in none.
func (c conditions) around(f csource.Function) []branch {
	if !slices.ContainsFunc(c.functions, func(own csource.Function) bool { return own.Line == f.Line && own.Name == f.Name }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.branches), func(b branch) bool { return f.Line < b.from || b.to < f.Line })
}

func (c conditions) leftOut(f csource.Function) bool {
	return slices.ContainsFunc(c.around(f), func(b branch) bool { return b.never || b.needs != nil })
}

// lines returns the directives under which the compiler sees a function, and those that it calls.
func (c conditions) lines(f csource.Function) (lines []string) {
	wanted := []csource.Function{f}
	var flags []string
	for i := 0; i < len(wanted) && i < mostCandidates; i++ {
		for _, b := range c.around(wanted[i]) {
			for _, macro := range b.needs {
				// Unlike a flag, a tuned name overrides a #define.
				if name, value, valued := strings.Cut(macro, "="); valued {
					lines = append(lines, "tune "+name+" = "+value)
				} else {
					flags = append(flags, "-D"+macro)
				}
			}
		}
		for _, callee := range c.functions {
			isCallee := func(other csource.Function) bool { return other.Defined && other.Name == callee.Name }
			isSeen := func(other csource.Function) bool { return isCallee(other) && !c.leftOut(other) }
			if callee.Defined && lex.Has(wanted[i].Body, callee.Name) && !slices.ContainsFunc(wanted, isCallee) && !slices.ContainsFunc(c.functions, isSeen) {
				wanted = append(wanted, callee)
			}
		}
	}
	if flags != nil {
		lines = append(lines, "flags "+strings.Join(slices.Compact(slices.Sorted(slices.Values(flags))), " "))
	}
	return slices.Compact(slices.Sorted(slices.Values(lines)))
}
