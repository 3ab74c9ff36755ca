package ui

import (
	"github.com/tensortop/tensortop/ui/internal/draw"
	"github.com/tensortop/tensortop/ui/internal/units"
)

type liveView struct{}

func (*liveView) title() string { return "Live" }

func (*liveView) bindings(*app) []binding { return nil }

func (*liveView) draw(a *app, c draw.Canvas) {
	c = c.Panel("Ops", 0)
	for y, view := range a.snap.Cases {
		x := c.Print(0, y, c.Look.Text.Of(view.Case.String()))
		for _, r := range view.Readings {
			if r.Latency != nil {
				x = c.Print(x+2, y, c.Look.Muted.Of(r.Backend+" "), c.Look.P50.Of(units.Time(r.Latency.P50MS)))
			}
		}
	}
}
