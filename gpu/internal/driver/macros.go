package driver

import (
	"fmt"
	"strconv"
	"strings"
)

// WithMacros returns the source's text under its name, after its Defines. In the text a macro's value may hold spaces.
func (s Source) WithMacros() string {
	var text strings.Builder
	for _, macro := range s.Defines {
		name, value, valued := strings.Cut(macro, "=")
		if !valued {
			value = "1"
		}
		fmt.Fprintf(&text, "#define %s %s\n", name, value)
	}
	fmt.Fprintf(&text, "#line 1 %s\n%s\n", strconv.Quote(s.Name), s.Text)
	return text.String()
}
