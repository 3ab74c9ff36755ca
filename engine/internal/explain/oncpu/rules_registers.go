package oncpu

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/asm"
	"github.com/tensortop/tensortop/internal/units"
)

// Parts of a loop's arithmetic.
const (
	// leastSpills is what its spills and reloads must come to for a finding. Fewer hide behind the arithmetic.
	leastSpills = 0.2
	leastDouble = 0.15
)

func spillCauses(a *analysis) []cause {
	statements := a.statementShares()
	return a.loopCauses(func(l *loop) (cause, bool) {
		t, line, work := l.stackTraffic(), l.busiestLine(computes), float64(l.count(computes))
		c, name := cause{line: line}, lineName(line)
		switch {
		case work == 0, l.libraryShare > l.share/4, isScalar(l) && l.countOp(asm.Call) > 0:
			// Every vector register is saved around a call, which is then the cause.
			return c, false
		case len(t.spills) > 0 && len(t.spills) >= len(t.updates)/2:
			registers := units.Plural(len(t.spills), "vector register")
			if isScalar(l) {
				registers = units.Plural(len(t.spills), "register")
			}
			// Stores that are not read back more likely fill a small array.
			c.flagged, c.minor = slices.Concat(t.spills, t.reloads), len(t.reloads) == 0
			c.text, c.appeared = name+" spills "+registers, name+" now spills "+registers
			c.gone = "the hot loop no longer spills " + registers
		case len(t.updates) > 0 && l.countOp(asm.MultiplyAdd)+l.countOp(asm.Add) > 0:
			const sums = " keeps its sums in an array on the stack, and loads and stores them at every step"
			c.flagged = t.updates
			c.text, c.appeared, c.gone = name+sums, name+" now"+sums, "the hot loop no longer keeps its sums on the stack"
			// An array that is updated beside other work is more likely a buffer than a tile of registers.
			c.minor = l.countOp(asm.MultiplyAdd) < l.count(computes) || statements[l.line()] < mostly
		default:
			return c, false
		}
		c.size = float64(len(c.flagged)) / work
		// Scalar code has a greater fault than its spills.
		c.minor = c.minor || c.size < leastSpills || isScalar(l) && len(t.spills) < 4
		return c, true
	})
}

func spillChanges(r *rule, better, worse *analysis) (differences []difference) {
	if better.loops == nil {
		return nil
	}
	for _, p := range pairCauses(better.causes[r], worse.causes[r]) {
		d := p.difference()
		switch {
		case p.size < leastSpills/2, p.other != nil && p.size < leastGrowth*p.other.size:
			continue
		case p.other != nil:
			const form = "%s; it uses the stack %s times for each arithmetic instruction, %s from %s"
			d.worse.text = fmt.Sprintf(form, p.appeared, units.Fixed(p.size, 2), "up", units.Fixed(p.other.size, 2))
			d.better = sentence{p.other.line, fmt.Sprintf(form, p.other.appeared, units.Fixed(p.other.size, 2), "down", units.Fixed(p.size, 2))}
		}
		if !slices.ContainsFunc(p.flagged, func(i *instruction) bool { return i.Bits > 0 }) {
			d.share *= 0.8 // after the loss of vectors, if that came with it
		}
		differences = append(differences, d)
	}
	return ifAtLeast(r.least/2, differences)
}

// accessCauses are no faults. They are there to compare how well two versions reuse what is in registers.
func accessCauses(a *analysis) []cause {
	return a.loopCauses(func(l *loop) (cause, bool) {
		work := l.count(computes)
		return cause{line: l.line(), minor: true, size: float64(l.count(accesses)) / float64(max(work, 1))}, work > 0
	})
}

func accessChanges(r *rule, better, worse *analysis) []difference {
	was, now := better.causes[r], worse.causes[r]
	if len(was) == 0 || len(now) == 0 || min(was[0].share, now[0].share) < r.least || now[0].size < max(1, leastGrowth*was[0].size) {
		return nil
	}
	say := func(c, other cause, direction string) sentence {
		const form = "%s now has %s loads and stores for each arithmetic instruction, %s from %s"
		return sentence{c.line, fmt.Sprintf(form, c.name, units.Fixed(c.size, 1), direction, units.Fixed(other.size, 1))}
	}
	return []difference{{now[0].share, say(now[0], was[0], "up"), say(was[0], now[0], "down")}}
}

func isDouble(i *instruction) bool { return i.Double }

// doubleCauses are the loops that compute in float64, and the calls to functions that do.
func doubleCauses(a *analysis) []cause {
	if a.hasDoubles {
		return nil
	}
	advice := ", though the data is not; look for a double, or a literal such as 0.5 without its f"
	if a.inGo {
		advice = ", though the data is not; look for a float64"
	}
	causes := a.loopCauses(func(l *loop) (cause, bool) {
		line, count := l.busiestLine(isDouble), l.count(isDouble)
		return cause{
			line: line, flagged: slices.DeleteFunc(slices.Clone(l.code), func(i *instruction) bool { return !i.Double }),
			text:     lineName(line) + " computes in double precision" + advice,
			appeared: lineName(line) + " now computes in double precision" + advice,
			gone:     "the hot loop no longer computes in double precision",
		}, count > 0 && float64(count) >= leastDouble*float64(l.count(computes))
	})
	for _, call := range a.calls {
		if match := doubleMaths.FindStringSubmatch(call.name); match != nil {
			what := fmt.Sprintf(" calls %s, which is for double precision; %sf is for float", call.name, match[2])
			causes = append(causes, cause{
				key: call.name, line: call.line, share: call.share + call.loopShare,
				text: lineName(call.line) + what, appeared: lineName(call.line) + " now" + what,
				gone: "it no longer calls " + call.name + ", which is for double precision",
			})
		}
	}
	return causes
}
