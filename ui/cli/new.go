package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

func (a *app) newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new OP FILE",
		Short: "Write a working starter kernel",
		Long: `Write a working starter kernel for an op, or for an op of your own with
"custom". A shape and a type may follow the op. The extension picks the
language: .c, .cpp, .cl, .cu, .metal, .py or .go. An existing file is never
overwritten.`,
		Example: `  tensortop new matmul mm.c
  tensortop new gelu:1e6 gelu.cl
  tensortop new matmul:f16 mm.cu
  tensortop new custom mine.cu`,
		Args: exactly(2, "an op and a file, as in: tensortop new matmul mm.c"),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			names := []string{"custom"}
			for _, op := range tensor.Ops() {
				names = append(names, op.Name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if err := tuning.WriteStarter(args[0], args[1]); err != nil {
				return engineError(err)
			}
			path := text.Plain(args[1])
			return a.print(fmt.Sprintf("Wrote %s. Next, run this and edit it in another window:\n  tensortop watch %s\n", path, text.ShellWord(path)))
		},
	}
}
