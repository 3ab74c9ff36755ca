package oncpu

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strconv"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/remarks"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

// boundsRemark is how Go's compiler lists a check that it has kept.
var boundsRemark = regexp.MustCompile(`(?m)^(.+):(\d+):\d+: Found Is(?:Slice)?InBounds`)

// readBoundsChecks counts them by line, from a second build of a Go file.
func (a *analysis) readBoundsChecks(ctx context.Context, s explain.Subject) {
	log, err := compilerRemarks(ctx, s)
	if err != nil {
		a.lack("bounds checks", err)
		return
	}
	a.boundsChecks = map[remarks.Place]int{}
	for _, match := range boundsRemark.FindAllStringSubmatch(log, -1) {
		line, _ := strconv.Atoi(match[2]) // it matched as digits
		a.boundsChecks[remarks.Place{File: path.Base(match[1]), Line: line}]++
	}
}

// boundsCauses has one for each line that does work and keeps a check. Time in what a line calls does not count.
func boundsCauses(a *analysis) (causes []cause) {
	seen := map[remarks.Place]bool{}
	for _, h := range a.profile.hits {
		at := h.written()
		count := a.boundsChecks[at]
		if count == 0 || seen[at] {
			continue
		}
		seen[at] = true
		here := func(other hit) bool { return other.written() == at }
		c := cause{key: a.sourceAt(h.line), name: lineName(h.line), line: h.line, share: a.profile.shareOfWork(here), size: float64(count)}
		if h.elsewhere != "" {
			c.key, c.name = "", h.elsewhere
		}
		checks := units.Plural(count, "bounds check")
		c.text = fmt.Sprintf("%s has %s, and takes %s of the time", c.name, checks, units.Percent(c.share))
		c.appeared, c.gone = fmt.Sprintf("%s now has %s", c.name, checks), "the hot line no longer has its "+checks
		causes = append(causes, c)
	}
	return causes
}

// written is the line that is running, or the zero value if that is in a library.
func (h hit) written() remarks.Place {
	if h.callee.name != "" {
		return remarks.Place{}
	}
	return remarks.Place{File: h.file, Line: h.fileLine}
}

func boundsChanges(r *rule, better, worse *analysis) (differences []difference) {
	if better.boundsChecks == nil {
		return nil
	}
	for _, p := range pairCauses(better.causes[r], worse.causes[r]) {
		switch {
		case p.other == nil:
			differences = append(differences, p.difference())
		case p.size >= leastGrowth*p.other.size:
			differences = append(differences, difference{
				p.share * (1 - p.other.size/p.size),
				sentence{p.line, fmt.Sprintf("%s, up from %.0f", p.appeared, p.other.size)},
				sentence{p.other.line, fmt.Sprintf("%s, down from %.0f", p.other.appeared, p.size)},
			})
		}
	}
	return ifAtLeast(r.least, differences)
}

// goFacts are what only a Go file's guest and compiler tell.
func (a *analysis) goFacts() (facts []explain.Fact) {
	if a.boundsChecks != nil {
		var count, share float64
		for _, c := range boundsCauses(a) {
			if c.share >= leastCallShare {
				count, share = count+c.size, share+c.share
			}
		}
		value := "none on the hot lines"
		if count > 0 {
			value = fmt.Sprintf("%.0f, on lines that take %s of the time", count, units.Percent(min(share, 1)))
		}
		facts = append(facts, explain.Fact{Name: "bounds checks", Value: value})
	}
	if p := a.counted; p != nil && p.Calls > 0 && a.inGo && a.source != nil {
		// The runtime makes a few of its own, as when it starts a thread.
		value, objects := "none", p.Counts[sampling.Allocations]/float64(p.Calls)
		if objects >= 0.5 {
			value = fmt.Sprintf("%.0f, of %s in all", objects, text.Bytes(int64(p.Counts[sampling.AllocatedBytes]/float64(p.Calls))))
		}
		facts = append(facts, explain.Fact{Name: "allocations a call", Value: value})
	}
	return facts
}
