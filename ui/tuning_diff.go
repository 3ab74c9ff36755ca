package ui

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

const (
	leastCodeWidth  = 12
	longestCodeLine = 1 << 10
)

// codeToken finds comments, keywords and numbers, in that order, in C, its kin and Go.
var codeToken = regexp.MustCompile(`(//.*|/\*.*)|(#\s*\w+|\b(?:for|while|if|else|return|void|const|static|inline|restrict|float|double|int|unsigned|template|func|range|var|float32|__kernel|__global|__local|__global__|__shared__)\b)|(\b\d[\w.]*)`)

func (s tuningScene) drawDiff(p panel) {
	l, version := p.Look, s.version
	if known := s.diff.of; known.Number != version.Number || known.Against != version.Against || !known.Saved.Equal(version.Saved) {
		s.diff.of, s.diff.lines, s.diff.width = version, s.session.Diff(version.Number), 0
	}
	lines := s.diff.lines
	counts, widest := map[tuning.LineKind]int{}, 0
	for _, line := range lines {
		counts[line.Kind]++
		widest = max(widest, line.Number)
	}
	box := draw.Box{Title: []draw.Span{l.Title.Of("Source"), l.Muted.Of(" " + versionLabel(version.Number))}, Foot: resourceWords(l, version)}
	if len(lines) == 0 || counts[tuning.Added]+counts[tuning.Removed] > 0 {
		box.Title = []draw.Span{l.Title.Of("Changes"), l.Muted.Of(" " + versionLabel(version.Against) + " → " + versionLabel(version.Number))}
		box.Note = []draw.Span{l.Good.Of(fmt.Sprint("+", counts[tuning.Added])), l.Bad.Of(fmt.Sprint(" -", counts[tuning.Removed]))}
	}
	c := p.list(box)
	if len(lines) == 0 {
		c.Notice(l.Muted, "No line changed")
		return
	}
	gutter := len(strconv.Itoa(widest)) + 1
	if width := max(c.W-gutter-4, leastCodeWidth); width != s.diff.width {
		s.diff.rows, s.diff.width = fold(lines, width), width
		// Open at the first change, unless what was removed would push all that is new out of view.
		changed := slices.IndexFunc(s.diff.rows, func(row diffRow) bool { return row.Kind == tuning.Added || row.Kind == tuning.Removed })
		added := slices.IndexFunc(s.diff.rows, func(row diffRow) bool { return row.Kind == tuning.Added })
		s.diffScroll = max(changed-c.H/5, added-c.H/2)
	}
	drawScrolled(p, c, len(s.diff.rows), &s.diffScroll, func(row draw.Canvas, i int) { s.diff.rows[i].draw(row, gutter) })
}

// diffRow is a line of a diff, or the rest of a changed one that was too long.
type diffRow struct {
	tuning.Line
	continued bool
}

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
		if changed := line.Kind == tuning.Added || line.Kind == tuning.Removed; changed && indent+len(code) > width {
			parts = draw.Wrap(code, width-indent-2)
		}
		for i, part := range parts {
			line.Text = strings.Repeat(" ", indent+2*min(i, 1)) + part
			rows = append(rows, diffRow{line, i > 0})
		}
	}
	return rows
}

func resourceWords(l *draw.Look, version tuning.Version) []draw.Span {
	if version.Registers == 0 {
		return nil
	}
	spills := l.Muted.Of("no spills")
	if version.SpillBytes > 0 {
		spills = l.Warning.Of("! " + text.Bytes(int64(version.SpillBytes)) + " spilled")
	}
	words := []draw.Span{l.Text.Of(fmt.Sprint(version.Registers, " registers")), l.Muted.Of(" · "), spills}
	if version.SharedBytes > 0 {
		words = append(words, l.Muted.Of(" · "+text.Bytes(int64(version.SharedBytes))+" shared"))
	}
	return words
}

func (line diffRow) draw(row draw.Canvas, gutter int) {
	l := row.Look
	if line.Number > 0 && !line.continued {
		row.PrintRight(gutter, 0, l.Muted.Of(strconv.Itoa(line.Number)))
	}
	code := line.Text
	switch line.Kind {
	case tuning.Gap:
		row.PrintRight(gutter, 0, l.Muted.Of("…"))
	case tuning.Heading:
		row.Inset(1, 0).Fill('─', l.Faint)
		row.Print(gutter+2, 0, l.Title.Of(" "+line.Text+" "))
	case tuning.Removed:
		row.Shade(l.Tint(l.Bad, 0.1))
		row.Print(gutter+1, 0, l.Bad.Bold().Of("- "), l.Bad.Of(code))
	case tuning.Added:
		row.Shade(l.Tint(l.Good, 0.12))
		row.Print(gutter+1, 0, append([]draw.Span{l.Good.Bold().Of("+ ")}, highlight(l, code)...)...)
	default:
		row.Print(gutter+3, 0, highlight(l, code)...)
	}
}

func highlight(l *draw.Look, code string) (spans []draw.Span) {
	at := 0
	for _, match := range codeToken.FindAllStringSubmatchIndex(code, -1) {
		style := l.Warning
		if match[2] >= 0 {
			style = l.Muted
		} else if match[4] >= 0 {
			style = l.Accent
		}
		spans, at = append(spans, l.Text.Of(code[at:match[0]]), style.Of(code[match[0]:match[1]])), match[1]
	}
	return append(spans, l.Text.Of(code[at:]))
}
