"""Tries Python kernel files on a card, for realcard.py. They run under this script's own interpreter."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import select
import signal
import subprocess
import sys
import time
from typing import Any

from realcard_trial import Trial

TORCH_RELU = """# tensortop: op relu
# tensortop: shape {size}
import torch
def run(x):
    {body}
"""
TRITON_RELU = """# tensortop: op relu
# tensortop: shape {size}
import torch, triton, triton.language as tl
@triton.autotune([triton.Config({{"BLOCK": block}}) for block in (512, 1024)], key=["n"])
@triton.jit
def kernel(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for _ in range({repeats}):
        tl.store(y + i + {stray}, tl.maximum(tl.load(x + i, i < n, volatile=True), 0), i < n)
def run(x):
    y = torch.empty_like(x)
    kernel[lambda chosen: (triton.cdiv(x.numel(), chosen["BLOCK"]),)](x, y, x.numel())
    return y
"""
INLINE_RELU = """# tensortop: op relu
# tensortop: shape 1e7
# tensortop: call extension.clip(x)
from torch.utils.cpp_extension import load_inline
extension = load_inline("clip", "torch::Tensor clip(torch::Tensor x);", '''
__global__ void work(const float *x, float *y, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) y[i] = x[i] < 0 ? 0 : x[i]; }
torch::Tensor clip(torch::Tensor x) {
    auto y = torch::empty_like(x);
    if (x.numel()) work<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
    return y;
}''', functions=["clip"])
"""
KERNELBENCH = """import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.Dropout(0.1))
    def forward(self, x): return self.layers(x)
class ModelNew(Model): pass
def get_inputs(): return [torch.rand(256, 256)]
def get_init_inputs(): return []
"""
RELU = "return torch.relu(x)"
SIDE_STREAM = "with torch.cuda.stream(run.__dict__.setdefault('stream', torch.cuda.Stream())): " + RELU
# Each body, then the exit code and the words that running it must give.
HAZARDS = {
    "side-stream": (SIDE_STREAM, 0, "another stream"),
    "short-side-stream": (SIDE_STREAM, 0, "another stream"),
    "waiting": ("x[:1].sum().item(); " + RELU, 0, "includes Python's"),
    "out-of-memory": ("return x.new_empty(1 << 40)", None, "out of memory"),
}


def write(trial: Trial, name: str, text: str) -> str:
    return trial.write(f"py_{name.replace('-', '_')}.py", text)


def race(trial: Trial, name: str, old: str, new: str, code: int | None) -> dict[str, Any]:
    comparison = trial.document(f"python-{name}", ["compare", "--max-time=5s", "--min-time=0.3s", old, new], 40, code).get("comparisons", [{}])[0]
    keys = ["clock", "ratio", "old_ms", "new_ms", "old_device_ms", "new_device_ms", "old_launch_ms", "new_launch_ms", "warnings"]
    trial.judge(f"python-{name}-clock", comparison.get("clock") == "device", ", ".join(f"{key} {comparison.get(key)}" for key in keys))
    return dict(comparison)


def time_saves(trial: Trial, name: str, texts: list[str]) -> None:
    """Log the wait from each save to its first verdict. That of the first text includes the interpreter's start."""
    waits: list[str] = []
    command = [trial.binary, "watch", "--format=json", write(trial, name, texts[0])]
    environment = os.environ | {"XDG_DATA_HOME": str(trial.out.resolve() / "data")}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0, env=environment) as process:
        assert process.stdout
        for number, text in enumerate(texts, 1):
            saved = time.monotonic()
            write(trial, name, text)
            while select.select([process.stdout], [], [], min(25, trial.seconds_left()))[0] and (line := process.stdout.readline()):
                if (comparison := json.loads(line))["new"].endswith(f" v{number}"):
                    waits += [f"{time.monotonic() - saved:.2f} s"] if comparison["ratio"] else []
                    break
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
    trial.judge(f"python-{name}", len(waits) == len(texts), "verdicts after " + ", ".join(waits))


def files(trial: Trial, torch: Any, cuda_relu: str | None) -> None:
    """cuda_relu is a .cu file of the same op, if one can be built."""
    if not torch or not torch.cuda.is_available():
        trial.log("- Python files: skipped, no PyTorch with CUDA is installed")
        return
    os.environ["TENSORTOP_PYTHON"] = sys.executable
    large, small = ("1000", "1000") if trial.small else ("3e7", "1e5")
    plain = write(trial, "plain", TORCH_RELU.format(size=large, body=RELU))
    trial.step("python-check", [trial.binary, "check", "--backend=torch-gpu:0", "--dtype=f32,bf16", "matmul:64", "attention:1x2x64x32", "softmax:64x100", "gelu:1000"], 40)
    for name, flags in {"warm": [], "cold": ["--cold"]}.items():
        results = trial.results(f"python-{name}", [write(trial, "short", TORCH_RELU.format(size=small, body=RELU)), "--backend=cuda:0", *flags], 25)
        figures = [f"{r['backend']}: device {r['device_latency']['p50_ms']} ms, launch {r.get('launch_ms')} ms, {r['memory']}" for r in results]
        trial.judge(f"python-{name}-times", len(results) == 2 and "launch_ms" in results[0] and bool(results[0]["transfer_latency"]), "; ".join(figures))
    for name, (body, code, words) in HAZARDS.items():
        path = write(trial, name, TORCH_RELU.format(size=small if name.startswith("short") else large, body=body))
        trial.step(f"python-{name}", [trial.binary, "run", "--min-time=0.2s", path], 25, code, words)
    trial.step("python-kernelbench", [trial.binary, "run", "--min-time=0.2s", write(trial, "kernelbench", KERNELBENCH)], 30, words="reference")
    if cuda_relu:
        race(trial, "against-cuda", cuda_relu, plain, None)
    time_saves(trial, "torch-saves", [TORCH_RELU.format(size=small, body=RELU + ".relu()" * extra) for extra in (1, 3, 7)])
    if not importlib.util.find_spec("triton"):
        trial.log("- Triton: skipped, it is not installed")
        return
    once, often = (TRITON_RELU.format(size=small, repeats=repeats, stray=0) for repeats in (1, 8))
    # Both kernels are shorter than their launch, so only the device's clock can tell them apart.
    comparison = race(trial, "triton", write(trial, "once", once), write(trial, "often", often), 1)
    trial.judge("python-autotune", "autotune of kernel" in str(comparison.get("warnings")), "the chosen configuration is named")
    stray = write(trial, "stray", TRITON_RELU.format(size=small, repeats=1, stray="(1 << 40)"))
    trial.step("python-fault", [trial.binary, "run", stray], 25, 3, "illegal memory access")
    time_saves(trial, "triton-saves", [once, TRITON_RELU.format(size=small, repeats=16, stray=0)])


def extension(trial: Trial, torch: Any) -> None:
    seconds = 120
    if not torch or not torch.cuda.is_available() or not importlib.import_module("torch.utils.cpp_extension").CUDA_HOME or trial.seconds_left() < seconds:
        trial.log("- load_inline: skipped, it needs PyTorch with CUDA, nvcc and two minutes")
        return
    trial.results("python-load-inline", [write(trial, "inline", INLINE_RELU)], seconds)
