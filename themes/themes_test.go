package themes

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func inksOf(t Theme) []Color {
	return slices.Concat([]Color{t.Text, t.Muted, t.Title, t.Accent, t.Good, t.Warning, t.Bad, t.P50, t.P95, t.P99}, t.Series)
}

func TestContrastIsWCAGs(t *testing.T) {
	if got := contrast(Color{}, Color{255, 255, 255}); math.Abs(got-21) > 1e-9 {
		t.Errorf("black on white is %v", got)
	}
	if got := contrast(Color{0x76, 0x76, 0x76}, Color{255, 255, 255}); math.Abs(got-4.54) > 0.01 {
		t.Errorf("#767676 on white is %v", got)
	}
}

func TestBuiltinThemesAreReadable(t *testing.T) {
	for _, theme := range Builtin() {
		least := 4.5
		if strings.HasPrefix(theme.Name, "high-contrast") {
			least = 7
		}
		for _, page := range []Color{theme.Background, theme.Selection} {
			for _, ink := range inksOf(theme) {
				if got := contrast(ink, page); got < least {
					t.Errorf("%s: %s on %s is %.2f, under %v", theme.Name, ink, page, got, least)
				}
			}
		}
		for _, ink := range slices.Concat(theme.Borders, theme.Gauge) {
			if got := contrast(ink, theme.Background); got < 2 {
				t.Errorf("%s: the line or gauge %s is %.2f", theme.Name, ink, got)
			}
		}
		if theme.Dark() == strings.HasSuffix(theme.Name, "light") {
			t.Errorf("%s: dark is %v", theme.Name, theme.Dark())
		}
	}
}

// apartWithout is the distance between two colours for someone who lacks one
// kind of cone, by the linear model of Viénot, Brettel and Mollon.
func apartWithout(redShare, blueShift float64, a, b Color) (distance float64) {
	seen := func(c Color) (yellow, blue float64) {
		l := c.linear()
		return math.Sqrt(redShare*l[0] + (1-redShare)*l[1]), math.Sqrt(max(l[2]+blueShift*(l[0]-l[1]), 0))
	}
	yellowA, blueA := seen(a)
	yellowB, blueB := seen(b)
	return math.Hypot(yellowA-yellowB, blueA-blueB)
}

func TestColorblindThemesKeepMeaningsApart(t *testing.T) {
	const least = 0.25
	closest := func(a, b Color) float64 {
		return min(apartWithout(0.112, 0.004, a, b), apartWithout(0.293, -0.022, a, b))
	}
	if got := closest(Color{0xd0, 0x40, 0x20}, Color{0x50, 0x90, 0x20}); got >= least {
		t.Fatalf("a red and a green that are confused are %.2f apart", got)
	}
	for _, name := range []string{"colorblind", "colorblind-light"} {
		theme := builtin(name)
		for _, pair := range [][2]Color{{theme.P50, theme.P95}, {theme.P50, theme.P99}, {theme.P95, theme.P99}, {theme.Good, theme.Bad}, {theme.Series[0], theme.Series[1]}} {
			if got := closest(pair[0], pair[1]); got < least {
				t.Errorf("%s: %v are only %.2f apart", name, pair, got)
			}
		}
	}
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheFirstFormatHoweverItWasSaved(t *testing.T) {
	want := builtin("ember")
	want.Name, want.Transparent = "v1", true
	want.Background, want.Accent, want.P50 = Color{0x10, 0x14, 0x18}, Color{0xff, 0x9e, 0x64}, Color{0, 0xff, 0xcc}
	want.Gauge = []Color{{0x3f, 0xe0, 0xd0}, {0xff, 0x72, 0xa8}}
	raw, err := os.ReadFile("testdata/v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	source, wide := string(raw), []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(source)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for how, content := range map[string]string{
		"plain": source, "BOM": "\ufeff" + source, "CRLF": strings.ReplaceAll(source, "\n", "\r\n"), "UTF-16": string(wide),
		"capitals": strings.NewReplacer("accent", "Accent", "ember", "EMBER").Replace(source), "Latin-1": "# caf\xe9\n" + source, "printed": want.TOML(),
	} {
		if got, err := Load(write(t, "v1.toml", content)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", how, got, err)
		}
	}
}

func TestALightBackgroundGetsTheLightBase(t *testing.T) {
	if got, err := parse(`background = "#ffffee"`); err != nil || got.Text != Default(false).Text {
		t.Errorf("got %v, %v", got.Text, err)
	}
}

func TestBtopThemes(t *testing.T) {
	got, err := Load("testdata/btop.theme")
	if err != nil || got.Background != (Color{16, 16, 16}) || got.Text != (Color{220, 220, 230}) || got.Accent != (Color{255, 0x88, 0}) ||
		!slices.Equal(got.Gauge, []Color{{0x10, 0x10, 0x40}, {0xff, 0x40, 0x60}}) || contrast(got.P50, got.Background) < readable {
		t.Errorf("got %+v, %v", got, err)
	}
	// Where btop is installed, its own themes join in.
	all, faults := All("testdata", "/usr/share/btop/themes")
	if len(faults) > 0 || len(all) < len(builtinNames)+2 {
		t.Errorf("%d themes, and %v", len(all), faults)
	}
	for _, theme := range all {
		for _, ink := range inksOf(theme) {
			if got := contrast(ink, theme.Background); got < readable {
				t.Errorf("%s: %s is %.2f", theme.Name, ink, got)
			}
		}
	}
}

var mistakes = map[string]string{
	`acent = "#fff"`:                    "acent: unknown key; did you mean accent?",
	`accent = "red"`:                    `accent: "red" is no colour`,
	`accent = #ff0000`:                  "line 1 (accent = #ff0000)",
	`accent = 5`:                        "accent: expected text in quotes",
	`accent = ["#fff", "#000"]`:         "accent: expected one colour",
	`series = []`:                       "series: expected 1 to 64",
	`base = "embre"`:                    "base: \"embre\" is no built-in theme; did you mean ember?",
	`transparent = "yes"`:               "transparent: expected true or false",
	"text = '#fff'\nTEXT = '#000'":      "text: it is set twice",
	`"\u001b[2J" = "#fff"`:              `\x1b[2j: unknown key`,
	`theme[main_bg]="#12345"`:           "theme[main_bg]: \"#12345\" is no colour",
	`theme[main_fg]=“#123456”`:          "theme[main_fg]: expected",
	"":                                  "sets no colour",
	"a = " + strings.Repeat("[", 5000):  "brackets",
	"# " + strings.Repeat("x", 100_000): "limit of 64.0 KiB",
}

func TestAMistakeNamesTheFileAndTheKey(t *testing.T) {
	for source, want := range mistakes {
		path := write(t, "mine.toml", source)
		if _, err := Find("Mine", filepath.Dir(path)); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", source, err, want)
		}
		if all, faults := All(filepath.Dir(path)); len(all) != len(builtinNames) || len(faults) != 1 {
			t.Errorf("%.40q hid others: %d themes, %v", source, len(all), faults)
		}
	}
	if _, err := Find("neno"); err == nil || !strings.Contains(err.Error(), "did you mean neon?") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Default(true).TOML())
	f.Add("theme[main_bg]=\"#10\"\ntheme[cpu_start]=\"1 2 3\"")
	for source := range mistakes {
		f.Add(source[:min(len(source), 200)])
	}
	f.Fuzz(func(t *testing.T, source string) {
		theme, err := parse(source)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\x1b\n") {
				t.Fatalf("the error is not inert: %q", err)
			}
			return
		}
		if again, err := parse(theme.TOML()); err != nil || again.TOML() != theme.TOML() {
			t.Fatalf("it does not survive printing: %v", err)
		}
	})
}

func ExampleFind() {
	theme, err := Find("neon")
	fmt.Println(theme.Name, theme.Dark(), theme.Accent, err)
	// Output: neon true #ff6ad5 <nil>
}
