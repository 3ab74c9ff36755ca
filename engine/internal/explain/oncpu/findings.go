package oncpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/explain"
)

// Shares of the work.
const (
	// leastShare is what code must take for a finding, and leastCallShare what a library must.
	leastShare, leastCallShare = 0.25, 0.1
	mostly                     = 0.5
)

// cause is one place at which a rule holds.
type cause struct {
	// key finds the same cause in another version: the source of its line, or a function's name. It is empty where the source is not known.
	key string
	// name is that of the function that is called, or of the loop.
	name string
	line int
	// share is the part of the work that it concerns.
	share float64
	// size grows as it gets worse, as a number of spills does.
	size float64
	// minor marks one that a good kernel may have. It is told only when it changes.
	minor bool
	// text is the finding. appeared and gone tell of it against a version without it.
	text, appeared, gone string
	// flagged are the instructions that it counts.
	flagged []*instruction
}

// rule is one reason for slowness.
type rule struct {
	id string
	// rank scales a cause's share. Where two concern the same code, it puts the one that leads to the other first.
	rank float64
	// least is the share that the causes must have between them.
	least  float64
	causes func(*analysis) []cause
	// changes compares two versions, and lists what is worse in the second.
	changes func(r *rule, better, worse *analysis) []difference
}

// lastResort is told only where no other rule has a change, since most of them bring it about.
const lastResort = "memory-accesses"

var rules = []*rule{
	{"subnormals", 1.5, leastGain, subnormalCauses, subnormalChanges},
	{"allocates", 1.2, leastCallShare, allocationCauses, allocationChanges},
	{"double-precision", 1, leastShare, doubleCauses, newCauses},
	{"library-call", 0.95, leastCallShare, callCauses, callChanges},
	{"library-call", 0.9, leastWait, waitCauses, waitChanges},
	{"spills", 0.9, leastShare, spillCauses, spillChanges},
	{"one-thread", 0.9, leastCallShare, threadCauses, threadChanges},
	{"bounds-checks", 0.85, leastShare, boundsCauses, boundsChanges},
	{"not-vectorised", 0.8, leastShare, scalarCauses, scalarChanges},
	{"narrow-vectors", 0.5, leastShare, widthCauses, widthChanges},
	{lastResort, 1, mostly, accessCauses, accessChanges},
}

// applyRules finds every rule's causes, hottest first.
func (a *analysis) applyRules() {
	a.causes = map[*rule][]cause{}
	for _, r := range rules {
		causes := r.causes(a)
		slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(b.share, a.share) })
		a.causes[r] = causes
	}
}

// found is a finding, and the cause that it tells of.
type found struct {
	cause
	id     string
	weight float64
}

// findings has one for each rule that holds, weightiest first.
func (a *analysis) findings() (all []found) {
	for _, r := range rules {
		causes := slices.DeleteFunc(slices.Clone(a.causes[r]), func(c cause) bool { return c.minor })
		if share := sumOfShares(causes); share >= r.least {
			all = append(all, found{causes[0], r.id, r.rank * share})
		}
	}
	slices.SortStableFunc(all, func(a, b found) int { return cmp.Compare(b.weight, a.weight) })
	return all
}

func (f found) finding() explain.Finding {
	return explain.Finding{ID: f.id, Line: f.line, Text: f.text}
}

func sumOfShares(causes []cause) (sum float64) {
	for _, c := range causes {
		sum += c.share
	}
	return min(sum, 1)
}

// statementShares are by line, and count a loop with its copies, of which unrolling an outer loop makes many.
func (a *analysis) statementShares() map[int]float64 {
	shares := map[int]float64{}
	for _, l := range a.loops {
		if l.works() {
			shares[l.line()] += l.share
		}
	}
	return shares
}

// loopCauses applies a test to each loop that does work. A compiler makes several of one statement,
// such as a vector loop and its scalar tail, so a cause counts only if it has most of their time.
func (a *analysis) loopCauses(test func(*loop) (cause, bool)) (causes []cause) {
	byLine, whole := map[int]*cause{}, a.statementShares()
	for _, l := range a.loops {
		if !l.works() {
			continue
		}
		c, holds := test(l)
		switch first := byLine[l.line()]; {
		case !holds:
		case first != nil:
			first.share += l.share
		default:
			c.key, c.name, c.share = a.sourceAt(l.busiestLine(computes)), l.name(), l.share
			byLine[l.line()] = &c
		}
	}
	for _, line := range descending(whole) {
		if c := byLine[line]; c != nil && c.share > mostly*whole[line] {
			causes = append(causes, *c)
		}
	}
	return causes
}

// lineName starts a sentence on a line, which may be unknown.
func lineName(line int) string {
	if line == 0 {
		return "the kernel"
	}
	return fmt.Sprint("line ", line)
}

// name starts a sentence on a loop.
func (l *loop) name() string {
	if where := l.where(); where != "" {
		return "the loop at " + where
	}
	return "the hot loop"
}

// where gives a loop's line, with its file if that is not the kernel's own. It is empty if neither is known.
func (l *loop) where() string {
	switch {
	case l.at.Beside:
		return plainName(l.at.Written())
	case l.line() > 0:
		return lineName(l.line())
	}
	return ""
}
