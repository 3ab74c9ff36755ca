package gpu

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/tensor"
)

func wantAbsent(t *testing.T, family, reason, fix string, noDriver bool) {
	t.Helper()
	rows := List(family)
	if row := rows[0]; len(rows) != 1 || row.Found || row.Backend != family || row.NoDriver != noDriver ||
		!strings.Contains(row.Reason, reason) || !strings.Contains(row.Fix, fix) {
		t.Errorf("List = %+v, want one row with %q and %q", rows, reason, fix)
	}
	_, err := Open(family+":0", 0)
	wantError(t, err, reason, fix)
}

func TestEachAbsenceOfCUDAHasItsOwnWords(t *testing.T) {
	for name, c := range map[string]struct{ variable, reason, fix string }{
		"hidden":   {"CUDA_VISIBLE_DEVICES=", "CUDA_VISIBLE_DEVICES", "unset it"},
		"old":      {"FAKE_CUDA_VERSION=11080", "too old: it is for CUDA 11.8", "525 or later"},
		"mismatch": {"FAKE_CUDA_FAIL=cuInit=803", "different versions", "reboot"},
		"fabric":   {"FAKE_CUDA_FAIL=cuInit=802", "not ready", "fabricmanager"},
		"unknown":  {"FAKE_CUDA_FAIL=cuInit=999", "CUDA_ERROR_UNKNOWN", "nvidia-smi"},
	} {
		t.Run(name, func(t *testing.T) {
			withFakeCUDA(t, func() { wantAbsent(t, "cuda", c.reason, c.fix, false) }, c.variable)
		})
	}
	t.Run("no_card", func(t *testing.T) {
		withFakeCUDA(t, func() {
			must(t, os.Unsetenv("CUDA_VISIBLE_DEVICES"))
			wantAbsent(t, "cublas", "found no card", "--gpus all", false)
		}, "FAKE_CUDA_CARDS=0")
	})
	t.Run("stub", func(t *testing.T) {
		isolated(t, func() []string { return []string{"LD_LIBRARY_PATH=" + cudatest.Stub(t)} }, func() {
			wantAbsent(t, "cuda", "stub", "LD_LIBRARY_PATH", false)
		})
	})
}

func TestTwoCardsSideBySide(t *testing.T) {
	withFakeCUDA(t, func() {
		rows := List("cuda")
		want := tensor.Device{Name: "Fake card 2 (tests only)", Kind: tensor.GPU, Detail: "CUDA 13.0, sm_90", ID: "0000:3d:00.0", Memory: 4 << 30}
		if len(rows) != 2 || rows[0].Device != want || rows[1].Backend != "cuda:1" {
			t.Fatalf("List = %+v", rows)
		}
		if library := List("cublas")[0].Device; library.ID != want.ID || library.Detail != "cuBLAS 13.1.2" {
			t.Errorf("cublas:0 is %+v", library)
		}
		_, err := Open("cuda:2", 0)
		wantError(t, err, "the last device is cuda:1")

		first, second, pool := open(t, "cuda:0"), open(t, "cuda:1"), new(check.Pool)
		harness := newHarness(t, pool, "relu:100")
		k := prepared(t, first, harness)
		prepared(t, second, harness)
		must(t, harness.Recheck(k, check.Rules{}))
		// The fake's temperature is its PCI bus.
		if a, b := *first.Telemetry().Celsius, *second.Telemetry().Celsius; a != 0x3d || b != 0x3b {
			t.Errorf("the readings came from buses %v and %v", a, b)
		}
	}, "FAKE_CUDA_CARDS=3", "CUDA_VISIBLE_DEVICES=2,0")
}

func TestTelemetry(t *testing.T) {
	withFakeCUDA(t, func() {
		b := open(t, "cuda")
		want := tensor.Telemetry{MemoryUsed: new(int64(1 << 30)), MemoryTotal: new(int64(4 << 30)),
			Utilisation: new(87.0), ClockMHz: new(1755.0), Celsius: new(59.0), Watts: new(312.5)}
		if got := b.Telemetry(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
		for mask, words := range map[string]string{"3": "", "4": "power limit", "8": "hardware slowdown", "72": "temperature", "160": "power limit, temperature"} {
			must(t, os.Setenv("FAKE_CUDA_THROTTLE", mask))
			if got := b.Telemetry().Throttled; got != words {
				t.Errorf("mask %s reads %q, want %q", mask, got, words)
			}
		}
		must(t, os.Setenv("FAKE_CUDA_SLICES", "2"))
		if got := b.Telemetry(); *got.MemoryTotal != 4<<30 || *got.MemoryUsed >= 1<<30 {
			t.Errorf("a MIG slice has %d of %d bytes in use", *got.MemoryUsed, *got.MemoryTotal)
		}
		must(t, os.Setenv("FAKE_CUDA_FAIL", "nvmlDeviceGetPowerUsage=3"))
		if got := b.Telemetry(); got.Watts != nil || got.Celsius == nil {
			t.Errorf("with no power reading: %+v", got)
		}
		must(t, os.Setenv("FAKE_CUDA_FAIL", "nvmlInit_v2=9"))
		if got := open(t, "cuda").Telemetry(); got.Celsius != nil || *got.MemoryTotal != 4<<30 {
			t.Errorf("with no NVML: %+v", got)
		}
	})
}

func TestTheLaunchGapStaysOffTheClock(t *testing.T) {
	const gap = time.Hour
	withFakeCUDA(t, func() {
		b := open(t, "cuda")
		harness := newHarness(t, new(check.Pool), "relu:8")
		k := prepared(t, b, harness)
		for _, calls := range []int{1, 50} {
			if took, err := k.DeviceTime(calls); err != nil || took <= 0 || took >= gap {
				t.Errorf("%d calls took %v, %v", calls, took, err)
			}
		}
		// More calls than the driver's queue holds must not wait on the held stream for ever.
		_, err := k.DeviceTime(1100)
		must(t, err)

		host, err := b.PrepareHost(harness.Problem, nil, func([]uintptr) error { return nil })
		must(t, err)
		if took, err := host.DeviceTime(1); err != nil || took < gap {
			t.Errorf("a host function may sync, so its stream must not be held; it took %v, %v", took, err)
		}
		must(t, host.Close())
	}, fmt.Sprintf("FAKE_CUDA_LAUNCH_GAP_NS=%d", gap))
}

func TestOutOfMemory(t *testing.T) {
	withFakeCUDA(t, func() {
		b, pool := open(t, "cuda"), new(check.Pool)
		for _, written := range []string{"relu:1e6", "relu:3e6"} {
			if err := b.Supports(backendtest.Case(written)); !errors.Is(err, tensor.ErrOutOfMemory) {
				t.Errorf("%s: got %v", written, err)
			}
		}
		harness := newHarness(t, pool, "relu:300000")
		k := prepared(t, b, harness)
		_, err := b.Prepare(newHarness(t, pool, "relu:250000").Problem)
		if wantError(t, err, "needs 977 KiB", "of the card's 4.00 MiB is free", "smaller shape"); !errors.Is(err, tensor.ErrOutOfMemory) {
			t.Errorf("got %v", err)
		}
		must(t, harness.Recheck(k, check.Rules{}))
	}, "FAKE_CUDA_MEMORY=4194304")
}

// The driver refuses to copy a range of which only a part is pinned.
func TestTensorsThatOverlap(t *testing.T) {
	withFakeCUDA(t, func() {
		const n, shift = 40001, 1000
		whole := tensor.New(tensor.F32, n+shift)
		x, err := tensor.Wrap(tensor.F32, tensor.Shape{n}, whole.Bytes()[:4*n])
		must(t, err)
		y, err := tensor.Wrap(tensor.F32, tensor.Shape{n}, whole.Bytes()[4*shift:])
		must(t, err)
		b := open(t, "cuda")
		// The first kernel pins x, so the second uploads the half-pinned one.
		for _, tensors := range [][]*tensor.Tensor{{x, y}, {y, x}} {
			k, err := b.Prepare(&tensor.Problem{Case: backendtest.Case(fmt.Sprint("relu:", n)), Tensors: tensors})
			must(t, err)
			t.Cleanup(func() { must(t, k.Close()) })
			for i := range n {
				tensors[0].F32()[i] = float32(i)
			}
			device := k.(tensor.DeviceKernel)
			must(t, errors.Join(device.Upload(tensor.In), device.Run(1), device.Download(tensor.Out)))
			for i, got := range tensors[1].F32() {
				if got != float32(i) {
					t.Fatalf("element %d is %v", i, got)
				}
			}
		}
	})
}

func TestPoisonedContext(t *testing.T) {
	withFakeCUDA(t, func() {
		k := prepared(t, open(t, "cuda"), newHarness(t, new(check.Pool), "relu:8"))
		for status, lost := range map[int]bool{700: true, 702: true, 710: true, 714: true, 715: true, 716: true, 717: true, 718: true, 719: true, 721: true, 810: true, 911: true, 701: false, 1: false} {
			must(t, os.Setenv("FAKE_CUDA_FAIL", fmt.Sprint("cuCtxSynchronize=", status)))
			if err := k.Run(1); err == nil || errors.Is(err, tensor.ErrDeviceLost) != lost {
				t.Errorf("status %d: got %v", status, err)
			}
		}
		must(t, os.Unsetenv("FAKE_CUDA_FAIL"))
	})
}

// Whichever call fails, the error comes out, and what was taken before it is given back.
func TestFailuresLeakNothing(t *testing.T) {
	withFakeCUDA(t, func() {
		harness := newHarness(t, new(check.Pool), "reduce-argmin-0:40000")
		for _, function := range []string{"cuEventCreate", "cuMemAlloc_v2", "cuMemHostGetDevicePointer_v2", "cuModuleLoadDataEx", "cuModuleGetFunction", "cuMemsetD32_v2"} {
			for from := 1; ; from++ {
				must(t, os.Setenv("FAKE_CUDA_FAIL", fmt.Sprintf("%s=999@%d", function, from)))
				b, err := Open("cuda", 0)
				if err == nil {
					var k tensor.Kernel
					if k, err = b.Prepare(harness.Problem); err == nil {
						must(t, k.Close())
					}
					must(t, b.Close())
				}
				if err == nil && from > 1 {
					break
				}
				if wantError(t, err, "CUDA_ERROR_UNKNOWN"); t.Failed() {
					t.Fatalf("failing %s from call %d", function, from)
				}
			}
		}
	})
}

func TestDriverTooOldForThePTX(t *testing.T) {
	withFakeCUDA(t, func() {
		_, err := Open("cuda", 0)
		wantError(t, err, "too old", "update it")
	}, "FAKE_CUDA_FAIL=cuModuleLoadDataEx=222")
}

func TestHostFunction(t *testing.T) {
	withFakeCUDA(t, func() {
		harness := newHarness(t, new(check.Pool), "relu:8")
		var seen []uintptr
		refusal := errors.New("refused")
		k, err := open(t, "cuda").PrepareHost(harness.Problem, []Scratch{{"t", 16}}, func(pointers []uintptr) error {
			seen = pointers
			return refusal
		})
		must(t, err)
		if err := k.Run(1); !errors.Is(err, refusal) {
			t.Errorf("got %v", err)
		}
		own := k.(*kernel)
		if want := []uintptr{own.operands[0].Handle(), own.operands[1].Handle(), own.scratch[0].Handle()}; !reflect.DeepEqual(seen, want) {
			t.Errorf("got pointers %x, want %x", seen, want)
		}
		must(t, k.Close())
	})
}
