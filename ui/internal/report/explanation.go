package report

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

const (
	explanationFormat = 1
	// A table lists this many places, of at least this share. The JSON has them all.
	mostPlaces, leastShare = 8, 0.01
	// longestSourceLine keeps the table within 80 columns.
	longestSourceLine = 62
)

// Explanations prints why kernels take their time. The JSON always has the assembly, and the others with code.
func Explanations(w io.Writer, explanations []*tuning.Explanation, code bool, format Format, style Style) error {
	if format == JSON {
		return WriteJSON(w, struct {
			Format       int                   `json:"format"`
			Explanations []*tuning.Explanation `json:"explanations"`
		}{explanationFormat, explanations})
	}
	var parts []string
	for _, e := range explanations {
		tables := []*Table{placesTable(e), factsTable(e)}
		if code {
			tables = append(tables, codeTable(e.Old), codeTable(e))
		}
		tables = slices.DeleteFunc(tables, func(t *Table) bool { return len(t.rows) == 0 })
		if format == Markdown {
			parts = append(parts, explanationMarkdown(e, tables)...)
		} else {
			parts = append(parts, explanationText(e, tables, style)...)
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func explanationTitle(e *tuning.Explanation) string {
	title := fmt.Sprintf("%s, %s on %s", e.File, e.Case, e.Backend)
	if race := e.Race; race != nil {
		title += fmt.Sprintf(": %s, at %s of the time of %s", race.Verdict, units.Ratio(race.Ratio), e.Old.File)
	}
	return title
}

// reasonsOf are the sentences on a race's verdict, if it found a change.
func reasonsOf(e *tuning.Explanation) []string {
	if e.Race == nil || e.Race.Verdict != engine.VerdictFaster && e.Race.Verdict != engine.VerdictSlower {
		return nil
	}
	return e.Why(e.Race.Verdict)
}

// otherFindings leaves out those that the reasons have given.
func otherFindings(e *tuning.Explanation) []tuning.Finding {
	reasons := reasonsOf(e)
	return slices.DeleteFunc(slices.Clone(e.Findings), func(f tuning.Finding) bool { return slices.Contains(reasons, f.Text) })
}

func explanationText(e *tuning.Explanation, tables []*Table, style Style) []string {
	head := style.paragraph(strong, "", explanationTitle(e))
	for _, reason := range reasonsOf(e) {
		head += style.paragraph(verdictTone(*e.Race), "  why: ", reason)
	}
	for _, f := range otherFindings(e) {
		head += style.paragraph(normal, "  - ", f.Text+" ["+f.ID+"]")
	}
	parts := []string{head}
	for _, t := range tables {
		parts = append(parts, t.Text(style))
	}
	var remarks string
	for _, line := range slices.Concat(e.Warnings, e.Missing) {
		remarks += style.paragraph(caution, "! ", line)
	}
	if remarks != "" {
		parts = append(parts, remarks)
	}
	return parts
}

func explanationMarkdown(e *tuning.Explanation, tables []*Table) []string {
	var list string
	for _, reason := range reasonsOf(e) {
		list += "- **Why:** " + MarkdownText(reason) + "\n"
	}
	for _, f := range otherFindings(e) {
		list += "- `" + f.ID + "` " + MarkdownText(f.Text) + "\n"
	}
	for _, line := range e.Warnings {
		list += "- Warning: " + MarkdownText(line) + "\n"
	}
	for _, line := range e.Missing {
		list += "- Missing: " + MarkdownText(line) + "\n"
	}
	parts := []string{"### " + MarkdownText(explanationTitle(e)) + "\n", list}
	for _, t := range tables {
		parts = append(parts, t.Markdown())
	}
	return parts
}

// placesTable has the hot lines, and then the time outside the source.
func placesTable(e *tuning.Explanation) *Table {
	t := &Table{Columns: []Column{{Title: "Time", Align: right}, {Title: "Line", Align: right, Optional: 1}, {Title: "Where"}}}
	lines := strings.Split(e.Source, "\n")
	for _, hot := range e.HotLines[:min(len(e.HotLines), mostPlaces)] {
		if hot.Share >= leastShare && hot.Line >= 1 && hot.Line <= len(lines) {
			t.Row(normal, units.Percent(hot.Share), strconv.Itoa(hot.Line), shortened(strings.Join(strings.Fields(lines[hot.Line-1]), " ")))
		}
	}
	for _, part := range e.Elsewhere[:min(len(e.Elsewhere), mostPlaces)] {
		if part.Share >= leastShare {
			t.Row(faint, units.Percent(part.Share), "", shortened("in "+part.Name))
		}
	}
	return t
}

func shortened(line string) string {
	return ansi.TruncateWc(text.Plain(line), longestSourceLine, "...")
}

// factsTable gives a fact that has changed a second row, with its old value.
func factsTable(e *tuning.Explanation) *Table {
	t := &Table{Columns: []Column{{Title: "Fact"}, {Title: "Value", Wrap: true}}}
	var old map[factKey]string
	if e.Old != nil {
		old = maps.Collect(keyedFacts(e.Old))
	}
	for key, value := range keyedFacts(e) {
		t.Row(normal, key.name, value)
		if was, had := old[key]; had && was != value {
			t.Row(faint, "  was", was)
		}
	}
	return t
}

// factKey tells apart the facts of a call's several kernels, each of which follow a "kernel" fact.
type factKey struct{ kernel, name string }

func keyedFacts(e *tuning.Explanation) iter.Seq2[factKey, string] {
	return func(yield func(factKey, string) bool) {
		var kernel string
		for _, fact := range e.Facts {
			if fact.Name == "kernel" {
				kernel = fact.Value
			}
			if !yield(factKey{kernel, fact.Name}, fact.Value) {
				return
			}
		}
	}
}

// codeTable is empty for nil.
func codeTable(e *tuning.Explanation) *Table {
	if e == nil {
		return &Table{}
	}
	t := &Table{Columns: []Column{{Title: "Time", Align: right, Optional: 1}, {Title: "Line", Align: right, Optional: 1}, {Title: "  Code of " + e.File}}}
	for _, instruction := range e.Code {
		tone, mark, share, line := normal, "  ", "", ""
		if instruction.Flagged {
			tone, mark = caution, "! "
		}
		if instruction.Share >= leastShare {
			share = units.Percent(instruction.Share)
		}
		if instruction.Line > 0 {
			line = strconv.Itoa(instruction.Line)
		}
		t.Row(tone, share, line, mark+instruction.Text)
	}
	return t
}
