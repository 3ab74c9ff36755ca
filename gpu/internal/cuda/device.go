package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
)

const (
	// defaultStream orders our work with a host function's, which launches there unless it says otherwise.
	defaultStream = 0
	// heldCalls is how many calls queue up before the stream is released. The
	// driver's queue takes about a thousand launches, and then blocks.
	heldCalls = 64
	// longestHold bounds the hold where a launch does wait, as under a debugger.
	longestHold = 20 * time.Millisecond
)

// pinnedArea is host memory that the card can reach.
type pinnedArea struct {
	// staging carries the copies too small to be worth pinning in place.
	staging  [64 << 10]byte
	released atomic.Uint32
}

type device struct {
	*api
	found
	context     uintptr
	start, stop uintptr
	pinned      *pinnedArea
	holdModule  driver.Module
	hold        driver.Launch

	milliseconds float32
	// args serves the calls of the timed loop, which must not allocate.
	args [23]uintptr
}

func (cu *api) Open(index int) (driver.Device, error) {
	d := &device{api: cu, found: cu.devices[index]}
	if d.info.Capability < oldestCapability {
		return nil, fmt.Errorf("%s is too old for CUDA 12; use opencl", d.info.Name)
	}
	// cuBLAS and code built by nvcc use the primary context too, and so can take our pointers.
	if err := cu.call(cu.primaryCtxRetain, uintptr(unsafe.Pointer(&d.context)), d.id); err != nil {
		return nil, err
	}
	if err := d.prepareTiming(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *device) prepareTiming() error {
	if err := d.enter(); err != nil {
		return err
	}
	for _, event := range []*uintptr{&d.start, &d.stop} {
		if err := d.call(d.eventCreate, uintptr(unsafe.Pointer(event)), cuEventDefault); err != nil {
			return err
		}
	}
	if err := d.call(d.memHostAlloc, uintptr(unsafe.Pointer(&d.pinned)), unsafe.Sizeof(pinnedArea{}), cuMemHostAllocDeviceMap); err != nil {
		return err
	}
	var mapped uint64
	err := d.call(d.memHostGetDevicePointer, uintptr(unsafe.Pointer(&mapped)), uintptr(unsafe.Pointer(d.pinned)), 0)
	if err != nil {
		return err
	}
	hold := kernels.Hold()
	d.holdModule, err = d.Builtin(hold)
	if err != nil {
		return err
	}
	one := [3]int{1, 1, 1}
	d.hold, err = d.holdModule.Bind(hold.Name, driver.Geometry{Grid: one, Block: one},
		[]driver.Value{{Bits: mapped + uint64(unsafe.Offsetof(pinnedArea{}.released)), Size: 8}, {Bits: uint64(longestHold), Size: 8}})
	return err
}

func (d *device) Close() error {
	errs := []error{d.enter()}
	if d.holdModule != nil {
		errs = append(errs, d.holdModule.Close())
	}
	if d.pinned != nil {
		errs = append(errs, d.call(d.memFreeHost, uintptr(unsafe.Pointer(d.pinned))))
		d.pinned = nil
	}
	for _, event := range []uintptr{d.start, d.stop} {
		if event != 0 {
			errs = append(errs, d.call(d.eventDestroy, event))
		}
	}
	return cmp.Or(append(errs, d.call(d.primaryCtxRelease, d.id))...)
}

// status is a call without an allocation, for arguments that point only into live heap objects.
func (d *device) status(f dynlib.Func, args ...uintptr) int32 {
	return f.Call(d.args[:copy(d.args[:], args)]...)
}

func (d *device) quick(f dynlib.Func, args ...uintptr) error {
	return d.failure(f, d.status(f, args...))
}

// enter makes the device's context the thread's, which may have served another card since.
func (d *device) enter() error { return d.quick(d.ctxSetCurrent, d.context) }

// within makes one call in the device's context.
//
//go:uintptrescapes
func (d *device) within(f dynlib.Func, args ...uintptr) error {
	if err := d.enter(); err != nil {
		return err
	}
	return d.call(f, args...)
}

// wait covers every stream, a host function's own among them.
func (d *device) wait() error { return d.quick(d.ctxSynchronize) }

func (d *device) Run(work driver.Work, calls int) error {
	if err := d.enter(); err != nil {
		return err
	}
	queued := work.Repeat(calls)
	return cmp.Or(d.wait(), queued)
}

func (d *device) Time(work driver.Work, calls int) (time.Duration, error) {
	if err := d.enter(); err != nil {
		return 0, err
	}
	queued := d.queueTimed(work, calls)
	if err := cmp.Or(d.wait(), queued); err != nil {
		return 0, err
	}
	err := d.quick(d.eventElapsedTime, dynlib.Address(&d.milliseconds), d.start, d.stop)
	return time.Duration(float64(d.milliseconds) * float64(time.Millisecond)), err
}

// queueTimed puts the work between two events, all behind a kernel that holds
// the stream. The time that the host takes to launch then stays off the clock.
func (d *device) queueTimed(work driver.Work, calls int) error {
	d.pinned.released.Store(0)
	defer d.pinned.released.Store(1)
	if !work.Waits {
		if err := d.hold.Enqueue(); err != nil {
			return err
		}
	}
	if err := d.quick(d.eventRecord, d.start, defaultStream); err != nil {
		return err
	}
	for call := range calls {
		if call == heldCalls {
			d.pinned.released.Store(1)
		}
		if err := work.Enqueue(); err != nil {
			return err
		}
	}
	return d.quick(d.eventRecord, d.stop, defaultStream)
}

func (d *device) Memory() (used, total int64) {
	var free int64
	if d.within(d.memGetInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total))) != nil {
		return 0, 0
	}
	return total - free, total
}
