package suggest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/tensor"
)

var outputName = regexp.MustCompile(`(?i)out|dst|dest|res|odata`)

// wellKnown are the arguments that the usual names of scalars call for. Strides are row-major.
var wellKnown = map[string]string{
	"alpha": "1.0f", "beta": "0.0f", "eps": "1e-5f", "epsilon": "1e-5f", "seed": directive.Seed,
	"lda": "k", "ldb": "n", "ldc": "n", "threads": directive.Threads, "nthreads": directive.Threads, "num_threads": directive.Threads,
}

func callOf(spec *directive.Spec, f csource.Function) string {
	arguments, outputs := argumentsOf(spec, f)
	call := f.Scope + f.Name + templateOf(f, spec.Arguments().Operands[0].DType) + "(" + strings.Join(arguments, ", ") + ")"
	if f.Returns && len(outputs) == 1 {
		return outputs[0] + "[0] = " + call
	}
	return call
}

// required lists the parameters that a call must give.
func required(f csource.Function) []csource.Parameter {
	return slices.DeleteFunc(slices.Clone(f.Parameters), func(p csource.Parameter) bool { return p.Local || p.Optional })
}

// argumentsOf matches a function's parameters to the op's arguments: by name, then by kind and order.
// It also returns the outputs that no parameter took.
func argumentsOf(spec *directive.Spec, f csource.Function) (arguments, outputs []string) {
	op := spec.Arguments()
	var inputs []string
	for _, b := range op.Operands {
		if b.Role == tensor.In {
			inputs = append(inputs, b.Name)
		} else {
			outputs = append(outputs, b.Name)
		}
	}
	sizes := slices.Clone(op.Sizes)
	if spec.Op == "reduce-sum-full" && !slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return p.Name == "outer" }) {
		sizes = []string{"len"}
	}
	parameters := required(f)
	arguments = make([]string, len(parameters))
	for i, p := range parameters {
		if p.Depth > 0 {
			arguments[i] = cmp.Or(take(&inputs, p.Name), take(&outputs, p.Name))
		} else {
			arguments[i] = cmp.Or(take(&sizes, p.Name), wellKnown[strings.ToLower(p.Name)])
		}
		if spec.Op == "rmsnorm" && arguments[i] == wellKnown["eps"] {
			arguments[i] = fmt.Sprintf("%gf", tensor.RMSNormEpsilon)
		}
	}
	for i, p := range parameters {
		switch {
		case arguments[i] != "":
		case p.Depth == 0 && isReal(p):
			arguments[i] = "1.0f"
		case p.Depth == 0:
			arguments[i] = cmp.Or(takeFirst(&sizes), "?")
		case len(inputs) == 0 || len(outputs) > 0 && !p.Const && (outputName.MatchString(p.Name) || slices.ContainsFunc(parameters[i:], isInput)):
			arguments[i] = cmp.Or(takeFirst(&outputs), "?")
		default:
			arguments[i] = takeFirst(&inputs)
		}
	}
	return arguments, outputs
}

func isInput(p csource.Parameter) bool { return p.Depth > 0 && p.Const }

// take removes a name from the list, in any letter case, and returns it as the list spelled it.
func take(list *[]string, name string) string {
	i := slices.IndexFunc(*list, func(s string) bool { return strings.EqualFold(s, name) })
	if i < 0 {
		return ""
	}
	name, *list = (*list)[i], slices.Delete(slices.Clone(*list), i, i+1)
	return name
}

func takeFirst(list *[]string) string {
	if len(*list) == 0 {
		return ""
	}
	return take(list, (*list)[0])
}

func templateOf(f csource.Function, dtype tensor.DType) string {
	dialect := ctype.C
	if f.Kernel {
		dialect = ctype.CUDA
	}
	var arguments []string
	for _, p := range f.Template {
		switch {
		case p.Optional:
		case p.Type == "typename" || p.Type == "class":
			arguments = append(arguments, dialect.Name(dtype))
		case p.Type == "bool":
			arguments = append(arguments, "false")
		default:
			arguments = append(arguments, "16")
		}
	}
	if arguments == nil {
		return ""
	}
	return "<" + strings.Join(arguments, ", ") + ">"
}

// Call returns the call of a function for the op, and whether it found an argument for every parameter.
func Call(spec *directive.Spec, f csource.Function) (call string, complete bool) {
	call = callOf(spec, f)
	return call, !strings.Contains(call, "?") && templateOf(f, tensor.F32) == ""
}

// Takes reports whether a function can be called with so many arguments.
func Takes(f csource.Function, arguments int) bool {
	return len(required(f)) <= arguments && arguments <= len(f.Parameters)
}
