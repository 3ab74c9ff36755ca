package guest

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// passAsArguments has a child inherit the files, and tells it their handles.
func passAsArguments(cmd *exec.Cmd, files ...*os.File) error {
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	for _, file := range files {
		handle := syscall.Handle(file.Fd())
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, handle)
		cmd.Args = append(cmd.Args, fmt.Sprint(uintptr(handle)))
	}
	return nil
}
