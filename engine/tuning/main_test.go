package tuning

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/testenv"
)

func TestMain(m *testing.M) {
	engine.ServeWorker()
	// Examples cannot skip themselves, as tests that need a compiler do outside CI.
	if _, err := exec.LookPath("cc"); err != nil && os.Getenv("CI") == "" {
		_ = flag.Set("test.skip", "ExampleCompare$|ExampleTune|ExampleWatch") // the flag exists
	}
	os.Exit(m.Run())
}

// patience is for a loaded machine; no test waits that long unless it fails.
const patience = 90 * time.Second

// brief races only until it is sure. The tests' kernels differ too much to be misjudged.
func brief() Options {
	options := DefaultOptions()
	options.Config.MinTime, options.Config.MaxTime, options.Config.Timeout = 0, patience, patience
	options.Config.Threads, options.Threshold = 1, 0.2
	return options
}

// product is one element of the matmul, in C and in OpenCL.
const product = `float sum = 0; for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];`

// inC is a small matmul with a statement on line 4, before the work, and one after it.
func inC(before, after string) string {
	return "// tensortop: op matmul\n// tensortop: shape 24\nvoid run(const float *a, const float *b, float *c, int m, int k, int n) {\n" + before +
		"\nfor (int i = 0; i < m; i++) for (int j = 0; j < n; j++) { " + product + " c[i * n + j] = sum; }\n" + after + "\n}\n"
}

// repeated does the work that many times.
func repeated(times string) string {
	return inC("for (volatile int again = 0; again < "+times+"; again++)", "")
}

// inFolder moves the test to an empty folder, and fails it if a temporary file is left behind.
func inFolder(t *testing.T) {
	t.Helper()
	testenv.Program(t, "cc")
	temporary := t.TempDir()
	t.Chdir(t.TempDir())
	t.Setenv("TMPDIR", temporary)
	t.Cleanup(func() {
		if left, _ := filepath.Glob(filepath.Join(temporary, "tensortop-*")); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

// save is whole at once, as an editor's save by rename is.
func save(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(t, os.Rename(path+".new", path))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never came: %s", what)
		}
	}
}

// waitSettled waits for all work on a version to end.
func waitSettled(t *testing.T, s *Session, number int) (version Version) {
	t.Helper()
	eventually(t, fmt.Sprint("version ", number), func() (done bool) {
		s.locked(func() { done = s.current == nil && len(s.queue) == 0 && s.find(number) != nil })
		return done
	})
	for _, v := range s.Versions() {
		if v.Number == number {
			version = v
		}
	}
	return version
}

func needOpenCL(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("OpenCL compiles slowly")
	}
	if _, err := engine.Backends(t.Context(), engine.Config{Backends: []string{"opencl"}}); err != nil {
		testenv.Missing(t, "%v", err)
	}
}
