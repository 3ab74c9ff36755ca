package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// hasVersionForm reports whether a name reads as "mm.c@3", whatever else may have that name.
func hasVersionForm(name string) bool {
	return engine.IsKernelFile(name) && strings.Contains(filepath.Ext(name), "@")
}

// isSavedRun is true of a damaged run too, so that its own error is the one that shows.
func isSavedRun(name string) bool {
	names, _ := runs.DefaultStore().Names() // with no store, only a file can be a run
	if slices.Contains(names, name) {
		return true
	}
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	_, err = runs.DefaultStore().Load(name)
	return err == nil
}

func (a *app) listVersions(args []string, format report.Format) error {
	if len(args) > 1 {
		return errors.New("history takes one kernel file, or else ops and cases")
	}
	file := args[0]
	history, err := tuning.ReadHistory(file)
	if len(history.Lines) == 0 && isSavedRun(file) {
		return errIsSavedRun(file)
	} else if err != nil {
		return err
	}
	for _, problem := range history.Problems {
		a.say("warning: %v", problem)
	}
	if len(history.Kernels) > 0 {
		return a.listKernelVersions(file, history, format)
	}
	path, _ := kernelname.Cut(file)
	if _, err := os.Stat(path); err != nil && len(history.Lines)+len(history.Problems) == 0 {
		return fmt.Errorf("there is no file %s, and no stored version of one", path)
	}
	return outputError(report.Versions(a.stdout, file, history, format, styleOf(a.stdout)))
}

// listKernelVersions lists the file's own versions, if it has any, and then each kernel's.
func (a *app) listKernelVersions(file string, own tuning.History, format report.Format) (err error) {
	if len(own.Lines) > 0 {
		err = joinErrors(a.printHeading(file, format), outputError(report.Versions(a.stdout, file, own, format, styleOf(a.stdout))))
	}
	for _, kernel := range own.Kernels {
		err = joinErrors(err, a.printHeading(kernel, format), a.listVersions([]string{kernel}, format))
	}
	return err
}

func (a *app) printHeading(name string, format report.Format) error {
	if format == report.JSON {
		return nil
	}
	return a.print("\n" + text.Plain(name) + "\n")
}

// showVersion gives a pipe or a file the source as it is, and a terminal inert text.
func (a *app) showVersion(cmd *cobra.Command, name string) error {
	if !hasVersionForm(name) {
		return fmt.Errorf("%[1]s is a kernel file; show prints one of its stored versions, such as %[2]s, and history lists them", name, kernelname.At(name, "best"))
	}
	if cmd.Flag("upload").Changed || cmd.Flag("format").Value.String() != string(report.Text) {
		return fmt.Errorf("--format and --upload are for saved runs, and %s is source; history FILE --format json gives its verdicts", name)
	}
	kernels := engine.KernelsOf(cmd.Context(), name)
	if _, err := os.Lstat(name); err == nil {
		kernels = []string{name}
	} else if len(kernels) > 1 {
		return fmt.Errorf("each kernel has its own versions; name one of %s", strings.Join(kernels, ", "))
	}
	source, err := sourceNamed(kernels[0])
	if err != nil {
		return err
	}
	for _, warning := range source.Warnings {
		a.say("warning: %s", warning)
	}
	if isTerminal(a.stdout) {
		source.Text = text.PlainLines(strings.ReplaceAll(source.Text, "\t", "    "))
	}
	err = a.print(source.Text)
	if len(source.Others) > 0 {
		for i, path := range source.Others {
			source.Others[i] = filepath.Base(path)
		}
		a.say("note: it is stored with its own %s, which W in the Tuning view writes out too", strings.Join(source.Others, ", "))
	}
	return err
}

// sourceNamed lets a file that really has the name win.
func sourceNamed(name string) (source tuning.StoredSource, err error) {
	if _, err := os.Lstat(name); err != nil {
		return tuning.ReadSource(name)
	}
	source.Text, err = text.ReadFile(name)
	return source, err
}

// orVersions offers a file's stored versions once its @ has been typed, and else asks the other completer.
func orVersions(other cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if !hasVersionForm(typed) {
			return other(cmd, args, typed)
		}
		file := typed[:strings.LastIndex(typed, "@")]
		history, _ := tuning.ReadHistory(file) // a shell has no place for the error
		var offers []string
		for _, v := range slices.Concat(history.Lines...) {
			offers = append(offers, file+"@"+strconv.Itoa(v.Stored))
		}
		if len(offers) > 0 {
			offers = append(offers, file+"@best")
		}
		return offer(offers, typed)
	}
}
