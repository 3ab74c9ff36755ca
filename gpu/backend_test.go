package gpu

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

var (
	_ tensor.Sensor    = (*Backend)(nil)
	_ tensor.RoofMeter = (*Backend)(nil)
)

// onBothAPIs runs body on PoCL and on the fake CUDA driver.
func onBothAPIs(t *testing.T, body func(*testing.T, *Backend)) {
	t.Helper()
	t.Run("opencl", func(t *testing.T) { withPoCL(t, func(b *Backend) { body(t, b) }) })
	t.Run("cuda", func(t *testing.T) { withFakeCUDA(t, func() { body(t, open(t, "cuda:0")) }) })
}

func TestKernelsShareATensorsBuffer(t *testing.T) {
	onBothAPIs(t, func(t *testing.T, b *Backend) {
		pool := new(check.Pool)
		relu, tanh := newHarness(t, pool, "relu:20000"), newHarness(t, pool, "tanh:20000")
		first, second := prepared(t, b, relu), prepared(t, b, tanh)
		if len(b.mirrors) != 3 {
			t.Errorf("one input and two outputs have %d buffers", len(b.mirrors))
		}
		if got := first.Reserved(); got != 2*(80000+2*guardBytes) {
			t.Errorf("Reserved = %d", got)
		}
		must(t, first.Close())
		must(t, tanh.Recheck(second, check.Rules{}))
		must(t, second.Close())
		if len(b.mirrors) != 0 {
			t.Errorf("%d buffers are left", len(b.mirrors))
		}
	})
}

// A call has a time limit, and a build has none.
func TestPrepareFinishesPoCLsBuild(t *testing.T) {
	isolated(t, func() []string { return []string{"POCL_CACHE_DIR=" + t.TempDir()} }, func() {
		k, err := open(t, "opencl:"+poclIndex(t)).Prepare(backendtest.Problem("relu:8"))
		must(t, err)
		must(t, k.Close())
		built, err := filepath.Glob(filepath.Join(os.Getenv("POCL_CACHE_DIR"), "*", "*", "activation", "*", "activation.so"))
		if err != nil || len(built) == 0 {
			t.Errorf("PoCL's cache has no machine code (%v)", err)
		}
	})
}

func TestAZeroCaseIsUnsupported(t *testing.T) {
	onBothAPIs(t, func(t *testing.T, b *Backend) {
		if err := b.Supports(tensor.Case{}); !errors.Is(err, tensor.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	})
}

func TestTimingAndRoof(t *testing.T) {
	onBothAPIs(t, func(t *testing.T, b *Backend) {
		b.info.Cache = 256 << 10
		// An empty case launches nothing, which must not discredit the clock.
		_, err := prepared(t, b, newHarness(t, new(check.Pool), "relu:0")).DeviceTime(1)
		must(t, err)
		harness := newHarness(t, new(check.Pool), "relu:20000")
		k := prepared(t, b, harness)
		must(t, k.Evict())
		if took, err := k.DeviceTime(3); err != nil || took <= 0 {
			t.Errorf("DeviceTime = %v, %v", took, err)
		}
		allocations := testing.AllocsPerRun(20, func() {
			_, err := k.DeviceTime(3)
			must(t, errors.Join(err, k.Upload(tensor.In), k.Run(2), k.Download(tensor.Out)))
		})
		if allocations > 0 && !raceDetector {
			t.Errorf("the timed loop makes %v allocations", allocations)
		}
		must(t, harness.Recheck(k, check.Rules{}))
		if testing.Short() {
			return
		}
		roof, err := b.MeasureRoof()
		if err != nil || roof.GFLOPS <= 0 || len(roof.Levels) != 2 || roof.Levels[0].Capacity != b.info.Cache || min(roof.Levels[0].GBPerSec, roof.Levels[1].GBPerSec) <= 0 {
			t.Errorf("MeasureRoof = %+v, %v", roof, err)
		}
	})
}

func TestBadNames(t *testing.T) {
	for name, words := range map[string]string{"cude:0": "did you mean cuda?", "cuda:x": "number", "cuda:-1": "number", "opencl:": "number"} {
		_, err := Open(name, 0)
		wantError(t, err, words)
	}
}

func TestNoOpenCLDriver(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux's loader can be given an empty list of drivers")
	}
	isolated(t, func() []string { return []string{"OCL_ICD_VENDORS=" + t.TempDir(), "OCL_ICD_FILENAMES="} }, func() {
		wantAbsent(t, "opencl", "no OpenCL", "pocl-opencl-icd", true)
	})
}

func TestSmallOpenCLDevice(t *testing.T) {
	withPoCL(t, func(b *Backend) {
		if err := b.Supports(backendtest.Case("relu:1e9")); !errors.Is(err, tensor.ErrOutOfMemory) || !strings.Contains(err.Error(), "one buffer needs 3.73 GiB") {
			t.Errorf("got %v", err)
		}
		_, err := b.PrepareHost(nil, nil, nil)
		if !errors.Is(err, tensor.ErrUnsupported) {
			t.Errorf("a host function: got %v", err)
		}
	}, "POCL_MEMORY_LIMIT=1")
}

func TestThreadsLimitPoCL(t *testing.T) {
	isolated(t, func() []string { return nil }, func() {
		if b, err := Open("opencl", 1); err == nil {
			must(t, b.Close())
		}
		if got := open(t, "opencl:"+poclIndex(t)).Device().Threads; got != 1 {
			t.Errorf("PoCL has %d threads", got)
		}
	})
}
