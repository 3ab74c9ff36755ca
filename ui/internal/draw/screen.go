// Package draw is a grid of styled cells, and the widgets that go on it. Text
// is always shown as text, and nothing can be drawn past a canvas's edge.
// Start with [Screen.Begin], draw on the [Canvas], and end with [Screen.String].
package draw

import (
	"image"
	"slices"
	"strconv"
)

// cell holds 0 where it is the right half of a wide character.
type cell struct {
	char  rune
	style Style
}

type region struct {
	area   image.Rectangle
	click  func()
	scroll func(rows int)
}

// Screen is one frame. Its memory is used again by the next.
type Screen struct {
	width, height int
	cells         []cell
	regions       []region
	out           []byte
}

// Begin clears the screen, and returns a canvas over all of it.
func (s *Screen) Begin(width, height int, look *Look) Canvas {
	s.width, s.height, s.regions = max(width, 0), max(height, 0), s.regions[:0]
	s.cells = slices.Grow(s.cells[:0], s.width*s.height)[:s.width*s.height]
	c := Canvas{Look: look, W: s.width, H: s.height, screen: s}
	c.Clear()
	return c
}

// Click runs what was last registered with [Canvas.OnClick] over a cell.
func (s *Screen) Click(x, y int) {
	for _, r := range slices.Backward(s.regions) {
		if r.click != nil && image.Pt(x, y).In(r.area) {
			r.click()
			return
		}
	}
}

// Scroll runs what was last registered with [Canvas.OnScroll] over a cell.
func (s *Screen) Scroll(x, y, rows int) {
	for _, r := range slices.Backward(s.regions) {
		if r.scroll != nil && image.Pt(x, y).In(r.area) {
			r.scroll(rows)
			return
		}
	}
}

// String returns the rows with their escapes. Each row stands alone, which
// lets Bubble Tea skip those that have not changed.
func (s *Screen) String() string { return s.render(true) }

// Plain returns the rows without styles.
func (s *Screen) Plain() string { return s.render(false) }

func (s *Screen) render(styled bool) string {
	out := s.out[:0]
	for y := range s.height {
		if y > 0 {
			out = append(out, '\n')
		}
		var pen Style
		for _, c := range s.cells[y*s.width : (y+1)*s.width] {
			if c.char == 0 {
				continue
			}
			sameBlank := c.char == ' ' && c.style.BG == pen.BG && !c.style.reverse && !pen.reverse
			if styled && c.style != pen && !sameBlank {
				out, pen = appendStyle(out, pen, c.style), c.style
			}
			out = append(out, string(c.char)...)
		}
		if pen != (Style{}) {
			out = append(out, "\x1b[m"...)
		}
	}
	s.out = out
	return string(out)
}

func appendStyle(out []byte, from, to Style) []byte {
	out = append(out, "\x1b["...)
	if from.bold != to.bold || from.dim != to.dim || from.reverse != to.reverse {
		out, from = append(out, "0;"...), Style{}
		if to.bold {
			out = append(out, "1;"...)
		}
		if to.dim {
			out = append(out, "2;"...)
		}
		if to.reverse {
			out = append(out, "7;"...)
		}
	}
	if to.FG != from.FG {
		out = appendColor(out, '3', to.FG)
	}
	if to.BG != from.BG {
		out = appendColor(out, '4', to.BG)
	}
	out[len(out)-1] = 'm'
	return out
}

func appendColor(out []byte, layer byte, c Color) []byte {
	switch {
	case c == 0:
		return append(out, layer, '9', ';')
	case c&isANSI != 0:
		return append(out, layer, '0'+byte(c&7), ';')
	}
	out = append(out, layer, '8', ';', '2', ';')
	for shift := 16; shift >= 0; shift -= 8 {
		out = append(strconv.AppendUint(out, uint64(c>>shift&0xff), 10), ';')
	}
	return out
}
