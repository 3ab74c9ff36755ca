package metal

import (
	"errors"
	"fmt"
	"time"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/tensor"
)

type device struct {
	*objc
	found
	languages []language
	queue     id

	// commands and encoder are made by a run's first launch. bound is the launch whose arguments the encoder holds.
	commands, encoder id
	bound             *launch
}

func (a *api) Open(index int) (driver.Device, error) {
	d, err := a.open(a.devices[index])
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (a *api) open(f found) (*device, error) {
	d := &device{objc: newObjC(a.frameworks), found: f, languages: a.languages}
	defer d.popPool(d.pushPool())
	d.queue = d.send(d.handle, "newCommandQueue")
	if d.queue == 0 {
		return nil, errors.New("the device gave no Metal command queue")
	}
	return d, nil
}

func (d *device) Close() error {
	d.free(d.queue)
	return nil
}

// free releases an object from outside any pool. Its dealloc may autorelease others.
func (d *device) free(object id) {
	defer d.popPool(d.pushPool())
	d.release(object)
}

// Pin does nothing: a transfer is a copy within the host's memory.
func (d *device) Pin([]byte) func() { return func() {} }

// Memory counts only this process's use, against what the GPU may take without slowing the system.
func (d *device) Memory() (used, total int64) {
	defer d.popPool(d.pushPool())
	return int64(d.send(d.handle, "currentAllocatedSize")), d.info.Capacity
}

func (d *device) Run(work driver.Work, calls int) error {
	defer d.popPool(d.pushPool())
	_, err := d.submit(work, calls)
	return err
}

func (d *device) Time(work driver.Work, calls int) (time.Duration, error) {
	defer d.popPool(d.pushPool())
	commands, err := d.submit(work, calls)
	if err != nil || commands == 0 {
		return 0, err
	}
	start, end := d.seconds(commands, "GPUStartTime"), d.seconds(commands, "GPUEndTime")
	if start <= 0 || end < start {
		return 0, fmt.Errorf("%w: Metal gave no times for the command buffer", tensor.ErrNoDeviceTime)
	}
	return time.Duration((end - start) * float64(time.Second)), nil
}

// submit puts every call in one command buffer, and waits once. It returns nil if nothing was launched.
func (d *device) submit(work driver.Work, calls int) (id, error) {
	err := work.Repeat(calls)
	commands, encoder := d.commands, d.encoder
	d.commands, d.encoder, d.bound = 0, 0, nil
	// Metal ends the process if an encoder is left open, whatever has failed.
	d.send(encoder, "endEncoding")
	if err != nil || commands == 0 {
		return 0, err
	}
	d.send(commands, "commit")
	d.send(commands, "waitUntilCompleted")
	if d.send(commands, "status") != mtlCommandBufferStatusCompleted {
		return 0, d.failure(d.send(commands, "error"))
	}
	return commands, nil
}

// beginEncoding makes sure of an encoder. Each of its dispatches waits for the one before, as in a stream.
func (d *device) beginEncoding() error {
	if d.encoder == 0 {
		d.commands = d.send(d.queue, "commandBuffer")
		d.encoder = d.send(d.commands, "computeCommandEncoder")
	}
	if d.encoder == 0 {
		return fmt.Errorf("%w: Metal gave no command buffer", tensor.ErrDeviceLost)
	}
	return nil
}

// failure explains a command buffer's NSError. After a fault macOS may ignore all of a process's later work.
func (d *device) failure(cause id) error {
	said := d.text(cause, "localizedDescription")
	switch d.send(cause, "code") {
	case mtlCommandBufferErrorOutOfMemory:
		return fmt.Errorf("%w (Metal says: %s); choose a smaller shape, or end other programs that use the device", tensor.ErrOutOfMemory, said)
	case mtlCommandBufferErrorTimeout:
		return fmt.Errorf("%w: the calls ran longer than macOS allows (Metal says: %s)", tensor.ErrDeviceLost, said)
	case mtlCommandBufferErrorPageFault:
		return fmt.Errorf("%w: a kernel went out of bounds (Metal says: %s)", tensor.ErrDeviceLost, said)
	}
	return fmt.Errorf("%w: a kernel went out of bounds, or ran longer than macOS allows (Metal says: %s)", tensor.ErrDeviceLost, said)
}
