package cli

import "github.com/spf13/cobra"

func (a *app) rootCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tensortop [CASE or SUITE...]",
		Short: "A live terminal profiler for tensor operations",
		Args:  cobra.ArbitraryArgs,
	}
	options := runFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.run(cmd.Context(), args, options) }
	return cmd
}
