package report

import (
	"regexp"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// linkable matches what GitHub turns into a link, a mention or an emoji with no markup at all.
var linkable = regexp.MustCompile(`(?i)://|www\.|@|#\d|:[a-z_+-]+:`)

// MarkdownText returns Markdown that shows s as it is, in a table's cell or after other text.
func MarkdownText(s string) string {
	s = text.Plain(s)
	if linkable.MatchString(s) {
		// Only a code span stops those. In one, a backslash before a bar would undo the bar's escape.
		s = strings.NewReplacer("`", "'", `\|`, `\ \|`, "|", `\|`).Replace(s)
		return "` " + s + " `"
	}
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '>':
			out.WriteString("&gt;")
		case r == '&':
			out.WriteString("&amp;")
		case strings.ContainsRune("\\`*_[]|~$", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// CSVText returns a cell that a spreadsheet shows as text, and never takes for a formula.
func CSVText(s string) string {
	s = text.Plain(s)
	if trimmed := strings.TrimSpace(s); strings.IndexAny(trimmed, "=+-@＝＋－＠") == 0 {
		return "'" + s
	}
	return s
}
