package check

import (
	"bytes"
	"fmt"
	"os"

	"github.com/tensortop/tensortop/internal/guard"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// Fence says which end of a buffer touches a protected page.
type Fence uint8

// The placements of a buffer. Timed buffers have none: they are 64-byte aligned.
const (
	NoFence Fence = iota
	// FenceAfter aligns a buffer only as far as its size allows.
	FenceAfter
	FenceBefore
)

const (
	guardBytes = 4096
	// staggerBytes is an odd number of cache lines. Buffers at one page offset
	// would share cache sets, and make loads wait on unrelated stores.
	staggerBytes = 17 * 64
)

// memory is data between two guards, between two protected pages.
// It lies outside Go's heap, so foreign code may keep pointers to it.
type memory struct {
	mapping, before, data, after []byte
	// pattern is what the guards should hold: after, and then before.
	pattern     []byte
	elementSize int
}

func allocate(operand tensor.Operand, ordinal int, fence Fence) (*memory, error) {
	size, page := int(operand.Bytes()), os.Getpagesize()
	lead := guardBytes + ordinal*staggerBytes%4096
	usable := (lead + size + guardBytes + page - 1) / page * page
	mapping, err := mapFenced(usable, page)
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %s: %w", text.Bytes(int64(size)), err)
	}
	switch fence {
	case FenceAfter:
		lead = usable - size
	case FenceBefore:
		lead = 0
	case NoFence:
	}
	inside := mapping[page : page+usable]
	m := &memory{
		mapping: mapping, before: inside[:lead], data: inside[lead : lead+size : lead+size], after: inside[lead+size:],
		pattern: make([]byte, usable-size), elementSize: operand.DType.Size(),
	}
	guard.Pattern{Seed: uint64(ordinal), ElementSize: m.elementSize, Written: operand.Role&tensor.Out != 0}.Fill(m.pattern)
	m.writeGuards()
	return m, nil
}

func (m *memory) writeGuards() { copy(m.before, m.pattern[copy(m.after, m.pattern):]) }

// setGuards fills the guards with one value, until restore is called.
func (m *memory) setGuards(dtype tensor.DType, value float64) (restore func()) {
	element, usual := tensor.New(dtype, 1), m.pattern
	element.Write(0, []float64{value})
	m.pattern = bytes.Repeat(element.Bytes(), len(usual)/m.elementSize)
	m.writeGuards()
	return func() {
		m.pattern = usual
		m.writeGuards()
	}
}

// restoreGuards restores the guards, and says where the nearest changed element was.
func (m *memory) restoreGuards() (where string) {
	if first, _, count := guard.Changes(m.after, m.pattern[:len(m.after)], m.elementSize); count > 0 {
		where = elements(first+1) + " past the end"
	} else if _, last, count := guard.Changes(m.before, m.pattern[len(m.after):], m.elementSize); count > 0 {
		where = elements(len(m.before)/m.elementSize-last) + " before the start"
	}
	if where != "" {
		m.writeGuards()
	}
	return where
}

func elements(n int) string {
	if n == 1 {
		return "1 element"
	}
	return fmt.Sprintf("%d elements", n)
}

func (m *memory) free() { unmap(m.mapping) }
