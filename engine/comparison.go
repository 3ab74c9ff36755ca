package engine

import (
	"encoding/json"

	"github.com/tensortop/tensortop/engine/internal/stats"
	"github.com/tensortop/tensortop/tensor"
)

// Verdict says how a new kernel, or a new run, stands against an old one.
type Verdict string

// The verdicts. Only the first four come with a ratio.
const (
	VerdictFaster Verdict = "faster"
	VerdictSlower Verdict = "slower"
	VerdictSame   Verdict = "same"
	VerdictUnsure Verdict = "unsure"
	VerdictWrong  Verdict = "wrong"
	// VerdictFailed did not build, crashed or hung.
	VerdictFailed Verdict = "failed"
	// VerdictIncomparable has no like to be set against.
	VerdictIncomparable Verdict = "incomparable"

	// These are only against a git base. A new kernel has no old self to race, and
	// a fixed one was wrong or failed there; both are checked, and timed alone.
	VerdictNew     Verdict = "new"
	VerdictFixed   Verdict = "fixed"
	VerdictDeleted Verdict = "deleted"
)

// Change is how one figure moved between two results that were not timed in pairs.
type Change struct {
	// Ratio is new over old, and lies between Low and High.
	Ratio, Low, High float64
	// Verdict is faster, slower, same or unsure. If either result has no time
	// it is incomparable, and Ratio is 0.
	Verdict Verdict
}

// Changes judges p50, p95 and p99, in that order. A change is real if it exceeds
// both the threshold, where 0.01 is 1%, and the drift of the two results.
//
// The first is what comparing saved runs gives, so its p50 is the median of the
// turns' medians. The caller decides whether the results are alike enough, in
// back end, device and threads, to be compared.
func Changes(before, after Result, threshold float64) [3]Change {
	var changes [3]Change
	from, to := before.estimates(), after.estimates()
	for i := range changes {
		c := stats.Compare(from[i], to[i], threshold)
		changes[i] = Change{c.Ratio, c.Low, c.High, Verdict(c.Verdict)}
	}
	return changes
}

// estimates returns p50, p95 and p99, which are zero for a result with no figures.
func (r Result) estimates() [3]stats.Estimate {
	l := r.Latency
	if !r.Status.Measured() || l == nil {
		return [3]stats.Estimate{}
	}
	drift := stats.DriftBetweenRuns(r.TurnP50sMS, stats.Summary{Min: l.MinMS, P50: l.P50MS, P95: l.P95MS})
	return [3]stats.Estimate{{MS: stats.Typical(r.TurnP50sMS, l.P50MS), Drift: drift}, {MS: l.P95MS, Drift: drift}, {MS: l.P99MS, Drift: drift}}
}

// Tail says how the slowest calls changed, which a median hides. It is empty if they did not.
type Tail string

// The changes of a tail.
const (
	TailWorse  Tail = "worse"
	TailBetter Tail = "better"
)

// AccuracyChange says that one side's RMS error is at least three times the
// other's, and above the rounding of the finer type. It is empty if neither's is.
type AccuracyChange string

// The changes of accuracy.
const (
	AccuracyWorse  AccuracyChange = "worse"
	AccuracyBetter AccuracyChange = "better"
)

// Clock names what timed the samples that a verdict follows.
type Clock string

// The clocks.
const (
	// ClockHost runs from the launch of a call to the end of the wait for it.
	ClockHost Clock = "host"
	// ClockDevice is a GPU's own, which leaves the launch and the wait out.
	ClockDevice Clock = "device"
)

// Comparison is new against old on one case. Its JSON is an entry of
// "comparisons", in which a figure that is 0 here is null.
type Comparison struct {
	Case    string        `json:"case"`
	Backend string        `json:"backend"`
	Device  tensor.Device `json:"device,omitzero"`
	// Old and New name the two sides.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Paired says that the two were timed call for call, not in separate runs.
	Paired  bool    `json:"paired"`
	Verdict Verdict `json:"verdict"`
	// OldMS and NewMS are medians. They and the p99s are on the host's clock.
	OldMS    float64 `json:"old_ms"`
	NewMS    float64 `json:"new_ms"`
	OldP99MS float64 `json:"old_p99_ms"`
	NewP99MS float64 `json:"new_p99_ms"`
	// OldDeviceMS and NewDeviceMS are the medians on the device's clock, if both sides ran on one that has a clock.
	OldDeviceMS float64 `json:"old_device_ms"`
	NewDeviceMS float64 `json:"new_device_ms"`
	// OldLaunchMS and NewLaunchMS are as [Result.LaunchMS].
	OldLaunchMS float64 `json:"old_launch_ms,omitempty"`
	NewLaunchMS float64 `json:"new_launch_ms,omitempty"`
	// Clock is the one that Ratio and Verdict follow.
	Clock Clock `json:"clock"`
	// Ratio is new over old, and lies between Low and High.
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Pairs int     `json:"pairs"`
	// Seconds is the time spent sampling.
	Seconds  float64        `json:"seconds"`
	Tail     Tail           `json:"tail"`
	Accuracy AccuracyChange `json:"accuracy"`
	// OldAccuracy and NewAccuracy are nil without a reference.
	OldAccuracy *Accuracy `json:"old_accuracy"`
	NewAccuracy *Accuracy `json:"new_accuracy"`
	// Caveats are the new side's; see [Result].
	Caveats  []string `json:"caveats"`
	Error    string   `json:"error"`
	Warnings []string `json:"warnings"`
	// GateChanges are only between two versions of one kernel file.
	GateChanges []GateChange `json:"gate_changes,omitempty"`
}

// Medians returns the two sides' medians on the clock that the verdict follows.
func (c Comparison) Medians() (oldMS, newMS float64) {
	if c.Clock == ClockDevice {
		return c.OldDeviceMS, c.NewDeviceMS
	}
	return c.OldMS, c.NewMS
}

// Regression reports whether the new side is slower, or has a worse tail without being faster.
func (c Comparison) Regression() bool {
	return c.Verdict == VerdictSlower || c.Tail == TailWorse && c.Verdict != VerdictFaster
}

// Broken reports whether either side was wrong, or failed.
func (c Comparison) Broken() bool { return c.Verdict == VerdictWrong || c.Verdict == VerdictFailed }

// MarshalJSON writes null for what does not apply, and [] for no caveats or warnings.
func (c Comparison) MarshalJSON() ([]byte, error) {
	type fields Comparison // without this method
	return json.Marshal(struct {
		fields
		OldMS       *float64        `json:"old_ms"`
		NewMS       *float64        `json:"new_ms"`
		OldP99MS    *float64        `json:"old_p99_ms"`
		NewP99MS    *float64        `json:"new_p99_ms"`
		OldDeviceMS *float64        `json:"old_device_ms"`
		NewDeviceMS *float64        `json:"new_device_ms"`
		Clock       *Clock          `json:"clock"`
		Ratio       *float64        `json:"ratio"`
		Low         *float64        `json:"low"`
		High        *float64        `json:"high"`
		Pairs       *int            `json:"pairs"`
		Seconds     *float64        `json:"seconds"`
		Tail        *Tail           `json:"tail"`
		Accuracy    *AccuracyChange `json:"accuracy"`
		Caveats     []string        `json:"caveats"`
		Error       *string         `json:"error"`
		Warnings    []string        `json:"warnings"`
	}{
		fields(c), orNull(c.OldMS), orNull(c.NewMS), orNull(c.OldP99MS), orNull(c.NewP99MS),
		orNull(c.OldDeviceMS), orNull(c.NewDeviceMS), orNull(c.Clock), orNull(c.Ratio), orNull(c.Low), orNull(c.High),
		orNull(c.Pairs), orNull(c.Seconds), orNull(c.Tail), orNull(c.Accuracy), listed(c.Caveats), orNull(c.Error), listed(c.Warnings),
	})
}
