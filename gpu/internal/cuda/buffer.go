package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

type buffer struct {
	*device
	base  uintptr
	guard int64
}

func (d *device) Alloc(bytes, guard int64) (driver.Buffer, error) {
	b := &buffer{device: d, guard: guard}
	err := d.within(d.memAlloc, uintptr(unsafe.Pointer(&b.base)), uintptr(max(bytes+2*guard, 1)))
	if errors.Is(err, tensor.ErrOutOfMemory) {
		used, total := d.Memory()
		err = fmt.Errorf("%w: a buffer needs %s, and %s of the card's %s is free; %s",
			tensor.ErrOutOfMemory, text.Bytes(bytes), text.Bytes(total-used), text.Bytes(total), memoryFix)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Pin locks the pages in place, so that the card copies straight from them.
// Where the system refuses, copies are slower and still right.
func (d *device) Pin(host []byte) (unpin func()) {
	if len(host) <= len(d.pinned.staging) || d.within(d.memHostRegister, dynlib.Address(&host[0]), uintptr(len(host)), 0) != nil {
		return func() {}
	}
	return func() { _ = d.within(d.memHostUnregister, uintptr(unsafe.Pointer(&host[0]))) } // Only a lost device refuses.
}

func (b *buffer) Handle() uintptr { return b.at(0) }

func (b *buffer) Argument(offset int64) (driver.Value, error) {
	return driver.Value{Bits: uint64(b.at(offset)), Size: 8}, nil
}

func (b *buffer) at(offset int64) uintptr { return b.base + uintptr(b.guard+offset) }

// Write and Read go through the staging area when the data is small, or the
// driver refuses it for lying only partly in a range that another tensor pinned.
func (b *buffer) Write(offset int64, data []byte) error {
	err := b.enter()
	staging := b.pinned.staging[:]
	if err == nil && len(data) > len(staging) {
		status := b.status(b.memcpyHtoD, b.at(offset), dynlib.Address(&data[0]), uintptr(len(data)))
		runtime.KeepAlive(data)
		if status != cudaErrorInvalidValue {
			// A copy from memory that is not pinned may return before it has arrived.
			return cmp.Or(b.failure(b.memcpyHtoD, status), b.wait())
		}
	}
	for done := 0; done < len(data) && err == nil; done += len(staging) {
		bytes := copy(staging, data[done:])
		err = cmp.Or(b.quick(b.memcpyHtoD, b.at(offset+int64(done)), dynlib.Address(&staging[0]), uintptr(bytes)), b.wait())
	}
	return err
}

func (b *buffer) Read(offset int64, data []byte) error {
	err := b.enter()
	staging := b.pinned.staging[:]
	if err == nil && len(data) > len(staging) {
		status := b.status(b.memcpyDtoH, dynlib.Address(&data[0]), b.at(offset), uintptr(len(data)))
		runtime.KeepAlive(data)
		if status != cudaErrorInvalidValue {
			return b.failure(b.memcpyDtoH, status)
		}
	}
	for done := 0; done < len(data) && err == nil; done += len(staging) {
		bytes := min(len(staging), len(data)-done)
		if err = b.quick(b.memcpyDtoH, dynlib.Address(&staging[0]), b.at(offset+int64(done)), uintptr(bytes)); err == nil {
			copy(data[done:], staging)
		}
	}
	return err
}

func (b *buffer) Fill(offset, bytes int64, word uint32) error {
	if bytes == 0 {
		return nil
	}
	return cmp.Or(b.within(b.memsetD32, b.at(offset), uintptr(word), uintptr(bytes/4)), b.wait())
}

func (b *buffer) Free() error { return b.within(b.memFree, b.base) }
