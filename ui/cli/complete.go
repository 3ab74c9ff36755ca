package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/tensor"
)

// completeCases offers ops and suites, and files when none of those fits.
func completeCases(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	for _, op := range tensor.Ops() {
		offers = append(offers, cobra.CompletionWithDesc(op.Name, op.Summary))
	}
	for _, name := range suiteLibrary().Names() {
		offers = append(offers, cobra.CompletionWithDesc(name, "suite"))
	}
	return slices.DeleteFunc(offers, func(offer string) bool { return !strings.HasPrefix(offer, typed) }), cobra.ShellCompDirectiveDefault
}
