package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// bindings is the whole key map for the view on show.
func (a *app) bindings() []binding {
	return slices.Concat(a.views[a.tab].bindings(a), a.commonBindings())
}

func (a *app) commonBindings() []binding {
	return []binding{
		press("space", "pause measuring", func() { a.monitor.Pause(!a.live.Paused) }).inFooter("pause"),
		bind("1-4", "Live, Sweep, Roofline, Tuning", a.show, "1", "2", "3", "4"),
		press("q", "quit", func() { a.do(tea.Quit) }).inFooter("quit"),
	}
}

func (a *app) key(press tea.Key) {
	name := press.String()
	switch {
	case name == "ctrl+c":
		a.do(tea.Interrupt)
	case name == "ctrl+z":
		a.suspend()
	case name == "ctrl+l":
		a.do(tea.ClearScreen)
	case a.dialog != nil:
		a.dialog.key(a, press)
	default:
		a.dispatch(name)
	}
}

// dispatch runs the first binding of the named key.
func (a *app) dispatch(name string) {
	for _, b := range a.bindings() {
		if which := slices.Index(b.Keys(), name); which >= 0 && b.Enabled() {
			b.run(which)
			return
		}
	}
}
