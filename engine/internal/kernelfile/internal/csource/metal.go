package csource

import (
	"slices"
	"strconv"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// metalSpaces are names like any other in C, so each counts only before a type.
var metalSpaces = []string{"device", "threadgroup", "thread"}

func startsWithMetalSpace(tokens []lex.Token) bool {
	return len(tokens) > 2 && slices.Contains(metalSpaces, tokens[0].Text) && tokens[1].Kind == lex.Name
}

func startsWithAttribute(tokens []lex.Token) bool {
	return len(tokens) > 4 && tokens[0].Text == "[" && tokens[1].Text == "["
}

// readAttribute takes in what stands between [[ and ]] after a parameter's name.
func (p *Parameter) readAttribute(inside []lex.Token) {
	if len(inside) == 4 && inside[0].Text == "buffer" {
		if index, err := strconv.Atoi(inside[2].Text); err == nil {
			p.slot = index + 1
		}
	}
	p.builtIn = p.builtIn || len(inside) == 1 && inside[0].Text != "maybe_unused"
}

// asLaunched leaves out a Metal kernel's ids, which the GPU supplies, and puts its buffers in the order of their indices.
func asLaunched(parameters []Parameter) []Parameter {
	parameters = slices.DeleteFunc(parameters, func(p Parameter) bool { return p.builtIn })
	if slices.ContainsFunc(parameters, func(p Parameter) bool { return p.slot == 0 && !p.Local }) {
		return parameters
	}
	slices.SortStableFunc(parameters, func(a, b Parameter) int { return a.slot - b.slot })
	return parameters
}
