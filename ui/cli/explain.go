package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/ui/internal/report"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [OLD] FILE",
		Short: "Say why a kernel takes its time, or what changed",
		Long: `Check a kernel file, and print what matters to its time: the findings, its hot
lines, and figures of its machine code. With two files, race them first, and
say what changed. Either may be GITREV:path or path@3.

Exits 3 if a kernel is wrong, does not build, crashes or hangs.`,
		Example: `  tensortop explain mm.c
  tensortop explain HEAD:mm.c mm.c --code
  tensortop explain mm.cu --counters --format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("explain takes a kernel file, or an old one and a new one")
			}
			return nil
		},
		ValidArgsFunction: completeKernelFiles,
	}
	format := formatFlag(cmd, report.Text, report.JSON, report.Markdown)
	code := cmd.Flags().Bool("code", false, "print the hot loop's assembly too")
	counters := cmd.Flags().Bool("counters", false, "read a GPU's hardware counters, with Nsight Compute")
	flags := raceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags.read()
		if err != nil {
			return err
		}
		options.Counters = *counters
		explanations, err := explain(cmd.Context(), args, options)
		if len(explanations) > 0 {
			return joinErrors(outputError(report.Explanations(a.stdout, explanations, *code, *format, styleOf(a.stdout))), err)
		}
		return err
	}
	return cmd
}

func explain(ctx context.Context, files []string, options tuning.Options) (explanations []*tuning.Explanation, err error) {
	for _, name := range files {
		if !engine.IsKernelFile(name) {
			return nil, fmt.Errorf("%s is no kernel file; explain takes one in C, C++, CUDA, Metal, OpenCL, Python or Go, such as tensortop new writes", name)
		}
	}
	if len(files) == 1 {
		explanations, err = tuning.Explain(ctx, files[0], options)
	} else {
		explanations, err = tuning.ExplainChange(ctx, files[0], files[1], options)
	}
	return explanations, engineError(err)
}
