package suggest

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// mostCandidates bounds the functions that are ranked. They are taken from the file's end, where entry points are.
const mostCandidates = 256

var (
	helperName = regexp.MustCompile(`(?i)^main$|init|rand(om)?_?(ize|fill|matrix|array)|fill|print|check|verif|valid|compare|alloc|free|time|bench|test|pack`)
	plainName  = regexp.MustCompile(`(?i)ref|naive|plain|cpu|gold|host|baseline`)
	// transposedName marks a product with a transposed factor, which no built-in op has.
	transposedName = regexp.MustCompile(`(?i)trans|_(nt|tn|tt)(_|$)`)
	// variantName marks a function that is named after an op, and computes something else.
	variantName = regexp.MustCompile(`(?i)hard|leaky|log_?(sig|soft)|backward|bwd|grad|deriv|quick|relu_?6|[ps]relu|glu`)
)

// opsByName is tried in order on a function's name, then on the file's.
var opsByName = []struct {
	names *regexp.Regexp
	op    string
}{
	{named("causal"), "attention-causal"}, {named("attention|attn|sdpa"), "attention"}, {named("bmm|batch.*(mat_?mul|gemm)|gemm.*batch"), "bmm"},
	{named("rms_?norm"), "rmsnorm"}, {named("silu|swish"), "silu"},
	{named("mat_?mul|gem[mv]|mat_?vec|matrix_?mul|mmult|^s?mm(_|\\d|$)|mm$"), "matmul"}, {named("softmax"), "softmax"}, {named("layer_?norm"), "layernorm"},
	{named("transpose"), "transpose"}, {named("gelu_?tanh"), "gelu-tanh"}, {named("gelu"), "gelu"}, {named("^relu|[^y]_relu"), "relu"},
	{named("sigmoid"), "sigmoid"}, {named("tanh"), "tanh"}, {named("argmin"), "reduce-argmin-1"}, {named("^sum|reduc|[^xm]_sum"), "reduce-sum-full"},
	{named("uniform"), "rand-uniform"}, {named("rand_?n"), "rand-normal"},
}

func named(pattern string) *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) }

// OpNamed returns the built-in op that a function's or a file's name suggests, or "".
func OpNamed(name string) string {
	for _, entry := range opsByName {
		if entry.names.MatchString(name) && !variantName.MatchString(name) {
			return entry.op
		}
	}
	return ""
}

func opOfFile(file string) string {
	return OpNamed(strings.TrimSuffix(path.Base(filepath.ToSlash(file)), path.Ext(file)))
}

// builtinOp guesses the op by name, and otherwise takes three buffers with sizes m, n and k for a matmul.
func builtinOp(file string, f csource.Function) *directive.Spec {
	op := cmp.Or(OpNamed(f.Name), opOfFile(file))
	hasSize := func(name string) bool {
		return slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return p.Depth == 0 && strings.EqualFold(p.Name, name) })
	}
	if op == "" && hasSize("m") && hasSize("n") && hasSize("k") {
		op = "matmul"
	}
	spec := &directive.Spec{Op: op}
	if op == "" || variantName.MatchString(f.Name) || !takesBuffersOf(spec, f) {
		return nil
	}
	return spec
}

func takesBuffersOf(spec *directive.Spec, f csource.Function) bool {
	extra := len(buffersOf(f)) - len(spec.Arguments().Operands)
	return extra == 0 || extra == -1 && f.Returns && strings.HasPrefix(spec.Op, "reduce")
}

// candidates lists the functions that take a buffer, the likeliest first. opOf returns the op that one could compute, or nil.
func candidates(functions []csource.Function, onDevice bool, fileOp string, opOf func(csource.Function) *directive.Spec, leftOut func(csource.Function) bool) []csource.Function {
	var found []csource.Function
	for _, f := range slices.Backward(functions) {
		takesBuffer := slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return p.Depth > 0 && (p.Type != "char" || f.Kernel) })
		if f.Defined && takesBuffer && (f.Kernel || !f.Device) && len(found) < mostCandidates {
			found = append(found, f)
		}
	}
	// A function that another one calls is a part of that one, unless that only tests or launches it.
	called, calledByOp := map[string]bool{}, map[string]bool{}
	isHelper := func(f csource.Function) bool { return helperName.MatchString(f.Name) || choosesVersion(f) }
	for _, f := range found {
		if isHelper(f) || f.Kernel != onDevice || leftOut(f) {
			continue
		}
		isOp := opOf(f) != nil
		for _, token := range f.Body {
			if token.Kind == lex.Name && token.Text != f.Name {
				called[token.Text], calledByOp[token.Text] = true, calledByOp[token.Text] || isOp
			}
		}
	}
	// The branches of an #if may each have a function with the same signature.
	key := func(f csource.Function) string { return fmt.Sprint(f.Line, f.Signature) }
	score := map[string]int{}
	for _, f := range found {
		op := cmp.Or(opOf(f), &directive.Spec{}).Op
		// The last of these weighs the most.
		for i, yes := range []bool{
			OpNamed(f.Name) != "", !plainName.MatchString(f.Name), !called[f.Name], takesNumbers(f), !isProduct(op) || !transposedName.MatchString(f.Name),
			!leftOut(f), isProduct(op), op != "", op != "" && op == fileOp,
			!calledByOp[f.Name], !isHelper(f), onDevice && f.Kernel, f.Name == "run",
		} {
			if yes {
				score[key(f)] |= 1 << i
			}
		}
	}
	slices.SortStableFunc(found, func(a, b csource.Function) int { return cmp.Compare(score[key(b)], score[key(a)]) })
	return found
}

// choosesVersion reports whether a function opens by switching on a parameter, as one does that picks among versions of a kernel.
func choosesVersion(f csource.Function) bool {
	return len(f.Body) > 4 && f.Body[1].Text == "switch" && f.Body[4].Text == ")" &&
		slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return p.Name == f.Body[3].Text })
}

func isProduct(op string) bool {
	return op == "matmul" || op == "bmm" || strings.HasPrefix(op, "attention")
}

// takesNumbers reports whether every pointer is plainly to numbers, and not to a struct or to pointers.
func takesNumbers(f csource.Function) bool {
	return !slices.ContainsFunc(buffersOf(f), func(p csource.Parameter) bool {
		_, known := ctype.Resolve(p, nil)
		return !known && f.Template == nil
	})
}
