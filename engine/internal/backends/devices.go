package backends

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// Lister has a worker call [List], as client.Find does.
type Lister func(ctx context.Context, name string, threads int) ([]tensor.Availability, error)

// FindAll lists every back end, found or not. Of those in Python it lists only the ones that are named.
func FindAll(ctx context.Context, list Lister, threads int, named ...string) []tensor.Availability {
	s, _ := Parse(named) // a bad name has been refused
	return find(ctx, list, threads, func(f family) bool {
		return !f.inPython || slices.ContainsFunc(s, func(name string) bool { return familyName(name) == f.name })
	})
}

// FindInPython lists those that [FindAll] leaves out.
func FindInPython(ctx context.Context, list Lister, threads int) []tensor.Availability {
	return find(ctx, list, threads, func(f family) bool { return f.inPython })
}

// LikelyInPython guesses the rows of [FindInPython] from those of [FindAll], and starts no interpreter.
func LikelyInPython(rows []tensor.Availability) []tensor.Availability {
	if _, err := guest.FindPython(""); err != nil {
		return nil
	}
	host := tensor.Device{Name: cpu.Describe(0).Name, Kind: tensor.CPU}
	likely := []tensor.Availability{{Backend: guest.Torch, Device: host}, {Backend: guest.NumPy, Device: host}}
	for i := range ownDevices(rows, tensor.GPU) {
		likely = append(likely, tensor.Availability{Backend: fmt.Sprintf("%s:%d", guest.TorchGPU, i), Device: tensor.Device{Kind: tensor.GPU}})
	}
	return likely
}

// find lists the wanted families, and those that are listed with them. Each
// source has a worker of its own, so one broken driver hides no other.
func find(ctx context.Context, list Lister, threads int, wanted func(family) bool) []tensor.Availability {
	var sources []*source
	for _, f := range table {
		if wanted(f) && !slices.Contains(sources, f.source) {
			sources = append(sources, f.source)
		}
	}
	found := make([][]tensor.Availability, len(sources))
	var wg sync.WaitGroup
	for i, s := range sources {
		wg.Go(func() {
			rows, err := list(ctx, s.name, threads)
			switch {
			case err == nil:
				found[i] = rows
			case s == onCPU:
				found[i] = Portable(threads)
			default:
				found[i] = []tensor.Availability{{Backend: s.name, Reason: "listing its devices failed: " + err.Error(), Fix: "reinstall or remove its driver"}}
			}
		})
	}
	wg.Wait()
	return slices.Concat(found...)
}

// Portable lists the back ends that every machine has, [CPU] first. It loads nothing.
func Portable(threads int) []tensor.Availability {
	device := cpu.Describe(threads)
	var rows []tensor.Availability
	for _, f := range table {
		switch {
		case f.name == CPU:
			rows = append(rows, tensor.Availability{Backend: f.name, Found: true, Device: device})
		case f.portable:
			rows = append(rows, tensor.Availability{Backend: f.name, Found: true, Device: tensor.Device{Name: device.Name, Kind: tensor.CPU}})
		}
	}
	return rows
}

// ownDevices lists the devices of that kind that run our kernels, each under one API.
func ownDevices(rows []tensor.Availability, kind tensor.Kind) []tensor.Availability {
	var devices []tensor.Availability
	for _, f := range table {
		if !f.isGPUAPI() {
			continue
		}
		earlier := devices
		for _, row := range rows {
			same := func(other tensor.Availability) bool { return SameDevice(other.Device, row.Device) }
			if row.Found && familyName(row.Backend) == f.name && row.Device.Kind == kind && !slices.ContainsFunc(earlier, same) {
				devices = append(devices, row)
			}
		}
	}
	return devices
}

// SameDevice reports whether two back ends' devices are one piece of hardware.
func SameDevice(a, b tensor.Device) bool {
	if a.ID != "" && b.ID != "" {
		return a.ID == b.ID
	}
	return a.Kind == b.Kind && a.Name == b.Name
}

// WhyNoGPU says why the rows hold no real GPU, and how to get one, or returns "" if they have one.
func WhyNoGPU(rows []tensor.Availability) string {
	if len(ownDevices(rows, tensor.GPU)) > 0 {
		return ""
	}
	// A driver that is there but unusable says more than one that is absent.
	for _, row := range rows {
		if !row.Found && !row.NoDriver && familyOf(row.Backend).isGPUAPI() {
			return fmt.Sprintf("No GPU: %s; %s", row.Reason, row.Fix)
		}
	}
	if software := ownDevices(rows, tensor.Software); len(software) > 0 {
		return fmt.Sprintf("No GPU: %s is CPU only; install a GPU driver", familyOf(software[0].Backend).title)
	}
	var titles []string
	for _, api := range gpuapi.All {
		if api.System == "" || api.System == runtime.GOOS {
			titles = append(titles, api.Title)
		}
	}
	return fmt.Sprintf("No GPU: no %s; install a GPU driver", strings.Join(titles, " or "))
}
