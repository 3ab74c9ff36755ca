package live

import (
	"cmp"
	"fmt"
	"slices"

	"charm.land/lipgloss/v2"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/ui/internal/style"
	"github.com/tensortop/tensortop/ui/internal/view"
	"github.com/tensortop/tensortop/ui/internal/widget"
)

// adviceLines is the advice, then why there is no GPU. With room for only one of them, the missing GPU comes first.
func adviceLines(s view.Snapshot, selected engine.CaseView, width, room int) (lines []string) {
	st, comparedGPU := s.Styles, selected.Advice != nil && selected.Advice.GPUOverCPU != nil
	switch {
	case s.Searching:
		lines = append(lines, st.Muted.Render("Looking for GPUs…"))
	case s.NoGPU != "" && (!comparedGPU || room > 1):
		for _, line := range widget.WrapTo(s.NoGPU, width, room) {
			lines = append(lines, st.Muted.Render(line))
		}
	}
	if advice := adviceWords(s, selected); advice != "" && (comparedGPU || len(lines) == 0 || room > len(lines)) {
		lines = slices.Insert(lines, 0, advice)
	}
	return lines
}

func adviceWords(s view.Snapshot, selected engine.CaseView) string {
	st, advice := s.Styles, selected.Advice
	if advice == nil {
		return ""
	}
	gpu := "GPU"
	if advice.Software {
		gpu = "software device"
	}
	switch {
	case advice.GPUOverCPU == nil:
		return adviceOnCPUs(s, selected)
	case advice.Tie && advice.Winner == engine.WinnerGPU:
		return undecided(st, "the "+gpu, "the CPU", advice.Speedup())
	case advice.Tie:
		return undecided(st, "the CPU", "the "+gpu, advice.Speedup())
	case advice.Winner == engine.WinnerGPU:
		return verdict(st, st.Good, "Use the "+gpu, ": %s faster, transfers included", units.Times(advice.Speedup()))
	case advice.GPUResidentMS != nil && *advice.GPUResidentMS < *advice.CPUMS:
		return verdict(st, st.Good, "Use the CPU", ": %s faster, because of transfers", units.Times(advice.Speedup()))
	}
	return verdict(st, st.Good, "Use the CPU", ": %s faster than the %s", units.Times(advice.Speedup()), gpu)
}

// undecided is for a gap that lies within the noise. Only a small one is a tie.
func undecided(st *style.Styles, ahead, behind string, gap float64) string {
	if gap <= units.WidestTie {
		return verdict(st, st.Warning, "A tie", " between %s and %s", ahead, behind)
	}
	return verdict(st, st.Warning, "Too noisy to call", ": %s leads %s by %s", ahead, behind, units.Times(gap))
}

// verdict is a bold head, and then its reason.
func verdict(st *style.Styles, look lipgloss.Style, head, format string, args ...any) string {
	return look.Bold(true).Render(head) + st.Text.Render(fmt.Sprintf(format, args...))
}

// adviceOnCPUs sets the best CPU back end against the next.
func adviceOnCPUs(s view.Snapshot, selected engine.CaseView) string {
	var timed []engine.Reading
	for _, r := range selected.Readings {
		if r.Latency != nil && r.Latency.P50MS > 0 && !onDevice(r) {
			timed = append(timed, r)
		}
	}
	if len(timed) < 2 {
		return ""
	}
	slices.SortFunc(timed, func(x, y engine.Reading) int { return cmp.Compare(x.Latency.P50MS, y.Latency.P50MS) })
	st, best, next := s.Styles, timed[0], timed[1]
	gain := next.Latency.P50MS / best.Latency.P50MS
	if s.Changes(next.Result, best.Result)[0].Verdict != engine.VerdictFaster {
		return undecided(st, best.Backend, next.Backend, gain)
	}
	return verdict(st, st.Good, "Use "+best.Backend, ": %s faster than %s", units.Times(gain), next.Backend)
}
