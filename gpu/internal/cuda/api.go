// Package cuda is the thin driver for NVIDIA's driver API, and for cuBLAS.
// Built-in kernels need nothing but the driver. Start with [Load].
package cuda

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/tensor"
)

// What the embedded PTX needs.
const (
	oldestDriver     = 12000
	oldestCapability = 50
)

// api holds the library's functions, named as in cuda.h.
type api struct {
	init, driverGetVersion, getErrorName                               dynlib.Func
	deviceGetCount, deviceGet, deviceGetName, deviceGetAttribute       dynlib.Func
	deviceTotalMem, deviceGetPCIBusID                                  dynlib.Func
	primaryCtxRetain, primaryCtxRelease, ctxSetCurrent, ctxSynchronize dynlib.Func
	memAlloc, memFree, memGetInfo, memcpyHtoD, memcpyDtoH, memsetD32   dynlib.Func
	memHostAlloc, memFreeHost, memHostGetDevicePointer                 dynlib.Func
	memHostRegister, memHostUnregister                                 dynlib.Func
	moduleLoadDataEx, moduleUnload, moduleGetFunction                  dynlib.Func
	funcGetAttribute, funcSetAttribute, launchKernel                   dynlib.Func
	launchCooperativeKernel                                            dynlib.Func
	eventCreate, eventDestroy, eventRecord, eventElapsedTime           dynlib.Func
	// Only hardware counters need these, so they may be missing.
	profilerStart, profilerStop dynlib.Func

	// version is 1000 times the major version, plus 10 times the minor.
	version int32
	devices []found
}

type found struct {
	info driver.Info
	id   uintptr
}

// bind names each function's version. The bare names of those with a _v2 are
// the 32-bit originals, and the versions that CUDA 13 added are not in older drivers.
func bind(lib *dynlib.Library) *api {
	return &api{
		init:                    lib.Need("cuInit"),
		driverGetVersion:        lib.Need("cuDriverGetVersion"),
		getErrorName:            lib.Need("cuGetErrorName"),
		deviceGetCount:          lib.Need("cuDeviceGetCount"),
		deviceGet:               lib.Need("cuDeviceGet"),
		deviceGetName:           lib.Need("cuDeviceGetName"),
		deviceGetAttribute:      lib.Need("cuDeviceGetAttribute"),
		deviceTotalMem:          lib.Need("cuDeviceTotalMem_v2"),
		deviceGetPCIBusID:       lib.Need("cuDeviceGetPCIBusId"),
		primaryCtxRetain:        lib.Need("cuDevicePrimaryCtxRetain"),
		primaryCtxRelease:       lib.Need("cuDevicePrimaryCtxRelease_v2"),
		ctxSetCurrent:           lib.Need("cuCtxSetCurrent"),
		ctxSynchronize:          lib.Need("cuCtxSynchronize"),
		memAlloc:                lib.Need("cuMemAlloc_v2"),
		memFree:                 lib.Need("cuMemFree_v2"),
		memGetInfo:              lib.Need("cuMemGetInfo_v2"),
		memcpyHtoD:              lib.Need("cuMemcpyHtoD_v2"),
		memcpyDtoH:              lib.Need("cuMemcpyDtoH_v2"),
		memsetD32:               lib.Need("cuMemsetD32_v2"),
		memHostAlloc:            lib.Need("cuMemHostAlloc"),
		memFreeHost:             lib.Need("cuMemFreeHost"),
		memHostGetDevicePointer: lib.Need("cuMemHostGetDevicePointer_v2"),
		memHostRegister:         lib.Need("cuMemHostRegister_v2"),
		memHostUnregister:       lib.Need("cuMemHostUnregister"),
		moduleLoadDataEx:        lib.Need("cuModuleLoadDataEx"),
		moduleUnload:            lib.Need("cuModuleUnload"),
		moduleGetFunction:       lib.Need("cuModuleGetFunction"),
		funcGetAttribute:        lib.Need("cuFuncGetAttribute"),
		funcSetAttribute:        lib.Need("cuFuncSetAttribute"),
		launchKernel:            lib.Need("cuLaunchKernel"),
		launchCooperativeKernel: lib.Need("cuLaunchCooperativeKernel"),
		eventCreate:             lib.Need("cuEventCreate"),
		eventDestroy:            lib.Need("cuEventDestroy_v2"),
		eventRecord:             lib.Need("cuEventRecord"),
		eventElapsedTime:        lib.Need("cuEventElapsedTime"),
		profilerStart:           lib.Find("cuProfilerStart"),
		profilerStop:            lib.Find("cuProfilerStop"),
	}
}

func libraryNames() []string {
	if runtime.GOOS == "windows" {
		return []string{"nvcuda.dll"}
	}
	return []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"}
}

// Load finds the cards that CUDA_VISIBLE_DEVICES leaves. Having none is a [*driver.Absent].
func Load() (driver.API, error) {
	if runtime.GOOS == "darwin" {
		return nil, &driver.Absent{NoDriver: true, Reason: "macOS has no CUDA", Fix: "use metal for a Mac's GPU"}
	}
	lib, err := dynlib.Open(libraryNames()...)
	if err != nil {
		return nil, &driver.Absent{NoDriver: true, Reason: "no NVIDIA driver is installed", Fix: "with an NVIDIA card, install its driver; start a container with --gpus all"}
	}
	cu := bind(lib)
	if err := lib.Complete(); err != nil {
		return nil, &driver.Absent{Reason: "the NVIDIA driver is too old: " + err.Error(), Fix: updateFix}
	}
	if status := cu.init.Call(0); status != cudaSuccess {
		return nil, cu.startFailure(status)
	}
	if err := cu.call(cu.driverGetVersion, uintptr(unsafe.Pointer(&cu.version))); err != nil {
		return nil, err
	}
	if cu.version < oldestDriver {
		return nil, &driver.Absent{Reason: "the NVIDIA driver is too old: it is for " + cu.release(), Fix: updateFix}
	}
	return cu, cu.findDevices()
}

func (cu *api) major() int { return int(cu.version) / 1000 }

func (cu *api) release() string { return fmt.Sprintf("CUDA %d.%d", cu.major(), cu.version%1000/10) }

func noDevice() error {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		return &driver.Absent{Reason: fmt.Sprintf("CUDA_VISIBLE_DEVICES=%q leaves no card visible", visible), Fix: "unset it, or name a card that nvidia-smi -L lists"}
	}
	return &driver.Absent{Reason: "the NVIDIA driver found no card", Fix: "see whether nvidia-smi lists one; start a container with --gpus all"}
}

func (cu *api) findDevices() error {
	var count int32
	if err := cu.call(cu.deviceGetCount, uintptr(unsafe.Pointer(&count))); err != nil {
		return err
	}
	if count == 0 {
		return noDevice()
	}
	for ordinal := range count {
		device, err := cu.describe(ordinal)
		if err != nil {
			return err
		}
		cu.devices = append(cu.devices, device)
	}
	return nil
}

func (cu *api) describe(ordinal int32) (found, error) {
	var id int32
	var name, address [256]byte
	var memory int64
	if err := cu.call(cu.deviceGet, uintptr(unsafe.Pointer(&id)), uintptr(ordinal)); err != nil {
		return found{}, err
	}
	f := found{id: uintptr(id)}
	if err := cu.call(cu.deviceGetName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), f.id); err != nil {
		return found{}, err
	}
	if err := cu.call(cu.deviceTotalMem, uintptr(unsafe.Pointer(&memory)), f.id); err != nil {
		return found{}, err
	}
	// A card with no address is still usable.
	cu.deviceGetPCIBusID.Call(uintptr(unsafe.Pointer(&address)), uintptr(len(address)), f.id)
	capability := 10*cu.attribute(f.id, cuDeviceAttributeComputeCapabilityMajor) + cu.attribute(f.id, cuDeviceAttributeComputeCapabilityMinor)
	f.info = driver.Info{
		Device: tensor.Device{
			Name: dynlib.Text(name[:]), Kind: tensor.GPU, Memory: memory, ID: pciAddress(dynlib.Text(address[:])),
			Detail: fmt.Sprintf("%s, sm_%d", cu.release(), capability), Unified: cu.attribute(f.id, cuDeviceAttributeIntegrated) != 0,
		},
		API:        gpuapi.CUDA,
		Tuning:     kernels.ForNVIDIA(max(1, cu.attribute(f.id, cuDeviceAttributeMultiprocessorCount))).WithCapability(capability),
		Capacity:   memory,
		MaxBuffer:  memory,
		Cache:      int64(cu.attribute(f.id, cuDeviceAttributeL2CacheSize)),
		Capability: capability,
	}
	return f, nil
}

// attribute is 0 where the driver does not know it.
func (cu *api) attribute(device, which uintptr) int {
	var value int32
	cu.deviceGetAttribute.Call(uintptr(unsafe.Pointer(&value)), which, device)
	return int(value)
}

func pciAddress(text string) string {
	var domain, bus, device, function uint32
	if _, err := fmt.Sscanf(text, "%x:%x:%x.%x", &domain, &bus, &device, &function); err != nil {
		return ""
	}
	return driver.PCIAddress(domain, bus, device, function)
}

func (cu *api) Devices() []driver.Info {
	infos := make([]driver.Info, len(cu.devices))
	for i, device := range cu.devices {
		infos[i] = device.info
	}
	return infos
}
