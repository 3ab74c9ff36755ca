package gpu

import (
	"flag"
	"runtime"
	"testing"
	"time"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

var benchDevice = flag.String("device", "opencl:0", "the back end that benchmarks open")

// BenchmarkOps reports device time, for work on the kernels and their tuning.
func BenchmarkOps(b *testing.B) {
	for _, op := range tensor.Ops() {
		b.Run(op.Name, func(b *testing.B) {
			runtime.LockOSThread()
			backend, err := Open(*benchDevice, 0)
			if err != nil {
				b.Skip(err)
			}
			rig, err := new(check.Pool).Rig(backendtest.Case(op.Name), check.Setup{Seed: 1})
			must(b, err)
			defer rig.Close()
			k, err := backend.Prepare(rig.Problem)
			must(b, err)
			must(b, rig.Replay(k, check.Rules{}))
			best := time.Hour
			for b.Loop() {
				took, err := k.(tensor.DeviceKernel).DeviceTime(1)
				must(b, err)
				best = min(best, took)
			}
			b.ReportMetric(float64(best), "ns/op")
			b.ReportMetric(rig.FLOPs/float64(best), "GFLOP/s")
			b.ReportMetric(float64(rig.Traffic())/float64(best), "GB/s")
			must(b, k.Close())
			must(b, backend.Close())
		})
	}
}
