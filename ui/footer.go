package ui

import (
	"slices"

	"github.com/tensortop/tensortop/ui/internal/draw"
)

const (
	hotkeyGap = 2
	// lastingHotkeys is how many at the end of the footer stay, however narrow it is: help and quit.
	lastingHotkeys = 2
)

func (a *app) drawFooter(c draw.Canvas) {
	c = c.Inset(1, 0)
	shown := slices.DeleteFunc(a.bindings(), func(b binding) bool { return b.word == "" || !b.Enabled() })
	widthOf := func(b binding) int { return draw.TextWidth(b.Help().Key) + 1 + draw.TextWidth(b.word) + hotkeyGap }
	width := -hotkeyGap
	for _, b := range shown {
		width += widthOf(b)
	}
	for width > c.W && len(shown) > lastingHotkeys {
		last := len(shown) - lastingHotkeys - 1
		width -= widthOf(shown[last])
		shown = slices.Delete(shown, last, last+1)
	}
	x := 0
	for _, b := range shown {
		drawHotkey(c.Sub(x, 0, widthOf(b)-hotkeyGap, 1), b)
		x += widthOf(b)
	}
}

// drawHotkey makes a button. Where the label shows two keys, a click on the second presses that one.
func drawHotkey(c draw.Canvas, b binding) {
	label := b.Help().Key
	c.Print(0, 0, c.Look.Accent.Bold().Of(label), c.Look.Muted.Of(" "+b.word))
	c.OnClick(func() { b.run(0) })
	if width := draw.TextWidth(label); len(b.Keys()) > 1 && width > 1 && label != b.Keys()[0] {
		c.Sub(width-1, 0, c.W, 1).OnClick(func() { b.run(1) })
	}
}

// drawMessage covers the footer, and as many rows above it as a long message needs.
func (a *app) drawMessage(c draw.Canvas) {
	if !a.now().Before(a.message.until) {
		return
	}
	style, mark := c.Look.Good, " ✓ "
	if a.message.fault {
		style, mark = c.Look.Bad, " ! "
	}
	lines := draw.Wrap(a.message.text, c.W-5)
	_, c = c.SplitY(c.H - min(len(lines), c.H/3))
	c.Clear()
	c.Shade(c.Look.Tint(style, 0.14))
	c.OnClick(func() {})
	c.Print(0, 0, c.Look.Badge(style).Of(mark))
	for y, line := range lines {
		c.Print(4, y, c.Look.Text.Of(line))
	}
}
