package ui

import (
	"charm.land/bubbles/v2/key"

	"github.com/tensortop/tensortop/ui/internal/draw"
)

// view is one tab. It draws from the app's snapshot, and takes the mouse
// through [draw.Canvas.OnClick] and [draw.Canvas.OnScroll].
type view interface {
	title() string
	// draw gets all between the header and the footer, which may be no cells at all.
	draw(a *app, c draw.Canvas)
	// bindings come before the app's own, in handling, in the footer and in the help.
	bindings(a *app) []binding
}

// A view may also implement these.
type (
	// follower is told of each new snapshot while it is on show, unless the display is frozen.
	follower interface{ follow(a *app) }
	// leaver is told when another view takes its place.
	leaver interface{ leave(a *app) }
)

// The places of the views, which are also their number keys less one.
const (
	liveTab = iota
	sweepTab
	rooflineTab
	tuningTab
)

func newViews(options Options) []view {
	return []view{
		liveTab:     newLiveView(),
		sweepTab:    &sweepView{},
		rooflineTab: &rooflineView{},
		tuningTab:   newTuningView(options.Tuning),
	}
}

// binding is an entry of the one key map, which drives handling, the footer and the help.
type binding struct {
	key.Binding
	// run gets the index, among the binding's keys, of the one pressed. A click on the footer presses the first.
	run func(which int)
	// word stands for it in the footer. With none it is only in the help.
	word string
}

// bind makes a binding. label is how the keys are shown, and keys are Bubble Tea's names for them.
func bind(label, help string, run func(which int), keys ...string) binding {
	return binding{Binding: key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help)), run: run}
}

// press makes a binding of one key.
func press(name, help string, run func()) binding {
	return bind(name, help, func(int) { run() }, name)
}

// inFooter gives the binding a word in the footer, where there is room.
func (b binding) inFooter(word string) binding {
	b.word = word
	return b
}

// direction is -1 for a binding's first key, third and so on, and 1 for the others.
func direction(which int) int { return which%2*2 - 1 }
