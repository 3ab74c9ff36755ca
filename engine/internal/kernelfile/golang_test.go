package kernelfile_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

// everyStarter is a guest whose first size says which starter to call.
const everyStarter = `package main
import ("reflect"; %s)
func main() {
	Serve(func(buffers []any, sizes []int, _ int) (func(int, uint32), func(uint32)) {
		run := reflect.ValueOf([]any{%s}[sizes[0]])
		return func(calls int, seed uint32) {
			var all []reflect.Value
			for _, buffer := range buffers { all = append(all, reflect.ValueOf(buffer)) }
			for _, size := range sizes[1:] { all = append(all, reflect.ValueOf(size)) }
			if len(all) < run.Type().NumIn() { all = append(all, reflect.ValueOf(seed)) }
			for ; calls > 0; calls-- { run.Call(all) }
		}, nil
	})
}`

// The starters share one program, since linking takes most of the time of a build.
func TestGoStarters(t *testing.T) {
	t.Parallel()
	names := slices.Concat(slices.DeleteFunc(starterOps(), func(op string) bool { return op == kernelfile.Custom }), []string{"matmul:f16", "softmax:bf16", "rmsnorm:f64"})
	folder, files := t.TempDir(), guest.GoFiles()
	var imports, runs string
	for i, name := range names {
		text, err := kernelfile.Starter(name, "k.go")
		if err != nil {
			t.Fatal(err)
		}
		files[fmt.Sprintf("k%d/k.go", i)] = text
		imports, runs = imports+fmt.Sprintf(`k%d "starters/k%[1]d"; `, i), runs+fmt.Sprintf("k%d.Run, ", i)
	}
	files["go.mod"], files["main.go"] = "module starters\ngo 1.21\n", fmt.Sprintf(everyStarter, imports, runs)
	for name, text := range files {
		if err := sources.Write(filepath.Join(folder, name), text); err != nil {
			t.Fatal(err)
		}
	}
	program := guest.GoProgram{Executable: filepath.Join(folder, "starters.exe")}
	compile := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "build", "-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", program.Executable)
	compile.Dir, compile.Env = folder, append(os.Environ(), "GOWORK=off")
	if said, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			backend, err := guest.OpenGo(program, guest.Options{Threads: 1, Call: func(c tensor.Case) (call guest.Call, _ error) {
				for _, operand := range c.Operands {
					call.Names, call.Passed = append(call.Names, operand.Name), append(call.Passed, true)
				}
				call.Sizes = append([]tensor.Size{{Name: "starter", Value: i}}, c.Sizes...)
				return call, nil
			}})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = backend.Close() }()
			read(t, filepath.Join(folder, fmt.Sprint("k", i), "k.go"))
			shape := regexp.MustCompile(`tensortop: shape (\S+)`).FindStringSubmatch(files[fmt.Sprintf("k%d/k.go", i)])[1]
			op, dtype, _ := strings.Cut(name, ":")
			c, err := tensor.ParseCase(op + ":" + shape + ":" + cmp.Or(dtype, "f32"))
			if err == nil {
				err = check.Trial{Case: c}.Run(backend, check.Setup{Seed: 1}, check.Rules{AnyStream: true})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAGoBuildKnowsWhatItCannotSeeOrSet(t *testing.T) {
	t.Parallel()
	path := write(t, "k.go", relu+directives("tune tile = 8, 16")+`package k
import _ "embed"
//go:embed table.txt
var table string
func Run(x, y []float32, n int) { tile := 4; y[tile] = float32(len(table)) }`)
	var digests []string
	for _, table := range []string{"1", "22"} {
		if err := sources.Write(filepath.Join(filepath.Dir(path), "table.txt"), table); err != nil {
			t.Fatal(err)
		}
		built := build(t, read(t, path), nil)
		wantAll(t, strings.Join(built.Warnings, "\n"), "declare it as const tile = 8")
		digests = append(digests, built.Digest)
	}
	wantAll(t, mistakeIn(t, write(t, "K.GO", relu+"package k\n")).Message, "in lower case")
	if digests[0] == digests[1] {
		t.Error("a change to the table made no difference")
	}
}
