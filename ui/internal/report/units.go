package report

import (
	"math"
	"strconv"
)

// Duration writes milliseconds to three significant digits, in the unit that suits them.
func Duration(ms float64) string {
	value, unit := ms*1e6, 0
	units := []string{"ns", "us", "ms", "s"}
	for value >= 999.5 && unit < len(units)-1 {
		value, unit = value/1000, unit+1
	}
	return figure(value) + " " + units[unit]
}

// figure writes three significant digits, or all the whole ones, and never an exponent.
func figure(value float64) string {
	const mostDecimals = 6
	decimals := 0
	for limit := 99.95; value != 0 && math.Abs(value) < limit && decimals < mostDecimals; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// shown writes a value that may not apply.
func shown(value *float64, write func(float64) string, absent string) string {
	if value == nil {
		return absent
	}
	return write(*value)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
