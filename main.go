// Tensortop is a live terminal profiler for tensor operations.
package main

import (
	"os"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/ui/cli"
)

func main() {
	engine.ServeWorker()
	os.Exit(cli.Main(cli.Interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}
