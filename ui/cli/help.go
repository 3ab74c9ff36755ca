package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// The help lists commands in the order of their table.
func init() { cobra.EnableCommandSorting = false }

const about = `A live terminal profiler for tensor operations. Every figure comes from a
kernel whose output was checked first.

With no command it opens the dashboard. When stdout is no terminal, or with a
flag such as --format or --save, it acts as "tensortop run".

A case is an op, or op:shape, such as matmul:512 or gelu:1e6. "tensortop ops"
lists the ops and the suites.`

const examples = `  tensortop                               the dashboard, on a few light cases
  tensortop matmul:512 gelu:1e6 -b all    these two, on every back end
  tensortop run --save before             measure the default suite, and keep it
  tensortop new matmul mm.c               start a kernel of your own,
  tensortop watch mm.c                    and race each save against the last`

// addHelp sets the root command's help text, and fits every command's help in 80 columns.
func (a *app) addHelp(root *cobra.Command) {
	root.Long, root.Example, root.ValidArgsFunction, root.Args = about, examples, completeCases, mistypedCommand
	narrower := strings.NewReplacer(".FlagUsages ", ".FlagUsagesWrapped 81 ", "more information about", "more about")
	root.SetUsageTemplate(narrower.Replace(root.UsageTemplate()))
	root.AddCommand(&cobra.Command{
		Use: "man", Short: "Print the manual page", Hidden: true, Args: exactly(0, "no arguments"),
		RunE: func(*cobra.Command, []string) error { return a.print(manPage(root)) },
	})
}

// idleFlags has, by command, the flags that it accepts but that do nothing there. The dashboard
// never stops sampling, and hands the flags of a report on to run.
var idleFlags = map[string][]string{
	"tensortop":     slices.Concat(reportFlags, []string{"iters", "min-time", "max-time"}),
	"tensortop run": {"window"},
}

// hideIdleFlags keeps what does not bear on a command out of its help, the manual page and completions.
func hideIdleFlags(cmd *cobra.Command) {
	for _, name := range idleFlags[cmd.CommandPath()] {
		cmd.Flags().Lookup(name).Hidden = true
	}
	if !readsConfig(cmd) {
		// All commands share the root's flag, so this one needs a copy to hide.
		own := *cmd.Root().PersistentFlags().Lookup("config")
		own.Hidden = true
		cmd.Flags().AddFlag(&own)
	}
	for _, below := range cmd.Commands() {
		hideIdleFlags(below)
	}
}

// mistypedCommand catches a first argument that is nearer to a command than to any op or suite.
func mistypedCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.ContainsAny(args[0], ":.") {
		return nil
	}
	if _, err := readCases(args[:1]); err == nil {
		return nil
	}
	commands, others := []string{"--version"}, suiteLibrary().Names()
	for _, cmd := range root.Commands() {
		if !cmd.Hidden {
			commands = append(commands, cmd.Name())
		}
	}
	for _, op := range tensor.Ops() {
		others = append(others, op.Name)
	}
	if _, err := tensor.ParseShape(args[0]); err == nil {
		return nil
	}
	if nearest := text.Suggest(args[0], slices.Concat(others, commands)); slices.Contains(commands, nearest) {
		return fmt.Errorf("unknown command, op or suite %q; did you mean %s? (tensortop --help lists the commands)", text.Clip(args[0]), nearest)
	}
	return nil
}

// manPage writes the help of every command as one page of roff.
func manPage(root *cobra.Command) string {
	var page strings.Builder
	escape := func(s string) string {
		return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n\n", "\n.sp\n\\&", "\n", "\n\\&").Replace(strings.TrimRight(s, "\n")) + "\n"
	}
	describe := func(cmd *cobra.Command) {
		if cmd.Long != "" {
			page.WriteString(escape(cmd.Long))
		} else {
			page.WriteString(escape(cmd.Short + "."))
		}
		if cmd.Example != "" {
			page.WriteString(".PP\n.nf\n" + escape(cmd.Example) + ".fi\n")
		}
		for line := range strings.Lines(cmd.LocalFlags().FlagUsages()) {
			name, usage, _ := strings.Cut(strings.TrimSpace(line), "  ")
			page.WriteString(".TP\n.B " + escape(name) + escape(strings.TrimSpace(usage)))
		}
	}
	fmt.Fprintf(&page, ".TH TENSORTOP 1 \"\" \"tensortop %s\"\n.nh\n.ad l\n.SH NAME\ntensortop \\- a live terminal profiler for tensor operations\n", engine.Version())
	page.WriteString(".SH SYNOPSIS\n" + escape(root.UseLine()) + ".br\n" + escape("tensortop COMMAND [arguments] [flags]") + ".SH DESCRIPTION\n")
	describe(root)
	page.WriteString(".SH COMMANDS\n")
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			page.WriteString(".SS " + escape(cmd.UseLine()))
			describe(cmd)
		}
	}
	page.WriteString(".SH EXIT STATUS\n")
	for _, exit := range exitCodes {
		fmt.Fprintf(&page, ".TP\n%d\n%s", exit.code, escape(exit.meaning))
	}
	page.WriteString(".SH ENVIRONMENT\n")
	for _, variable := range environment {
		page.WriteString(".TP\n.B " + escape(variable.name) + escape(variable.meaning))
	}
	return page.String()
}

var exitCodes = []struct {
	code    int
	meaning string
}{
	{exitOK, "Fine, or unsure, or unsupported."},
	{exitRegression, "A regression."},
	{exitBadInput, "Bad arguments or input."},
	{exitFailed, "A kernel was wrong, did not build, crashed or hung; or a save or an upload failed."},
	{exitInternal, "A fault in tensortop."},
	{exitInterrupted, "Interrupted."},
}

var environment = []struct{ name, meaning string }{
	{tokenVariable, "The bearer token for --upload."},
	{"XDG_DATA_HOME", "Saved runs are in tensortop/runs below it, and the versions of watched files in tensortop/versions."},
	{"XDG_CONFIG_HOME", "Settings, themes and suites are in tensortop below it."},
	{"CC, CXX", "The compilers of .c and .cpp kernel files."},
	{"NO_COLOR", "Turns colour off."},
}
