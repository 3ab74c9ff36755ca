package kernelfile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/tensor"
)

// longestLearning is what a worker allows a reference.
const longestLearning = 5 * time.Minute

// latestProbes is the latest run of probes, so that a save that leaves the reference alone does not wait for it again.
var latestProbes atomic.Pointer[probeRun]

type probeRun struct {
	key  string
	seen []guest.Observation
}

// observation is what the reference gave at one shape.
type observation struct {
	scope   *directive.Scope
	outputs []guest.Array
}

// learnOutputs adds the out lines that a file has left out. It runs the reference, or with
// none the kernel, at a few shapes, and finds for each axis an expression that fits them all.
func (a *Artifact) learnOutputs(ctx context.Context, shapes []tensor.Shape) error {
	code := cmp.Or(a.PythonReference, a.Python)
	line := code.Calls[0].Number
	var first tensor.Shape
	if shapes = slices.Concat(shapes, a.Spec.Shapes); len(shapes) > 0 {
		first = shapes[0]
	}
	c, err := a.Case(first)
	if err != nil {
		return &Error{Kind: BadShape, Message: err.Error()}
	}
	if err := code.Program.Holds(c.Operands); err != nil {
		return err
	}
	var probes []guest.Probe
	var scopes []*directive.Scope
	for _, shape := range probeShapes(c.Shape) {
		if probed, err := a.Case(shape); err == nil && probed.Footprint() <= max(c.Footprint(), 64<<20) {
			call, err := code.call(a, probed)
			if err != nil {
				return err
			}
			probes, scopes = append(probes, guest.Probe{Call: call, Inputs: probed.Operands}), append(scopes, a.scope(probed))
		}
	}
	outputs, err := runProbes(ctx, code.Program, probes)
	if err != nil {
		return err
	}
	var seen []observation
	for i, given := range outputs {
		if slices.EqualFunc(given.Outputs, outputs[0].Outputs, func(x, y guest.Array) bool { return len(x.Shape) == len(y.Shape) }) {
			seen = append(seen, observation{scopes[i], given.Outputs})
		}
	}
	buffers := slices.Clone(a.Spec.Buffers)
	for i, output := range outputs[0].Outputs {
		b, err := a.outputBuffer(seen, i, line)
		if err != nil {
			return a.Spec.Errorf(line, "this gives %s%v, %w; add a line such as: out y f32[%s]", output.DType, []int(output.Shape), err, a.Spec.Sizes[0].Name)
		}
		buffers = append(buffers, b)
	}
	a.Spec.Buffers = buffers
	if a.Spec.LacksOutputs() {
		return a.Spec.Errorf(line, "this gives no array; return the outputs, or declare them on out lines")
	}
	return nil
}

func runProbes(ctx context.Context, program guest.Program, probes []guest.Probe) ([]guest.Observation, error) {
	key, _ := json.Marshal([]any{program.Python, program.Backend(), program.Sources, probes}) // it is all plain data
	if latest := latestProbes.Load(); latest != nil && latest.key == string(key) {
		return latest.seen, nil
	}
	limited, cancel := context.WithTimeout(ctx, longestLearning)
	defer cancel()
	outputs, err := guest.Observe(limited, program, probes)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("hung: the first run, which shows what the outputs are, took over five minutes (an endless loop?)")
	}
	if err == nil {
		latestProbes.Store(&probeRun{string(key), outputs})
	}
	return outputs, err
}

// probeShapes returns the shape, two in which all sizes differ but keep their factors, and one of odd sizes.
func probeShapes(shape tensor.Shape) []tensor.Shape {
	const tile = 16
	shapes := []tensor.Shape{shape, slices.Clone(shape), slices.Clone(shape), slices.Clone(shape)}
	for i, size := range shape {
		unit := max(min(size, tile), 1)
		shapes[1][i], shapes[2][i], shapes[3][i] = unit*(2+i), unit*(3+2*i), unit*(2+i)|1
	}
	return shapes
}

func (a *Artifact) outputBuffer(seen []observation, index, line int) (directive.Buffer, error) {
	output := seen[0].outputs[index]
	b := directive.Buffer{Name: "output", Line: line, Role: tensor.Out}
	if len(seen[0].outputs) > 1 {
		b.Name = fmt.Sprint("output", index+1)
	}
	for slices.Contains(a.Spec.Arguments().Names(), b.Name) {
		b.Name += "_"
	}
	var err error
	b.DType, err = output.Type()
	if err != nil {
		return b, errors.New("whose type no buffer can have")
	}
	for axis, length := range output.Shape {
		fits := func(text string) bool {
			return !slices.ContainsFunc(seen, func(o observation) bool {
				counts, err := o.scope.Counts(directive.Line{Text: text})
				return err != nil || counts[0] != o.outputs[index].Shape[axis]
			})
		}
		candidates := lengthCandidates(a.Spec, seen[0].scope, length)
		i := slices.IndexFunc(candidates, fits)
		if i < 0 {
			return b, errors.New("whose shape follows from the sizes in no simple way")
		}
		b.Shape = append(b.Shape, directive.Line{Text: candidates[i], Number: line})
	}
	return b, nil
}

// lengthCandidates lists expressions that may give an axis's length, the plainest first.
func lengthCandidates(spec *directive.Spec, scope *directive.Scope, length int) []string {
	var terms []string
	for _, size := range spec.Sizes {
		terms = append(terms, size.Name)
	}
	for _, b := range spec.Buffers {
		for _, axis := range b.Shape {
			if !slices.Contains(terms, axis.Text) {
				terms = append(terms, "("+axis.Text+")")
			}
		}
	}
	candidates := append(slices.Clone(terms), fmt.Sprint(length))
	for _, x := range terms {
		for _, y := range terms {
			candidates = append(candidates, x+"*"+y, x+"+"+y, x+"-"+y, x+"-"+y+"+1", x+"/"+y)
		}
		if value, err := scope.Counts(directive.Line{Text: x}); err == nil && value[0] > 0 && length > 0 {
			step := (value[0] + length/2) / length
			candidates = append(candidates, fmt.Sprintf("%s*%d", x, length/value[0]), fmt.Sprintf("%s/%d", x, step), fmt.Sprintf("ceil(%s/%d)", x, step), fmt.Sprintf("%s+%d", x, length-value[0]))
		}
	}
	return candidates
}
