package ui

import "github.com/tensortop/tensortop/ui/internal/draw"

func (a *app) drawHeader(c draw.Canvas) {
	x := c.Print(1, 0, c.Look.Title.Of("tensortop"))
	for _, v := range a.views {
		x = c.Print(x+2, 0, c.Look.Muted.Of(v.title()))
	}
}
