package gosource

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
)

var syntax = directive.Syntax{
	Remark: regexp.MustCompile(`(^|\s)(//|/\*).*$`),
	Tokens: csource.Tokens,
	CheckCall: func(text string) error {
		if _, ok := ParseCall(text); !ok {
			return directive.ErrMalformed
		}
		return nil
	},
	CheckFlag: checkFlag,
}

// Directives reads those in the comments.
func (f *File) Directives(name string) (*directive.Spec, error) {
	return directive.Parse(name, f.commentLines(), syntax)
}

// Calls returns the call lines alone.
func (f *File) Calls() []directive.Call { return directive.Calls(f.commentLines(), syntax) }

func (f *File) commentLines() iter.Seq[directive.Line] {
	return func(yield func(directive.Line) bool) {
		for _, c := range f.comments {
			body := strings.TrimLeft(c.text, "/*")
			if strings.HasPrefix(c.text, "/*") {
				body = strings.TrimSuffix(body, "*/")
			}
			for i, line := range strings.Split(body, "\n") {
				if !yield(directive.Line{Text: line, Number: c.line + i}) {
					return
				}
			}
		}
	}
}

func checkFlag(flag string) error {
	name, _, _ := strings.Cut(flag, "=")
	if slices.Contains([]string{"-o", "-C", "-n", "-overlay", "-buildmode", "-trimpath", "GOOS", "GOARCH"}, strings.Replace(name, "--", "-", 1)) {
		return fmt.Errorf("remove %s: tensortop decides what Go builds, and where", name)
	}
	return nil
}
