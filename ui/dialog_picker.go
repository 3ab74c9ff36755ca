package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"github.com/tensortop/tensortop/engine/suites"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

const pickerRows = 14

// picker adds ops and suites by a few letters of their names. A shape may follow, after a space or a colon.
type picker struct {
	input
	library suites.Library
	names   []string
	// about describes each name, and the names from firstSuite on are suites'.
	about      []string
	firstSuite int
	chosen     int
}

func newPicker(library suites.Library) *picker {
	p := &picker{library: library}
	for _, op := range tensor.Ops() {
		p.names, p.about = append(p.names, op.Name), append(p.about, op.Summary)
	}
	p.firstSuite = len(p.names)
	builtin := suites.Builtin()
	for _, name := range library.Names() {
		about := "your own"
		if i := slices.IndexFunc(builtin, func(s suites.Suite) bool { return s.Name == name }); i >= 0 {
			about = builtin[i].Description
		}
		p.names, p.about = append(p.names, name), append(p.about, about)
	}
	return p
}

func (p *picker) query() (name, shape string) {
	typed := strings.TrimSpace(p.text)
	if i := strings.IndexAny(typed, ": "); i >= 0 {
		return typed[:i], strings.TrimLeft(typed[i:], ": ")
	}
	return typed, ""
}

// matches has the best first, and an exact name before all.
func (p *picker) matches() (matches fuzzy.Matches) {
	name, shape := p.query()
	if name == "" {
		for i, each := range p.names {
			matches = append(matches, fuzzy.Match{Str: each, Index: i})
		}
		return matches
	}
	matches = fuzzy.Find(name, p.names)
	if i := slices.IndexFunc(matches, func(m fuzzy.Match) bool { return strings.EqualFold(m.Str, name) }); i > 0 {
		matches[0], matches[i] = matches[i], matches[0]
	}
	return slices.DeleteFunc(matches, func(m fuzzy.Match) bool { return shape != "" && m.Index >= p.firstSuite })
}

func (p *picker) draw(a *app, c draw.Canvas) {
	l, matches := c.Look, p.matches()
	c = dialogFrame(c, 76, pickerRows+2, "Add an op or a suite", "enter add · tab complete · esc cancel")
	p.input.draw(c.Row(0), "a few letters, then a shape if you like: mat 512")
	c.Row(1).Inset(1, 0).Fill('─', l.Faint)
	_, c = c.SplitY(2)
	switch {
	case p.fault != nil:
		c.Inset(1, 0).Paragraph(0, l.Bad, p.fault.Error())
		return
	case len(matches) == 0:
		c.Print(2, 0, l.Muted.Of("No name matches; enter tries it as typed"))
	}
	c.OnScroll(p.move)
	first := firstShown(p.chosen, len(matches), c.H)
	for i := first; i < len(matches); i++ {
		match, row := matches[i], c.Row(i-first)
		row.OnClick(func() {
			p.chosen = i
			p.add(a)
		})
		if i == p.chosen {
			markRow(row)
		}
		name, x := row.Sub(2, 0, 18, 1), 0
		for at, letter := range match.Str {
			style := l.Text
			if slices.Contains(match.MatchedIndexes, at) {
				style = l.Accent.Bold()
			}
			x = name.Print(x, 0, style.Of(string(letter)))
		}
		if x = 21; match.Index >= p.firstSuite {
			x = row.Print(x, 0, l.P95.Of("suite "))
		}
		row.Inset(1, 0).Print(x-1, 0, l.Muted.Of(p.about[match.Index]))
	}
}

func (p *picker) move(step int) {
	p.chosen, p.fault = max(min(p.chosen+step, len(p.matches())-1), 0), nil
}

// entry is the chosen name with the typed shape, or else all that was typed.
func (p *picker) entry() string {
	name, shape := p.query()
	if matches := p.matches(); p.chosen < len(matches) {
		name = matches[p.chosen].Str
	} else if strings.HasSuffix(strings.ToLower(p.text), ".toml") {
		return p.text
	}
	if shape == "" {
		return name
	}
	return name + ":" + shape
}

func (p *picker) add(a *app) {
	added, err := p.library.Resolve(p.entry())
	if err == nil && len(added) > 0 {
		err = a.setCases(append(a.cases(), added...), added[0])
	}
	if p.fault = err; err == nil {
		a.dialog = nil
	}
}

func (p *picker) key(a *app, press tea.Key) {
	switch press.String() {
	case "esc":
		a.dialog = nil
	case "enter":
		p.add(a)
	case "up", "ctrl+p":
		p.move(-1)
	case "down", "ctrl+n":
		p.move(1)
	case "tab":
		p.text, p.chosen = p.entry(), 0
	default:
		name, _ := p.query()
		p.edit(press)
		if now, _ := p.query(); now != name {
			p.chosen = 0
		}
	}
}
