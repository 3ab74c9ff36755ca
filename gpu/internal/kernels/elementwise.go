package kernels

import (
	"fmt"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

func activations() []string { return []string{"relu", "sigmoid", "tanh", "gelu", "gelu-tanh"} }

func distributions() []string { return []string{"rand-uniform", "rand-normal"} }

// function picks an op's function in the source: op_gelu_tanh for gelu-tanh.
func function(op string) string { return define("FUNCTION", "op_"+strings.ReplaceAll(op, "-", "_")) }

func floatLiteral(v float64) string { return fmt.Sprintf("%ef", v) }

func (t Tuning) activationModule(op string) Module {
	return module(op, "activation.h", t.threads, function(op), define("QUADS", t.quads))
}

func (t Tuning) activation(op string, x, y any, n int) Step {
	return Step{t.activationModule(op), "activation", ceilDiv(n, 4*t.threads*t.quads), []any{x, y, int64(n)}}
}

func (t Tuning) randomModule(op string) Module {
	return module(op, "random.h", t.threads, function(op), define("QUADS", t.quads),
		define("MEAN", floatLiteral(tensor.NormalMean)), define("DEVIATION", floatLiteral(tensor.NormalDeviation)))
}

func (t Tuning) random(op string, n int) Step {
	return Step{t.randomModule(op), "draw", ceilDiv(n, 4*t.threads*t.quads), []any{Operand(0), int64(n), Seed{}}}
}
