package ui

import (
	"os"
	"sync/atomic"

	"github.com/charmbracelet/x/term"
)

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
