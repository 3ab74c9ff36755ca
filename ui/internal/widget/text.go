package widget

import (
	"strings"

	"charm.land/lipgloss/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/style"
)

// Width returns the columns that a line of styled text takes.
func Width(line string) int { return ansi.StringWidthWc(line) }

// PlainWidth returns the columns that text will take once a style has rendered it.
func PlainWidth(s string) int { return Width(style.Plain(s)) }

// Truncate cuts a line of styled text to a width, with an ellipsis if more than spaces are lost.
func Truncate(line string, width int) string {
	if Width(strings.TrimRight(ansi.Strip(line), " ")) > width {
		return ansi.TruncateWc(line, width, "…")
	}
	return ansi.TruncateWc(line, width, "")
}

// Print draws a line of styled text from x, and returns the column after it. What does not fit ends in an ellipsis.
func (c Canvas) Print(x, y int, line string) int {
	end := x + Width(line)
	if end > c.W {
		line, end = Truncate(line, c.W-x), c.W
	}
	uv.NewStyledString(line).Draw(c, uv.Rect(x, y, end-x, 1))
	return end
}

// PrintRight draws a line that ends before column end, and returns where it starts.
func (c Canvas) PrintRight(end, y int, line string) int {
	start := max(end-Width(line), 0)
	c.Sub(0, 0, end, c.H).Print(start, y, line)
	return start
}

// PrintCenter draws a line in the middle of a row.
func (c Canvas) PrintCenter(y int, line string) { c.Print(max(c.W-Width(line), 0)/2, y, line) }

// PrintLines draws lines of styled text from the top left.
func (c Canvas) PrintLines(lines []string) {
	for y, line := range lines {
		c.Print(0, y, line)
	}
}

// Wrap breaks plain text into lines no wider than width, at spaces where it can.
func Wrap(s string, width int) []string {
	return strings.Split(ansi.WrapWc(text.PlainLines(s), max(width, 1), ""), "\n")
}

// WrapTo is [Wrap] in at most that many lines, and at least one. What does not fit stays on the last, to be cut there.
func WrapTo(s string, width, most int) []string {
	lines := Wrap(s, width)
	last := max(min(len(lines), most)-1, 0)
	return append(lines[:last], strings.Join(lines[last:], " "))
}

// Notice draws wrapped plain text in the middle of the canvas.
func (c Canvas) Notice(look lipgloss.Style, s string) {
	lines := Wrap(s, c.W)
	for i, line := range lines {
		c.PrintCenter(max(c.H-len(lines), 0)/2+i, look.Render(line))
	}
}
