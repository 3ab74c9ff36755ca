package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/engine/suites"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// runOptions is what the flags of run set.
type runOptions struct {
	config       *engine.Config
	format       *report.Format
	shapes       *[]string
	dtypes       *dtypeList
	upload       *uploadOptions
	inputs       []string
	output       string
	label, save  string
	force, sweep bool
	strict       *bool
}

// reportFlags are those of run that mean nothing to a dashboard.
var reportFlags = []string{"format", "shape", "sweep", "save", "force", "upload", "token-file", "input", "output", "strict"}

// asksForReport reports whether a flag was given that only run can honour.
func asksForReport(cmd *cobra.Command) bool {
	return slices.ContainsFunc(reportFlags, cmd.Flags().Changed)
}

// runFlags gives a command all the flags of run.
func runFlags(cmd *cobra.Command) *runOptions {
	o, flags := &runOptions{format: formatFlag(cmd, report.Formats()...), shapes: shapeFlag(cmd), dtypes: dtypeFlag(cmd)}, cmd.Flags()
	flags.BoolVar(&o.sweep, "sweep", false, "walk an op's or a file's sizes; say where the GPU overtakes")
	flags.Var((*nonEmpty)(&o.save), "save", "keep the run under this `name`, or at a .json path")
	flags.BoolVar(&o.force, "force", false, "let --save replace a run of the same name")
	flags.StringVar(&o.label, "label", "", "`text` to keep with a saved run")
	o.upload = uploadFlags(cmd)
	flags.StringArrayVar(&o.inputs, "input", nil, "a .npy `file`, or x.npz:NAME or x.safetensors:NAME, per input")
	flags.Var((*nonEmpty)(&o.output), "output", "write the one back end's result to this .npy `file`")
	o.strict = strictFlag(cmd, "a caveat")
	o.config = samplingFlags(cmd)
	return o
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [CASE, SUITE or FILE...]",
		Short: "Measure, and print the figures",
		Long: `Check each case's output, measure it, and print the figures with CPU-or-GPU
advice. With no arguments it runs the suite "paths". Ctrl+C prints and saves
what has been measured.`,
		Example: `  tensortop run matmul:512 gelu:1e6
  tensortop run reduce --backend all --format markdown
  tensortop run llm --dtype f16,bf16
  tensortop run matmul:bf16 --sweep
  tensortop run mm.cu --sweep --backend cublas
  tensortop run --save before --label "ahead of the upgrade"
  tensortop run mm.c --shape 256 --backend cpu
  tensortop run gelu --input x.npy --output y.npy --backend cpu`,
		ValidArgsFunction: completeCases,
	}
	options := runFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), args, options) }
	return cmd
}

func (a *app) run(ctx context.Context, args []string, o *runOptions) error {
	if len(args) == 0 {
		args = []string{suites.Default}
	}
	work, err := a.readWorkload(ctx, engine.OpenKernelFile, args, *o.shapes, *o.dtypes, *o.config)
	if err != nil {
		return err
	}
	defer work.close()
	if len(work.jobs) > 0 {
		shapeGiven := len(*o.shapes) > 0 || slices.ContainsFunc(args, hasShape)
		work.jobs, err = a.applyOneOpFlags(ctx, work.jobs, o, shapeGiven)
		if err != nil {
			return err
		}
	}
	saver, err := a.newSaver(o)
	if err != nil {
		return err
	}
	meter := newProgressMeter(a.stderr)
	results, runErr := engine.Run(ctx, work.jobs, *o.config, meter.show)
	meter.line.clear()
	if len(results) == 0 && runErr != nil && ctx.Err() == nil {
		return engineError(runErr)
	}
	run := runs.New(slices.Concat(work.unbuilt, results), *o.config, o.label)
	run.Interrupted, run.Config.Inputs = ctx.Err() != nil, append(run.Config.Inputs, o.inputs...)
	if o.sweep {
		run.Crossover = new(engine.FindCrossover(run.Recommendations))
	}
	return a.saveAndPrint(ctx, run, o, saver, engineError(runErr))
}

// applyOneOpFlags applies --sweep, --input and --output, each of which is for one op.
func (a *app) applyOneOpFlags(ctx context.Context, jobs []engine.Job, o *runOptions, shapeGiven bool) (_ []engine.Job, err error) {
	job, ownData := jobs[0], len(o.inputs) > 0 || o.output != ""
	// The data gives the shape, which replaces all of a kernel file's shapes.
	single := len(jobs) == 1 || len(o.inputs) > 0 && !shapeGiven && job.Contender != nil && job.Contender == jobs[len(jobs)-1].Contender
	otherCase := func(j engine.Job) bool {
		return j.Contender != nil || j.Case.Op.Name != job.Case.Op.Name || !slices.Equal(j.Case.Shape, job.Case.Shape)
	}
	severalTypes := !single && !slices.ContainsFunc(jobs, otherCase)
	switch {
	case o.sweep && ownData:
		return nil, errors.New("--sweep changes the shape, so it cannot go with --input or --output")
	case severalTypes && (o.sweep || o.output != ""):
		return nil, fmt.Errorf("--sweep and --output take one type, not %d; run each type by itself", len(jobs))
	case o.sweep:
		return sweepJobs(jobs, shapeGiven)
	case !ownData:
		return jobs, nil
	case single:
		jobs = jobs[:1]
	case !severalTypes:
		return nil, fmt.Errorf("--input and --output take one case, not %d; name one, as in: tensortop run gelu --input x.npy", len(jobs))
	}
	for i := 0; i < len(jobs) && len(o.inputs) > 0; i++ {
		if jobs[i], err = a.withInputs(jobs[i], o.inputs, shapeGiven); err != nil {
			return nil, err
		}
	}
	if o.output != "" {
		jobs[0], err = jobs[0].WithOutput(ctx, o.output, *o.config)
	}
	return jobs, engineError(err)
}

func (a *app) withInputs(job engine.Job, inputs []string, shapeGiven bool) (engine.Job, error) {
	onData, notes, err := job.WithInputs(inputs)
	if err != nil {
		return job, err
	}
	if shapeGiven && !slices.Equal(onData.Case.Shape, job.Case.Shape) {
		return job, fmt.Errorf("the data makes it %s, not %s; leave the shape out", onData.Case, job.Case)
	}
	for _, note := range notes {
		a.say("note: %s", text.Plain(note))
	}
	return onData, nil
}

// saveAndPrint saves first: a reader that stops early, such as head, ends this process.
func (a *app) saveAndPrint(ctx context.Context, run *runs.Run, o *runOptions, saver *saver, runErr error) error {
	path, saveErr := saver.save(run)
	printErr := outputError(report.Run(a.stdout, run, *o.format, styleOf(a.stdout)))
	if path != "" {
		a.say("Saved %s", text.Plain(path))
	}
	return joinErrors(a.failedResults(run, o), saveErr, printErr, saver.upload(ctx, run, path), missingOutput(run, o.output), runErr)
}

// missingOutput keeps a script from reading an older file as this run's output.
func missingOutput(run *runs.Run, output string) error {
	if output == "" || !run.Interrupted && slices.ContainsFunc(run.Results, func(r engine.Result) bool { return r.Status.Measured() }) {
		return nil
	}
	return fmt.Errorf("%s was not written, as there is no checked result", text.Plain(output))
}

// failedResults returns the error of a run in which a kernel was wrong or failed or, under --strict, has a caveat.
func (a *app) failedResults(run *runs.Run, o *runOptions) (err error) {
	for _, r := range run.Results {
		if r.Status == engine.Wrong || r.Status == engine.Failed {
			err = exitWith(exitFailed, nil)
			switch subject := text.Plain(report.Subject(r)); {
			case *o.format != report.Text && isBuildError(r):
				a.say("%s: %s; the reason is in the %s output", subject, r.Status, *o.format)
			// A table shows it already, on the screen or in the same log.
			case *o.format != report.Text || !isTerminal(a.stdout) && !sameFile(a.stdout, a.stderr):
				a.say("%s: %s: %s", subject, r.Status, r.Error)
			}
		}
		if *o.strict && len(r.Caveats) > 0 {
			err = exitWith(exitFailed, nil)
			a.say("%s: fails --strict: %s", text.Plain(report.Subject(r)), text.Plain(strings.Join(r.Caveats, "; ")))
		}
	}
	return err
}

// isBuildError reports whether a result failed before it had a case, or with the many lines of a device's compiler.
func isBuildError(r engine.Result) bool { return len(r.Shape) == 0 || strings.Contains(r.Error, "\n") }
