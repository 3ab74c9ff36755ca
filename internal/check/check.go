// Package check decides whether a kernel's output is right. It owns the
// guarded buffers, the seeded inputs and the comparison with the reference.
//
// Start with [Pool.NewHarness], prepare a kernel on the harness's problem, and give it to
// [Harness.Check]. A [Watcher] then looks at it while it is timed. [Trials] lists
// the awkward shapes and values of an op, and a [Variation] moves its inputs out of range.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// Rules are what a kernel file may say about how its kernel is judged.
type Rules struct {
	// Clear zeroes the outputs before each call: the kernel adds into them.
	Clear bool `json:"clear,omitempty"`
	// Refill says that the kernel is a [Refiller] with something to set before each call.
	Refill bool `json:"refill,omitempty"`
	// Tolerance, if set, is a relative error allowed beyond rounding.
	Tolerance float64 `json:"tolerance,omitempty"`
	// AnyStream judges a random op by range and distribution, not by its bits.
	AnyStream bool `json:"any_stream,omitempty"`
	// ColumnMajor, if set, is the directives to offer a kernel that proves right for column-major data.
	ColumnMajor string `json:"column_major,omitempty"`
	// OwnInputs says that the kernel draws its inputs from the seed, so that nothing can be planted in them.
	OwnInputs bool `json:"own_inputs,omitempty"`
}

// Wrong is the error of a kernel that ran and gave a wrong result.
type Wrong struct {
	// Summary is a whole sentence, with the first bad index, got and wanted.
	Summary string
	// Pattern, if any, is the likely cause, such as "last column never written".
	Pattern string
	// inValues is set if the output was judged, and the fault is not a stray or a late write.
	inValues bool
	// near is set if the result is close enough that a looser rule may have been meant.
	near *nearMiss
	// onOtherInputs is set if the timed inputs passed, which points to a dropped term and not to rounding.
	onOtherInputs bool
	// count is how many elements were found wrong, if the fault is in their values.
	count int64
}

func (w *Wrong) Error() string {
	if w.Pattern == "" {
		return w.Summary
	}
	return w.Pattern + ": " + w.Summary
}

// IsWrong reports whether err is about a result, rather than a failure to run.
func IsWrong(err error) bool {
	return errors.As(err, new(*Wrong))
}

// Check judges the kernel on the harness's inputs, and then on others that show
// what those hide. It leaves the harness's inputs in place, on the device too.
func (h *Harness) Check(k tensor.Kernel, rules Rules) error {
	if err := h.advise(k, rules, h.check(k, rules)); err != nil {
		return err
	}
	return h.refreshAsCall(k)
}

func (h *Harness) check(k tensor.Kernel, rules Rules) error {
	h.fillInputs(asTimed)
	if err := h.attempt(k, h.timedStandard(rules)); err != nil || h.edge {
		return err
	}
	h.subnormal = h.hasSubnormals()
	if h.Op.Reference == nil || !h.Op.Exact && !h.given && len(h.plantings(rules)) == 0 || h.given && h.Op.Family == tensor.Custom {
		// Other inputs expose a kernel that remembers its first answer.
		return h.Recheck(k, rules)
	}
	err := h.checkOtherInputs(k, rules)
	h.fillInputs(asTimed)
	if wrong, ok := errors.AsType[*Wrong](err); ok && wrong.inValues {
		// If the first inputs now fail too, the cause is what a call leaves behind, and not the other inputs.
		if again := h.attempt(k, h.timedStandard(rules)); IsWrong(again) {
			return onLaterCall(again)
		}
	}
	return cmp.Or(err, upload(k, tensor.In))
}

func (h *Harness) checkOtherInputs(k tensor.Kernel, rules Rules) (err error) {
	switch {
	case h.Op.Exact:
		h.fillInputs(wholeNumbers)
		err = onInputs("a second input of small whole numbers, where the answer is exact", h.attempt(k, standard{Rules: rules, exact: true}))
	case h.given:
		h.fillInputs(generated)
		err = onInputs("a second input of random numbers", h.attempt(k, standard{Rules: rules, rms: true}))
	}
	if err != nil {
		return err
	}
	return h.checkPlanted(k, standard{Rules: rules})
}

// onInputs adds to a wrong result which inputs gave it.
func onInputs(inputs string, err error) error {
	if wrong, ok := errors.AsType[*Wrong](err); ok {
		wrong.Summary += ", on " + inputs
		wrong.onOtherInputs = true
	}
	return err
}

// onLaterCall adds to a wrong result that the first check had passed.
func onLaterCall(err error) error {
	if wrong, ok := errors.AsType[*Wrong](err); ok {
		wrong.Pattern = join("right at first, wrong on a later call", wrong.Pattern)
	}
	return err
}

// Recheck judges the kernel again after changing a slice of each generated
// input, and the seed of a random op.
func (h *Harness) Recheck(k tensor.Kernel, rules Rules) error {
	if err := h.inputsIntact(); err != nil {
		return err
	}
	h.perturb()
	return onLaterCall(h.attempt(k, h.timedStandard(rules)))
}

// Replay runs the kernel once on the harness's original inputs and seed, and judges it.
// The outputs then hold the answer that a user would expect to be given.
func (h *Harness) Replay(k tensor.Kernel, rules Rules) error {
	h.Seed = h.firstSeed
	for _, b := range h.buffers {
		b.state = unfilled
	}
	h.fillInputs(asTimed)
	return h.attempt(k, h.timedStandard(rules))
}

// Prime makes one unjudged call. Some drivers finish compiling at the first launch.
func (h *Harness) Prime(k tensor.Kernel) error {
	h.fillInputs(asTimed)
	if err := h.refreshAsCall(k); err != nil {
		return err
	}
	if err := upload(k, tensor.In); err != nil {
		return err
	}
	_, err := h.call(k)
	return err
}

// call returns checksums of the outputs as they were the moment the kernel returned.
func (h *Harness) call(k tensor.Kernel) ([]block, error) {
	// Memory that is taken inside the call counts towards the kernel's peak.
	blocks, size, _ := h.outputBlocks()
	h.calling(true)
	defer h.calling(false)
	defer k.Rest()
	if err := refill(k); err != nil {
		return nil, err
	}
	if err := k.Run(1); err != nil {
		return nil, err
	}
	if err := download(k, tensor.InOut); err != nil {
		return nil, err
	}
	return h.withChecksums(blocks, size), nil
}

// NeedsReset reports whether [Harness.Reset] must come before every call.
func (h *Harness) NeedsReset(rules Rules) bool {
	for _, b := range h.buffers {
		if b.operand.Role == tensor.InOut {
			return true
		}
	}
	return rules.Clear || rules.Refill
}

// Reset restores in-place operands and scratch that has a value and, under Clear, zeroes the outputs.
func (h *Harness) Reset(k tensor.Kernel, rules Rules) error {
	for _, b := range h.buffers {
		b.restore()
		if rules.Clear && b.operand.Role == tensor.Out {
			b.blank(true)
		}
	}
	if err := refill(k); err != nil || !h.NeedsReset(Rules{Clear: rules.Clear}) {
		return err
	}
	return upload(k, tensor.Out)
}

// attempt makes one call on poisoned outputs, and judges all that it did.
func (h *Harness) attempt(k tensor.Kernel, s standard) error {
	if err := h.refreshAsCall(k); err != nil {
		return err
	}
	for _, b := range h.buffers {
		b.restore()
		if b.operand.Role == tensor.Out {
			b.blank(s.Clear)
		}
	}
	if err := upload(k, tensor.InOut); err != nil {
		return err
	}
	returned, err := h.call(k)
	if err != nil {
		return err
	}
	if err := h.boundsIntact(k); err != nil {
		return err
	}
	if err := h.inputsIntact(); err != nil {
		return err
	}
	err = h.compare(s)
	if IsWrong(err) && !s.lenient {
		time.Sleep(lateWait)
	}
	if !slices.Equal(h.outputChecksums(), returned) {
		return stillWriting()
	}
	if err == nil && s.timed {
		h.verified[keyOf(k)] = verified{h.inputsID(), returned}
	}
	return err
}

// lateWait is how long a wrong output is given to change, which would name its cause.
const lateWait = 10 * time.Millisecond

func stillWriting() *Wrong {
	return &Wrong{Pattern: "still writing after it returned", Summary: "the output changed once the call was over; wait for every thread before returning"}
}

func (h *Harness) boundsIntact(k tensor.Kernel) error {
	for i, b := range h.buffers {
		if where := b.memory.restoreGuards(); where != "" {
			return &Wrong{Pattern: "out-of-bounds write", Summary: fmt.Sprintf("the kernel wrote %s of %s", where, h.Operands[i].Name)}
		}
	}
	// A device's copies, and scratch buffers, are the kernel's own to check.
	guarded, ok := k.(interface{ CheckBounds() error })
	if !ok {
		return nil
	}
	err := guarded.CheckBounds()
	if err == nil || errors.Is(err, tensor.ErrDeviceLost) {
		return err
	}
	return &Wrong{Pattern: "out-of-bounds write", Summary: err.Error()}
}

func (h *Harness) inputsIntact() error {
	var err error
	for i, b := range h.buffers {
		if b.operand.Role == tensor.In && b.digest() != b.sum {
			b.state = unfilled
			err = &Wrong{Pattern: "input overwritten", Summary: fmt.Sprintf("the kernel changed its input %s", h.Operands[i].Name)}
		}
	}
	return err
}

// Copier is a kernel that works on copies of the tensors: on a device, or in another process.
type Copier interface {
	Upload(tensor.Role) error
	Download(tensor.Role) error
}

// upload sends tensors to a kernel's device, if it has one.
func upload(k tensor.Kernel, role tensor.Role) error {
	if device, ok := k.(Copier); ok {
		return device.Upload(role)
	}
	return nil
}

func download(k tensor.Kernel, role tensor.Role) error {
	if device, ok := k.(Copier); ok {
		return device.Download(role)
	}
	return nil
}

func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "; " + second
}
