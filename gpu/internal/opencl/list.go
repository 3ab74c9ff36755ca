package opencl

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/tensor"
)

// found is a device that can be opened.
type found struct {
	info         driver.Info
	platform, id uintptr
	groupLimit   int
	localLimit   int
	// nvidiaCompiler is not set for an NVIDIA card that PoCL drives.
	nvidiaCompiler bool
}

// query is one of the clGet...Info functions, with the handles that it takes first.
type query struct {
	f       dynlib.Func
	handles []uintptr
}

func ask(f dynlib.Func, handles ...uintptr) query { return query{f, handles} }

// bytes returns nil if the driver does not know the property.
func (q query) bytes(property uintptr) []byte {
	size := new(uintptr)
	if q.f.Call(slices.Concat(q.handles, []uintptr{property, 0, 0, dynlib.Address(size)})...) != clSuccess || *size == 0 {
		return nil
	}
	value := make([]byte, *size)
	if q.f.Call(slices.Concat(q.handles, []uintptr{property, *size, dynlib.Address(&value[0]), 0})...) != clSuccess {
		return nil
	}
	return value
}

func (q query) text(property uintptr) string {
	return strings.TrimSpace(dynlib.Text(q.bytes(property)))
}

// fixed returns a property of a known size, or its zero value.
func fixed[T any](q query, property uintptr) T {
	value := new(T)
	q.f.Call(slices.Concat(q.handles, []uintptr{property, unsafe.Sizeof(*value), dynlib.Address(value), 0})...)
	return *value
}

// list calls clGetPlatformIDs or clGetDeviceIDs, which report "none" as an error.
func (q query) list() []uintptr {
	count := new(uint32)
	if q.f.Call(slices.Concat(q.handles, []uintptr{0, 0, dynlib.Address(count)})...) != clSuccess || *count == 0 {
		return nil
	}
	ids := make([]uintptr, *count)
	if q.f.Call(slices.Concat(q.handles, []uintptr{uintptr(*count), dynlib.Address(&ids[0]), 0})...) != clSuccess {
		return nil
	}
	return ids
}

func (cl *api) findDevices() error {
	platforms := ask(cl.getPlatformIDs).list()
	if len(platforms) == 0 {
		return &driver.Absent{NoDriver: true, Reason: "no OpenCL driver is installed", Fix: installFix()}
	}
	for _, platform := range platforms {
		for _, id := range ask(cl.getDeviceIDs, platform, clDeviceTypeAll).list() {
			if device := ask(cl.getDeviceInfo, id); usable(device) {
				cl.devices = append(cl.devices, cl.describe(platform, id))
			}
		}
	}
	if len(cl.devices) == 0 {
		return &driver.Absent{Reason: "the OpenCL drivers found no device of version 1.2 or later", Fix: installFix()}
	}
	// Real cards come first, so that opencl:0 is one wherever there is one.
	slices.SortStableFunc(cl.devices, func(a, b found) int { return cmp.Compare(a.info.Threads, b.info.Threads) })
	return nil
}

func usable(device query) bool {
	version := device.text(clDeviceVersion)
	return fixed[uint32](device, clDeviceAvailable) != 0 && fixed[uint32](device, clDeviceCompilerAvailable) != 0 &&
		!strings.HasPrefix(version, "OpenCL 1.0") && !strings.HasPrefix(version, "OpenCL 1.1")
}

func (cl *api) describe(platform, id uintptr) found {
	device := ask(cl.getDeviceInfo, id)
	units := max(1, int(fixed[uint32](device, clDeviceMaxComputeUnits)))
	f := found{
		platform:   platform,
		id:         id,
		groupLimit: int(fixed[uintptr](device, clDeviceMaxWorkGroupSize)),
		localLimit: int(fixed[uint64](device, clDeviceLocalMemSize)),
		info: driver.Info{
			Device:    tensor.Device{Name: device.text(clDeviceName), Detail: ask(cl.getPlatformInfo, platform).text(clPlatformName)},
			API:       gpuapi.OpenCL,
			Capacity:  fixed[int64](device, clDeviceGlobalMemSize),
			MaxBuffer: fixed[int64](device, clDeviceMaxMemAllocSize),
		},
	}
	f.nvidiaCompiler = slices.Contains(strings.Fields(device.text(clDeviceExtensions)), "cl_nv_compiler_options")
	f.info.CompilesAtLaunch = f.info.Detail == poclPlatform
	// Oclgrind claims every type at once.
	if fixed[uint64](device, clDeviceType)&clDeviceTypeCPU != 0 {
		f.info.Kind, f.info.Threads, f.info.Tuning = tensor.Software, units, kernels.ForCPU(units, f.groupLimit)
		// Only here is the figure the last level's. GPUs report their first.
		f.info.Cache = fixed[int64](device, clDeviceGlobalMemCacheSize)
		return f
	}
	f.info.Kind, f.info.Memory, f.info.ID = tensor.GPU, f.info.Capacity, pciAddress(device)
	f.info.Unified = fixed[uint32](device, clDeviceHostUnifiedMemory) != 0
	f.info.Tuning = kernels.ForGPU(units, f.groupLimit)
	if fixed[uint32](device, clDeviceVendorID) == nvidiaVendor {
		f.info.Tuning = kernels.ForNVIDIA(units)
	}
	return f
}

func pciAddress(device query) string {
	extensions := strings.Fields(device.text(clDeviceExtensions))
	switch {
	case slices.Contains(extensions, "cl_khr_pci_bus_info"):
		address := fixed[[4]uint32](device, clDevicePCIBusInfoKHR)
		return driver.PCIAddress(address[0], address[1], address[2], address[3])
	case slices.Contains(extensions, "cl_nv_device_attribute_query"):
		slot := fixed[uint32](device, nvidiaPCISlot)
		return driver.PCIAddress(fixed[uint32](device, nvidiaPCIDomain), fixed[uint32](device, nvidiaPCIBus), slot>>3, slot&7)
	}
	return ""
}

func (cl *api) Devices() []driver.Info {
	infos := make([]driver.Info, len(cl.devices))
	for i, device := range cl.devices {
		infos[i] = device.info
	}
	return infos
}
