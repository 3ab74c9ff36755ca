package kernelfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

func TestMain(m *testing.M) {
	engine.ServeWorker()
	os.Exit(m.Run())
}

// relu is the head of a small file, and reluBody the function that makes it right.
const (
	relu     = "// tensortop: op relu\n// tensortop: shape 64\n"
	reluBody = "void run(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }\n"
)

// write saves files, given as name and text in turn, in a folder with a space in its name. It returns the first one's path.
func write(t testing.TB, namesAndTexts ...string) string {
	t.Helper()
	return writeIn(t, filepath.Join(t.TempDir(), "my kernels"), namesAndTexts...)
}

func writeIn(t testing.TB, dir string, namesAndTexts ...string) string {
	t.Helper()
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(dir, namesAndTexts[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(namesAndTexts[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, namesAndTexts[0])
}

func read(t testing.TB, name string) *kernelfile.File {
	t.Helper()
	f, err := kernelfile.Read(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// needCompiler skips the test on a machine that cannot build the file.
func needCompiler(t testing.TB, err error) {
	t.Helper()
	var mistake *kernelfile.Error
	if errors.As(err, &mistake) && mistake.Kind == kernelfile.NoCompiler || errors.Is(err, gpu.ErrNoCompiler) {
		testenv.Missing(t, "%v", err)
	}
}

// needOpenMP skips the test where the compiler lacks it, as Apple's does.
func needOpenMP(t testing.TB) {
	t.Helper()
	a, err := read(t, write(t, "k.c", relu+"// tensortop: flags -fopenmp\n#include <omp.h>\n"+reluBody)).Build(t.Context(), kernelfile.Options{})
	if err != nil {
		testenv.Missing(t, "no OpenMP: %v", err)
	}
	_ = a.Close()
}

func build(t testing.TB, f *kernelfile.File, values kernelfile.Values) *kernelfile.Artifact {
	t.Helper()
	a, err := f.Build(t.Context(), kernelfile.Options{Values: values})
	if needCompiler(t, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	return a
}

// mistakeIn returns the error of reading and building a file.
func mistakeIn(t testing.TB, path string) *kernelfile.Error {
	t.Helper()
	f, err := kernelfile.Read(t.Context(), path)
	if err == nil {
		_, err = f.Build(t.Context(), kernelfile.Options{})
		needCompiler(t, err)
	}
	var mistake *kernelfile.Error
	if !errors.As(err, &mistake) {
		t.Fatalf("got %v, want a mistake", err)
	}
	return mistake
}

func jobsOf(t testing.TB, name string, shapes []tensor.Shape) []engine.Job {
	t.Helper()
	jobs, built, err := engine.OpenKernelFile(t.Context(), name, shapes, engine.DefaultConfig())
	if needCompiler(t, err); err != nil && strings.Contains(err.Error(), "is absent") {
		testenv.Missing(t, "%v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = built.Close() })
	return jobs
}

// measure runs a file in a worker, at its first shape, for a few samples.
func measure(t testing.TB, name string, shapes ...tensor.Shape) engine.Result {
	t.Helper()
	config := engine.DefaultConfig()
	config.Iters, config.MinTime, config.Warmup, config.Threads, config.Timeout = 2, 0, 0, 2, time.Minute
	results, err := engine.Run(t.Context(), jobsOf(t, name, shapes)[:1], config, nil)
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

// wantChecked has a worker check a file at its first shape. It is for the many files that need no
// more: a run would also look for caveats, in a second worker that compiles them again.
func wantChecked(t testing.TB, name string, shapes ...tensor.Shape) tensor.Case {
	t.Helper()
	job := jobsOf(t, name, shapes)[0]
	w, err := client.Start(t.Context(), worker.TargetOf(*job.Contender), 2, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for _, verb := range []protocol.Verb{protocol.Load, protocol.Check} {
		request := protocol.Request{Verb: verb, Op: job.Case.Op.Name, Shape: job.Case.Shape, DType: job.Case.DType(), Seed: 1}
		if _, err := w.Call(t.Context(), request, client.Expectation{}); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
	}
	if job.Case.Op.Reference == nil {
		t.Errorf("%s has no reference", name)
	}
	return job.Case
}

// checkThoroughly also tries ragged shapes and edge values.
func checkThoroughly(t testing.TB, name string, shapes ...tensor.Shape) (result engine.CheckResult) {
	t.Helper()
	config := engine.DefaultConfig()
	config.Timeout = time.Minute
	if err := engine.Check(t.Context(), jobsOf(t, name, shapes)[:1], config, func(r engine.CheckResult) { result = r }); err != nil {
		t.Fatal(err)
	}
	return result
}

// compileCUDA takes a .cu file as far as it goes without a card.
func compileCUDA(t testing.TB, a *kernelfile.Artifact) (*gpu.Build, error) {
	t.Helper()
	built, err := gpu.CompileCUDA(a.Source.Source, 80)
	needCompiler(t, err)
	return built, err
}

func wantAll(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

func wantRight(t testing.TB, name string, shapes ...tensor.Shape) engine.Result {
	t.Helper()
	r := measure(t, name, shapes...)
	if r.Status != engine.OK {
		t.Errorf("%s is %s: %v", name, r.Status, r.Error)
	}
	return r
}
