//go:build unix

package toolchain

import (
	"os/exec"
	"syscall"
)

// runWithChildren is cmd.Run, but cancelling also ends the passes that a compiler's driver has started.
func runWithChildren(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}
