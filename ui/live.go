package ui

import (
	"time"

	"github.com/tensortop/tensortop/ui/internal/chart"
	"github.com/tensortop/tensortop/ui/internal/draw"
	"github.com/tensortop/tensortop/ui/internal/layout"
)

// liveView is the panels of [layout.Live], or one of them expanded.
type liveView struct {
	// focus counts only once the user has moved it.
	focus             layout.Panel
	focused, expanded bool
	shown             [layout.Count]layout.Rect
	// The axes are kept between frames, and so hold still.
	timeAxis, histogramAxis chart.Axis
}

// panel is what each panel's function draws on.
type panel struct {
	draw.Canvas
	hue     int
	focused bool
	// expand, if set, is what a click on the top edge does.
	expand func()
}

// frame draws the panel's box, and returns its inside.
func (p panel) frame(box draw.Box) draw.Canvas {
	box.Hue, box.Focused = p.hue, p.focused
	if p.expand != nil {
		p.Row(0).OnClick(p.expand)
	}
	return p.Box(box)
}

// list is [panel.frame] for rows that use the left padding for their marker.
func (p panel) list(box draw.Box) draw.Canvas {
	p.frame(box)
	return p.Inset(1, 1)
}

func (p panel) titled(title string) []draw.Span { return []draw.Span{p.Look.Title.Of(title)} }

func newLiveView() *liveView { return &liveView{focus: layout.Chart} }

func (*liveView) title() string { return "Live" }

func (v *liveView) draw(a *app, c draw.Canvas) {
	painters := [layout.Count]func(panel){
		layout.Ops:       a.drawOps,
		layout.Chart:     func(p panel) { a.drawChart(p, &v.timeAxis) },
		layout.Figures:   a.drawFigures,
		layout.Latency:   a.drawLatency,
		layout.Histogram: func(p panel) { a.drawHistogram(p, &v.histogramAxis) },
		layout.Compare:   a.drawCompare,
		layout.Memory:    a.drawMemory,
	}
	hues := [layout.Count]int{layout.Figures: 2, layout.Latency: 1, layout.Histogram: 1, layout.Compare: 2, layout.Memory: 3}
	view, _ := a.selected()
	needs := layout.Needs{Cases: len(a.snap.Cases), Backends: a.mostReadings(), Memory: neededRows(a.memoryRows(view))}
	needs.Compare, needs.CompareExtra = a.compareRows(c.W)
	if v.shown = layout.Live(c.W, c.H, needs); v.expanded {
		if c.H >= 8 && len(a.snap.Cases) > 0 {
			c.PrintRight(c.W-1, 0, c.Look.Muted.Of("tab next panel · esc back"))
			c.Print(1, 0, append(caseTitle(c.Look, view.Case), draw.Span{Text: " "})...)
			_, c = c.SplitY(1)
		}
		v.shown = [layout.Count]layout.Rect{}
		v.shown[v.focus] = layout.Rect{W: c.W, H: c.H}
	}
	for id, r := range v.shown {
		if r.W > 0 {
			this := layout.Panel(id)
			painters[id](panel{c.Sub(r.X, r.Y, r.W, r.H), hues[id], v.focused && v.focus == this, func() { v.focus, v.expanded = this, !v.expanded }})
		}
	}
}

// mostReadings sizes the panels for every case alike, so that they stay put as the selection moves.
func (a *app) mostReadings() (most int) {
	for _, view := range a.snap.Cases {
		most = max(most, len(view.Readings))
	}
	return most
}

func (v *liveView) bindings(*app) []binding {
	return []binding{
		bind("tab", "move the focus between panels", func(which int) { v.moveFocus(-direction(which)) }, "tab", "shift+tab"),
		press("e", "expand the focused panel", func() { v.expanded = !v.expanded }),
		press("esc", "back to all panels", func() { v.expanded, v.focused = false, false }),
	}
}

// moveFocus passes over panels that were left out, unless one is expanded: then all can be reached.
func (v *liveView) moveFocus(step int) {
	if !v.focused && !v.expanded && v.shown[v.focus].W > 0 {
		v.focused = true
		return
	}
	v.focused = true
	for range layout.Count {
		if v.focus = (v.focus + layout.Count + layout.Panel(step)) % layout.Count; v.expanded || v.shown[v.focus].W > 0 {
			return
		}
	}
}

// zooms are the spans of time that the charts can show. Past the last is everything.
var zooms = []time.Duration{10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour}

// timeZoom is how much time the charts show. Until the user chooses, it widens once, as history comes in.
type timeZoom struct {
	level  int
	chosen bool
}

func (z timeZoom) at(elapsed time.Duration) int {
	if !z.chosen && elapsed > 2*zooms[0] {
		return 1
	}
	return z.level
}

func (z timeZoom) everything() bool { return z.level == len(zooms) }

func (a *app) stretch() chart.Stretch {
	now := a.snap.Elapsed
	if !a.zoom.everything() {
		return chart.Stretch{Now: now, Span: zooms[a.zoom.at(now)]}
	}
	// It grows by steps, so that the columns do not shift with every frame.
	span := zooms[0]
	for span <= now+now/8 {
		span += (span / 4).Round(5 * time.Second)
	}
	return chart.Stretch{Now: now, Span: span}
}

// zoomBy goes straight to everything once a span holds all that there is.
func (a *app) zoomBy(step int) {
	now := a.snap.Elapsed
	holdsAll := 0
	for holdsAll < len(zooms)-1 && zooms[holdsAll] < now {
		holdsAll++
	}
	level := max(a.zoom.at(now)+step, 0)
	if widest := max(holdsAll, 2); level > widest && step > 0 {
		level = len(zooms)
	} else {
		level = min(level, widest)
	}
	a.zoom = timeZoom{level, true}
}
