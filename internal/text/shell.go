package text

import (
	"path/filepath"
	"regexp"
	"strings"
)

var needsQuotes = regexp.MustCompile(`[^\pL\pM\pN_@./:+,=%-]`)

// ShellWord quotes a path, if need be, so that a suggested command can be pasted.
func ShellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if !needsQuotes.MatchString(filepath.ToSlash(path)) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
