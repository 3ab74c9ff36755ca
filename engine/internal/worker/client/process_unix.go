//go:build unix

package client

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// startInGroup keeps the terminal's Ctrl+C and Ctrl+Z from reaching a worker. killGroup
// ends the worker and what it started, such as a driver's linker.
func startInGroup(cmd *exec.Cmd) (killGroup func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killGroup = func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // it fails only if they have all gone
	return killGroup, cmd.Start()
}

// fatalSignal returns a name such as "SIGSEGV", or "" for a process that exited.
func fatalSignal(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return unix.SignalName(status.Signal())
	}
	return ""
}
