package kernelfile

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/tensortop/tensortop/tensor"
)

// scratch lays out the scratch buffers, and gives the element that each is set to before a call, if any.
func (a *Artifact) scratch(c tensor.Case) (operands []tensor.Operand, fills [][]byte, err error) {
	scope := a.scope(c)
	if operands, err = scope.Operands(a.Spec.Scratch); err != nil {
		return nil, nil, err
	}
	fills, err = scope.Fills()
	return operands, fills, err
}

// addUntimed tells the checker and the reader of the work outside the clock, which also sets two builds apart.
func (a *Artifact) addUntimed() {
	a.Rules.Refill = a.Spec.Refills()
	for _, setup := range a.Spec.Setups() {
		a.Warnings = append(a.Warnings, "setup "+setup.Text+" is not timed")
	}
	if !a.Rules.Refill && a.Spec.Setups() == nil {
		return
	}
	sum := sha256.New()
	fmt.Fprintln(sum, a.Digest, len(a.Spec.Setups()))
	cases, _ := a.Cases() // the build has laid out every one
	for _, c := range cases {
		_, fills, _ := a.scratch(c) // and reported this, unless the case is refused
		fmt.Fprintln(sum, fills)
	}
	a.Digest = hex.EncodeToString(sum.Sum(nil)[:16])
}

// untimedOnDevice is what a kernel of package gpu can do outside the clock.
type untimedOnDevice interface {
	RunSetup() error
	RunOnHost(call func(pointers []uintptr) error) error
	FillScratch(index int, element []byte) error
}

// LastSetup implements [check.WithSetup].
func (k *deviceKernel) LastSetup() *uint64 { return k.lastSetup }

// SetUp makes the setup's launches, or calls its host functions.
func (k *deviceKernel) SetUp() error {
	if k.call != nil {
		return k.PartialDevice.(untimedOnDevice).RunOnHost(k.call.SetUpOn)
	}
	return k.PartialDevice.(untimedOnDevice).RunSetup()
}

// Refill implements [check.Refiller].
func (k *deviceKernel) Refill() error {
	for i, element := range k.fills {
		if element == nil {
			continue
		}
		if err := k.PartialDevice.(untimedOnDevice).FillScratch(i, element); err != nil {
			return err
		}
	}
	return nil
}
