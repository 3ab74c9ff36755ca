package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/engine/suites"
	"github.com/tensortop/tensortop/ui/report"
)

// runOptions is what the flags of run set.
type runOptions struct {
	config      *engine.Config
	format      *report.Format
	shapes      *[]string
	label, save string
	force       bool
	upload      *uploadOptions
}

// runFlags gives a command all the flags of run.
func runFlags(cmd *cobra.Command) *runOptions {
	o := &runOptions{format: formatFlag(cmd, report.Formats()...), shapes: shapeFlag(cmd)}
	cmd.Flags().StringVar(&o.label, "label", "", "`text` to keep with the run")
	o.config = samplingFlags(cmd)
	return o
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "run [CASE, SUITE or FILE...]", Short: "Measure, and print the figures"}
	options := runFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), args, options) }
	return cmd
}

func (a *app) run(ctx context.Context, args []string, o *runOptions) error {
	if len(args) == 0 {
		args = []string{suites.Default}
	}
	jobs, err := readJobs(ctx, args)
	if err != nil {
		return err
	}
	results, err := engine.Run(ctx, jobs, *o.config, nil)
	if len(results) > 0 {
		if err := report.Run(a.stdout, runs.New(results, *o.config, o.label), *o.format, styleOf(a.stdout)); err != nil {
			return printed(err)
		}
	}
	for _, r := range results {
		if err == nil && (r.Status == engine.Wrong || r.Status == engine.Failed) {
			return exitWith(exitFailed, nil)
		}
	}
	return failure(err)
}
