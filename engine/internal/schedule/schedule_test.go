package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/tensor"
)

func casesOf(names ...string) (cases []tensor.Case) {
	for _, name := range names {
		cases = append(cases, backendtest.Case(name))
	}
	return cases
}

// newLive starts no worker: the test answers each request itself.
func newLive(t *testing.T, memory int64, cases ...string) *Live {
	t.Helper()
	l := NewLive(Config{Backends: []string{"cpu,go"}, Window: time.Second}, memoryStore{})
	if err := errors.Join(l.Found(backends.Portable(1)), l.SetCases(casesOf(cases...), memory)); err != nil {
		t.Fatal(err)
	}
	l.Arrange()
	return l
}

func TestTheSelectedCaseGetsHalfTheTimeAndASlowBackendOnlyItsShare(t *testing.T) {
	l := newLive(t, 1<<30, "relu:1", "relu:2", "relu:3", "relu:4")
	spent, total := map[string]time.Duration{}, time.Duration(0)
	for total < time.Hour {
		p, _ := l.Next(t.Context())
		p.request.Verb = protocol.Turn
		p.took = map[string]time.Duration{"cpu": TurnLength, "go": 400 * time.Millisecond}[p.backend.Name()]
		l.Complete(p)
		spent[p.task.key+p.backend.Name()] += p.took
		total += p.took
	}
	for task, want := range map[string]float64{"relu:1cpu": 0.25, "relu:1go": 0.25, "relu:3cpu": 0.5 / 6, "relu:4go": 0.5 / 6} {
		if share := float64(spent[task]) / float64(total); share < 0.98*want || share > 1.02*want {
			t.Errorf("%s had %.3f of the time, want %.3f", task, share, want)
		}
	}
}

func TestOverTheBudgetTheSelectedCaseRunsAndOthersPark(t *testing.T) {
	l := newLive(t, 1300<<20, "relu:64Mi", "reduce-sum-0", "reduce-argmin-1")
	parked := func() (names []string) {
		for b, task := range l.byPriority {
			if r, _ := b.Reading(task.Case); r.Parked {
				names = append(names, task.Case.Op.Name)
			}
		}
		return slices.Compact(names)
	}
	if got := parked(); !slices.Equal(got, []string{"reduce-sum-0", "reduce-argmin-1"}) {
		t.Errorf("parked %v", got)
	}
	l.Select(backendtest.Case("reduce-sum-0"))
	l.Arrange()
	if got := parked(); !slices.Equal(got, []string{"relu"}) {
		t.Errorf("with the reductions sharing an input, parked %v", got)
	}
}

func TestARequestCutShortByClosingIsNoFailure(t *testing.T) {
	l := newLive(t, 1<<30, "relu:1")
	ctx, cancel := context.WithCancel(t.Context())
	p, _ := l.Next(ctx)
	cancel()
	p.err = ctx.Err()
	l.Complete(p)
	if r, _ := p.backend.Reading(p.task.Case); r.Fault != nil {
		t.Errorf("got %v", r.Fault)
	}
}

func TestBackendsThatDoNotFitTogetherGoOneAfterAnother(t *testing.T) {
	rows := []tensor.Availability{{Backend: "cpu"}, {Backend: "go"}, {Backend: "opencl:0", Device: tensor.Device{Kind: tensor.Software}}}
	s := NewRunnerSet(rows, Config{}, 1200<<20)
	if groups := s.groups(s.tasksFor(Job{Case: backendtest.Case("reduce-sum-0")})); len(groups) != 2 || len(groups[0]) != 2 {
		t.Errorf("512 MiB each, doubled on a software device, gave %v", groups)
	}
	tasks := s.tasksFor(Job{Case: backendtest.Case("reduce-sum-0:8192x512x64")})
	if groups := s.groups(tasks); len(groups) != 2 || !tasks[2].stoppedBy(protocol.NoMemory) {
		t.Errorf("1 GiB each gave %v, and the software device %v", groups, tasks[2].fault)
	}
}

func TestAGPUThatSharesTheHostsMemoryHoldsASecondCopy(t *testing.T) {
	c := backendtest.Case("reduce-sum-0") // 512 MiB
	if err := Fits(c, tensor.Device{Kind: tensor.GPU}, 800<<20); err != nil {
		t.Errorf("with memory of its own: %v", err)
	}
	if err := Fits(c, tensor.Device{Kind: tensor.GPU, Unified: true}, 800<<20); err == nil || !strings.Contains(err.Error(), "GiB of memory") {
		t.Errorf("with the host's: %v", err)
	}
}

func TestThrottlingKeepsTheNumbersAndWarns(t *testing.T) {
	throttled := &task{Job: Job{Case: backendtest.Case("relu:4")}, runner: builtinRunner(tensor.Availability{Backend: "cuda:0"})}
	reply := protocol.Reply{Telemetry: &tensor.Telemetry{Throttled: "too hot"}}
	reply.Turn.Latency = []float64{100, 100}
	throttled.recordTurn(reply, 0)
	if o := throttled.outcome(); o.Latency.P50 != 100 || len(o.Warnings) != 1 || !strings.Contains(o.Warnings[0], "too hot") {
		t.Errorf("got %+v", o)
	}
}
