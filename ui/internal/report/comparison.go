package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/tensor"
)

// comparisonFormat is the version of the JSON of comparisons and rankings.
const comparisonFormat = 1

// Comparisons prints old against new, as a table, JSON, CSV or Markdown.
func Comparisons(w io.Writer, comparisons []engine.Comparison, format Format, style Style) error {
	switch format {
	case JSON:
		return WriteJSON(w, struct {
			Format      int                 `json:"format"`
			Comparisons []engine.Comparison `json:"comparisons"`
		}{comparisonFormat, comparisons})
	case CSV:
		return comparisonsCSV(w, comparisons)
	}
	var blocks []string
	for _, pair := range byKernels(comparisons) {
		if notices := noticesOf(pair[0].New, pair); format == Markdown {
			blocks = append(blocks, noticesMarkdown(notices)+comparisonsMarkdown(pair))
		} else {
			blocks = append(blocks, noticesText(notices, style)+comparisonsText(pair, style))
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// byKernels groups the comparisons of each two kernels.
func byKernels(comparisons []engine.Comparison) (groups [][]engine.Comparison) {
	for i, c := range comparisons {
		if i == 0 || c.Paired && (c.Old != comparisons[i-1].Old || c.New != comparisons[i-1].New) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], c)
	}
	return groups
}

func comparisonsText(comparisons []engine.Comparison, style Style) string {
	if first := comparisons[0]; first.Case == "" {
		if _, kernel := kernelname.Cut(first.New); kernel != "" && first.Broken() {
			first.Error = first.New + ": " + first.Error
		}
		return style.paragraph(verdictTone(first), string(first.Verdict)+gap, first.Error)
	}
	t, names := comparisonTable(false), 0
	for _, c := range comparisons {
		names = max(names, len(Labelled(c.Backend, c.Device.Kind)))
	}
	for i, c := range comparisons {
		if i == 0 || c.Case != comparisons[i-1].Case {
			t.Note(strong, "", text.Plain(c.Case))
		}
		name := gap + Labelled(c.Backend, c.Device.Kind)
		if c.Ratio == 0 {
			t.Note(verdictTone(c), padded(name, len(gap)+min(names, longestName))+gap+string(c.Verdict)+gap, c.Error)
		} else {
			t.Row(verdictTone(c), append([]string{name}, comparisonCells(c)...)...)
		}
		if words := hostTimeWords(c); words != "" {
			t.Note(faint, "      ", words)
		}
		for _, remark := range comparisonWarnings(c) {
			t.Note(caution, "    ! ", remark)
		}
	}
	table := t.figuresText(style)
	return strings.TrimLeft(factsText(comparisonFacts(comparisons), style)+"\n"+table, "\n")
}

func comparisonFacts(comparisons []engine.Comparison) []fact {
	var facts []fact
	for _, c := range comparisons {
		found := []fact{{"old", c.Old}, {"new", c.New}}
		if c.Paired && c.Device.Name != "" {
			found = append(found, fact{"on ", describeDevice(c.Device)}, fact{"by ", clockWords(c)})
		} else if !c.Paired {
			found = append(found, fact{"how", "unpaired: saved runs were timed apart, so only a change beyond their drift is called one"})
		}
		for _, f := range found {
			if f.value != "" && !slices.Contains(facts, f) {
				facts = append(facts, f)
			}
		}
	}
	return facts
}

func factsText(facts []fact, style Style) (out string) {
	for _, f := range facts {
		out += style.paragraph(normal, f.name+gap, text.Plain(f.value))
	}
	return out
}

func factsMarkdown(facts []fact) (out string) {
	for _, f := range facts {
		out += "- " + strings.TrimSpace(f.name) + ": " + MarkdownText(f.value) + "\n"
	}
	return out
}

func comparisonTable(markdown bool) *Table {
	columns := []Column{{}}
	if markdown {
		columns = []Column{{Title: "case"}, {Title: "back end"}}
	}
	return &Table{Columns: append(columns,
		Column{Title: "old", Align: right}, Column{Title: "new", Align: right}, Column{Title: "verdict"},
		Column{Title: "new/old", Align: right, Optional: 2}, Column{Title: "interval", Align: right, Optional: 1}, Column{Title: "pairs", Align: right, Optional: 3})}
}

func comparisonCells(c engine.Comparison) []string {
	if c.Ratio == 0 {
		return []string{"", "", string(c.Verdict), "", "", ""}
	}
	pairs := ""
	if c.Pairs > 0 {
		pairs = strconv.Itoa(c.Pairs)
	}
	oldMS, newMS := c.Medians()
	return []string{units.ASCIITime(oldMS), units.ASCIITime(newMS), verdictWords(c), units.Ratio(c.Ratio), interval(c), pairs}
}

func comparisonsMarkdown(comparisons []engine.Comparison) string {
	t, notes := comparisonTable(true), factsMarkdown(comparisonFacts(comparisons))
	for _, c := range comparisons {
		t.Row(normal, append([]string{c.Case, Labelled(c.Backend, c.Device.Kind)}, comparisonCells(c)...)...)
		for _, remark := range append(comparisonWarnings(c), hostTimeWords(c), c.Error) {
			if remark != "" {
				notes += "- " + MarkdownText(strings.TrimSpace(c.Case+" "+c.Backend)+": "+remark) + "\n"
			}
		}
	}
	return t.Markdown() + "\n" + notes
}

func comparisonsCSV(w io.Writer, comparisons []engine.Comparison) error {
	rows := [][]string{{"case", "backend", "paired", "verdict", "old_ms", "new_ms", "ratio", "low", "high", "pairs", "seconds", "tail", "error",
		"old_device_ms", "new_device_ms", "clock", "accuracy", "caveats", "old", "new", "gate_changes"}}
	for _, c := range comparisons {
		row := []string{CSVText(c.Case), CSVText(c.Backend), strconv.FormatBool(c.Paired), string(c.Verdict)}
		for _, v := range []float64{c.OldMS, c.NewMS, c.Ratio, c.Low, c.High, float64(c.Pairs), c.Seconds} {
			row = append(row, csvNumber(v, v != 0))
		}
		var changes []string
		for _, change := range c.GateChanges {
			changes = append(changes, change.String())
		}
		rows = append(rows, append(row, string(c.Tail), CSVText(c.Error),
			csvNumber(c.OldDeviceMS, c.OldDeviceMS != 0), csvNumber(c.NewDeviceMS, c.NewDeviceMS != 0), string(c.Clock),
			string(c.Accuracy), CSVText(strings.Join(c.Caveats, "; ")), CSVText(c.Old), CSVText(c.New), CSVText(strings.Join(changes, "; "))))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// VerdictLine is a comparison on one line. A long error is cut to its main line.
func VerdictLine(c engine.Comparison) string {
	parts := []string{c.New, c.Case, Labelled(c.Backend, c.Device.Kind)}
	oldMS, newMS := c.Medians()
	switch {
	case c.Error != "":
		parts = append(parts, string(c.Verdict)+": "+text.MainLine(c.Error))
	case c.Ratio == 0:
		parts = append(parts, "baseline", units.ASCIITime(newMS))
	default:
		parts = append(parts, verdictWords(c), fromTo(oldMS, newMS),
			fmt.Sprintf("ratio %s (%s) to %s", units.Ratio(c.Ratio), cmp.Or(interval(c), "too few pairs"), c.Old))
	}
	if c.Device.Kind != tensor.CPU {
		parts = append(parts, cmp.Or(hostTimeWords(c), clockWords(c)))
	}
	parts = append(parts, qualifications(c)...)
	return text.Plain(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), gap)) + "\n"
}

// verdictWords gives a change its size: a percentage while it is small, and then a factor.
func verdictWords(c engine.Comparison) string {
	factor := max(c.Ratio, 1/c.Ratio)
	switch {
	case c.Verdict != engine.VerdictFaster && c.Verdict != engine.VerdictSlower:
		return string(c.Verdict)
	case factor < 1.1:
		return units.FixedPercent(factor-1, 1) + " " + string(c.Verdict)
	}
	return units.Figure(factor) + "x " + string(c.Verdict)
}

func interval(c engine.Comparison) string {
	if c.Low == 0 {
		return ""
	}
	return units.Ratio(c.Low) + " to " + units.Ratio(c.High)
}

func fromTo(oldMS, newMS float64) string {
	if oldMS == 0 {
		return units.ASCIITime(newMS)
	}
	return units.ASCIITime(oldMS) + " -> " + units.ASCIITime(newMS)
}

func clockWords(c engine.Comparison) string {
	if c.Clock == "" {
		return ""
	}
	return "the " + string(c.Clock) + "'s clock"
}

// hostTimeWords goes beside times that are the device's.
func hostTimeWords(c engine.Comparison) string {
	if c.Clock != engine.ClockDevice {
		return ""
	}
	words := "the device's clock; launch to sync " + fromTo(c.OldMS, c.NewMS)
	switch {
	case c.OldLaunchMS > 0 && c.NewLaunchMS > 0:
		words += "; launch in Python " + fromTo(c.OldLaunchMS, c.NewLaunchMS)
	case c.OldLaunchMS+c.NewLaunchMS > 0:
		words += "; launch in Python " + units.ASCIITime(c.OldLaunchMS+c.NewLaunchMS)
	}
	return words
}

func tailWords(c engine.Comparison) string {
	if c.Tail == "" {
		return ""
	}
	return fmt.Sprintf("%s tail: p99 %s", c.Tail, fromTo(c.OldP99MS, c.NewP99MS))
}

func accuracyWords(c engine.Comparison) string {
	if c.Accuracy == "" || c.OldAccuracy == nil || c.NewAccuracy == nil {
		return ""
	}
	return fmt.Sprintf("%s accuracy: RMS error %.2g -> %.2g", c.Accuracy, c.OldAccuracy.RMS, c.NewAccuracy.RMS)
}

// qualifications are what a verdict must not be read without.
func qualifications(c engine.Comparison) []string {
	return slices.DeleteFunc(append(caveatLines(c.Caveats), accuracyWords(c), tailWords(c)), func(remark string) bool { return remark == "" })
}

func comparisonWarnings(c engine.Comparison) []string {
	return append(qualifications(c), c.Warnings...)
}

func verdictTone(c engine.Comparison) lipgloss.Style {
	switch {
	case c.Regression() || c.Broken():
		return bad
	case c.Verdict == engine.VerdictFaster || c.Verdict == engine.VerdictFixed:
		return good
	case c.Verdict == engine.VerdictSame || c.Verdict == engine.VerdictNew:
		return normal
	case c.Verdict == engine.VerdictUnsure || c.Verdict == engine.VerdictDeleted:
		return caution
	}
	return faint
}
