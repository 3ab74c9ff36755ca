package guest

import (
	"context"
	"errors"
	"math"

	"github.com/tensortop/tensortop/tensor"
)

// Observation is what a call was seen to take and give. Only a [Problem] has inputs to tell of.
type Observation struct {
	Inputs  []Array `json:"inputs"`
	Outputs []Array `json:"outputs"`
}

// Array describes one. Only an input has a range, and an index among those drawn.
type Array struct {
	// DType is the library's name for it.
	DType string       `json:"dtype"`
	Shape tensor.Shape `json:"shape"`
	Low   float64      `json:"low"`
	High  float64      `json:"high"`
	Index int          `json:"index"`
}

// Type is that of a buffer that can hold the array.
func (a Array) Type() (tensor.DType, error) {
	if a.DType == "bool" {
		return tensor.U8, nil
	}
	return tensor.ParseDType(a.DType)
}

// Probe is a call on inputs that each hold one value of their range.
type Probe struct {
	Call   Call
	Inputs []tensor.Operand
}

// Observe returns what each probe gives. Only the first must succeed; a later one that fails has no outputs.
func Observe(ctx context.Context, program Program, probes []Probe) (seen []Observation, err error) {
	err = withGuest(ctx, program.Runtime, func(p *process) error {
		p.explain = program.explainDeath
		if _, err := p.ask(loadRequest(program, 0)); err != nil {
			return err
		}
		for i, probe := range probes {
			buffers := describe(probe.Inputs)
			for j, input := range probe.Inputs {
				buffers[j]["value"] = int64(math.Floor((input.Low + input.High) / 2))
			}
			answer, err := p.ask(request{"verb": "learn", "call": probe.Call.describe(buffers)})
			if err != nil && (i == 0 || errors.Is(err, tensor.ErrDeviceLost)) {
				return err
			}
			seen = append(seen, answer.Observation)
		}
		return nil
	})
	return seen, err
}
