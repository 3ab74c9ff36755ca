package draw

import "image"

// Canvas is a rectangle of a screen, with (0, 0) at its top left. Copy it freely.
type Canvas struct {
	Look *Look
	W, H int

	screen *Screen
	x, y   int
}

// Sub returns the part of a rectangle that lies inside the canvas.
func (c Canvas) Sub(x, y, w, h int) Canvas {
	left, top := min(max(x, 0), c.W), min(max(y, 0), c.H)
	c.W, c.H = max(min(x+w, c.W)-left, 0), max(min(y+h, c.H)-top, 0)
	c.x, c.y = c.x+left, c.y+top
	return c
}

// Row returns one row.
func (c Canvas) Row(y int) Canvas { return c.Sub(0, y, c.W, 1) }

// Inset returns the canvas without a margin on each side.
func (c Canvas) Inset(x, y int) Canvas { return c.Sub(x, y, c.W-2*x, c.H-2*y) }

// SplitX cuts the canvas before a column. A negative one counts from the right.
func (c Canvas) SplitX(x int) (left, right Canvas) {
	if x < 0 {
		x = max(x+c.W, 0)
	}
	return c.Sub(0, 0, x, c.H), c.Sub(x, 0, c.W, c.H)
}

// SplitY cuts the canvas above a row. A negative one counts from the bottom.
func (c Canvas) SplitY(y int) (top, bottom Canvas) {
	if y < 0 {
		y = max(y+c.H, 0)
	}
	return c.Sub(0, 0, c.W, y), c.Sub(0, y, c.W, c.H)
}

// Empty reports whether there is no cell to draw on.
func (c Canvas) Empty() bool { return c.W == 0 || c.H == 0 }

func (c Canvas) holds(x, y int) bool { return x >= 0 && y >= 0 && x < c.W && y < c.H }

func (c Canvas) row(y int) []cell {
	start := (c.y + y) * c.screen.width
	return c.screen.cells[start : start+c.screen.width]
}

// Set draws one narrow character.
func (c Canvas) Set(x, y int, char rune, style Style) {
	if !c.holds(x, y) {
		return
	}
	if c.Look.ASCII && char > '~' {
		char = asciiFor(char)
	}
	row, at := c.row(y), c.x+x
	// Half of a wide character cannot stay.
	if row[at].char == 0 && at > 0 {
		row[at-1].char = ' '
	}
	if at+1 < len(row) && row[at+1].char == 0 {
		row[at+1].char = ' '
	}
	if style.BG == 0 {
		style.BG = row[at].style.BG
	}
	row[at] = cell{char, style}
}

// Char returns what a cell holds, or 0 outside the canvas.
func (c Canvas) Char(x, y int) rune {
	if !c.holds(x, y) {
		return 0
	}
	return c.row(y)[c.x+x].char
}

// Fill sets every cell.
func (c Canvas) Fill(char rune, style Style) {
	for y := range c.H {
		for x := range c.W {
			c.Set(x, y, char, style)
		}
	}
}

// Clear leaves only the theme's background.
func (c Canvas) Clear() {
	for y := range c.H {
		c.Set(0, y, ' ', Style{})
		c.Set(c.W-1, y, ' ', Style{})
		row := c.row(y)[c.x : c.x+c.W]
		for x := range row {
			row[x] = cell{' ', Style{BG: c.Look.painted}}
		}
	}
}

// Shade changes the background, unless it is none, and keeps what is drawn on it.
func (c Canvas) Shade(background Color) {
	if background != 0 {
		c.restyle(func(s Style) Style {
			s.BG = background
			return s
		})
	}
}

// Dim fades what is drawn, to set it behind a dialog.
func (c Canvas) Dim() {
	c.restyle(func(s Style) Style {
		if !c.Look.trueColor {
			return Style{FG: c.Look.Faint.FG, BG: c.Look.painted, dim: c.Look.Faint.dim}
		}
		return Style{FG: s.FG.mix(c.Look.page, 0.7), BG: s.BG.mix(c.Look.page, 0.7)}
	})
}

func (c Canvas) restyle(change func(Style) Style) {
	for y := range c.H {
		row := c.row(y)[c.x : c.x+c.W]
		for x := range row {
			row[x].style = change(row[x].style)
		}
	}
}

// OnClick makes the canvas a button until the next frame. The last one registered wins.
func (c Canvas) OnClick(click func()) { c.register(region{click: click}) }

// OnScroll gives the canvas the wheel until the next frame. Down is positive.
func (c Canvas) OnScroll(scroll func(rows int)) { c.register(region{scroll: scroll}) }

func (c Canvas) register(r region) {
	r.area = image.Rect(c.x, c.y, c.x+c.W, c.y+c.H)
	c.screen.regions = append(c.screen.regions, r)
}
