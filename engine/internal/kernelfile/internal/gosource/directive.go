package gosource

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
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
	return directive.Parse(name, cdirective.CommentLines(f.comments), syntax)
}

// Calls returns the call lines alone.
func (f *File) Calls() []directive.Call {
	return directive.Calls(cdirective.CommentLines(f.comments), syntax)
}

func checkFlag(flag string) error {
	name, _, _ := strings.Cut(flag, "=")
	if slices.Contains([]string{"-o", "-C", "-n", "-overlay", "-buildmode", "-trimpath", "GOOS", "GOARCH"}, strings.Replace(name, "--", "-", 1)) {
		return fmt.Errorf("remove %s: tensortop decides what Go builds, and where", name)
	}
	return nil
}
