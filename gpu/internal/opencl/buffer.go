package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/tensor"
)

// buffer is an allocation, and the part between its guards that kernels see.
type buffer struct {
	*device
	whole        uintptr
	bytes, guard int64
	// parts has a sub-buffer for each offset that has been passed, and always for 0.
	parts map[int64]uintptr
}

// leastBytes stands in for none, as OpenCL has no empty buffers.
const leastBytes = 4

func (d *device) Alloc(bytes, guard int64) (driver.Buffer, error) {
	b := &buffer{device: d, bytes: bytes, guard: guard, parts: map[int64]uintptr{}}
	var status int32
	b.whole = d.createBuffer.Handle(d.context, clMemReadWrite, uintptr(max(bytes, leastBytes)+2*guard), 0, uintptr(unsafe.Pointer(&status)))
	if status == clOutOfResources {
		status = clMemObjectAllocationFailure
	}
	if err := failure(d.createBuffer, status); err != nil {
		return nil, err
	}
	if err := b.addPart(0); err != nil {
		return nil, errors.Join(err, b.Free())
	}
	return b, nil
}

func (b *buffer) addPart(offset int64) error {
	region := [2]uintptr{uintptr(b.guard + offset), uintptr(max(b.bytes-offset, leastBytes))}
	var status int32
	part := b.createSubBuffer.Handle(b.whole, clMemReadWrite, clBufferCreateTypeRegion, uintptr(unsafe.Pointer(&region)), uintptr(unsafe.Pointer(&status)))
	if err := failure(b.createSubBuffer, status); err != nil {
		return err
	}
	b.parts[offset] = part
	return nil
}

func (b *buffer) Handle() uintptr { return b.parts[0] }

// Argument makes a sub-buffer, since OpenCL has no pointers on the host.
func (b *buffer) Argument(offset int64) (driver.Value, error) {
	if b.parts[offset] == 0 {
		bits := fixed[uint32](ask(b.getDeviceInfo, b.id), clDeviceMemBaseAddrAlign)
		if alignment := int64(max(bits/8, 1)); offset%alignment != 0 {
			return driver.Value{}, fmt.Errorf("%w: this OpenCL device takes offsets in multiples of %d bytes, not %d; pass the buffer whole, and its offset as another argument",
				tensor.ErrUnsupported, alignment, offset)
		}
		if err := b.addPart(offset); err != nil {
			return driver.Value{}, err
		}
	}
	return driver.Value{Bits: uint64(b.parts[offset]), Size: 8}, nil
}

func (b *buffer) Write(offset int64, data []byte) error {
	// A blocking write returns once the host's memory is free, not once it has arrived.
	return cmp.Or(b.transfer(b.enqueueWriteBuffer, offset, data), b.wait())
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
	return cmp.Or(b.wait(), call(b.releaseEvent, event))
}

func (b *buffer) Free() error {
	var errs []error
	for _, part := range b.parts {
		errs = append(errs, call(b.releaseMemObject, part))
	}
	return errors.Join(append(errs, call(b.releaseMemObject, b.whole))...)
}
