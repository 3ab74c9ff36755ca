package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// raceOptions is what the flags of compare, tune and watch set.
type raceOptions struct {
	threshold percent
	shapes    *[]string
	config    *engine.Config
}

// raceFlags gives a command the flags of a race, and the extra sampling flags that are named.
func raceFlags(cmd *cobra.Command, extra ...string) *raceOptions {
	o := &raceOptions{threshold: percent(tuning.DefaultOptions().Threshold)}
	cmd.Flags().Var(&o.threshold, "threshold", "the smallest change that counts")
	o.shapes = shapeFlag(cmd)
	o.config = samplingFlags(cmd, append(extra, "backend", "warmup", "min-time", "max-time", "calls", "timeout", "cold", "threads", "seed")...)
	cmd.Flag("min-time").Usage = "race at least this long, so that rare slow calls show"
	cmd.Flag("max-time").Usage = "end a race that is still unsure"
	cmd.Flag("backend").Usage = "the `device` for a .cl, .cu, .metal or .py file, such as opencl:1"
	return o
}

func (o *raceOptions) read() (tuning.Options, error) {
	shapes, err := readShapes(*o.shapes)
	return tuning.Options{Config: *o.config, Shapes: shapes, Threshold: float64(o.threshold)}, err
}

// percent is a flag that holds a share.
type percent float64

func (*percent) Type() string { return "percent" }

func (p *percent) String() string { return strconv.FormatFloat(100*float64(*p), 'g', 6, 64) + "%" }

func (p *percent) Set(s string) error {
	number, signed := strings.CutSuffix(strings.TrimSpace(s), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || !(value > 0 && value <= 10_000):
		return errors.New("expected a percentage above 0, such as 1% or 2.5%")
	case !signed && value < 1:
		return fmt.Errorf("it could be a share or a percentage; write %.6g%% or %.6g%%", 100*value, value)
	}
	*p = percent(value / 100)
	return nil
}

func (a *app) compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare {OLD NEW | --base REV [PATH...]}",
		Short: "Race two kernel files or all that changed, or compare two runs",
		Long: `Race two kernel files: both are checked, then timed in pairs until the
verdict is sure. Either may be GITREV:path, or a version that watch has stored.
Kernel sections are paired by name, and FILE#NAME is one section or function.
Given two saved runs, it compares their recorded times instead.

With --base REV, the arguments are folders or files. Each kernel under them that
differs from the merge base with REV, in any file that it depends on, races its
old version. It exits 2 if one cannot run here, as when its device is missing.

Exits 1 on a regression, and 3 if a kernel is wrong, does not build, crashes
or hangs. --strict also exits 3 on a caveat (a failure on other inputs or
shapes), worse accuracy, or a change to the gate: the kernel's own checks, such
as its tolerance, require, shapes or reference.`,
		Example: `  tensortop compare naive.c tiled.c
  tensortop compare HEAD:mm.c mm.c --threshold 3%
  tensortop compare mm.c@best mm.c
  tensortop compare mm.c#naive mm.c#tiled
  tensortop compare main:mm.cl mm.cl --shape 512 --shape 1024 --format markdown
  tensortop compare --base main kernels/ --strict --format markdown
  tensortop compare before after`,
		ValidArgsFunction: completeRuns,
	}
	format, flags := formatFlag(cmd, report.Text, report.JSON, report.CSV, report.Markdown), raceFlags(cmd)
	strict := strictFlag(cmd, "a caveat, worse accuracy, or a changed gate")
	var base nonEmpty
	cmd.Flags().Var(&base, "base", "race each changed kernel against the merge base with `REV`")
	completeFlag(cmd, "base", cobra.NoFileCompletions)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if base != "" {
			return nil
		}
		return exactly(2, "two kernel files, or two saved runs, or --base and some paths")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags.read()
		if err != nil {
			return err
		}
		if base != "" {
			return a.compareBase(cmd.Context(), string(base), args, options, *format, *strict)
		}
		comparisons, err := a.compare(cmd.Context(), args[0], args[1], options)
		if len(comparisons) > 0 {
			if err := report.Comparisons(a.stdout, comparisons, *format, styleOf(a.stdout)); err != nil {
				return outputError(err)
			}
		}
		if err != nil {
			return err
		}
		for _, c := range comparisons {
			if c.Verdict == engine.VerdictUnsure && *format != report.Text {
				a.say("warning: unsure of %s on %s", c.Case, c.Backend)
			}
		}
		if err := strictExit(comparisons); *strict && err != nil {
			return err
		}
		return comparisonsExit(comparisons)
	}
	return cmd
}

func (a *app) compare(ctx context.Context, oldName, newName string, options tuning.Options) ([]engine.Comparison, error) {
	isFile := func(name string) bool {
		return engine.IsKernelFile(name) && (!hasVersionForm(name) || !isSavedRun(name))
	}
	switch oldIsFile, newIsFile := isFile(oldName), isFile(newName); {
	case oldIsFile != newIsFile:
		return nil, fmt.Errorf("only one of %s and %s is a kernel file; give two kernel files, or two saved runs", oldName, newName)
	case !newIsFile && len(options.Shapes) > 0:
		return nil, errors.New("--shape is for kernel files; saved runs are compared at the shapes that they have")
	case !newIsFile:
		return compareRuns(oldName, newName, options.Threshold)
	}
	if isTerminal(a.stderr) {
		a.say("racing %s against %s...", newName, oldName)
	}
	return tuning.Compare(ctx, oldName, newName, options)
}

// strictExit is the error, if any, under --strict.
func strictExit(comparisons []engine.Comparison) error {
	switch {
	case slices.ContainsFunc(comparisons, func(c engine.Comparison) bool { return len(c.GateChanges) > 0 }):
		return exitWith(exitFailed, errors.New("--strict: the gate itself changed"))
	case slices.ContainsFunc(comparisons, func(c engine.Comparison) bool { return len(c.Caveats) > 0 || c.Accuracy == engine.AccuracyWorse }):
		return exitWith(exitFailed, errors.New("--strict: the new side has a caveat, or worse accuracy"))
	}
	return nil
}

// verdictExit is the error, if any, for a side that is broken or slower.
func verdictExit(comparisons []engine.Comparison) error {
	switch {
	case slices.ContainsFunc(comparisons, engine.Comparison.Broken):
		return exitWith(exitFailed, nil)
	case slices.ContainsFunc(comparisons, engine.Comparison.Regression):
		return exitWith(exitRegression, nil)
	}
	return nil
}

func comparisonsExit(comparisons []engine.Comparison) error {
	if err := verdictExit(comparisons); err != nil {
		return err
	}
	if !slices.ContainsFunc(comparisons, func(c engine.Comparison) bool { return c.Verdict != engine.VerdictIncomparable }) {
		return errors.New("there is no case that both can run, so nothing was compared")
	}
	return nil
}
