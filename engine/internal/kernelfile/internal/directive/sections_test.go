package directive_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
)

// describe reads a kernel of a file whose functions are f, g and h.
func describe(name, directives string) string {
	spec, err := cdirective.Parse(name, csource.Scan(comments(directives)))
	if err == nil {
		_, err = spec.CallNamed(func(name string) string {
			if slices.Contains([]string{"f", "g", "h"}, name) {
				return name
			}
			return ""
		})
	}
	if err != nil {
		return err.Error()
	}
	words := []string{spec.Op, fmt.Sprint(spec.Shapes, spec.DTypes, spec.Flags)}
	for _, t := range spec.Tunables {
		words = append(words, fmt.Sprint(t.Name, t.Values))
	}
	for _, call := range spec.Calls {
		words = append(words, call.Text, strings.Join(texts(slices.Concat(call.Grid, call.Block)), ","))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestASectionTakesTheCommonLinesThatItLacks(t *testing.T) {
	const own = "size n = 4, m = 2; in x f32[n]; out y f32[n]; "
	for _, c := range []struct{ kernel, directives, want string }{
		{"a", "op relu; shape 8; flags -O1; kernel a; kernel b; shape 9; oops", "relu [8] [] [-O1] run(x, y, n)"},
		{"b", "op relu; shape 8; flags -O1; kernel a; kernel b; shape 9; shape 10; flags -O2", "relu [9 10] [] [-O2] run(x, y, n)"},
		{"b", "op relu:8:f16; kernel b; shape 9; dtype bf16", "relu [9] [bf16] [] run(x, y, n)"},
		{"b", "op matmul:8; kernel b; op tanh", "tanh [] [] [] run(x, y, n)"},
		{"b", "op relu; tune T = 1, 2; tune U = 3; kernel b; tune T = 4", "relu [] [] [] T[4] U[3] run(x, y, n)"},
		{"b", "op relu; block 64; call f(x); kernel b; grid 2", "relu [] [] [] f(x) 2,64"},
		{"b", "op relu; block 64; call f(x); kernel b; grid 2; call g(y); block 8; call h(y)", "relu [] [] [] g(y) 2,64 h(y) 2,8"},
		{"b", own + "kernel b; size n = 8; in w f32[n]", "custom [] [] [] run(x, y, w, n, m)"},
		{"b", own + "kernel b; op relu", "relu [] [] [] run(x, y, n)"},
		{"b", "op matmul; shape 8; kernel b; " + own + "clear", "custom [] [] [] run(x, y, n, m)"},

		{"g", "op relu; kernel g", "relu [] [] [] g(x, y, n)"},
		{"g", "op relu; call y[0] = ns::f<2>(n, x); kernel g", "relu [] [] [] y[0] = g<2>(n, x)"},
		{"g", "op relu; kernel g; call f(x)", "relu [] [] [] f(x)"},
		{"g", "op relu; call f(n, x, y)", "relu [] [] [] g(n, x, y)"},
		{"g", "kernel a; op relu; kernel b; op tanh; call g(y)", "tanh [] [] [] g(y)"},
		{"h", "op relu; kernel a; shape 8", "relu [] [] [] h(x, y, n)"},

		{"", "op relu; kernel a; kernel b", "k.c has the kernels a, b; name one, as in k.c#a"},
		{"c", "op relu; kernel a; kernel b", "k.c has no kernel or function called c; its kernels are a, b"},
		{"c", "kernel a; op relu", "k.c has no kernel or function called c; its kernels are a"},
		{"g", "op relu; call f(x); call g(y)", "k.c has no kernel or function called g alone, as its calls are timed together"},
		{"g", "op relu; kernel a; call g(x); kernel b; call g(y)", "k.c has no kernel or function called g alone: a and b both call it"},
		{"a", "op relu; kernel a; kernel A", "k.c:3: line 2 already has a kernel a"},
		{"a", "op relu; kernel two words", `k.c:2: "two words" cannot name a kernel`},
		{"", "op relu; kernel " + strings.Repeat("核", 64) + "; kernel b", "k.c has the kernels 核"},
		{"", "op relu; kernel " + strings.Repeat("a", 65) + "; kernel b", `k.c:2: "aaa`},
		{"a", "kernel a; op relu; op tanh", "k.c:3: op is already given on line 2"},
		{"a", "op relu; kernel a; tune T = 1; tune T = 2", "k.c:4: the name T is already in use"},
		{"b", "kernel a; op relu; kernel b", "k.c:3: the op is not given"},
	} {
		name := strings.TrimSuffix("k.c#"+c.kernel, "#")
		if got := describe(name, c.directives); got != c.want && (!strings.HasPrefix(c.want, "k.c") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s of %q:\n got %s\nwant %s", name, c.directives, got, c.want)
		}
	}
}
