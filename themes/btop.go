package themes

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// readable is the contrast that a colour of btop's is raised to where it
// becomes text: btop draws its gradients only as graphs.
const readable = 3.5

var (
	btopLine  = regexp.MustCompile(`(?im)^[ \t]*theme[ \t]*\[([^\]\n]*)\](.*)$`)
	btopValue = regexp.MustCompile(`^\s*=\s*(?:"([^"]*)"|'([^']*)'|(#\w+|[\d ]*\d)\s*$|$)`)
)

// btopColors holds the keys of a btop theme that are not empty.
type btopColors map[string]Color

func readBtop(source string) (btopColors, error) {
	colors := btopColors{}
	for line := range strings.Lines(strings.ReplaceAll(source, "\u00a0", " ")) {
		match := btopLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		key := strings.ToLower(strings.TrimSpace(match[1]))
		value := btopValue.FindStringSubmatch(match[2])
		if value == nil {
			return nil, fmt.Errorf(`theme[%s]: expected ="#rrggbb" after it, in straight quotes`, text.Plain(text.Clip(key)))
		}
		if written := strings.TrimSpace(value[1] + value[2] + value[3]); written != "" {
			color, err := parseColor(written)
			if err != nil {
				return nil, fmt.Errorf("theme[%s]: %w", text.Plain(text.Clip(key)), err)
			}
			colors[key] = color
		}
	}
	return colors, nil
}

// list returns the different colours of those keys, or the fallback if none is set.
func (b btopColors) list(fallback []Color, keys ...string) []Color {
	var found []Color
	for _, key := range keys {
		if color, ok := b[key]; ok && !slices.Contains(found, color) {
			found = append(found, color)
		}
	}
	if len(found) == 0 {
		return fallback
	}
	return found
}

func (b btopColors) first(fallback Color, keys ...string) Color {
	return b.list([]Color{fallback}, keys...)[0]
}

func parseBtop(source string) (Theme, error) {
	b, err := readBtop(source)
	if err != nil {
		return Theme{}, err
	}
	background, painted := b["main_bg"]
	t := Default(painted && background.dark() || !painted && !b.first(Color{255, 255, 255}, "main_fg").dark())
	t.Background, t.Transparent = b.first(t.Background, "main_bg"), !painted
	extreme := Default(t.Dark()).Title
	t.Text = b.first(t.Text, "main_fg")
	t.Title, t.Accent = b.first(t.Text, "title"), b.first(t.Accent, "hi_fg")
	t.Muted, t.Faint = t.Text.Mix(t.Background, 0.3), t.Text.Mix(t.Background, 0.8)
	// btop recolours the text of a selected row, and we do not.
	t.Selection = t.Background.Mix(b.first(t.Text, "selected_bg"), 0.25)
	t.Borders = b.list(t.Borders, "cpu_box", "mem_box", "net_box", "proc_box")
	t.Gauge = b.list(t.Gauge, "cpu_start", "cpu_mid", "cpu_end")
	t.P50, t.P95, t.P99 = b.first(t.P50, "cpu_start"), b.first(t.P95, "cpu_mid"), b.first(t.P99, "cpu_end")
	t.Series = b.list(t.Series, "cached_mid", "free_mid", "available_mid", "used_mid", "download_mid", "upload_mid", "hi_fg", "proc_misc", "cpu_end")

	inks := []*Color{&t.Text, &t.Muted, &t.Title, &t.Accent, &t.Good, &t.Warning, &t.Bad, &t.P50, &t.P95, &t.P99}
	for i := range t.Series {
		inks = append(inks, &t.Series[i])
	}
	for _, ink := range inks {
		for step := 0; step < 30 && contrast(*ink, t.Background) < readable; step++ {
			*ink = ink.Mix(extreme, 0.1)
		}
	}
	return t, nil
}
