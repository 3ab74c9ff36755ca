package tuning

import (
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/internal/units"
)

// mostReasons keeps an answer to a sentence or two.
const mostReasons = 2

// Explanation says why a kernel takes its time on one case. docs/explain.md lists the findings.
type Explanation struct {
	File    string `json:"file"`
	Case    string `json:"case"`
	Backend string `json:"backend"`
	// Findings come weightiest first, after any that an older version did not have.
	Findings []Finding `json:"findings"`
	// Changes are the findings that an older version differs in, for the worse or the better.
	Changes []Change `json:"changes,omitempty"`
	// HotLines come hottest first. Elsewhere is the time in libraries, or in a PyTorch call's kernels.
	HotLines  []HotLine `json:"hot_lines"`
	Elsewhere []Part    `json:"elsewhere"`
	// Code is the hot loop, or a GPU kernel's machine code.
	Code  []Instruction `json:"code"`
	Facts []Fact        `json:"facts"`
	// Missing says what could not be found out, and what to install.
	Missing []string `json:"missing"`
	// Warnings are those that a result of the kernel has, such as a setup that is not timed.
	Warnings []string `json:"warnings,omitempty"`
	// Old and Race are the older version's explanation and the race against it, from [ExplainChange].
	Old  *Explanation       `json:"old,omitempty"`
	Race *engine.Comparison `json:"comparison,omitempty"`
	// Source is the text of the file that the lines are in.
	Source string `json:"-"`
}

// Finding is a measured or counted fact that matters to the time. Line is 0 where it has none.
type Finding struct {
	ID   string `json:"id"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Change is a finding that is worded as a difference. Better says that it would make the kernel faster.
type Change struct {
	Finding
	Better bool `json:"better"`
}

// HotLine is a line's share of the time, from 0 to 1, with that of what it calls.
type HotLine struct {
	Line  int     `json:"line"`
	Share float64 `json:"share"`
}

// Part is a named share of the time, from 0 to 1.
type Part struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// Instruction is a line of assembly. Line and Share are 0 where unknown. Flagged marks one that a finding counts.
type Instruction struct {
	Text    string  `json:"text"`
	Line    int     `json:"line"`
	Share   float64 `json:"share"`
	Flagged bool    `json:"flagged"`
}

// Fact is a named figure, in words.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Why gives a sentence or two, without full stops: the changes that would account for a
// verdict of faster or slower, or that none was found. For any other it gives the weightiest findings.
func (e *Explanation) Why(verdict engine.Verdict) (reasons []string) {
	if verdict != engine.VerdictFaster && verdict != engine.VerdictSlower {
		for _, f := range e.Findings {
			reasons = append(reasons, f.Text)
		}
		return reasons[:min(len(reasons), mostReasons)]
	}
	for _, change := range e.Changes {
		if change.Better == (verdict == engine.VerdictFaster) {
			reasons = append(reasons, change.Text)
		}
	}
	switch {
	case len(reasons) > 0:
		return reasons[:min(len(reasons), mostReasons)]
	case len(e.HotLines) > 0:
		return []string{fmt.Sprintf("the cause is not known; line %d takes %s of the time", e.HotLines[0].Line, units.Percent(e.HotLines[0].Share))}
	}
	return []string{"the cause is not known"}
}

// explanationOf sets an analysis against an earlier one, which may be nil.
func explanationOf(analysis, earlier explain.Analysis) *Explanation {
	r := analysis.Report()
	e := &Explanation{
		Findings:  []Finding{},
		HotLines:  converted(r.HotLines, func(v explain.HotLine) HotLine { return HotLine(v) }),
		Elsewhere: converted(r.Elsewhere, func(v explain.Part) Part { return Part(v) }),
		Code:      converted(r.Code, func(v explain.Instruction) Instruction { return Instruction(v) }),
		Facts:     converted(r.Facts, func(v explain.Fact) Fact { return Fact(v) }),
		Missing:   append([]string{}, r.Missing...),
	}
	if earlier != nil {
		e.Changes = converted(analysis.Changes(earlier), func(v explain.Change) Change { return Change{Finding(v.Finding), v.Better} })
	}
	for _, change := range e.Changes {
		if !change.Better {
			e.Findings = append(e.Findings, change.Finding)
		}
	}
	worse := slices.Clone(e.Findings)
	for _, f := range r.Findings {
		if !slices.ContainsFunc(worse, func(said Finding) bool { return said.ID == f.ID && said.Line == f.Line }) {
			e.Findings = append(e.Findings, Finding(f))
		}
	}
	return e
}

// converted never returns nil, which JSON would write as null.
func converted[A, B any](list []A, convert func(A) B) []B {
	out := make([]B, len(list))
	for i, v := range list {
		out[i] = convert(v)
	}
	return out
}

// From nearRoof, the roof and not the code is the limit. A share above overRoof is beyond noise.
const nearRoof, overRoof = 0.5, 1.1

// boundFinding says which roof is the limit, and how near the kernel comes.
func boundFinding(p *engine.Placement) Finding {
	whose, atBest := "the", ""
	if p.OneCore {
		whose = "one core's"
	}
	if p.Share < nearRoof {
		atBest = " at best"
	}
	id, roof := "compute-bound", fmt.Sprintf("%s peak of %s", p.PeakType, units.FLOPS(p.Peak))
	if p.MemoryBound {
		id, roof = "memory-bound", fmt.Sprintf("%s bandwidth of %s", p.Level.Name, units.Bandwidth(p.Level.GBPerSec))
	}
	if p.Share > overRoof {
		roof += ", so it does less work than is counted, or the roof was measured on a busy machine"
	}
	return Finding{ID: id, Text: fmt.Sprintf("%s%s: it reaches %s of %s %s", id, atBest, units.Percent(p.Share), whose, roof)}
}
