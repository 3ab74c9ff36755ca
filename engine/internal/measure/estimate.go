package measure

import (
	"slices"
	"time"

	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// lightWork is FLOPs that even plain code gets through in a few hundredths of a second.
	lightWork = 1 << 25
	// tellingCall is long enough that launch costs no longer distort a prediction.
	tellingCall = 4 * time.Millisecond
	// largestProbe bounds the memory that a prediction takes.
	largestProbe = 128 << 20
)

// Estimate predicts one call of a case from smaller ones. It returns 0 for a
// case too light to need it. The figure is for deadlines, never for results.
func Estimate(backend tensor.Backend, c tensor.Case, now Clock) (time.Duration, error) {
	var estimate time.Duration
	for _, smaller := range ladder(c) {
		took, err := probe(backend, smaller, now)
		if err != nil {
			return 0, err
		}
		estimate = time.Duration(min(float64(took)*c.FLOPs/smaller.FLOPs, float64(1000*time.Hour)))
		if took >= tellingCall {
			break
		}
	}
	return estimate, nil
}

// ladder lists ever larger cases below c, each about eight times the work of the last.
func ladder(c tensor.Case) []tensor.Case {
	var rungs []tensor.Case
	for c.FLOPs > lightWork {
		shape := slices.Clone(c.Shape)
		for range 3 {
			longest := slices.Index(shape, slices.Max(shape))
			shape[longest] = (shape[longest] + 1) / 2
		}
		smaller, err := tensor.NewCase(c.Op, shape)
		if err != nil || smaller.FLOPs >= c.FLOPs {
			break
		}
		if c = smaller; c.Footprint() <= largestProbe {
			rungs = append(rungs, c)
		}
	}
	slices.Reverse(rungs)
	return rungs
}

func probe(backend tensor.Backend, c tensor.Case, now Clock) (time.Duration, error) {
	rig, err := new(check.Pool).Rig(c, check.Setup{})
	if err != nil {
		return 0, err
	}
	defer rig.Close()
	kernel, err := backend.Prepare(rig.Problem)
	if err != nil {
		return 0, err
	}
	defer func() { _ = kernel.Close() }() // a fault that matters returns when the real case loads
	defer kernel.Rest()
	if err := rig.Prime(kernel); err != nil {
		return 0, err
	}
	start := now()
	err = kernel.Run(1)
	return now() - start, err
}
