package toolchain

import (
	"os/exec"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/winjob"
)

// runWithChildren is cmd.Run, but cancelling also ends the passes that a compiler's
// driver has started. Their folder could not be removed while they ran.
func runWithChildren(cmd *exec.Cmd) error {
	// Cancel may come first, from another goroutine.
	bind := sync.OnceValue(func() func() { return sync.OnceFunc(winjob.Bind(cmd.Process)) })
	cmd.Cancel = func() error {
		release := bind()
		defer release()
		return cmd.Process.Kill()
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	release := bind()
	defer release()
	return cmd.Wait()
}
