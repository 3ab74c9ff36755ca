// Package ui is the live dashboard. [Show] puts your own Go function on it in
// one call; [Run] draws a monitor that you have set up yourself. It measures
// nothing: every figure comes from package engine.
package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/engine/suites"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/themes"
	"github.com/tensortop/tensortop/ui/internal/draw"
)

// ErrNoTerminal says that standard output cannot show a dashboard.
var ErrNoTerminal = errors.New("the dashboard needs a terminal, and standard output is none")

// Options adjust the dashboard. The zero value is ready to use.
type Options struct {
	// Theme is the first theme. Nil follows the terminal's background.
	Theme *themes.Theme
	// ThemeFolders hold more themes for the theme key to step through.
	ThemeFolders []string
	// ASCII draws with ASCII alone, as also happens when the locale is not UTF-8.
	ASCII bool
	// Suites are offered in the picker, beside the ops.
	Suites suites.Library
	// Baseline, if not nil, is pinned from the start.
	Baseline *runs.Run
	// Label is kept with each run that the save key writes.
	Label string
	// Tuning, if not nil, fills the Tuning view, on which the dashboard then opens.
	Tuning *tuning.Session
}

// Available reports whether standard output is a terminal that can show the dashboard.
func Available() bool { return term.IsTerminal(os.Stdout.Fd()) && os.Getenv("TERM") != "dumb" }

// Run draws the monitor until the user quits, and leaves it open. Ctrl+C, a
// signal, the loss of the terminal and the end of the context all return
// [context.Canceled]. A panic, the monitor's included, goes on only once the
// terminal is restored.
func Run(ctx context.Context, monitor *engine.Monitor, options Options) error {
	if !Available() {
		return ErrNoTerminal
	}
	return newApp(monitor, options, draw.Detect(os.Stdout, os.Environ())).run(ctx)
}

func (a *app) run(ctx context.Context) error {
	ctx, stopSignals := signal.NotifyContext(ctx, endingSignals...)
	defer stopSignals()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	out := &terminal{File: os.Stdout}
	program := tea.NewProgram(a, tea.WithContext(ctx), tea.WithOutput(out), tea.WithColorProfile(a.display.Profile),
		tea.WithFPS(flushesPerSecond), tea.WithoutSignalHandler())

	panicked := make(chan any, 1)
	go func() {
		defer func() {
			panicked <- recover()
			cancel()
		}()
		a.pacer.run(ctx, a.monitor, out, program.Send)
	}()
	_, err := program.Run()
	interrupted := ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) || out.gone()
	cancel()
	if cause := <-panicked; cause != nil {
		panic(cause)
	}
	switch {
	case errors.Is(err, tea.ErrProgramPanic):
		panic("the dashboard panicked, as printed above")
	case interrupted:
		return context.Canceled
	case err != nil:
		return fmt.Errorf("the dashboard: %w", err)
	}
	return nil
}
