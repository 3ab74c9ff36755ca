package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

// Outcome is the first word of a gate's summary.
type Outcome string

// The outcomes.
const (
	Passed      Outcome = "Passed"
	Failed      Outcome = "Failed"
	Interrupted Outcome = "Interrupted"
)

// Gate prints the kernels that changed since a base, the worst first, as a table, JSON, CSV or Markdown.
func Gate(w io.Writer, g tuning.Gate, outcome Outcome, format Format, style Style) error {
	order := tuning.GateVerdicts()
	g.Kernels = slices.Clone(g.Kernels)
	slices.SortStableFunc(g.Kernels, func(a, b tuning.GateKernel) int {
		return slices.Index(order, a.Verdict()) - slices.Index(order, b.Verdict())
	})
	var out string
	switch format {
	case JSON:
		return gateJSON(w, g, outcome)
	case CSV:
		return gateCSV(w, g)
	case Markdown:
		out = gateMarkdown(g, outcome)
	default:
		out = gateText(g, outcome, style)
	}
	_, err := io.WriteString(w, out)
	return err
}

// GateSummary is one line, such as "Failed: 1 slower, 2 faster, 9 unchanged".
func GateSummary(g tuning.Gate, outcome Outcome) string {
	counts := gateCounts(g)
	var parts []string
	for _, verdict := range tuning.GateVerdicts() {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], gateWord(verdict)))
		}
	}
	summary := fmt.Sprintf("%s: %s", outcome, strings.Join(append(parts, fmt.Sprintf("%d unchanged", len(g.Unchanged))), ", "))
	having := func(has func(engine.Comparison) bool) (n int) {
		for _, k := range g.Kernels {
			if slices.ContainsFunc(k.Comparisons, has) {
				n++
			}
		}
		return n
	}
	for _, remark := range []struct {
		words string
		has   func(engine.Comparison) bool
	}{
		{"the gate changed for", func(c engine.Comparison) bool { return len(c.GateChanges) > 0 }},
		{"caveats in", func(c engine.Comparison) bool { return len(c.Caveats) > 0 }},
		{"worse accuracy in", func(c engine.Comparison) bool { return c.Accuracy == engine.AccuracyWorse }},
	} {
		if n := having(remark.has); n > 0 {
			summary += "; " + remark.words + " " + units.Plural(n, "kernel")
		}
	}
	return summary
}

func gateCounts(g tuning.Gate) map[engine.Verdict]int {
	counts := map[engine.Verdict]int{}
	for _, verdict := range tuning.GateVerdicts() {
		counts[verdict] = 0
	}
	for _, k := range g.Kernels {
		counts[k.Verdict()]++
	}
	return counts
}

func gateWord(verdict engine.Verdict) string {
	if verdict == engine.VerdictIncomparable {
		return "not run"
	}
	return string(verdict)
}

// gateNotice is one change to the gate, and whose it is.
type gateNotice struct{ kernel, change string }

func gateNotices(g tuning.Gate) (notices []gateNotice) {
	for _, k := range g.Kernels {
		notices = append(notices, noticesOf(k.Name, k.Comparisons)...)
	}
	return notices
}

// noticesOf takes one kernel's comparisons, which all have the same changes.
func noticesOf(kernel string, comparisons []engine.Comparison) (notices []gateNotice) {
	for _, change := range comparisons[0].GateChanges {
		notices = append(notices, gateNotice{kernel, change.String()})
	}
	return notices
}

const noticeHeading = "The gate itself changed"

func noticesText(notices []gateNotice, style Style) string {
	if len(notices) == 0 {
		return ""
	}
	out := style.line(caution.Bold(true), "! "+noticeHeading+":")
	for _, n := range notices {
		out += style.paragraph(caution, "!   ", text.Plain(n.kernel+": "+n.change))
	}
	return out + "\n"
}

func noticesMarkdown(notices []gateNotice) string {
	if len(notices) == 0 {
		return ""
	}
	out := "> [!WARNING]\n> **" + noticeHeading + ".**\n"
	for _, n := range notices {
		out += "> " + markdownNote(n.kernel, text.Plain(n.change))
	}
	return out + "\n"
}

func gateFacts(g tuning.Gate) []fact {
	facts := []fact{{"base", g.Commit + ", the merge base with " + g.Revision}}
	for _, c := range g.Comparisons() {
		if on := (fact{"on  ", c.Backend + ": " + describeDevice(c.Device)}); c.Device.Name != "" && !slices.Contains(facts, on) {
			facts = append(facts, on)
		}
	}
	return facts
}

func gateTable(first ...Column) *Table {
	return &Table{Columns: append(first, Column{Title: "back end"},
		Column{Title: "base", Align: right}, Column{Title: "now", Align: right}, Column{Title: "verdict"},
		Column{Title: "now/base", Align: right, Optional: 2}, Column{Title: "interval", Align: right, Optional: 1})}
}

// gateCells are those of [gateTable] that follow the first.
func gateCells(c engine.Comparison) []string {
	cells := []string{Labelled(c.Backend, c.Device.Kind), "", "", gateWord(c.Verdict)}
	if c.Ratio > 0 {
		return append(cells[:1], comparisonCells(c)[:5]...)
	}
	if _, newMS := c.Medians(); newMS > 0 {
		cells[2] = units.ASCIITime(newMS)
	}
	return cells
}

func gateText(g tuning.Gate, outcome Outcome, style Style) string {
	out := factsText(gateFacts(g), style) + "\n" + noticesText(gateNotices(g), style)
	t := gateTable(Column{})
	for _, k := range g.Kernels {
		heading := k.Name
		if k.RenamedFrom != "" {
			heading += " (was " + k.RenamedFrom + ")"
		}
		t.Note(strong, "", text.Plain(heading))
		for _, c := range k.Comparisons {
			if c.Case == "" {
				t.Note(verdictTone(c), gap+gateWord(c.Verdict), "")
			} else {
				t.Row(verdictTone(c), append([]string{gap + c.Case}, gateCells(c)...)...)
			}
			if words := hostTimeWords(c); words != "" {
				t.Note(faint, "      ", words)
			}
			if c.Error != "" {
				t.Note(verdictTone(c), "    ", c.Error)
			}
			for _, remark := range comparisonWarnings(c) {
				t.Note(caution, "    ! ", remark)
			}
		}
	}
	if table := t.figuresText(style); table != "" {
		out += table + "\n"
	}
	return out + style.line(strong, GateSummary(g, outcome))
}

func gateMarkdown(g tuning.Gate, outcome Outcome) string {
	t, notes := gateTable(Column{Title: "kernel"}, Column{Title: "case"}), ""
	for _, k := range g.Kernels {
		if k.RenamedFrom != "" {
			notes += markdownNote(k.Name, text.Plain("renamed from "+k.RenamedFrom))
		}
		for _, c := range k.Comparisons {
			t.Row(normal, append([]string{k.Name, c.Case}, gateCells(c)...)...)
			subject := k.Name
			if len(k.Comparisons) > 1 {
				subject += " at " + c.Case
			}
			for _, remark := range slices.Concat([]string{c.Error}, comparisonWarnings(c), []string{hostTimeWords(c)}) {
				if remark != "" {
					notes += markdownNote(subject, remark)
				}
			}
		}
	}
	out := "**" + GateSummary(g, outcome) + "**\n\n" + noticesMarkdown(gateNotices(g))
	if len(g.Kernels) > 0 {
		out += t.Markdown() + "\n"
	}
	return out + notes + factsMarkdown(gateFacts(g))
}

func gateJSON(w io.Writer, g tuning.Gate, outcome Outcome) error {
	type kernel struct {
		Name        string              `json:"name"`
		RenamedFrom string              `json:"renamed_from,omitempty"`
		Verdict     engine.Verdict      `json:"verdict"`
		GateChanges []engine.GateChange `json:"gate_changes"`
	}
	kernels := []kernel{}
	for _, k := range g.Kernels {
		kernels = append(kernels, kernel{k.Name, k.RenamedFrom, k.Verdict(), append([]engine.GateChange{}, k.Comparisons[0].GateChanges...)})
	}
	counts := gateCounts(g)
	counts["unchanged"] = len(g.Unchanged)
	return WriteJSON(w, struct {
		Format      int                    `json:"format"`
		Base        string                 `json:"base"`
		MergeBase   string                 `json:"merge_base"`
		Passed      bool                   `json:"passed"`
		Interrupted bool                   `json:"interrupted"`
		Summary     string                 `json:"summary"`
		Counts      map[engine.Verdict]int `json:"counts"`
		Kernels     []kernel               `json:"kernels"`
		Unchanged   []string               `json:"unchanged"`
		Comparisons []engine.Comparison    `json:"comparisons"`
	}{comparisonFormat, g.Revision, g.Commit, outcome == Passed, outcome == Interrupted, GateSummary(g, outcome), counts, kernels, g.Unchanged, g.Comparisons()})
}

// gateCSV has the columns of any comparison, and a row for each unchanged kernel too.
func gateCSV(w io.Writer, g tuning.Gate) error {
	comparisons := g.Comparisons()
	for _, name := range g.Unchanged {
		comparisons = append(comparisons, engine.Comparison{New: name, Verdict: "unchanged"})
	}
	return comparisonsCSV(w, comparisons)
}
