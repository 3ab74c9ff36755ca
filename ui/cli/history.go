package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/internal/casename"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/ui/internal/report"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [OP, CASE or FILE...]",
		Short: "List saved runs with their trends, or a watched file's versions",
		Example: `  tensortop history
  tensortop history matmul          only this op, at every shape
  tensortop history matmul:bf16     and only in this type
  tensortop history matmul:512 --format json
  tensortop history mm.c            the versions that watch has stored`,
		ValidArgsFunction: completeCases,
	}
	format := formatFlag(cmd, report.Text, report.JSON)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if slices.ContainsFunc(args, engine.IsKernelFile) {
			return a.listVersions(args, *format)
		}
		entries, problems := runs.DefaultStore().List()
		for _, problem := range problems {
			a.say("warning: %v", problem)
		}
		if len(args) > 0 {
			var err error
			saved := len(entries)
			if entries, err = filterEntries(entries, args); err != nil {
				return err
			}
			if saved > 0 && len(entries) == 0 && *format == report.Text {
				return a.print("No saved run has " + text.Plain(strings.Join(args, " or ")) + ". To list them all: tensortop history\n")
			}
		}
		return outputError(report.History(a.stdout, entries, *format, styleOf(a.stdout)))
	}
	return cmd
}

// filterEntries keeps the results that an argument names, and the runs that have any.
func filterEntries(entries []runs.Entry, args []string) ([]runs.Entry, error) {
	wanted := map[string]bool{}
	for _, arg := range args {
		names, err := namedBy(entries, arg)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			wanted[name] = true
		}
	}
	unwanted := func(r engine.Result) bool {
		return !slices.ContainsFunc(namesOf(r), func(name string) bool { return wanted[name] })
	}
	for _, entry := range entries {
		entry.Results = slices.DeleteFunc(entry.Results, unwanted)
	}
	return slices.DeleteFunc(entries, func(entry runs.Entry) bool { return len(entry.Results) == 0 }), nil
}

// namesOf lists what selects a result: its op, its op in its type, and its case.
func namesOf(r engine.Result) []string { return []string{r.Op, r.Op + ":" + string(r.DType), r.Case()} }

func anyResultNamed(entries []runs.Entry, name string) bool {
	return slices.ContainsFunc(entries, func(entry runs.Entry) bool {
		return slices.ContainsFunc(entry.Results, func(r engine.Result) bool { return slices.Contains(namesOf(r), name) })
	})
}

// namedBy returns names like those of [namesOf]. A user's own op is known only from the runs that hold it.
func namedBy(entries []runs.Entry, arg string) ([]string, error) {
	written := casename.Split(arg)
	isSuite := slices.ContainsFunc(suiteLibrary().Names(), func(name string) bool { return strings.EqualFold(name, written.Name) })
	// Only a kernel file's result can be of the user's own op, which wins over a suite of its name.
	isOwnOp := slices.ContainsFunc(entries, func(entry runs.Entry) bool {
		return slices.ContainsFunc(entry.Results, func(r engine.Result) bool { return r.Op == written.Name && engine.IsKernelFile(r.Backend) })
	})
	if (isOwnOp || !isSuite) && anyResultNamed(entries, arg) {
		return []string{arg}, nil
	}
	cases, err := readCases([]string{arg})
	var names []string
	for _, c := range cases {
		names = append(names, c.String())
	}
	if op, notOp := tensor.LookupOp(written.Name); notOp == nil && !isSuite && !written.HasShape {
		if !written.HasType {
			names, err = []string{op.Name}, nil
		} else if err == nil {
			names = []string{op.Name + ":" + string(cases[0].DType())}
		}
	}
	isRun := slices.ContainsFunc(entries, func(entry runs.Entry) bool { return entry.Name == arg })
	if isRun && !slices.ContainsFunc(names, func(name string) bool { return anyResultNamed(entries, name) }) {
		return nil, errIsSavedRun(arg)
	}
	return names, err
}

func errIsSavedRun(name string) error {
	return fmt.Errorf("%s is a saved run; tensortop show prints one, and history takes ops and cases", name)
}

func (a *app) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show RUN or FILE@N",
		Short: "Print a saved run or a stored version, or upload a run",
		Long: `Print a saved run in any format, or upload it.
RUN is a name that history lists, or a path that ends in .json.

FILE@3 or FILE@best prints the source of a version that watch has stored.`,
		Example: `  tensortop show before
  tensortop show results.json --format markdown
  tensortop show before --upload https://example.com/runs
  tensortop show mm.c@best > best.c`,
		Args:              exactly(1, "the name of one saved run or stored version (tensortop history lists them)"),
		ValidArgsFunction: completeRuns,
	}
	format, upload := formatFlag(cmd, report.Formats()...), uploadFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if engine.IsKernelFile(args[0]) && !isSavedRun(args[0]) {
			return a.showVersion(cmd, args[0])
		}
		uploader, err := a.uploader(upload)
		if err != nil {
			return err
		}
		run, err := loadRun(args[0])
		if err != nil {
			return err
		}
		// A reader that stops early, such as head, ends this process; the upload goes first.
		if uploader != nil {
			err = a.send(cmd.Context(), uploader, run, args[0])
		}
		return joinErrors(err, outputError(report.Run(a.stdout, run, *format, styleOf(a.stdout))))
	}
	return cmd
}

// compareRuns compares two saved runs. If nothing is comparable, the
// comparisons say why, and come with an error that is bad input.
func compareRuns(oldName, newName string, threshold float64) ([]engine.Comparison, error) {
	before, err := loadRun(oldName)
	if err != nil {
		return nil, err
	}
	after, err := loadRun(newName)
	if err != nil {
		return nil, err
	}
	comparisons, err := runs.Compare(before, after, threshold)
	for i := range comparisons {
		comparisons[i].Old, comparisons[i].New = oldName, newName
	}
	return comparisons, err
}

// loadRun does not call a file damaged that was never meant as a run, such as source in another language.
func loadRun(name string) (*runs.Run, error) {
	run, err := runs.DefaultStore().Load(name)
	if extension := strings.ToLower(filepath.Ext(name)); err != nil && extension != "" && extension != ".json" {
		if info, statErr := os.Stat(name); statErr == nil && info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is no kernel file (%s) and no saved run (.json)", name, kernelExtensions)
		}
	}
	return run, err
}

// completeRuns offers the saved runs' names, and files when none of those fits.
func completeRuns(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, _ := runs.DefaultStore().Names() // a shell has no place for the error
	return offer(names, typed)
}
