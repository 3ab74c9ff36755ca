package ui

import (
	"fmt"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

// longestInput is far above any case's length, and keeps a stray paste small.
const longestInput = 256

// dialogFrame clears a box near the middle of the screen, and returns its inside without the padding.
func dialogFrame(c draw.Canvas, width, rows int, title, hint string) draw.Canvas {
	width, height := min(width, c.W), min(rows+2, c.H)
	c = c.Sub((c.W-width)/2, (c.H-height)/3, width, height)
	c.Clear()
	c.OnClick(func() {})
	c.Box(draw.Box{Title: []draw.Span{c.Look.Title.Of(title)}, Foot: []draw.Span{c.Look.Muted.Of(hint)}, Focused: true})
	return c.Inset(1, 1)
}

// input is a line being typed, with the fault of the last try.
type input struct {
	text  string
	fault error
}

func (in *input) edit(press tea.Key) {
	typed := []rune(in.text)
	switch press.String() {
	case "backspace", "ctrl+h":
		typed = typed[:max(len(typed)-1, 0)]
	case "ctrl+u", "ctrl+w":
		typed = nil
	default:
		for _, r := range press.Text {
			if !unicode.IsControl(r) && len(typed) < longestInput {
				typed = append(typed, r)
			}
		}
	}
	*in = input{text: string(typed)}
}

func (in *input) draw(row draw.Canvas, placeholder string) {
	l, typed := row.Look, []rune(in.text)
	x := row.Print(1, 0, l.Accent.Bold().Of("› "), l.Title.Of(string(typed[max(len(typed)-max(row.W-6, 1), 0):])), l.Badge(l.Accent).Of(" "))
	if in.text == "" {
		row.Print(x+1, 0, l.Muted.Of(placeholder))
	}
}

// shapePrompt changes the selected case to a typed shape.
type shapePrompt struct {
	input
	of tensor.Case
}

func (a *app) askShape() {
	if view, ok := a.selected(); ok {
		a.dialog = &shapePrompt{of: view.Case}
	}
}

func (p *shapePrompt) draw(_ *app, c draw.Canvas) {
	c = dialogFrame(c, 64, 5, "Shape of "+p.of.Op.Name, "enter apply · esc cancel")
	p.input.draw(c.Row(0), "now "+p.of.Shape.String())
	if p.fault != nil {
		c.Inset(1, 0).Paragraph(2, c.Look.Bad, p.fault.Error())
	} else {
		c.Inset(1, 0).Paragraph(2, c.Look.Muted, "Such as 512, 64x1024x64, 1e6 or 1M")
	}
}

func (p *shapePrompt) key(a *app, press tea.Key) {
	switch name := press.String(); {
	case name == "esc", name == "enter" && strings.TrimSpace(p.text) == "":
		a.dialog = nil
	case name == "enter":
		if p.fault = p.apply(a); p.fault == nil {
			a.dialog = nil
		}
	default:
		p.edit(press)
	}
}

func (p *shapePrompt) apply(a *app) error {
	shape, err := tensor.ParseShape(p.text)
	if err != nil {
		return err
	}
	c, err := tensor.NewCase(p.of.Op, shape)
	if err != nil {
		return err
	}
	return a.replaceCase(c)
}

// backendMenu switches back ends on and off.
type backendMenu struct{ chosen int }

func (m *backendMenu) draw(a *app, c draw.Canvas) {
	l, backends := c.Look, a.live.Backends
	c = dialogFrame(c, 76, len(backends), "Back ends", "space switch · esc close")
	c.OnScroll(func(rows int) { m.move(a, rows) })
	first := firstShown(m.chosen, len(backends), c.H)
	for i := first; i < len(backends); i++ {
		b, row := backends[i], c.Row(i-first)
		row.OnClick(func() {
			m.chosen = i
			m.toggle(a)
		})
		if i == m.chosen {
			markRow(row)
		}
		state := l.Muted.Of("off")
		if b.Enabled {
			state = l.Good.Bold().Of("on")
		}
		row.Print(2, 0, state)
		a.drawBackendLabel(row.Sub(6, 0, 19, 1), b.Name)
		row.Print(26, 0, l.Muted.Of(fmt.Sprintf("%s  %s", b.Device.Name, b.Device.Detail)))
	}
}

func (m *backendMenu) move(a *app, step int) {
	m.chosen = max(min(m.chosen+step, len(a.live.Backends)-1), 0)
}

func (m *backendMenu) toggle(a *app) {
	if m.chosen < len(a.live.Backends) {
		b := a.live.Backends[m.chosen]
		a.thaw()
		a.monitor.Enable(b.Name, !b.Enabled)
	}
}

func (m *backendMenu) key(a *app, press tea.Key) {
	switch press.String() {
	case "up", "k":
		m.move(a, -1)
	case "down", "j":
		m.move(a, 1)
	case "space", "enter":
		m.toggle(a)
	case "esc", "o", "q":
		a.dialog = nil
	}
}
