package suggest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/ctype"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// DType returns the dtype directive under which a built-in op's buffers have the types that they
// are taken as, by name. It is empty if they have those already, or if the op has no such form.
func DType(spec *directive.Spec, taken map[string]ctype.Type) string {
	if spec.Custom() {
		return ""
	}
	operands := spec.Arguments().Operands
	var each, changed []tensor.DType
	for _, b := range operands {
		dtype := b.DType
		if t, known := taken[b.Name]; known && !t.Fits(dtype) {
			dtype, changed = t.DType, append(changed, t.DType)
		}
		each = append(each, dtype)
	}
	if changed == nil {
		return ""
	}
	// One type for all is the likelier, and also serves a buffer that is taken as void or returned.
	for _, dtypes := range [][]tensor.DType{changed[:1], each} {
		typed := directive.Spec{Op: spec.Op, DTypes: dtypes}
		misfits := func(b directive.Buffer) bool { return !taken[b.Name].Fits(b.DType) }
		if _, err := typed.BuiltinOp(); err == nil && !slices.ContainsFunc(typed.Arguments().Operands, misfits) {
			return "dtype " + text.Join(dtypes, ", ")
		}
	}
	return ""
}

// typeReader reads the types of a file's parameters.
type typeReader struct {
	aliases map[string]string
	// bits is what a 16-bit integer holds.
	bits tensor.DType
}

func newTypeReader(file File) typeReader {
	r := typeReader{aliases: map[string]string{}, bits: tensor.F16}
	maps.Copy(r.aliases, file.Aliases)
	if all := strings.ToLower(file.Name + file.Unit.Text); strings.Contains(all, "bf16") || strings.Contains(all, "bfloat") {
		r.bits = tensor.BF16
	}
	return r
}

// element returns what a parameter of f points to, or the zero Type, which fits any buffer.
func (r typeReader) element(f csource.Function, p csource.Parameter) ctype.Type {
	aliases := maps.Clone(r.aliases)
	for _, t := range f.Template {
		aliases[t.Name] = cmp.Or(t.Default, "float")
	}
	t, known := ctype.Resolve(p, aliases)
	if !known {
		return ctype.Type{}
	}
	if t.Integer && t.DType == tensor.F16 {
		t.DType = r.bits
	}
	return t
}

// taken gives the type that f takes each of the op's buffers as.
func (r typeReader) taken(spec *directive.Spec, f csource.Function) map[string]ctype.Type {
	taken := map[string]ctype.Type{}
	arguments, _ := argumentsOf(spec, f, sizesTaken(spec, f))
	for i, p := range required(f) {
		taken[arguments[i]] = r.element(f, p)
	}
	return taken
}

// suit reports whether the op has a form in the types that f takes.
func (r typeReader) suit(spec *directive.Spec, f csource.Function) bool {
	taken := r.taken(spec, f)
	misfits := func(b directive.Buffer) bool { return !taken[b.Name].Fits(b.DType) }
	return DType(spec, taken) != "" || !slices.ContainsFunc(spec.Arguments().Operands, misfits)
}
