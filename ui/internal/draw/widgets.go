package draw

import (
	"math"
	"slices"

	"charm.land/lipgloss/v2"
)

// Box is the frame of a panel.
type Box struct {
	// Title and Note go left and right in the top edge, and Foot in the bottom one. A note that does not fit is left out.
	Title, Note, Foot []Span
	// Hue picks one of the theme's border colours.
	Hue     int
	Focused bool
}

// Panel draws a box with a plain title; see [Canvas.Box].
func (c Canvas) Panel(title string, hue int) Canvas {
	return c.Box(Box{Title: []Span{c.Look.Title.Of(title)}, Hue: hue})
}

// Box draws a frame around the canvas, and returns the inside, less a column of padding each side.
func (c Canvas) Box(b Box) Canvas {
	if c.W < 2 || c.H < 2 {
		return c.Sub(0, 0, 0, 0)
	}
	border, style := lipgloss.RoundedBorder(), c.Look.borders[b.Hue%len(c.Look.borders)]
	if c.Look.ASCII {
		border = lipgloss.ASCIIBorder()
	}
	if b.Focused {
		style = c.Look.Accent
	}
	edge := func(x, y, w, h int, glyph string) { c.Sub(x, y, w, h).Fill([]rune(glyph)[0], style) }
	edge(0, 0, c.W, 1, border.Top)
	edge(0, c.H-1, c.W, 1, border.Bottom)
	edge(0, 0, 1, c.H, border.Left)
	edge(c.W-1, 0, 1, c.H, border.Right)
	edge(0, 0, 1, 1, border.TopLeft)
	edge(c.W-1, 0, 1, 1, border.TopRight)
	edge(0, c.H-1, 1, 1, border.BottomLeft)
	edge(c.W-1, c.H-1, 1, 1, border.BottomRight)

	edges, end := c.Inset(1, 0), 0
	if len(b.Title) > 0 {
		end = edges.Print(0, 0, padded(b.Title)...)
	}
	if b.Focused {
		edges.Set(0, 0, '▸', style)
	}
	if note := padded(b.Note); len(b.Note) > 0 && end+Width(note...) < edges.W {
		edges.PrintRight(edges.W, 0, note...)
	}
	if len(b.Foot) > 0 {
		edges.Print(0, c.H-1, padded(b.Foot)...)
	}
	return c.Inset(2, 1)
}

func padded(spans []Span) []Span {
	space := []Span{{Text: " "}}
	return slices.Concat(space, spans, space)
}

// Bar fills that share of the first row, to an eighth of a cell. Anything above zero shows.
func (c Canvas) Bar(share float64, ramp Ramp) {
	eighths := int(math.Ceil(unit(share) * float64(8*c.W)))
	for x := 0; 8*x < eighths; x++ {
		c.Set(x, 0, '█'+rune(8-min(eighths-8*x, 8)), ramp(float64(8*x+8)/float64(eighths)))
	}
}

// Gauge draws a meter on the first row, filled to that share along a ramp.
func (c Canvas) Gauge(share float64, ramp Ramp) {
	filled, empty := int(math.Ceil(unit(share)*float64(c.W))), '■'
	if c.Look.ASCII || c.Look.Faint.FG == 0 {
		empty = '·'
	}
	for x := range c.W {
		if x < filled {
			c.Set(x, 0, '■', ramp(float64(x)/float64(max(c.W-1, 1))))
		} else {
			c.Set(x, 0, empty, c.Look.Faint)
		}
	}
}

// Column draws a bar from the bottom up to that share of the height. NaN draws nothing.
func (c Canvas) Column(x int, share float64, ramp Ramp) {
	if math.IsNaN(share) {
		return
	}
	eighths := max(int(math.Round(unit(share)*float64(8*c.H))), 1)
	for row := 0; 8*row < eighths; row++ {
		top := min(eighths, 8*row+8)
		c.Set(x, c.H-1-row, '▁'+rune(top-8*row-1), ramp(float64(top)/float64(8*c.H)))
	}
}

// leastRange keeps a steady sparkline flat: its height spans at least this share of its values.
const leastRange = 0.25

// Sparkline draws the last values as columns that end at the right edge. NaN is a gap.
func (c Canvas) Sparkline(values []float64, ramp Ramp) {
	values = values[max(len(values)-c.W, 0):]
	low, span := rangeOf(values)
	// The top eighth stays clear, so that sparklines on neighbouring rows do not touch.
	floor, ceiling := 0.15, 1-1/float64(8*max(c.H, 1))
	for i, v := range values {
		x := c.W - len(values) + i
		if math.IsNaN(v) {
			c.Set(x, c.H-1, '·', c.Look.Faint)
		}
		c.Column(x, floor+(ceiling-floor)*(v-low)/span, ramp)
	}
}

// Area is a sparkline in braille, which is finer: it takes two values to a column.
func (c Canvas) Area(values []float64, ramp Ramp) {
	if c.Look.ASCII {
		var peaks []float64
		for pair := range slices.Chunk(values, 2) {
			peaks = append(peaks, slices.Max(pair))
		}
		c.Sparkline(peaks, ramp)
		return
	}
	low, span := rangeOf(values)
	dots := 4*c.H - min(c.H-1, 1)
	height := func(i int) int {
		if i += len(values) - 2*c.W; i < 0 || math.IsNaN(values[i]) {
			return 0
		}
		return 1 + int(math.Round(float64(dots-1)*unit((values[i]-low)/span)))
	}
	for x := range c.W {
		left, right := height(2*x), height(2*x+1)
		if left+right == 0 {
			c.Set(x, c.H-1, '·', c.Look.Faint)
		}
		for row := 0; 4*row < max(left, right); row++ {
			filled := func(height int) int { return min(max(height-4*row, 0), 4) }
			char := []rune("⠀⡀⡄⡆⡇")[filled(left)] | []rune("⠀⢀⢠⢰⢸")[filled(right)]
			c.Set(x, c.H-1-row, char, ramp(float64(min(max(left, right), 4*row+4))/float64(dots)))
		}
	}
}

// rangeOf returns the foot of a sparkline's scale, and its span.
func rangeOf(values []float64) (low, span float64) {
	low, high := math.Inf(1), 0.0
	for _, v := range values {
		if !math.IsNaN(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	return low, max(high-low, leastRange*high, math.SmallestNonzeroFloat64)
}

// Histogram draws a column for each count from the left edge, in the ramp that rampOf gives its bin.
// Heights go by the square root, so that a thin tail shows.
func (c Canvas) Histogram(counts []int, rampOf func(bin int) Ramp) {
	if len(counts) == 0 {
		return
	}
	most := float64(slices.Max(counts))
	for bin, count := range counts {
		if count > 0 {
			c.Column(bin, math.Sqrt(float64(count)/most), rampOf(bin))
		}
	}
}

// digitRows is a font of three by five pixels, a row to an octal digit.
var digitRows = [10]uint16{0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717}

// BigNumber draws digits and points three rows high from x, and returns the
// column after them. In ASCII it prints them on the middle row.
func (c Canvas) BigNumber(x int, number string, ramp Ramp) int {
	if c.Look.ASCII {
		return c.Print(x, 1, ramp(1).Bold().Of(number+" "))
	}
	for _, char := range number {
		if char < '0' || char > '9' {
			c.Set(x, 2, '▄', ramp(0))
			x += 2
			continue
		}
		for column := range 3 {
			pixel := func(row int) uint16 { return digitRows[char-'0'] >> (3*(5-row) + 2 - column) & 1 }
			for y := range 3 {
				c.Set(x+column, y, []rune(" ▄▀█")[pixel(2*y)<<1|pixel(2*y+1)], ramp(1-float64(y)/2))
			}
		}
		x += 4
	}
	return x
}
