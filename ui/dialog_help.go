package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/tensortop/tensortop/ui/internal/draw"
)

const (
	helpColumn = 39
	mouseHelp  = "The mouse selects, scrolls, and presses tabs, hotkeys and panels' titles."
)

// helpDialog lists the key map, and scrolls where it does not fit.
type helpDialog struct{ top int }

func (h *helpDialog) draw(a *app, c draw.Canvas) {
	l := c.Look
	all := slices.DeleteFunc(a.bindings(), func(b binding) bool { return !b.Enabled() })
	columns := min(max((c.W-2)/helpColumn, 1), 2)
	rows := (len(all) + columns - 1) / columns
	notes := draw.Wrap(mouseHelp, columns*helpColumn-2)
	c = dialogFrame(c, columns*helpColumn+2, rows+1+len(notes), "Keys", "↑↓ scroll · esc close")
	c.OnScroll(func(by int) { h.top += by })
	h.top = max(min(h.top, rows+1+len(notes)-c.H), 0)
	for i, b := range all {
		cell := c.Sub(i/rows*helpColumn, i%rows-h.top, helpColumn, 1)
		cell.PrintRight(6, 0, l.Accent.Bold().Of(b.Help().Key))
		cell.Print(8, 0, l.Text.Of(b.Help().Desc))
		cell.OnClick(func() {
			a.dialog = nil
			b.run(0)
		})
	}
	for i, note := range notes {
		c.PrintCenter(rows+1+i-h.top, l.Muted.Of(note))
	}
}

func (h *helpDialog) key(a *app, press tea.Key) {
	switch press.String() {
	case "up", "k":
		h.top--
	case "down", "j":
		h.top++
	default:
		a.dialog = nil
	}
}
