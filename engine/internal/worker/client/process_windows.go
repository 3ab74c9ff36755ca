package client

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/tensortop/tensortop/engine/internal/winjob"
)

// startInGroup keeps the console's Ctrl+C from reaching a worker. killGroup ends the
// worker and what it started, and so does the end of this process.
func startInGroup(cmd *exec.Cmd) (killGroup func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	release := winjob.Bind(cmd.Process)
	return func() {
		_ = cmd.Process.Kill() // it fails only if the worker has gone
		release()
	}, nil
}

func fatalSignal(*os.ProcessState) string { return "" }
