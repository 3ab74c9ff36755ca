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
	'×': "... ... #.# .#. #.#", '%': "#.# ..# .#. #.. #.#", '+': "... .#. ### .#. ...", '-': "... ... ### ... ...",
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

func (b banner) draw(c draw.Canvas, x int, s string, style draw.Style) {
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
}

// drawOutcome writes the word, and then its figure, as large as they fit in
// that many columns. It returns the columns and rows that it took.
func drawOutcome(c draw.Canvas, o outcome, room int) (width, rows int) {
	l, figure, unit := c.Look, o.figure, " "+o.unit
	if o.unit == "×" || o.unit == "%" || o.unit == "" {
		figure, unit = figure+o.unit, ""
	}
	// A figure of scale 0 is plain text.
	for _, sizes := range [][2]banner{{{2}, {2}}, {{2}, {1}}, {{1}, {1}}, {{1}, {0}}} {
		word, number := sizes[0], sizes[1]
		large, small := figure, unit
		if l.ASCII && number.scale == 1 || number.scale == 0 {
			large, small = "", figure+unit // half blocks have no ASCII twin
		}
		start := word.width(o.word) + 2*word.scale
		end := start + max(number.width(large)-number.scale, 0)
		if l.ASCII && word.scale == 1 || word.rows() > c.H || end+draw.TextWidth(small) > room {
			continue
		}
		word.draw(c, 0, o.word, o.style)
		number.draw(c.Sub(0, word.rows()-number.rows(), c.W, c.H), start, large, l.Title)
		return c.Print(end, word.rows()-1, l.Title.Of(small)), word.rows()
	}
	return c.Print(0, 0, l.Badge(o.style).Of(" "+strings.ToUpper(o.word)+" "), l.Title.Of(" "+figure+unit)), 1
}
