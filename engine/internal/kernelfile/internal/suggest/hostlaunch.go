package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/expr"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// hostLaunch is how a CUDA file's own code launches a kernel: kernel<template><<<configuration>>>(arguments).
type hostLaunch struct {
	template, configuration, arguments [][]lex.Token
	// before is the launching function up to there, where its variables are set.
	before []lex.Token
	// constants are the file's own, which directives can name too.
	constants map[string]string
}

// launchIn finds the first launch of a kernel, or returns nil.
func launchIn(file File, kernel csource.Function) *hostLaunch {
	for _, host := range file.Functions {
		for i, token := range host.Body {
			if token.Text != kernel.Name {
				continue
			}
			l, rest := &hostLaunch{before: host.Body[:i], constants: file.Aliases}, host.Body[i+1:]
			if len(rest) > 1 && rest[0].Text == "<" && rest[1].Text != "<" {
				end := lex.Closing(rest, 0)
				l.template, rest = lex.Split(rest[1:end], true), rest[min(end+1, len(rest)):]
			}
			if len(rest) < 3 || lex.Join(rest[:3]) != "<<<" {
				continue
			}
			if open := lex.Closing(rest, 0) + 1; open > 5 && open < len(rest) && rest[open].Text == "(" {
				l.configuration, l.arguments = lex.Split(rest[3:open-3], false), lex.Split(rest[open+1:lex.Closing(rest, open)], false)
				return l
			}
		}
	}
	return nil
}

// wholeTiles matches the extent of a grid that leaves out any remainder.
var wholeTiles = regexp.MustCompile(`^([a-z]\w*) ?/ ?(\w+)$`)

// lines writes the launch, and the call with its template arguments, in the names of the op's sizes. It is nil if it depends on anything else.
func (l *hostLaunch) lines(kernel csource.Function, call string, sizes []string) (lines []string) {
	if l == nil || len(l.configuration) < 2 {
		return nil
	}
	_, arguments, _ := strings.Cut(call, "(")
	known := map[string]string{"true": "true", "false": "false"}
	for i, argument := range strings.Split(strings.TrimSuffix(arguments, ")"), ", ") {
		if i < len(l.arguments) && slices.Contains(sizes, argument) {
			known[lex.Join(l.arguments[i])] = argument
		}
	}
	var multiples []string
	for i, word := range []string{"grid", "block", "shared"}[:min(len(l.configuration), 3)] {
		extents, ok := l.expand(l.configuration[i], known, 0)
		if !ok {
			return nil
		}
		for extent := range strings.SplitSeq(extents, ", ") {
			if match := wholeTiles.FindStringSubmatch(extent); match != nil && word == "grid" {
				multiples = append(multiples, match[1]+" % "+match[2]+" == 0")
			}
		}
		if extents != "0" {
			lines = append(lines, word+" "+extents)
		}
	}
	if multiples != nil {
		lines = slices.Insert(lines, 0, "require "+strings.Join(multiples, ", "))
	}
	var template []string
	for _, argument := range l.template {
		value, ok := l.expand(argument, known, 0)
		if !ok {
			value = lex.Join(argument) // a type
		}
		template = append(template, value)
	}
	if template != nil {
		call = fmt.Sprintf("%s%s<%s>(%s", kernel.Scope, kernel.Name, strings.Join(template, ", "), arguments)
	}
	return append(lines, "call "+call)
}

// expand replaces the host's variables with what they were set to.
func (l *hostLaunch) expand(tokens []lex.Token, known map[string]string, depth int) (string, bool) {
	const deepest, longest = 4, 64
	if depth > deepest || len(tokens) == 0 || len(tokens) > longest {
		return "", false
	}
	if len(tokens) > 3 && tokens[0].Text == "dim3" {
		tokens = tokens[2 : len(tokens)-1]
	}
	tokens = csource.Tokens(lex.Join(tokens))
	var edits []csource.Edit
	for i, token := range tokens {
		isCall := i+1 < len(tokens) && tokens[i+1].Text == "(" || i > 1 && tokens[i-2].Text == "sizeof"
		if _, constant := l.constants[token.Text]; token.Kind != lex.Name || isCall || constant && known[token.Text] == "" {
			continue
		}
		value, ok := known[token.Text]
		if !ok {
			value, ok = l.expand(l.valueOf(token.Text), known, depth+1)
		}
		if !ok {
			return "", false
		}
		if len(tokens) > 1 && len(csource.Tokens(value)) > 1 {
			value = "(" + value + ")"
		}
		edits = append(edits, csource.Replace(tokens[i:i+1], value))
	}
	text := csource.Apply(lex.Join(tokens), edits)
	for _, part := range lex.Split(csource.Tokens(text), false) {
		if _, err := expr.Parse(lex.Join(part)); err != nil {
			return "", false
		}
	}
	return text, true
}

// valueOf finds the last "name = value" or "dim3 name(values)".
func (l *hostLaunch) valueOf(name string) []lex.Token {
	for i := len(l.before) - 2; i > 0; i-- {
		switch rest := l.before[i+1:]; {
		case l.before[i].Text != name:
		case rest[0].Text == "=":
			if parts := lex.Split(rest[1:max(slices.IndexFunc(rest, func(t lex.Token) bool { return t.Text == ";" }), 1)], false); parts != nil {
				return parts[0]
			}
		case l.before[i-1].Text == "dim3" && lex.Has(rest[:1], "(", "{"):
			return rest[1:lex.Closing(rest, 0)]
		}
	}
	return nil
}
