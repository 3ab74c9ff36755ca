package check

import (
	"errors"
	"math/rand/v2"

	"github.com/tensortop/tensortop/tensor"
)

// WithSetup is a kernel that may have a setup: a call that readies what it needs from its inputs, outside the clock.
type WithSetup interface {
	// LastSetup returns where to note which setup ran last, or nil if there is none.
	// Kernels that share loaded code share it, since a setup may keep its work in that code's globals.
	LastSetup() *uint64
	SetUp() error
}

// Refiller is a kernel that may have scratch buffers to set to a value before each call; see [Rules].
type Refiller interface{ Refill() error }

// HasSetup reports whether [Harness.Refresh] must come before every sample.
func HasSetup(k tensor.Kernel) bool { return lastSetup(k) != nil }

func lastSetup(k tensor.Kernel) *uint64 {
	if staged, ok := k.(WithSetup); ok {
		return staged.LastSetup()
	}
	return nil
}

// Refresh runs the kernel's setup, unless it was the last to run and the inputs are as they were then.
// The outputs are blanked only afterwards, so that a setup cannot do the call's work.
func (h *Harness) Refresh(k tensor.Kernel) error {
	last := lastSetup(k)
	if last == nil {
		return nil
	}
	if h.kernelIDs[k] == 0 {
		h.kernelIDs[k] = rand.Uint64()
	}
	wanted := mix(h.kernelIDs[k] ^ h.inputsID())
	if *last == wanted {
		return nil
	}
	for _, b := range h.buffers {
		b.restore()
	}
	err := upload(k, tensor.In)
	if err == nil {
		err = RunUntimed(k)
	}
	if err == nil {
		err = h.setupKeptToItself(k)
	}
	if err == nil {
		*last = wanted
	}
	return err
}

func (h *Harness) setupKeptToItself(k tensor.Kernel) error {
	err := download(k, tensor.In)
	if err == nil {
		err = h.boundsIntact(k)
	}
	if err == nil {
		err = h.inputsIntact()
	}
	if wrong, ok := errors.AsType[*Wrong](err); ok {
		wrong.Summary += ", in its setup, which should write to scratch buffers"
	}
	return err
}

// RunUntimed readies a kernel for one call on the inputs that it has now, whatever ran before.
func RunUntimed(k tensor.Kernel) error {
	if err := refill(k); err != nil || !HasSetup(k) {
		return err
	}
	defer k.Rest()
	*lastSetup(k) = 0
	if err := k.(WithSetup).SetUp(); err != nil {
		return err
	}
	return refill(k)
}

// refreshAsCall is Refresh under a call's deadline.
func (h *Harness) refreshAsCall(k tensor.Kernel) error {
	if !HasSetup(k) {
		return nil
	}
	h.calling(true)
	defer h.calling(false)
	return h.Refresh(k)
}

func refill(k tensor.Kernel) error {
	if filled, ok := k.(Refiller); ok {
		return filled.Refill()
	}
	return nil
}
