package cli

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func TestCtrlCPrintsAndSavesWhatWasMeasured(t *testing.T) {
	inSandbox(t)
	cmd := asProcess(t, "run", "paths", "-b", "go", "--min-time=300ms", "--iters=1", "--save=cut", "--format=json")
	var stdout strings.Builder
	cmd.Stdout = &stdout
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "2/16 ") {
			break
		}
	}
	_ = cmd.Process.Signal(os.Interrupt) // the exit code shows whether it arrived
	rest, _ := io.ReadAll(stderr)
	_ = cmd.Wait()
	run := outcome{t, cmd.Args, cmd.ProcessState.ExitCode(), stdout.String(), string(rest)}.expect(exitInterrupted, "Saved").run()
	if !run.Interrupted || !strings.HasPrefix(statuses(run), "matmul:64x64x64 go ok") || len(run.Results) == 16 {
		t.Error(statuses(run))
	}
	tensortop(t, "show", "cut").expect(exitOK, "interrupted", "matmul:64x64x64")
}

// A limit on file size stands in for a disk that fills: the probe fits, and the run does not.
func TestAFullDiskDamagesNoRun(t *testing.T) {
	shell := testenv.Program(t, "sh")
	inSandbox(t)
	briefRun(t, "relu:8 --save a --label intact").expect(exitOK)
	cmd := asProcess(t, "run", "relu:8", "-b", "go", "--min-time=0", "--iters=10000", "--save=a", "--force")
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f 20; exec "$@"`, "sh"}, cmd.Args...)
	out, _ := cmd.CombinedOutput()
	outcome{t, cmd.Args, cmd.ProcessState.ExitCode(), string(out), ""}.expect(exitFailed, "p50", "cannot save", "file too large")
	tensortop(t, "show", "a").expect(exitOK, "intact")
	if files, _ := os.ReadDir("data/tensortop/runs"); len(files) != 1 {
		t.Errorf("it left %v", files)
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		testenv.Missing(t, "%v", err)
	}
	defer func() { _ = full.Close() }()
	if code := Main(t.Context(), []string{"show", "a"}, full, io.Discard); code != exitFailed {
		t.Errorf("output that was lost gave exit %d", code)
	}
}

func TestWithNoHomeMeasuringStillWorks(t *testing.T) {
	inSandbox(t)
	for _, name := range []string{"HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	briefRun(t, "relu:8 --save a").expect(exitFailed, "no home folder")
	briefRun(t, "relu:8 --save a.json").expect(exitOK, "Saved a.json")
	tensortop(t, "history").expect(exitOK, "no home folder")
}

// BenchmarkReduceSuiteMemory reports the peak resident memory of the cpu
// worker, which is the largest process of the run.
func BenchmarkReduceSuiteMemory(b *testing.B) {
	const inputMiB = 512
	var peakMiB float64
	for b.Loop() {
		cmd := asProcess(b, "run", "reduce", "--backend=cpu")
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		peakMiB = max(peakMiB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
	b.ReportMetric(peakMiB, "peak-MiB")
	b.ReportMetric(peakMiB/inputMiB, "x-input")
}
