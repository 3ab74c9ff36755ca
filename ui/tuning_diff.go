package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

// codeToken finds comments, keywords and numbers, in that order, in C, its kin and Go.
var codeToken = regexp.MustCompile(`(//.*|/\*.*)|(#\s*\w+|\b(?:for|while|if|else|return|void|const|static|inline|restrict|float|double|int|unsigned|template|func|range|var|float32|__kernel|__global|__local|__global__|__shared__)\b)|(\b\d[\w.]*)`)

func (s scene) drawDiff(p panel) {
	l, version := p.Look, s.version
	if known := s.diff.of; known.Number != version.Number || known.Against != version.Against || !known.Saved.Equal(version.Saved) {
		s.diff.of, s.diff.lines = version, s.session.Diff(version.Number)
		// The lines before the first change are only there for those who scroll back.
		s.diffScroll = 0
		for i, line := range s.diff.lines {
			if line.Kind == tuning.Added || line.Kind == tuning.Removed {
				s.diffScroll = i - p.H/8
				break
			}
		}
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
	drawScrolled(c, len(lines), &s.diffScroll, func(row draw.Canvas, i int) { drawDiffLine(row, lines[i], gutter) })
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

func drawDiffLine(row draw.Canvas, line tuning.Line, gutter int) {
	l := row.Look
	if line.Number > 0 {
		row.PrintRight(gutter, 0, l.Muted.Of(strconv.Itoa(line.Number)))
	}
	code := strings.ReplaceAll(line.Text, "\t", "    ")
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
	const longestShown = 1 << 10
	code, at := code[:min(len(code), longestShown)], 0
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
