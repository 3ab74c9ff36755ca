package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/text"
)

// comparisonFormat is the version of the JSON of comparisons and rankings.
const comparisonFormat = 1

// Comparisons prints old against new, as a table, JSON, CSV or Markdown.
func Comparisons(w io.Writer, comparisons []engine.Comparison, format Format, style Style) error {
	var out string
	switch format {
	case JSON:
		return WriteJSON(w, struct {
			Format      int                 `json:"format"`
			Comparisons []engine.Comparison `json:"comparisons"`
		}{comparisonFormat, comparisons})
	case CSV:
		return comparisonsCSV(w, comparisons)
	case Markdown:
		out = comparisonsMarkdown(comparisons)
	default:
		out = comparisonsText(comparisons, style)
	}
	_, err := io.WriteString(w, out)
	return err
}

func comparisonsText(comparisons []engine.Comparison, style Style) string {
	var out strings.Builder
	if first := comparisons[0]; first.Case == "" {
		return style.Paragraph(Bad, string(first.Verdict)+gap, first.Error)
	}
	for _, f := range comparisonFacts(comparisons) {
		out.WriteString(style.Paragraph(Normal, f.name+gap, text.Plain(f.value)))
	}
	t, names := comparisonTable(false), 0
	for _, c := range comparisons {
		names = max(names, len(Labelled(c.Backend, c.Device.Kind)))
	}
	for i, c := range comparisons {
		if i == 0 || c.Case != comparisons[i-1].Case {
			t.Note(Strong, "", text.Plain(c.Case))
		}
		name := gap + Labelled(c.Backend, c.Device.Kind)
		if c.Ratio == 0 {
			t.Note(verdictTone(c), fmt.Sprintf("%-*s", len(gap)+min(names, longestName), name)+gap+string(c.Verdict)+gap, c.Error)
		} else {
			t.Row(verdictTone(c), append([]string{name}, comparisonCells(c)...)...)
		}
		for _, remark := range remarks(c) {
			t.Note(Caution, "    ! ", remark)
		}
	}
	table := t.Text(style)
	if !slices.ContainsFunc(comparisons, func(c engine.Comparison) bool { return c.Ratio > 0 }) {
		_, table, _ = strings.Cut(table, "\n") // the titles stand over nothing
	}
	return strings.TrimLeft(out.String()+"\n"+table, "\n")
}

func comparisonFacts(comparisons []engine.Comparison) []fact {
	var facts []fact
	for _, c := range comparisons {
		found := []fact{{"old", c.Old}, {"new", c.New}}
		if c.Paired && c.Device.Name != "" {
			found = append(found, fact{"on ", describeDevice(c.Device)})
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

func comparisonTable(markdown bool) *Table {
	columns := []Column{{}}
	if markdown {
		columns = []Column{{Title: "case"}, {Title: "back end"}}
	}
	return &Table{Columns: append(columns,
		Column{Title: "old", Right: true}, Column{Title: "new", Right: true}, Column{Title: "verdict"},
		Column{Title: "new/old", Right: true, Spare: 2}, Column{Title: "interval", Right: true, Spare: 1}, Column{Title: "pairs", Right: true, Spare: 3})}
}

func comparisonCells(c engine.Comparison) []string {
	if c.Ratio == 0 {
		return []string{"", "", string(c.Verdict), "", "", ""}
	}
	pairs := ""
	if c.Pairs > 0 {
		pairs = strconv.Itoa(c.Pairs)
	}
	return []string{Duration(c.OldMS), Duration(c.NewMS), verdictWords(c), ratioFigure(c.Ratio), interval(c), pairs}
}

func comparisonsMarkdown(comparisons []engine.Comparison) string {
	t, notes := comparisonTable(true), ""
	for _, f := range comparisonFacts(comparisons) {
		notes += "- " + strings.TrimSpace(f.name) + ": " + MarkdownText(f.value) + "\n"
	}
	for _, c := range comparisons {
		t.Row(Normal, append([]string{c.Case, Labelled(c.Backend, c.Device.Kind)}, comparisonCells(c)...)...)
		for _, remark := range append(remarks(c), c.Error) {
			if remark != "" {
				notes += "- " + MarkdownText(strings.TrimSpace(c.Case+" "+c.Backend)+": "+remark) + "\n"
			}
		}
	}
	return t.Markdown() + "\n" + notes
}

func comparisonsCSV(w io.Writer, comparisons []engine.Comparison) error {
	rows := [][]string{{"case", "backend", "paired", "verdict", "old_ms", "new_ms", "ratio", "low", "high", "pairs", "seconds", "tail", "error"}}
	for _, c := range comparisons {
		row := []string{CSVText(c.Case), CSVText(c.Backend), strconv.FormatBool(c.Paired), string(c.Verdict)}
		for _, v := range []float64{c.OldMS, c.NewMS, c.Ratio, c.Low, c.High, float64(c.Pairs), c.Seconds} {
			if row = append(row, ""); v != 0 {
				row[len(row)-1] = strconv.FormatFloat(v, 'f', -1, 64)
			}
		}
		rows = append(rows, append(row, string(c.Tail), CSVText(c.Error)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// VerdictLine is a comparison on one line. Of a long error it has the line that matters most.
func VerdictLine(c engine.Comparison) string {
	parts := []string{c.New, c.Case, Labelled(c.Backend, c.Device.Kind)}
	switch {
	case c.Error != "":
		parts = append(parts, string(c.Verdict)+": "+gist(c.Error))
	case c.Ratio == 0:
		parts = append(parts, "baseline", Duration(c.NewMS))
	default:
		parts = append(parts, verdictWords(c), fmt.Sprintf("%s -> %s", Duration(c.OldMS), Duration(c.NewMS)),
			fmt.Sprintf("ratio %s (%s) to %s", ratioFigure(c.Ratio), cmp.Or(interval(c), "too few pairs"), c.Old))
	}
	if tail := tailWords(c); tail != "" {
		parts = append(parts, tail)
	}
	return text.Plain(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), gap)) + "\n"
}

// gist is a compiler's first error, or else the first line.
func gist(message string) string {
	lines := strings.Split(message, "\n")
	return lines[max(slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error:") }), 0)]
}

// verdictWords gives a change its size: a percentage while it is small, and then a factor.
func verdictWords(c engine.Comparison) string {
	factor := max(c.Ratio, 1/c.Ratio)
	switch {
	case c.Verdict != engine.VerdictFaster && c.Verdict != engine.VerdictSlower:
		return string(c.Verdict)
	case factor < 1.1:
		return fmt.Sprintf("%.1f%% %s", 100*(factor-1), c.Verdict)
	}
	return figure(factor) + "x " + string(c.Verdict)
}

// ratioFigure has three decimals near 1, where they matter.
func ratioFigure(ratio float64) string {
	if math.Abs(math.Log10(ratio)) < 1 {
		return strconv.FormatFloat(ratio, 'f', 3, 64)
	}
	return figure(ratio)
}

func interval(c engine.Comparison) string {
	if c.Low == 0 {
		return ""
	}
	return ratioFigure(c.Low) + " to " + ratioFigure(c.High)
}

func tailWords(c engine.Comparison) string {
	if c.Tail == "" {
		return ""
	}
	return fmt.Sprintf("%s tail: p99 %s -> %s", c.Tail, Duration(c.OldP99MS), Duration(c.NewP99MS))
}

func remarks(c engine.Comparison) []string {
	if tail := tailWords(c); tail != "" {
		return append([]string{tail}, c.Warnings...)
	}
	return slices.Clone(c.Warnings)
}

func verdictTone(c engine.Comparison) Tone {
	switch {
	case c.Regression() || c.Broken():
		return Bad
	case c.Verdict == engine.VerdictFaster:
		return Good
	case c.Verdict == engine.VerdictSame:
		return Normal
	case c.Verdict == engine.VerdictUnsure:
		return Caution
	}
	return Faint
}
