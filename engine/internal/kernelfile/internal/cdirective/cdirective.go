// Package cdirective says how directives are written in C, C++, OpenCL, CUDA and Metal:
// in which comments, and with which calls and flags.
//
// Start with [Parse], and take a call apart with [SplitCall].
package cdirective

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

var syntax = directive.Syntax{
	Remark:     regexp.MustCompile(`(^|\s)(//|/\*|#\s).*$`),
	Tokens:     csource.Tokens,
	LaunchType: "dim3",
	CheckCall:  checkCall,
	CheckFlag:  checkFlag,
	Macros:     true,
}

// Parse reads the directives of a scanned file.
func Parse(file string, unit *csource.Unit) (*directive.Spec, error) {
	return directive.Parse(file, CommentLines(unit.Comments), syntax)
}

// CallsIn returns a file's call lines alone.
func CallsIn(unit *csource.Unit) []directive.Call {
	return directive.Calls(CommentLines(unit.Comments), syntax)
}

// CommentLines takes the marks off // and /* comments, which Go has too.
func CommentLines(comments []lex.Token) iter.Seq[directive.Line] {
	return func(yield func(directive.Line) bool) {
		for _, comment := range comments {
			body := strings.TrimLeft(comment.Text, "/*!")
			if strings.HasPrefix(comment.Text, "/*") {
				body = strings.TrimRight(strings.TrimSuffix(body, "*/"), "*")
			}
			number := comment.Line
			for line := range strings.SplitSeq(body, "\n") {
				if !yield(directive.Line{Text: line, Number: number}) {
					return
				}
				number++
			}
		}
	}
}

func checkCall(call string) error {
	if strings.Contains(call, "<<<") {
		return errors.New("leave out <<<...>>>, and give the launch on grid and block lines above the call")
	}
	if _, ok := SplitCall(call); !ok {
		return directive.ErrMalformed
	}
	return nil
}

func checkFlag(flag string) error {
	if slices.Contains([]string{"-o", "-c", "-S", "-E"}, flag) {
		return fmt.Errorf("remove %s: tensortop decides what the compiler writes", flag)
	}
	return nil
}
