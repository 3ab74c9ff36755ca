package kernelfile

import (
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/tensor"
)

// Launcher is what every kernel of package gpu can do in order to be explained.
type Launcher interface {
	Inspect(reset func() error) (gpucode.Call, error)
	CubinsWithLines() [][]byte
	RunProfiled() error
}

// LauncherOf returns nil unless a .cl, .cu or .metal file's back end prepared the kernel.
func LauncherOf(k tensor.Kernel) Launcher {
	if onDevice, ok := k.(*deviceKernel); ok {
		return onDevice.PartialDevice.(Launcher)
	}
	return nil
}
