package cuda

import (
	"fmt"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/tensor"
)

const (
	updateFix = "install NVIDIA driver 525 or later"
	memoryFix = "choose a smaller shape, or end the other programs that nvidia-smi lists"
)

// statusName is such as CUDA_ERROR_UNKNOWN. The stub library has no names.
func (cu *api) statusName(status int32) string {
	var name *byte
	if cu.getErrorName.Call(uintptr(status), uintptr(unsafe.Pointer(&name))) != cudaSuccess || name == nil {
		return fmt.Sprintf("CUDA error %d", status)
	}
	return dynlib.GoString(name)
}

// startFailure explains what cuInit returned.
func (cu *api) startFailure(status int32) error {
	absent := func(reason, fix string) error { return &driver.Absent{Reason: reason, Fix: fix} }
	switch status {
	case cudaErrorStubLibrary:
		return absent("libcuda is the toolkit's stub, not a driver", "take the stubs folder out of LD_LIBRARY_PATH, and install the NVIDIA driver")
	case cudaErrorNoDevice, cudaErrorInvalidDevice:
		return noDevice()
	case cudaErrorSystemDriverMismatch:
		return absent("libcuda and the NVIDIA kernel module are of different versions", "reboot if the driver was just updated, or take the other libcuda out of LD_LIBRARY_PATH")
	case cudaErrorCompatNotSupportedOnDevice:
		return absent("the CUDA compatibility library does not support this card", "take its compat folder out of LD_LIBRARY_PATH, or update the NVIDIA driver")
	case cudaErrorSystemNotReady:
		return absent("the NVIDIA system is not ready", "start the nvidia-fabricmanager service")
	}
	return absent("the NVIDIA driver did not start: "+cu.statusName(status), "see what nvidia-smi says; after a suspend, reload the nvidia_uvm module")
}

// fault names the cause of an error that makes the device unusable to this process, or is empty.
func fault(status int32) string {
	switch status {
	case cudaErrorIllegalAddress, cudaErrorInvalidAddressSpace:
		return "a kernel read or wrote out of bounds"
	case cudaErrorMisalignedAddress:
		return "a kernel used a misaligned address"
	case cudaErrorLaunchTimeout:
		return "a kernel ran longer than a card with a display allows"
	case cudaErrorAssert:
		return "an assert failed in a kernel"
	case cudaErrorHardwareStackError:
		return "a kernel overflowed or damaged its stack"
	case cudaErrorIllegalInstruction, cudaErrorInvalidPC, cudaErrorLaunchFailed:
		return "a kernel crashed"
	case cudaErrorTensorMemoryLeak:
		return "a kernel ended without freeing its tensor memory"
	case cudaErrorMPSClientTerminated:
		return "the MPS server ended this client"
	case cudaErrorContextIsDestroyed:
		return "the device was reset"
	case cudaErrorECCUncorrectable, cudaErrorNVLinkUncorrectable, cudaErrorContained, cudaErrorExternalDevice:
		return "the card reported a hardware error"
	}
	return ""
}

// failure explains a status that a function returned, and is nil for success.
func (cu *api) failure(f dynlib.Func, status int32) error {
	if status == cudaSuccess {
		return nil
	}
	name := cu.statusName(status)
	if what := fault(status); what != "" {
		return fmt.Errorf("%w: %s (%s)", tensor.ErrDeviceLost, what, name)
	}
	switch status {
	case cudaErrorOutOfMemory:
		return fmt.Errorf("%w; %s", tensor.ErrOutOfMemory, memoryFix)
	case cudaErrorUnsupportedPTXVersion:
		return fmt.Errorf("the NVIDIA driver, for %s, is too old for this code (%s); update it, or compile with an older toolkit", cu.release(), name)
	case cudaErrorJITCompilerNotFound:
		return fmt.Errorf("the NVIDIA driver lacks libnvidia-ptxjitcompiler (%s); install the whole driver, or give the container NVIDIA_DRIVER_CAPABILITIES=compute,utility", name)
	case cudaErrorJITCompilationDisabled:
		return fmt.Errorf("the driver may not compile PTX (%s); unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT", name)
	case cudaErrorDeviceUnavailable:
		return fmt.Errorf("the card is in exclusive mode and another process has it (%s); end that process, or use one back end on the card at a time", name)
	case cudaErrorCooperativeLaunchTooLarge:
		return fmt.Errorf("the kernel synchronises its grid, and the card cannot hold all of its blocks at once (%s); choose a smaller grid", name)
	case cudaErrorInvalidClusterSize:
		return fmt.Errorf("the card cannot run clusters of that size (%s); give __cluster_dims__ at most 8 blocks", name)
	case cudaErrorLaunchOutOfResources:
		return fmt.Errorf("the block needs more registers than a multiprocessor has (%s); choose a smaller block", name)
	}
	return fmt.Errorf("%s in %s", name, f.Name)
}

//go:uintptrescapes
func (cu *api) call(f dynlib.Func, args ...uintptr) error { return cu.failure(f, f.Call(args...)) }
