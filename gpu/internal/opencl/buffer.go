package opencl

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
)

// buffer is an allocation, and the part between its guards that kernels see.
type buffer struct {
	*device
	whole, inner uintptr
	guard        int64
}

func (d *device) Alloc(bytes, guard int64) (driver.Buffer, error) {
	// OpenCL has no empty buffers.
	region := [2]uintptr{uintptr(guard), uintptr(max(bytes, 4))}
	b := &buffer{device: d, guard: guard}
	var status int32
	b.whole = d.createBuffer.Handle(d.context, clMemReadWrite, region[1]+2*region[0], 0, uintptr(unsafe.Pointer(&status)))
	if status == clOutOfResources {
		status = clMemObjectAllocationFailure
	}
	if err := failure(d.createBuffer, status); err != nil {
		return nil, err
	}
	b.inner = d.createSubBuffer.Handle(b.whole, clMemReadWrite, clBufferCreateTypeRegion, uintptr(unsafe.Pointer(&region)), uintptr(unsafe.Pointer(&status)))
	if err := failure(d.createSubBuffer, status); err != nil {
		return nil, errors.Join(err, call(d.releaseMemObject, b.whole))
	}
	return b, nil
}

func (b *buffer) Handle() uintptr { return b.inner }

func (b *buffer) Write(offset int64, data []byte) error {
	// A blocking write returns once the host's memory is free, not once it has arrived.
	return driver.First(b.transfer(b.enqueueWriteBuffer, offset, data), b.wait())
}

func (b *buffer) Read(offset int64, data []byte) error {
	return b.transfer(b.enqueueReadBuffer, offset, data)
}

func (b *buffer) transfer(f dynlib.Func, offset int64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	status := b.quick(f, b.queue, b.whole, clTrue, uintptr(b.guard+offset), uintptr(len(data)), dynlib.Address(&data[0]), 0, 0, 0)
	runtime.KeepAlive(data)
	return failure(f, status)
}

func (b *buffer) Fill(offset, bytes int64, word uint32) error {
	if bytes == 0 {
		return nil
	}
	// Apple's driver fails without an event to write to.
	var event uintptr
	err := call(b.enqueueFillBuffer, b.queue, b.whole, uintptr(unsafe.Pointer(&word)), unsafe.Sizeof(word), uintptr(b.guard+offset), uintptr(bytes), 0, 0, uintptr(unsafe.Pointer(&event)))
	if err != nil {
		return err
	}
	return driver.First(b.wait(), call(b.releaseEvent, event))
}

func (b *buffer) Free() error {
	return errors.Join(call(b.releaseMemObject, b.inner), call(b.releaseMemObject, b.whole))
}
