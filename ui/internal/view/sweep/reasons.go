package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/ui/internal/view"
	"github.com/tensortop/tensortop/ui/internal/widget"
)

// gap is the sizes at which a back end has no time, all with one status. The result is that of the first.
type gap struct {
	engine.Result
	sizes []tensor.Case
}

// gapsOf lists wrong sizes first, and the selected back end's first among those.
func gapsOf(s view.Snapshot, curves []curve) (gaps []gap) {
	current, _ := s.Reading()
	for _, c := range curves {
		for size, r := range c.results {
			if !needsReason(r, c.backend == current.Backend) {
				continue
			}
			i := slices.IndexFunc(gaps, func(g gap) bool { return g.Backend == r.Backend && g.Status == r.Status })
			if i < 0 {
				i, gaps = len(gaps), append(gaps, gap{Result: r})
			}
			gaps[i].sizes = append(gaps[i].sizes, s.Sweep.Cases[size])
		}
	}
	rank := func(g gap) (rank int) {
		if !isWrong(g.Status) {
			rank += 2
		}
		if g.Backend != current.Backend {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(gaps, func(a, b gap) int { return cmp.Compare(rank(a), rank(b)) })
	return gaps
}

// needsReason leaves out what is usual for a built-in back end: to end by skipping, and, unless it is selected, to refuse.
func needsReason(r engine.Result, selected bool) bool {
	return isWrong(r.Status) || !r.Status.Measured() && engine.IsKernelFile(r.Backend) || r.Status == engine.Unsupported && selected
}

func (g gap) words() string {
	at, reason := g.sizes[0].ShortShape(), strings.Join(strings.Fields(g.Error), " ")
	if len(g.sizes) > 1 {
		at += fmt.Sprintf(" and %d more", len(g.sizes)-1)
	}
	switch g.Status {
	case engine.Skipped:
		return fmt.Sprintf("%s from %s: %s", g.Backend, at, reason)
	case engine.Unsupported:
		return fmt.Sprintf("%s refused %s: %s", g.Backend, at, strings.TrimPrefix(reason, "unsupported: "))
	}
	return fmt.Sprintf("✗ %s %s at %s: %s", g.Backend, g.Status, at, reason)
}

// reasonLines says why sizes have no time, in at most that many lines. Spare lines go to long reasons.
func reasonLines(s view.Snapshot, curves []curve, width, most int) (lines []string) {
	gaps := gapsOf(s, curves)
	gaps = gaps[:min(len(gaps), most)]
	spare := most - len(gaps)
	for _, g := range gaps {
		wrapped := widget.WrapTo(g.words(), width, spare+1)
		spare -= len(wrapped) - 1
		for _, line := range wrapped {
			lines = append(lines, view.StatusStyle(s.Styles, g.Status).Render(line))
		}
	}
	return lines
}
