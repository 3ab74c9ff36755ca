package report

import (
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/internal/text"
)

const gap, right = "  ", lipgloss.Right

// Column describes one column of a [Table].
type Column struct {
	Title string
	Align lipgloss.Position
	// Optional columns are dropped if empty, and then, the highest number first, until the table fits.
	Optional int
	// Wrap, on the last column, wraps its text into the width that is left.
	Wrap bool
	// cells has one for each row, and width is that of the widest.
	cells []string
	width int
}

// Table aligns text for a terminal, or writes it as Markdown. It escapes every cell.
type Table struct {
	Columns []Column
	rows    []row
}

// row holds what a row has besides its cells. Only a note or a span has a message.
type row struct {
	tone            lipgloss.Style
	note            bool
	prefix, message string
}

// Row adds a cell for each column; those left out are empty.
func (t *Table) Row(tone lipgloss.Style, cells ...string) { t.add(row{tone: tone}, cells...) }

// Note adds a paragraph between the rows of [Table.Text].
func (t *Table) Note(tone lipgloss.Style, prefix, message string) {
	t.add(row{tone: tone, note: true, prefix: text.Plain(prefix), message: message})
}

// Span adds a row whose message runs across every column but the first.
func (t *Table) Span(tone lipgloss.Style, first, message string) {
	t.add(row{tone: tone, message: message}, first)
}

func (t *Table) add(r row, cells ...string) {
	t.rows = append(t.rows, r)
	for i, cell := range slices.Concat(cells, make([]string, len(t.Columns)-len(cells))) {
		column, plain := &t.Columns[i], text.Plain(cell)
		column.cells, column.width = append(column.cells, plain), max(column.width, lipgloss.Width(plain))
	}
}

// Text lays the table out in the style's width, as far as its cells allow.
// Lip Gloss's table has no cell that spans columns, so messages are added to its lines.
func (t *Table) Text(style Style) string {
	columns, cells := t.fit(style.width())
	rows, last := slices.Concat([]row{{tone: strong}}, t.rows), len(columns)-1
	grid := table.New().Border(lipgloss.Border{Left: gap, Right: gap}).BorderTop(false).BorderBottom(false).BorderLeft(false)
	grid.StyleFunc(func(_, i int) lipgloss.Style { return inline.Align(columns[i].Align) })
	for i := range rows {
		if columns[last].Wrap {
			cells[i], rows[i].message = cells[i][:last], rows[i].message+cells[i][last]
		}
		if !rows[i].note {
			grid.Row(cells[i]...)
		}
	}
	var out strings.Builder
	lines := strings.Split(grid.Render(), "\n")
	for _, r := range rows {
		if !r.note {
			r.prefix, lines = lines[0], lines[1:]
		}
		if !r.note && r.message != "" && !columns[last].Wrap {
			r.prefix = ansi.Truncate(r.prefix, columns[0].width+len(gap), "")
		}
		out.WriteString(style.paragraph(r.tone, r.prefix, r.message))
	}
	return out.String()
}

// figuresText is [Table.Text], without the titles if the table has only notes and spans.
func (t *Table) figuresText(style Style) string {
	out := t.Text(style)
	if !slices.ContainsFunc(t.rows, func(r row) bool { return !r.note && r.message == "" }) {
		_, out, _ = strings.Cut(out, "\n")
	}
	return out
}

// Markdown writes the cells as GitHub reads them.
func (t *Table) Markdown() string {
	columns, cells := t.fit(math.MaxInt)
	var rules []string
	for _, column := range columns {
		rules = append(rules, map[lipgloss.Position]string{lipgloss.Left: "---", right: "---:"}[column.Align])
	}
	var out strings.Builder
	for _, line := range slices.Insert(cells, 1, rules) {
		for _, cell := range line {
			out.WriteString("| " + MarkdownText(cell) + " ")
		}
		out.WriteString("|\n")
	}
	return out.String()
}

// fit returns the columns that have room, and their cells by row, titles first.
// Lip Gloss would narrow every column instead, and cut figures short.
func (t *Table) fit(room int) (columns []Column, cells [][]string) {
	columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Optional > 0 && c.width == 0 })
	for totalWidth(columns) > room {
		highest := slices.MaxFunc(columns, func(a, b Column) int { return a.Optional - b.Optional })
		if highest.Optional == 0 {
			break
		}
		i := slices.IndexFunc(columns, func(c Column) bool { return c.Optional == highest.Optional })
		columns = slices.Delete(columns, i, i+1)
	}
	cells = make([][]string, 1+len(t.rows))
	for _, column := range columns {
		for i, cell := range slices.Concat([]string{column.Title}, column.cells) {
			cells[i] = append(cells[i], cell)
		}
	}
	return columns, cells
}

func totalWidth(columns []Column) int {
	total := -len(gap)
	for _, column := range columns {
		width := max(column.width, len(column.Title))
		if column.Wrap {
			width = min(width, minTextWidth)
		}
		total += width + len(gap)
	}
	return total
}
