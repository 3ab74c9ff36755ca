package customop

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// Nothing says how much rounding an unknown op may suffer, so it is measured: the
// reference runs again on inputs nudged by some dozens of roundings, and how far
// its outputs move shows what their terms amount to, even where those cancel.
const (
	roundoff = 0x1p-24
	// fewestRoundings is the least nudge, and the least relative slack, in roundings.
	fewestRoundings = 64
	// noiseMargin is the slack in units of the outputs' usual movement.
	noiseMargin = 8
	// floorShare of the mean output admits formulas that subtract from 1 near their zero.
	floorShare = 0x1p-19
	// neighbours is how many outputs are pooled for one figure of movement.
	neighbours = 32
	// mostNudges bounds the extra runs of an op with too few outputs to pool.
	mostNudges = 8
	// globalSample is how many outputs give the movement of the whole.
	globalSample = 1024
)

// Reference returns a [tensor.Op]'s Reference that asks a trusted kernel. That runs on
// buffers of its own, with zeroed outputs. Having no error to return, it panics if the kernel cannot run.
func Reference(prepare func(*tensor.Problem) (tensor.Kernel, error)) func(*tensor.Problem) tensor.Expect {
	return func(p *tensor.Problem) tensor.Expect {
		answers, err := consult(prepare, p)
		if err != nil {
			panic(fmt.Errorf("the reference could not run: %w", err))
		}
		return func(operand, start int, want, slack []float64) { answers[operand].expect(start, want, slack) }
	}
}

// answer is one output of the reference.
type answer struct {
	integers []int32
	values   []float32
	// nudged holds the values from each run on nudged inputs.
	nudged [][]float32
	// relative is the slack in proportion to a value, and floor is added to it.
	relative, floor float64
	// movement is that of the whole output.
	movement float64
}

func consult(prepare func(*tensor.Problem) (tensor.Kernel, error), p *tensor.Problem) (answers []answer, err error) {
	rig, err := new(check.Pool).Rig(p.Case, check.Setup{Seed: p.Seed})
	if err != nil {
		return nil, err
	}
	defer rig.Close()
	kernel, err := prepare(rig.Problem)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, kernel.Close()) }()
	terms, runs := effort(p.Case)
	answers = make([]answer, len(p.Operands))
	random := rand.New(rand.NewPCG(p.Seed, 0))
	for run := range runs {
		for i, operand := range p.Operands {
			if operand.Role == tensor.Out {
				clear(rig.Tensors[i].Bytes())
			} else if copy(rig.Tensors[i].Bytes(), p.Tensors[i].Bytes()); run > 0 && operand.DType == tensor.F32 {
				nudge(rig.Tensors[i].F32(), operand, roundoff*max(fewestRoundings, math.Sqrt(terms)/4), random)
			}
		}
		if err := call(kernel); err != nil {
			return nil, err
		}
		for i, operand := range p.Operands {
			if operand.Role&tensor.Out != 0 {
				answers[i].record(rig.Tensors[i], run == 0)
			}
		}
	}
	for i := range answers {
		answers[i].survey(terms)
	}
	return answers, nil
}

// effort guesses the terms that make one output, and says how often the reference must run.
func effort(c tensor.Case) (terms float64, runs int) {
	longest, fewest := 1, math.MaxInt
	for _, operand := range c.Operands {
		longest = max(longest, operand.Shape.Len())
		if operand.Role&tensor.Out != 0 && operand.DType == tensor.F32 {
			fewest = min(fewest, max(operand.Shape.Len(), 1))
		}
		if len(operand.Shape) > 1 {
			terms = max(terms, float64(slices.Max(operand.Shape)))
		}
	}
	if fewest == math.MaxInt {
		return 1, 1
	}
	return max(terms, max(float64(longest), c.FLOPs/2)/float64(fewest)), 1 + min(mostNudges, (neighbours+fewest-1)/fewest)
}

// nudge moves each value up or down by a share of itself, but never out of its range.
func nudge(values []float32, operand tensor.Operand, share float64, random *rand.Rand) {
	factors, low, high := [2]float32{float32(1 - share), float32(1 + share)}, float32(operand.Low), float32(operand.High)
	var bits uint64
	for i, v := range values {
		if i%64 == 0 {
			bits = random.Uint64()
		}
		if moved := v * factors[bits&1]; low <= moved && moved < high || v < low || v >= high {
			values[i] = moved
		}
		bits >>= 1
	}
}

func call(kernel tensor.Kernel) error {
	defer kernel.Rest()
	device, onDevice := kernel.(tensor.DeviceKernel)
	if !onDevice {
		return kernel.Run(1)
	}
	if err := device.Upload(tensor.InOut); err != nil {
		return err
	}
	if err := device.Run(1); err != nil {
		return err
	}
	return device.Download(tensor.Out)
}

func (a *answer) record(t *tensor.Tensor, first bool) {
	switch {
	case t.DType() == tensor.F32 && first:
		a.values = slices.Clone(t.F32())
	case t.DType() == tensor.F32:
		a.nudged = append(a.nudged, slices.Clone(t.F32()))
	case first:
		a.integers = slices.Clone(t.I32())
	}
}

func (a *answer) survey(terms float64) {
	var total float64
	for _, v := range a.values {
		if magnitude := math.Abs(float64(v)); magnitude <= math.MaxFloat32 {
			total += magnitude
		}
	}
	a.relative = roundoff * (fewestRoundings + 4*math.Sqrt(terms))
	a.floor = floorShare*total/float64(max(len(a.values), 1)) + 0x1p-126
	a.movement = a.movementOf(0, len(a.values), len(a.values)/globalSample|1, nil)
}

// movementOf returns the upper quartile of how far some outputs moved. Unlike a
// mean, it ignores the few that jump, as a comparison's or a floor's do.
func (a *answer) movementOf(start, end, step int, moves []float64) float64 {
	for _, nudged := range a.nudged {
		for i := start; i < end; i += step {
			if move := math.Abs(float64(nudged[i]) - float64(a.values[i])); move <= math.MaxFloat32 {
				moves = append(moves, move)
			}
		}
	}
	if len(moves) == 0 {
		return 0
	}
	slices.Sort(moves)
	return moves[len(moves)*3/4]
}

func (a *answer) expect(start int, want, slack []float64) {
	if a.values == nil {
		for i := range want {
			want[i], slack[i] = float64(a.integers[start+i]), 0
		}
		return
	}
	var room [neighbours]float64
	var absolute float64
	for i := range want {
		if at := start + i; i == 0 || at%neighbours == 0 {
			end := min(at-at%neighbours+neighbours, len(a.values))
			absolute = a.floor + noiseMargin*max(a.movement, a.movementOf(max(end-neighbours, 0), end, 1, room[:0]))
		}
		want[i] = float64(a.values[start+i])
		slack[i] = a.relative*math.Abs(want[i]) + absolute
	}
}
