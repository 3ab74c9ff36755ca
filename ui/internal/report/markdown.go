package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
)

func runMarkdown(run *runs.Run) string {
	t := &Table{Columns: []Column{
		{Title: "Case"}, {Title: "Back end"}, {Title: "p50", Right: true}, {Title: "p95", Right: true}, {Title: "p99", Right: true},
		{Title: "Mean", Right: true}, {Title: "Std", Right: true},
		{Title: "Device p50", Right: true, Spare: 1}, {Title: "p50 with transfers", Right: true, Spare: 1},
		{Title: "GFLOP/s", Right: true, Spare: 1}, {Title: "GB/s", Right: true, Spare: 1}, {Title: "Memory", Right: true, Spare: 1},
		{Title: "Notes", Spare: 1},
	}}
	median := func(l *engine.Latency) string {
		if l == nil {
			return ""
		}
		return Duration(l.P50MS)
	}
	for _, r := range run.Results {
		cells := []string{caseName(r), Labelled(r.Backend, r.Device.Kind)}
		if !r.Status.Measured() || r.Latency == nil {
			cells = append(cells, make([]string, len(t.Columns)-len(cells)-1)...)
			t.Row(Normal, append(cells, verdict(r))...)
			continue
		}
		rates, notes := cmp.Or(r.Throughput, &engine.Throughput{}), cautions(r)
		if counted := batchRates(rates, run.Config); counted != "" {
			notes = append([]string{counted}, notes...)
		}
		cells = append(cells[:1], latencyCells(cells[1], r.Latency)...)
		t.Row(Normal, append(cells, median(r.DeviceLatency), median(r.TransferLatency), shown(rates.GFLOPS, figure, ""), shown(rates.GBPerSec, figure, ""), allocated(r), strings.Join(notes, "; "))...)
	}
	var out strings.Builder
	out.WriteString(t.Markdown())
	if len(run.Recommendations) > 0 {
		out.WriteString("\n" + adviceTable(run.Recommendations).Markdown())
	}
	for _, sentence := range conclusions(run) {
		out.WriteString("\n" + MarkdownText(sentence) + "\n")
	}
	out.WriteString("\n")
	for _, f := range runFacts(run) {
		fmt.Fprintf(&out, "- **%s:** %s\n", MarkdownText(strings.TrimSpace(f.name)), MarkdownText(f.value))
	}
	return out.String()
}
