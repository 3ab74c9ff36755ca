package tensor

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// Limits far above real use, which keep every byte count inside an int64.
const (
	maxRank       = 16
	maxElements   = 1 << 56
	maxShapeBytes = 512
)

// Shape lists dimensions, outermost first. An empty shape is a scalar.
type Shape []int

// Len returns the number of elements of a valid shape.
func (s Shape) Len() int {
	n := 1
	for _, d := range s {
		n *= d
	}
	return n
}

// String writes the shape as "512x512", which [ParseShape] reads.
func (s Shape) String() string {
	parts := make([]string, len(s))
	for i, d := range s {
		parts[i] = strconv.Itoa(d)
	}
	return strings.Join(parts, "x")
}

// Validate reports a negative dimension, or a shape too large to count.
func (s Shape) Validate() error {
	if len(s) > maxRank {
		return fmt.Errorf("a shape has at most %d dimensions, not %d", maxRank, len(s))
	}
	elements := 1.0
	for _, d := range s {
		if d < 0 {
			return fmt.Errorf("size %d is negative; expected 0 or more", d)
		}
		// A zero must not hide the others: an output may leave that axis out.
		elements *= float64(max(d, 1))
	}
	if elements > maxElements {
		return fmt.Errorf("%.3g elements overflow; expected at most 2^56", elements)
	}
	return nil
}

var (
	thousands   = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+$`)
	zeroPadded  = regexp.MustCompile(`\d,0\d`)
	decimalDots = regexp.MustCompile(`^[1-9]\d{0,2}\.000$`)
	sizeSyntax  = regexp.MustCompile(`^([+-]?\d+(?:_\d+)*(?:\.\d+)?(?:e[+-]?\d+)?) ?([kmg]i?)?$`)
	sizeUnits   = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
)

// ParseShape reads a shape as people write it: 512x512, 512×512, [512, 512],
// 1e6, 1_000_000, 1M, or 4Ki for 4096.
func ParseShape(s string) (Shape, error) {
	shape, err := parseDimensions(s)
	if err != nil {
		return nil, fmt.Errorf("shape %q: %w", text.Clip(s), err)
	}
	return shape, nil
}

func parseDimensions(s string) (Shape, error) {
	if len(s) > maxShapeBytes {
		return nil, fmt.Errorf("it is over %d characters long", maxShapeBytes)
	}
	list, bracketed := unbracket(strings.ToLower(strings.TrimSpace(s)))
	list = strings.NewReplacer("×", "x", "*", "x").Replace(list)
	separator := "x"
	if strings.Contains(list, ",") {
		if strings.Contains(list, "x") || zeroPadded.MatchString(list) || !bracketed && thousands.MatchString(list) {
			return nil, errors.New("the comma is ambiguous; write one size as 1000 or 1_000, and several as 512x512 or [512, 512]")
		}
		list, separator = strings.TrimSuffix(list, ","), ","
	}
	var shape Shape
	for part := range strings.SplitSeq(list, separator) {
		d, err := parseSize(strings.TrimSpace(part))
		if err != nil {
			return nil, err
		}
		shape = append(shape, d)
	}
	return shape, shape.Validate()
}

func unbracket(s string) (inside string, bracketed bool) {
	for _, pair := range []string{"[]", "()"} {
		if len(s) >= 2 && s[0] == pair[0] && s[len(s)-1] == pair[1] {
			return strings.TrimSpace(s[1 : len(s)-1]), true
		}
	}
	return s, false
}

func parseSize(s string) (int, error) {
	match := sizeSyntax.FindStringSubmatch(s)
	if match == nil {
		return 0, errors.New("expected whole numbers joined by x, such as 512x512 or 1e6")
	}
	if decimalDots.MatchString(s) {
		return 0, errors.New("the point is ambiguous; write 1000 or 1_000")
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(match[1], "_", ""), 64)
	value := number * sizeUnits[match[2]]
	whole := math.Round(value)
	switch {
	case value < 0:
		return 0, fmt.Errorf("size %s is negative; expected 0 or more", s)
	case err != nil || value > 1<<53:
		return 0, fmt.Errorf("size %s overflows; expected at most 2^53", s)
	case math.Abs(value-whole) > value*0x1p-52: // 1.1M is whole, but not in binary
		return 0, fmt.Errorf("size %s is a fraction; expected a whole number", s)
	}
	return int(whole), nil
}
