package ui

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
)

// display is what a terminal can show.
type display struct {
	profile colorprofile.Profile
	ascii   bool
	// dark is a guess until the terminal names its background, which it may never do.
	dark bool
}

func describeTerminal(out io.Writer, environ []string) display {
	env := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	d := display{profile: colorprofile.ASCII, dark: true}
	if _, noColor := env["NO_COLOR"]; !noColor {
		d.profile = max(colorprofile.Detect(out, environ), colorprofile.ASCII)
	}
	// With no locale at all, as in most containers, the terminal itself is almost always UTF-8.
	for _, name := range []string{"LANG", "LC_CTYPE", "LC_ALL"} {
		if locale := strings.ToLower(env[name]); locale != "" {
			d.ascii = !strings.Contains(locale, "utf-8") && !strings.Contains(locale, "utf8")
		}
	}
	d.ascii = d.ascii || slices.Contains([]string{"linux", "vt100", "vt102", "vt220"}, env["TERM"])
	colors := env["COLORFGBG"]
	if background, err := strconv.Atoi(colors[strings.LastIndex(colors, ";")+1:]); err == nil {
		d.dark = background != 7 && background < 9
	}
	return d
}

// terminal is the output, and says when a frame has been written to it.
type terminal struct {
	*os.File
	written atomic.Pointer[func()]
}

func (t *terminal) Write(p []byte) (int, error) {
	n, err := t.File.Write(p)
	if written := t.written.Swap(nil); written != nil {
		(*written)()
	}
	return n, err
}

// gone reports whether the terminal has closed, which does not always bring a signal.
func (t *terminal) gone() bool {
	_, _, err := term.GetSize(t.Fd())
	return err != nil
}
