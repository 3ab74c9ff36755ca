// Package driver is the interface between the one GPU back end and each API. A new
// API implements [API] and what that opens; nothing above it changes.
package driver

import (
	"fmt"
	"time"

	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/tensor"
)

// API is a loaded driver library.
type API interface {
	// Devices lists at least one device.
	Devices() []Info
	Open(index int) (Device, error)
	// BLAS loads the API's vendor library. Its absence is an [*Absent].
	BLAS() (BLAS, error)
}

// Info describes a device.
type Info struct {
	tensor.Device
	// API is "cuda", "metal" or "opencl".
	API    string
	Tuning kernels.Tuning
	// UnitsAssumed says that the API does not count the units, so the tuning has a guess.
	UnitsAssumed bool
	// Capacity is the most bytes that all buffers may take, and MaxBuffer that one may.
	Capacity, MaxBuffer int64
	// Cache is the bytes of the last-level cache, or 0 if the API's figure means something else.
	Cache int64
	// Capability is CUDA's compute capability, such as 90.
	Capability int
	// CompilesAtLaunch says that a kernel's first launch finishes its build, which may take seconds.
	CompilesAtLaunch bool
}

// Device is an open device with one in-order queue.
type Device interface {
	// Alloc makes a buffer with guard bytes on both sides. guard is a multiple of 4096.
	Alloc(bytes, guard int64) (Buffer, error)
	// Pin readies host memory for fast copies, where it can, until unpin is called.
	Pin(host []byte) (unpin func())
	Builtin(kernels.Module) (Module, error)
	Compile(Source) (Module, Build, error)
	// Run queues the work that many times, and waits.
	Run(work Work, calls int) error
	// Time is Run, timed by the device.
	Time(work Work, calls int) (time.Duration, error)
	// Memory returns the bytes in use and in all, or zeros if the API does not tell.
	Memory() (used, total int64)
	Close() error
}

// Profiled is a [Device] that can tell a profiler of this process which work to look at.
type Profiled interface {
	Profile(work func() error) error
}

// Buffer is device memory. A negative offset reaches into the first guard.
// Every method waits until it is done.
type Buffer interface {
	// Handle is what a library's or a host function's pointer parameter takes.
	Handle() uintptr
	// Argument passes the buffer to a kernel, from an offset of at most its size on. It lasts as long as the buffer.
	Argument(offset int64) (Value, error)
	Write(offset int64, data []byte) error
	Read(offset int64, data []byte) error
	Fill(offset, bytes int64, word uint32) error
	Free() error
}

// Module is loaded code.
type Module interface {
	// Bind fixes everything about a launch, so that queueing it allocates nothing.
	Bind(entry string, geometry Geometry, args []Value) (Launch, error)
	// Describe gives what the driver and the compiler say of an entry, whatever its launch.
	Describe(entry string) (gpucode.Kernel, error)
	// Cubin returns NVIDIA's machine code, or nil. To give it its source lines, it compiles.
	Cubin(withLines bool) []byte
	Close() error
}

// Geometry is the groups of a launch, the threads of each, and their dynamic shared
// memory. With a Block of zeros, Grid counts threads and the driver groups them.
type Geometry struct {
	Grid, Block [3]int
	SharedBytes int
}

// Value is an argument: the low Size bytes of Bits. With Size 0 it is the
// launch's dynamic shared memory.
type Value struct {
	Bits uint64
	Size int
	// IsBuffer and Offset are for Metal, which binds a buffer in another way than a number.
	IsBuffer bool
	Offset   int64
}

// Launch is a kernel with its arguments.
type Launch interface {
	// Enqueue is for use inside a [Work] only.
	Enqueue() error
	Set(index int, value Value) error
	Close() error
}

// Work is one call of an op.
type Work struct {
	Enqueue func() error
	// Waits says that Enqueue may itself wait for the device.
	Waits bool
}

// Repeat queues the work that many times.
func (w Work) Repeat(calls int) error {
	for range calls {
		if err := w.Enqueue(); err != nil {
			return err
		}
	}
	return nil
}

// BLAS is a vendor's library.
type BLAS interface {
	// Name is the library's name and version.
	Name() string
	// Open takes a device of the library's own API.
	Open(Device) (*Library, error)
}

// Library is a vendor's library, open on one device.
type Library struct {
	// Routines holds what the library runs.
	Routines map[tensor.Family]Routine
	// DTypes lists the types that every routine takes on this device.
	DTypes []tensor.DType
	Close  func() error
}

// Routine makes one call of a case, on a buffer for each operand. Every size lies from 1 to 2^31-1.
type Routine func(c tensor.Case, operands []Buffer) Work

// Absent says why an API or a library cannot be used, and what to do about it.
type Absent struct {
	Reason, Fix string
	// NoDriver says that nothing is installed, as against something being amiss.
	NoDriver bool
}

func (a *Absent) Error() string { return a.Reason + "; " + a.Fix }

// PCIAddress writes a card's address the same way for every API.
func PCIAddress(domain, bus, device, function uint32) string {
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, device, function)
}
