//go:build unix

package toolchain

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes cancelling end the passes that a compiler's driver has started.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
