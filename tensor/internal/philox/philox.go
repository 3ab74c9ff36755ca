// Package philox is the Philox4x32-10 generator in plain Go. It defines the
// stream that every back end must give. Start with [Block].
package philox

import "math/bits"

// The generator's multipliers, key increments and round count.
const (
	M0     = 0xD2511F53
	M1     = 0xCD9E8D57
	W0     = 0x9E3779B9
	W1     = 0xBB67AE85
	Rounds = 10
)

// Block returns four words of the stream. The index is the low half of the
// counter and the seed is the key, each with its low word first.
func Block(index, seed uint64) [4]uint32 {
	return encrypt([4]uint32{uint32(index), uint32(index >> 32)}, uint32(seed), uint32(seed>>32))
}

func encrypt(counter [4]uint32, k0, k1 uint32) [4]uint32 {
	c0, c1, c2, c3 := counter[0], counter[1], counter[2], counter[3]
	for range Rounds {
		hi0, lo0 := bits.Mul32(M0, c0)
		hi1, lo1 := bits.Mul32(M1, c2)
		c0, c1, c2, c3 = hi1^c1^k0, lo1, hi0^c3^k1, lo0
		k0, k1 = k0+W0, k1+W1
	}
	return [4]uint32{c0, c1, c2, c3}
}

// Uniform maps a word to [0,1).
func Uniform(word uint32) float32 { return float32(word>>8) * 0x1p-24 }

// Positive maps a word to (0,1], which is safe under a logarithm.
func Positive(word uint32) float32 { return float32(word>>8+1) * 0x1p-24 }
