package customop

import (
	"errors"
	"fmt"
	"iter"

	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// Prepare makes a trusted kernel ready to run on a problem.
type Prepare func(*tensor.Problem) (tensor.Kernel, error)

// SetReference has the op judged by a trusted kernel, which runs on buffers of its own, with
// zeroed outputs. Having no error to return, the op's functions panic if the kernel cannot run.
//
// The rounding error of an unknown op has to be measured, by running the kernel again on
// changed inputs. [tensor.Op.Refine] makes those runs one at a time, while an element disagrees.
func SetReference(op *tensor.Op, prepare Prepare) {
	refine := func(p *tensor.Problem) iter.Seq[tensor.Expect] {
		return func(yield func(tensor.Expect) bool) {
			if err := runReference(prepare, p, yield); err != nil {
				panic(fmt.Errorf("the reference could not run: %w", err))
			}
		}
	}
	op.Refine = refine
	op.Reference = func(p *tensor.Problem) (first tensor.Expect) {
		for first = range refine(p) {
			break
		}
		return first
	}
}

// runReference yields the answers after the plain run, and again after each probe.
func runReference(prepare Prepare, p *tensor.Problem, yield func(tensor.Expect) bool) (err error) {
	harness, err := new(check.Pool).NewHarness(p.Case, check.Setup{Seed: p.Seed})
	if err != nil {
		return err
	}
	defer harness.Close()
	kernel, err := prepare(harness.Problem)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kernel.Close()) }()
	r := &referenceRunner{given: p, own: harness.Problem, kernel: kernel, model: modelOf(p)}
	if err := r.run(nil); err != nil {
		return err
	}
	r.answers = make([]*answer, len(p.Operands))
	for i, operand := range p.Operands {
		if operand.Role&tensor.Out != 0 {
			r.answers[i] = newAnswer(r.own.Tensors[i], r.model)
		}
	}
	expect := func(operand, start int, want, slack []float64) { r.answers[operand].expect(start, want, slack) }
	if !yield(expect) {
		return nil
	}
	for _, probe := range r.probes() {
		if err := probe(); err != nil || !yield(expect) {
			return err
		}
	}
	return nil
}

// referenceRunner is a reference kernel, prepared on its own copy of the given problem.
type referenceRunner struct {
	given, own *tensor.Problem
	kernel     tensor.Kernel
	model      *errorModel
	// answers has one for each operand that is an output.
	answers []*answer
}

// run calls the kernel on the given inputs. alter, if set, first changes each that is of floats.
func (r *referenceRunner) run(alter func(input int, t *tensor.Tensor)) error {
	for i, operand := range r.own.Operands {
		own := r.own.Tensors[i]
		if operand.Role == tensor.Out {
			clear(own.Bytes())
			continue
		}
		copy(own.Bytes(), r.given.Tensors[i].Bytes())
		if alter != nil && isFloat(operand.DType) {
			alter(i, own)
		}
	}
	return call(r.kernel)
}

// outputs pairs each answer with what the latest run wrote.
func (r *referenceRunner) outputs(yield func(*answer, *tensor.Tensor) bool) {
	for i, a := range r.answers {
		if a != nil && !yield(a, r.own.Tensors[i]) {
			return
		}
	}
}

func call(kernel tensor.Kernel) error {
	defer kernel.Rest()
	device, onDevice := kernel.(check.Copier)
	if onDevice {
		if err := device.Upload(tensor.InOut); err != nil {
			return err
		}
	}
	if err := check.RunUntimed(kernel); err != nil {
		return err
	}
	if err := kernel.Run(1); err != nil || !onDevice {
		return err
	}
	return device.Download(tensor.Out)
}
