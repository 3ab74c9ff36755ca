package tuning

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/tensor"
)

// CompareFunctions races two Go functions in this process, as [Compare] does two files. It needs no [engine.ServeWorker].
//
// Both take the new one's Inputs, as copies, and its Reference; where it has none, they take the old one's.
// With no Reference, the new function must give what the old one does. One that is wrong, fails or panics
// in the race is a comparison with that verdict. The error is an [*engine.InputError], the context's,
// or that of a first call, which shows what each returns.
func CompareFunctions(ctx context.Context, old, newer engine.Function, options Options) (engine.Comparison, error) {
	if err := options.validate(); err != nil {
		return engine.Comparison{}, err
	}
	if old.Name == newer.Name && old.Name != "" {
		old.Name, newer.Name = "old "+old.Name, "new "+newer.Name
	}
	if newer.Reference == nil {
		newer.Reference = old.Reference
	}
	if newer.Inputs == nil {
		newer.Inputs = old.Inputs
	}
	old.Inputs, old.Reference = newer.Inputs, newer.Reference
	r := &race{Options: options}
	var calls worker.Calls
	for _, side := range []struct {
		function engine.Function
		kernel   **builtKernel
	}{{newer, &r.new}, {old, &r.old}} {
		contender, err := side.function.Contender()
		if err != nil {
			return engine.Comparison{}, err
		}
		*side.kernel = &builtKernel{name: contender.Name(), contender: contender}
		calls.Add(contender)
	}
	r.of = r.new.cases()[0]
	if was, now := outputsOf(r.old.cases()[0]), outputsOf(r.of); was != now {
		return engine.Comparison{}, badinput.Errorf("the two functions cannot be raced: %s gives %s, and %s gives %s", old.Name, was, newer.Name, now)
	}
	r.workers = &workerSource{
		start: func() (raceWorker, error) {
			return client.StartRace(options.Config.Timeout, worker.ServeTogether(r.old.contender, r.new.contender))
		},
		// Only the given inputs are known to be valid.
		findCaveats: func(context.Context, engine.Contender, tensor.Case, schedule.Config) ([]string, error) {
			return nil, nil
		},
	}
	defer calls.Wait(options.Config.Timeout)
	comparison, _ := r.compare(ctx) // it holds the error
	if ctx.Err() != nil {
		return engine.Comparison{}, ctx.Err()
	}
	return comparison, nil
}

// outputsOf describes what a function writes, as in "input 0 as f32[8], output 1 as i32[1]".
func outputsOf(c tensor.Case) string {
	var described []string
	for _, o := range slices.DeleteFunc(slices.Clone(c.Operands), func(o tensor.Operand) bool { return o.Role&tensor.Out == 0 }) {
		described = append(described, fmt.Sprintf("%s as %s[%s]", o.Name, o.DType, o.Shape))
	}
	if described == nil {
		return "nothing"
	}
	return strings.Join(described, ", ")
}
