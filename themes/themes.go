// Package themes holds the dashboard's colours, by role. Start with [Builtin]
// for those that come with it, or [Load] for a TOML file or one of btop's.
package themes

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

//go:embed builtin/*.toml
var files embed.FS

// builtinNames is the order in which a key steps through them.
var builtinNames = []string{
	"dark", "light", "neon", "neon-light", "ember", "ember-light", "forest", "forest-light",
	"colorblind", "colorblind-light", "high-contrast", "high-contrast-light",
}

// Theme is a colour for each role.
type Theme struct {
	Name string
	// Transparent leaves the terminal's own background in place of Background.
	Transparent           bool
	Background, Selection Color
	// Muted is for labels, and Faint for grid lines and the empty part of a gauge.
	Text, Muted, Faint Color
	// Accent is for hotkeys and what has the focus.
	Title, Accent      Color
	Good, Warning, Bad Color
	P50, P95, P99      Color
	// Borders are taken in turn by panels, and Series by back ends. Gauge is a
	// gradient from empty to full.
	Borders, Series, Gauge []Color
}

// Dark reports whether the theme has a dark background.
func (t Theme) Dark() bool { return t.Background.dark() }

// Builtin returns the themes that come with tensortop.
func Builtin() []Theme {
	all := make([]Theme, len(builtinNames))
	for i, name := range builtinNames {
		all[i] = builtin(name)
	}
	return all
}

// Default returns the theme for a terminal with a dark or a light background.
func Default(dark bool) Theme {
	if dark {
		return builtin("dark")
	}
	return builtin("light")
}

func builtin(name string) Theme {
	source, err := files.ReadFile("builtin/" + name + ".toml")
	theme := Theme{Name: name}
	if err == nil {
		err = theme.apply(string(source))
	}
	if err != nil {
		panic(fmt.Sprintf("themes: built-in %s: %v", name, err))
	}
	return theme
}

// Load reads a theme in tensortop's TOML or in btop's format, and names it after the file.
func Load(path string) (Theme, error) {
	source, err := text.ReadFile(path)
	if err != nil {
		return Theme{}, err
	}
	theme, err := parse(source)
	if err != nil {
		return Theme{}, fmt.Errorf("%s: %w", text.Plain(path), err)
	}
	theme.Name = nameOf(path)
	return theme, nil
}

func parse(source string) (Theme, error) {
	if btopLine.MatchString(source) {
		return parseBtop(source)
	}
	return parseTOML(source)
}

func nameOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func filesIn(folders []string) []string {
	var paths []string
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // most of the folders do not exist
		for _, entry := range entries {
			ext := strings.ToLower(filepath.Ext(entry.Name()))
			if (ext == ".toml" || ext == ".theme") && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}

// All returns the built-in themes and those in the folders, with an error for
// each file that does not load. Of two with one name, [Find]'s choice is listed.
func All(folders ...string) (all []Theme, faults []error) {
	all = Builtin()
	seen := map[string]bool{}
	for _, path := range filesIn(folders) {
		name := strings.ToLower(nameOf(path))
		if seen[name] {
			continue
		}
		seen[name] = true
		theme, err := Load(path)
		switch i := slices.Index(builtinNames, name); {
		case err != nil:
			faults = append(faults, err)
		case i >= 0:
			all[i] = theme
		default:
			all = append(all, theme)
		}
	}
	return all, faults
}

// Find returns the theme at a path, or the one of that name: in the first
// folder that has it, or else built in.
func Find(name string, folders ...string) (Theme, error) {
	names := slices.Clone(builtinNames)
	for _, path := range filesIn(folders) {
		if strings.EqualFold(nameOf(path), name) {
			return Load(path)
		}
		names = append(names, nameOf(path))
	}
	if lower := strings.ToLower(name); slices.Contains(builtinNames, lower) {
		return builtin(lower), nil
	}
	if filepath.Ext(name) != "" || filepath.Base(name) != name {
		return Load(name)
	}
	return Theme{}, fmt.Errorf("unknown theme %q; did you mean %s? (tensortop themes shows them)", text.Clip(name), text.Plain(text.Suggest(name, names)))
}
