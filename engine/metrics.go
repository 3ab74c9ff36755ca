package engine

import (
	"github.com/tensortop/tensortop/engine/internal/stats"
)

// megabyte is the unit of [Memory].
const megabyte = 1 << 20

// Latency describes the times of one call. The deviation is the population's.
type Latency struct {
	MeanMS float64 `json:"mean_ms"`
	StdMS  float64 `json:"std_ms"`
	MinMS  float64 `json:"min_ms"`
	MaxMS  float64 `json:"max_ms"`
	P50MS  float64 `json:"p50_ms"`
	P95MS  float64 `json:"p95_ms"`
	P99MS  float64 `json:"p99_ms"`
}

// latencyOf returns nil for no samples.
func latencyOf(s stats.Summary) *Latency {
	if s.Count == 0 {
		return nil
	}
	return &Latency{s.Mean, s.Std, s.Min, s.Max, s.P50, s.P95, s.P99}
}

// Memory is in megabytes of 2^20 bytes.
type Memory struct {
	// PeakMB is the most allocated so far.
	PeakMB float64 `json:"peak_memory_mb"`
	// AllocatedMB is what live tensors hold.
	AllocatedMB float64 `json:"allocated_mb"`
	// ReservedMB is what the worker and its device hold for them, scratch included.
	ReservedMB float64 `json:"reserved_mb"`
}

// Throughput is work per second, from the mean latency. What does not apply is nil.
type Throughput struct {
	SamplesPerSec float64  `json:"samples_per_sec"`
	TokensPerSec  *float64 `json:"tokens_per_sec"`
	GFLOPS        *float64 `json:"gflops"`
	GBPerSec      *float64 `json:"gb_per_sec"`
}

// throughputOf returns nil for a call too short for the clock to see.
func throughputOf(meanMS float64, batch, tokens int, flops, bytes float64) *Throughput {
	if meanMS <= 0 {
		return nil
	}
	callsPerSec := 1000 / meanMS
	perSecond := func(perCall float64) *float64 {
		if perCall <= 0 {
			return nil
		}
		return new(perCall * callsPerSec)
	}
	return &Throughput{float64(batch) * callsPerSec, perSecond(float64(batch) * float64(tokens)), perSecond(flops / 1e9), perSecond(bytes / 1e9)}
}
