package ui

import (
	"context"
	"errors"

	"github.com/tensortop/tensortop/engine"
)

// Show puts functions on the dashboard until the user quits, and returns as
// [Run] does. The program must have called [engine.ServeWorker]: the user can
// add the built-in ops beside them.
func Show(ctx context.Context, config engine.Config, functions ...engine.Function) error {
	if !Available() {
		return ErrNoTerminal
	}
	if len(functions) == 0 {
		return errors.New("there is no function to show")
	}
	monitor, err := engine.NewMonitor(nil, config)
	if err != nil {
		return err
	}
	defer monitor.Close()
	for _, function := range functions {
		contender, err := function.Contender()
		if err != nil {
			return err
		}
		if err := monitor.Enter(contender); err != nil {
			return err
		}
	}
	return Run(ctx, monitor, Options{})
}
