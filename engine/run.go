package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/tensor"
)

// Progress says how far a run has come.
type Progress struct {
	Case string
	// Done counts whole jobs; Fraction also counts the one under way.
	Done, Total int
	Fraction    float64
	Remaining   time.Duration
}

// Run measures the jobs in order, the back ends taking turns within each.
//
// A kernel that is wrong or fails is a result, not an error, and the rest go
// on. When the context ends, Run returns what was measured and the context's
// error. progress may be nil.
func Run(ctx context.Context, jobs []Job, config Config, progress func(Progress)) ([]Result, error) {
	runners, err := newRunnerSet(ctx, jobs, config)
	if err != nil {
		return nil, err
	}
	defer runners.Stop()
	run := schedule.NewRun(runners, len(jobs), func(p schedule.Progress) {
		if progress != nil {
			progress(Progress(p))
		}
	})
	var results []Result
	for _, job := range jobs {
		for _, outcome := range run.Measure(ctx, schedule.Job(job)) {
			result := resultOf(outcome, config)
			if result.Status == Pending {
				continue
			}
			if result.Status.Measured() {
				result.SamplesMS = outcome.Samples.Samples(mostSamplesListed)
			}
			results = append(results, result)
			if fault := outcome.Fault; err == nil && fault != nil && fault.Cause == protocol.NoMemory {
				err = &InputError{fmt.Errorf("%s on %s: %w", job.Case, result.Backend, fault)}
			}
		}
		if ctx.Err() != nil {
			return results, ctx.Err()
		}
	}
	return results, err
}

// newRunnerSet refuses bad input, and finds the built-in back ends if any job needs them.
func newRunnerSet(ctx context.Context, jobs []Job, config Config) (*schedule.RunnerSet, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	free := schedule.UsableMemory()
	needsBuiltins := false
	for _, job := range jobs {
		if err := schedule.Fits(job.Case, tensor.Device{}, free); err != nil {
			return nil, &InputError{err}
		}
		if job.Contender != nil && job.Contender.Name() == "" {
			return nil, &InputError{errEmptyContender}
		}
		needsBuiltins = needsBuiltins || schedule.Job(job).UsesBuiltins(schedule.Config(config))
	}
	if !needsBuiltins {
		return schedule.NewRunnerSet(nil, schedule.Config(config), free), nil
	}
	builtins, err := Backends(ctx, config)
	return schedule.NewRunnerSet(builtins, schedule.Config(config), free), err
}

// CheckResult is the verdict on one case on one back end.
type CheckResult struct {
	Case    string        `json:"case"`
	Backend string        `json:"backend"`
	Device  tensor.Device `json:"device"`
	Status  Status        `json:"status"`
	// Passed counts the shapes and inputs that gave the right answer. Skipped
	// counts those that the kernel refuses, as by a require line.
	Passed  int `json:"passed"`
	Skipped int `json:"skipped"`
	// Errors and Warnings each name the shape and input, then what happened.
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
	// Caveats are those that a run would give.
	Caveats []string `json:"caveats"`
}

// Check tests correctness alone: each job's own case, then its op's ragged
// shapes and edge values, with every buffer against a protected page. It hands
// each verdict to report as soon as it is known.
func Check(ctx context.Context, jobs []Job, config Config, report func(CheckResult)) error {
	runners, err := newRunnerSet(ctx, jobs, config)
	if err != nil {
		return err
	}
	defer runners.Stop()
	for _, job := range jobs {
		if job.isOnlyBuilt() {
			if err := job.checkBuild(ctx, config, report); err != nil {
				return err
			}
			continue
		}
		err := runners.Check(ctx, schedule.Job(job), func(t schedule.Trials) {
			report(CheckResult{
				Case: t.Case.String(), Backend: t.Backend, Device: t.Device, Status: finalStatus(t.Outcome),
				Passed: t.Passed, Skipped: t.Skipped, Errors: listed(t.Errors), Warnings: listed(t.Warnings), Caveats: listed(t.Caveats),
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
