package tuning

import (
	"fmt"
	"strings"

	"charm.land/bubbles/v2/viewport"
	"charm.land/lipgloss/v2"

	"github.com/tensortop/tensortop/ui/internal/view"
	"github.com/tensortop/tensortop/ui/internal/widget"
)

// problemLines keeps a compiler's layout, in which a caret points at the line above.
func (s frame) problemLines(width int) (lines []string) {
	st := s.Styles
	for line := range strings.Lines(s.version.Problem) {
		line = strings.TrimRight(line, "\r\n")
		look, trimmed := st.Text, strings.TrimLeft(line, " 0123456789")
		switch {
		case strings.HasPrefix(trimmed, "|") && strings.Trim(trimmed, "|^~ ") == "", strings.Trim(line, "^~ ") == "":
			lines = append(lines, widget.Truncate(st.Bad.Bold(true).Render(line), width))
			continue
		case strings.HasPrefix(trimmed, "|"):
			lines = append(lines, widget.Truncate(st.Text.Render(line), width))
			continue
		case strings.Contains(line, "error:"):
			look = st.Bad
		case strings.Contains(line, "warning:"):
			look = st.Warning
		case strings.Contains(line, "note:") || strings.Contains(line, ": In "):
			look = st.Muted
		}
		for _, part := range widget.Wrap(line, width) {
			lines = append(lines, look.Render(part))
		}
	}
	return lines
}

func (s frame) drawProblem(p widget.Panel, c widget.Canvas) {
	st, lines := c.Styles, s.problemLines(c.W)
	if c.H-len(lines) > 6 {
		_, c = c.SplitY(1)
	}
	// The letters shrink before the words are cut.
	head := c.Sub(0, 0, c.W, max(c.H-len(lines)-1, min(c.H-len(lines), 3), 1))
	width, rows := drawOutcome(head, s.outcome, c.W)
	hint := "Fix it, and save again."
	if s.running.Running {
		hint = s.running.Name + " keeps running. " + hint
	}
	if s.version.Number == s.newest && c.W-width > len(hint)+2 {
		c.PrintRight(c.W, rows/2, st.Muted.Render(hint))
	}
	if c.H-rows > len(lines) {
		rows++
	}
	_, body := c.SplitY(rows)
	s.problem.SetContentLines(lines)
	drawScrolled(p, body, &s.problem)
}

// drawScrolled draws a viewport, and says on the panel's edge how many rows lie below.
func drawScrolled(p widget.Panel, c widget.Canvas, port *viewport.Model) {
	c.PrintLines(widget.Scrolled(port, c.W, c.H))
	c.OnScroll(func(rows int) view.Command { return widget.Scroll(port, rows) })
	if below := port.TotalLineCount() - port.YOffset() - c.H; below > 0 {
		p.PrintRight(p.W-1, p.H-1, c.Styles.Accent.Render(fmt.Sprintf(" ↓ %d more ", below)))
	}
}

// drawRows is [drawScrolled] for rows that are rendered as they come into view, since there may be very many.
func drawRows(p widget.Panel, c widget.Canvas, port *viewport.Model, render func(row int) string) {
	port.StyleLineFunc = func(i int) lipgloss.Style {
		return lipgloss.NewStyle().Transform(func(string) string { return widget.Truncate(render(i), c.W) })
	}
	drawScrolled(p, c, port)
}
