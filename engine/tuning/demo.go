package tuning

import (
	"context"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/demo"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/tensor"
)

// A worker is this same program, so it finds the steps under the same keys.
func init() {
	for _, step := range demo.Steps() {
		worker.Register(demoKey(step), step)
	}
}

func demoKey(step demo.Step) string { return "demo/" + step.Name }

// demoProgress is how far a demo has got.
type demoProgress struct {
	steps []demo.Step
	next  int
}

// Demo returns a session with no files, in which [Session.Advance] submits a
// matmul at each step of being tuned. The steps are built in, and are checked
// and raced as any save is. The monitor may be nil.
func Demo(monitor *engine.Monitor) *Session {
	options := DefaultOptions()
	options.Config.Warmup, options.Config.MaxTime, options.RaceBest = 1, 3*time.Second, true
	options.Explain = monitor != nil
	s := newSession(options, Audience{Monitor: monitor}, newWorkerSource(options.Config.Timeout))
	s.demo = &demoProgress{steps: demo.Steps()}
	return s
}

// Advance submits a demo's next step, and returns a caption for it. After the
// last step it reports false, once; the next call starts over with a clean
// history. It always reports false if the session is no demo.
func (s *Session) Advance() (caption string, ok bool) {
	var step demo.Step
	s.locked(func() { step, ok = s.nextStep() })
	if !ok {
		return "", false
	}
	d := savedFile{file: demo.KernelFile}
	for _, file := range step.Files() {
		d.sources = append(d.sources, source{Path: file.Name, Text: file.Text})
	}
	code := d.sources[0].Text
	d.build = func(context.Context) (*builtKernel, error) {
		c, err := tensor.ParseCase(demo.Case)
		return &builtKernel{name: demo.KernelFile, contender: worker.Registered(demo.KernelFile, demoKey(step), c), source: code}, err
	}
	s.submit(d, time.Now())
	return step.Caption, true
}

func (s *Session) nextStep() (demo.Step, bool) {
	progress := s.demo
	if progress == nil {
		return demo.Step{}, false
	}
	if progress.next == len(progress.steps) {
		progress.next = 0
		return demo.Step{}, false
	}
	s.pinned = nil
	if progress.next == 0 {
		s.versions, s.lastNumber, s.running = nil, 0, map[string]*versionState{}
	}
	progress.next++
	return progress.steps[progress.next-1], true
}

// IsDemo reports whether the session came from [Demo].
func (s *Session) IsDemo() bool { return s.demo != nil }
