package expr_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/expr"
)

func eval(s string) (expr.Value, error) {
	e, err := expr.Parse(s)
	if err != nil {
		return expr.Value{}, err
	}
	return e.Eval(func(name string) (expr.Value, error) {
		if name != "n" {
			return expr.Value{}, errors.New("unknown name")
		}
		return expr.Whole(1000), nil
	})
}

func TestValues(t *testing.T) {
	for s, want := range map[string]float64{
		"n / 256": 3, "(n + 255) / 256": 4, "ceil(n / 256)": 4, "CEIL_DIV(n, 256)": 4, "ceil(n / (2 * 250))": 2,
		"ceil(floor(n / 300) / 2)": 2, "n / 16.0": 62.5, "-7 / 2": -3, "-7 % 2": -1, "1e6 / 3": 333333,
		"1 + 2 * 3": 7, "10 - 3 - 2": 5, "1 << 2 + 1": 8, "n >> 3": 125, "(n & (n - 1)) == 0": 0, "1 | 6 ^ 3": 5,
		"n % 8 == 0 && n > 8": 1, "0 && 1 / 0": 0, "1 || unknown": 1, "!n": 0, "!!n": 1, "n <= 1000": 1, "n >= 1001": 0, "n != 1": 1,
		"n < 10 ? 1 : n < 2000 ? 2 : 3": 2, "min(n, 64) * max(1, 2)": 128, "log2(1024) * sqrt(4)": 20,
		"32 * sizeof(float)": 128, "0x10 + 1_000 + 1'000 + 8u": 2024, "1.5f": 1.5, "1e-3": 0.001, "true": 1,
	} {
		if got, err := eval(s); err != nil || got.Number != want {
			t.Errorf("%s = %v, %v; want %v", s, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for s, want := range map[string]string{
		"": "expected a number or a name at the end", "n +": "at the end", "(n": "expected )", "n n": "expected an operator",
		"n = 1": `not "="`, "4n": "not a number", "n / 0": "division by zero", "n % 0": "division by zero", "cos(n)": "unknown function",
		"min(n)": "expected ,", "1 << 64": "out of range", "1.5 & 1": "not a whole number", "sqrt(-1)": "no finite number", "sizeof(n)": "a type",
		strings.Repeat("(", 100) + "1": "nests more than", strings.Repeat("1+", 1<<20): "at most 1024 characters",
	} {
		if _, err := eval(s); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20s gave %v, want %q", s, err, want)
		}
	}
}

func FuzzEval(f *testing.F) {
	for _, seed := range []string{"ceil(n/16)", "n % 8 == 0 && !n", "1e308*10", "n ? 1 << 63 : -0x1p3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if v, err := eval(s); err == nil && (math.IsNaN(v.Number) || math.IsInf(v.Number, 0)) {
			t.Errorf("%q = %v", s, v)
		}
	})
}
