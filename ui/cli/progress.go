package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/text"
)

const (
	// redrawEvery is seldom enough that the terminal's work disturbs little.
	redrawEvery = 250 * time.Millisecond
	// A log gets a line for each case and every logEvery, if the run is at least longRun.
	logEvery = 10 * time.Second
	longRun  = 2 * time.Second
	barCells = 20
)

// progressMeter shows how far a run has come: in place on a terminal, and a line at a time elsewhere.
type progressMeter struct {
	w io.Writer
	// width is 0 unless w is a terminal.
	width          func() int
	now            func() time.Time
	started, shown time.Time
	lastCase       string
	// drawn is the length of the line that is on the screen.
	drawn int
}

func newProgressMeter(w io.Writer) *progressMeter {
	return &progressMeter{w: w, width: func() int { return styleOf(w).Width }, now: time.Now, started: time.Now()}
}

func (m *progressMeter) show(p engine.Progress) {
	now := m.now()
	if p.Case == m.lastCase && now.Sub(m.shown) < redrawEvery {
		return
	}
	status := fmt.Sprintf("%d/%d %s, about %v left", p.Done+1, p.Total, text.Plain(p.Case), max(p.Remaining.Round(time.Second), time.Second))
	if width := m.width(); width > 0 {
		full := min(max(int(p.Fraction*barCells), 0), barCells)
		m.draw(ansi.Truncate("["+strings.Repeat("#", full)+strings.Repeat(".", barCells-full)+"] "+status, width-1, ""))
	} else if now.Sub(m.started)+p.Remaining >= longRun && (p.Case != m.lastCase || now.Sub(m.shown) >= logEvery) {
		fmt.Fprintln(m.w, status)
	} else {
		return
	}
	m.shown, m.lastCase = now, p.Case
}

// draw overwrites with spaces, which every terminal understands.
func (m *progressMeter) draw(line string) {
	length := ansi.StringWidth(line)
	fmt.Fprint(m.w, "\r"+line+strings.Repeat(" ", max(m.drawn-length, 0)))
	m.drawn = length
}

func (m *progressMeter) clear() {
	if m.drawn > 0 {
		m.drawn = min(m.drawn+len("^C"), m.width()-1)
		m.draw("")
		fmt.Fprint(m.w, "\r")
	}
}
