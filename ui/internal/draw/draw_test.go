package draw

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/tensortop/tensortop/themes"
)

func lookFor(ascii bool) *Look {
	return NewLook(themes.Default(true), Display{Profile: colorprofile.TrueColor, ASCII: ascii})
}

func TestWidgets(t *testing.T) {
	l := lookFor(false)
	for want, paint := range map[string]func(Canvas){
		"abcde…": func(c Canvas) { c.Print(0, 0, l.Text.Of("abc"), l.Bad.Of("defg")) },
		"显卡 …":   func(c Canvas) { c.Print(0, 0, l.Text.Of("显卡 显卡")) },
		" x卡  ": func(c Canvas) {
			c.Print(0, 0, l.Text.Of("显卡"))
			c.Set(1, 0, 'x', l.Text)
		},
		`\x1b[m`: func(c Canvas) { c.Print(0, 0, l.Text.Of("\x1b[m")) },
		"██▎   ": func(c Canvas) { c.Bar(0.375, l.Gauge) },
		"▏     ": func(c Canvas) { c.Bar(1e-9, l.Gauge) },
		"  ▁·▇▁": func(c Canvas) { c.Sparkline([]float64{1, math.NaN(), 100, 1}, l.Gauge) },
		"▁▁▁▁▁▁": func(c Canvas) { c.Sparkline([]float64{5, 5, 5.01, 5, 5, 5, 5}, l.Gauge) },
		"····⣀⣸": func(c Canvas) { c.Area([]float64{1, 1, 1, 100}, l.Gauge) },
		"█▄ ▁  ": func(c Canvas) { c.Histogram([]int{4000, 1000, 0, 1}, func(int) Ramp { return l.Gauge }) },
	} {
		var screen Screen
		if paint(screen.Begin(6, 1, l)); screen.Plain() != want {
			t.Errorf("got %q, want %q", screen.Plain(), want)
		}
	}
}

func TestAnyTextStaysInsideItsCanvas(t *testing.T) {
	looks := []*Look{lookFor(false), lookFor(true)}
	rapid.Check(t, func(t *rapid.T) {
		var screen Screen
		l := rapid.SampledFrom(looks).Draw(t, "look")
		c := screen.Begin(12, 1, l)
		c.Fill('|', l.Text)
		for range 3 {
			c.Inset(1, 0).Print(rapid.IntRange(-3, 12).Draw(t, "x"), 0, l.Good.Of(rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a显😀\u0301\u200d")))).Draw(t, "text")))
		}
		row := screen.Plain()
		if ansi.StringWidthWc(row) != 12 || row[0] != '|' || row[len(row)-1] != '|' || ansi.Strip(screen.String()) != row || l.ASCII && len(row) != 12 {
			t.Fatalf("the row is %q", row)
		}
	})
}

func TestDetect(t *testing.T) {
	for env, want := range map[string][2]bool{
		"":                            {false, true},
		"LANG=en_US.UTF-8 LC_ALL=C":   {true, true},
		"LANG=C LC_CTYPE=de_DE.utf8":  {false, true},
		"LANG=ja_JP.eucJP LC_ALL=":    {true, true},
		"TERM=linux LANG=C.UTF-8":     {true, true},
		"COLORFGBG=0;15":              {false, false},
		"COLORFGBG=15;default;0 LANG": {false, true},
	} {
		if d := Detect(io.Discard, strings.Fields(env)); [2]bool{d.ASCII, d.Dark} != want {
			t.Errorf("%q: got %+v, want ASCII and dark %v", env, d, want)
		}
	}
}
