//go:build unix

package guest

import (
	"os"
	"syscall"
)

// setPaused fails only for a guest that is gone, which the next reply shows.
func setPaused(group int, paused bool) {
	signal := syscall.SIGCONT
	if paused {
		signal = syscall.SIGSTOP
	}
	_ = syscall.Kill(group, signal)
}

// quit has a Go program write its traceback, and end.
func quit(pid int) { _ = syscall.Kill(pid, syscall.SIGQUIT) }

// bindToThisProcess has nothing to do: a child is in its worker's process group, which ends as one.
func bindToThisProcess(*os.Process) (release func()) { return func() {} }

func statusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}
