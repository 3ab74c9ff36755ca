// Package lex splits text into names, numbers, quoted strings and punctuation.
// It knows no language: comments are for a language's own scanner to find.
//
// Start with [Tokens].
package lex

import (
	"slices"
	"strings"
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

// Tokens splits one line of text.
func Tokens(line string) []Token {
	var tokens []Token
	for at := 0; at < len(line); at++ {
		if line[at] > ' ' {
			kind, length := Next(line[at:])
			tokens = append(tokens, Token{kind, line[at : at+length], at, 1})
			at += length - 1
		}
	}
	return tokens
}

var pairs = []string{"::", "->", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", ".."}

// Next returns the kind and length of the token that s starts with.
func Next(s string) (kind Kind, length int) {
	switch c := s[0]; {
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

// quotedLength stops at the end of the line, so that a lone apostrophe affects no other line.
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
	kind, length := Next(s)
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

// Index returns the place of the first token that is one of the words, or -1.
func Index(tokens []Token, words ...string) int {
	return slices.IndexFunc(tokens, func(t Token) bool { return slices.Contains(words, t.Text) })
}

// Has reports whether any token is one of the words.
func Has(tokens []Token, words ...string) bool { return Index(tokens, words...) >= 0 }
