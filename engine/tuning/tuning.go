// Package tuning races versions of a kernel file against each other: checked
// first, then timed in pairs in a fresh worker until the verdict is sure.
//
// [Compare] races two files, [Tune] a file's tune values, and [Watch] each
// save. A program that uses any of them must call [engine.ServeWorker] first.
// [CompareFunctions] races two Go functions, and needs no worker.
package tuning

import (
	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/tensor"
)

// Options are the settings of a race. Start from [DefaultOptions].
type Options struct {
	// A race samples for at least Config.MinTime, and then until it is sure or
	// has reached Config.MaxTime. Config.Backends picks the device for a GPU kernel.
	Config engine.Config
	// Shapes, if any, replace the file's own.
	Shapes []tensor.Shape
	// Counters has an explanation read a GPU's hardware counters, which takes seconds.
	Counters bool
	// Threshold is the smallest change that is called one, as a share of the time.
	Threshold float64
	// Explain has a session explain each good version, after its first verdict.
	Explain bool
	// Storage is for [Watch] alone, as is RaceBest.
	Storage Storage
	// RaceBest makes a file's best version the baseline, unless one is pinned. The previous one is then raced second.
	RaceBest bool
}

// DefaultOptions returns the settings that the command line starts from.
func DefaultOptions() Options { return Options{Config: engine.DefaultConfig(), Threshold: 0.01} }

func (o Options) validate() error {
	if !(o.Threshold > 0 && o.Threshold <= 100) {
		return badinput.Errorf("threshold is %g%%; expected more than 0%%, such as 1%%", 100*o.Threshold)
	}
	return o.Config.Validate()
}
