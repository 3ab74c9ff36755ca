package kernelname

import (
	"os"
	"testing"
)

func TestCut(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("real.c#1", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][2]string{
		"mm.c#v1":             {"mm.c", "v1"},
		"HEAD~1:k/mm.c++#a-b": {"HEAD~1:k/mm.c++", "a-b"},
		"mm.cpp#blas::gemm":   {"mm.cpp", "blas::gemm"},
		"mm.c@best#v1":        {"mm.c@best", "v1"},
		"mm.c#v1@3":           {"mm.c@3", "v1"},
		"real.c#1#v1":         {"real.c#1", "v1"},
		"real.c#1":            {"real.c#1"},
		"real.c#1@3":          {"real.c#1@3"},
		"HEAD:real.c#1":       {"HEAD:real.c#1"},
		"a.b#c/mm.c":          {"a.b#c/mm.c"},
		"no#1.c":              {"no#1.c"},
		"mm.c#":               {"mm.c#"},
		"run#3":               {"run#3"},
	} {
		if file, kernel := Cut(name); [2]string{file, kernel} != want {
			t.Errorf("%s is %q and %q", name, file, kernel)
		}
	}
	if got := At("mm.c#v1", "3"); got != "mm.c@3#v1" {
		t.Error(got)
	}
}
