package metal

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// buffer is memory that the host and the GPU share. The host uses it directly, since every run has been waited for.
type buffer struct {
	*device
	object id
	// memory includes both guards.
	memory []byte
	guard  int64
}

func (d *device) Alloc(bytes, guard int64) (driver.Buffer, error) {
	defer d.popPool(d.pushPool())
	// Metal has no empty buffers.
	length := max(bytes, 4) + 2*guard
	object := d.send(d.handle, "newBufferWithLength:options:", uintptr(length), mtlResourceStorageModeShared)
	if object == 0 {
		return nil, fmt.Errorf("%w (Metal refused %s); choose a smaller shape, or end other programs", tensor.ErrOutOfMemory, text.Bytes(length))
	}
	return &buffer{d, object, unsafe.Slice(pointerTo(d.send(object, "contents")), length), guard}, nil
}

func (b *buffer) Handle() uintptr { return b.object }

func (b *buffer) Argument(offset int64) (driver.Value, error) {
	return driver.Value{Bits: uint64(b.object), Size: 8, IsBuffer: true, Offset: b.guard + offset}, nil
}

func (b *buffer) at(offset, bytes int64) []byte { return b.memory[b.guard+offset:][:bytes] }

func (b *buffer) Write(offset int64, data []byte) error {
	copy(b.at(offset, int64(len(data))), data)
	return nil
}

func (b *buffer) Read(offset int64, data []byte) error {
	copy(data, b.at(offset, int64(len(data))))
	return nil
}

func (b *buffer) Fill(offset, bytes int64, word uint32) error {
	var pattern [4]byte
	binary.LittleEndian.PutUint32(pattern[:], word)
	part := b.at(offset, bytes)
	for done := copy(part, pattern[:]); done < len(part); {
		done += copy(part[done:], part[:done])
	}
	return nil
}

func (b *buffer) Free() error {
	b.memory = nil
	b.free(b.object)
	return nil
}
