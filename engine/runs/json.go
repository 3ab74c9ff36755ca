package runs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"unicode"
)

// numberList matches an indented list of numbers. A string cannot hold a raw line break.
var (
	numberList = regexp.MustCompile(`\[\n[-+.,\deE \n]*\]`)
	indent     = regexp.MustCompile(`\n *`)
)

// JSON returns the run as it is printed, saved and uploaded.
func (r *Run) JSON() ([]byte, error) { return IndentedJSON(r) }

// IndentedJSON writes any value the way a run is written: indented, a list of
// numbers on one line, and no character that a terminal would act on.
func IndentedJSON(value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	data = numberList.ReplaceAllFunc(data, func(list []byte) []byte { return indent.ReplaceAll(list, nil) })
	var out bytes.Buffer
	for _, r := range string(data) {
		// The encoder escapes only the control characters below the space.
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return append(out.Bytes(), '\n'), nil
}
