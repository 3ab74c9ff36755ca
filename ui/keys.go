package ui

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

// bindings is the whole key map for the view on show, whose keys hide the app's own.
func (a *app) bindings() []binding {
	own := a.views[a.tab].bindings(a)
	hidden := func(common binding) bool {
		return slices.ContainsFunc(own, func(b binding) bool { return b.Enabled() && slices.Contains(b.Keys(), common.Keys()[0]) })
	}
	return slices.Concat(own, slices.DeleteFunc(a.commonBindings(), hidden))
}

// commonBindings are in the footer's order. A narrow footer loses those before help first.
func (a *app) commonBindings() []binding {
	step := func(by func(int)) func(int) { return func(which int) { by(direction(which)) } }
	return []binding{
		bind("↑↓", "select an op", step(a.moveCase), "up", "down", "k", "j").inFooter("op"),
		bind("←→", "select a back end", step(a.moveBackend), "left", "right").inFooter("back end"),
		press("a", "add an op or a suite", func() { a.dialog = newPicker(a.options.Suites) }).inFooter("add"),
		bind("[ ]", "smaller, larger", func(which int) { a.resize(which == 1) }, "[", "]").inFooter("size"),
		press("space", "pause measuring", func() { a.monitor.Pause(!a.live.Paused) }).inFooter("pause"),
		press("b", "pin a baseline, or clear it", a.toggleBaseline).inFooter("baseline"),
		bind("t", "next theme (T: previous)", func(which int) { a.stepTheme(-direction(which)) }, "t", "T").inFooter("theme"),
		bind("+ -", "zoom time in, out", step(a.zoomBy), "+", "-", "=", "_").inFooter("zoom"),
		press("f", "freeze the display", a.toggleFreeze).inFooter("freeze"),
		press("s", "type a shape", a.askShape).inFooter("shape"),
		bind("x", "remove the op", func(int) { a.removeCase() }, "x", "delete").inFooter("remove"),
		press("o", "switch back ends on and off", func() { a.dialog = &backendMenu{} }).inFooter("on/off"),
		press("l", "log scale", func() { a.logScale = !a.logScale }).inFooter("log"),
		bind(", .", "fewer, more threads", step(a.stepThreads), ",", ".").inFooter("threads"),
		press("c", "cold or warm caches", a.toggleCold).inFooter("cold"),
		press("w", "save a run", a.saveRun).inFooter("save"),
		press("r", "reset all figures", a.reset).inFooter("reset"),
		press("enter", "run a skipped or failed op", a.force),
		bind("1-4", "switch view", a.show, "1", "2", "3", "4"),
		bind("?", "this help", func(int) { a.dialog = &helpDialog{} }, "?", "f1").inFooter("help"),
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
