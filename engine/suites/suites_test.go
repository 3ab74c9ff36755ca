package suites

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/tensor"
)

func ExampleLibrary_Resolve() {
	fmt.Println(Library{}.Resolve("matmul:64", "random", "MatMul:64x64x64"))
	// Output: [matmul:64x64x64 rand-uniform:1x2048x2048 rand-normal:1x2048x2048] <nil>
}

func libraryOf(t *testing.T, files map[string]string) Library {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Library{Dir: dir}
}

func TestBuiltinSuites(t *testing.T) {
	paths, err := Library{}.Resolve(Default)
	want := "[matmul:64x64x64 matmul:256x256x256 matmul:512x512x512 matmul:1024x1024x1024 relu:1000 relu:10000 relu:100000 relu:1000000 " +
		"sigmoid:1000 sigmoid:10000 sigmoid:100000 sigmoid:1000000 gelu:1000 gelu:10000 gelu:100000 gelu:1000000]"
	if err != nil || fmt.Sprint(paths) != want {
		t.Errorf("paths is %v, %v", paths, err)
	}
	reduce, err := Library{}.Resolve("reduce")
	if err != nil || len(reduce) != 7 || slices.ContainsFunc(reduce, func(c tensor.Case) bool { return c.Shape.String() != "4096x512x64" }) {
		t.Errorf("reduce is %v, %v", reduce, err)
	}
	all, _ := Library{}.Resolve("all")
	for _, op := range tensor.Ops() {
		if !slices.ContainsFunc(all, func(c tensor.Case) bool { return c.Op.Name == op.Name }) {
			t.Errorf("all lacks %s", op.Name)
		}
	}
}

func TestUsersSuitesAsEditorsSaveThem(t *testing.T) {
	library := libraryOf(t, map[string]string{
		"mine.toml":  "\uFEFFDescription = 'Mine'\r\nCASES = [\r\n ' GELU:1k ', # a comment\r\n 'Inner.TOML', 'inner',\r\n]\r\n",
		"Inner.TOML": "\xff\xfe" + strings.Join(strings.Split("cases = ['relu:8']", ""), "\x00") + "\x00",
		"relu.toml":  "cases = ['tanh']",
	})
	for _, name := range []string{"mine", "MINE", filepath.Join(library.Dir, "mine.toml")} {
		if cases, err := library.Resolve(name); err != nil || fmt.Sprint(cases) != "[gelu:1000 relu:8]" {
			t.Errorf("%s is %v, %v", name, cases, err)
		}
	}
	if suite, err := library.Lookup("mine"); err != nil || suite.Description != "Mine" || len(suite.Entries) != 2 {
		t.Errorf("%+v, %v", suite, err)
	}
	if names := library.Names()[len(Builtin()):]; !slices.Equal(names, []string{"Inner", "mine"}) {
		t.Errorf("the user's names are %v", names)
	}
}

func TestABadSuiteSaysWhy(t *testing.T) {
	var many strings.Builder
	for size := range maxCases + 1 {
		fmt.Fprintf(&many, "'relu:%d',", size)
	}
	for content, want := range map[string]string{
		"":                                 "lists no cases",
		"case = ['relu']":                  "did you mean cases",
		"cases = [1]":                      "text in quotes",
		"\ncases = [relu]":                 "line 2",
		"cases = [“relu”]":                 "straight quotes",
		"cases = ['rellu']":                "did you mean relu",
		"cases = ['mm.txt']":               "no case, suite, .toml file or kernel file",
		"cases = ['reduse']":               "did you mean reduce",
		"cases = ['reduce:8']":             "takes no shape",
		"cases = ['bad']":                  "includes itself",
		"cases = ['gone.toml']":            "gone.toml",
		"cases = [" + many.String() + "]":  "over 4096 cases",
		strings.Repeat("#", 1<<20):         "over the limit",
		"a=" + strings.Repeat("[", 100000): "TOML",
	} {
		_, err := libraryOf(t, map[string]string{"bad.toml": content}).Resolve("bad")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "bad.toml") {
			t.Errorf("%.40q: want %q, got %v", content, want, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("description = 'x'\ncases = [\"matmul:8\", 'all']")
	f.Add("[[cases]]\nop = 1")
	f.Fuzz(func(t *testing.T, source string) {
		if suite, err := parse(source); (err == nil) == (len(suite.Entries) == 0) {
			t.Errorf("%+v, %v", suite, err)
		}
	})
}

func TestASuiteListsKernelFilesRelativeToItself(t *testing.T) {
	library := libraryOf(t, map[string]string{
		"team.toml":    "cases = ['k/mm.c', 'relu:8', 'k/../k/mm.c', 'old.c', 'files']",
		"old.c.toml":   "cases = ['tanh:8']", // a suite whose name looks like a kernel file's stays one
		"files.toml":   "cases = ['../mm.cu']",
		"reshape.toml": "cases = ['mm.c:512']",
	})
	items, _, err := library.Items([]tensor.DType{tensor.F16}, "team")
	want := fmt.Sprint([]string{filepath.Join(library.Dir, "k", "mm.c"), "relu:8:f16", "tanh:8:f16", filepath.Join(filepath.Dir(library.Dir), "mm.cu")})
	if err != nil || fmt.Sprint(items) != want {
		t.Errorf("got %v, %v, want %s", items, err, want)
	}
	if cases, notes, err := library.ResolveAs(nil, "team"); err != nil || len(cases) != 2 || len(notes) != 1 || !strings.Contains(notes[0], "mm.cu") {
		t.Errorf("as cases it is %v, %v, %v", cases, notes, err)
	}
	for name, want := range map[string]string{"files": "only kernel files", "reshape": "by its path alone", "mm.c": "is a kernel file"} {
		if _, err := library.Resolve(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
}
