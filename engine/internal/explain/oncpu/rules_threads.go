package oncpu

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/internal/units"
)

const (
	// longCallMS is the work from which a call is plainly worth sharing between threads.
	longCallMS = 10
	// oneThreadShare is the busiest thread's part of the work from which the others do not count.
	oneThreadShare = 0.9
	// leastRunSamples is how many it takes to tell that only one thread worked in a run of calls.
	leastRunSamples = 8
	// leastImbalance is the factor by which that part must grow to be worth a sentence.
	leastImbalance = 1.35
	// mostLate is the time that threads may wait for a CPU, over the time that they run, on a quiet machine.
	mostLate = 0.2
	// leastWait is the share of all threads' time that they must spend waiting for each other.
	leastWait = 0.25
)

var openMPPragma = regexp.MustCompile(`^\s*#\s*pragma\s+omp\s+(parallel|for|sections|task)`)

// threadUse is how the work was shared.
type threadUse struct {
	allowed, working int
	// busiest is one thread's part of the work.
	busiest float64
	// busy is how many ran at a time, on average. It is known, in place of the busiest one's part, for goroutines.
	busy float64
	// disturbed says that other programs kept the threads from running, which shifts work between them.
	disturbed bool
}

func threadUseOf(s explain.Subject, p *profile) threadUse {
	u := threadUse{allowed: threadsOf(s), working: 1, busiest: 1}
	if s.Artifact == nil {
		// Go's profiler does not tell threads apart.
		if !s.OneThread {
			u.working, u.busiest = u.allowed, 1/float64(u.allowed)
		}
		return u
	}
	if s.Artifact.Go != nil {
		return u.ofGoroutines(s.Artifact.Threaded, p)
	}
	work, late := map[int]time.Duration{}, time.Duration(0)
	for _, h := range p.hits {
		late += h.Late
		if h.callee.kind != waiting {
			work[h.Thread] += h.CPU
		}
	}
	// Threads that are started anew in each call seem many more than they are.
	u.working = max(1, min(len(work), u.allowed))
	u.busiest = max(float64(work[largest(work)])/float64(max(p.work, 1)), 1/float64(u.working))
	u.disturbed = float64(late) > mostLate*float64(p.total)
	if inTurn := (threadUse{allowed: u.allowed, working: 1, busiest: unaidedShare(p), disturbed: u.disturbed}); inTurn.alone() && !u.alone() {
		return inTurn
	}
	return u
}

// ofGoroutines goes by the CPU time over the elapsed time. That is as low on a busy machine as for goroutines that take turns.
func (u threadUse) ofGoroutines(concurrent bool, p *profile) threadUse {
	if concurrent {
		u.busy = min(max(float64(p.work)/float64(max(p.elapsed, 1)), 1), float64(u.allowed))
		u.working, u.busiest, u.disturbed = int(math.Round(u.busy)), min(1/u.busy, oneThreadShare), true
	}
	return u
}

// unaidedShare is the part of the work that is in runs which one thread had to itself.
// A dynamic schedule with one chunk gives it to any thread, so that their sums look even.
func unaidedShare(p *profile) float64 {
	threads := map[int][]int{}
	for _, h := range p.hits {
		if h.callee.kind != waiting {
			threads[h.Run] = append(threads[h.Run], h.Thread)
		}
	}
	unaided := map[int]bool{}
	for run, sampled := range threads {
		counts := map[int]int{}
		for _, thread := range sampled {
			counts[thread]++
		}
		unaided[run] = len(sampled) >= leastRunSamples && float64(counts[largest(counts)]) >= oneThreadShare*float64(len(sampled))
	}
	return p.shareOfWork(func(h hit) bool { return unaided[h.Run] })
}

// alone reports whether one thread does the work, and not by the chance of a busy machine.
func (u threadUse) alone() bool {
	return u.busiest >= oneThreadShare && (!u.disturbed || u.busiest > 0.98)
}

func threadCauses(a *analysis) (causes []cause) {
	u := a.threads
	if u.allowed < 2 {
		return nil
	}
	for _, call := range a.calls {
		if call.kind == locking {
			wait := fmt.Sprintf(" spends %s of the time in %s, where threads take turns", units.Percent(call.share), call.name)
			causes = append(causes, cause{
				key: call.name, line: call.line, share: call.share, text: lineName(call.line) + wait, appeared: lineName(call.line) + " now" + wait,
				gone: "its threads no longer take turns in " + call.name,
			})
		}
	}
	if !u.alone() {
		return causes
	}
	c := cause{line: a.mainLine(), share: 1 - 1/float64(u.allowed), text: fmt.Sprintf("one thread does the work, of the %d allowed", u.allowed)}
	switch pragma, despite := a.idlePragma(); {
	case pragma > 0:
		c.line, c.text = pragma, c.text+despite
	case a.startsThreads:
	default:
		// It is serial by design, so its code's own faults come first.
		c.share, c.minor = leastCallShare, a.profile.msPerCall() < longCallMS
	}
	return append(causes, c)
}

// idlePragma returns the line of a pragma that should have shared the work, and words to end a sentence with; or 0 and "".
func (a *analysis) idlePragma() (line int, despite string) {
	if line = slices.IndexFunc(a.source, openMPPragma.MatchString) + 1; line == 0 || a.threads.allowed < 2 {
		return 0, ""
	}
	return line, fmt.Sprintf(", despite the pragma at line %d", line)
}

func threadChanges(r *rule, better, worse *analysis) (differences []difference) {
	was, now := better.threads, worse.threads
	gain, line := 1-was.busiest/now.busiest, worse.mainLine()
	switch {
	case now.busiest < leastImbalance*was.busiest && (!now.alone() || was.busiest >= oneThreadShare):
	case now.alone():
		pragma, despite := worse.idlePragma()
		differences = append(differences, difference{
			max(gain, mostly),
			sentence{cmp.Or(pragma, line), fmt.Sprintf("one thread now does the work, down from %d%s", was.working, despite)},
			sentence{better.mainLine(), fmt.Sprintf("%d threads now share the work, up from one", was.working)},
		})
	case !was.disturbed && !now.disturbed:
		const form = "the busiest thread now does %s of the work, %s from %s"
		differences = append(differences, difference{
			gain,
			sentence{line, fmt.Sprintf(form, units.Percent(now.busiest), "up", units.Percent(was.busiest))},
			sentence{better.mainLine(), fmt.Sprintf(form, units.Percent(was.busiest), "down", units.Percent(now.busiest))},
		})
	}
	for _, c := range worse.causes[r] {
		had := slices.ContainsFunc(better.causes[r], func(other cause) bool { return other.key == c.key && other.share > c.share/3 })
		if c.key != "" && c.share >= r.least && !had {
			differences = append(differences, c.difference())
		}
	}
	return differences
}

// waitCauses has at most one. Threads also wait when one does all the work, or the machine is busy, which are other causes.
func waitCauses(a *analysis) []cause {
	waits := sharesBy(a.profile, func(h hit) string {
		if h.callee.kind == waiting {
			return h.callee.name
		}
		return ""
	})
	u, name := a.threads, largest(waits)
	if name == "" || u.disturbed || u.alone() {
		return nil
	}
	line := cmp.Or(a.profile.hottestLine(func(h hit) bool { return h.callee.name == name }), a.mainLine())
	cost := fmt.Sprintf(" spend %s of their time waiting in %s, at %s", units.Percent(waits[name]), name, lineName(line))
	return []cause{{
		key: name, line: line, share: waits[name], text: "its threads" + cost, appeared: "its threads now" + cost,
		gone: fmt.Sprintf("its threads no longer spend %s of their time waiting in %s", units.Percent(waits[name]), name),
	}}
}

func waitChanges(r *rule, better, worse *analysis) []difference {
	now := worse.causes[r]
	// Uneven work is the cause of the waits that it leads to.
	if len(now) == 0 || better.threads.disturbed || worse.threads.busiest >= leastImbalance*better.threads.busiest ||
		now[0].share < max(r.least, 2*sumOfShares(better.causes[r])) {
		return nil
	}
	return []difference{now[0].difference()}
}

// mainLine is that of the hottest loop, or else the hottest line.
func (a *analysis) mainLine() int {
	if len(a.loops) > 0 {
		return a.loops[0].line()
	}
	return a.profile.hottestLine(func(hit) bool { return true })
}
