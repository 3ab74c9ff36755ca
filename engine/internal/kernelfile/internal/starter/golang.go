package starter

import (
	_ "embed"
	"go/format"
	"regexp"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/tensor"
)

//go:embed golang.tmpl
var goTemplates string

// goRequest has what the Go templates ask of a request.
type goRequest struct{ Request }

// WriteGo is [Write] for Go, whose bodies are in golang.tmpl.
func WriteGo(r Request) (string, error) {
	written, err := execute(goTemplates, r.Op, goRequest{r})
	if err != nil {
		return "", err
	}
	directives, code, _ := strings.Cut(written, "\n\n")
	code += goConversions[r.DType]
	if r.DType == tensor.F64 {
		code = regexp.MustCompile(`\bfloat32\b`).ReplaceAllString(code, "float64")
	}
	if strings.Contains(code, "math.") {
		code = "import \"math\"\n\n" + code
	}
	formatted, err := format.Source([]byte(directives + "\n\npackage kernel\n\n" + code))
	return string(formatted), err
}

// Signature declares Run.
func (r goRequest) Signature() string { return "func Run(" + gosource.Parameters(r.arguments()) + ")" }

// Load reads an element as a float.
func (r goRequest) Load(element string) string {
	if goConversions[r.DType] != "" {
		return "widen(" + element + ")"
	}
	return element
}

// Store makes an element of a float.
func (r goRequest) Store(value string) string {
	if goConversions[r.DType] != "" {
		return "narrow(" + value + ")"
	}
	return value
}

// Go has no 16-bit floats, so those starters convert their bits.
var goConversions = map[tensor.DType]string{
	tensor.BF16: `

// A bfloat16 is the high half of a float32.
func widen(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }

// narrow rounds to the nearest, with ties to even.
func narrow(v float32) uint16 {
	if v != v {
		return 0x7fc0
	}
	word := math.Float32bits(v)
	return uint16((word + 0x7fff + word>>16&1) >> 16)
}
`,
	tensor.F16: `

// A float16 has five bits of exponent, and ten of fraction.
func widen(bits uint16) float32 {
	sign, rest := uint32(bits&0x8000)<<16, uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | rest | 0x7f800000)
	}
	return math.Float32frombits(sign|rest) * 0x1p112
}

// narrow rounds to the nearest, with ties to even.
func narrow(v float32) uint16 {
	word := math.Float32bits(v)
	sign, size := uint16(word>>16)&0x8000, math.Abs(float64(v))
	switch word &= 0x7fffffff; {
	case v != v:
		return 0x7e00
	case size >= 65520:
		return sign | 0x7c00
	case size < 0x1p-14:
		return sign | uint16(math.RoundToEven(size*0x1p24))
	}
	return sign | uint16((word-112<<23+0xfff+word>>13&1)>>13)
}
`,
}
