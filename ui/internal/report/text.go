package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// longestName is that of a software device. A longer one gets a line to itself.
	longestName  = len("clblast:0 (software)")
	megabyte     = 1 << 20
	shortCommit  = 12
	minuteLayout = "2006-01-02 15:04"
)

func runText(run *runs.Run, style Style) string {
	var out strings.Builder
	facts := runFacts(run)
	width := 0
	for _, f := range facts {
		width = max(width, min(lipgloss.Width(text.Plain(f.name)), longestName))
	}
	for _, f := range facts {
		out.WriteString(style.paragraph(normal, padded(text.Plain(f.name), width)+gap, text.Plain(f.value)))
	}
	if len(run.Results) == 0 {
		return out.String() + "\nNothing was measured.\n"
	}
	out.WriteString("\n" + figuresTable(run).figuresText(style))
	if len(run.Recommendations) > 0 {
		out.WriteString("\n" + adviceTable(run.Recommendations).Text(style))
	}
	for _, sentence := range conclusions(run) {
		out.WriteString("\n" + style.paragraph(normal, "", text.Plain(sentence)))
	}
	return out.String()
}

type fact struct{ name, value string }

// runFacts is what a reader needs before the figures: what ran where, and how.
func runFacts(run *runs.Run) []fact {
	var facts []fact
	if run.Label != "" {
		facts = append(facts, fact{"label", string(run.Label)})
	}
	when := []string{run.Created.Local().Format(minuteLayout), run.Machine.OS + "/" + run.Machine.Arch, caches(run.Config.Cold) + " caches"}
	if run.Commit != "" {
		when = append(when, "commit "+ansi.Truncate(string(run.Commit), shortCommit, ""))
	}
	if run.Interrupted {
		when = append(when, "interrupted")
	}
	facts = append(facts, fact{"run", strings.Join(when, ", ")})
	if len(run.Config.Inputs) > 0 {
		facts = append(facts, fact{"data", strings.Join(run.Config.Inputs, ", ")})
	}
	for _, r := range run.Results {
		if f := (fact{r.Backend, describeDevice(r.Device)}); r.Device.Name != "" && !slices.Contains(facts, f) {
			facts = append(facts, f)
		}
	}
	return facts
}

func caches(cold bool) string {
	if cold {
		return "cold"
	}
	return "warm"
}

func describeDevice(d tensor.Device) string {
	parts := []string{Labelled(d.Name, d.Kind)}
	if d.Detail != "" {
		parts = append(parts, d.Detail)
	}
	if d.Threads > 0 {
		parts = append(parts, units.Plural(d.Threads, "thread"))
	}
	if d.Memory > 0 {
		parts = append(parts, text.Bytes(d.Memory))
	}
	return strings.Join(parts, ", ")
}

// Labelled marks the name of a software device, or of a back end on one.
func Labelled(name string, kind tensor.Kind) string {
	if kind == tensor.Software {
		return name + " (software)"
	}
	return name
}

func figuresTable(run *runs.Run) *Table {
	t := &Table{Columns: []Column{
		{}, {Title: "p50", Align: right}, {Title: "p95", Align: right}, {Title: "p99", Align: right},
		{Title: "mean", Align: right, Optional: 3}, {Title: "std", Align: right, Optional: 4},
		{Title: "GFLOP/s", Align: right, Optional: 1}, {Title: "GB/s", Align: right, Optional: 2}, {Title: "samples", Align: right, Optional: 5},
	}}
	// Several calls to a sample change what its p99 means, so the count is then among the last to be dropped.
	if slices.ContainsFunc(run.Results, func(r engine.Result) bool { return r.CallsPerSample > 1 }) {
		t.Columns[len(t.Columns)-1].Optional = 2
	}
	var first engine.Result
	for i, r := range run.Results {
		if i == 0 || !r.SameCase(run.Results[i-1]) {
			first = r
			t.Note(strong, "", text.Plain(caseName(r, run))+footprint(run.Results[i:]))
		}
		addResult(t, r, run.Config)
		if words := againstReference(first, r); words != "" {
			t.Note(normal, gap, words)
		}
	}
	return t
}

// againstReference is "" unless r is the timed reference of the kernel, on the same kind of device.
func againstReference(kernel, r engine.Result) string {
	if !r.Reference || kernel.Reference || kernel.Device.Kind != r.Device.Kind {
		return ""
	}
	switch ratio, tie := kernel.Against(r); {
	case ratio <= 0:
		return ""
	case tie:
		return kernel.Backend + " is level with its reference, within the noise"
	case ratio > 1:
		return kernel.Backend + " is " + units.Number(ratio) + "x slower than its reference"
	default:
		return kernel.Backend + " is " + units.Number(1/ratio) + "x faster than its reference"
	}
}

// footprint is the memory of the first result's case.
func footprint(results []engine.Result) string {
	for _, r := range results {
		if r.SameCase(results[0]) && r.Memory != nil {
			return " (" + allocated(r) + ")"
		}
	}
	return ""
}

func allocated(r engine.Result) string {
	if r.Memory == nil {
		return ""
	}
	return text.Bytes(int64(min(r.Memory.AllocatedMB*megabyte, 1<<62)))
}

// ownMark follows the name of a user's own op, where a built-in one of that name is in the same run.
const ownMark = " (own)"

// caseName allows for a kernel file that did not build, whose case is not known.
func caseName(r engine.Result, run *runs.Run) string {
	if len(r.Shape) == 0 {
		return "not built"
	}
	name := r.Case()
	if r.OwnOp && slices.ContainsFunc(run.Results, func(other engine.Result) bool { return other.Op == r.Op && !other.OwnOp }) {
		name += ownMark
	}
	if mix := mixOf(r.BufferTypes); mix != "" {
		name += " with buffers of " + mix
	}
	return name
}

// mixOf lists the buffers' types, or returns "" if they are all one.
func mixOf(dtypes []tensor.DType) string {
	if !slices.ContainsFunc(dtypes, func(d tensor.DType) bool { return d != dtypes[0] }) {
		return ""
	}
	return text.Join(dtypes, ", ")
}

// Subject names a result in a sentence: "matmul:64x64x64 on cpu".
func Subject(r engine.Result) string {
	if len(r.Shape) == 0 {
		return r.Backend
	}
	return r.Case() + " on " + Labelled(r.Backend, r.Device.Kind)
}

// batchRates is "" unless a batch or tokens were given.
func batchRates(rates *engine.Throughput, config runs.Settings) string {
	switch {
	case rates.TokensPerSec != nil:
		return fmt.Sprintf("%s samples/s, %s tokens/s", units.Figure(rates.SamplesPerSec), units.Figure(*rates.TokensPerSec))
	case config.Batch > 1:
		return units.Figure(rates.SamplesPerSec) + " samples/s"
	}
	return ""
}

func addResult(t *Table, r engine.Result, config runs.Settings) {
	const below = "    "
	name := gap + Labelled(r.Backend, r.Device.Kind)
	tooLong, measured := lipgloss.Width(name) > len(gap)+longestName, r.Status.Measured() && r.Latency != nil
	switch {
	case !measured && tooLong:
		t.Note(statusTone(r.Status), name+gap, statusText(r))
		return
	case !measured:
		t.Span(statusTone(r.Status), name, statusText(r))
		return
	case tooLong:
		t.Note(normal, name, "")
		name = ""
	}
	rates := cmp.Or(r.Throughput, &engine.Throughput{})
	t.Row(normal, append(latencyCells(name, r.Latency), orElse(rates.GFLOPS, units.Figure, ""), orElse(rates.GBPerSec, units.Figure, ""), sampleCount(r))...)
	if r.DeviceLatency != nil {
		t.Row(faint, latencyCells(below+"device clock", r.DeviceLatency)...)
	}
	if r.TransferLatency != nil {
		t.Row(faint, latencyCells(below+"with transfers", r.TransferLatency)...)
	}
	if r.LaunchMS > 0 {
		t.Row(faint, below+"launch in Python", units.ASCIITime(r.LaunchMS))
	}
	if r.CodePath != "" {
		t.Note(faint, below, r.CodePath)
	}
	if counted := batchRates(rates, config); counted != "" {
		t.Note(faint, below, counted)
	}
	for _, warning := range warnings(r) {
		t.Note(caution, below+"! ", warning)
	}
}

func latencyCells(name string, l *engine.Latency) []string {
	spread := ""
	if l.MeanMS > 0 {
		spread = units.FixedPercent(l.StdMS/l.MeanMS, 0)
	}
	return []string{name, units.ASCIITime(l.P50MS), units.ASCIITime(l.P95MS), units.ASCIITime(l.P99MS), units.ASCIITime(l.MeanMS), spread}
}

// orElse writes a value that may not apply.
func orElse(value *float64, write func(float64) string, absent string) string {
	if value == nil {
		return absent
	}
	return write(*value)
}

// sampleCount adds the calls in each sample, where there are several.
func sampleCount(r engine.Result) string {
	if r.CallsPerSample > 1 {
		return fmt.Sprintf("%d x%d", r.SampleCount, r.CallsPerSample)
	}
	return strconv.Itoa(r.SampleCount)
}

// statusText says why a result has no figures.
func statusText(r engine.Result) string {
	if r.Error == "" || strings.HasPrefix(r.Error, string(r.Status)) {
		return cmp.Or(r.Error, string(r.Status))
	}
	return string(r.Status) + ": " + r.Error
}

// warnings lists a result's caveats too.
func warnings(r engine.Result) []string {
	if r.Status == engine.Unchecked {
		return slices.Concat([]string{"unchecked: there is no reference to check it against"}, r.Warnings)
	}
	return append(caveatLines(r.Caveats), r.Warnings...)
}

func caveatLines(caveats []string) (lines []string) {
	for _, caveat := range caveats {
		lines = append(lines, "caveat: "+caveat)
	}
	return lines
}

func statusTone(s engine.Status) lipgloss.Style {
	switch s {
	case engine.Wrong, engine.Failed:
		return bad
	case engine.OK:
		return normal
	case engine.Unchecked:
		return caution
	default:
		return faint
	}
}
