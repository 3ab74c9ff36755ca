package engine

import "github.com/tensortop/tensortop/tensor"

// Placement is where a measured case stands under its device's roof.
type Placement struct {
	// Intensity is FLOPs per byte, and GFLOPS the rate reached at the p50.
	Intensity, GFLOPS float64
	// Level is the nearest memory that holds the whole case.
	Level tensor.MemoryLevel
	// MemoryBound says that this level's bandwidth is the limit, not the FMA peak.
	MemoryBound bool
	// Share is the part of that limit which was reached, normally 0 to 1.
	Share float64
}

// Place judges a time against a roof. A cold case is judged against main
// memory. It returns nil where there is nothing to judge.
func Place(c tensor.Case, ms float64, cold bool, roof *tensor.Roof) *Placement {
	if roof == nil || len(roof.Levels) == 0 || roof.GFLOPS <= 0 || ms <= 0 || c.Traffic() == 0 {
		return nil
	}
	p := &Placement{Intensity: c.FLOPs / float64(c.Traffic()), GFLOPS: c.FLOPs / ms / 1e6, Level: roof.Levels[len(roof.Levels)-1]}
	for _, level := range roof.Levels {
		if !cold && c.Footprint() <= level.Capacity {
			p.Level = level
			break
		}
	}
	if p.Level.GBPerSec <= 0 {
		return nil
	}
	ofCompute, ofMemory := p.GFLOPS/roof.GFLOPS, float64(c.Traffic())/ms/1e6/p.Level.GBPerSec
	p.MemoryBound, p.Share = ofMemory > ofCompute, max(ofMemory, ofCompute)
	return p
}
