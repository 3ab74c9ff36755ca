package text

import (
	"slices"
	"strings"
)

// MainLine returns a compiler's first error, or else a message's first line.
func MainLine(message string) string {
	lines := strings.Split(message, "\n")
	return lines[max(slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error:") }), 0)]
}
