package oncpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/asm"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

func (a *analysis) Report() explain.Report {
	r := explain.Report{HotLines: hotLines(a.profile), Elsewhere: elsewhere(a.profile), Facts: a.facts(), Missing: a.missing}
	var flagged []*instruction
	for _, f := range a.findings() {
		r.Findings, flagged = append(r.Findings, f.finding()), append(flagged, f.flagged...)
	}
	if l := a.hotLoop(); l != nil {
		for _, i := range l.code {
			r.Code = append(r.Code, explain.Instruction{Text: l.textOf(i), Line: i.Line, Share: i.share, Flagged: slices.Contains(flagged, i)})
		}
	}
	return r
}

// hotLoop is nil where the time is elsewhere, as in BLAS.
func (a *analysis) hotLoop() *loop {
	if len(a.loops) == 0 || a.loops[0].share < leastListed {
		return nil
	}
	return a.loops[0]
}

// textOf says in a word where a jump or a call leads.
func (l *loop) textOf(i *instruction) string {
	to := ""
	switch {
	case i.Op == asm.Call && i.TargetName != "":
		to = calledName(i)
	case i.Op != asm.Jump && i.Op != asm.Branch:
	case i.Target == l.head:
		to = "<top>"
	case !slices.ContainsFunc(l.code, func(other *instruction) bool { return other.Address == i.Target }):
		to = "<out>"
	case i.Target < i.Address:
		to = "<above>"
	default:
		to = "<below>"
	}
	return strings.TrimSpace(text.Plain(i.Text) + " " + to)
}

func (a *analysis) facts() (facts []explain.Fact) {
	add := func(name, value string) { facts = append(facts, explain.Fact{Name: name, Value: value}) }
	if l := a.hotLoop(); l != nil {
		add("hot loop", l.summary())
		if l.remark.Text != "" {
			add("compiler", l.remark.Text)
		}
	}
	if u := a.threads; u.busy > 0 {
		add("threads", fmt.Sprintf("%s of %d at a time, on average", units.Fixed(u.busy, 1), u.allowed))
	} else if a.profile.work > 0 && u.working > 1 {
		add("threads", fmt.Sprintf("%d of %d; the busiest does %s of the work", u.working, u.allowed, units.Percent(u.busiest)))
	} else if u.allowed > 1 {
		add("threads", fmt.Sprintf("1 of %d", u.allowed))
	}
	if u := a.subnormals; u.gain >= leastGain {
		add("subnormals", fmt.Sprintf("met; flushing them to zero saves %s of the time", units.Percent(u.gain)))
	} else if u.seen >= leastCallShare {
		add("subnormals", "met, at no clear cost on this CPU")
	}
	return slices.Concat(facts, a.goFacts(), counterFacts(a.counted))
}

// summary counts the instructions of one pass.
func (l *loop) summary() string {
	var parts []string
	if where := l.where(); where != "" {
		parts = append(parts, where)
	}
	if isScalar(l) {
		parts = append(parts, "scalar")
	} else {
		parts = append(parts, fmt.Sprintf("%d-bit", l.bits()))
	}
	parts = append(parts, units.Plural(len(l.code), "instruction"))
	t := l.stackTraffic()
	for _, figure := range []struct {
		count int
		noun  string
	}{
		{l.countOp(asm.MultiplyAdd), "multiply-add"}, {l.countOp(asm.Add), "add"},
		{l.count(func(i *instruction) bool { return i.Loads }), "load"},
		{l.count(func(i *instruction) bool { return i.Stores }), "store"},
		{len(t.spills), "spill"}, {len(t.reloads), "reload"}, {l.countOp(asm.Call), "call"},
	} {
		if figure.count > 0 {
			parts = append(parts, units.Plural(figure.count, figure.noun))
		}
	}
	return strings.Join(parts, ", ")
}

// counterFacts has only what the CPU could count.
func counterFacts(p *sampling.Profile) (facts []explain.Fact) {
	if p == nil || p.Calls == 0 {
		return nil
	}
	if cycles, instructions := p.Counts[sampling.Cycles], p.Counts[sampling.Instructions]; cycles > 0 && instructions > 0 {
		facts = append(facts, explain.Fact{Name: "instructions a cycle", Value: units.Fixed(instructions/cycles, 2)})
	}
	if misses, counted := p.Counts[sampling.CacheMisses]; counted {
		facts = append(facts, explain.Fact{Name: "cache misses a call", Value: units.Count(misses / float64(p.Calls))})
	}
	return facts
}
