package toolchain

import (
	"context"
	"os"
	"os/exec"
	"time"
)

// Execute runs another language's build tool under the limits that a compiler has, and returns what it printed.
// A refusal is a [*Failure].
func Execute(ctx context.Context, dir string, environment []string, program string, arguments ...string) (string, error) {
	return runLimited(ctx, program, maxRemarkBytes, func(ctx context.Context) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, arguments...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append(append(os.Environ(), environment...), "PWD="+dir), time.Second
		return cmd
	})
}
