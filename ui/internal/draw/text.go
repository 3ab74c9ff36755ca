package draw

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/internal/text"
)

// widthOf is a character's columns. Marks that join others have none and are
// left out, since terminals disagree on how wide the result is.
func widthOf(r rune) int {
	if r < 0xad || r > 0xad && r < 0x300 || r >= 0x2500 && r < 0x25fd {
		return 1
	}
	return ansi.StringWidthWc(string(r))
}

func inert(s string) string {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return text.Plain(s)
		}
	}
	return s
}

// TextWidth returns the columns that text takes.
func TextWidth(s string) (width int) {
	for _, r := range inert(s) {
		width += widthOf(r)
	}
	return width
}

// Width returns the columns that spans take.
func Width(spans ...Span) (width int) {
	for _, span := range spans {
		width += TextWidth(span.Text)
	}
	return width
}

// Print draws spans from x, and returns the column after them. What does not fit ends in an ellipsis.
func (c Canvas) Print(x, y int, spans ...Span) int {
	start := x
	for _, span := range spans {
		for _, r := range inert(span.Text) {
			width := widthOf(r)
			switch {
			case width == 0:
			case x+width > c.W && r == ' ':
			case x+width > c.W:
				if start < c.W {
					c.Set(c.W-1, y, '…', span.Style)
				}
				return c.W
			case width == 1:
				c.Set(x, y, r, span.Style)
			case c.holds(x, y):
				c.Set(x+1, y, '?', span.Style)
				c.Set(x, y, r, span.Style)
				if !c.Look.ASCII {
					c.row(y)[c.x+x+1].char = 0
				}
			}
			x += width
		}
	}
	return x
}

// PrintRight draws spans that end before column end, and returns where they start.
func (c Canvas) PrintRight(end, y int, spans ...Span) int {
	start := max(end-Width(spans...), 0)
	c.Sub(0, 0, end, c.H).Print(start, y, spans...)
	return start
}

// PrintCenter draws spans in the middle of a row.
func (c Canvas) PrintCenter(y int, spans ...Span) {
	c.Print(max(c.W-Width(spans...), 0)/2, y, spans...)
}

// Wrap breaks text into lines no wider than width, at spaces where it can.
func Wrap(s string, width int) []string {
	return strings.Split(ansi.WrapWc(text.PlainLines(s), max(width, 1), ""), "\n")
}

// Paragraph draws wrapped text from row y, and returns the row after it.
func (c Canvas) Paragraph(y int, style Style, s string) int {
	for _, line := range Wrap(s, c.W) {
		c.Print(0, y, style.Of(line))
		y++
	}
	return y
}

// Notice draws wrapped text in the middle of the canvas.
func (c Canvas) Notice(style Style, s string) {
	lines := Wrap(s, c.W)
	for i, line := range lines {
		c.PrintCenter(max(c.H-len(lines), 0)/2+i, style.Of(line))
	}
}

// asciiFor returns the nearest ASCII character, so that a layout keeps its widths.
func asciiFor(r rune) rune {
	for _, group := range [...]struct {
		ascii rune
		of    string
	}{
		{'-', "─╴╶–—−╌┄"}, {'|', "│┃┊╎▏▕"}, {'=', "━═▒▅▆"}, {'#', "█▇▉▊▋▌▐■▓▀"}, {'_', "▁▂"}, {'o', "▃▄○◇□°"},
		{'.', "·╭╮┈░"}, {'\'', "╰╯’"}, {'u', "µ"}, {'x', "×✗"}, {'>', "▸▶→›≥"}, {'<', "◂◀←‹≤"}, {'^', "↑▲▴"}, {'v', "↓▼▾"},
		{'*', "●◆•★◉"}, {'~', "≈±…"}, {'+', "✓"}, {'!', "⚠"}, {'"', "“”"}, {'/', "╱"}, {':', "▎▍"},
	} {
		if strings.ContainsRune(group.of, r) {
			return group.ascii
		}
	}
	switch {
	case r >= 0x2500 && r < 0x2580:
		return '+'
	case r >= 0x2800 && r < 0x2900:
		return '.'
	}
	return '?'
}
