// Package cli is tensortop's commands and flags. [Main] is the whole program,
// as a function of its arguments and its two output streams.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// app holds a command's output streams. Results go to stdout, progress and errors to stderr.
type app struct {
	stdout, stderr io.Writer
}

// commands lists the subcommands, in the order of the help.
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.runCommand(),
		a.checkCommand(),
		a.watchCommand(),
		a.compareCommand(),
		a.explainCommand(),
		a.tuneCommand(),
		a.newCommand(),
		a.historyCommand(),
		a.showCommand(),
		a.devicesCommand(),
		a.opsCommand(),
		a.themesCommand(),
		a.demoCommand(),
	}
}

// Main runs one command line, without the program's name, and returns the exit
// code. Ending the context interrupts it. The program must have called
// [engine.ServeWorker].
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a := &app{stdout: stopAtBrokenPipe(stdout, stop), stderr: stopAtBrokenPipe(stderr, stop)}
	return a.execute(ctx, func() error {
		root := a.commandTree()
		root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
		return root.ExecuteContext(ctx)
	})
}

// execute turns the outcome of the work, a panic included, into a message and an exit code.
func (a *app) execute(ctx context.Context, work func() error) (code int) {
	defer func() {
		if cause := recover(); cause != nil {
			code = a.finish(ctx, internalError(fmt.Sprintf("%v\n\n%s", cause, debug.Stack())))
		}
	}()
	return a.finish(ctx, work())
}

func (a *app) commandTree() *cobra.Command {
	root := a.rootCommand()
	root.Version = engine.Version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("tensortop {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlag)
	root.AddCommand(a.commands()...)
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		addPythonFlag(cmd)
	}
	a.addHelp(root)
	addCompletion(root)
	hideIdleFlags(root)
	return root
}

// say writes a line of progress or a warning to stderr, as inert text.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, text.PlainLines(fmt.Sprintf(format, args...)))
}

// print writes a result to stdout.
func (a *app) print(result string) error {
	_, err := io.WriteString(a.stdout, result)
	return outputError(err)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(interface{ Fd() uintptr })
	return ok && term.IsTerminal(f.Fd())
}

// styleOf gives a terminal its own width and colour, and anything else 80 plain columns.
func styleOf(w io.Writer) report.Style {
	if !isTerminal(w) {
		return report.Style{}
	}
	width, _, _ := term.GetSize(w.(interface{ Fd() uintptr }).Fd()) // 0 on failure, which means the default
	_, noColor := os.LookupEnv("NO_COLOR")
	name := os.Getenv("TERM")
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	return report.Style{Width: width, Color: !noColor && name != "" && name != "dumb", Unicode: strings.Contains(locale, "utf")}
}
