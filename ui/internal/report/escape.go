package report

import (
	"fmt"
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

// maxNoteLines keeps a compiler's errors from filling a comment on a pull request.
const maxNoteLines = 20

// markdownNote is an item of a list. A message of several lines, such as a compiler's, becomes a block of code.
// The item starts with a word of its own, so that no name is read as a heading or as another list.
func markdownNote(subject, message string) string {
	lines := strings.Split(text.PlainLines(strings.TrimRight(message, "\n")), "\n")
	if len(lines) == 1 {
		return "- In " + MarkdownText(subject) + ": " + MarkdownText(lines[0]) + "\n"
	}
	if more := len(lines) - maxNoteLines; more > 1 {
		lines = append(lines[:maxNoteLines], fmt.Sprintf("and %d more lines", more))
	}
	// Nothing in the text can end an indented block, as backticks could a fenced one.
	const newLine = "\n      "
	return "- In " + MarkdownText(subject) + ":\n" + newLine + strings.Join(lines, newLine) + "\n\n"
}
