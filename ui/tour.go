package ui

import (
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/ui/internal/bars"
	"github.com/tensortop/tensortop/ui/internal/control"
	"github.com/tensortop/tensortop/ui/internal/view"
	"github.com/tensortop/tensortop/ui/internal/view/live"
)

// longestScene limits the wait for a scene to be ready, as on a very slow machine.
const longestScene = 15 * time.Second

// scene is a step of the tour. It presses the keys that a user would.
type scene struct {
	caption string
	start   func()
	// lasts counts from when ready is first true, or from the start if ready is nil.
	lasts time.Duration
	ready func(view.Snapshot) bool
	// again says that the scene repeats until its start sets the tour's caption to "".
	again bool
}

// tour runs the demo until a key or a click takes over.
type tour struct {
	model          *model
	scenes         []scene
	at             int
	caption        string
	began, readyAt time.Time
}

func newTour(m *model, session control.Session) *tour {
	t := &tour{model: m, at: -1}
	keys := func(names ...string) func() {
		return func() {
			for _, name := range names {
				m.do(m.runBinding(name))
			}
		}
	}
	enableKernel := func(on bool) {
		if versions := session.Versions(); len(versions) > 0 {
			m.monitor.Enable(versions[0].File, on)
		}
	}
	var config engine.Config
	t.scenes = []scene{
		{caption: "Live: every figure is measured now, from a kernel whose output was checked", start: func() {
			enableKernel(false)
			m.do(view.Batch{bars.ShowView(liveTab), view.SelectBackend("")})
			if len(m.snapshot().Cases) > 0 {
				m.do(view.SelectCase(0))
			}
		}, ready: func(s view.Snapshot) bool {
			r, _ := s.Reading()
			return r.Latency != nil
		}, lasts: 8 * time.Second},
		{caption: "Each op runs on every back end in short turns, so all meet the same noise", start: keys("down"), lasts: 5 * time.Second},
		{caption: "Expand a panel: here the window's samples, with p50, p95 and p99 marked", start: func() {
			m.views[liveTab].(*live.View).Expand(live.Histogram)
		}, lasts: 5 * time.Second},
		{caption: "Pin a baseline, take a thread away, and see each percentile's change", start: func() {
			config = m.snapshot().Config
			keys("esc", "up", "b", ",")()
		}, lasts: 7 * time.Second},
		{caption: "Sweep: rate against size, and the size at which a GPU overtakes the CPU", start: func() {
			if m.snapshot().Baseline != nil {
				keys("b")()
			}
			m.do(m.monitor.Configure(config))
			keys("2", "r")()
		}, ready: func(s view.Snapshot) bool { return s.Sweep != nil && s.Sweep.Done }, lasts: 4 * time.Second},
		{caption: "Roofline: each op under this machine's own measured peak and bandwidths", start: keys("3"), ready: func(s view.Snapshot) bool {
			r, _ := s.Reading()
			return r.Placement != nil
		}, lasts: 8 * time.Second},
		{caption: "Themes, dark and light; btop's load as they are", start: keys("1", "t", "t"), lasts: 3 * time.Second},
		{caption: "Themes, dark and light; btop's load as they are", start: keys("t", "t"), lasts: 3 * time.Second},
		{caption: "Tuning: each save of a kernel is checked, then raced against the best", start: keys("T", "T", "T", "T", "4"), lasts: 2 * time.Second},
		{again: true, start: func() {
			t.caption, _ = session.Advance()
			enableKernel(true)
		}, ready: func(view.Snapshot) bool {
			versions := session.Versions()
			return len(versions) > 0 && versions[len(versions)-1].Settled() && !versions[len(versions)-1].Explaining
		}, lasts: 4 * time.Second},
		{caption: "Why: each line's share of the time, sampled in a turn that is not timed", start: keys("h"), lasts: 5 * time.Second},
		{caption: "Now your own: tensortop new matmul matmul.go && tensortop watch matmul.go", start: keys("h"), lasts: 6 * time.Second},
	}
	return t
}

// advance starts the next scene when this one has had its time.
func (t *tour) advance() {
	m, now := t.model, t.model.now()
	if t.at >= 0 {
		current := t.scenes[t.at]
		if t.readyAt.IsZero() && (current.ready == nil || current.ready(m.snapshot()) || now.Sub(t.began) > longestScene) {
			t.readyAt = now
		}
		if t.readyAt.IsZero() || now.Sub(t.readyAt) < current.lasts {
			return
		}
	}
	for next := t.at < 0 || !t.scenes[t.at].again; ; next = true {
		if next {
			t.at = (t.at + 1) % len(t.scenes)
		}
		t.caption, t.began, t.readyAt = t.scenes[t.at].caption, now, time.Time{}
		t.scenes[t.at].start()
		if t.caption != "" {
			break
		}
	}
	if !m.message.failed {
		m.message = message{} // the caption already says what the keys did
	}
}
