package native

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/guard"
	"github.com/tensortop/tensortop/tensor"
)

// scratchAlignment is in bytes. A buffer that ends at a page is aligned only as far as its size.
const scratchAlignment = 64

// frame matches the struct in host.c.
type frame struct {
	seed, count uint64
	buffers     [32]uintptr
	bytes       [32]uint64
	names       [32][32]byte
	sizes       [16]int32
	err         [256]byte
}

// Call is a library's entry point with its arguments. It is a [tensor.Kernel].
type Call struct {
	library *Library
	problem *tensor.Problem
	scratch *check.Harness
	padding []padding
	// fills has, for each scratch buffer, the element that it is set to before a call, or nil.
	fills  [][]byte
	frame  *frame
	pinner runtime.Pinner
	// arguments is kept so that a call allocates nothing.
	arguments []uintptr
}

// padding lies between the end of a scratch buffer and its protected page.
type padding struct {
	name          string
	data, pattern []byte
}

// Bind makes a call whose buffers are given later, by [Call.On]. Every size must fit an int32.
func (l *Library) Bind(p *tensor.Problem) *Call {
	c := &Call{library: l, problem: p, frame: &frame{}}
	c.pinner.Pin(c.frame)
	c.arguments = []uintptr{l.address(), uintptr(unsafe.Pointer(c.frame)), 0}
	for i, size := range p.Sizes {
		c.frame.sizes[i] = int32(size.Value)
	}
	return c
}

// Prepare makes a call on the problem's tensors, and on zeroed scratch buffers that end at a protected page.
// fills is empty, or has for each of those the element that [Call.Refill] sets it to, if any.
func (l *Library) Prepare(p *tensor.Problem, scratch []tensor.Operand, fills ...[]byte) (*Call, error) {
	var padded tensor.Case
	for _, o := range scratch {
		step := scratchAlignment / o.DType.Size()
		o.Shape = tensor.Shape{(o.Shape.Len() + step - 1) / step * step}
		padded.Operands = append(padded.Operands, o)
	}
	harness, err := new(check.Pool).NewHarness(padded, check.Setup{Fence: check.FenceAfter})
	if err != nil {
		return nil, err
	}
	c := l.Bind(p)
	c.scratch, c.fills = harness, fills
	for i, o := range scratch {
		data := harness.Tensors[i].Bytes()[o.Bytes():]
		guard.Pattern{Seed: uint64(i), ElementSize: o.DType.Size(), Written: true}.Fill(data)
		c.padding = append(c.padding, padding{o.Name, data, bytes.Clone(data)})
	}
	for _, problem := range []*tensor.Problem{p, harness.Problem} {
		for i, t := range problem.Tensors {
			c.add(problem.Operands[i].Name, t.Bytes())
		}
	}
	return c, nil
}

func (c *Call) add(name string, data []byte) {
	f, start := c.frame, unsafe.SliceData(data)
	c.pinner.Pin(start)
	f.buffers[f.count], f.bytes[f.count] = uintptr(unsafe.Pointer(start)), uint64(len(data))
	copy(f.names[f.count][:len(f.names[0])-1], name)
	f.count++
}

// On makes one call on buffers that lie on a device.
func (c *Call) On(pointers []uintptr) error {
	copy(c.frame.buffers[:], pointers)
	return c.Run(1)
}

// Run makes that many calls.
func (c *Call) Run(calls int) error {
	c.frame.seed, c.arguments[2] = c.problem.Seed, uintptr(calls)
	if c.library.host.run.Call(c.arguments...) == 0 {
		return nil
	}
	return errors.New(dynlib.Text(c.frame.err[:]))
}

// LastSetup implements [check.WithSetup].
func (c *Call) LastSetup() *uint64 {
	if c.library.setup == 0 {
		return nil
	}
	return &c.library.lastSetup
}

// SetUp calls the setup as if it were the kernel, so that a crash is named, and a floating-point mode that it sets is kept.
func (c *Call) SetUp() error {
	v := c.library.version
	defer func(entry uintptr) { v.entry = entry }(v.entry)
	v.entry = c.library.setup
	return c.Run(1)
}

// SetUpOn is SetUp on buffers that lie on a device.
func (c *Call) SetUpOn(pointers []uintptr) error {
	copy(c.frame.buffers[:], pointers)
	return c.SetUp()
}

// Refill implements [check.Refiller].
func (c *Call) Refill() error {
	for i, element := range c.fills {
		data := c.scratch.Tensors[i].Bytes()
		data = data[:len(data)-len(c.padding[i].data)]
		check.Repeat(data, copy(data, element))
	}
	return nil
}

// Rest stops OpenMP's threads from spinning.
func (c *Call) Rest() { c.library.host.rest.Call(c.arguments[:1]...) }

// CheckBounds reports a write just past a scratch buffer. One that goes farther crashes.
func (c *Call) CheckBounds() error {
	for _, p := range c.padding {
		if !bytes.Equal(p.data, p.pattern) {
			copy(p.data, p.pattern)
			return fmt.Errorf("the kernel wrote past the end of %s", p.name)
		}
	}
	return nil
}

// Reserved returns the bytes of scratch space.
func (c *Call) Reserved() int64 {
	if c.scratch == nil {
		return 0
	}
	return c.scratch.Footprint()
}

// Close frees the scratch space.
func (c *Call) Close() error {
	c.pinner.Unpin()
	if c.scratch != nil {
		c.scratch.Close()
	}
	return nil
}

// Place sets the offsets within a page of the calling thread's next large allocation, and of
// every kernel's stack. Both are multiples of 16. Set lasting before a kernel's first call.
func (c *Call) Place(heap, stack int, lasting bool) {
	var keep uintptr
	if lasting {
		keep = 1
	}
	c.library.host.place.Call(uintptr(heap), uintptr(stack), keep)
}
