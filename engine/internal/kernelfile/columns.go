package kernelfile

import (
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/suggest"
	"github.com/tensortop/tensortop/internal/text"
)

// columnMajorLines returns the changed lines under which a kernel for column-major data computes the op, or "".
func (f *File) columnMajorLines(spec *directive.Spec) string {
	if f.Language == Python || !suggest.HasColumnMajor(spec) {
		return ""
	}
	var lines []string
	add := func(word string, values []directive.Line, swap func(string) string) {
		var before, after []string
		for _, value := range values {
			before, after = append(before, value.Text), append(after, swap(value.Text))
		}
		if line := "`" + word + " " + strings.Join(after, ", ") + "`"; !slices.Equal(before, after) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	swap := func(expression string) string { return suggest.Swapped(spec, expression) }
	add("require", spec.Requires, swap)
	for _, call := range slices.Concat(spec.Setups(), spec.Timed()) {
		add("grid", call.Grid, swap)
		add("block", call.Block, swap)
		add("shared", []directive.Line{call.Shared}, swap)
		word := "call"
		if call.Setup {
			word = "setup"
		}
		add(word, []directive.Line{call.Line}, func(call string) string { return f.withColumnStrides(spec, swap(call)) })
	}
	// What a swapped setup packs is the other operand, in scratch of that one's size.
	for _, b := range spec.Scratch {
		swapped := b
		swapped.Shape = nil
		for _, size := range b.Shape {
			swapped.Shape = append(swapped.Shape, directive.Line{Text: swap(size.Text), Number: size.Number})
		}
		if !slices.Equal(swapped.Shape, b.Shape) {
			lines = append(lines, "`"+swapped.Directive(b.DType)+"`")
		}
	}
	return text.Plain(strings.Join(lines, " and "))
}

// withColumnStrides sets BLAS's leading dimensions in a swapped call, whichever layout they were given for.
func (f *File) withColumnStrides(spec *directive.Spec, call string) string {
	parts, ok := cdirective.SplitCall(call)
	function, _ := f.function(parts.Name)
	if !ok || len(function.Parameters) != len(parts.Arguments) {
		return call
	}
	var edits []csource.Edit
	for i, p := range function.Parameters {
		if stride := suggest.ColumnStride(p.Name); stride != "" && spec.Op != "transpose" && parts.Arguments[i][0].Kind == lex.Name {
			edits = append(edits, csource.Replace(parts.Arguments[i], stride))
		}
	}
	return csource.Apply(call, edits)
}
