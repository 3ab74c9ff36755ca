package engine

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// ErrWrong is wrapped by the error of a [Benchmark] whose function disagrees with its reference.
var ErrWrong = errors.New("wrong")

// judgedKernel is a function whose outputs are checked. It is a [check.Copier], since the
// checker reads the problem's tensors, and the function returns tensors of its own.
type judgedKernel struct {
	*functionKernel
	problem *tensor.Problem
	// operandOf has the operand of each tensor that is returned.
	operandOf []int
	// anyType lets those be of other types than their operands, as a reference's may.
	anyType bool
}

// Upload spoils the tensors that the function returned, in case it uses them again and skips a part.
func (k *judgedKernel) Upload(role tensor.Role) error {
	if role&tensor.Out == 0 || k.anyType || k.fits() != nil {
		return nil
	}
	for i, t := range k.outputs {
		isInput := slices.ContainsFunc(k.Inputs, func(input *tensor.Tensor) bool { return overlap(input.Bytes(), t.Bytes()) })
		if operand := k.operandOf[i]; !isInput && k.problem.Operands[operand].Role == tensor.Out {
			copy(t.Bytes(), k.problem.Tensors[operand].Bytes())
		}
	}
	return nil
}

func overlap(a, b []byte) bool {
	first, second := uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return first < second+uintptr(len(b)) && second < first+uintptr(len(a))
}

func (k *judgedKernel) Download(tensor.Role) error {
	if err := k.fits(); err != nil {
		return err
	}
	for i, t := range k.outputs {
		if to := k.problem.Tensors[k.operandOf[i]]; to.DType() == t.DType() {
			copy(to.Bytes(), t.Bytes())
		} else {
			values := make([]float64, t.Len())
			t.Read(values, 0)
			to.Write(0, values)
		}
	}
	return nil
}

// fits says how the latest outputs differ from the problem's.
func (k *judgedKernel) fits() error {
	if len(k.outputs) != len(k.operandOf) {
		return &check.Wrong{Summary: fmt.Sprintf("%s returned %d tensors; expected %d", k.Name, len(k.outputs), len(k.operandOf))}
	}
	for i, t := range k.outputs {
		if want := k.problem.Operands[k.operandOf[i]]; !slices.Equal(t.Shape(), want.Shape) || t.DType() != want.DType && !k.anyType {
			return &check.Wrong{Summary: fmt.Sprintf("%s returned %s[%s] as output %d; expected %s[%s]", k.Name, t.DType(), t.Shape(), i, want.DType, want.Shape)}
		}
	}
	return nil
}

// withReference has the function's reference judge a case, once it has been seen to give outputs that fit.
func (b functionBackend) withReference(c tensor.Case) (tensor.Case, error) {
	reference := functionBackend{Function: Function{Name: "the Reference of " + b.Name, Call: b.Reference, Inputs: b.Inputs}, operandOf: b.operandOf, isReference: true}
	k := &judgedKernel{&functionKernel{Function: reference.Function}, &tensor.Problem{Case: c}, b.operandOf, true}
	k.Inputs = copiesOf(b.Inputs)
	if err := k.Run(1); err != nil {
		return c, err
	}
	if err := k.fits(); err != nil {
		return c, &InputError{errors.New(err.Error())}
	}
	return kernelfile.StandIn(c, reference), nil
}

// functionCheck checks a function on copies of its inputs, on the caller's goroutine.
type functionCheck struct {
	of      tensor.Case
	harness *check.Harness
	kernel  tensor.Kernel
}

func newFunctionCheck(f Function) (*functionCheck, error) {
	backend, c, err := f.learn()
	if err != nil {
		return nil, err
	}
	harness, err := new(check.Pool).NewHarness(c, check.Setup{Inputs: backend.fills()})
	if err != nil {
		return nil, err
	}
	kernel, _ := backend.Prepare(harness.Problem) // it never fails
	return &functionCheck{c, harness, kernel}, nil
}

// run takes [check.Harness.Check] or [check.Harness.Recheck].
func (c *functionCheck) run(judge func(tensor.Kernel, check.Rules) error) (err error) {
	defer func() {
		// An op's reference has no error to return, and panics with it.
		cause := recover()
		if failure, ok := cause.(error); ok && (errors.As(failure, new(callError)) || check.IsWrong(failure)) {
			err = failure
		} else if cause != nil {
			panic(cause)
		}
	}()
	if err = judge(c.kernel, check.Rules{}); check.IsWrong(err) {
		err = fmt.Errorf("%s is %w: %w", c.of.Op.Name, ErrWrong, err)
	}
	return err
}
