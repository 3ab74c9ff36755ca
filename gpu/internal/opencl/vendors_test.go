package opencl

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/tensortop/tensortop/internal/dynlib"
)

// gpuWith describes a GPU whose driver knows only those properties.
func gpuWith(properties map[uintptr][]byte) found {
	getInfo := dynlib.Func{Address: purego.NewCallback(func(_, property, size uintptr, value *byte, sizeOut *uintptr) uintptr {
		if sizeOut != nil {
			*sizeOut = uintptr(len(properties[property]))
		}
		copy(unsafe.Slice(value, size), properties[property])
		return clSuccess
	})}
	return (&api{getDeviceInfo: getInfo, getPlatformInfo: getInfo}).describe(0, 0)
}

func uintProperty(value uint32) []byte { return binary.NativeEndian.AppendUint32(nil, value) }

func TestNVIDIAsOptionGoesOnlyToItsCompiler(t *testing.T) {
	// PoCL on an NVIDIA card gives NVIDIA's vendor id, but not the extension.
	for extensions, want := range map[string]bool{"cl_khr_fp64 cl_nv_compiler_options": true, "cl_khr_fp64": false} {
		d := &device{found: gpuWith(map[uintptr][]byte{clDeviceVendorID: uintProperty(nvidiaVendor), clDeviceExtensions: []byte(extensions + "\x00")})}
		if options := d.userOptions(nil, nil); strings.Contains(options, "-cl-nv-verbose") != want {
			t.Errorf("with %s, the options are %s", extensions, options)
		}
	}
}

func TestAGPUSaysWhetherItSharesTheHostsMemory(t *testing.T) {
	for said, want := range map[uint32]bool{0: false, clTrue: true} {
		if got := gpuWith(map[uintptr][]byte{clDeviceHostUnifiedMemory: uintProperty(said)}).info.Unified; got != want {
			t.Errorf("the driver said %d, and Unified is %t", said, got)
		}
	}
}

func TestAFillTakesAnEventAndReleasesIt(t *testing.T) {
	const handle = 0x1234
	fillAsApple := purego.NewCallback(func(_, _, _, _, _, _, _, _ uintptr, event *uintptr) uintptr {
		if event == nil {
			return 1 // any failure
		}
		*event = handle
		return clSuccess
	})
	var released []uintptr
	release := purego.NewCallback(func(event uintptr) uintptr {
		released = append(released, event)
		return clSuccess
	})
	b := &buffer{device: &device{api: &api{enqueueFillBuffer: dynlib.Func{Address: fillAsApple}, releaseEvent: dynlib.Func{Address: release}, finish: returning(clSuccess)}}}
	if err := b.Fill(0, 4, 0); err != nil || !slices.Equal(released, []uintptr{handle}) {
		t.Errorf("got %v, and released %x", err, released)
	}
}
