package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
	"github.com/tensortop/tensortop/ui/internal/report"
)

func (a *app) tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune FILE",
		Short: "Race a kernel file's tune values, and name the best",
		Long: `Build every combination of the file's tune values, such as

  // tensortop: tune TILE = 8, 16, 32

Those that fail, are wrong or break a require are skipped, with the reason. The
rest are ranked, and the winner is confirmed against the default on fresh
pairs. Ctrl+C prints the ranking so far. The file is never written.`,
		Example: `  tensortop tune mm.c
  tensortop tune mm.cl --shape 1024 --format json`,
		Args:              exactly(1, "one kernel file"),
		ValidArgsFunction: completeKernelFiles,
	}
	format, flags := formatFlag(cmd, report.Text, report.JSON, report.Markdown), raceFlags(cmd)
	strict := strictFlag(cmd, "a caveat of the best, or worse accuracy than the default")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags.read()
		if err != nil {
			return err
		}
		return a.tuneEach(cmd.Context(), args[0], func(name string) error { return a.tune(cmd.Context(), name, options, *format, *strict) })
	}
	return cmd
}

// tuneEach tunes those of a file's kernels that have tune lines. One that fails stops no other.
func (a *app) tuneEach(ctx context.Context, file string, tune func(name string) error) error {
	names := engine.KernelsOf(ctx, file)
	var errs, untuned []error
	for _, name := range names {
		err := tune(name)
		if errors.Is(err, tuning.ErrNothingToTune) {
			untuned = append(untuned, err)
			continue
		}
		if errs = append(errs, err); len(names) == 1 || ctx.Err() != nil {
			return err
		}
	}
	if errs == nil {
		return untuned[0]
	}
	if untuned != nil {
		a.say("note: left out %s with no tune line", units.Plural(len(untuned), "kernel"))
	}
	return joinErrors(errs...)
}

func (a *app) tune(ctx context.Context, name string, options tuning.Options, format report.Format, strict bool) error {
	line := newStatusLine(a.stderr)
	ranking, err := tuning.Tune(ctx, name, options, a.tuneProgress(&line))
	line.clear()
	if err != nil && !ranking.Interrupted {
		return engineError(err)
	}
	if err := report.Ranking(a.stdout, ranking, format, styleOf(a.stdout)); err != nil {
		return outputError(err)
	}
	if ranking.Interrupted {
		return err
	}
	if strict && (len(ranking.Caveats) > 0 || ranking.LessAccurate) {
		return exitWith(exitFailed, fmt.Errorf("--strict: %s has a caveat, or worse accuracy than the default", ranking.Best))
	}
	if ranking.Best != nil {
		return nil
	}
	broken := slices.IndexFunc(ranking.Candidates, func(c tuning.Candidate) bool { return c.Status != engine.Unsupported })
	if broken < 0 {
		return errors.New("no combination can run at this shape; try another --shape")
	}
	if format != report.Text {
		return exitWith(exitFailed, fmt.Errorf("no combination ran; the reasons are in the %s output", format))
	}
	c := ranking.Candidates[broken]
	return exitWith(exitFailed, fmt.Errorf("no combination ran. With %s:\n%s", c.Values, c.Error))
}

// tuneProgress rewrites one line on a terminal, and elsewhere writes a line for each stage.
func (a *app) tuneProgress(line *statusLine) func(tuning.Progress) {
	announced := map[string]bool{}
	return func(p tuning.Progress) {
		if line.width() > 0 {
			status := fmt.Sprintf("%s %d/%d", p.Stage, p.Done, p.Total)
			if p.Leader != nil {
				status += ", fastest so far: " + p.Leader.String()
			}
			line.draw(text.Plain(status))
		} else if !announced[p.Stage] {
			a.say("%s: %d to go", p.Stage, p.Total)
		}
		announced[p.Stage] = true
	}
}
