package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/internal/text"
)

// maxErrorsShown is enough to see a pattern; the JSON has them all.
const maxErrorsShown = 5

// CheckList prints the verdicts of a check: a list as they come, or JSON or Markdown at the end.
type CheckList struct {
	w         io.Writer
	format    Format
	style     Style
	caseWidth int
	results   []engine.CheckResult
	err       error
}

// NewCheckList makes room for the jobs' names.
func NewCheckList(w io.Writer, jobs []engine.Job, format Format, style Style) *CheckList {
	list := &CheckList{w: w, format: format, style: style, results: []engine.CheckResult{}}
	for _, job := range jobs {
		list.caseWidth = max(list.caseWidth, len(job.Case.String()))
	}
	return list
}

// Add takes one verdict.
func (l *CheckList) Add(r engine.CheckResult) {
	l.results = append(l.results, r)
	if l.format != Text {
		return
	}
	const below = "    "
	line := padded(string(r.Status), len(engine.Unsupported)) + gap + padded(r.Case, l.caseWidth) + gap + Labelled(r.Backend, r.Device.Kind)
	if r.Passed > 0 {
		outcome := "passed"
		if r.Status == engine.Unchecked {
			outcome = "ran, with no reference"
		}
		line += fmt.Sprintf(", %d %s", r.Passed, outcome)
	}
	if r.Skipped > 0 {
		line += fmt.Sprintf(", %d skipped", r.Skipped)
	}
	tone := statusTone(r.Status)
	out := l.style.line(tone, text.Plain(line))
	for _, message := range errorsShown(r) {
		out += l.style.paragraph(tone, below, message)
	}
	for _, warning := range append(caveatLines(r.Caveats), r.Warnings...) {
		out += l.style.paragraph(caution, below+"! ", warning)
	}
	l.write(out)
}

func errorsShown(r engine.CheckResult) (messages []string) {
	for i, message := range r.Errors {
		if i == maxErrorsShown {
			return append(messages, fmt.Sprintf("and %d more", len(r.Errors)-i))
		}
		messages = append(messages, strings.TrimPrefix(message, string(r.Status)+": "))
	}
	return messages
}

func (l *CheckList) markdown() string {
	t := &Table{Columns: []Column{
		{Title: "case"}, {Title: "back end"}, {Title: "status"}, {Title: "passed", Align: right}, {Title: "skipped", Align: right, Optional: 1},
	}}
	var notes string
	for _, r := range l.results {
		name := Labelled(r.Backend, r.Device.Kind)
		t.Row(normal, r.Case, name, string(r.Status), strconv.Itoa(r.Passed), csvNumber(float64(r.Skipped), r.Skipped > 0))
		for _, message := range slices.Concat(errorsShown(r), caveatLines(r.Caveats), r.Warnings) {
			notes += markdownNote(strings.TrimSpace(name+" "+r.Case), message)
		}
	}
	return strings.TrimRight("**"+l.totals()+"**\n\n"+t.Markdown()+"\n"+notes, "\n") + "\n"
}

func (l *CheckList) write(s string) {
	_, err := io.WriteString(l.w, s)
	l.err = cmp.Or(l.err, err)
}

// Close prints the totals, the JSON or the Markdown, and returns the first error of writing.
func (l *CheckList) Close() error {
	if l.format == JSON {
		return WriteJSON(l.w, struct {
			Format int                  `json:"format"`
			Checks []engine.CheckResult `json:"checks"`
		}{runs.Format, l.results})
	}
	if l.format == Markdown {
		l.write(l.markdown())
	} else {
		l.write("\n" + l.style.line(strong, l.totals()))
	}
	return l.err
}

func (l *CheckList) totals() string {
	counts := map[engine.Status]int{}
	for _, r := range l.results {
		counts[r.Status]++
	}
	totals := []string{fmt.Sprintf("%d ok", counts[engine.OK])}
	for _, status := range []engine.Status{engine.Wrong, engine.Failed, engine.Unchecked, engine.Unsupported} {
		if counts[status] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(totals, ", ")
}
