package check

import (
	"bytes"
	"hash/crc32"
	"math"
	"sync/atomic"

	"github.com/tensortop/tensortop/tensor"
)

// poison marks an unwritten element, by its size: in every
// floating-point type a NaN that no arithmetic makes, and as an index out of range.
var poison = [][]byte{1: {0xFF}, 2: {0xD5, 0xFF}, 4: {0xA5, 0xA5, 0xD5, 0xFF}, 8: {0xA5, 0xA5, 0xA5, 0xA5, 0xA5, 0xA5, 0xFD, 0xFF}}

// Poison returns the bytes that mark an element of that size as unwritten.
func Poison(size int) []byte { return poison[size] }

// poisoned reports whether an element still holds the poison. In a type of one byte, a kernel may have meant that value.
func poisoned(t *tensor.Tensor, i int) bool {
	size := t.DType().Size()
	return bytes.Equal(t.Bytes()[i*size:][:size], poison[size])
}

// perturbLength is how many input elements change before each later check.
const perturbLength = 4096

type fillState uint8

const (
	unfilled fillState = iota
	// asTimed is the user's data if there is any, and otherwise the same as generated.
	asTimed
	generated
	wholeNumbers
)

// buffer is one operand's memory, and what should be in it.
type buffer struct {
	operand tensor.Operand
	tensor  *tensor.Tensor
	memory  *memory
	key     string
	users   int

	stream  uint64
	given   func(*tensor.Tensor)
	state   fillState
	changes uint64
	sum     uint64
	// original is the input of an in-place operand.
	original []byte
}

func (b *buffer) blank(zero bool) {
	if zero {
		clear(b.tensor.Bytes())
	} else {
		b.poison(b.tensor.Bytes())
	}
}

// poison marks a part of the buffer as unwritten.
func (b *buffer) poison(part []byte) { Repeat(part, copy(part, poison[b.operand.DType.Size()])) }

// Repeat fills data with copies of its first bytes.
func Repeat(data []byte, first int) {
	for filled := first; 0 < filled && filled < len(data); {
		filled += copy(data[filled:], data[:filled])
	}
}

// set gives each element from start to end its value, rounded to the buffer's type.
func (b *buffer) set(start, end int, value func(i int) float64) {
	values := make([]float64, min(end-start, 512))
	for ; start < end; start += len(values) {
		values = values[:min(end-start, len(values))]
		for i := range values {
			values[i] = value(start + i)
		}
		b.tensor.Write(start, values)
	}
}

func (b *buffer) restore() { copy(b.tensor.Bytes(), b.original) }

func (b *buffer) fill(state fillState) {
	if b.state == state {
		return
	}
	b.state = state
	switch {
	case state == wholeNumbers:
		inParallel(b.tensor.Len(), fillGrain, b.generateWhole)
	case state == asTimed && b.given != nil:
		b.given(b.tensor)
	default:
		b.generateAll(b.stream, rangeOf(b.operand))
	}
	b.remember()
}

// perturb draws a slice afresh. The user's own data is never changed.
func (b *buffer) perturb() {
	b.fill(asTimed)
	if b.given != nil || b.tensor.Len() == 0 {
		return
	}
	b.restore()
	b.changes++
	stream := mix(b.stream + b.changes)
	count := min(perturbLength, b.tensor.Len())
	start := int(stream % uint64(b.tensor.Len()-count+1))
	b.generate(stream, rangeOf(b.operand), start, start+count)
	b.remember()
}

func (b *buffer) remember() {
	b.sum = b.digest()
	if b.operand.Role == tensor.InOut {
		b.original = append(b.original[:0], b.tensor.Bytes()...)
	}
}

// interval is the values from low up to, but not including, high.
type interval struct{ low, high float64 }

func rangeOf(o tensor.Operand) interval { return interval{o.Low, o.High} }

// size is the largest magnitude in the interval.
func (r interval) size() float64 { return max(math.Abs(r.low), math.Abs(r.high)) }

// top returns the largest value in the interval that the type holds.
func (r interval) top(dtype tensor.DType) float64 {
	if dtype.Roundoff() == 0 {
		return max(r.high-1, r.low)
	}
	for step := 2 * dtype.Roundoff() * max(math.Abs(r.high)/2, dtype.SmallestNormal()); r.high-step > r.low; step *= 2 {
		if v := dtype.Round(r.high - step); v < r.high {
			return v
		}
	}
	return r.low
}

func (b *buffer) generateAll(stream uint64, r interval) {
	inParallel(b.tensor.Len(), fillGrain, func(start, end int) { b.generate(stream, r, start, end) })
}

func (b *buffer) generate(stream uint64, r interval, start, end int) {
	low, width := r.low, r.high-r.low
	switch dtype := b.operand.DType; {
	case dtype.Roundoff() == 0:
		count := uint64(max(width, 1))
		b.set(start, end, func(i int) float64 { return float64(int64(low) + int64(mix(stream+uint64(i))%count)) })
	case dtype == tensor.F64:
		b.set(start, end, func(i int) float64 { return low + float64(width*0x1p-53*float64(mix(stream+uint64(i))>>11)) })
	default:
		// A narrower type gets float32's values, rounded.
		top := float32(r.top(dtype))
		base, step := float32(low), float32(width*0x1p-24)
		b.set(start, end, func(i int) float64 {
			// The conversion stops a fused multiply-add, so every CPU draws the same values.
			return float64(min(base+float32(step*float32(int32(mix(stream+uint64(i))>>40))), top))
		})
	}
}

// generateWhole leaves out zero, so that any dropped term shows. The signs
// balance, which keeps partial sums far below 2^24 in any order.
func (b *buffer) generateWhole(start, end int) {
	choices := [8]float64{-4, -3, -2, -1, 1, 2, 3, 4}
	var bits uint64
	b.set(start, end, func(i int) float64 {
		if bits >>= 3; i%16 == 0 || i == start {
			bits = mix(^b.stream + uint64(i))
		}
		return choices[bits&7]
	})
}

func (b *buffer) digest() uint64 {
	data, table := b.tensor.Bytes(), crc32.MakeTable(crc32.Castagnoli)
	var sum atomic.Uint64
	inParallel(len(data), 4*fillGrain, func(start, end int) {
		sum.Add(mix(uint64(start)<<32 ^ uint64(crc32.Checksum(data[start:end], table))))
	})
	return sum.Load()
}

func repeating(values []float32) func(*tensor.Tensor) {
	return func(t *tensor.Tensor) {
		first := values[:min(len(values), t.Len())]
		for i, v := range first {
			t.Write(i, []float64{float64(v)})
		}
		Repeat(t.Bytes(), len(first)*t.DType().Size())
	}
}

// mix is the SplitMix64 function: any element's value follows from its index alone.
func mix(x uint64) uint64 {
	x = (x + 1) * 0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}
