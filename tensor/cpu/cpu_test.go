package cpu_test

import (
	"testing"

	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

func TestGo(t *testing.T) {
	backend, err := cpu.Open("go", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range tensor.Ops() {
		backendtest.Op(t, backend, op, backendtest.Limits{Shapes: 2, Elements: 1 << 14, Trial: 1 << 20})
	}
}
