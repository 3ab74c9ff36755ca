package guest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

func TestEveryStarterIsRight(t *testing.T) {
	needPythonAndTime(t)
	ops := []string{kernelfile.Custom, "softmax:bf16", "rmsnorm:f16", "matmul:f64"}
	for i, op := range tensor.Ops() {
		if !strings.HasSuffix(op.Name, "-0") && !strings.HasSuffix(op.Name, "-2") && (testenv.Exhaustive() || i%3 == 0) {
			ops = append(ops, op.Name)
		}
	}
	for _, op := range ops {
		path := filepath.Join(t.TempDir(), "k.py")
		must(t, tuning.WriteStarter(op, path))
		t.Run(op, func(t *testing.T) { wantRight(t, path) })
	}
}

func TestExamples(t *testing.T) {
	needPythonAndTime(t)
	wantRight(t, docs+"examples/row_norms_numba.py")
	wantRight(t, docs+"examples/swiglu_torch.py")
	_, reply := wantRight(t, docs+"examples/matmul_triton.py", tensor.Shape{20, 40, 24})
	if reply.Device.Kind == tensor.CPU {
		t.Errorf("Triton ran on %+v", reply.Device)
	}
	wantAll(t, fmt.Sprint(reply.Process.Warnings), "autotune of matmul_kernel", "TILE=")
	const steps = docs + "tutorial/triton/softmax_"
	small := tensor.Shape{2, 200}
	if _, _, err := checked(t, steps+"1_wrong.py", brief().Config.Timeout, small); err == nil || !strings.Contains(err.Error(), "400 of 400 wrong") {
		t.Errorf("the tutorial's first step gave %v", err)
	}
	wantRight(t, steps+"2_masked.py", small)
	wantRight(t, steps+"3_fused.py", small)
}

func TestOutputsAreLearnedAtAnyShape(t *testing.T) {
	needPython(t)
	const reference = "(x.T @ x).ravel(), x[:, ::2].copy(), x.argmax(1), x.sum(), x[2:] > 0"
	path := write(t, "k.py", "WIDTH = 2**3\n# tensortop: size rows = 6, cols = WIDTH // 2\n# tensortop: in x f32[rows, cols]\n"+
		"# tensortop: require rows > 2 and cols > 0\n# tensortop: reference "+reference+"\n# tensortop: call "+reference+"\n")
	c, _ := wantRight(t, path)
	other, err := tensor.NewCase(c.Op, tensor.Shape{9, 5})
	must(t, err)
	var got []string
	for _, o := range other.Operands[1:] {
		got = append(got, fmt.Sprint(o.DType, []int(o.Shape)))
	}
	if want := []string{"f32[25]", "f32[9 3]", "i64[9]", "f32[]", "u8[7 5]"}; !slices.Equal(got, want) || c.Shape.String() != "6x4" {
		t.Errorf("%s has outputs %v at 9x5; want %v", c, got, want)
	}
}

func TestAShapeThatTheReferenceCannotTakeIsNoCaveat(t *testing.T) {
	needPythonAndTime(t)
	r := run(t, write(t, "k.py", own+"# tensortop: reference x[:4] * 2\n# tensortop: call x[:4] + x[:4]\n"), brief().Config)[0]
	if r.Status != engine.OK || len(r.Caveats) > 0 {
		t.Errorf("got %s with %q", r.Status, r.Caveats)
	}
}

func TestBuffersOfEveryRole(t *testing.T) {
	needPythonAndTime(t)
	wantRight(t, write(t, "k.py", `# tensortop: size n = 100
# tensortop: in x f32[n]
# tensortop: inout y f32[n]
# tensortop: scratch t f32[n]
# tensortop: call np.multiply(x, 2, out=t)
# tensortop: call y += t  # in place
# tensortop: reference y + 2 * x
`))
}

func TestPythonJudgesAndRacesC(t *testing.T) {
	needPythonAndTime(t)
	testenv.Program(t, "cc")
	inC := func(factor string) string {
		return "// tensortop: size n = 64\n// tensortop: in x f32[n]\n// tensortop: out y f32[n]\n// tensortop: reference ref.py\n" +
			"void run(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = " + factor + " * x[i]; }\n"
	}
	right := write(t, "k.c", inC("2"), "wrong.c", inC("3"), "ref.py", "def twice(x):\n    return x + x\n",
		"k.py", own+"# tensortop: reference ref.py\nimport time\ndef run(x):\n    time.sleep(0.001)\n    return 2 * x\n")
	wantFault(t, filepath.Join(filepath.Dir(right), "wrong.c"), protocol.Wrong, "scaled by 1.5")
	results := run(t, right, brief().Config)
	if len(results) != 2 || results[0].Status != engine.OK || results[1].Backend != "reference" || results[1].Latency == nil {
		t.Errorf("got %+v; want the kernel, and its reference timed", results)
	}
	if c := compare(t, right, filepath.Join(filepath.Dir(right), "k.py")); c.Verdict != engine.VerdictSlower || c.NewMS < 1 {
		t.Errorf("got %+v", c)
	}
}

func TestAnOldRevisionKeepsItsOwnModules(t *testing.T) {
	needPythonAndTime(t)
	const kernel = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nfrom parts.ops import clip\ndef run(x): return clip(x)\n"
	path := write(t, "k.py", kernel, "parts/ops.py", "import time\nfrom .delay import SECONDS\ndef clip(x):\n    time.sleep(SECONDS)\n    return x.clip(0)\n", "parts/delay.py", "SECONDS = 0.002\n")
	t.Chdir(filepath.Dir(path))
	for _, arguments := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm first"} {
		must(t, exec.Command(testenv.Program(t, "git"), strings.Fields(arguments)...).Run())
	}
	must(t, os.Remove("parts/delay.py"))
	writeIn(t, ".", "k.py", "# tensortop: op relu\n# tensortop: shape 64\n"+kernel, "parts/ops.py", "def clip(x): return x.clip(0)\n")
	if c := compare(t, "HEAD:k.py", "k.py"); c.Verdict != engine.VerdictFaster || c.OldMS < 2 || c.Backend != guest.NumPy {
		t.Errorf("got %+v", c)
	}
}

func TestTuneSetsAModulesConstant(t *testing.T) {
	needPythonAndTime(t)
	path := write(t, "k.py", relu(guest.NumPy, "import knobs\ntime.sleep(knobs.SECONDS)\nreturn np.maximum(x, 0)")+"# tensortop: tune WAIT = 4, 0\n",
		"knobs.py", "WAIT: int = 50\nSECONDS = WAIT / 1000\n")
	ranking, err := tuning.Tune(t.Context(), path, brief(), nil)
	if err != nil || ranking.Best["WAIT"] != "0" {
		t.Errorf("got %+v, %v", ranking, err)
	}
}

func TestTheLoopSurvivesEveryMistake(t *testing.T) {
	needPython(t)
	options := brief()
	monitor, err := engine.NewMonitor(nil, options.Config)
	must(t, err)
	defer monitor.Close()
	const clip = "def clip(x): return x.clip(0)\n"
	eventually(t, "NumPy on offer, and off", func() bool {
		return slices.ContainsFunc(monitor.Snapshot().Backends, func(b engine.BackendView) bool { return b.Name == guest.NumPy && !b.Enabled })
	})
	path := write(t, "k.py", relu(guest.NumPy, "import util\nreturn util.clip(x)"), "util.py", clip)
	session, err := tuning.Watch([]string{path}, options, tuning.Audience{Monitor: monitor})
	must(t, err)
	defer session.Close()
	settled := func(number int) (v tuning.Version) {
		eventually(t, fmt.Sprint("version ", number), func() bool {
			versions := session.Versions()
			v = versions[len(versions)-1]
			return v.Number >= number && v.Settled()
		})
		return v
	}
	running := func(backend string) bool {
		cases := monitor.Snapshot().Cases
		return len(cases) > 0 && slices.ContainsFunc(cases[0].Readings, func(r engine.Reading) bool { return r.Backend == backend && r.Status == engine.OK })
	}
	if v := settled(1); !v.Good() || v.Races[0].Old != guest.NumPy {
		t.Fatalf("the first version should race the library: %+v", v)
	}
	eventually(t, "the kernel and NumPy in the monitor", func() bool { return running(path) && running(guest.NumPy) })
	monitor.Enable(guest.NumPy, false)
	for i, c := range []struct {
		module string
		state  tuning.State
	}{{"def clip(", tuning.Unbuilt}, {"import os\ndef clip(x): os.abort()\n", tuning.Crashed}, {"def clip(x): return +x\n", tuning.Wrong}, {clip, tuning.Raced}} {
		writeIn(t, filepath.Dir(path), "util.py", c.module)
		if v := settled(i + 2); v.State != c.state || !v.Good() && !running(path) {
			t.Errorf("%q gave %+v", c.module, v)
		}
	}
}

func TestTheLibrariesAreBackEnds(t *testing.T) {
	needPythonAndTime(t)
	config := brief().Config
	config.Backends = []string{guest.Torch, guest.NumPy}
	var jobs []engine.Job
	for _, op := range tensor.Ops() {
		for _, dtype := range op.DTypes() {
			typed, err := op.As(dtype)
			must(t, err)
			c, err := tensor.NewCase(typed, op.Ragged[2])
			must(t, err)
			jobs = append(jobs, engine.Job{Case: c})
		}
	}
	for _, name := range config.Backends {
		w, err := client.Start(t.Context(), worker.TargetOf(worker.Builtin(name)), 1, config.Timeout)
		must(t, err)
		defer w.Close()
		for _, job := range jobs {
			c := job.Case
			_, err := w.Call(t.Context(), protocol.Request{Verb: protocol.Vary, Op: c.Op.Name, Shape: c.Shape, DType: c.DType(), Seed: 1}, client.Expectation{})
			lacks := c.DType() == tensor.TF32 || name == guest.NumPy && (c.Op.Name == "gelu" || c.DType() == tensor.BF16)
			if (err != nil) != lacks || lacks && protocol.FaultOf(err).Cause != protocol.Unsupported {
				t.Errorf("%s on %s: %v", c, name, err)
			}
		}
	}
	config.Backends = []string{"all"}
	rows, err := engine.Backends(t.Context(), config)
	if err != nil || slices.ContainsFunc(rows, func(row tensor.Availability) bool { return row.Backend == guest.NumPy }) {
		t.Errorf("all gave %+v, %v", rows, err)
	}
}

// The stand-in has no GPU's behaviour. It only takes the guest through the lines that a GPU would.
func TestTheGPUPath(t *testing.T) {
	python := needPythonAndTime(t)
	standIn, err := filepath.Abs("testdata/gpu")
	must(t, err)
	wrapper := write(t, "python", fmt.Sprintf("#!/bin/sh\nPYTHONDONTWRITEBYTECODE=1 PYTHONPATH='%s' exec '%s' \"$@\"\n", standIn, python))
	must(t, os.Chmod(wrapper, 0o700))
	t.Setenv(guest.PythonVariable, wrapper)

	into := relu(guest.Torch, "pass") + "# tensortop: call "
	_, reply := wantRight(t, write(t, "k.py", into+"torch.clamp_min(x, 0, out=y)\n"))
	if turn := reply.Turn; reply.Device.Kind != tensor.Software || len(turn.Device) == 0 || len(turn.Transfer) == 0 || *reply.Usage != (protocol.Usage{Allocated: 1 << 20, Reserved: 3 << 20, Peak: 2 << 20}) {
		t.Errorf("got %+v with %+v", reply, reply.Usage)
	}
	wantFault(t, write(t, "k.py", into+"y.as_strided([129], [1]).zero_()\n"), protocol.Wrong, "wrote past the end of y")
	wantRight(t, write(t, "k.py", kernelBench))
	for trick, leastMS := range map[string]float64{"other_stream += 0.005": 5, "idle = True": 0} {
		_, reply = wantRight(t, write(t, "k.py", relu(guest.Torch, "torch.cpu.stand_in."+trick+"\nreturn torch.relu(x)")))
		if turn := reply.Turn; len(turn.Device) > 0 || turn.Latency[0] < leastMS || !strings.Contains(turn.Warning, "another stream") {
			t.Errorf("work on another stream, as %s, gave %+v", trick, turn)
		}
	}
	config := brief().Config
	config.Cold = true
	returned := write(t, "k.py", relu(guest.Torch, "return torch.relu(x)"))
	if r := run(t, returned, config)[0]; r.Status != engine.OK || r.DeviceLatency == nil || r.LaunchMS == 0 || strings.Contains(fmt.Sprint(r.Warnings), "Python") {
		t.Errorf("got %+v", r)
	}
	c := compare(t, returned, write(t, "k.py", relu(guest.Torch, "time.sleep(0.002)\ntorch.cpu.synchronize()\nreturn torch.relu(x)")))
	if c.Verdict != engine.VerdictSlower || c.NewDeviceMS < 2 || c.NewLaunchMS < 2 || c.Backend != "torch-gpu:0" {
		t.Errorf("got %+v", c)
	}
	wantAll(t, fmt.Sprint(c.Warnings), "the device's time includes Python's: the call waits for the GPU")
	config.Backends = []string{"torch-gpu:1"}
	if _, _, err := engine.OpenKernelFile(t.Context(), returned, nil, config); err == nil || !strings.Contains(err.Error(), "torch-gpu:1 is absent") {
		t.Errorf("got %v", err)
	}
}

func TestHonestFilesAreTaken(t *testing.T) {
	needPythonAndTime(t)
	for name, source := range map[string]string{
		"relative imports": relu(guest.NumPy, "return np.maximum(x, ZERO * near.ONE)") + "from . import near\nfrom ..far import ZERO\n",
		"drawn weights":    own + "# tensortop: reference x * W\nimport random, numpy as np\nW = np.random.rand() + random.random()\ndef run(x): return W * x\n",
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(relu(guest.NumPy, "return np.maximum(x, \\\n0)"), "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			wantRight(t, write(t, "ops/k.py", source, "ops/near.py", "ONE = 1\n", "far.py", "ZERO = 0\n"))
		})
	}
}

func TestATimedReferenceIsOnlyAYardstick(t *testing.T) {
	needPythonAndTime(t)
	config := brief().Config
	wrong := run(t, write(t, "k.py", own+"# tensortop: out y f32[n]\n# tensortop: reference x + x\n# tensortop: call 3 * x\n"), config)
	if advice := engine.Recommend(wrong, config); wrong[1].Latency == nil || len(advice) > 0 {
		t.Errorf("a wrong kernel gave %+v, and the advice %+v", wrong, advice)
	}
	saved := runs.New(wrong, config, "")
	if comparisons, _ := runs.Compare(saved, saved, 0.01); len(comparisons) != 1 {
		t.Errorf("got %+v; want the kernel alone", comparisons)
	}
	inPlace := run(t, write(t, "k.py", own+"# tensortop: reference np.add(x, x, out=x)\n# tensortop: call 2 * x\n"), config)
	if inPlace[0].Status != engine.OK || inPlace[1].Status != engine.Unsupported {
		t.Errorf("a reference that works in place gave %+v", inPlace)
	}
}

func TestASlowInterpreterIsNoHang(t *testing.T) {
	needPythonAndTime(t)
	job, err := open(t, write(t, "k.py", relu("triton", "time.sleep(9 * (x.shape == (8, 32)))\nreturn x.relu()")))
	must(t, err)
	caveats, err := schedule.FindCaveats(t.Context(), *job.Contender, job.Case, schedule.Config{Timeout: 300 * time.Millisecond})
	if err != nil || len(caveats) > 0 {
		t.Errorf("got %q, %v", caveats, err)
	}
}
