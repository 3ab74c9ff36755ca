package ui

import (
	"strings"

	"github.com/tensortop/tensortop/ui/internal/draw"
)

const bannerPixels = 5

// bannerFont has the rows of each character that a verdict needs, top first.
var bannerFont = map[rune]string{
	'a': "### #.# ### #.# #.#", 'b': "##. #.# ##. #.# ##.", 'c': "### #.. #.. #.. ###", 'd': "##. #.# #.# #.# ##.",
	'e': "### #.. ##. #.. ###", 'f': "### #.. ##. #.. #..", 'g': "#### #... #.## #..# ####", 'h': "#.# #.# ### #.# #.#",
	'i': "### .#. .#. .#. ###", 'k': "#.# #.# ##. #.# #.#", 'l': "#.. #.. #.. #.. ###", 'm': "#...# ##.## #.#.# #...# #...#",
	'n': "#..# ##.# #.## #..# #..#", 'o': "### #.# #.# #.# ###", 'p': "### #.# ### #.. #..", 'r': "### #.# ##. #.# #.#",
	's': "### #.. ### ..# ###", 't': "### .#. .#. .#. .#.", 'u': "#.# #.# #.# #.# ###", 'w': "#...# #...# #.#.# ##.## #...#",
	'y': "#.# #.# ### .#. .#.",
	'0': "### #.# #.# #.# ###", '1': ".#. ##. .#. .#. ###", '2': "### ..# ### #.. ###", '3': "### ..# ### ..# ###",
	'4': "#.# #.# ### ..# ..#", '5': "### #.. ### ..# ###", '6': "### #.. ### #.# ###", '7': "### ..# ..# ..# ..#",
	'8': "### #.# ### #.# ###", '9': "### #.# ### ..# ###", '.': ". . . . #",
	'×': "... ... #.# .#. #.#", '%': "#...# ...#. ..#.. .#... #...#",
}

// banner writes large letters. A pixel is scale columns by scale half rows.
type banner struct{ scale int }

func (b banner) rows() int { return (bannerPixels*b.scale + 1) / 2 }

func (b banner) width(s string) (width int) {
	for _, char := range s {
		width += b.scale * (strings.IndexByte(bannerFont[char], ' ') + 1)
	}
	return width
}

// draw returns the column after the text.
func (b banner) draw(c draw.Canvas, x int, s string, style draw.Style) int {
	glow := c.Look.Glow(style)
	// The spare half row of an odd height goes on top, so that the letters stand on a row's foot.
	lift := bannerPixels * b.scale % 2
	for _, char := range s {
		pixels := strings.Fields(bannerFont[char])
		for column := range b.width(string(char)) - b.scale {
			lit := func(half int) int {
				if half -= lift; half >= 0 && pixels[half/b.scale][column/b.scale] == '#' {
					return 1
				}
				return 0
			}
			for y := range b.rows() {
				c.Set(x+column, y, []rune(" ▄▀█")[lit(2*y)<<1|lit(2*y+1)], glow(1-0.6*float64(y)/float64(b.rows()-1)))
			}
		}
		x += b.width(string(char))
	}
	return x
}

// drawOutcome writes the word and its figure as large as they fit in that many
// columns, and returns the columns and rows that it took.
func drawOutcome(c draw.Canvas, o outcome, room int) (width, rows int) {
	figure, unit := o.figure, " "+o.unit
	if o.unit == "×" || o.unit == "%" {
		figure, unit = figure+o.unit, ""
	}
	for _, b := range []banner{{2}, {1}} {
		gap := 3 * b.scale
		// Half blocks have no ASCII twin.
		if c.Look.ASCII && b.scale == 1 || b.rows() > c.H || b.width(o.word+figure)+gap+len(unit) > room {
			continue
		}
		x := b.draw(c, 0, o.word, o.style)
		if figure != "" {
			x = b.draw(c, x+gap, figure, c.Look.Title)
			x = c.Print(x-b.scale, b.rows()-1, c.Look.Title.Of(unit))
		}
		return x, b.rows()
	}
	return c.Print(0, 0, c.Look.Badge(o.style).Of(" "+strings.ToUpper(o.word)+" "), c.Look.Title.Of(strings.TrimRight(" "+figure+unit, " "))), 1
}
