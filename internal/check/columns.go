package check

import (
	"slices"

	"github.com/tensortop/tensortop/tensor"
)

// asColumnMajor returns a harness on the same memory for which a column-major kernel is right, or nil if the op has none.
// Stored by columns, a product is that of the same operands the other way round, and a matrix is its transpose.
func (h *Harness) asColumnMajor() *Harness {
	shape, buffers := slices.Clone(h.Shape), slices.Clone(h.buffers)
	last := len(shape) - 1
	switch {
	case h.Op.Family == tensor.Custom:
		return nil
	case (h.Op.Name == "matmul" || h.Op.Name == "bmm") && last >= 2 && h.Operands[0].DType == h.Operands[1].DType:
		shape[last-2], shape[last] = shape[last], shape[last-2]
		buffers[0], buffers[1] = buffers[1], buffers[0]
	case h.Op.Name == "transpose" && last == 1:
		slices.Reverse(shape)
	default:
		return nil
	}
	c, err := tensor.NewCase(h.Op, shape)
	if err != nil {
		return nil
	}
	view := *h
	view.Problem, view.buffers = &tensor.Problem{Case: c, Seed: h.Seed}, nil
	for i, b := range buffers {
		reshaped := *b
		reshaped.operand = c.Operands[i]
		reshaped.tensor, err = tensor.Wrap(reshaped.operand.DType, reshaped.operand.Shape, b.tensor.Bytes())
		if err != nil {
			return nil
		}
		view.buffers, view.Tensors = append(view.buffers, &reshaped), append(view.Tensors, reshaped.tensor)
	}
	return &view
}

// columnMajorAdvice is empty unless the kernel's wrong answer is the right one for data that is stored by columns.
func (h *Harness) columnMajorAdvice(k tensor.Kernel, rules Rules) string {
	view := h.asColumnMajor()
	if view == nil || h.edge || h.given {
		return ""
	}
	advice := "right for column-major data, and tensortop's is row-major"
	if rules.ColumnMajor != "" {
		advice += ": write " + rules.ColumnMajor
	}
	passes := func(rules Rules) bool {
		return IsWrong(h.callOnce(k, rules)) && view.compare(standard{Rules: rules}) == nil
	}
	if passes(rules) {
		return advice
	}
	cleared := rules
	cleared.Clear = true
	if !rules.Clear && passes(cleared) {
		return advice + ", and add `clear`"
	}
	return ""
}
