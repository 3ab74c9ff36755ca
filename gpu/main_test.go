package gpu

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

const childVariable = "TENSORTOP_TEST_GPU_CHILD"

// isolated runs body in a process of its own, with more variables. Drivers read
// theirs once, a fault lasts for good, and PoCL takes over signal handlers.
func isolated(t *testing.T, variables func() []string, body func()) {
	t.Helper()
	if os.Getenv(childVariable) == t.Name() {
		runtime.LockOSThread()
		body()
		return
	}
	t.Parallel()
	args := []string{"-test.v", "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"}
	if testing.Short() {
		args = append(args, "-test.short")
	}
	child := exec.Command(os.Args[0], args...)
	child.Env = append(append(os.Environ(), childVariable+"="+t.Name()), variables()...)
	output, err := child.CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(output), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" "):
		t.Fatalf("%v\n%s", err, output)
	}
}

// withFakeCUDA runs body where the fake driver is the one that loads.
func withFakeCUDA(t *testing.T, body func(), variables ...string) {
	t.Helper()
	isolated(t, func() []string {
		return append([]string{"LD_LIBRARY_PATH=" + cudatest.Fake(t), "CUDA_VISIBLE_DEVICES=0,1"}, variables...)
	}, body)
}

// withPoCL runs body on PoCL. Its cache of builds is the usual one, which tests share and later runs keep.
func withPoCL(t *testing.T, body func(*Backend), variables ...string) {
	t.Helper()
	isolated(t, func() []string { return variables }, func() {
		body(open(t, "opencl:"+poclIndex(t)))
	})
}

func poclIndex(t *testing.T) string {
	t.Helper()
	for _, row := range List("opencl") {
		if row.Device.Detail == "Portable Computing Language" && row.Device.Kind == tensor.Software {
			return strings.TrimPrefix(row.Backend, "opencl:")
		}
	}
	testenv.Missing(t, "PoCL is not installed")
	return ""
}

// open also checks that closing works, which on the fake driver shows that nothing leaked.
func open(t *testing.T, name string) *Backend {
	t.Helper()
	b, err := Open(name, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one that says %q", err, word)
		}
	}
}

func newHarness(t *testing.T, pool *check.Pool, written string) *check.Harness {
	t.Helper()
	harness, err := pool.NewHarness(backendtest.Case(written), check.Setup{Seed: 1<<40 + 7})
	must(t, err)
	t.Cleanup(harness.Close)
	return harness
}

// prepared returns a built-in kernel that has passed its check.
func prepared(t *testing.T, b *Backend, harness *check.Harness) tensor.DeviceKernel {
	t.Helper()
	k, err := b.Prepare(harness.Problem)
	must(t, err)
	t.Cleanup(func() { must(t, k.Close()) })
	must(t, harness.Check(k, check.Rules{}))
	return k.(tensor.DeviceKernel)
}
