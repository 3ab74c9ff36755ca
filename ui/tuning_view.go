package ui

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/ui/internal/chart"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

// session is what the Tuning view needs of a [tuning.Session].
type session interface {
	Versions() []tuning.Version
	Diff(number int) []tuning.Line
	Threshold() float64
	Pin(number int) error
	WriteBest(among int) (number int, path string, err error)
	IsDemo() bool
	Advance() (caption string, ok bool)
	Panicked() <-chan any
}

// tuningView shows the versions of a kernel, and how one of them fared.
type tuningView struct {
	// session is nil unless files are being watched.
	session  session
	versions []tuning.Version
	// chosen is the number of the selected version. A new one takes the selection.
	chosen, newest int
	// told is the last version whose outcome was said in another view's footer.
	told int

	diff struct {
		of    tuning.Version
		lines []tuning.Line
		// rows are the lines, folded to width.
		rows  []diffRow
		width int
	}
	// The scrolls count rows. Keys move the problem's while it overflows, and else the diff's.
	diffScroll, problemScroll int
	problemOverflows          bool
	expanded                  bool
	timeAxis                  chart.Axis
}

func newTuningView(s *tuning.Session) *tuningView {
	if s == nil {
		return &tuningView{}
	}
	return &tuningView{session: s}
}

func (*tuningView) title() string { return "Tuning" }

// poll runs whichever view is on show, so that no outcome goes unseen.
func (v *tuningView) poll(a *app) {
	if v.session == nil {
		return
	}
	select {
	case cause := <-v.session.Panicked():
		panic(cause)
	default:
	}
	if v.versions = v.session.Versions(); len(v.versions) == 0 {
		return
	}
	latest := v.versions[len(v.versions)-1]
	if latest.Number != v.newest {
		v.newest = latest.Number
		v.choose(a, latest)
	}
	if !latest.Settled() || v.told == latest.Number {
		return
	}
	if v.told = latest.Number; a.tab == tuningTab || latest.State == tuning.Superseded {
		return
	}
	summary := v.nameOf(latest.Number) + ": " + outcomeOf(a.look, latest, raceOn(a, latest)).brief + "; 4 shows it"
	if latest.Good() {
		a.say("%s", summary)
	} else {
		a.fail(errors.New(summary))
	}
}

func (v *tuningView) choose(a *app, version tuning.Version) {
	v.chosen, v.problemScroll, a.backend = version.Number, 0, version.File
}

// index returns the selected version's place, which is the newest's if it has been forgotten.
func (v *tuningView) index() int {
	if i := slices.IndexFunc(v.versions, func(version tuning.Version) bool { return version.Number == v.chosen }); i >= 0 {
		return i
	}
	return len(v.versions) - 1
}

// running returns the version that runs for a file, if any does.
func (v *tuningView) running(file string) (tuning.Version, bool) {
	for _, version := range v.versions {
		if version.Running && version.File == file {
			return version, true
		}
	}
	return tuning.Version{}, false
}

func (v *tuningView) severalFiles() bool {
	return slices.ContainsFunc(v.versions, func(version tuning.Version) bool { return version.File != v.versions[0].File })
}

// nameOf is "v3", with its file if there are several.
func (v *tuningView) nameOf(number int) string {
	for _, version := range v.versions {
		if version.Number == number && v.severalFiles() {
			return filepath.Base(version.File) + " " + versionLabel(number)
		}
	}
	return versionLabel(number)
}

// raceOn returns a version's race on the selected case, else its first, else the zero race.
func raceOn(a *app, version tuning.Version) tuning.Race {
	if len(version.Races) == 0 {
		return tuning.Race{}
	}
	key := ""
	if view, ok := a.selected(); ok {
		key = view.Case.String()
	}
	return version.Races[max(slices.IndexFunc(version.Races, func(r tuning.Race) bool { return r.Case == key }), 0)]
}

// tuningScene is what the panels of one frame share.
type tuningScene struct {
	*tuningView
	a       *app
	version tuning.Version
	race    tuning.Race
	outcome outcome
	// running is the good version of the same file, and live is the case that it runs.
	running tuning.Version
	live    engine.CaseView
}

func (v *tuningView) scene(a *app) tuningScene {
	s := tuningScene{tuningView: v, a: a, version: v.versions[v.index()]}
	s.race = raceOn(a, s.version)
	s.outcome = outcomeOf(a.look, s.version, s.race)
	s.running, _ = v.running(s.version.File)
	s.live, _ = a.selected()
	for _, view := range a.snap.Cases {
		if view.Case.String() == raceOn(a, s.running).Case {
			s.live = view
		}
	}
	return s
}

func (v *tuningView) draw(a *app, c draw.Canvas) {
	if len(v.versions) == 0 {
		v.drawWelcome(c)
		return
	}
	s := v.scene(a)
	if v.expanded && s.version.Problem != "" {
		s.drawVerdict(v.panel(c, 0))
		return
	} else if v.expanded {
		s.drawDiff(v.panel(c, 3))
		return
	}
	verdictRows, middleRows := s.rows(c.W, c.H)
	top, rest := c.SplitY(verdictRows)
	middle, bottom := rest.SplitY(middleRows)
	s.drawVerdict(v.panel(top, 0))
	s.drawMiddle(middle)
	narrowest := 36
	if v.severalFiles() {
		narrowest = 44
	}
	list, diff := bottom.SplitX(min(max(c.W*3/8, narrowest), 72))
	if diff.W < 30 {
		list, diff = bottom.SplitX(c.W)
	}
	s.drawVersions(panel{Canvas: list, hue: 1})
	s.drawDiff(v.panel(diff, 3))
}

func (v *tuningView) panel(c draw.Canvas, hue int) panel {
	return panel{Canvas: c, hue: hue, expand: func() { v.expanded = !v.expanded }}
}

// rows shares out the height. A long problem takes the middle's place, and never the list's.
func (s tuningScene) rows(width, height int) (verdict, middle int) {
	const leastList, leastMiddle = 4, 6
	switch {
	case height < 7+leastList:
		return height, 0
	case height >= 42:
		verdict, middle = 11, height/3+1
	case height >= 30:
		verdict, middle = 10, 10
	case height >= 19:
		verdict, middle = 7, 7
	default:
		verdict = 7
	}
	room := max(min(verdict+middle, height-leastList), height*3/5)
	if wanted := s.verdictRows(width, verdict); wanted > verdict {
		middle, verdict = max(verdict+middle-wanted, min(middle, 7)), wanted
		if verdict+middle > max(room, height-7) || middle < leastMiddle {
			verdict, middle = min(max(wanted, room), height-leastList, room+2), 0
		}
	}
	return verdict, middle
}

func (s tuningScene) drawMiddle(c draw.Canvas) {
	if c.Empty() {
		return
	}
	switch {
	case c.W < 70:
		s.drawRivals(panel{Canvas: c, hue: 2})
	case c.W < 160:
		left, right := c.SplitX(c.W / 2)
		s.drawSpread(panel{Canvas: left, hue: 1})
		s.drawRivals(panel{Canvas: right, hue: 2})
	default:
		left, rest := c.SplitX(c.W * 3 / 10)
		centre, right := rest.SplitX(-c.W * 7 / 20)
		s.drawSpread(panel{Canvas: left, hue: 1})
		s.a.drawChart(panel{Canvas: centre}, &s.timeAxis)
		s.drawRivals(panel{Canvas: right, hue: 2})
	}
}

func (v *tuningView) drawWelcome(c draw.Canvas) {
	l := c.Look
	c = c.Panel("Tuning", 0)
	if v.session != nil {
		c.Notice(l.Muted, "Waiting for the first version…")
		return
	}
	lines := [][]draw.Span{
		{l.Title.Of("Save a kernel, and know in a second")},
		{l.Title.Of("whether it is right and faster.")},
		{},
		{l.Muted.Of("$ "), l.Accent.Of("tensortop new matmul mm.c")},
		{l.Muted.Of("$ "), l.Accent.Of("tensortop watch mm.c")},
		{},
		{l.Text.Of("Then edit it in another window.")},
		{l.Muted.Of("C, C++, OpenCL and CUDA all work.")},
	}
	for y, line := range lines {
		c.Print(max(c.W-draw.Width(lines[0]...), 0)/2, max(c.H-len(lines), 0)/2+y, line...)
	}
}
