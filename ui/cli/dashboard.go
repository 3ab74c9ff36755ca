package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/ui"
)

// firstCases are light, and one of each family.
var firstCases = []string{"matmul:256", "gelu:1e6", "reduce-sum-1:256x128x32", "reduce-argmin-1:256x128x32", "rand-normal:512x512", "softmax:512x512"}

func (a *app) rootCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tensortop [CASE or SUITE...]",
		Short: "A live terminal profiler for tensor operations",
		Args:  cobra.ArbitraryArgs,
	}
	options, look := runFlags(cmd), dashboardFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !a.hasDashboard() || asksForReport(cmd) {
			return a.run(cmd.Context(), args, options)
		}
		uiOptions, err := look.options()
		if err != nil {
			return err
		}
		if len(args) == 0 {
			args = firstCases
		}
		cases, err := readCases(args)
		if err != nil {
			return err
		}
		monitor, err := engine.NewMonitor(cases, *options.config)
		if err != nil {
			return err
		}
		defer monitor.Close()
		return showDashboard(cmd.Context(), monitor, uiOptions)
	}
	return cmd
}

func (a *app) hasDashboard() bool { return isTerminal(a.stdout) && ui.Available() }

// dashboardLook is what the flags of every command with a dashboard set.
type dashboardLook struct {
	ascii bool
}

func dashboardFlags(cmd *cobra.Command) *dashboardLook {
	look := &dashboardLook{}
	cmd.Flags().BoolVar(&look.ascii, "ascii", false, "draw the dashboard with ASCII alone")
	return look
}

func (look *dashboardLook) options() (ui.Options, error) {
	return ui.Options{ASCII: look.ascii, Suites: suiteLibrary()}, nil
}

// showDashboard gives the end of the dashboard its exit code.
func showDashboard(ctx context.Context, monitor *engine.Monitor, options ui.Options) error {
	err := ui.Run(ctx, monitor, options)
	if errors.Is(err, context.Canceled) {
		return exitWith(exitInterrupted, nil)
	}
	return err
}
