package guest

import (
	"slices"
	"strconv"

	"github.com/tensortop/tensortop/tensor"
)

// LastSetup implements [check.WithSetup].
func (k *Kernel) LastSetup() *uint64 {
	if !k.hasSetup {
		return nil
	}
	return &k.backend.lastSetup
}

// SetUp makes the setup's calls.
func (k *Kernel) SetUp() error {
	_, err := k.ask(request{"verb": "set_up", "seed": k.problem.Seed})
	return err
}

// Refill implements [check.Refiller].
func (k *Kernel) Refill() error {
	if !k.hasFills {
		return nil
	}
	_, err := k.ask(request{"verb": "refill"})
	return err
}

func (c Call) hasFills() bool {
	return slices.ContainsFunc(c.Fills, func(element []byte) bool { return element != nil })
}

// describeScratch gives a value as bytes, and as text since JSON has no infinity.
func (c Call) describeScratch() []request {
	described := describe(c.Scratch)
	for i, element := range c.Fills {
		if t, err := tensor.Wrap(c.Scratch[i].DType, tensor.Shape{1}, element); err == nil {
			value := []float64{0}
			t.Read(value, 0)
			described[i]["element"], described[i]["fill"] = element, strconv.FormatFloat(value[0], 'g', -1, 64)
		}
	}
	return described
}
