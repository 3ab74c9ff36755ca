package ui

import (
	"fmt"
	"time"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/ui/internal/draw"
	"github.com/tensortop/tensortop/ui/internal/layout"
)

// longestScene moves the tour on where a scene's end never comes, as on a very slow machine.
const longestScene = 15 * time.Second

// scene is a stop on the tour. It presses the keys that a user would.
type scene struct {
	caption string
	start   func(a *app)
	// The scene lasts this long after ready, if it has one, first holds.
	lasts time.Duration
	ready func(a *app) bool
	// again says that the scene repeats until its start sets the tour's caption to "".
	again bool
}

// tour runs the demo until a key or a click takes over.
type tour struct {
	scenes         []scene
	at             int
	caption        string
	began, readyAt time.Time
}

func newTour(session *tuning.Session) *tour {
	t := &tour{at: -1}
	hasFigures := func(a *app) bool {
		r, _ := a.reading()
		return r.Latency != nil
	}
	keys := func(names ...string) func(*app) {
		return func(a *app) {
			for _, name := range names {
				a.dispatch(name)
			}
		}
	}
	var threads int
	t.scenes = []scene{
		{caption: "Live: every figure is measured now, from a kernel whose output was checked", start: func(a *app) { t.rewind(a, session) }, ready: hasFigures, lasts: 8 * time.Second},
		{caption: "Each op runs on every back end in short turns, so all meet the same noise", start: keys("down"), lasts: 5 * time.Second},
		{caption: "Expand a panel: here the window's samples, with p50, p95 and p99 marked", start: expanding(layout.Histogram), lasts: 5 * time.Second},
		{caption: "Pin a baseline, take a thread away, and see each percentile's change", start: func(a *app) {
			threads = a.live.Config.Threads
			keys("esc", "up", "b", ",")(a)
		}, lasts: 7 * time.Second},
		{caption: "Sweep: time against size, and the size at which a GPU overtakes the CPU", start: func(a *app) {
			config := a.live.Config
			config.Threads, a.baseline = threads, nil
			a.fail(a.monitor.Configure(config))
			a.monitor.StopSweep()
			a.show(sweepTab)
		}, ready: func(a *app) bool { return a.snap.Sweep != nil && a.snap.Sweep.Done }, lasts: 4 * time.Second},
		{caption: "Roofline: each op under this machine's own measured peak and bandwidths", start: keys("3"), ready: func(a *app) bool {
			r, _ := a.reading()
			return r.Placement != nil
		}, lasts: 8 * time.Second},
		{caption: "Themes, dark and light; btop's load as they are", start: keys("1", "t", "t"), lasts: 3 * time.Second},
		{caption: "Themes, dark and light; btop's load as they are", start: keys("t", "t"), lasts: 3 * time.Second},
		{caption: "Tuning: each save of a kernel is checked, then raced against the last", start: keys("T", "T", "T", "T", "4"), lasts: 2 * time.Second},
		{again: true, start: func(a *app) {
			t.caption, _ = session.Advance()
			enableVersions(a, session, true)
		}, ready: func(*app) bool {
			versions := session.Versions()
			return len(versions) > 0 && versions[len(versions)-1].Settled()
		}, lasts: 4 * time.Second},
		{caption: "Now your own: tensortop new matmul mm.c && tensortop watch mm.c", start: func(*app) {}, lasts: 6 * time.Second},
	}
	return t
}

func expanding(which layout.Panel) func(*app) {
	return func(a *app) {
		if live, ok := a.views[liveTab].(*liveView); ok {
			live.focus, live.expanded = which, true
		}
	}
}

func enableVersions(a *app, session *tuning.Session, on bool) {
	if versions := session.Versions(); len(versions) > 0 {
		a.monitor.Enable(versions[0].File, on)
	}
}

// rewind puts back what the last round changed.
func (*tour) rewind(a *app, session *tuning.Session) {
	enableVersions(a, session, false)
	a.show(liveTab)
	if a.backend = ""; len(a.snap.Cases) > 0 {
		a.selectCase(0)
	}
}

// advance starts the next scene when this one has had its time.
func (t *tour) advance(a *app) {
	now := a.now()
	if t.at >= 0 {
		current := t.scenes[t.at]
		if t.readyAt.IsZero() && (current.ready == nil || current.ready(a) || now.Sub(t.began) > longestScene) {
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
		if t.scenes[t.at].start(a); t.caption != "" {
			break
		}
	}
	if !a.message.fault {
		a.message = message{} // the caption says it better
	}
}

// rows is the height of the caption, which takes the footer's place.
func (t *tour) rows(c draw.Canvas) int {
	if c.H >= 30 {
		return 3
	}
	return min(len(draw.Wrap(t.caption, c.W-2)), 2)
}

func (t *tour) draw(c draw.Canvas) {
	l := c.Look
	c.Shade(l.Tint(l.Accent, 0.18))
	if c.H >= 3 {
		c.Print(1, 2, l.Muted.Of(fmt.Sprintf("%d/%d", t.at+1, len(t.scenes))))
		c.PrintRight(c.W-1, 2, l.Muted.Of("any key takes over"))
	}
	c.Inset(1, 0).Notice(l.Title, t.caption)
}
