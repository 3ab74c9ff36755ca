// Package metal is the thin driver for Apple's Metal, on GPUs that share the host's memory.
// Start with [Load].
package metal

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// groupLimit is a size of threadgroup that every Metal GPU allows.
	groupLimit = 256
	// assumedCores tunes the kernels for a GPU that does not count its own.
	assumedCores = 8
)

type api struct {
	*frameworks
	// languages are those that this macOS compiles, the oldest first.
	languages []language
	devices   []found
}

// found is a device that can be opened. Its handle is never released, as the frameworks are never unloaded.
type found struct {
	handle      id
	info        driver.Info
	sharedLimit int
}

func unusable(reason string) error {
	return &driver.Absent{Reason: reason, Fix: "use opencl, which takes Metal's place"}
}

// Load finds the devices, and has each prove itself on a small kernel. Having none that does is a [*driver.Absent].
func Load() (driver.API, error) {
	f, err := loadFrameworks()
	if err != nil {
		return nil, err
	}
	o := newObjC(f)
	defer o.popPool(o.pushPool())
	a := &api{frameworks: f, languages: o.systemLanguages()}
	if len(a.languages) == 0 {
		return nil, unusable(fmt.Sprintf("Metal needs macOS %d or later", languages[0].macOS))
	}
	var refusal error
	for _, handle := range o.allDevices() {
		candidate := o.describe(handle)
		if err := a.admit(candidate); err != nil {
			refusal = cmp.Or(refusal, err)
			o.release(handle)
			continue
		}
		a.devices = append(a.devices, candidate)
	}
	if len(a.devices) == 0 {
		return nil, cmp.Or(refusal, unusable("Metal found no GPU"))
	}
	return a, nil
}

func (a *api) admit(candidate found) error {
	if !candidate.info.Unified {
		// Its kernels would read shared buffers over PCIe, and their times would mislead.
		return unusable(candidate.info.Name + " has memory of its own, and Metal is used only where the GPU shares the host's")
	}
	if err := a.selfTest(candidate); err != nil {
		return unusable(fmt.Sprintf("%s failed Metal's self-test: %s", candidate.info.Name, text.MainLine(err.Error())))
	}
	return nil
}

// allDevices returns each device retained, the default first. It asks in both ways: over SSH there
// may be no default, and the list may be empty until the default has been asked for.
func (o *objc) allDevices() (handles []id) {
	if preferred := o.createSystemDefaultDevice.Handle(); preferred != 0 {
		handles = append(handles, preferred)
	}
	all := o.copyAllDevices.Handle()
	defer o.release(all)
	for _, handle := range o.elements(all) {
		if !slices.ContainsFunc(handles, func(known id) bool { return o.send(known, "registryID") == o.send(handle, "registryID") }) {
			handles = append(handles, o.send(handle, "retain"))
		}
	}
	return handles
}

func (o *objc) describe(handle id) found {
	cores, memory := o.cores(), int64(o.send(handle, "recommendedMaxWorkingSetSize"))
	return found{
		handle:      handle,
		sharedLimit: int(o.send(handle, "maxThreadgroupMemoryLength")),
		info: driver.Info{
			Device: tensor.Device{
				Name: o.text(handle, "name"), Kind: tensor.GPU, Detail: "Metal",
				Memory: memory, Unified: isTrue(o.send(handle, "hasUnifiedMemory")),
			},
			API:          gpuapi.Metal,
			Tuning:       kernels.ForGPU(cmp.Or(cores, assumedCores), groupLimit),
			UnitsAssumed: cores == 0,
			Capacity:     memory,
			MaxBuffer:    int64(o.send(handle, "maxBufferLength")),
		},
	}
}

// cores counts those of an Apple GPU, which Metal does not tell. It is 0 on any other Mac.
func (o *objc) cores() int {
	// The search takes over the dictionary. A service is a port, of 32 bits, and port 0 is the default.
	wanted := o.serviceMatching.Handle(uintptr(unsafe.Pointer(dynlib.CString("AGXAccelerator"))))
	service := uintptr(uint32(o.matchingService.Call(0, wanted)))
	if service == 0 {
		return 0
	}
	defer o.objectRelease.Call(service)
	// An NSString serves as a CFString, and a CFNumber as an NSNumber.
	number := o.createProperty.Handle(service, o.nsString("gpu-core-count"), 0, 0)
	defer o.release(number)
	return int(o.send(number, "integerValue"))
}

func (a *api) Devices() []driver.Info {
	infos := make([]driver.Info, len(a.devices))
	for i, device := range a.devices {
		infos[i] = device.info
	}
	return infos
}

func (a *api) BLAS() (driver.BLAS, error) {
	return nil, &driver.Absent{NoDriver: true, Reason: "no vendor's library is run through Metal", Fix: "use torch-gpu for Apple's own kernels"}
}
