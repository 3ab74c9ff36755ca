package report

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/internal/text"
)

// Style says what a terminal can take. The zero value is 80 plain columns.
type Style struct {
	Width int
	Color bool
	// Unicode allows characters beyond ASCII.
	Unicode bool
}

const (
	defaultWidth = 80
	gap          = "  "
	// narrowestText keeps wrapped text readable in a sliver of a terminal.
	narrowestText = 30
	// shortHang leaves room for lines that cannot be wrapped.
	shortHang = 4
)

func (s Style) width() int {
	if s.Width <= 0 {
		return defaultWidth
	}
	return s.Width
}

// Tone is how a line stands out, given colour.
type Tone string

// The tones use the terminal's own palette, so they read on any background.
const (
	Normal  Tone = ""
	Strong  Tone = "1"
	Faint   Tone = "2"
	Bad     Tone = "31"
	Good    Tone = "32"
	Caution Tone = "33"
)

func (s Style) line(tone Tone, content string) string {
	content = strings.TrimRight(content, " ")
	if !s.Color || tone == Normal || content == "" {
		return content + "\n"
	}
	return "\x1b[" + string(tone) + "m" + content + "\x1b[0m\n"
}

// Paragraph makes the message inert, and wraps it at spaces. lead opens the
// first line, and the rest hang below it. A message of several lines, such as
// a compiler's, keeps its own.
func (s Style) Paragraph(tone Tone, lead, message string) string {
	lines := strings.Split(text.PlainLines(strings.TrimRight(message, "\n")), "\n")
	hang := strings.Repeat(" ", ansi.StringWidth(lead))
	if len(lines) == 1 {
		lines = wrap(lines[0], max(s.width()-len(hang), narrowestText))
	} else {
		hang = hang[:min(len(hang), shortHang)]
	}
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(s.line(tone, lead+line))
		lead = hang
	}
	return out.String()
}

// wrap never breaks a word, so a path or a flag can still be copied, nor a count from its noun.
func wrap(line string, width int) []string {
	var lines, words []string
	for word := range strings.SplitSeq(line, " ") {
		if last := len(words) - 1; last >= 0 && words[last] != "" && strings.Trim(words[last], "0123456789") == "" {
			words[last] += " " + word
		} else {
			words = append(words, word)
		}
	}
	for i, word := range words {
		if last := len(lines) - 1; i > 0 && ansi.StringWidth(lines[last])+1+ansi.StringWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Column describes one column of a [Table].
type Column struct {
	Title string
	Right bool
	// Spare columns are dropped, the highest number first, until the table fits.
	Spare int
	// Wrap, on the last column, folds its text into the width that is left.
	Wrap bool
}

// Table aligns text for a terminal, or writes it as Markdown. Whatever its
// cells hold stays text.
type Table struct {
	Columns []Column
	rows    []row
}

// row is cells, or else a paragraph across all the columns.
type row struct {
	tone          Tone
	cells         []string
	lead, message string
	// aligned pads the lead to the first column.
	aligned bool
}

// Row adds a cell for each column; those left out are empty.
func (t *Table) Row(tone Tone, cells ...string) {
	plain := make([]string, len(t.Columns))
	for i, cell := range cells {
		plain[i] = text.Plain(cell)
	}
	t.rows = append(t.rows, row{tone: tone, cells: plain})
}

// Note adds a [Style.Paragraph] between the rows. Markdown leaves it out.
func (t *Table) Note(tone Tone, lead, message string) {
	t.rows = append(t.rows, row{tone: tone, lead: text.Plain(lead), message: message})
}

// Span is a [Table.Note] that starts with a cell of the first column, and runs across the others.
func (t *Table) Span(tone Tone, first, message string) {
	t.rows = append(t.rows, row{tone: tone, lead: text.Plain(first), message: message, aligned: true})
}

// Text lays the table out in the style's width, as far as its cells allow.
func (t *Table) Text(style Style) string {
	widths := t.fit(style.width())
	var out strings.Builder
	for _, r := range slices.Concat([]row{{tone: Strong, cells: t.titles()}}, t.rows) {
		if r.aligned {
			r.lead = padded(r.lead, widths[0]) + gap
		}
		if r.cells == nil {
			out.WriteString(style.Paragraph(r.tone, r.lead, r.message))
			continue
		}
		var line, last string
		for i, cell := range r.cells {
			switch {
			case t.Columns[i].Wrap:
				last = cell
			case widths[i] < 0:
			case t.Columns[i].Right:
				line += padded("", widths[i]-ansi.StringWidth(cell)) + cell + gap
			default:
				line += padded(cell, widths[i]) + gap
			}
		}
		out.WriteString(style.Paragraph(r.tone, line, last))
	}
	return out.String()
}

func padded(s string, width int) string {
	return s + strings.Repeat(" ", max(width-ansi.StringWidth(s), 0))
}

func (t *Table) titles() []string {
	titles := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		titles[i] = column.Title
	}
	return titles
}

// fit returns each column's width, or -1 for a spare one that is empty or has no room.
func (t *Table) fit(room int) []int {
	widths := make([]int, len(t.Columns))
	for _, r := range t.rows {
		if r.aligned && ansi.StringWidth(r.lead) <= len(gap)+longestName {
			widths[0] = max(widths[0], ansi.StringWidth(r.lead))
		}
		for i, cell := range r.cells {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var spare []int
	total := -len(gap)
	for i, column := range t.Columns {
		if column.Spare > 0 && widths[i] == 0 {
			widths[i] = -1
			continue
		}
		if column.Spare > 0 {
			spare = append(spare, i)
		}
		if widths[i] = max(widths[i], ansi.StringWidth(column.Title)); column.Wrap {
			widths[i] = min(widths[i], narrowestText)
		}
		total += widths[i] + len(gap)
	}
	slices.SortStableFunc(spare, func(a, b int) int { return t.Columns[b].Spare - t.Columns[a].Spare })
	for _, i := range spare {
		if total > room {
			total, widths[i] = total-widths[i]-len(gap), -1
		}
	}
	return widths
}

// Markdown writes the table as GitHub reads it, without its empty spare columns.
func (t *Table) Markdown() string {
	const unbounded = 1 << 30
	widths := t.fit(unbounded)
	var out strings.Builder
	write := func(cell func(i int) string) {
		for i := range t.Columns {
			if widths[i] >= 0 {
				out.WriteString("| " + cell(i) + " ")
			}
		}
		out.WriteString("|\n")
	}
	write(func(i int) string { return t.Columns[i].Title })
	write(func(i int) string {
		if t.Columns[i].Right {
			return "---:"
		}
		return "---"
	})
	for _, r := range t.rows {
		if r.cells != nil {
			write(func(i int) string { return MarkdownText(r.cells[i]) })
		}
	}
	return out.String()
}
