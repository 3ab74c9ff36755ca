package kernelfile

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/tensor"
)

// launches evaluates the calls of a .cl, .cu or .metal file for a case.
func (a *Artifact) launches(c tensor.Case) ([]gpu.Launch, error) {
	scope := a.scope(c)
	launches := make([]gpu.Launch, len(a.Spec.Calls))
	for i, call := range a.Spec.Calls {
		parts, _ := cdirective.SplitCall(call.Text)
		l := &launches[i]
		l.Entry, l.Setup = a.Values.entryOf(call), call.Setup
		var err error
		l.Grid, err = scope.Counts(call.Grid...)
		if err != nil {
			return nil, err
		}
		l.Block, err = scope.Counts(call.Block...)
		if err != nil {
			return nil, err
		}
		if call.Shared.Text != "" {
			shared, err := scope.Counts(call.Shared)
			if err != nil {
				return nil, err
			}
			l.SharedBytes = shared[0]
		}
		for _, tokens := range parts.Arguments {
			argument, err := a.argument(scope, c, withoutCast(tokens), call.Number)
			if err != nil {
				return nil, err
			}
			l.Args = append(l.Args, argument)
		}
	}
	return launches, nil
}

func (a *Artifact) argument(scope *directive.Scope, c tensor.Case, tokens []lex.Token, line int) (gpu.Arg, error) {
	buffers := directive.NamesOf(a.Spec.AllBuffers())
	// Sizes are among the names so that a size N is not taken for a buffer n.
	names := slices.Concat(buffers, a.Spec.Arguments().Sizes, []string{directive.Seed, "shared"})
	word := lex.Join(tokens)
	if name, elements, ok := cutOffset(tokens); ok {
		if i := a.Spec.Resolve(name, names); 0 <= i && i < len(buffers) {
			return a.offsetArgument(scope, c, i, directive.Line{Text: elements, Number: line}, word)
		}
	}
	switch i := a.Spec.Resolve(word, names); {
	case i == len(names)-1:
		return gpu.Shared(), nil
	case i == len(names)-2:
		return gpu.Seed(), nil
	case 0 <= i && i < len(buffers):
		return bufferArgument(c, i), nil
	case i < 0 && (word == "nullptr" || word == "NULL"):
		return gpu.Null(), nil
	case i < 0 && lex.Has(tokens, buffers...):
		return gpu.Arg{}, a.Spec.Errorf(line, "in %q: expected a buffer, or one with an offset in its own elements, as in x + n/2, &x[k] or (float4 *)(x + k)", word)
	}
	value, err := scope.Value(directive.Line{Text: word, Number: line})
	switch {
	case err != nil:
		return gpu.Arg{}, err
	case value.Real && strings.HasSuffix(word, "f"):
		return gpu.Float(float32(value.Number)), nil
	case value.Real:
		return gpu.Double(value.Number), nil
	case math.Abs(value.Number) <= math.MaxInt32:
		return gpu.Int(int32(value.Number)), nil
	}
	return gpu.Long(int64(value.Number)), nil
}

var conversion = regexp.MustCompile(`^(__float2(half|bfloat16)(_rn)?|(__)?half|(__)?nv_bfloat16)$`)

// withoutCast drops (float4 *), (size_t), reinterpret_cast<...> and __float2half(...): the parameter's own type decides.
func withoutCast(tokens []lex.Token) []lex.Token {
	last := len(tokens) - 1
	if last > 4 && strings.HasSuffix(tokens[0].Text, "_cast") && tokens[1].Text == "<" {
		if end := lex.Closing(tokens, 1); end+2 < last && tokens[end+1].Text == "(" && lex.Closing(tokens, end+1) == last {
			return tokens[end+2 : last]
		}
	}
	if last > 2 && conversion.MatchString(tokens[0].Text) && tokens[1].Text == "(" && lex.Closing(tokens, 1) == last {
		return tokens[2:last]
	}
	if tokens[0].Text != "(" {
		return tokens
	}
	end := lex.Closing(tokens, 0)
	if end == last-1 && tokens[last].Kind != lex.Punctuation {
		return tokens[last:]
	}
	// The cast of a pointer, when all that follows is one operand.
	if end > 1 && end+2 < last && tokens[end-1].Text == "*" {
		if tokens[end+1].Text == "&" {
			return tokens[end+1:]
		}
		if tokens[end+1].Text == "(" && lex.Closing(tokens, end+1) == last {
			return tokens[end+2 : last]
		}
	}
	return tokens
}
