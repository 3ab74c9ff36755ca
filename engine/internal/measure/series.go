package measure

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// Series is samples in milliseconds. As text it is base64 of little-endian
// float64s: thousands of decimals a turn would cost the dashboard real time.
type Series []float64

func perCall(taken []time.Duration, calls int) Series {
	series := make(Series, len(taken))
	for i, took := range taken {
		series[i] = float64(took) / float64(calls) / float64(time.Millisecond)
	}
	return series
}

// MarshalText implements [encoding.TextMarshaler].
func (s Series) MarshalText() ([]byte, error) {
	raw := make([]byte, 0, 8*len(s))
	for _, v := range s {
		raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(v))
	}
	return base64.StdEncoding.AppendEncode(nil, raw), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Series) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	if len(raw)%8 != 0 {
		return fmt.Errorf("%d bytes are no whole number of samples", len(raw))
	}
	*s = make(Series, len(raw)/8)
	for i := range *s {
		(*s)[i] = math.Float64frombits(binary.LittleEndian.Uint64(raw[8*i:]))
	}
	return nil
}
