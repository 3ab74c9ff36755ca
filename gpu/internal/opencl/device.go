package opencl

import (
	"cmp"
	"errors"
	"runtime"
	"time"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
)

type device struct {
	*api
	found
	context, queue uintptr
	clock          clock

	// While tracing, each command leaves an event, of which the first and the latest are kept.
	tracing             bool
	event, first, final uintptr
	// firstEdge is the moment of the first event at which the work began.
	firstEdge uintptr
	stamp     uint64
	// args serves the calls of the timed loop, which must not allocate.
	args [9]uintptr
}

func (cl *api) Open(index int) (driver.Device, error) {
	d := &device{api: cl, found: cl.devices[index], clock: clock{apple: runtime.GOOS == "darwin" && runtime.GOARCH == "arm64", now: time.Now}}
	properties := [...]uintptr{clContextPlatform, d.platform, 0}
	var status int32
	d.context = cl.createContext.Handle(uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&d.id)), 0, 0, uintptr(unsafe.Pointer(&status)))
	if err := failure(cl.createContext, status); err != nil {
		return nil, err
	}
	d.queue = cl.createCommandQueue.Handle(d.context, d.id, clQueueProfilingEnable, uintptr(unsafe.Pointer(&status)))
	if err := failure(cl.createCommandQueue, status); err != nil {
		return nil, errors.Join(err, call(cl.releaseContext, d.context))
	}
	return d, nil
}

func (d *device) Close() error {
	return errors.Join(call(d.releaseCommandQueue, d.queue), call(d.releaseContext, d.context))
}

// Pin does nothing: OpenCL 1.2 can pin only the memory that it allocates itself.
func (d *device) Pin([]byte) func() { return func() {} }

func (d *device) Memory() (used, total int64) { return 0, 0 }

// quick is call without an allocation, for arguments that point only into live heap objects.
func (d *device) quick(f dynlib.Func, args ...uintptr) int32 {
	return f.Call(d.args[:copy(d.args[:], args)]...)
}

func (d *device) wait() error { return failure(d.finish, d.quick(d.finish, d.queue)) }

func (d *device) Run(work driver.Work, calls int) error {
	return cmp.Or(work.Repeat(calls), d.wait())
}

func (d *device) Time(work driver.Work, calls int) (time.Duration, error) {
	took, err := d.clock.time(calls, func(calls int) (time.Duration, error) { return d.span(work, calls) })
	if errors.Is(err, errNoKernel) {
		return 0, nil
	}
	return took, err
}

// errNoKernel tells an empty case apart from a stopped clock.
var errNoKernel = errors.New("no kernel was launched")

// span reads the device's clock from the start of the first kernel to the end of the last.
func (d *device) span(work driver.Work, calls int) (time.Duration, error) {
	defer d.dropEvents()
	d.firstEdge = clProfilingCommandStart
	var err error
	for i := 0; i < calls && err == nil; i++ {
		d.tracing = i == 0 || i == calls-1
		err = work.Enqueue()
	}
	if err = cmp.Or(err, d.wait()); err != nil {
		return 0, err
	}
	if d.first == 0 {
		return 0, errNoKernel
	}
	start, err := d.moment(d.first, d.firstEdge)
	if err != nil {
		return 0, err
	}
	end, err := d.moment(d.final, clProfilingCommandEnd)
	return time.Duration(end - start), err
}

func (d *device) moment(event, edge uintptr) (uint64, error) {
	status := d.quick(d.getEventProfilingInfo, event, edge, unsafe.Sizeof(d.stamp), dynlib.Address(&d.stamp), 0)
	return d.stamp, failure(d.getEventProfilingInfo, status)
}

// eventSlot returns where the next command should leave its event, or null.
// Call keepEvent once that command is queued.
func (d *device) eventSlot() uintptr {
	if !d.tracing {
		return 0
	}
	return dynlib.Address(&d.event)
}

func (d *device) keepEvent() {
	if d.event == 0 {
		return
	}
	if d.first == 0 {
		d.first = d.event
	} else if d.final != d.first {
		d.quick(d.releaseEvent, d.final)
	}
	d.final, d.event = d.event, 0
}

func (d *device) dropEvents() {
	if d.final != d.first {
		d.quick(d.releaseEvent, d.final)
	}
	if d.first != 0 {
		d.quick(d.releaseEvent, d.first)
	}
	d.tracing, d.first, d.final = false, 0, 0
}
