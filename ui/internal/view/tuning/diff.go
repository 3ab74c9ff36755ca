package tuning

import (
	"fmt"
	"image/color"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"charm.land/bubbles/v2/viewport"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/style"
	"github.com/tensortop/tensortop/ui/internal/widget"
)

const (
	leastCodeWidth  = 12
	longestCodeLine = 1 << 10
)

// codeToken finds comments, keywords and numbers, in that order, in C, its relatives and Go.
var codeToken = regexp.MustCompile(`(//.*|/\*.*)|(#\s*\w+|\b(?:for|while|if|else|return|void|const|static|inline|restrict|float|double|int|unsigned|template|func|range|var|float32|__kernel|__global|__local|__global__|__shared__)\b)|(\b\d[\w.]*)`)

// diffPanel keeps the selected version's diff between frames.
type diffPanel struct {
	of    tuning.Version
	lines []tuning.Line
	// rows are the lines, folded to width.
	rows  []diffRow
	width int
	port  viewport.Model
}

func (s frame) drawDiff(p widget.Panel) {
	st, version := p.Styles, s.version
	if known := s.diff.of; known.Number != version.Number || known.Against != version.Against || !known.Saved.Equal(version.Saved) {
		s.diff.of, s.diff.lines, s.diff.width = version, s.Tuning.Diff(version.Number), 0
	}
	lines := s.diff.lines
	counts, widest := map[tuning.LineKind]int{}, 0
	for _, line := range lines {
		counts[line.Kind]++
		widest = max(widest, line.Number)
	}
	labels := widget.Labels{Title: st.Title.Render("Source") + st.Muted.Render(" "+version.Name), Foot: resourceWords(st, version)}
	if len(lines) == 0 || slices.ContainsFunc(lines, changed) {
		labels.Title = st.Title.Render("Changes") + st.Muted.Render(" "+s.opponent(version, version.Against, "")+" → "+version.Name)
		labels.Note = st.Good.Render(fmt.Sprint("+", counts[tuning.Added])) + st.Bad.Render(fmt.Sprint(" -", counts[tuning.Removed]))
	}
	c := p.List(labels)
	if len(lines) == 0 {
		c.Notice(st.Muted, "No line changed")
		return
	}
	gutter := len(strconv.Itoa(widest)) + 1
	if width := max(c.W-gutter-4, leastCodeWidth); width != s.diff.width {
		s.diff.rows, s.diff.width = fold(lines, width), width
		// Open at the first change, unless what was removed would push all that is new out of view.
		first := slices.IndexFunc(s.diff.rows, func(row diffRow) bool { return changed(row.Line) })
		added := slices.IndexFunc(s.diff.rows, func(row diffRow) bool { return row.Kind == tuning.Added })
		s.diff.port.SetHeight(c.H)
		s.diff.port.SetContentLines(slices.Repeat([]string{" "}, len(s.diff.rows)))
		s.diff.port.SetYOffset(max(first-c.H/5, added-c.H/2))
	}
	drawRows(p, c, &s.diff.port, func(i int) string { return s.diff.rows[i].render(st, gutter, c.W) })
	tints := map[tuning.LineKind]color.Color{tuning.Removed: st.Tint(st.Bad, 0.1), tuning.Added: st.Tint(st.Good, 0.12)}
	for y, row := range s.diff.rows[s.diff.port.YOffset():][:min(c.H, len(s.diff.rows))] {
		c.Row(y).Shade(tints[row.Kind])
	}
}

// diffRow is a line of a diff, or the rest of a changed one that was too long.
type diffRow struct {
	tuning.Line
	continued bool
}

func changed(line tuning.Line) bool { return line.Kind == tuning.Added || line.Kind == tuning.Removed }

// fold halves the indentation if lines are too long, and breaks changed ones that still are.
func fold(lines []tuning.Line, width int) (rows []diffRow) {
	expand := strings.NewReplacer("\t", "    ").Replace
	cramped := slices.ContainsFunc(lines, func(line tuning.Line) bool { return len(expand(line.Text)) > width })
	for _, line := range lines {
		whole := expand(line.Text[:min(len(line.Text), longestCodeLine)])
		code := strings.TrimLeft(whole, " ")
		indent := len(whole) - len(code)
		if cramped {
			indent = min(indent/2, width/3)
		}
		parts := []string{code}
		if changed(line) && indent+len(code) > width {
			parts = widget.Wrap(code, width-indent-2)
		}
		for i, part := range parts {
			line.Text = strings.Repeat(" ", indent+2*min(i, 1)) + part
			rows = append(rows, diffRow{line, i > 0})
		}
	}
	return rows
}

func resourceWords(st *style.Styles, version tuning.Version) string {
	if version.Registers == 0 {
		return ""
	}
	words := st.Text.Render(fmt.Sprint(version.Registers, " registers"))
	// A narrow panel cuts the end off, so what there is comes before what there is not.
	if version.SpillBytes > 0 {
		words += st.Muted.Render(" · ") + st.Warning.Render("! "+text.Bytes(int64(version.SpillBytes))+" spilled")
	}
	if version.ArrayBytes > 0 {
		words += st.Muted.Render(" · " + text.Bytes(int64(version.ArrayBytes)) + " local arrays")
	}
	if version.SpillBytes == 0 {
		words += st.Muted.Render(" · no spills")
	}
	if version.SharedBytes > 0 {
		words += st.Muted.Render(" · " + text.Bytes(int64(version.SharedBytes)) + " shared")
	}
	return words
}

func (line diffRow) render(st *style.Styles, gutter, width int) string {
	number := ""
	if line.Number > 0 && !line.continued {
		number = strconv.Itoa(line.Number)
	}
	margin := st.Muted.Render(fmt.Sprintf("%*s ", gutter, number))
	switch line.Kind {
	case tuning.Gap:
		return st.Muted.Render(fmt.Sprintf("%*s", gutter, "…"))
	case tuning.Heading:
		heading := " " + st.Faint.Render(strings.Repeat("─", gutter+1)) + st.Title.Render(" "+line.Text+" ")
		return heading + st.Faint.Render(strings.Repeat("─", max(width-1-widget.Width(heading), 0)))
	case tuning.Removed:
		return margin + st.Bad.Bold(true).Render("- ") + st.Bad.Render(line.Text)
	case tuning.Added:
		return margin + st.Good.Bold(true).Render("+ ") + highlight(st, line.Text)
	}
	return margin + "  " + highlight(st, line.Text)
}

func highlight(st *style.Styles, code string) (styled string) {
	at := 0
	for _, match := range codeToken.FindAllStringSubmatchIndex(code, -1) {
		look := st.Warning
		if match[2] >= 0 {
			look = st.Muted
		} else if match[4] >= 0 {
			look = st.Accent
		}
		styled += st.Text.Render(code[at:match[0]]) + look.Render(code[match[0]:match[1]])
		at = match[1]
	}
	return styled + st.Text.Render(code[at:])
}
