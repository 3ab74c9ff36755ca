package suggest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/tensor"
)

// sizeNames are other usual names of an op's sizes.
var sizeNames = map[string]string{"width": "cols", "w": "cols", "ncols": "cols", "columns": "cols", "height": "rows", "h": "rows", "nrows": "rows"}

// wellKnown are the arguments that the usual names of scalars call for. Strides are row-major.
var wellKnown = map[string]string{
	"alpha": "1.0f", "beta": "0.0f", "eps": "1e-5f", "epsilon": "1e-5f", "seed": directive.Seed,
	"lda": "k", "ldb": "n", "ldc": "n", "threads": directive.Threads, "nthreads": directive.Threads, "num_threads": directive.Threads,
}

// transposeFlag matches BLAS's names for whether a matrix is to be transposed.
var transposeFlag = regexp.MustCompile(`(?i)^(t_?[ab]|([ab]_?)?trans(pose)?|trans(pose)?_?[ab])$`)

// setting returns the plain case of a parameter that is no size: not transposed, by rows, and with no gaps. For any other it is "".
func setting(p csource.Parameter) string {
	isTranspose := transposeFlag.MatchString(p.Name)
	switch name := strings.ToLower(p.Name); {
	case p.Depth > 0:
	case p.Type == "bool":
		return "false"
	case strings.HasSuffix(p.Type, "CBLAS_TRANSPOSE"):
		return "CblasNoTrans"
	case strings.HasSuffix(p.Type, "CBLAS_ORDER"), strings.HasSuffix(p.Type, "CBLAS_LAYOUT"):
		return "CblasRowMajor"
	case isTranspose && (p.Type == "char" || p.Type == "uint8_t"):
		return "'N'"
	case isTranspose:
		return "0"
	case name == "incx", name == "incy":
		return "1"
	}
	return ""
}

func callOf(spec *directive.Spec, f csource.Function) string {
	return callsOf(spec, f, sizesTaken(spec, f))[0]
}

// callsOf returns the likeliest call, and then those with its arguments in other places.
func callsOf(spec *directive.Spec, f csource.Function, sizes []string) (calls []string) {
	op := spec.Arguments()
	arguments, outputs := argumentsOf(spec, f, sizes)
	add := func(arguments []string) {
		call := f.Scope + f.Name + templateOf(f, op.Operands[0].DType) + "(" + strings.Join(arguments, ", ") + ")"
		if f.Returns && len(outputs) == 1 {
			call = outputs[0] + "[0] = " + call
		}
		if !slices.Contains(calls, call) {
			calls = append(calls, call)
		}
	}
	add(arguments)
	if HasColumnMajor(spec) && len(sizes) == len(op.Sizes) {
		byColumns := slices.Clone(arguments)
		for i, p := range required(f) {
			byColumns[i] = cmp.Or(ColumnStride(p.Name), Swapped(spec, arguments[i]))
		}
		add(byColumns)
	}
	// The output stays where it surely is.
	_, sure := outputsOf(f)
	var buffers []string
	for _, b := range op.Operands {
		if b.Role == tensor.In || !sure {
			buffers = append(buffers, b.Name)
		}
	}
	for _, sized := range reorderings(arguments, sizes, required(f)) {
		for _, both := range reorderings(sized, buffers, required(f)) {
			add(both)
		}
	}
	return calls
}

// reorderings returns the arguments with those among the names in every order, their own first. Too many are left as they are.
func reorderings(arguments, names []string, parameters []csource.Parameter) [][]string {
	const most = 3
	var places []int
	for i, argument := range arguments {
		if slices.Contains(names, argument) && wellKnown[strings.ToLower(parameters[i].Name)] == "" {
			places = append(places, i)
		}
	}
	if len(places) < 2 || len(places) > most {
		return [][]string{arguments}
	}
	all := [][]string{arguments}
	for _, order := range combin.Permutations(len(places), len(places)) {
		moved := slices.Clone(arguments)
		for i, from := range order {
			moved[places[i]] = arguments[places[from]]
		}
		all = append(all, moved)
	}
	return all
}

// sizesTaken lists the op's sizes that a function is given.
func sizesTaken(spec *directive.Spec, f csource.Function) []string {
	if spec.Op == "reduce-sum-full" && !slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return p.Name == "outer" }) {
		return []string{"len"}
	}
	return spec.Arguments().Sizes
}

// required lists the parameters that a call must give.
func required(f csource.Function) []csource.Parameter {
	return slices.DeleteFunc(slices.Clone(f.Parameters), func(p csource.Parameter) bool { return p.Local || p.Optional })
}

// argumentsOf matches a function's parameters to the op's arguments: among those of a role, by name and then
// by order. It also returns the outputs that no parameter took.
func argumentsOf(spec *directive.Spec, f csource.Function, sizes []string) (arguments, outputs []string) {
	var inputs []string
	for _, b := range spec.Arguments().Operands {
		if b.Role == tensor.In {
			inputs = append(inputs, b.Name)
		} else {
			outputs = append(outputs, b.Name)
		}
	}
	writes, sure := outputsOf(f)
	if f.Returns && len(buffersOf(f)) == len(inputs) {
		writes = nil
	}
	// roleOf gives the list that a parameter draws on first, and the one that it falls back on.
	roleOf := func(p csource.Parameter) (own, other *[]string) {
		if slices.Contains(writes, p.Name) {
			return &outputs, &inputs
		}
		return &inputs, &outputs
	}
	parameters, alone := required(f), len(sizes) == 1
	arguments = make([]string, len(parameters))
	for i, p := range parameters {
		own, other := roleOf(p)
		name := strings.ToLower(p.Name)
		switch {
		case p.Depth == 0:
			arguments[i] = cmp.Or(take(&sizes, p.Name), take(&sizes, sizeNames[name]), wellKnown[name], setting(p))
		case !p.Const && (!sure || spec.Custom()):
			arguments[i] = cmp.Or(take(own, p.Name), take(other, p.Name))
		default:
			arguments[i] = take(own, p.Name)
		}
		if spec.Op == "rmsnorm" && arguments[i] == wellKnown["eps"] {
			arguments[i] = fmt.Sprintf("%gf", tensor.RMSNormEpsilon)
		}
	}
	for i, p := range parameters {
		own, other := roleOf(p)
		switch {
		case arguments[i] != "":
		case p.Depth == 0 && isReal(p) && spec.Custom():
			arguments[i] = "1.5f" // with 1, a kernel that ignored a factor would pass
		case p.Depth == 0 && isReal(p):
			arguments[i] = "1.0f"
		case p.Depth == 0 && alone && len(sizes) == 0 && !spec.Custom():
			arguments[i] = "1" // a further axis of an op that has only a length
		case p.Depth == 0:
			arguments[i] = cmp.Or(takeFirst(&sizes), "?")
		case len(*own) == 0 && !p.Const:
			arguments[i] = cmp.Or(takeFirst(other), "?")
		default:
			arguments[i] = cmp.Or(takeFirst(own), "?")
		}
	}
	return arguments, outputs
}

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
