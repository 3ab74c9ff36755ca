//go:build go1.21

package golang

import (
	"fmt"
	"runtime"
	"unsafe"
)

const (
	cacheLine = 64
	// probes is how many bytes of each output are read as a call returns.
	probes = 64
)

// call is what guest.Call.describe writes.
type call struct {
	Buffers []buffer `json:"buffers"`
	Scratch []buffer `json:"scratch"`
	Sizes   []int    `json:"size_list"`
}

type buffer struct {
	DType  string `json:"dtype"`
	Shape  []int  `json:"shape"`
	Output bool   `json:"output"`
	// Element, if set, is what scratch is filled with.
	Element []byte `json:"element"`
	// Memory names a mapping of MemoryBytes, in which the buffer lies at Start.
	Memory      string `json:"memory"`
	MemoryBytes int    `json:"memory_bytes"`
	Start       int    `json:"start"`
}

func (b buffer) length() int {
	length := 1
	for _, size := range b.Shape {
		length *= size
	}
	return length
}

// elementType makes a slice of one type. A narrow float is its bits.
type elementType struct {
	size  int
	slice func(first *byte, length int) any
}

func typeOf[T any]() elementType {
	return elementType{int(unsafe.Sizeof(*new(T))), func(first *byte, length int) any { return unsafe.Slice((*T)(unsafe.Pointer(first)), length) }}
}

var elementTypes = map[string]elementType{
	"f32": typeOf[float32](), "tf32": typeOf[float32](), "f64": typeOf[float64](), "f16": typeOf[uint16](), "bf16": typeOf[uint16](),
	"e4m3": typeOf[uint8](), "e5m2": typeOf[uint8](), "i64": typeOf[int64](), "i32": typeOf[int32](), "i8": typeOf[int8](), "u8": typeOf[uint8](),
}

// kernel makes and times the calls of one problem.
type kernel struct {
	run     func(calls int, seed uint32)
	setUp   func(seed uint32)
	unmap   []func()
	fills   []fill
	outputs [][]byte
	// returned says that the outputs should be as the latest call left them, when they had this sum.
	returned    bool
	sumAtReturn uint64
}

type fill struct{ data, element []byte }

func newKernel(bind Bind, c call) (*kernel, error) {
	k := new(kernel)
	var slices []any
	for _, b := range c.Buffers {
		memory, unmap, err := mapShared(b.Memory, b.MemoryBytes)
		if err != nil {
			k.close()
			return nil, fmt.Errorf("cannot open the memory that is shared with Go: %w", err)
		}
		element := elementTypes[b.DType]
		k.unmap, slices = append(k.unmap, unmap), append(slices, element.slice(&memory[b.Start], b.length()))
		if b.Output {
			k.outputs = append(k.outputs, memory[b.Start:][:b.length()*element.size])
		}
	}
	for _, b := range c.Scratch {
		element := elementTypes[b.DType]
		memory := make([]byte, b.length()*element.size+cacheLine)
		memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%cacheLine:]
		slices = append(slices, element.slice(&memory[0], b.length()))
		if b.Element != nil {
			k.fills = append(k.fills, fill{memory[:b.length()*element.size], b.Element})
		}
	}
	k.run, k.setUp = bind(slices, c.Sizes, runtime.GOMAXPROCS(0))
	return k, nil
}

func (k *kernel) refill() {
	for _, f := range k.fills {
		for filled := copy(f.data, f.element); filled < len(f.data); {
			filled += copy(f.data[filled:], f.data[:filled])
		}
	}
}

// time gives the elapsed time as the calling thread's too, since a goroutine has no thread of its own.
func (k *kernel) time(calls int, seed uint32) reply {
	used, start := processTime(), now()
	k.run(calls, seed)
	elapsed := now() - start
	k.returned, k.sumAtReturn = true, k.sum()
	return reply{"ns": elapsed, "thread_ns": elapsed, "process_ns": processTime() - used}
}

// sum starts at each output's end, which is written last.
func (k *kernel) sum() (sum uint64) {
	for _, output := range k.outputs {
		for i := len(output) - 1; i >= 0; i -= len(output)/probes | 1 {
			sum = sum*257 + uint64(output[i])
		}
	}
	return sum
}

func (k *kernel) stillWriting() bool { return k.returned && k.sum() != k.sumAtReturn }

func (k *kernel) close() {
	for _, unmap := range k.unmap {
		unmap()
	}
}
