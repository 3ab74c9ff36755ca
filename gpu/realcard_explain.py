"""Tries explain on a card, for realcard.py: each kernel has one known cause, which must come first."""

import importlib.util
import os
import shlex
import shutil
import sys
import time
from typing import Any

import realcard_python
from realcard_trial import Trial

BUDGET_SECONDS, STEP_SECONDS = 90, 30

RELU = """// tensortop: op relu
// tensortop: shape {size}
// tensortop: grid {grid}
// tensortop: block 256
// tensortop: shared {shared}
extern __shared__ float staged[];
__global__ void {bounds} run(const float *x, float *y, int n) {{
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {{
    int at = {at};
    float v = x[at];
    {work}
    y[at] = v < 0 ? 0 : v;
  }}
}}
"""
GOOD = {"size": 1 << 24, "grid": "ceil(n / 256)", "shared": 0, "bounds": "", "at": "i", "work": ""}
# What each id's kernel has in place of GOOD's. The work leaves v as it is, in ways that a compiler cannot see.
CAUSES: dict[str, dict[str, Any]] = {
    "local-array": {"work": "float held[32]; for (int j = 0; j < 32; j++) held[j] = v; held[(n + 1) % 32] = 0; v = held[n % 32];"},
    "spills": {
        "bounds": "__launch_bounds__(256, 6)",
        "work": 'float s[64]; for (int j = 0; j < 64; j++) s[j] = v + j; _Pragma("unroll 1") for (int k = 0; k < n % 4 + 8; k++) '
        "for (int j = 0; j < 64; j++) s[j] = s[j] * v + j; if (x[0] == 12345) for (int j = 0; j < 64; j++) y[j] = s[j];",
    },
    "double-precision": {"work": "double d = v, one = n > 1 ? 1.0 : 1.1; for (int j = 0; j < 64; j++) d *= one; v = d;"},
    "low-occupancy": {"shared": 96 << 10},
    "few-blocks": {"grid": 1, "size": 1 << 20},
    "launch-bound": {"size": 1024},
}
COUNTED: dict[str, dict[str, Any]] = {
    "uncoalesced": {"at": "n % 32 ? i : i % (n / 32) * 32 + i / (n / 32)"},
    "bank-conflicts": {"shared": 4096 * 8, "work": "volatile float *mine = staged + threadIdx.x * 32; for (int j = 0; j < 8; j++) *mine = v, v = *mine;"},
}
# It keeps a copy of each log, which tests can use without a card.
NCU = """#!/bin/sh
for word; do [ "$last" = --log-file ] && log=$word; last=$word; done
{ncu} "$@"
code=$?
cat "$log" >>{copy}
exit $code
"""


def write(trial: Trial, name: str, changes: dict[str, Any]) -> str:
    return trial.write(f"why-{name}.cu", RELU.format_map(GOOD | changes | ({"size": 4096} if trial.small else {})))


class Explainer:
    """Runs explain until its share of the time is spent."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.deadline = time.monotonic() + BUDGET_SECONDS

    def explain(self, name: str, args: list[str]) -> dict[str, Any]:
        if time.monotonic() > self.deadline:
            self.trial.log(f"- explain-{name}: skipped, the later steps need the time that is left")
            return {}
        found = dict(self.trial.document(f"explain-{name}", ["explain", "--max-time=1s", *args], STEP_SECONDS).get("explanations", [{}])[0])
        for line in found.get("missing", []):
            self.trial.log(f"  - missing: {line}")
        return found

    def judge(self, name: str, found: dict[str, Any], cause: str, among: str = "findings") -> None:
        """With no cause, only the bound may be found."""
        if found:
            listed = found.get(among, [])
            ids = [one["id"] for one in listed if one["id"] not in ("memory-bound", "compute-bound")]
            self.trial.judge(f"explain-{name}-{among}", ids[:1] == ([cause] if cause else []), "; ".join(one["text"] for one in listed))

    def expect(self, name: str, args: list[str], cause: str) -> None:
        self.judge(name, self.explain(name, args), cause)

    def cuda_files(self) -> None:
        trial = self.trial
        raced = self.explain("race", [write(trial, "good", {}), write(trial, "local-array", CAUSES["local-array"])])
        self.judge("race", raced, "local-array", "changes")
        if trial.small:
            return
        self.judge("good", raced.get("old", {}), "")
        for cause, changes in CAUSES.items():
            self.expect(cause, [write(trial, cause, changes)], cause)
        product = trial.out / "why-product.cu"
        product.unlink(missing_ok=True)
        trial.step("explain-new-product", [trial.binary, "new", "matmul:1024:f16", str(product)], 10)
        self.expect("no-tensor-cores", [str(product)], "no-tensor-cores")

    def counters(self) -> None:
        trial, path = self.trial, os.environ["PATH"]
        ncu = shutil.which("ncu") or shutil.which("/usr/local/cuda/bin/ncu")
        if not ncu:
            trial.log("- explain --counters: skipped, ncu is not installed")
            return
        wrapper = trial.out.resolve() / "bin" / "ncu"
        wrapper.parent.mkdir(exist_ok=True)
        wrapper.write_text(NCU.format(ncu=shlex.quote(os.path.abspath(ncu)), copy=shlex.quote(str(trial.out.resolve() / "ncu.csv"))))
        wrapper.chmod(0o700)
        os.environ["PATH"] = f"{wrapper.parent}{os.pathsep}{path}"
        for cause, changes in COUNTED.items():
            found = self.explain(cause, ["--counters", write(trial, cause, changes)])
            if "ERR_NVGPUCTRPERM" in str(found.get("missing")):
                break
            self.judge(cause, found, cause)
        os.environ["PATH"] = path

    def python_files(self) -> None:
        trial = self.trial
        body = "y = x * 2\n    return torch.relu(y / 2)"
        if found := self.explain("torch", ["--python", sys.executable, realcard_python.write(trial, "why", realcard_python.TORCH_RELU.format(size="1e7", body=body))]):
            lines = sorted(hot["line"] for hot in found["hot_lines"])
            trial.judge("explain-torch-kernels", lines == [5, 6] and "3 launches" in str(found["facts"]), f"lines {lines}, {found['elsewhere']}")
        if not importlib.util.find_spec("triton"):
            return
        source = realcard_python.TRITON_RELU.format(size="1e7", repeats=1, stray=0)
        if found := self.explain("triton", ["--python", sys.executable, realcard_python.write(trial, "why-triton", source)]):
            trial.judge("explain-triton-code", any("LDG" in one["text"] and one["line"] == 9 for one in found["code"]), str(found["facts"]))


def run(trial: Trial, torch: Any, has_nvrtc: bool) -> None:
    explainer = Explainer(trial)
    if has_nvrtc:
        explainer.cuda_files()
    else:
        trial.log("- explain of CUDA files: skipped, NVRTC is not installed")
    if trial.small:
        return
    if has_nvrtc:
        explainer.counters()
    if torch and torch.cuda.is_available():
        explainer.python_files()
