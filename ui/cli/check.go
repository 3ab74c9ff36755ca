package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// lightBytes keeps a check of every op down to seconds.
const lightBytes = 16 << 20

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [CASE, SUITE or FILE...]",
		Short: "Check correctness alone, on awkward shapes and values too",
		Long: `Check outputs against the float64 reference, without timing: each case itself,
then its op's ragged shapes and edge values, with every buffer against a
protected page. With no arguments it checks every op.

With no NVIDIA card, or with --arch, a CUDA file is built and its launches are
checked, but it is not run.`,
		Example: `  tensortop check --backend all
  tensortop check matmul:1000x3x77
  tensortop check --dtype f16,bf16
  tensortop check mm.c --shape 129
  tensortop check mm.cu --arch sm_80
  tensortop check kernels.toml --format markdown`,
		ValidArgsFunction: completeCases,
	}
	format, shapes, dtypes := formatFlag(cmd, report.Text, report.JSON, report.Markdown), shapeFlag(cmd), dtypeFlag(cmd)
	strict := strictFlag(cmd, "a caveat")
	config := samplingFlags(cmd, "backend", "timeout", "threads", "seed")
	arch := cmd.Flags().String("arch", "", "build CUDA files for this `architecture`, such as sm_90, and do not run them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := nvflags.ParseArchitecture(*arch); err != nil && cmd.Flags().Changed("arch") {
			return fmt.Errorf("--arch: %w", err)
		}
		open := func(ctx context.Context, name string, shapes []tensor.Shape, config engine.Config) ([]engine.Job, io.Closer, error) {
			return engine.OpenKernelFileToCheck(ctx, name, shapes, config, *arch)
		}
		if len(args) == 0 {
			var err error
			if args, err = a.everyOp(*shapes, *dtypes); err != nil {
				return err
			}
			*shapes = nil
		}
		work, err := a.readWorkload(cmd.Context(), open, args, *shapes, *dtypes, *config)
		if err != nil {
			return err
		}
		defer work.close()
		return a.check(cmd.Context(), work, *config, *format, *strict)
	}
	return cmd
}

// everyOp writes out a case of each op that has one of the types, at the shapes or else at a small one.
func (a *app) everyOp(shapes []string, dtypes dtypeList) ([]string, error) {
	if _, err := readShapes(shapes); err != nil {
		return nil, err
	}
	var cases, lacking []string
	for _, op := range tensor.Ops() {
		if len(dtypes) > 0 && !slices.ContainsFunc(op.DTypes(), func(d tensor.DType) bool { return slices.Contains(dtypes, d) }) {
			lacking = append(lacking, op.Name)
			continue
		}
		if len(shapes) == 0 {
			cases = append(cases, lightCase(op).String())
		}
		for _, shape := range shapes {
			cases = append(cases, op.Name+":"+shape)
		}
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("--dtype %s: no built-in op has such a form (tensortop ops lists their types)", &dtypes)
	}
	if len(lacking) > 0 {
		a.say("note: left out, having no %s form: %s", text.Join(dtypes, " or "), strings.Join(lacking, ", "))
	}
	return cases, nil
}

func lightCase(op *tensor.Op) tensor.Case {
	c, err := tensor.NewCase(op, nil)
	for err == nil && c.Footprint() > lightBytes {
		c, err = engine.Resize(c, false)
	}
	return c
}

func (a *app) check(ctx context.Context, work *workload, config engine.Config, format report.Format, strict bool) error {
	list := report.NewCheckList(a.stdout, work.jobs, format, styleOf(a.stdout))
	var verdict error
	add := func(r engine.CheckResult) {
		list.Add(r)
		if r.Status == engine.Wrong || r.Status == engine.Failed || strict && len(r.Caveats) > 0 {
			verdict = exitWith(exitFailed, nil)
		}
	}
	for _, r := range work.unbuilt {
		add(engine.CheckResult{Backend: r.Backend, Status: r.Status, Errors: []string{r.Error}, Warnings: []string{}, Caveats: []string{}})
	}
	err := engine.Check(ctx, work.jobs, config, add)
	if err != nil && ctx.Err() == nil {
		return joinErrors(verdict, engineError(err))
	}
	return joinErrors(verdict, outputError(list.Close()), err)
}
