package philox

import "testing"

// The vectors are the known answers published with Random123.
func TestKnownAnswers(t *testing.T) {
	const ones = 0xffffffff
	for _, c := range []struct {
		counter [4]uint32
		k0, k1  uint32
		want    [4]uint32
	}{
		{[4]uint32{}, 0, 0, [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{[4]uint32{ones, ones, ones, ones}, ones, ones, [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{[4]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0xa4093822, 0x299f31d0, [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
	} {
		if got := encrypt(c.counter, c.k0, c.k1); got != c.want {
			t.Errorf("counter %08x gave %08x, want %08x", c.counter, got, c.want)
		}
	}
}

func TestExtremeWordsStayInRange(t *testing.T) {
	if Uniform(0) != 0 || Uniform(0xffffffff) >= 1 || Positive(0) <= 0 || Positive(0xffffffff) != 1 {
		t.Errorf("got %v, %v, %v, %v", Uniform(0), Uniform(0xffffffff), Positive(0), Positive(0xffffffff))
	}
}
