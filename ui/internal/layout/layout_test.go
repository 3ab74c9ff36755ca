package layout

import (
	"image"
	"testing"
)

func needsOf(backends int) Needs {
	devices := backends / 3
	return Needs{Cases: 2 * backends, Backends: backends, Compare: backends + devices, CompareExtra: 1 + 2*devices, Memory: 4 + 2*devices}
}

func TestPanelsTileEverySize(t *testing.T) {
	for backends := range 9 {
		for width := range 251 {
			for height := range 71 {
				if fault := faultIn(Live(width, height, needsOf(backends)), width, height, backends); fault != "" {
					t.Fatalf("%dx%d with %d back ends: %s in %v", width, height, backends, fault, Live(width, height, needsOf(backends)))
				}
			}
		}
	}
}

func faultIn(rects [Count]Rect, width, height, backends int) string {
	area := 0
	bounds := func(r Rect) image.Rectangle { return image.Rect(r.X, r.Y, r.X+r.W, r.Y+r.H) }
	for i, r := range rects {
		if r == (Rect{}) {
			continue
		}
		area += r.W * r.H
		if !bounds(r).In(image.Rect(0, 0, width, height)) {
			return "a panel past the edge"
		}
		if Panel(i) != Latency && (r.W < 20 || r.H < 3) {
			return "a panel too small to use"
		}
		for _, other := range rects[:i] {
			if bounds(r).Overlaps(bounds(other)) {
				return "an overlap"
			}
		}
	}
	if area != width*height {
		return "a gap"
	}
	if area > 0 && rects[Latency].H < min(height, backends+frame) {
		return "a back end's percentiles left out"
	}
	return ""
}

func TestUsualTerminalsShowTheirPanels(t *testing.T) {
	for backends := 1; backends <= 5; backends++ {
		small, large := Live(80, 22, needsOf(backends)), Live(120, 34, needsOf(backends))
		for panel := range Count {
			if large[panel].W == 0 || small[panel].W == 0 && panel != Figures && panel != Histogram {
				t.Errorf("with %d back ends, panel %d is %v at 80x24 and %v at 120x36", backends, panel, small[panel], large[panel])
			}
		}
	}
}
