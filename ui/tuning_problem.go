package ui

import (
	"fmt"
	"strings"

	"github.com/tensortop/tensortop/ui/internal/draw"
)

// problemLines keeps a compiler's layout, in which a caret points at the line above.
func (s tuningScene) problemLines(width int) (lines []draw.Span) {
	l := s.a.look
	for line := range strings.Lines(s.version.Problem) {
		line = strings.TrimRight(line, "\r\n")
		style, trimmed := l.Text, strings.TrimLeft(line, " 0123456789")
		switch {
		case strings.HasPrefix(trimmed, "|") && strings.Trim(trimmed, "|^~ ") == "", strings.Trim(line, "^~ ") == "":
			lines = append(lines, l.Bad.Bold().Of(line))
			continue
		case strings.HasPrefix(trimmed, "|"):
			lines = append(lines, l.Text.Of(line))
			continue
		case strings.Contains(line, "error:"):
			style = l.Bad
		case strings.Contains(line, "warning:"):
			style = l.Warning
		case strings.Contains(line, "note:") || strings.Contains(line, ": In "):
			style = l.Muted
		}
		for _, part := range draw.Wrap(line, width) {
			lines = append(lines, style.Of(part))
		}
	}
	return lines
}

func (s tuningScene) drawProblem(p panel, c draw.Canvas) {
	l, lines := c.Look, s.problemLines(c.W)
	if c.H-len(lines) > 6 {
		_, c = c.SplitY(1)
	}
	// The letters shrink before the words are cut.
	head := c.Sub(0, 0, c.W, max(c.H-len(lines)-1, min(c.H-len(lines), 3), 1))
	width, rows := drawOutcome(head, s.outcome, c.W)
	comfort := "Fix it, and save again."
	if s.running.Running {
		comfort = versionLabel(s.running.Number) + " keeps running. " + comfort
	}
	if s.version.Number == s.newest && c.W-width > len(comfort)+2 {
		c.PrintRight(c.W, rows/2, l.Muted.Of(comfort))
	}
	if c.H-rows > len(lines) {
		rows++
	}
	_, body := c.SplitY(rows)
	s.problemOverflows = len(lines) > body.H
	drawScrolled(p, body, len(lines), &s.problemScroll, func(row draw.Canvas, i int) { row.Print(0, 0, lines[i]) })
}

// drawScrolled draws those of count rows that are in view, and says on the panel's edge how many lie below.
func drawScrolled(p panel, c draw.Canvas, count int, scroll *int, drawRow func(row draw.Canvas, i int)) {
	*scroll = max(min(*scroll, count-c.H), 0)
	c.OnScroll(func(rows int) { *scroll += rows })
	for y := range min(c.H, count) {
		drawRow(c.Row(y), *scroll+y)
	}
	if below := count - *scroll - c.H; below > 0 {
		p.PrintRight(p.W-1, p.H-1, c.Look.Accent.Of(fmt.Sprintf(" ↓ %d more ", below)))
	}
}
