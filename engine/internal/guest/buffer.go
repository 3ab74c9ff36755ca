package guest

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/tensortop/tensortop/internal/guard"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// guardBytes matches buffer.py.
const guardBytes, pageBytes, cacheLine = 4096, 4096, 64

// sharedMemory is a mapping that a guest can open by name.
type sharedMemory struct {
	name    string
	mapping []byte
	free    func()
	// unlink, if set, removes a name that would outlive a killed worker.
	unlink func()
}

// buffer is the guests' copy of a tensor, between two guards.
type buffer struct {
	sharedMemory
	of          *tensor.Tensor
	start, size int
	// pattern is what the guards should hold: before, and then after.
	pattern []byte
	users   int
	// version counts the uploads to it.
	version int
}

// buffers lets the two sides of a race share their copies, as they share the tensors: copies of their own would lie differently.
var buffers = struct {
	sync.Mutex
	of map[*tensor.Tensor]*buffer
}{of: map[*tensor.Tensor]*buffer{}}

func acquire(t *tensor.Tensor, operand tensor.Operand, ordinal int) (*buffer, error) {
	buffers.Lock()
	defer buffers.Unlock()
	if b := buffers.of[t]; b != nil {
		b.users++
		return b, nil
	}
	// The tensors are staggered within their pages, so that they share no cache sets.
	stagger := int(uintptr(unsafe.Pointer(unsafe.SliceData(t.Bytes())))%pageBytes) / cacheLine * cacheLine
	b := &buffer{of: t, start: guardBytes + stagger, size: len(t.Bytes()), pattern: make([]byte, 2*guardBytes), users: 1}
	var err error
	b.sharedMemory, err = newSharedMemory(b.start + b.size + guardBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot share %s with the kernel's process: %w", text.Bytes(int64(b.size)), err)
	}
	guard.Pattern{Seed: uint64(ordinal), ElementSize: t.DType().Size(), Written: operand.Role&tensor.Out != 0}.Fill(b.pattern)
	b.writeGuards()
	buffers.of[t] = b
	return b, nil
}

// mapped notes that a guest has opened the buffer, or failed to.
func (b *buffer) mapped() {
	if b.unlink != nil {
		b.unlink()
		b.unlink = nil
		b.forget()
	}
}

func (b *buffer) forget() {
	buffers.Lock()
	defer buffers.Unlock()
	if buffers.of[b.of] == b {
		delete(buffers.of, b.of)
	}
}

func (b *buffer) release() {
	if b.users--; b.users == 0 {
		b.mapped()
		b.forget()
		b.free()
	}
}

func (b *buffer) data() []byte { return b.mapping[b.start:][:b.size] }

func (b *buffer) guards() (before, after []byte) {
	return b.mapping[b.start-guardBytes : b.start], b.mapping[b.start+b.size:][:guardBytes]
}

func (b *buffer) writeGuards() {
	before, after := b.guards()
	copy(after, b.pattern[copy(before, b.pattern):])
}

// restoreGuards says which guard had changed, if any.
func (b *buffer) restoreGuards() (where string) {
	before, after := b.guards()
	if _, _, count := guard.Changes(after, b.pattern[guardBytes:], 1); count > 0 {
		where = "past the end"
	} else if _, _, count := guard.Changes(before, b.pattern[:guardBytes], 1); count > 0 {
		where = "before the start"
	}
	if where != "" {
		b.writeGuards()
	}
	return where
}
