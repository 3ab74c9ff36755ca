package cli

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tensortop/tensortop/internal/testenv"
)

// withOnlyGo moves the test to a sandbox whose PATH has Go and git, and no C compiler.
func withOnlyGo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the PATH is made of links")
	}
	bin := t.TempDir()
	for _, name := range []string{"go", "git"} {
		if err := os.Symlink(testenv.Program(t, name), filepath.Join(bin, name)); err != nil {
			t.Fatal(err)
		}
	}
	// With an empty cache, Go would build its whole library first.
	cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	inSandbox(t)
	writeFile(t, "config/tensortop/config.toml", "min-time = '0s'")
	writeFile(t, "config/go/telemetry/mode", "off") // or a child of Go's writes here after the test
	for name, value := range map[string]string{"GOCACHE": strings.TrimSpace(string(cache)), "PATH": bin, "GOPROXY": "off", "GOWORK": ""} {
		t.Setenv(name, value)
	}
	writeFile(t, "project/README", "")
	t.Chdir("project")
}

// reluInGo has its statement on line 6, before the work.
func reluInGo(imports, statement string) string {
	return "// tensortop: op relu\n// tensortop: shape 4096\npackage main\n" + imports + "\nfunc Run(x, y []float32, n int) {\n" + statement +
		"\nfor i := range x { y[i] = max(x[i], 0) }\n}\nfunc main() {}\n"
}

func TestAGoKernelsMistakesAreNamed(t *testing.T) {
	withOnlyGo(t)
	// The files are in no module, and share a folder though Go would refuse them together.
	cases := map[string]struct{ text, says string }{
		"index.go":     {reluInGo("", `print("panic: none yet\nnow"); y[n] = 1`), "panicked at index.go:6: index out of range [4096]"},
		"goroutine.go": {reluInGo(`import "log"`, `go func() { log.Fatalf("lost %d", n) }(); select {}`), "panicked at goroutine.go:6: lost 4096"},
		"exit.go":      {reluInGo(`import "os"`, `os.Stdout.WriteString("{}\n"); os.Exit(7)`), "called os.Exit(7) at exit.go:6"},
		"unbuilt.go":   {reluInGo("", "missing()"), "unbuilt.go:6:1: undefined: missing"},
		"tagged.go":    {"//go:build fast\n\n" + reluInGo("", ""), "flags -tags NAME"},
		"double.go":    {strings.Replace(reluInGo("", ""), "float32", "float64", 1), "tensortop: dtype f64"},
		"helped.go":    {"// tensortop: op relu\npackage main\nvar _ = shared\n", "that of helper.go is another kernel"},
		"helper.go":    {reluInGo("const shared = 0", "var p *int; *p = shared"), "panicked at helper.go:6: invalid memory address"},
		"named.go": {
			"// tensortop: op relu\npackage main\nfunc relu(dst, src []float32) { for i, v := range src { dst[i] = max(v, 0) } }\n",
			"tensortop: call relu(y, x) Tried: it passed",
		},
	}
	for name, c := range cases {
		writeFile(t, name, c.text)
	}
	for name, c := range cases {
		tensortop(t, "check", name).expect(exitFailed, c.says)
	}
}

func TestAGoKernelThatHangsIsPlaced(t *testing.T) {
	withOnlyGo(t)
	writeFile(t, "k.go", reluInGo(`import "time"`, "time.Sleep(time.Hour)"))
	tensortop(t, "check", "k.go", "--timeout", "2s").expect(exitFailed, "hung at k.go:6")
}

func TestAGoFileWithNoDirectivesIsOfferedThem(t *testing.T) {
	withOnlyGo(t)
	writeFile(t, "ops.go", "package ops\nfunc Scale(alpha float64, x []float64) { for i := range x { x[i] *= alpha } }\nfunc Other(s string) {}\n")
	tensortop(t, "check", "ops.go").expect(exitFailed, "inout x f64[n]", "call Scale(1.0, x)", "it builds and runs")
}

func TestARevisionOfAGoKernelHasItsOwnLocalModules(t *testing.T) {
	withOnlyGo(t)
	const times = "package lib\nfunc Times() int { return 1 }\n"
	git(t, "init", "-q", "-b", "main")
	commit(t, map[string]string{
		"go.work": "go 1.21\nuse ./app\nuse ./lib\n", "lib/go.mod": "module example.com/lib\n", "lib/lib.go": times,
		"app/go.mod":   "module example.com/app\ngo 1.21\nrequire example.com/other v1.0.0\nreplace example.com/other => ../other\n",
		"other/go.mod": "module example.com/other\n", "other/other.go": "package other\nfunc Do() {}\n",
		"app/internal/same/same.go": "package same\nfunc Of[T any](v T) T { return v }\n", "app/k/k_test.go": "package main\nbroken\n",
		"app/k/k.go": reluInGo(`import ("example.com/lib"; "example.com/other"; "example.com/app/internal/same")`, "other.Do(); for again := same.Of(lib.Times()); again > 1; again-- { for i := range y { y[i] = x[i] } }"),
	})
	edit(t, map[string]string{"lib/lib.go": strings.Replace(times, "1", "200", 1)})
	before := filesHere(t)
	if got := verdictsIn(gateBrief(t, "-f", "json", ".")); got != "app/k/k.go slower\nunchanged []" {
		t.Error(got)
	}
	edit(t, map[string]string{"other/other.go": "package other\nfunc Do() { panic(1) }\n"})
	tensortop(t, "check", "app/k/k.go").expect(exitFailed, "other.go:2, from", "k.go:6")
	if after := filesHere(t); !slices.Equal(before, after) {
		t.Errorf("the tree went from %q to %q", before, after)
	}
}

func TestGoDownloadsNothingUnaskedAndWritesNoChecksums(t *testing.T) {
	withOnlyGo(t)
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	if err := errors.Join(zipped.AddFS(fstest.MapFS{"example.com/dep@v1.0.0/dep.go": {Data: []byte("package dep\n")}}), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	writeFile(t, "../proxy/example.com/dep/@v/v1.0.0.zip", archive.String())
	writeFile(t, "../proxy/example.com/dep/@v/v1.0.0.mod", "module example.com/dep\n")
	outside, _ := filepath.Abs("..")
	proxy, modules := "file://"+outside+"/proxy", outside+"/modules"
	writeFile(t, "../go.env", "GOPROXY="+proxy+"\n")
	for name, value := range map[string]string{"GOENV": outside + "/go.env", "GOPROXY": "", "GOSUMDB": "off", "GOMODCACHE": modules, "GOFLAGS": "-modcacherw -mod=mod"} {
		t.Setenv(name, value)
	}
	writeFile(t, "go.mod", "module app\n\ngo 1.21\n\nrequire example.com/dep v1.0.0\n")
	writeFile(t, "k.go", reluInGo(`import _ "example.com/dep"`, ""))
	const hint = "run go build ./... in"
	tensortop(t, "check", "k.go").expect(exitFailed, "GOPROXY=off", hint)
	if _, err := os.Stat(modules + "/example.com"); err == nil {
		t.Error("the module was downloaded")
	}
	t.Setenv("GOPROXY", proxy)
	tensortop(t, "check", "k.go").expect(exitFailed, "updates to go.sum needed", hint)
	t.Setenv("GOFLAGS", "-modcacherw")
	writeFile(t, "go.work", "go 1.21\nuse .\n")
	tensortop(t, "check", "k.go").expect(exitFailed, "updates to go.sum needed", hint)
	if got := filesHere(t); !slices.Equal(got, []string{".", "README", "go.mod", "go.work", "k.go"}) {
		t.Errorf("the tree has %q", got)
	}
}

func filesHere(t *testing.T) (names []string) {
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		names = append(names, path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestAGoKernelIsTunedAndExplained(t *testing.T) {
	withOnlyGo(t)
	writeFile(t, "k.go", reluInGo("const times = 200; var kept []float32", "for again := 0; again < times; again++ { kept = make([]float32, 1); for i := 0; i < n; i++ { y[i] = x[i*7%n] } }")+
		"// tensortop: tune times = 200, 1\n")
	tensortop(t, "tune", "k.go", "--threshold", "100%").expect(exitOK, "Best: times=1")
	tensortop(t, "explain", "k.go").expect(exitOK, "line 6 has 2 bounds checks", "6 for again", "allocations a call 200,")
}
