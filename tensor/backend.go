package tensor

import (
	"errors"
	"time"
)

// Errors that back ends wrap.
var (
	// ErrUnsupported says that a back end lacks an op, or refuses a shape. It is no failure.
	ErrUnsupported = errors.New("unsupported")
	// ErrOutOfMemory says that a case does not fit on the device.
	ErrOutOfMemory = errors.New("out of device memory")
	// ErrDeviceLost says that the process can use the device no more, and must restart.
	ErrDeviceLost = errors.New("the device faulted")
	// ErrNoDeviceTime says that the device's clock cannot be trusted.
	ErrNoDeviceTime = errors.New("no device time")
)

// Kind says what hardware a device is.
type Kind string

// The kinds of device.
const (
	CPU Kind = "cpu"
	GPU Kind = "gpu"
	// Software is a GPU API running on the CPU, such as PoCL.
	Software Kind = "software"
)

// Device describes what a back end runs on.
type Device struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Detail names the code path or library, such as "avx2" or "OpenBLAS 0.3.21".
	Detail string `json:"detail,omitempty"`
	// ID is the same for one card under every API: its PCI address, where known.
	ID string `json:"id,omitempty"`
	// Threads is the number of CPU threads in use, or 0 where that does not apply.
	Threads int `json:"threads,omitempty"`
	// Memory is the device's own memory in bytes, or 0 where it has none.
	Memory int64 `json:"memory_bytes,omitempty"`
	// Unified says that a GPU's Memory is a share of the host's, so its buffers take the host's memory too.
	Unified bool `json:"unified_memory,omitempty"`
}

// Availability is one row of a device list: a back end that was found, or why not.
type Availability struct {
	// Backend is a name such as "opencl:0", or a family such as "cuda" if none was found.
	Backend string `json:"backend"`
	Found   bool   `json:"found"`
	Device  Device `json:"device,omitzero"`
	Reason  string `json:"reason,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// NoDriver says that nothing is installed, as opposed to something that does not work.
	NoDriver bool `json:"no_driver,omitempty"`
}

// Backend runs ops on one device. One goroutine, locked to its thread, opens
// it and makes every call on it and on its kernels.
type Backend interface {
	Device() Device
	// Supports wraps [ErrUnsupported] or [ErrOutOfMemory] if the case cannot
	// run. It allocates and compiles nothing.
	Supports(Case) error
	// Prepare does all allocating and compiling. It reads no tensor's contents.
	Prepare(*Problem) (Kernel, error)
	Close() error
}

// Kernel is a problem made ready to run.
type Kernel interface {
	// Run makes that many calls and waits for the last. It allocates nothing.
	Run(calls int) error
	// Rest ends a turn: it returns once no thread is spinning.
	Rest()
	// Reserved returns the bytes held beyond the problem's own tensors:
	// scratch space, and a device's copies.
	Reserved() int64
	Close() error
}

// DeviceKernel is a kernel that works on a device's copy of the tensors.
type DeviceKernel interface {
	Kernel
	// Upload copies to the device each tensor whose role shares a bit with the
	// given one, takes up the problem's seed, and waits.
	Upload(Role) error
	// Download is the reverse of Upload.
	Download(Role) error
	// DeviceTime is Run, timed by the device's own events. Its first use may make further calls, to check them.
	DeviceTime(calls int) (time.Duration, error)
	// Evict empties the device's caches, and waits.
	Evict() error
	// CheckBounds reports a write to the guard bytes around a device buffer.
	CheckBounds() error
}

// Sensor is a back end that can report its device's condition.
type Sensor interface {
	Telemetry() Telemetry
}

// Telemetry is a device's condition. A reading that the device lacks is nil.
type Telemetry struct {
	MemoryUsed  *int64   `json:"memory_used_bytes,omitempty"`
	MemoryTotal *int64   `json:"memory_total_bytes,omitempty"`
	Utilisation *float64 `json:"utilisation_percent,omitempty"`
	ClockMHz    *float64 `json:"clock_mhz,omitempty"`
	Celsius     *float64 `json:"celsius,omitempty"`
	Watts       *float64 `json:"watts,omitempty"`
	// Throttled names why the clock is being held down, or is empty.
	Throttled string `json:"throttled,omitempty"`
}

// RoofMeter is a back end that can measure its device's limits, in about a second.
type RoofMeter interface {
	MeasureRoof() (Roof, error)
}

// SlicedRoofMeter is a [RoofMeter] that lets other work use the device meanwhile.
type SlicedRoofMeter interface {
	RoofMeter
	// MeasureRoofInSlices calls pause every few milliseconds, with the device idle.
	// Pause may use the back end, and may take any time.
	MeasureRoofInSlices(pause func()) (Roof, error)
}

// Roof is a device's measured peak rates, on the back end's threads.
type Roof struct {
	GFLOPS float64 `json:"gflops"`
	// Peaks holds the GFLOP/s of the types whose peak is not GFLOPS, such as those of a card's tensor cores.
	Peaks map[DType]float64 `json:"peaks_gflops,omitempty"`
	// Levels run from the nearest cache to main memory.
	Levels []MemoryLevel `json:"levels"`
	// Note says what the device has that was not measured and may beat this roof, such as a CPU's matrix units.
	Note string `json:"note,omitempty"`
}

// MemoryLevel is the bandwidth of a cache, or of main memory.
type MemoryLevel struct {
	Name string `json:"name"`
	// Capacity is the bytes that fit, over all threads; 0 for main memory.
	Capacity int64   `json:"capacity_bytes"`
	GBPerSec float64 `json:"gb_per_sec"`
}
