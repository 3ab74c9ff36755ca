package engine

import (
	"runtime"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func TestAOneThreadKernelIsJudgedAgainstOneCore(t *testing.T) {
	testenv.Long(t, "it measures two roofs")
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("it needs two cores")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	m := startMonitor(t, "cpu,go", "matmul:256")
	s := until(t, m, "cpu under the whole roof, and go under one core's", func(s Snapshot) bool {
		m.MeasureRoofs()
		threaded, plain := s.Cases[0].Readings[0].Placement, s.Cases[0].Readings[1].Placement
		return threaded != nil && plain != nil && !threaded.OneCore && plain.OneCore
	})
	threaded, plain := s.Cases[0].Readings[0].Placement, s.Cases[0].Readings[1].Placement
	if whole := s.Backends[0].Roof; threaded.Roof != whole || plain.Roof == whole || plain.Peak != plain.Roof.GFLOPS {
		t.Errorf("under %+v, cpu stands at %+v and go at %+v", whole, threaded, plain)
	}
}
