// Package gpu runs ops on graphics cards, through CUDA, Metal or OpenCL. One back end
// and one set of kernel sources sit over a thin driver for each API, which is
// loaded at run time: nothing needs cgo or a toolkit.
//
// Start with [List], then [Open] a device that it found. [Backend.Compile]
// builds a kernel file of your own. A faulty kernel can take its process with
// it, so tensortop makes these calls in workers only.
package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/cuda"
	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/metal"
	"github.com/tensortop/tensortop/gpu/internal/opencl"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// drivers loads each of [gpuapi.All].
var drivers = map[string]func(threads int) (driver.API, error){
	gpuapi.CUDA:   func(int) (driver.API, error) { return cuda.Load() },
	gpuapi.Metal:  func(int) (driver.API, error) { return metal.Load() },
	gpuapi.OpenCL: opencl.Load,
}

// Families lists the names that [List] takes.
func Families() []string {
	var names []string
	for _, api := range gpuapi.All {
		names = append(names, api.Name)
		if api.Vendor != "" {
			names = append(names, api.Vendor)
		}
	}
	return names
}

// family is a loaded API, with its vendor library if that is to do the work.
type family struct {
	api  driver.API
	blas driver.BLAS
}

func loadFamily(name string, threads int) (f family, err error) {
	for _, api := range gpuapi.All {
		isVendor := name != "" && name == api.Vendor
		if name != api.Name && !isVendor {
			continue
		}
		f.api, err = drivers[api.Name](threads)
		if err == nil && isVendor {
			f.blas, err = f.api.BLAS()
		}
		return f, err
	}
	return f, &driver.Absent{Reason: fmt.Sprintf("unknown GPU back end %q", text.Clip(name)), Fix: "did you mean " + text.Suggest(name, Families()) + "?"}
}

func (f family) devices() []driver.Info {
	infos := f.api.Devices()
	if f.blas != nil {
		for i := range infos {
			infos[i].Detail = f.blas.Name()
		}
	}
	return infos
}

// List returns a row for each device of a family, or one row that says why there is none.
func List(family string) []tensor.Availability {
	f, err := loadFamily(family, 0)
	if err != nil {
		absent := &driver.Absent{Reason: err.Error(), Fix: "reinstall the GPU's driver"}
		errors.As(err, &absent)
		return []tensor.Availability{{Backend: family, Reason: absent.Reason, Fix: absent.Fix, NoDriver: absent.NoDriver}}
	}
	var rows []tensor.Availability
	for i, info := range f.devices() {
		rows = append(rows, tensor.Availability{Backend: fmt.Sprintf("%s:%d", family, i), Found: true, Device: info.Device})
	}
	return rows
}

// Open opens a device by the name that [List] gave it; a family's name means
// its first. One goroutine, locked to its thread, must make every later call.
//
// threads, if positive, limits PoCL, provided that the process has not used OpenCL before.
func Open(name string, threads int) (*Backend, error) {
	familyName, number, numbered := strings.Cut(name, ":")
	index, err := strconv.ParseUint(number, 10, 31)
	if numbered && err != nil {
		return nil, fmt.Errorf("back end %q: expected a device's number after the colon, such as 0", text.Clip(name))
	}
	f, err := loadFamily(familyName, threads)
	if err != nil {
		return nil, err
	}
	infos := f.devices()
	if int(index) >= len(infos) {
		return nil, fmt.Errorf("there is no %s; the last device is %s:%d", name, familyName, len(infos)-1)
	}
	device, err := f.api.Open(int(index))
	if err != nil {
		return nil, err
	}
	b := newBackend(device, infos[index])
	b.api = f.api
	if f.blas == nil {
		return b, nil
	}
	b.library, err = f.blas.Open(device)
	if err != nil {
		return nil, cmp.Or(err, b.Close())
	}
	return b, nil
}
