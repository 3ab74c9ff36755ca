"""Each tensortop op as PyTorch, NumPy and ONNX Runtime would run it, into an output made beforehand where they allow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnx import helper, numpy_helper

Calls = dict[str, Callable[[], object]]

TORCH, NUMPY, ORT = "PyTorch", "NumPy", "ONNX Runtime"
VERSIONS = f"{TORCH} {torch.__version__}, {NUMPY} {np.__version__}, {ORT} {onnxruntime.__version__}"


@dataclass
class Operands:
    """The arrays of one case. Every library works on this same memory."""

    inputs: list[np.ndarray]
    output: np.ndarray
    threads: int

    def onnx(self, operator: str, *constants: np.ndarray, **attributes: Any) -> Callable[[], object]:
        """Returns a call of a model that is this one operator. Constants are its further inputs."""
        arrays = {f"in{i}": array for i, array in enumerate(self.inputs)} | {"out": self.output}
        *sources, sink = (
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in arrays.items()
        )
        fixed = [numpy_helper.from_array(array, f"constant{i}") for i, array in enumerate(constants)]
        node = helper.make_node(operator, [s.name for s in sources] + [c.name for c in fixed], ["out"], **attributes)
        model = helper.make_model_gen_version(
            helper.make_graph([node], operator, sources, [sink], fixed), opset_imports=[helper.make_opsetid("", 20)]
        )
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = self.threads
        session = onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
        bound = session.io_binding()
        for name, array in arrays.items():
            bind = bound.bind_output if name == "out" else bound.bind_input
            bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return partial(session.run_with_iobinding, bound)


def make_operands(result: dict[str, Any], threads: int) -> Operands:
    """Makes arrays of the shapes in one of tensortop's results, with inputs uniform in [-1, 1)."""
    inputs = [np.empty(shape, np.float32) for shape in result["input_shapes"] or []]
    for seed, array in enumerate(inputs):
        torch.from_numpy(array).uniform_(-1, 1, generator=torch.Generator().manual_seed(seed))
    dtype = np.int64 if "argmin" in result["op"] else np.float32
    return Operands(inputs, np.empty(result["output_shapes"][0], dtype), threads)


def calls_for(op: str, data: Operands) -> Calls:
    """Returns the op in each library that has it as one call. The operands must outlive the calls."""
    torch.set_num_threads(data.threads)
    tensors, out = [torch.from_numpy(array) for array in data.inputs], torch.from_numpy(data.output)
    generator = np.random.default_rng(0)
    match op.split("-"):
        case ["matmul"]:
            return {
                TORCH: partial(torch.mm, *tensors, out=out),
                NUMPY: partial(np.matmul, *data.inputs, out=data.output),
                ORT: data.onnx("MatMul"),
            }
        case ["relu"]:
            return {TORCH: partial(torch.clamp_min, *tensors, 0, out=out), ORT: data.onnx("Relu")}
        case ["sigmoid" | "tanh"]:
            return {TORCH: partial(getattr(torch, op), *tensors, out=out), ORT: data.onnx(op.title())}
        case ["gelu", *suffix]:
            form = suffix[0] if suffix else "none"
            return {
                TORCH: partial(torch.ops.aten.gelu.out, *tensors, approximate=form, out=out),
                ORT: data.onnx("Gelu", approximate=form),
            }
        case ["reduce", "sum", "full"]:
            return {TORCH: tensors[0].sum, NUMPY: data.inputs[0].sum, ORT: data.onnx("ReduceSum", keepdims=0)}
        case ["reduce", kind, digits]:
            axis = int(digits)
            return {
                TORCH: partial(getattr(torch, kind), *tensors, axis, out=out),
                NUMPY: partial(getattr(np, kind), *data.inputs, axis, out=data.output),
                ORT: data.onnx("ReduceSum", np.array([axis]), keepdims=0)
                if kind == "sum"
                else data.onnx("ArgMin", axis=axis, keepdims=0),
            }
        case ["rand", "uniform"]:
            return {TORCH: out.uniform_, NUMPY: partial(generator.random, dtype=np.float32, out=data.output)}
        case ["rand", "normal"]:
            return {
                TORCH: partial(out.normal_, 100, 15),
                NUMPY: partial(generator.standard_normal, dtype=np.float32, out=data.output),
            }
        case ["softmax"]:
            return {TORCH: partial(torch.ops.aten._softmax.out, *tensors, -1, False, out=out), ORT: data.onnx("Softmax")}
        case ["layernorm"]:
            columns = data.output.shape[-1:]
            return {
                TORCH: partial(torch.nn.functional.layer_norm, *tensors, columns),
                ORT: data.onnx("LayerNormalization", np.ones(columns, np.float32)),
            }
    raise ValueError(f"no library has {op}")
