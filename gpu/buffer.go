package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/guard"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// guardBytes catches a write several rows past the end of a wide matrix.
const guardBytes = 64 << 10

// buffer is device memory between guards: a tensor's mirror, or scratch.
type buffer struct {
	driver.Buffer
	bytes int64
	// host is nil for scratch.
	host   *tensor.Tensor
	guards guard.Pattern
	unpin  func()
	users  int
}

// fits refuses buffers that the device could not hold even when empty.
func (b *Backend) fits(operands []tensor.Operand, scratch []int64) error {
	sizes := slices.Clone(scratch)
	for _, operand := range operands {
		sizes = append(sizes, operand.Bytes())
	}
	var total int64
	for _, bytes := range sizes {
		if bytes > b.info.MaxBuffer-2*b.guard {
			return fmt.Errorf("%w: one buffer needs %s, and the largest that %s allows is %s; choose a smaller shape",
				tensor.ErrOutOfMemory, text.Bytes(bytes), b.info.Name, text.Bytes(b.info.MaxBuffer))
		}
		total += bytes + 2*b.guard
	}
	if total > b.info.Capacity {
		return fmt.Errorf("%w: the case needs %s, and %s has %s; choose a smaller shape",
			tensor.ErrOutOfMemory, text.Bytes(total), b.info.Name, text.Bytes(b.info.Capacity))
	}
	return nil
}

// allocate touches the memory at once, since some drivers run out only at first use.
func (b *Backend) allocate(bytes int64, dtype tensor.DType, role tensor.Role) (*buffer, error) {
	memory, err := b.device.Alloc(bytes, b.guard)
	if err != nil {
		return nil, err
	}
	b.allocations++
	guards := guard.Pattern{Seed: b.allocations, ElementSize: dtype.Size(), Written: role&tensor.Out != 0}
	buf := &buffer{Buffer: memory, bytes: bytes, guards: guards, users: 1}
	if err := b.writeGuards(buf); err != nil {
		return nil, cmp.Or(err, buf.Free())
	}
	return buf, nil
}

// mirror returns the device's copy of a tensor, which every kernel on that tensor shares.
func (b *Backend) mirror(t *tensor.Tensor, role tensor.Role) (*buffer, error) {
	if buf := b.mirrors[t]; buf != nil {
		buf.users++
		return buf, nil
	}
	buf, err := b.allocate(int64(len(t.Bytes())), t.DType(), role)
	if err != nil {
		return nil, err
	}
	buf.host, buf.unpin, b.mirrors[t] = t, b.device.Pin(t.Bytes()), buf
	return buf, nil
}

func (b *Backend) release(buf *buffer) error {
	buf.users--
	if buf.users > 0 {
		return nil
	}
	if buf.host != nil {
		buf.unpin()
		delete(b.mirrors, buf.host)
	}
	return buf.Free()
}

// guardsOf returns what each of the buffer's guards should hold, and room to read one into. Both last until the next call.
func (b *Backend) guardsOf(buf *buffer) (want, got []byte) {
	if b.guardCopy == nil {
		b.guardCopy = make([]byte, 2*b.guard)
	}
	want, got = b.guardCopy[:b.guard], b.guardCopy[b.guard:]
	buf.guards.Fill(want)
	return want, got
}

func (b *Backend) writeGuards(buf *buffer) error {
	want, _ := b.guardsOf(buf)
	return cmp.Or(buf.Write(-b.guard, want), buf.Write(buf.bytes, want))
}

// checkGuards restores the guards, so that the next kernel on the buffer is not blamed.
func (b *Backend) checkGuards(buf *buffer, name string) error {
	want, got := b.guardsOf(buf)
	size := int64(buf.guards.ElementSize)
	for _, offset := range []int64{buf.bytes, -b.guard} {
		if err := buf.Read(offset, got); err != nil {
			return err
		}
		first, _, count := guard.Changes(got, want, int(size))
		if count == 0 {
			continue
		}
		side := "past the end"
		if offset < 0 {
			side = "before the start"
		}
		return cmp.Or(b.writeGuards(buf), fmt.Errorf("the kernel wrote %s of %s on the device: %d outside its %d elements, from index %d",
			side, name, count, buf.bytes/size, offset/size+int64(first)))
	}
	return nil
}

// UploadPart copies a range of one operand's bytes to the device, and waits.
func (k *kernel) UploadPart(operand, start, end int) error {
	buf := k.operands[operand]
	return buf.Write(int64(start), buf.host.Bytes()[start:end])
}

// DownloadPart is the reverse of UploadPart.
func (k *kernel) DownloadPart(operand, start, end int) error {
	buf := k.operands[operand]
	return buf.Read(int64(start), buf.host.Bytes()[start:end])
}
