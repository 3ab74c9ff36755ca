package ui

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

// memoryRow is a gauge, or with no label a line of words.
type memoryRow struct {
	label       string
	used, total int64
	// whole says that the total is worth naming: it is a machine's or a card's.
	whole bool
	words []draw.Span
	// spare rows are the first to go.
	spare bool
}

func (a *app) memoryRows(view engine.CaseView) (rows []memoryRow) {
	if r, ok := a.reading(); ok {
		b, _ := a.backendView(r.Backend)
		// A power of two, so that the gauges keep their scale as cases come and go.
		scale := int64(1) << bits.Len64(uint64(max(b.Allocated, b.Reserved, b.Peak)))
		rows = append(rows,
			memoryRow{label: "this case", used: view.Case.Footprint(), total: scale, spare: true},
			memoryRow{label: "allocated", used: b.Allocated, total: scale},
			memoryRow{label: "reserved", used: b.Reserved, total: scale},
			memoryRow{label: "peak", used: b.Peak, total: scale})
	}
	host := a.snap.Host
	rows = append(rows,
		memoryRow{label: "resident", used: host.Resident, total: host.Total, spare: true},
		memoryRow{label: "host", used: host.Total - host.Free, total: host.Total, whole: true})
	seen := map[string]bool{}
	for _, b := range a.snap.Backends {
		if b.Enabled && b.Device.Kind == tensor.GPU && (b.Device.ID == "" || !seen[b.Device.ID]) {
			seen[b.Device.ID] = b.Telemetry != nil
			rows = append(rows, deviceRows(a.look, b)...)
		}
	}
	return rows
}

func deviceRows(l *draw.Look, b engine.BackendView) []memoryRow {
	rows := []memoryRow{{label: b.Name, used: b.Allocated, total: b.Device.Memory, whole: true}}
	t := b.Telemetry
	if t == nil {
		return rows
	}
	if t.MemoryUsed != nil && t.MemoryTotal != nil {
		rows[0].used, rows[0].total = *t.MemoryUsed, *t.MemoryTotal
	}
	degrees := "%.0f°C"
	if l.ASCII {
		degrees = "%.0fC"
	}
	var readings []string
	for i, value := range []*float64{t.Utilisation, t.Celsius, t.Watts, t.ClockMHz} {
		if value != nil {
			readings = append(readings, fmt.Sprintf([]string{"%.0f%%", degrees, "%.0f W", "%.0f MHz"}[i], *value))
		}
	}
	if len(readings) > 0 {
		rows = append(rows, memoryRow{words: []draw.Span{l.Text.Of(strings.Join(readings, " "))}})
	}
	if t.Throttled != "" {
		rows = append(rows, memoryRow{words: []draw.Span{l.Badge(l.Bad).Of(" THROTTLED "), l.Bad.Of(" " + t.Throttled)}})
	}
	return rows
}

// drawMemory shows the chosen back end's tensors, the host, and each card with its telemetry.
func (a *app) drawMemory(p panel) {
	l := p.Look
	view, _ := a.selected()
	box := draw.Box{Title: p.titled("Memory")}
	if r, ok := a.reading(); ok {
		box.Note = a.backendLabel(r.Backend, p.W < 34)
	}
	c := p.frame(box)
	rows := fitMemoryRows(a.memoryRows(view), c.H)
	for y, row := range rows {
		if row.label == "" {
			c.PrintRight(c.W, y, row.words...)
			continue
		}
		figure := []draw.Span{l.Text.Of(fmt.Sprintf("%8s", text.Bytes(row.used)))}
		if row.whole {
			figure = []draw.Span{l.Text.Of(text.Bytes(row.used)), l.Muted.Of("/" + text.Bytes(row.total))}
		}
		end := c.PrintRight(c.W, y, figure...) - 1
		start := c.Sub(0, y, end, 1).Print(0, 0, l.Muted.Of(row.label)) + 1
		if end >= 14 {
			start = max(start, 10)
		}
		c.Sub(start, y, end-start, 1).Gauge(float64(row.used)/float64(max(row.total, 1)), l.Gauge)
	}
}

// fitMemoryRows drops the spare rows, and then the first ones: a card's rows come last and matter most.
func fitMemoryRows(rows []memoryRow, room int) []memoryRow {
	var kept []memoryRow
	for i, row := range rows {
		if !row.spare || len(kept)+len(rows)-i <= room {
			kept = append(kept, row)
		}
	}
	return kept[max(len(kept)-room, 0):]
}

func neededRows(rows []memoryRow) (needed int) {
	for _, row := range rows {
		if !row.spare {
			needed++
		}
	}
	return needed
}
