package kernelfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

// A custom op's slack must admit every honest order of float32 arithmetic, and no more.
// Each op here is one function, whose variants are chosen by the integer V: 0 is the reference.
func TestTheSlackOfAnOpOfOnesOwn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		buffers, body string
		// Variants 1 up to right are honest; those after it, up to wrong, are not.
		right, wrong int
	}{
		"a long dot product": {"size n = 1000000; in x f32[2, n]; out y f32[]", `
			float s[8] = {0}; double d = 0;
			for (int i = 0; i < n; i++) { s[V == 1 ? i % 8 : 0] += x[i] * x[n + i]; d += (double)x[i] * x[n + i]; }
			if (V == 4) s[0] += 1;
			*y = V == 2 ? d : V == 3 ? 0 : s[0] + s[1] + s[2] + s[3] + s[4] + s[5] + s[6] + s[7];`, 2, 4},
		"a sum of one sign": {"size n = 1000000; in x f32[n] 0..1; out y f32[1]", `
			float s = 0; double d = 0;
			for (int i = 0; i < (V == 2 ? n - n / 500 : n); i++) s += x[i], d += x[i];
			*y = V == 1 ? d : s;`, 1, 2},
		"a matrix times a vector": {"size n = 4096; in x f32[129, n]; out y f32[128]", `
			for (int r = 0; r < 128; r++) {
				float s = 0; double d = 0;
				for (int i = V == 3 && r == 77; i < n; i++) { int j = V == 2 ? n - 1 - i : i; s += x[r * n + j] * x[128 * n + j], d += (double)x[r * n + j] * x[128 * n + j]; }
				y[r] = V == 1 ? d : V == 4 ? s * 1.001f : s;
			}`, 2, 4},
		"softmax": {"size n = 1024; in x f32[8, n] -5..5; out y f32[8, n]", `
			for (int r = 0; r < 8; r++, x += n, y += n) {
				float s = 0, shift = V == 1 ? 5 : 0;
				for (int i = 0; i < n; i++) s += y[i] = expf(x[i] - shift);
				for (int i = 0; i < n; i++) y[i] = V == 2 ? y[i] * (1 / s) : V == 3 && x[i] < -4.9f ? 0 : V == 4 ? 1.0f / n : y[i] / s;
			}`, 2, 4},
		"tiny values": {"size n = 999; in x f32[n]; out y f32[n]", `
			for (int i = 0; i < n; i++) y[i] = V == 1 ? x[i] / 1e20f : V == 2 || V == 3 && i == 500 ? 0 : x[i] * 1e-20f;`, 1, 3},
		"gelu": {"size n = 9999; in x f32[n] -6..6; out y f32[n]", `
			for (int i = 0; i < n; i++) {
				float v = x[i];
				y[i] = v / 2 * (V == 0 ? erfc(-v / sqrt(2)) : V == 1 ? 1 + erff(v * 0.70710678f) : 1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
			}`, 1, 2},
		"a prefix sum": {"size n = 100000; in x f32[n]; out y f32[n]", `
			float s = 0; double d = 0;
			for (int i = 0; i < n; i++) s += V == 2 && i == n / 2 ? 2 : x[i], d += x[i], y[i] = V == 1 ? d : s;`, 1, 2},
		"steps": {"size n = 99999; in x f32[n] -100..100; out y f32[n]", `
			for (int i = 0; i < n; i++) y[i] = V == 1 ? -ceilf(-x[i]) : floorf(x[i]) + (V == 2 && i == 9);`, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directives := c.buffers + "; reference f(x, y, n, 0); call f(x, y, n, VARIANT); tune VARIANT = 1, 2, 3, 4"
			f := read(t, write(t, "k.c", "// tensortop: "+strings.ReplaceAll(directives, "; ", "\n// tensortop: ")+
				"\n#include <math.h>\nvoid f(const float *x, float *y, int n, int V) {"+c.body+"}\n"))
			for variant := 1; variant <= c.wrong; variant++ {
				backend, laidOut := open(t, build(t, f, kernelfile.Values{"VARIANT": fmt.Sprint(variant)}))
				for seed := range seedCount(6) {
					err := check.Trial{Case: laidOut}.Run(backend, check.Setup{Seed: seed}, check.Rules{})
					if honest := variant <= c.right; honest && err != nil || !honest && !check.IsWrong(err) {
						t.Errorf("variant %d, seed %d: %v", variant, seed, err)
					}
				}
				if variant <= c.right {
					wantRightWhenTiny(t, backend, laidOut.Op)
				}
			}
		})
	}
}

// seedCount is how many seeds to try on a large shape.
func seedCount(exhaustive uint64) uint64 {
	if testenv.Exhaustive() {
		return exhaustive
	}
	return 1
}

// With one output or three, no neighbour shows how large the values usually are.
func wantRightWhenTiny(t *testing.T, backend tensor.Backend, op *tensor.Op) {
	t.Helper()
	for seed := range uint64(18) {
		c, err := tensor.NewCase(op, op.Ragged[seed%2])
		if err == nil {
			err = check.Trial{Case: c}.Run(backend, check.Setup{Seed: seed}, check.Rules{})
		}
		if err != nil {
			t.Errorf("%s, seed %d: %v", c, seed, err)
		}
	}
}
