package toolchain

import "os/exec"

// cancelWithChildren leaves the default, which ends the driver alone: its passes finish by themselves.
func cancelWithChildren(*exec.Cmd) {}
