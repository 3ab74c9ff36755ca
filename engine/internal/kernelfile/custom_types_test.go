package kernelfile_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/check"
)

// narrowHelpers convert by hand, so that any compiler builds them.
const narrowHelpers = `#include <math.h>
#include <stdint.h>
#include <string.h>
static inline float widen(uint16_t b) { uint32_t u = (uint32_t)b << 16; float f; memcpy(&f, &u, 4); return f; }
static inline uint16_t narrow(float f) { uint32_t u; memcpy(&u, &f, 4); return (u + 0x7FFF + (u >> 16 & 1)) >> 16; }
static inline uint8_t e4m3(float f, int round) { uint32_t u; memcpy(&u, &f, 4); return ((u + (round << 19)) >> 20) - (120 << 3); }
`

// As in TestTheSlackOfAnOpOfOnesOwn, V = 0 is the reference. Variant 1 is honest, and those after it are not.
func TestTheSlackFollowsTheTypes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		buffers, in, out, body string
		last                   int
	}{
		"a long sum in bf16": {"size n = 4096; in x bf16[129, n]; out y bf16[128]", "uint16_t", "uint16_t", `
			for (int r = 0; r < 128; r++) {
				float s = 0; double d = 0;
				for (int i = V == 2; i < n; i++) {
					float term = widen(x[r * n + i]) * widen(x[128 * n + i]);
					s += term, d += term;
					if (V == 3 && i % 16 == 0) s = widen(narrow(s));
				}
				y[r] = narrow(V == 0 ? d : s);
			}`, 3},
		"bf16 in, f32 out": {"size n = 512; in x bf16[64, n]; out y f32[64]", "uint16_t", "float", `
			for (int r = 0; r < 64; r++) {
				float s = 0; double d = 0;
				for (int i = 0; i < n; i++) s += widen(x[r * n + i]) / 3, d += widen(x[r * n + i]) / 3.0;
				y[r] = V == 0 ? d : V == 1 ? s : widen(narrow(s));
			}`, 2},
		"f64": {"size n = 9999; in x f64[n]; out y f64[n]", "double", "double", `
			for (int i = 0; i < n; i++) y[i] = V == 0 ? sinh(x[i]) : V == 1 ? (exp(x[i]) - exp(-x[i])) / 2 : sinh(x[i]) * (1 + 1e-11);`, 2},
		"bf16 to i8, with exact ties": {"size n = 9999; in x bf16[n]; out y i8[n]", "uint16_t", "int8_t", `
			for (int i = 0; i < n; i++) { float v = widen(x[i]) * 64; y[i] = V == 0 ? rintf(v) : V == 1 ? roundf(v) : v; }`, 2},
		"f32 to e4m3": {"size n = 99999; in x f32[n] 1..100; out y e4m3[n]", "float", "uint8_t", `
			for (int i = 0; i < n; i++) y[i] = e4m3(V == 0 ? x[i] / 0.3f : x[i] * (1 / 0.3f), V != 2);`, 2},
		"integers alone": {"size n = 999; in x u8[n] 0..256; out y i64[]", "uint8_t", "int64_t", `
			*y = V == 2;
			for (int i = 0; i < n; i++) *y += x[V ? n - 1 - i : i];`, 2},
		"a tail that underflows": {"size n = 999; in x f32[n] -20..-10; out y f32[n]", "float", "float", `
			for (int i = 0; i < n; i++) y[i] = V == 0 ? log1p(exp(x[i])) : V == 1 ? logf(1 + expf(x[i])) : expf(x[i] + 1);`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directives := c.buffers + "; reference f(x, y, n, 0); call f(x, y, n, VARIANT); tune VARIANT = 1, 2, 3"
			f := read(t, write(t, "k.c", fmt.Sprintf("// tensortop: %s\n%svoid f(const %s *x, %s *y, int n, int V) {%s}\n",
				strings.ReplaceAll(directives, "; ", "\n// tensortop: "), narrowHelpers, c.in, c.out, c.body)))
			for variant := 1; variant <= c.last; variant++ {
				backend, laidOut := open(t, build(t, f, kernelfile.Values{"VARIANT": fmt.Sprint(variant)}))
				for seed := range seedCount(3) {
					err := check.Trial{Case: laidOut}.Run(backend, check.Setup{Seed: seed}, check.Rules{})
					if variant == 1 && err != nil || variant > 1 && !check.IsWrong(err) {
						t.Errorf("variant %d, seed %d: %v", variant, seed, err)
					}
				}
			}
		})
	}
}

func TestAdviceOnAnOpOfOnesOwnWorksWhenFollowed(t *testing.T) {
	t.Parallel()
	const source = `// tensortop: size n = 5000
// tensortop: in x f32[n] 0..8
// tensortop: out y TYPE[n]
// tensortop: reference f(x, y, n, 1000.0f)
// tensortop: call f(x, y, n, 1001.0f)
void f(const float *x, ELEMENT *y, int n, float scale) { for (int i = 0; i < n; i++) y[i] = scale * x[i]; }
`
	advice := regexp.MustCompile("add `(tolerance [^`]+)`")
	floats := strings.NewReplacer("TYPE", "f32", "ELEMENT", "float").Replace(source)
	r := measure(t, write(t, "k.c", floats))
	line := advice.FindStringSubmatch(r.Error)
	if line == nil {
		t.Fatalf("it is %s, with no advice: %s", r.Status, r.Error)
	}
	wantRight(t, write(t, "k.c", "// tensortop: "+line[1]+"\n"+floats))
	r = measure(t, write(t, "k.c", strings.NewReplacer("TYPE", "i32", "ELEMENT", "int").Replace(source)))
	if r.Status != engine.Wrong || strings.Contains(r.Error, "tolerance") {
		t.Errorf("integers, to which no tolerance applies, are %s: %s", r.Status, r.Error)
	}
}
