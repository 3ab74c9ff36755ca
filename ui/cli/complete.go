package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/tensor"
)

// completeCases offers ops and suites, their types after a colon, and files when none of those fits.
func completeCases(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	suites := suiteLibrary().Names()
	for _, op := range tensor.Ops() {
		if !slices.Contains(suites, op.Name) {
			offers = append(offers, cobra.CompletionWithDesc(op.Name, op.Summary))
		}
	}
	for _, name := range suites {
		offers = append(offers, cobra.CompletionWithDesc(name, "suite"))
	}
	if before := typed[:strings.LastIndex(typed, ":")+1]; before != "" {
		for _, dtype := range opTypes() {
			if _, err := suiteLibrary().Resolve(before + dtype); err == nil {
				offers = append(offers, before+dtype)
			}
		}
	}
	return offer(offers, typed)
}

// offer completes with those of the names that fit, or else with files.
func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
}

// opTypes lists each type that some built-in op takes.
func opTypes() (names []string) {
	for _, op := range tensor.Ops() {
		for _, dtype := range op.DTypes() {
			if !slices.Contains(names, string(dtype)) {
				names = append(names, string(dtype))
			}
		}
	}
	return names
}

func completeTypes(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeList(typed, opTypes())
}

// completeBackends completes the last name of a comma list. It asks the drivers
// for their devices only once a family and its colon have been typed.
func completeBackends(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	cut := strings.LastIndex(typed, ",") + 1
	names := engine.BackendNames()
	if strings.Contains(typed[cut:], ":") {
		for _, row := range engine.Devices(cmd.Context(), 0) {
			names = append(names, row.Backend)
		}
	}
	return completeList(typed, names)
}

// completeList completes the last name of a comma list.
func completeList(typed string, names []string) ([]string, cobra.ShellCompDirective) {
	cut := strings.LastIndex(typed, ",") + 1
	var offers []string
	for _, name := range names {
		if strings.HasPrefix(name, typed[cut:]) {
			offers = append(offers, typed[:cut]+name)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// completeExtension offers only the files of those kinds.
func completeExtension(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

var completeKernelFiles = completeExtension(strings.Split(strings.ReplaceAll(kernelExtensions+", .cc, .cuh, .h", ".", ""), ", ")...)

// addCompletion completes the flags of every command, and rewords cobra's completion command.
func addCompletion(root *cobra.Command) {
	byFlag := map[string]cobra.CompletionFunc{
		"backend": completeBackends, "baseline": completeRuns, "theme": completeThemes, "dtype": completeTypes,
		"input": completeExtension("npy", "npz", "safetensors"), "output": completeExtension("npy"),
	}
	for _, cmd := range append(root.Commands(), root) {
		if slices.Contains([]string{"run", "check", "watch", "compare", "explain", "tune", "show"}, cmd.Name()) {
			cmd.ValidArgsFunction = orVersions(cmd.ValidArgsFunction)
		}
		for name, complete := range byFlag {
			if _, has := cmd.GetFlagCompletionFunc(name); !has && cmd.Flags().Lookup(name) != nil {
				completeFlag(cmd, name, complete)
			}
		}
	}
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"}) // just added
	cmd.Short = "Print a script that completes commands, ops, back ends and runs"
	cmd.Long = cmd.Short + ".\nEach shell's own --help says how to install it for good."
	cmd.Example = "  source <(tensortop completion bash)\n  tensortop completion fish | source"
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		return errors.New("completion takes the name of a shell: bash, zsh, fish or powershell")
	}
}
