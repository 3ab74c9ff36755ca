// Package csource reads C, C++, OpenCL and CUDA text well enough to find its
// comments, includes, constants and functions, and to edit it without moving a
// line. It does not preprocess and it never fails: the compiler has the last word.
//
// Start with [Scan].
package csource

import (
	"strings"
	"sync"
)

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	Punctuation Kind = iota
	Name
	Number
	Quoted
	Comment
)

// Token is a piece of the text.
type Token struct {
	Kind Kind
	Text string
	// Start is the offset of the first byte, and Line counts from 1.
	Start, Line int
}

// End returns the offset past the last byte.
func (t Token) End() int { return t.Start + len(t.Text) }

// Unit is a scanned file.
type Unit struct {
	Text     string
	Comments []Token
	// Preprocessor holds the tokens of each line that starts with #.
	Preprocessor [][]Token
	// Code is every other token.
	Code []Token

	parsed       sync.Once
	declarations []Declaration
}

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
		}
		kind, length := next(rest)
		token := Token{kind, rest[:length], at, line}
		at, line = at+length, line+strings.Count(token.Text, "\n")
		switch {
		case kind == Comment:
			u.Comments = append(u.Comments, token)
			continue
		case lineStart && token.Text == "#":
			u.Preprocessor, inPreprocessor = append(u.Preprocessor, []Token{token}), true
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

// Tokens returns the code of a fragment, such as an expression.
func Tokens(fragment string) []Token {
	// The leading token keeps a # from reading as a preprocessor line.
	tokens := Scan(";" + fragment).Code[1:]
	for i := range tokens {
		tokens[i].Start--
	}
	return tokens
}

var pairs = []string{"::", "->", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", ".."}

func next(s string) (kind Kind, length int) {
	switch c := s[0]; {
	case strings.HasPrefix(s, "//"):
		return Comment, until(s, 2, "\n", 0)
	case strings.HasPrefix(s, "/*"):
		return Comment, until(s, 2, "*/", 2)
	case strings.HasPrefix(s, `R"`):
		if open := strings.IndexByte(s[:min(len(s), 20)], '('); open >= 0 {
			closing := ")" + s[2:open] + `"`
			return Quoted, until(s, open, closing, len(closing))
		}
		return Name, 1
	case c == '"' || c == '\'':
		return Quoted, quotedLength(s)
	case isDigit(c) || c == '.' && len(s) > 1 && isDigit(s[1]):
		return Number, numberLength(s)
	case isLetter(c):
		for length < len(s) && (isLetter(s[length]) || isDigit(s[length])) {
			length++
		}
		return Name, length
	}
	for _, pair := range pairs {
		if strings.HasPrefix(s, pair) {
			return Punctuation, 2
		}
	}
	return Punctuation, 1
}

// until returns the length up to the first end after from, plus keep bytes of it.
func until(s string, from int, end string, keep int) int {
	if i := strings.Index(s[from:], end); i >= 0 {
		return from + i + keep
	}
	return len(s)
}

// quotedLength stops at the end of the line, so that a lone apostrophe spoils no more.
func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '\n':
			return i
		case s[0]:
			return i + 1
		}
	}
	return len(s)
}

func numberLength(s string) int {
	hex := strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0X")
	for i := 1; i < len(s); i++ {
		c, previous := s[i], s[i-1]|0x20
		exponentSign := (c == '+' || c == '-') && (previous == 'e' && !hex || previous == 'p')
		point := c == '.' && !strings.HasPrefix(s[i:], "..")
		separator := c == '\'' && i+1 < len(s) && isDigit(s[i+1])
		if !isDigit(c) && !isLetter(c) && !exponentSign && !point && !separator {
			return i
		}
	}
	return len(s)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

// IsName reports whether s is one identifier.
func IsName(s string) bool {
	if s == "" {
		return false
	}
	kind, length := next(s)
	return kind == Name && length == len(s)
}

// Closing returns the index of the bracket that closes tokens[open], or len(tokens).
func Closing(tokens []Token, open int) int {
	opener := tokens[open].Text
	closer := string(")]}>"[strings.Index("([{<", opener)])
	depth, parentheses := 0, 0
	for i := open; i < len(tokens); i++ {
		switch t := tokens[i].Text; {
		case opener == "<" && t == "(":
			parentheses++
		case opener == "<" && t == ")":
			parentheses--
		case parentheses > 0:
		case t == opener:
			depth++
		case t == closer:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(tokens)
}

// Split cuts tokens at each comma outside brackets. With angles, <> count as brackets.
func Split(tokens []Token, angles bool) [][]Token {
	if len(tokens) == 0 {
		return nil
	}
	var parts [][]Token
	start := 0
	for i := 0; i < len(tokens); i++ {
		switch t := tokens[i].Text; {
		case t == "(" || t == "[" || t == "{" || angles && t == "<":
			i = Closing(tokens, i)
		case t == ",":
			parts, start = append(parts, tokens[start:i]), i+1
		}
	}
	return append(parts, tokens[start:])
}

// Join writes tokens on one line, with a space wherever the text had a gap.
func Join(tokens []Token) string {
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && tokens[i-1].End() < t.Start && tokens[i-1].Text != "(" && t.Text != ")" {
			b.WriteByte(' ')
		}
		b.WriteString(t.Text)
	}
	return b.String()
}

// Has reports whether any token is one of the words.
func Has(tokens []Token, words ...string) bool {
	for _, t := range tokens {
		for _, word := range words {
			if t.Text == word {
				return true
			}
		}
	}
	return false
}

// Mentions reports whether the code or a preprocessor line has one of the words.
func (u *Unit) Mentions(words ...string) bool {
	for _, line := range u.Preprocessor {
		if Has(line, words...) {
			return true
		}
	}
	return Has(u.Code, words...)
}
