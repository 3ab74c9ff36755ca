package tuning

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"charm.land/bubbles/v2/viewport"
	"charm.land/lipgloss/v2"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/ui/internal/style"
	"github.com/tensortop/tensortop/ui/internal/view"
	"github.com/tensortop/tensortop/ui/internal/widget"
)

const (
	whyLabel = "Why: "
	// mostWhyRows leaves the verdict's panel a row for another remark.
	mostWhyRows = 2
	// leastShare is the smallest that gets a figure.
	leastShare = 0.005
	// widthForTwo is the panel's from which two versions' code stand side by side.
	widthForTwo = 72
)

// page is what the lower right panel shows.
type page int

const (
	changesPage page = iota
	hotLinesPage
	codePage
	findingsPage
)

// whyPanel keeps the page that is shown, and how far it is scrolled.
type whyPanel struct {
	page page
	port viewport.Model
	// of and ofPage are what the port was opened on.
	of     *tuning.Explanation
	ofPage page
}

// pageBindings each show a page, or the changes again.
func (v *View) pageBindings(version tuning.Version) []view.Binding {
	show := func(p page) func() view.Command {
		return func() view.Command {
			if v.why.page == p {
				v.why.page = changesPage
			} else {
				v.why.page = p
			}
			return nil
		}
	}
	return []view.Binding{
		view.BindKey("h", "each line's share of the time", show(hotLinesPage)).InFooter("hot lines"),
		view.BindKey("m", "the hot loop's machine code", show(codePage)).InFooter("code"),
		view.BindKey("i", "all findings and facts", show(findingsPage)).InFooter("findings"),
		view.BindKey("C", "read a GPU's counters", func() view.Command {
			v.why.page = findingsPage
			return view.ReadCounters(version.Number)
		}),
	}
}

// explanation is that of the race on show, or nil.
func (s frame) explanation() *tuning.Explanation {
	if i := slices.IndexFunc(s.version.Explanations, func(e *tuning.Explanation) bool { return e.Case == s.race.Case }); i >= 0 {
		return s.version.Explanations[i]
	}
	return nil
}

// whyRows go under the verdict. A row waits for them, so that the panels do not move when they come.
func (s frame) whyRows() []string {
	st, e := s.Styles, s.explanation()
	if s.version.Explaining {
		return []string{st.Muted.Render(whyLabel + "…")}
	}
	if e == nil {
		return nil
	}
	reasons := e.Why(s.race.Verdict)
	switch {
	case len(e.Missing) > 0 && len(e.Facts) == 0 && len(e.Findings) == 0:
		reasons = e.Missing[:1]
	case len(reasons) == 0:
		return []string{st.Muted.Render(whyLabel + nothingFound(e))}
	}
	room := max(s.width-4-len(whyLabel), 1)
	rows := widget.Wrap(strings.Join(reasons, "; "), room)
	if len(rows) > mostWhyRows {
		rows = widget.WrapTo(reasons[0], room, mostWhyRows)
	}
	lead := st.Accent.Bold(true).Render(whyLabel)
	for i, row := range rows {
		rows[i], lead = lead+st.Text.Render(row), strings.Repeat(" ", len(whyLabel))
	}
	return rows
}

// nothingFound does not call a kernel good where something could not be looked at.
func nothingFound(e *tuning.Explanation) string {
	if len(e.Missing) > 0 {
		return "nothing was found, but not all could be read"
	}
	return "nothing was found that holds it back"
}

// drawPage draws the changes, or the page that has taken their place.
func (s frame) drawPage(p widget.Panel) {
	st, e := p.Styles, s.explanation()
	if s.why.page == changesPage {
		s.drawDiff(p)
		return
	}
	title := map[page]string{hotLinesPage: "Hot lines", codePage: "Machine code", findingsPage: "Findings"}[s.why.page]
	labels := widget.Labels{Title: st.Title.Render(title) + st.Muted.Render(" "+s.version.Name)}
	switch {
	case s.version.Explaining:
		p.Frame(labels).Notice(st.Muted, "Looking at it, after the verdict…")
		return
	case e == nil:
		p.Frame(labels).Notice(st.Muted, "A version is explained if it is right, and is not replaced at once")
		return
	}
	var rows []func() string
	var open int
	switch width := p.W - 2; {
	case s.why.page == hotLinesPage && len(e.HotLines) > 0:
		rows, open, labels.Foot = hotLineRows(st, e), e.HotLines[0].Line-1, elsewhereWords(st, e)
	case s.why.page == codePage && len(e.Code) > 0:
		rows, labels.Note = s.codeRows(e, width)
	default:
		rows = findingRows(st, e, width, s.why.page)
	}
	c := p.List(labels)
	port := &s.why.port
	port.SetContentLines(slices.Repeat([]string{" "}, len(rows)))
	if s.why.of != e || s.why.ofPage != s.why.page {
		s.why.of, s.why.ofPage = e, s.why.page
		port.SetHeight(c.H)
		port.SetYOffset(open - c.H/2)
	}
	drawRows(p, c, port, func(i int) string { return rows[i]() })
}

// shareWords is a share in four columns, in a colour that warms with it.
func shareWords(st *style.Styles, share float64) string {
	if share < leastShare {
		return "    "
	}
	return style.Ink(st.Gauge(share)).Bold(true).Render(fmt.Sprintf("%4s", units.Percent(share)))
}

func hotLineRows(st *style.Styles, e *tuning.Explanation) (rows []func() string) {
	shares := map[int]float64{}
	for _, hot := range e.HotLines {
		shares[hot.Line] = hot.Share
	}
	lines := strings.Split(strings.TrimRight(e.Source, "\n"), "\n")
	gutter := len(strconv.Itoa(len(lines)))
	for i, line := range lines {
		rows = append(rows, func() string {
			code := strings.ReplaceAll(line[:min(len(line), longestCodeLine)], "\t", "    ")
			// Half the indentation is enough to show the nesting.
			code = code[(len(code)-len(strings.TrimLeft(code, " ")))/2:]
			return shareWords(st, shares[i+1]) + st.Muted.Render(fmt.Sprintf(" %*d ", gutter, i+1)) + highlight(st, code)
		})
	}
	return rows
}

func elsewhereWords(st *style.Styles, e *tuning.Explanation) string {
	var parts []string
	for _, part := range e.Elsewhere {
		if part.Share >= leastShare {
			parts = append(parts, st.Text.Render(units.Percent(part.Share))+st.Muted.Render(" in "+part.Name))
		}
	}
	return strings.Join(parts, st.Muted.Render(" · "))
}

// codeRows sets the baseline's code at the left, if there is room. The note says so.
func (s frame) codeRows(e *tuning.Explanation, width int) (rows []func() string, note string) {
	st := s.Styles
	var old []tuning.Instruction
	if e.Old != nil && len(e.Old.Code) > 0 {
		name := s.opponent(s.version, s.version.Against, "")
		note = st.Muted.Render("e adds " + name)
		if width >= widthForTwo {
			old, note = e.Old.Code, st.Muted.Render(fmt.Sprintf("%s at the left: %d → %d instructions", name, len(e.Old.Code), len(e.Code)))
		}
	}
	for i := range max(len(old), len(e.Code)) {
		rows = append(rows, func() string {
			if old == nil {
				return instructionWords(st, e.Code, i)
			}
			left := widget.Truncate(instructionWords(st, old, i)+strings.Repeat(" ", width), width/2-1)
			return left + st.Faint.Render("│") + instructionWords(st, e.Code, i)
		})
	}
	return rows, note
}

// instructionWords gives the source line only where that changes. It is empty past the end.
func instructionWords(st *style.Styles, code []tuning.Instruction, i int) string {
	if i >= len(code) {
		return ""
	}
	instruction, line := code[i], ""
	if instruction.Line > 0 && (i == 0 || code[i-1].Line != instruction.Line) {
		line = strconv.Itoa(instruction.Line)
	}
	words := st.Text.Render(" " + instruction.Text)
	if instruction.Flagged {
		words = st.Warning.Render("!" + instruction.Text)
	}
	return shareWords(st, instruction.Share) + st.Muted.Render(fmt.Sprintf("%4s", line)) + words
}

// findingRows also stand in for a page that this kind of kernel lacks.
func findingRows(st *style.Styles, e *tuning.Explanation, width int, inPlaceOf page) (rows []func() string) {
	add := func(mark string, look lipgloss.Style, words string) {
		lead := " " + look.Bold(true).Render(mark) + " "
		for _, line := range widget.Wrap(words, width-4) {
			row := lead + look.Render(line)
			rows, lead = append(rows, func() string { return row }), "   "
		}
	}
	switch inPlaceOf {
	case hotLinesPage:
		add(" ", st.Muted, "There are none for this kernel. A CUDA kernel's come with its counters, on C. What is known:")
	case codePage:
		add(" ", st.Muted, "There is none for this kernel. What is known:")
	}
	for _, change := range e.Changes {
		if change.Better {
			add("▲", st.Good, change.Text)
		}
	}
	for _, finding := range e.Findings {
		add("!", st.Warning, finding.Text)
	}
	if len(e.Findings) == 0 && len(e.Facts) > 0 && len(e.Missing) == 0 {
		add("✓", st.Good, "Nothing was found that holds it back")
	}
	for _, part := range e.Elsewhere {
		if part.Share >= leastShare {
			add("·", st.Text, units.Percent(part.Share)+" in "+part.Name)
		}
	}
	for _, fact := range e.Facts {
		add("·", st.Text, fact.Name+": "+fact.Value)
	}
	for _, line := range e.Missing {
		add("?", st.Muted, line)
	}
	return rows
}
