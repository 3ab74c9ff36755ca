package ui

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/themes"
)

func (a *app) selectCase(i int) {
	a.snap.Selected = i // a frozen display follows the selection too
	a.monitor.Select(a.snap.Cases[i].Case)
}

func (a *app) moveCase(step int) {
	if n := len(a.snap.Cases); n > 0 {
		a.selectCase((a.snap.Selected + step + n) % n)
	}
}

func (a *app) moveBackend(step int) {
	view, _ := a.selected()
	current, ok := a.reading()
	if n := len(view.Readings); ok {
		i := slices.IndexFunc(view.Readings, func(r engine.Reading) bool { return r.Backend == current.Backend })
		a.backend = view.Readings[(i+step+n)%n].Backend
	}
}

func (a *app) toggleFreeze() {
	if a.frozen() {
		a.thaw()
	} else {
		a.frozenAt = a.now()
	}
}

// thaw comes with every change to what is measured, which a frozen display would hide.
func (a *app) thaw() { a.frozenAt = time.Time{} }

func (a *app) cases() []tensor.Case {
	cases := make([]tensor.Case, len(a.live.Cases))
	for i, view := range a.live.Cases {
		cases[i] = view.Case
	}
	return cases
}

// setCases changes the list and selects a case in it, or else changes nothing.
func (a *app) setCases(cases []tensor.Case, chosen tensor.Case) error {
	if err := a.monitor.SetCases(cases); err != nil {
		return err
	}
	a.thaw()
	a.monitor.Select(chosen)
	return nil
}

func (a *app) replaceCase(with tensor.Case) error {
	cases := a.cases()
	if a.live.Selected >= 0 {
		cases[a.live.Selected] = with
	}
	return a.setCases(cases, with)
}

func (a *app) resize(larger bool) {
	if view, ok := a.selected(); ok {
		if resized, err := engine.Resize(view.Case, larger); !a.fail(err) {
			a.fail(a.replaceCase(resized))
		}
	}
}

func (a *app) removeCase() {
	if i := a.live.Selected; i >= 0 {
		a.thaw()
		a.fail(a.monitor.SetCases(slices.Delete(a.cases(), i, i+1)))
	}
}

func (a *app) force() {
	if view, ok := a.selected(); ok {
		a.monitor.Force(view.Case)
	}
}

func (a *app) reset() {
	a.thaw()
	a.monitor.Reset()
}

func (a *app) configure(config engine.Config, format string, args ...any) {
	if !a.fail(a.monitor.Configure(config)) {
		a.thaw()
		a.say(format+"; all figures start afresh", args...)
	}
}

func (a *app) toggleCold() {
	config := a.live.Config
	if config.Cold = !config.Cold; config.Cold {
		a.configure(config, "Cold caches, evicted before each sample")
	} else {
		a.configure(config, "Warm caches")
	}
}

// stepThreads goes one at a time up to eight, and then by powers of two, as far as the machine has them.
func (a *app) stepThreads(step int) {
	config, most := a.live.Config, runtime.GOMAXPROCS(0)
	now := config.Threads
	if now == 0 {
		now = most
	}
	next := now + step
	for next > 8 && next < most && next&(next-1) != 0 {
		next += step
	}
	if next < 1 || next > max(most, now) {
		a.say("Still %s: this machine offers 1 to %d", threadCount(now), most)
		return
	}
	config.Threads = next
	a.configure(config, "%s", threadCount(next))
}

func (a *app) stepTheme(step int) {
	if a.themes == nil {
		var faults []error
		if a.themes, faults = themes.All(a.options.ThemeFolders...); len(faults) > 0 {
			defer a.fail(faults[0])
		}
		if !slices.ContainsFunc(a.themes, func(t themes.Theme) bool { return t.Name == a.theme.Name }) {
			a.themes = append(a.themes, a.theme)
		}
	}
	i := slices.IndexFunc(a.themes, func(t themes.Theme) bool { return t.Name == a.theme.Name })
	a.themeChosen = true
	a.setTheme(a.themes[(i+step+len(a.themes))%len(a.themes)])
	a.say("Theme: %s", a.theme.Name)
}

// saveRun keeps what is on show, so a frozen display saves the moment that it holds.
func (a *app) saveRun() {
	snap, label := a.snap, a.options.Label
	a.inBackground(func() func() {
		results := snap.Results()
		if len(results) == 0 {
			return func() { a.say("There is nothing to save yet") }
		}
		path, err := runs.DefaultStore().Save("", runs.New(results, snap.Config, label))
		if err != nil {
			return func() { a.fail(fmt.Errorf("the run was not saved: %w", err)) }
		}
		return func() { a.say("Saved %s", path) }
	})
}
