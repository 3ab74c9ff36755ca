package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/tensor"
)

// form is how a function takes an op's sizes: all of them, or some, with a limit on the shapes.
type form struct {
	sizes []string
	lines []string
	trial tensor.Shape
}

// trialShapes are small, by their number of sizes. No two sizes are equal, so that a swap shows, and each fits the usual tiles.
var trialShapes = map[int]tensor.Shape{1: {12288}, 2: {64, 384}, 3: {64, 192, 128}, 4: {2, 3, 128, 64}}

// TrialShape returns a small shape at which to try a guess of a built-in op.
func TrialShape(op string) tensor.Shape {
	known, err := tensor.LookupOp(op)
	if err != nil {
		return nil
	}
	// A default may be short for more sizes, as 256 is for a matmul's three.
	c, err := tensor.NewCase(known, nil)
	if err != nil {
		return nil
	}
	return trialShapes[len(c.Shape)]
}

// inWholeTiles returns a trial's shape for a kernel whose own launch may assume tiles of 128.
func inWholeTiles(shape tensor.Shape) tensor.Shape {
	if slices.Equal(shape, trialShapes[3]) {
		return tensor.Shape{128, 64, 256}
	}
	return shape
}

var (
	squareProduct   = form{[]string{"n"}, []string{"require m == n, k == n"}, tensor.Shape{128, 128, 128}}
	squareTranspose = form{[]string{"cols"}, []string{"require rows == cols"}, tensor.Shape{128, 128}}
)

func formsOf(spec *directive.Spec, f csource.Function) []form {
	whole := form{sizes: sizesTaken(spec, f), trial: TrialShape(spec.Op)}
	given := len(slices.DeleteFunc(required(f), func(p csource.Parameter) bool {
		return p.Depth > 0 || isReal(p) || wellKnown[strings.ToLower(p.Name)] != "" || setting(p) != ""
	}))
	switch {
	case spec.Op == "matmul" && given == 1:
		return []form{squareProduct}
	case spec.Op == "matmul" && given == 2:
		return []form{
			{[]string{"m", "k"}, []string{"shape 1024x1024x1", "require n == 1"}, tensor.Shape{64, 192, 1}},
			{[]string{"k", "n"}, []string{"shape 1x1024x1024", "require m == 1"}, tensor.Shape{1, 192, 64}},
		}
	case spec.Op == "transpose" && given == 1:
		return []form{squareTranspose}
	case spec.Op == "transpose":
		return []form{whole, {whole.sizes, squareTranspose.lines, squareTranspose.trial}}
	case slices.Equal(whole.sizes, []string{"rows", "cols"}) && given == 1 && f.Kernel:
		return []form{{[]string{"cols"}, nil, whole.trial}}
	case spec.Op == "reduce-argmin-1" && given <= 1:
		return []form{{[]string{"len"}, []string{"shape 1x1048576x1", "require outer == 1, inner == 1"}, tensor.Shape{1, 12288, 1}}}
	case slices.Equal(whole.sizes, []string{"rows", "cols"}) && given <= 1:
		return []form{{[]string{"cols"}, []string{"shape 1x4096", "require rows == 1"}, tensor.Shape{1, 384}}}
	}
	return []form{whole}
}

// builtinGuesses lists the ways in which a function may compute an op, the likeliest first.
func builtinGuesses(spec *directive.Spec, f csource.Function, types typeReader, host *hostLaunch) []Guess {
	head := []string{"op " + spec.Op}
	typed := *spec
	if dtype := DType(spec, types.taken(spec, f)); dtype != "" {
		head = append(head, dtype)
		for word := range strings.SplitSeq(strings.TrimPrefix(dtype, "dtype "), ", ") {
			typed.DTypes = append(typed.DTypes, tensor.DType(word))
		}
	}
	takesBeta := slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return strings.EqualFold(p.Name, "beta") && p.Depth == 0 })
	if takesBeta || lex.Has(f.Body, "atomicAdd", "atomic_add", "atomic_fetch_add_explicit") {
		head = append(head, "clear")
	}
	type ranked struct {
		Guess
		changes int
	}
	var all []ranked
	for i, form := range formsOf(spec, f) {
		for j, call := range callsOf(&typed, f, form.sizes) {
			if own := host.lines(f, call, form.sizes); own != nil {
				all = append(all, ranked{Guess{Signature: f.Signature, Lines: slices.Concat(head, form.lines, own), Op: spec.Op, Shape: inWholeTiles(form.trial)}, i + j - 1})
			}
			for k, launch := range launchesOf(spec, f) {
				lines := slices.Concat(head, form.lines, launch)
				if call != spec.ImpliedCall("run", directive.Launch{}, 0).Text {
					lines = append(lines, "call "+call)
				}
				all = append(all, ranked{Guess{Signature: f.Signature, Lines: lines, Op: spec.Op, Shape: form.trial}, 2*i + j + k})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.changes - b.changes })
	var guesses []Guess
	for _, r := range all[:min(len(all), mostGuesses)] {
		guesses = append(guesses, r.Guess)
	}
	unread := func(p csource.Parameter) bool { return p.Type != "void" && types.element(f, p).DType == "" }
	if typed.DTypes == nil && slices.ContainsFunc(buffersOf(f), unread) {
		return slices.Insert(guesses, 1, inOtherTypes(guesses[0])...)
	}
	return guesses
}

// inOtherTypes varies a guess for a function whose types cannot be read, as when #if sets them.
func inOtherTypes(g Guess) (guesses []Guess) {
	for _, dtype := range []tensor.DType{tensor.F16, tensor.BF16, tensor.F64} {
		typed := g
		typed.Lines = slices.Insert(slices.Clone(g.Lines), 1, "dtype "+string(dtype))
		guesses = append(guesses, typed)
	}
	return guesses
}

// launchesOf lists the usual launches of a kernel. For any other function there is one, with no lines.
func launchesOf(spec *directive.Spec, f csource.Function) [][]string {
	if !f.Kernel {
		return [][]string{nil}
	}
	x, y := axesOf(spec)
	flat := x
	if y != "" {
		flat = y + "*" + x
	}
	launches := [][]string{{fmt.Sprintf("grid ceil(%s/256)", flat), "block 256"}}
	code := slices.Concat(csource.Tokens(f.Signature), f.Body)
	hasRows := y != "" && usesSecondAxis(code)
	switch {
	case knowsNoGroups(code) && hasRows:
		return [][]string{{"grid " + x + ", " + y}, {"grid " + y + ", " + x}}
	case knowsNoGroups(code):
		return [][]string{{"grid " + flat}}
	case hasRows:
		launches = nil
		for _, tile := range []int{16, 32} {
			for _, axes := range [][2]string{{x, y}, {y, x}} {
				launches = append(launches, []string{fmt.Sprintf("grid ceil(%s/%d), ceil(%s/%[2]d)", axes[0], tile, axes[1]), fmt.Sprintf("block %d, %[1]d", tile)})
			}
		}
	case x == "rows":
		byRow := [][]string{{"grid rows", "block 256"}, {"grid rows", "block 32"}, {"grid ceil(rows/8)", "block 256"}}
		launches = append(launches, byRow...)
		if lex.Has(code, "__syncthreads", "barrier", "__shfl_down_sync", "__shfl_xor_sync", "threadgroup_position_in_grid") {
			launches = append(byRow, launches[0])
		}
	}
	if lex.Has(f.Body, "extern") || slices.ContainsFunc(f.Parameters, func(p csource.Parameter) bool { return p.Local }) {
		for i := range launches {
			launches[i] = append(launches[i], "shared 4096")
		}
	}
	return launches
}

// outputAxes gives the extent of an op's output along x and y, by the start of the op's name. The first match wins.
var outputAxes = []struct{ prefix, x, y string }{
	{"matmul", "n", "m"}, {"transpose", "cols", "rows"}, {"bmm", "batch*m*n", ""}, {"attention", "batch*heads*seq", ""},
	{"reduce-sum-full", "len", ""}, {"reduce-", "outer*inner", ""},
}

func axesOf(spec *directive.Spec) (x, y string) {
	for _, axes := range outputAxes {
		if !spec.Custom() && strings.HasPrefix(spec.Op, axes.prefix) {
			return axes.x, axes.y
		}
	}
	return spec.Arguments().Sizes[0], ""
}

// knowsNoGroups recognises a Metal kernel that is written for dispatchThreads, and so may not test its bounds.
func knowsNoGroups(code []lex.Token) bool {
	return lex.Has(code, "thread_position_in_grid") && !slices.ContainsFunc(code, func(t lex.Token) bool {
		return strings.Contains(t.Text, "threadgroup") || strings.HasPrefix(t.Text, "simd")
	})
}

// usesSecondAxis looks for CUDA's Idx.y, OpenCL's id(1), and the y of a Metal id.
func usesSecondAxis(code []lex.Token) bool {
	var ids []string
	for i := 2; i < len(code); i++ {
		name := code[i-2].Text
		if code[i-1].Text == "[" && code[i].Text == "[" {
			ids = append(ids, name)
		}
		isID := strings.HasSuffix(name, "Idx") || code[i-1].Text == "." && slices.Contains(ids, name)
		if isID && code[i].Text == "y" || strings.HasPrefix(name, "get_") && code[i].Text == "1" {
			return true
		}
	}
	return false
}

// Launch returns grid and block lines with a thread for each output.
func Launch(spec *directive.Spec, unit *csource.Unit) string {
	return Guess{Lines: launchesOf(spec, csource.Function{Kernel: true, Body: slices.DeleteFunc(slices.Clone(unit.Code), func(t lex.Token) bool { return t.Text == "extern" })})[0]}.Text("//")
}
