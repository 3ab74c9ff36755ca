package kernelfile

import (
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/tensor"
)

// cutOffset takes "x + n/2" or "&x[k]" apart into the name and an expression for the elements skipped.
func cutOffset(tokens []lex.Token) (name, elements string, ok bool) {
	switch last := len(tokens) - 1; {
	case last >= 4 && tokens[0].Text == "&" && tokens[2].Text == "[" && lex.Closing(tokens, 2) == last:
		return tokens[1].Text, lex.Join(tokens[3:last]), true
	case last >= 2 && tokens[0].Kind == lex.Name && lex.Has(tokens[1:2], "+", "-"):
		return tokens[0].Text, "0 " + lex.Join(tokens[1:]), true
	}
	return "", "", false
}

// offsetArgument passes a buffer from an element on. As in C, that may be the one just past its end.
func (a *Artifact) offsetArgument(scope *directive.Scope, c tensor.Case, buffer int, elements directive.Line, written string) (gpu.Arg, error) {
	scratch, err := scope.Operands(a.Spec.Scratch)
	if err != nil {
		return gpu.Arg{}, err
	}
	value, err := scope.Value(elements)
	if err != nil {
		return gpu.Arg{}, err
	}
	operand := slices.Concat(c.Operands, scratch)[buffer]
	offset, err := value.Int()
	if err != nil || offset < 0 || offset > operand.Shape.Len() {
		return gpu.Arg{}, a.Spec.Errorf(elements.Number, "in %q: the offset is %s at %s; expected a whole number from 0 to %d, the elements of %s",
			written, value, c, operand.Shape.Len(), a.Spec.AllBuffers()[buffer].Name)
	}
	return bufferArgument(c, buffer).Offset(int64(offset) * int64(operand.DType.Size())), nil
}

// bufferArgument counts the operands, and then the scratch buffers.
func bufferArgument(c tensor.Case, buffer int) gpu.Arg {
	if buffer < len(c.Operands) {
		return gpu.Operand(buffer)
	}
	return gpu.ScratchBuffer(buffer - len(c.Operands))
}
