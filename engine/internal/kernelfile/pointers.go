package kernelfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/tensor"
)

// pointer is a parameter to which a call passes a buffer, with no cast.
type pointer struct {
	call directive.Call
	// argument is the place in the call.
	argument  int
	buffer    directive.Buffer
	parameter csource.Parameter
	// element is what the parameter points to, if that is known.
	element ctype.Type
	known   bool
}

func (p pointer) fits() bool { return p.known && p.element.Fits(p.buffer.DType) }

func (p pointer) misfits() bool { return p.known && !p.fits() }

// pointersOf pairs a call's buffers with a function's parameters.
func pointersOf(spec *directive.Spec, call directive.Call, parameters []csource.Parameter, aliases map[string]string) []pointer {
	parts, _ := cdirective.SplitCall(call.Text)
	var all []pointer
	for i, argument := range parts.Arguments {
		// A __local parameter may be left out of the call.
		for len(parameters) > 0 && parameters[0].Local && !strings.EqualFold(argument[0].Text, "shared") {
			parameters = parameters[1:]
		}
		if len(parameters) == 0 {
			break
		}
		if buffer, ok := bufferIn(spec, argument); ok {
			element, known := ctype.Resolve(parameters[0], aliases)
			all = append(all, pointer{call, i, buffer, parameters[0], element, known})
		}
		parameters = parameters[1:]
	}
	return all
}

// bufferIn finds the buffer of an argument such as x, x + 8 or &x[8].
func bufferIn(spec *directive.Spec, argument []lex.Token) (directive.Buffer, bool) {
	if len(argument) == 0 {
		return directive.Buffer{}, false
	}
	if argument[0].Text == "&" && len(argument) > 1 {
		argument = argument[1:]
	} else if len(argument) > 1 && argument[1].Text != "+" {
		return directive.Buffer{}, false
	}
	buffers := spec.AllBuffers()
	if i := spec.Resolve(argument[0].Text, append(directive.NamesOf(buffers), spec.Arguments().Sizes...)); 0 <= i && i < len(buffers) {
		return buffers[i], true
	}
	return directive.Buffer{}, false
}

// callee is the function that a call most likely reaches, as far as the scanner can tell.
type callee struct {
	csource.Function
	pointers []pointer
	// aliases are the names of types within it.
	aliases map[string]string
	// overloaded is set if another function of its name takes other types.
	overloaded bool
}

// deduced stands for a template argument that is left to the compiler.
const deduced = "auto"

// calleeOf prefers, among functions of one name, one that the buffers fit.
func (v *variant) calleeOf(call directive.Call) callee {
	parts, _ := cdirective.SplitCall(call.Text)
	constants := v.constants()
	maps.Copy(constants, v.values)
	var candidates []callee
	for _, function := range v.functions() {
		if function.Name != parts.Name || v.onDevice() && !function.Kernel {
			continue
		}
		aliases := maps.Clone(constants)
		for i, parameter := range function.Template {
			aliases[parameter.Name] = cmp.Or(parameter.Default, deduced)
			if i < len(parts.Template) {
				aliases[parameter.Name] = v.values.substitute(parts.Template[i], nil)
			} else if !v.onDevice() {
				aliases[parameter.Name] = deduced
			}
		}
		candidates = append(candidates, callee{Function: function, pointers: pointersOf(v.spec, call, function.Parameters, aliases), aliases: aliases})
	}
	if candidates == nil {
		return callee{}
	}
	best := slices.MinFunc(candidates, func(a, b callee) int { return a.distance(parts) - b.distance(parts) })
	best.overloaded = slices.ContainsFunc(candidates, func(other callee) bool {
		return !slices.EqualFunc(other.Parameters, best.Parameters, func(a, b csource.Parameter) bool { return a.Type == b.Type })
	})
	return best
}

// distance is 0 for a function that takes the call's buffers in their own types.
func (c callee) distance(parts cdirective.Parts) (distance int) {
	if len(c.Parameters) != len(parts.Arguments) {
		distance += 10 * directive.MaxBuffers
	}
	for _, p := range c.pointers {
		switch {
		case p.misfits():
			distance += 4 * directive.MaxBuffers
		case !p.known || p.element.DType != p.buffer.DType || p.element.Integer:
			distance++
		}
	}
	return distance
}

func (v *variant) pointers() []pointer {
	var all []pointer
	for _, call := range v.spec.Calls {
		all = append(all, v.calleeOf(call).pointers...)
	}
	return all
}

// checkPointers refuses a parameter that would misread its buffer.
func (v *variant) checkPointers() (warnings []string, err error) {
	pointers := v.pointers()
	if v.onDevice() {
		return checkOnDevice(v.spec, v.Language, pointers)
	}
	for _, p := range pointers {
		switch {
		case !p.misfits():
		case !onlyWords(v.spec):
			return nil, &Error{Kind: Signature, Message: misfitMessage(v.spec, v.Language, p, pointers)}
		case v.takesGroups(p.parameter):
			warnings = append(warnings, misfitWarning(v.spec, v.Language, p, pointers))
		}
	}
	return warnings, nil // the compiler refuses any other, and is surer than the scanner
}

// onlyWords reports whether every operand is f32 or i32. Such files may pack other types in those,
// as they had to before there were more, so a pointer to another type is not always a mistake.
func onlyWords(spec *directive.Spec) bool {
	return !slices.ContainsFunc(spec.Arguments().Operands, func(b directive.Buffer) bool { return !isWord(b.DType) })
}

func isWord(dtype tensor.DType) bool { return dtype == tensor.F32 || dtype == tensor.I32 }

// checkOnDevice is the only check of a GPU kernel's pointer types, as a launch passes only addresses.
func checkOnDevice(spec *directive.Spec, language Language, pointers []pointer) (warnings []string, err error) {
	for _, p := range pointers {
		isScratch := p.buffer.Role == 0
		switch {
		case !p.misfits() || isScratch && isWord(p.buffer.DType):
		case isScratch || !onlyWords(spec) || dtypeLine(spec, pointers) != "":
			return nil, &Error{Kind: Signature, Message: misfitMessage(spec, language, p, pointers)}
		default:
			warnings = append(warnings, misfitWarning(spec, language, p, pointers))
		}
	}
	return warnings, nil
}

// dtypeLine returns the directive under which a built-in op's buffers fit the pointers, or "".
func dtypeLine(spec *directive.Spec, pointers []pointer) string {
	taken := map[string]ctype.Type{}
	for _, p := range pointers {
		if p.known {
			taken[p.buffer.Name] = p.element
		}
	}
	return suggest.DType(spec, taken)
}

func misfitMessage(spec *directive.Spec, language Language, p pointer, all []pointer) string {
	parts, _ := cdirective.SplitCall(p.call.Text)
	b, taken := p.buffer, p.parameter.Type+" *"
	message := fmt.Sprintf("%s:%d: %s takes %s as %s, but %s is %s\n", spec.File, cmp.Or(b.Line, spec.DTypeLine, p.call.Number), parts.Name, b.Name, taken, b.Name, b.DType)
	advice := "Give"
	line := dtypeLine(spec, all)
	switch {
	case b.Line > 0:
		line = b.Directive(p.element.DType)
		message += fmt.Sprintf("Change line %d to\n", b.Line)
	case line != "" && spec.DTypeLine > 0:
		message += fmt.Sprintf("Change the type on line %d to\n", spec.DTypeLine)
	case line != "":
		message += "Add the line\n"
	}
	if line != "" {
		message, advice = message+"    // tensortop: "+line+"\n", "Or give"
		if p.element.Integer && p.element.DType == tensor.F16 {
			message += "with bf16 for f16 if the bits are bfloat16.\n"
		}
	}
	return message + fmt.Sprintf("%s the parameter the type %s *. To read the bits as they are, pass (%s)%s on a call line.",
		advice, language.c().words.Dialect.Name(b.DType), taken, b.Name)
}

// misfitWarning is [misfitMessage] on one line.
func misfitWarning(spec *directive.Spec, language Language, p pointer, all []pointer) string {
	return strings.NewReplacer("\n    // tensortop: ", ` "`, "\nOr give", `", or give`, "\nwith bf16 for f16 if the bits are bfloat16.", "", "\n", ". ").
		Replace(misfitMessage(spec, language, p, all))
}
