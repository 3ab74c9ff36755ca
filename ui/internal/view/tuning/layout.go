package tuning

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/ui/internal/view"
	"github.com/tensortop/tensortop/ui/internal/widget"
)

// frame is what the panels of one frame share.
type frame struct {
	view.Snapshot
	*View
	version tuning.Version
	race    tuning.Race
	outcome outcome
	// running is the good version of the same file, and live is the case that it runs.
	running tuning.Version
	live    engine.CaseView
	width   int
}

func (v *View) frameOf(snapshot view.Snapshot) frame {
	versions := snapshot.Tuning.Versions
	s := frame{Snapshot: snapshot, View: v, version: versions[v.index(versions)]}
	s.race = s.raceOf(s.version)
	s.outcome = outcomeOf(s.Styles, s.version, s.race)
	s.running, _ = s.runningVersion(s.version.File)
	s.live, _ = s.Case()
	for _, c := range s.Cases {
		if c.Case.String() == s.raceOf(s.running).Case {
			s.live = c
		}
	}
	return s
}

// runningVersion returns the version that runs for a file, if any does.
func (s frame) runningVersion(file string) (tuning.Version, bool) {
	for _, version := range s.Tuning.Versions {
		if version.Running && version.File == file {
			return version, true
		}
	}
	return tuning.Version{}, false
}

// raceOf returns a version's race on the selected case, else its first, else the zero race.
func (s frame) raceOf(version tuning.Version) tuning.Race {
	if len(version.Races) == 0 {
		return tuning.Race{}
	}
	selected, ok := s.Case()
	return version.Races[max(slices.IndexFunc(version.Races, func(r tuning.Race) bool { return ok && r.Case == selected.Case.String() }), 0)]
}

// Draw implements [view.View].
func (v *View) Draw(snapshot view.Snapshot, c widget.Canvas) {
	if snapshot.Tuning == nil || len(snapshot.Tuning.Versions) == 0 {
		drawWelcome(c, snapshot.Tuning != nil)
		return
	}
	s := v.frameOf(snapshot)
	s.width = c.W
	expandable := func(c widget.Canvas, hue int) widget.Panel {
		return widget.Panel{Canvas: c, Hue: hue, OnTitle: v.toggleExpanded}
	}
	if v.expanded && s.version.Problem != "" {
		s.drawVerdict(expandable(c, 0))
		return
	} else if v.expanded {
		s.drawPage(expandable(c, 3))
		return
	}
	verdictRows, middleRows := s.rows(c.W, c.H)
	top, rest := c.SplitY(verdictRows)
	middle, bottom := rest.SplitY(middleRows)
	s.drawVerdict(expandable(top, 0))
	s.drawMiddle(middle)
	narrowest := 36
	if severalFiles(s.Tuning.Versions) {
		narrowest = 44
	}
	list, diff := bottom.SplitX(min(max(c.W*3/8, narrowest), 72))
	if diff.W < 30 {
		list, diff = bottom.SplitX(c.W)
	}
	s.drawVersions(widget.Panel{Canvas: list, Hue: 1})
	s.drawPage(expandable(diff, 3))
}

// rows shares out the height. A long problem takes the middle's place, and never the list's.
func (s frame) rows(width, height int) (verdict, middle int) {
	const leastList, leastMiddle = 4, 6
	verdict = 7
	switch {
	case height < verdict+leastList:
		return height, 0
	case height >= 42:
		verdict, middle = 11, height/3+1
	case height >= 30:
		verdict, middle = 10, 10
	case height >= 19:
		middle = 7
	}
	room := max(min(verdict+middle, height-leastList), height*3/5)
	if wanted := s.verdictRows(width, verdict); wanted > verdict {
		middle, verdict = max(verdict+middle-wanted, min(middle, 7)), wanted
		middle = min(middle, max(room, height-7)-verdict)
		if middle < leastMiddle {
			verdict, middle = min(max(wanted, room), height-leastList, room+2), 0
		}
	}
	return verdict, middle
}

func (s frame) drawMiddle(c widget.Canvas) {
	switch {
	case c.Empty():
	case c.W < 70:
		s.drawBackends(widget.Panel{Canvas: c, Hue: 2})
	case c.W < 160:
		left, right := c.SplitX(c.W / 2)
		s.drawSpread(widget.Panel{Canvas: left, Hue: 1})
		s.drawBackends(widget.Panel{Canvas: right, Hue: 2})
	default:
		left, rest := c.SplitX(c.W * 3 / 10)
		centre, right := rest.SplitX(-c.W * 7 / 20)
		s.drawSpread(widget.Panel{Canvas: left, Hue: 1})
		view.DrawHistory(s.Snapshot, widget.Panel{Canvas: centre}, &s.timeAxis)
		s.drawBackends(widget.Panel{Canvas: right, Hue: 2})
	}
}

func drawWelcome(c widget.Canvas, watching bool) {
	st := c.Styles
	c = widget.Panel{Canvas: c}.Frame(widget.Labels{Title: st.Title.Render("Tuning")})
	if watching {
		c.Notice(st.Muted, "Waiting for the first version…")
		return
	}
	welcome := lipgloss.JoinVertical(lipgloss.Left,
		st.Title.Render("Save a kernel, and know in a second"),
		st.Title.Render("whether it is right and faster."),
		"",
		st.Muted.Render("$ ")+st.Accent.Render("tensortop new matmul mm.c"),
		st.Muted.Render("$ ")+st.Accent.Render("tensortop watch mm.c"),
		"",
		st.Text.Render("Then edit it in another window."),
		st.Muted.Render("Or CUDA, Metal, OpenCL, Python, Go."))
	c.PrintLines(strings.Split(lipgloss.Place(c.W, c.H, lipgloss.Center, lipgloss.Center, welcome), "\n"))
}
