package gpu

import (
	"cmp"
	"errors"
	"time"

	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// assumedCache stands in where the API does not give the last level's size.
	assumedCache = 96 << 20
	largestProbe = 1 << 30
	// probeTime is spent on each rate, of which the best sample counts.
	probeTime = 150 * time.Millisecond
	// probeSample is long enough to hide the cost of a launch.
	probeSample = 2 * time.Millisecond
	// mostRounds of multiply-adds hide a thread's setting up, and keep a launch short.
	mostRounds = 256
)

// beyondCache returns that many times the cache's size, as far as the device has room.
func (b *Backend) beyondCache(times int64) int64 {
	return min(times*cmp.Or(b.info.Cache, assumedCache), b.info.MaxBuffer/2, b.info.Capacity/8, largestProbe)
}

// evict reads a buffer larger than the cache. Writing it would leave dirty
// lines, which the timed kernel would then have to write back.
func (b *Backend) evict() error {
	if b.evictor == nil {
		plan, _ := b.info.Tuning.Sweep(b.beyondCache(4), 1)
		k, err := b.planned(new(tensor.Problem), plan)
		if err != nil {
			return err
		}
		b.evictor = k
	}
	return b.evictor.Run(1)
}

// MeasureRoof times multiply-adds, reading from the last-level cache, the better
// of reading and copying in main memory, and on CUDA the products of other types.
func (b *Backend) MeasureRoof() (tensor.Roof, error) { return b.MeasureRoofInSlices(func() {}) }

// MeasureRoofInSlices implements [tensor.SlicedRoofMeter].
func (b *Backend) MeasureRoofInSlices(pause func()) (tensor.Roof, error) {
	return roofTrials{b, pause}.measure()
}

// roofTrials runs the trials of one measurement, and pauses before each sample.
type roofTrials struct {
	*Backend
	pause func()
}

func (b roofTrials) measure() (tensor.Roof, error) {
	tuning := b.info.Tuning
	oneRound, _ := tuning.Arithmetic(1)
	round, failure := b.bestTime(oneRound, probeTime)
	rate := func(plan kernels.Plan, work int64) float64 {
		var best time.Duration
		if failure == nil {
			best, failure = b.bestTime(plan, probeTime)
		}
		return perNanosecond(float64(work), best)
	}
	rounds := samplesWorth(round) * 4
	roof := tensor.Roof{GFLOPS: rate(tuning.Arithmetic(min(rounds, mostRounds)))}
	name, large := "L2", b.beyondCache(10)
	if b.info.Kind == tensor.Software {
		// Its buffers are the host's memory, of which it should take little.
		name, large = "cache", b.beyondCache(4)
	}
	if b.info.Cache > 0 {
		// A large L2 is two halves, each of which keeps a copy of what its multiprocessors read.
		roof.Levels = append(roof.Levels, tensor.MemoryLevel{Name: name, Capacity: b.info.Cache, GBPerSec: rate(tuning.Sweep(b.info.Cache/3, 16))})
	}
	roof.Levels = append(roof.Levels, tensor.MemoryLevel{Name: "memory", GBPerSec: max(rate(tuning.Copy(large)), rate(tuning.Sweep(large, 1)))})
	if failure == nil {
		roof.Peaks, failure = b.measurePeaks(roof.GFLOPS, rounds)
	}
	if failure != nil {
		return tensor.Roof{}, failure
	}
	return roof, nil
}

func perNanosecond(work float64, took time.Duration) float64 {
	return work / float64(max(took, time.Nanosecond))
}

// bestTime returns the least that one call of a plan took, over that much time.
func (b roofTrials) bestTime(plan kernels.Plan, spend time.Duration) (time.Duration, error) {
	k, err := b.planned(new(tensor.Problem), plan)
	if err != nil {
		return 0, err
	}
	best, err := k.bestTime(spend, b.pause)
	return best, cmp.Or(err, k.Close())
}

func (k *kernel) bestTime(spend time.Duration, pause func()) (time.Duration, error) {
	best, err := k.anyTime(1)
	if err != nil {
		return 0, err
	}
	for spend > 0 {
		pause()
		start, calls := time.Now(), samplesWorth(best)
		took, err := k.anyTime(calls)
		if err != nil {
			return 0, err
		}
		best, spend = min(best, took/time.Duration(calls)), spend-time.Since(start)
	}
	return best, nil
}

// samplesWorth returns how many of something that long make a sample.
func samplesWorth(each time.Duration) int { return int(probeSample/max(each, time.Microsecond)) + 1 }

// anyTime falls back on the wall clock.
func (k *kernel) anyTime(calls int) (time.Duration, error) {
	took, err := k.DeviceTime(calls)
	if !errors.Is(err, tensor.ErrNoDeviceTime) {
		return took, err
	}
	start := time.Now()
	err = k.Run(calls)
	return time.Since(start), err
}
