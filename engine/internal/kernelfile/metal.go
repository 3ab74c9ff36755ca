package kernelfile

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/split"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/starter"
)

var metalDriver = cFamily{
	sourceLanguages: []Language{Metal},
	words: starter.Words{
		Dialect: ctype.Metal, KernelMark: "kernel ", Helper: "static ", Global: "device ",
		ThreadIndex: [2]string{"id.x", "id.y"}, ThreadParameter: "uint2 id [[thread_position_in_grid]]",
	},
	hostLanguage: CPP, deviceOnly: split.WithoutReference,
	hostMacros: "#define constant const\n#define device\n#define uchar unsigned char\n#define ushort unsigned short\n#define bfloat __nv_bfloat16\n",
}

// checkMetalArguments refuses a number for a buffer, and the reverse. Metal binds either
// to any parameter, and its reflection does not tell a reference from a pointer.
func (v *variant) checkMetalArguments(call directive.Call) error {
	parts, _ := cdirective.SplitCall(call.Text)
	callee := v.calleeOf(call)
	parameters := slices.DeleteFunc(slices.Clone(callee.Parameters), func(p csource.Parameter) bool { return p.Local })
	if len(parameters) != len(parts.Arguments) {
		return nil // the driver counts them, and sees through macros
	}
	for i, p := range parameters {
		buffer, isBuffer := bufferIn(v.spec, withoutCast(parts.Arguments[i]))
		scalar, isScalar := ctype.Scalar(p.Type, callee.aliases)
		var problem string
		switch {
		case isBuffer && p.Depth == 0 && isScalar && !scalar.Fits(buffer.DType):
			problem = "takes a number as %s, not the buffer %s"
		case p.Depth > 0 && p.Device && !slices.ContainsFunc(parts.Arguments[i], v.isBuffer):
			problem = "takes a buffer as %s, not the number %s; a number is taken by reference, as in constant int &n"
		default:
			continue
		}
		return &Error{Kind: Signature, Message: v.mismatchMessage(call) + parts.Name + " " + fmt.Sprintf(problem, p.Name, lex.Join(parts.Arguments[i]))}
	}
	return nil
}

func (v *variant) isBuffer(token lex.Token) bool {
	_, is := bufferIn(v.spec, []lex.Token{token})
	return is
}
