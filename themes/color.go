package themes

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// Color is an opaque sRGB colour. It implements [image/color.Color].
type Color struct{ R, G, B uint8 }

// RGBA implements [image/color.Color].
func (c Color) RGBA() (r, g, b, a uint32) {
	return uint32(c.R) * 0x101, uint32(c.G) * 0x101, uint32(c.B) * 0x101, 0xffff
}

// String writes the colour as "#rrggbb".
func (c Color) String() string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// Mix returns the colour that share of the way from c to other.
func (c Color) Mix(other Color, share float64) Color {
	share = min(max(share, 0), 1)
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*share + 0.5) }
	return Color{mix(c.R, other.R), mix(c.G, other.G), mix(c.B, other.B)}
}

func (c Color) linear() [3]float64 {
	var light [3]float64
	for i, channel := range []uint8{c.R, c.G, c.B} {
		if v := float64(channel) / 255; v <= 0.04045 {
			light[i] = v / 12.92
		} else {
			light[i] = math.Pow((v+0.055)/1.055, 2.4)
		}
	}
	return light
}

func (c Color) luminance() float64 {
	light := c.linear()
	return 0.2126*light[0] + 0.7152*light[1] + 0.0722*light[2]
}

// dark reports whether white stands out against the colour more than black does.
func (c Color) dark() bool { return contrast(c, Color{255, 255, 255}) > contrast(c, Color{}) }

// contrast is the WCAG ratio, from 1 to 21.
func contrast(a, b Color) float64 {
	x, y := a.luminance()+0.05, b.luminance()+0.05
	return max(x, y) / min(x, y)
}

// parseColor reads "#rrggbb" and "#rgb", and btop's "#gg" for a grey and "r g b".
func parseColor(s string) (Color, error) {
	parts, base := strings.Fields(s), 10
	if digits, isHex := strings.CutPrefix(strings.TrimSpace(s), "#"); isHex || len(parts) == 1 && len(digits) == 6 {
		switch parts, base = nil, 16; len(digits) {
		case 2:
			parts = []string{digits, digits, digits}
		case 3:
			parts = []string{digits[:1] + digits[:1], digits[1:2] + digits[1:2], digits[2:] + digits[2:]}
		case 6:
			parts = []string{digits[:2], digits[2:4], digits[4:]}
		}
	}
	var channels []uint8
	for _, part := range parts {
		if value, err := strconv.ParseUint(part, base, 8); err == nil {
			channels = append(channels, uint8(value))
		}
	}
	if len(parts) != 3 || len(channels) != 3 {
		return Color{}, fmt.Errorf(`%q is no colour; expected "#rrggbb"`, text.Clip(s))
	}
	return Color{channels[0], channels[1], channels[2]}, nil
}
