package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// compareBase is compare with --base.
func (a *app) compareBase(ctx context.Context, revision string, paths []string, options tuning.Options, format report.Format, strict bool) error {
	line := newStatusLine(a.stderr)
	gate, err := tuning.CompareBase(ctx, revision, paths, options, func(kernel string, done, total int) {
		status := text.Plain(fmt.Sprintf("%d/%d %s", done+1, total, kernel))
		if line.width() > 0 {
			line.draw(status)
		} else {
			a.say("%s", status)
		}
	})
	line.clear()
	if err != nil && len(gate.Kernels) == 0 {
		return err
	}
	outcome, verdict := report.Passed, gateExit(gate, strict, options.Threshold)
	if err != nil {
		outcome, verdict = report.Interrupted, err
	} else if verdict != nil {
		outcome = report.Failed
	}
	if err := report.Gate(a.stdout, gate, outcome, format, styleOf(a.stdout)); err != nil {
		return outputError(err)
	}
	if format != report.Text {
		a.say("%s", report.GateSummary(gate, outcome)) // for the log of a job that sends the output elsewhere
	}
	return verdict
}

// gateExit follows [comparisonsExit], but any one kernel that could not run at all fails it.
// Under --strict so does a race that ran out of time with the new side behind.
func gateExit(gate tuning.Gate, strict bool, threshold float64) error {
	comparisons := gate.Comparisons()
	if err := strictExit(comparisons); strict && err != nil {
		return err
	}
	if err := verdictExit(comparisons); err != nil {
		return err
	}
	behind := func(c engine.Comparison) bool { return c.Verdict == engine.VerdictUnsure && c.Ratio > 1+threshold }
	switch {
	case strict && slices.ContainsFunc(comparisons, behind):
		return exitWith(exitRegression, errors.New("--strict: a kernel looks slower, and its race is unsure; raise --max-time or --threshold"))
	case slices.ContainsFunc(gate.Kernels, func(k tuning.GateKernel) bool { return k.Verdict() == engine.VerdictIncomparable }):
		return errors.New("a changed kernel could not run here; run it on a machine that can, or leave its path out")
	}
	return nil
}
