package guest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

// formula is how each library computes a built-in op, or "" where it cannot. AXIS and DEVICE are filled in.
type formula struct{ numpy, torch string }

var formulas = map[string]formula{
	"matmul":          {"a @ b", "a @ b"},
	"bmm":             {"a @ b", "torch.bmm(a, b)"},
	"relu":            {"np.maximum(x, 0)", "torch.relu(x)"},
	"sigmoid":         {"1 / (1 + np.exp(-x))", "torch.sigmoid(x)"},
	"tanh":            {"np.tanh(x)", "torch.tanh(x)"},
	"gelu":            {"", "F.gelu(x)"},
	"gelu-tanh":       {"x / (1 + np.exp(-1.5957691216057308 * (x + 0.044715 * x * x * x)))", `F.gelu(x, approximate="tanh")`},
	"silu":            {"x / (1 + np.exp(-x))", "F.silu(x)"},
	"reduce-sum":      {"x.sum(AXIS)", "x.sum(AXIS)"},
	"reduce-sum-full": {"x.sum()", "x.sum()"},
	"reduce-argmin":   {"x.argmin(AXIS)", "x.argmin(AXIS)"},
	"rand-uniform":    {"np.random.default_rng(seed).random(n, np.float32)", `torch.rand(n, device="DEVICE")`},
	"rand-normal":     {"100 + 15 * np.random.default_rng(seed).standard_normal(n, np.float32)", `torch.empty(n, device="DEVICE").normal_(100, 15)`},
	"softmax":         {"e = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf)); e / e.sum(-1, keepdims=True)", "torch.softmax(x, -1)"},
	"layernorm":       {"d = x - x.mean(-1, keepdims=True); d / np.sqrt((d * d).mean(-1, keepdims=True) + 1e-5)", "F.layer_norm(x, x.shape[-1:])"},
	"rmsnorm":         {"x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w", "F.rms_norm(x, x.shape[-1:], w, 1e-6)"},
	"transpose":       {"x.T.copy()", "x.T.contiguous()"},
	"attention": {
		"s = q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5; " + weighted,
		"F.scaled_dot_product_attention(q, k, v)",
	},
	"attention-causal": {
		"s = np.where(np.tri(q.shape[-2], dtype=bool), q @ k.swapaxes(-1, -2) / q.shape[-1] ** 0.5, -np.inf); " + weighted,
		"F.scaled_dot_product_attention(q, k, v, is_causal=True)",
	},
}

const weighted = "e = np.exp(s - s.max(-1, keepdims=True, initial=-np.inf)); e @ v / e.sum(-1, keepdims=True)"

// Formula returns the statements with which the runtime's library computes a built-in op in a type,
// the last of which is the result. It wraps [tensor.ErrUnsupported] if there are none.
func (r Runtime) Formula(op *tensor.Op, dtype tensor.DType) ([]string, error) {
	name, axis := op.Name, ""
	if _, known := formulas[name]; !known {
		if i := strings.LastIndex(name, "-"); i >= 0 {
			name, axis = name[:i], name[i+1:]
		}
	}
	written, title, device := formulas[name].torch, "PyTorch", "cpu"
	if r.Library == NumPy {
		written, title = formulas[name].numpy, "NumPy"
	}
	if r.GPU != nil {
		device = r.GPU.TorchName
	}
	lacksType := r.Library == NumPy && dtype == tensor.BF16 || dtype == tensor.TF32 && r.GPU == nil
	switch {
	case written == "" || op.Family == tensor.Custom:
		return nil, fmt.Errorf("%w: %s has no %s", tensor.ErrUnsupported, title, op.Name)
	case lacksType:
		return nil, fmt.Errorf("%w: %s has no %s in %s here", tensor.ErrUnsupported, title, op.Name, dtype)
	}
	lines := strings.Split(strings.NewReplacer("AXIS", axis, "DEVICE", device).Replace(written), "; ")
	if r.Library == NumPy && dtype == tensor.F16 && !slices.Contains(exactOps, name) {
		lines = inFloat32(lines)
	}
	return lines, nil
}

// exactOps round nothing.
var exactOps = []string{"relu", "transpose", "reduce-argmin"}

var inputName = regexp.MustCompile(`\b[abkqvwx]\b`)

// inFloat32 widens the inputs and narrows the result, since NumPy would round every step to 16 bits.
func inFloat32(lines []string) (widened []string) {
	names := inputName.FindAllString(strings.Join(lines, " "), -1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		widened = append(widened, fmt.Sprintf("%s32 = %[1]s.astype(np.float32)", name))
	}
	for _, line := range lines {
		widened = append(widened, inputName.ReplaceAllString(line, "${0}32"))
	}
	last := len(widened) - 1
	widened[last] = "(" + widened[last] + ").astype(np.float16)"
	return widened
}

// BuiltinCall is the library's own way to run a case.
func (r Runtime) BuiltinCall(c tensor.Case) (call Call, err error) {
	if c.Op == nil || c.Mixed() {
		return call, fmt.Errorf("%w: a library's op has one type", tensor.ErrUnsupported)
	}
	call.Lines, err = r.Formula(c.Op, c.DType())
	if err != nil {
		return call, err
	}
	if r.GPU != nil {
		call.Setup = fmt.Sprintf(`torch.set_float32_matmul_precision("%s")`, map[bool]string{true: "high", false: "highest"}[c.DType() == tensor.TF32])
	}
	call.Sizes = c.Sizes
	for _, operand := range c.Operands {
		call.Names, call.Passed = append(call.Names, operand.Name), append(call.Passed, operand.Role == tensor.In)
	}
	return call, nil
}

func libraryRuntime(backend string) (Runtime, error) {
	library := Torch
	if backend == NumPy {
		library = NumPy
	}
	python, err := FindPython("")
	return Runtime{Python: python, Library: library, Modules: []string{library}}, err
}

// OpenLibrary opens numpy, torch or a torch-gpu as a back end of the built-in ops.
func OpenLibrary(backend string, threads int) (tensor.Backend, error) {
	r, err := libraryRuntime(backend)
	if err != nil {
		return nil, err
	}
	if backend != r.Library {
		gpus, err := r.GPUs(context.Background())
		i := slices.IndexFunc(gpus, func(gpu GPU) bool { return gpu.Backend == backend })
		if i < 0 {
			return nil, errors.Join(err, fmt.Errorf("the PyTorch of %s has no %s", r.Python, backend))
		}
		r.GPU = &gpus[i]
	}
	b, err := Open(Program{Runtime: r}, Options{Threads: threads, Call: r.BuiltinCall})
	if err != nil {
		return nil, err
	}
	if err := b.Wait(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// ListLibrary returns the rows of numpy, torch or torch-gpu. It imports the library to know.
func ListLibrary(family string, threads int) []tensor.Availability {
	absent := func(err error) []tensor.Availability {
		reason, fix, _ := strings.Cut(err.Error(), "; ")
		return []tensor.Availability{{Backend: family, Reason: reason, Fix: cmp.Or(fix, "repair it, or name another interpreter with --python"), NoDriver: IsMissing(err)}}
	}
	if family != TorchGPU {
		b, err := OpenLibrary(family, threads)
		if err != nil {
			return absent(err)
		}
		defer closeAll(b)
		return []tensor.Availability{{Backend: family, Found: true, Device: b.Device()}}
	}
	r, err := libraryRuntime(family)
	var gpus []GPU
	if err == nil {
		gpus, err = r.GPUs(context.Background())
	}
	if err == nil && len(gpus) == 0 {
		err = fmt.Errorf("the PyTorch of %s has no GPU; install a build for this machine's card, and its driver", r.Python)
	}
	if err != nil {
		return absent(err)
	}
	var rows []tensor.Availability
	for _, gpu := range gpus {
		rows = append(rows, tensor.Availability{Backend: gpu.Backend, Found: true, Device: gpu.Device})
	}
	return rows
}
