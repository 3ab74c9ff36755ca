package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

// Ranking prints the outcome of tuning, as a table, JSON or Markdown.
func Ranking(w io.Writer, r tuning.Ranking, format Format, style Style) error {
	if format == JSON {
		return WriteJSON(w, struct {
			Format int `json:"format"`
			tuning.Ranking
		}{comparisonFormat, r})
	}
	var out strings.Builder
	write := func(tone lipgloss.Style, prefix, message string) {
		if format == Markdown {
			out.WriteString("- " + MarkdownText(prefix+message) + "\n")
		} else {
			out.WriteString(style.paragraph(tone, prefix, message))
		}
	}
	write(normal, "file  ", text.Plain(strings.Join(append([]string{r.File}, r.Cases...), ", ")))
	if r.Device.Name != "" {
		write(normal, "on    ", text.Plain(describeDevice(r.Device)))
	}
	if t := rankingTable(r, format); format == Markdown {
		out.WriteString("\n" + t.Markdown() + "\n")
	} else {
		out.WriteString("\n" + t.Text(style) + "\n")
	}
	for _, warning := range r.Warnings {
		write(caution, "! ", warning)
	}
	for _, c := range r.Confirmation {
		write(normal, "", text.Plain(fmt.Sprintf("%s against the default on %s, on %d fresh pairs: %s (new/old %s, by %s)",
			c.New, c.Case, c.Pairs, verdictWords(c), interval(c), clockWords(c))))
		c.Caveats = nil // they follow the best
		for _, remark := range comparisonWarnings(c) {
			if !slices.Contains(r.Warnings, remark) {
				write(caution, "! ", remark)
			}
		}
	}
	write(strong, "", text.Plain(bestWords(r)))
	for _, caveat := range caveatLines(r.Caveats) {
		write(caution, "! ", caveat)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func bestWords(r tuning.Ranking) string {
	switch {
	case r.Interrupted:
		waiting := slices.DeleteFunc(slices.Clone(r.Candidates), func(c tuning.Candidate) bool { return c.Status != engine.Pending })
		return fmt.Sprintf("Interrupted after %d of %d combinations, so no best is confirmed.", len(r.Candidates)-len(waiting), len(r.Candidates))
	case r.Best == nil:
		return "No combination ran."
	case r.Best.String() == r.Default.String():
		return "Best: " + r.Best.String() + " (the default: nothing was surely faster)"
	case r.LessAccurate:
		return "Best: " + r.Best.String() + " (but less accurate than the default)"
	}
	return "Best: " + r.Best.String()
}

func rankingTable(r tuning.Ranking, format Format) *Table {
	t := &Table{Columns: []Column{
		{Title: "rank", Align: right}, {Title: "values"}, {Title: "p50", Align: right}, {Title: "vs first", Align: right},
		{Title: "samples", Align: right, Optional: 1}, {Title: "note", Wrap: true},
	}}
	for i, c := range r.Candidates {
		if c.Status == engine.Pending {
			continue // there can be thousands, and the last line counts them
		}
		values := c.Values.String()
		var notes []string
		if values == r.Default.String() {
			notes = append(notes, "default")
		}
		if !c.Status.Measured() {
			why := strings.Join(append(notes, statusText(engine.Result{Status: c.Status, Error: text.MainLine(c.Error)})), "; ")
			if format == Markdown {
				t.Row(normal, "-", values, "", "", "", why)
			} else {
				t.Note(statusTone(c.Status), "   -"+gap, text.Plain(values+gap+why))
			}
			continue
		}
		tone := normal
		if c.Status == engine.Unchecked {
			notes = append(notes, string(c.Status))
		}
		if c.Dropped {
			tone, notes = faint, append(notes, "dropped early")
		}
		if values == r.Best.String() {
			tone = good
		}
		t.Row(tone, strconv.Itoa(i+1), values, units.ASCIITime(c.MS), units.Ratio(c.Ratio), strconv.Itoa(c.Samples), strings.Join(notes, "; "))
	}
	return t
}
