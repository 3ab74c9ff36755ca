// Package csource reads C, C++, OpenCL, CUDA and Metal text well enough to find its
// comments, includes, constants and functions, and to edit it without moving a
// line. It does not preprocess and it never fails; finding errors is left to the compiler.
//
// Start with [Scan].
package csource

import (
	"strings"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// Unit is a scanned file.
type Unit struct {
	Text     string
	Comments []lex.Token
	// Preprocessor holds the tokens of each line that starts with #.
	Preprocessor [][]lex.Token
	// Code is every other token.
	Code []lex.Token

	parsed       sync.Once
	declarations []Declaration
}

// noBreakSpace comes with code that is pasted from a web page. Clang takes it for a space, and the others name it.
const noBreakSpace = "\u00a0"

// Scan splits text, whose lines end in LF, into tokens.
func Scan(text string) *Unit {
	u := &Unit{Text: text}
	line, lineStart, inPreprocessor := 1, true, false
	for at := 0; at < len(text); {
		rest := text[at:]
		switch {
		case rest[0] == '\n':
			at, line, lineStart, inPreprocessor = at+1, line+1, true, false
			continue
		case strings.HasPrefix(rest, "\\\n"):
			at, line = at+2, line+1
			continue
		case rest[0] <= ' ':
			at++
			continue
		case strings.HasPrefix(rest, noBreakSpace):
			at += len(noBreakSpace)
			continue
		}
		kind, length := next(rest)
		token := lex.Token{Kind: kind, Text: rest[:length], Start: at, Line: line}
		at, line = at+length, line+strings.Count(token.Text, "\n")
		switch {
		case kind == lex.Comment:
			u.Comments = append(u.Comments, token)
			continue
		case lineStart && token.Text == "#":
			u.Preprocessor, inPreprocessor = append(u.Preprocessor, []lex.Token{token}), true
		case inPreprocessor:
			last := &u.Preprocessor[len(u.Preprocessor)-1]
			*last = append(*last, token)
		default:
			u.Code = append(u.Code, token)
		}
		lineStart = false
	}
	return u
}

// Count returns about how many tokens [Scan] would keep, and itself keeps none.
func Count(text string) (tokens int) {
	for at := 0; at < len(text); at++ {
		if text[at] > ' ' {
			_, length := next(text[at:])
			at, tokens = at+length-1, tokens+1
		}
	}
	return tokens
}

// Unquote takes a text of nothing but raw strings and comments, and puts spaces for the strings' marks, so that
// nothing moves. It also returns the edits that remove those marks. Any other text is returned as it is.
func Unquote(text string) (code string, marks []Edit) {
	for at := 0; at < len(text); at++ {
		if text[at] <= ' ' {
			continue
		}
		kind, length := next(text[at:])
		if kind != lex.Comment {
			delimiter, inside, _ := strings.Cut(text[at:at+length], "(")
			delimiter, raw := strings.CutPrefix(delimiter, `R"`)
			closing := ")" + delimiter + `"`
			if !raw || !strings.HasSuffix(inside, closing) {
				return text, nil
			}
			marks = append(marks, Edit{at, at + length - len(inside), ""}, Edit{at + length - len(closing), at + length, ""})
		}
		at += length - 1
	}
	blanked := []byte(text)
	for _, mark := range marks {
		copy(blanked[mark.Start:], strings.Repeat(" ", mark.End-mark.Start))
	}
	return string(blanked), marks
}

// Tokens returns the code of a fragment, such as an expression.
func Tokens(fragment string) []lex.Token {
	// The leading token keeps a # from reading as a preprocessor line.
	tokens := Scan(";" + fragment).Code[1:]
	for i := range tokens {
		tokens[i].Start--
	}
	return tokens
}

// next adds C's comments and raw strings to [lex.Next].
func next(s string) (kind lex.Kind, length int) {
	switch {
	case strings.HasPrefix(s, "//"):
		return lex.Comment, until(s, 2, "\n", 0)
	case strings.HasPrefix(s, "/*"):
		return lex.Comment, until(s, 2, "*/", 2)
	case strings.HasPrefix(s, `R"`):
		if open := strings.IndexByte(s[:min(len(s), 20)], '('); open >= 0 {
			closing := ")" + s[2:open] + `"`
			return lex.Quoted, until(s, open, closing, len(closing))
		}
		return lex.Name, 1
	}
	kind, length = lex.Next(s)
	if end := strings.Index(s[:length], noBreakSpace); end > 0 && kind != lex.Quoted {
		length = end
	}
	return kind, length
}

// until returns the length up to the first end after from, plus keep bytes of it.
func until(s string, from int, end string, keep int) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + keep
	}
	return len(s)
}

// Mentions reports whether the code or a preprocessor line has one of the words.
func (u *Unit) Mentions(words ...string) bool {
	for _, line := range u.Preprocessor {
		if lex.Has(line, words...) {
			return true
		}
	}
	return lex.Has(u.Code, words...)
}
