// Package layout decides where the Live view's panels go. It is a pure function; start with [Live].
package layout

// Panel names a panel of the Live view.
type Panel int

// The panels, in the order in which the focus visits them.
const (
	Ops Panel = iota
	Chart
	Figures
	Latency
	Histogram
	Compare
	Memory
	// Count is the number of panels.
	Count
)

// Rect is in cells. The zero Rect is a panel left out.
type Rect struct{ X, Y, W, H int }

// Needs are the rows that the panels' contents would take.
type Needs struct {
	Cases, Backends int
	// Compare is the least that the comparison needs, and CompareExtra what it could use besides.
	Compare, CompareExtra int
	Memory                int
}

const (
	frame = 2
	// Each of these is the least width or height at which a panel is worth having.
	leastChartWidth, leastChartHeight = 30, 5
	widthForOps, widthForMemory       = 64, 76
	widthForHistogram                 = 110
	figuresHeight, tallFigures        = 7, 12
	// The chart gets this many rows before any lower panel gets more than it needs.
	goodChartHeight, tallChartHeight = 14, 24
)

// Live places the panels without gaps or overlaps. As room runs out it leaves
// panels out, but never Latency, which has the percentiles.
func Live(width, height int, needs Needs) (rects [Count]Rect) {
	if width <= 0 || height <= 0 {
		return rects
	}
	backends := max(needs.Backends, 1)
	latency, lower := backends+frame, max(needs.Compare, 1)+frame
	if width < leastChartWidth || height-latency < 3 {
		rects[Latency] = Rect{0, 0, width, height}
		return rects
	}
	if height-latency-lower < leastChartHeight+1 {
		lower = 0
	}
	spare := func(keep int) int { return max(height-latency-lower-keep, 0) }
	if lower > 0 {
		lower += min(max(needs.Memory+frame-lower, 0), spare(leastChartHeight+3))
		lower += min(max(needs.Compare+needs.CompareExtra+frame-lower, 0), spare(goodChartHeight))
	}
	if spare(tallChartHeight) >= backends {
		latency += backends // sparklines two rows high
	}
	if width >= widthForHistogram {
		latency += min(max(7-latency, 0), spare(goodChartHeight))
	}
	top := height - latency - lower

	placeTop(&rects, width, top, needs.Cases)
	side := min(max(width*3/10, 28), 64)
	rects[Latency] = Rect{0, top, width, latency}
	if width >= widthForHistogram && latency >= 6 {
		rects[Latency], rects[Histogram] = splitX(rects[Latency], width-side)
	}
	if lower > 0 {
		if rects[Compare] = (Rect{0, top + latency, width, lower}); width >= widthForMemory {
			rects[Compare], rects[Memory] = splitX(rects[Compare], width-side)
		}
	}
	return rects
}

func placeTop(rects *[Count]Rect, width, height, cases int) {
	all := Rect{0, 0, width, height}
	switch {
	case height < leastChartHeight:
		rects[Ops] = all
		return
	case width < widthForOps:
		rects[Chart] = all
		return
	}
	rects[Ops], rects[Chart] = splitX(all, min(max(width*36/100, 28), 44+width/16))
	ops := rects[Ops]
	if list := min(max(cases, 3), 6) + frame; height >= list+figuresHeight && ops.W >= 34 {
		figures := min(max(height-max(cases, 3)-frame, figuresHeight), tallFigures)
		if twoRows := 2*max(cases, 3) + frame; height-twoRows >= figuresHeight+1 {
			figures = min(height-twoRows, tallFigures)
		}
		rects[Ops].H -= figures
		rects[Figures] = Rect{0, height - figures, ops.W, figures}
	}
}

func splitX(r Rect, at int) (left, right Rect) {
	return Rect{r.X, r.Y, at, r.H}, Rect{r.X + at, r.Y, r.W - at, r.H}
}
