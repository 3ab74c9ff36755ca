package ui

import "github.com/tensortop/tensortop/engine/tuning"

func (v *tuningView) bindings(a *app) []binding {
	if v.session == nil {
		return nil
	}
	var own []binding
	if v.session.IsDemo() {
		own = append(own, press("n", "the demo's next step", func() { v.advance(a) }).inFooter("next step"))
	}
	if len(v.versions) == 0 {
		return own
	}
	version := v.versions[v.index()]
	pin := "pin"
	if version.Pinned {
		pin = "unpin"
	}
	shapes := bind("←→", "select a shape", func(which int) { a.moveCase(direction(which)) }, "left", "right")
	if len(version.Races) > 1 {
		shapes = shapes.inFooter("shape")
	}
	return append(own,
		bind("↑↓", "select a version", func(which int) { v.move(a, direction(which)) }, "up", "down", "k", "j").inFooter("version"),
		shapes,
		bind("p", "pin the version as the baseline", func(int) { v.togglePin(a, version) }, "p", "b").inFooter(pin),
		press("w", "write the best to a new file", func() { v.writeBest(a, version) }).inFooter("write best"),
		bind("u d", "scroll the diff or the error", func(which int) { v.scroll(3 * direction(which)) }, "u", "d", "pgup", "pgdown").inFooter("scroll"),
		press("e", "expand the diff or the error", func() { v.expanded = !v.expanded }).inFooter("expand"),
		press("esc", "back to all panels", func() { v.expanded = false }),
	)
}

// move goes down the list, which has the newest on top.
func (v *tuningView) move(a *app, rows int) {
	v.choose(a, v.versions[min(max(v.index()-rows, 0), len(v.versions)-1)])
}

func (v *tuningView) scroll(rows int) {
	if v.problemOverflows && v.versions[v.index()].Problem != "" {
		v.problemScroll += rows
	} else {
		v.diffScroll += rows
	}
}

func (v *tuningView) togglePin(a *app, version tuning.Version) {
	switch {
	case version.Pinned && !a.fail(v.session.Pin(0)):
		a.say("Each save races the previous good version again")
	case !version.Pinned && !a.fail(v.session.Pin(version.Number)):
		a.say("Every save now races %s", v.nameOf(version.Number))
	}
}

func (v *tuningView) writeBest(a *app, among tuning.Version) {
	a.inBackground(func() func() {
		number, path, err := v.session.WriteBest(among.Number)
		return func() {
			if !a.fail(err) {
				a.say("Wrote %s, the best, to %s", versionLabel(number), path)
			}
		}
	})
}

func (v *tuningView) advance(a *app) {
	caption, ok := v.session.Advance()
	if !ok {
		caption = "That was the last step; n starts over"
	}
	a.say("%s", caption)
}
