package tuning

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const diffContext = 6

// LineKind says what a line of a diff is.
type LineKind int

// The kinds of line.
const (
	Kept LineKind = iota
	Added
	Removed
	// Gap stands for lines that are left out.
	Gap
	// Heading names a file other than the kernel's own.
	Heading
)

// Line is one line of a diff. Number is its place in the new file, or 0.
type Line struct {
	Kind   LineKind
	Number int
	Text   string
}

// Diff returns what changed in a version, headers included, since its
// baseline. With no baseline, it is the whole of the file.
func (s *Session) Diff(number int) []Line {
	var before, after []source
	s.locked(func() {
		if v := s.find(number); v != nil {
			after = v.sources
			if old := s.find(v.Against); old != nil {
				before = old.sources
			}
		}
	})
	if len(after) == 0 {
		return nil
	}
	var lines []Line
	if len(before) == 0 {
		for text := range strings.Lines(after[0].Text) {
			lines = append(lines, Line{Kept, len(lines) + 1, strings.TrimRight(text, "\r\n")})
		}
		return lines
	}
	lines = diff(before[0].Text, after[0].Text)
	for _, header := range after[1:] {
		var was source
		if i := slices.IndexFunc(before, func(old source) bool { return old.Path == header.Path }); i >= 0 {
			was = before[i]
		}
		name := filepath.Base(header.Path)
		if isLibrary := strings.Contains(header.Text, "\x00"); isLibrary && was.Text != header.Text {
			lines = append(lines, Line{Kind: Heading, Text: name + " was rebuilt"})
		} else if changes := diff(was.Text, header.Text); len(changes) > 0 {
			lines = append(append(lines, Line{Kind: Heading, Text: name}), changes...)
		}
	}
	return lines
}

func diff(before, after string) []Line {
	before, after = strings.ReplaceAll(before, "\r\n", "\n"), strings.ReplaceAll(after, "\r\n", "\n")
	// Edits that were computed from a text always apply to it.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContext)
	var lines []Line
	shift := 0
	for i, hunk := range unified.Hunks {
		if i > 0 {
			lines = append(lines, Line{Kind: Gap})
		}
		number := hunk.FromLine + shift
		for _, l := range hunk.Lines {
			line := Line{Kept, number, strings.TrimSuffix(l.Content, "\n")}
			switch l.Kind {
			case udiff.Delete:
				line.Kind, line.Number, shift = Removed, 0, shift-1
			case udiff.Insert:
				line.Kind, number, shift = Added, number+1, shift+1
			default:
				number++
			}
			lines = append(lines, line)
		}
	}
	return lines
}
