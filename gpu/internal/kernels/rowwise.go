package kernels

import (
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

// heldFloats is what one thread of rowwise.h keeps in registers.
const heldFloats = 16

func rowwiseOps() []string { return []string{"softmax", "layernorm"} }

func (t Tuning) rowwiseModule(op string, aligned bool) Module {
	name, macros := withAlignment(op, aligned)
	return module(name, "rowwise.h", t.threads, append(macros, strings.ToUpper(op), define("EPSILON", floatLiteral(tensor.LayernormEpsilon)))...)
}

// withAlignment names the build for rows that are, or are not, whole quads.
func withAlignment(name string, aligned bool) (string, []string) {
	if aligned {
		return name, []string{"ALIGNED"}
	}
	return name + "-ragged", nil
}

func (t Tuning) rowwise(p *Plan, op string, rows, cols int) error {
	if cols > maxSize {
		return tooLarge("the length of a row")
	}
	if cols == 0 {
		return nil
	}
	lanes := min(ceilPower(ceilDiv(cols, heldFloats)), t.threads)
	if t.serial {
		// Sharing only the longest rows keeps each running sum short enough to be accurate.
		lanes = min(floorPower(cols>>14), t.threads)
	}
	p.Steps = []Step{{t.rowwiseModule(op, cols%4 == 0), "rowwise", ceilDiv(rows, t.threads/lanes),
		[]any{Operand(0), Operand(1), int64(rows), int32(cols), int32(log2(lanes))}}}
	return nil
}
