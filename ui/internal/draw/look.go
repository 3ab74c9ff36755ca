package draw

import (
	"github.com/charmbracelet/colorprofile"

	"github.com/tensortop/tensortop/themes"
)

// Color is a 24-bit colour or one of the terminal's sixteen. Zero is none.
type Color uint32

const (
	isRGB  Color = 1 << 24
	isANSI Color = 1 << 25
)

func rgb(c themes.Color) Color { return isRGB | Color(c.R)<<16 | Color(c.G)<<8 | Color(c.B) }

func (c Color) channels() themes.Color {
	return themes.Color{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c)}
}

// mix goes that share of the way to other. The terminal's own colours do not mix.
func (c Color) mix(other Color, share float64) Color {
	if c&other&isRGB == 0 {
		return c
	}
	return rgb(c.channels().Mix(other.channels(), share))
}

// Style is how text looks. With no BG it keeps the background that it is drawn on.
type Style struct {
	FG, BG             Color
	bold, dim, reverse bool
}

// Bold returns the style in bold.
func (s Style) Bold() Style {
	s.bold, s.dim = true, false
	return s
}

// Span is text in one style.
type Span struct {
	Style Style
	Text  string
}

// Of returns text in this style.
func (s Style) Of(text string) Span { return Span{s, text} }

// Look is a theme as one terminal can show it.
type Look struct {
	Text, Muted, Faint, Title, Accent Style
	Good, Warning, Bad                Style
	P50, P95, P99                     Style
	// Selection is the background of a selected row; see [Canvas.Shade].
	Selection Color
	// ASCII makes a canvas replace every other character, so callers need not care.
	ASCII bool

	// page is the theme's background, and painted the same unless it is transparent.
	page, painted          Color
	trueColor              bool
	borders, series, gauge []Style
}

// NewLook fits a theme to a terminal. With sixteen colours it uses the
// terminal's own, which suit its background whatever that is.
func NewLook(t themes.Theme, d Display) *Look {
	if d.Profile < colorprofile.ANSI256 {
		return basicLook(d.Profile == colorprofile.ANSI, d.ASCII)
	}
	ink := func(c themes.Color) Style { return Style{FG: rgb(c)} }
	inks := func(colors []themes.Color) (styles []Style) {
		for _, c := range colors {
			styles = append(styles, ink(c))
		}
		if len(styles) == 0 {
			return []Style{ink(t.Text)}
		}
		return styles
	}
	l := &Look{
		Text: ink(t.Text), Muted: ink(t.Muted), Faint: ink(t.Faint), Title: ink(t.Title).Bold(), Accent: ink(t.Accent),
		Good: ink(t.Good), Warning: ink(t.Warning), Bad: ink(t.Bad), P50: ink(t.P50), P95: ink(t.P95), P99: ink(t.P99),
		Selection: rgb(t.Selection), ASCII: d.ASCII, page: rgb(t.Background), trueColor: d.Profile == colorprofile.TrueColor,
		borders: inks(t.Borders), series: inks(t.Series), gauge: inks(t.Gauge),
	}
	if !t.Transparent {
		l.painted = l.page
	}
	return l
}

func basicLook(colored, ascii bool) *Look {
	ink := func(index Color) Style {
		if !colored {
			return Style{}
		}
		return Style{FG: isANSI | index}
	}
	red, green, yellow, blue, magenta, cyan := ink(1), ink(2), ink(3), ink(4), ink(5), ink(6)
	return &Look{
		Faint: Style{dim: true}, Title: Style{bold: true}, Accent: cyan.Bold(), Good: green, Warning: yellow, Bad: red,
		P50: cyan, P95: magenta, P99: red, ASCII: ascii,
		borders: []Style{{dim: true}}, series: []Style{cyan, yellow, green, magenta, red, blue}, gauge: []Style{green, yellow, red},
	}
}

// Series is the style of the i-th back end, or of the i-th of anything else.
func (l *Look) Series(i int) Style { return l.series[max(i, 0)%len(l.series)] }

// Ramp gives a style for each share from 0 to 1.
type Ramp func(share float64) Style

// Gauge is the theme's gradient, as a [Ramp].
func (l *Look) Gauge(share float64) Style {
	at := unit(share) * float64(len(l.gauge)-1)
	from, to := l.gauge[int(at)], l.gauge[min(int(at)+1, len(l.gauge)-1)]
	return Style{FG: from.FG.mix(to.FG, at-float64(int(at)))}
}

// Glow is a ramp from a dimmed style up to the style itself.
func (l *Look) Glow(s Style) Ramp {
	return func(share float64) Style { return l.Fade(s, 0.55*(1-unit(share))) }
}

// Fade moves a style that share of the way into the background, where colours are fine enough.
func (l *Look) Fade(s Style, share float64) Style {
	if l.trueColor {
		s.FG = s.FG.mix(l.page, share)
	}
	return s
}

// Tint is the background with that share of a style's colour in it, or none where that cannot be shown.
func (l *Look) Tint(s Style, share float64) Color {
	if !l.trueColor || l.painted == 0 {
		return 0
	}
	return l.page.mix(s.FG, share)
}

// Badge is bold text cut out of a style's colour.
func (l *Look) Badge(s Style) Style {
	if l.page == 0 {
		return Style{FG: s.FG, bold: true, reverse: true}
	}
	return Style{FG: l.page, BG: s.FG, bold: true}
}

// unit clamps to 0..1, and takes NaN as 0.
func unit(share float64) float64 {
	if !(share > 0) {
		return 0
	}
	return min(share, 1)
}
