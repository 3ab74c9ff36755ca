package gpu

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/metaltest"
	"github.com/tensortop/tensortop/internal/testenv"
)

// linked is the path of the binary, once a test has asked for it.
var linked string

var linkOnce = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "tensortop-test-")
	if err != nil {
		return nil, err
	}
	linked = filepath.Join(dir, "tensortop")
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", linked, "..").CombinedOutput()
})

func TestMain(m *testing.M) {
	m.Run()
	if linked != "" {
		_ = os.RemoveAll(filepath.Dir(linked))
	}
}

func builtBinary(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("builds the binary")
	}
	testenv.Program(t, "go")
	if output, err := linkOnce(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return linked
}

// The script for a real card drives the real binary, so on the fake driver it
// also tries every command from end to end.
func TestTheBinaryOnCUDA(t *testing.T) {
	t.Parallel()
	binary, fake, dir := builtBinary(t), cudatest.Fake(t), t.TempDir()
	expect := func(variable string, code int, words string, args ...string) {
		t.Helper()
		command := exec.Command(args[0], args[1:]...)
		command.Env = append(os.Environ(), "LD_LIBRARY_PATH="+fake, "CUDA_VISIBLE_DEVICES=0", "OCL_ICD_VENDORS="+t.TempDir(),
			"XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir, variable)
		output, _ := command.CombinedOutput() // The exit code tells.
		if got := command.ProcessState.ExitCode(); got != code || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), words) {
			t.Errorf("%v with %s: exit %d, want %d and %q\n%s", args[1:], variable, got, code, words, output)
		}
	}
	run := []string{binary, "run", "--backend=cuda", "--min-time=0", "--iters=20"}
	stub := "LD_LIBRARY_PATH=" + cudatest.Stub(t)
	expect(stub, 0, "stub", binary, "devices")
	expect(stub, 2, "stub", append(run, "relu:8")...)
	expect("FAKE_CUDA_MEMORY=4000000", 2, "smaller shape", append(run, "relu:1e6")...)
	expect("FAKE_CUDA_FAIL=cuLaunchKernel=700", 3, "out of bounds", append(run, "relu:8")...)
	expect("FAKE_CUDA_THROTTLE=4", 0, "power limit", append(run, "relu:8")...)
	expect("FAKE_CUDA_CAPABILITY=80", 0, "no tensor cores: they need K and N", append(run, "matmul:7:f16")...)
	if !testenv.Exhaustive() {
		return // the script starts the binary dozens of times
	}
	python, words := testenv.Program(t, "python3"), "compare-crashing: ok"
	// With PyTorch, the script starts the binary once more for each op.
	if withTorch := os.Getenv("TENSORTOP_TEST_TORCH"); withTorch != "" {
		python, words = withTorch, "answers-cuda0: ok"
	}
	expect("FAKE_CUDA_CARDS=1", 0, words, python, "-B", "realcard.py", binary, "--small", "--out", filepath.Join(dir, "results"))

	// Each stand-in for compute-sanitizer runs the program unless it exits first, and prints reports by a rule.
	const sanitize = `import sys, pathlib, realcard
trial = realcard.Trial(sys.argv[1], pathlib.Path(sys.argv[2]), small=True)
realcard.SMALL_CASES = ["transpose:3x5"]
realcard.sanitize(trial)
sys.exit(trial.failed)`
	const report = `echo "Invalid __global__ write; Race reported"`
	for _, c := range []struct {
		rule  string
		code  int
		words string
	}{
		{`case "$*" in *.cu) ` + report + `;; esac`, 0, "racecheck: ok"},
		{`exit 0`, 1, "memcheck-planted-bug: FAILED"},
		{`case "$*" in *.cu) ` + report + `;; esac; exit 0`, 1, `no "1 ok"`},
		{report + `; case "$*" in *.cu) exit 0;; esac`, 1, "racecheck: FAILED"},
	} {
		tools := t.TempDir()
		script := "#!/bin/sh\n" + c.rule + "\nwhile [ \"${1#--}\" != \"$1\" ]; do shift 2; done\nexec \"$@\"\n"
		if err := os.WriteFile(filepath.Join(tools, "compute-sanitizer"), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
		expect("PATH="+tools+":"+os.Getenv("PATH"), c.code, c.words, testenv.Program(t, "python3"), "-B", "-c", sanitize, binary, tools)
	}
}

// The script's Mac form tries the commands from end to end.
func TestTheBinaryOnMetal(t *testing.T) {
	t.Parallel()
	fake, binary, dir := metaltest.Fake(t), builtBinary(t), t.TempDir()
	command := exec.Command(testenv.Program(t, "python3"), "-B", "realcard.py", binary, "--small", "--out", dir)
	command.Env = append(os.Environ(), "LD_LIBRARY_PATH="+fake, "FAKE_METAL_MEMORY=16000000", "OCL_ICD_VENDORS="+t.TempDir(),
		"XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir)
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "compare-overrunning: ok") {
		t.Errorf("%v\n%s", err, output)
	}
}
