package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/tensortop/tensortop/tensor"
)

// A sweep runs from where a call's overhead is everything to where it is nothing.
const (
	sweepLeastBytes = 2 << 10
	sweepMostBytes  = 1 << 30
	sweepMostFLOPs  = 2e11
)

// Resize returns the next larger or smaller size of a case. A matmul doubles
// every dimension, a vector goes 1, 3, 10, and others double their first long axis.
func Resize(c tensor.Case, larger bool) (tensor.Case, error) {
	shape := slices.Clone(c.Shape)
	twice := func(size int) int {
		if larger {
			return max(2*size, 1)
		}
		return (size + 1) / 2
	}
	switch axis := slices.IndexFunc(shape, func(size int) bool { return size > 1 }); {
	case c.Op.Family == tensor.Matmul:
		for i, size := range shape {
			shape[i] = twice(size)
		}
	case len(shape) == 1 && c.Op.Family != tensor.Custom:
		shape[0] = halfDecade(shape[0], larger)
	case len(shape) > 0 && (larger || axis >= 0 && shape[axis] > 2):
		shape[max(axis, 0)] = twice(shape[max(axis, 0)])
	}
	if slices.Equal(shape, c.Shape) {
		return c, &InputError{fmt.Errorf("%s has no smaller step", c)}
	}
	resized, err := tensor.NewCase(c.Op, shape)
	if err != nil {
		return c, &InputError{err}
	}
	return resized, nil
}

func halfDecade(size int, larger bool) int {
	below := size
	for power := 1; power < math.MaxInt/10; power *= 10 {
		for _, step := range []int{power, 3 * power} {
			switch {
			case larger && step > size:
				return step
			case !larger && step >= size:
				return below
			}
			below = step
		}
	}
	return size
}

// SweepJobs returns the sizes that a sweep of the case walks, smallest first.
func SweepJobs(c tensor.Case) []Job {
	for {
		smaller, err := Resize(c, false)
		if err != nil || smaller.Footprint() < sweepLeastBytes {
			break
		}
		c = smaller
	}
	jobs := []Job{{Case: c, SkipSlow: true}}
	for {
		var err error
		if c, err = Resize(c, true); err != nil || c.Footprint() > sweepMostBytes || c.FLOPs > sweepMostFLOPs || c.Footprint() == 0 || Fits(c) != nil {
			return jobs
		}
		jobs = append(jobs, Job{Case: c, SkipSlow: true})
	}
}

// Crossover is where in a sweep the GPU overtakes the CPU and stays ahead.
type Crossover struct {
	// Compared is false if no size was measured on both.
	Compared bool `json:"compared"`
	// WithTransfers and Resident are the first such shapes, or nil for never.
	WithTransfers tensor.Shape `json:"with_transfers"`
	Resident      tensor.Shape `json:"resident"`
}

// FindCrossover reads the advice for one op's sizes, smallest first.
func FindCrossover(advice []Recommendation) Crossover {
	var c Crossover
	from := func(since, shape tensor.Shape, ahead bool) tensor.Shape {
		if !ahead {
			return nil
		}
		if since == nil {
			return shape
		}
		return since
	}
	for _, a := range advice {
		if a.CPUMS != nil && a.GPUMS != nil && a.GPUResidentMS != nil {
			c.Compared = true
			c.WithTransfers = from(c.WithTransfers, a.Shape, *a.GPUMS < *a.CPUMS)
			c.Resident = from(c.Resident, a.Shape, *a.GPUResidentMS < *a.CPUMS)
		}
	}
	return c
}
