"""The steps of realcard.py on a Mac: Metal, with OpenCL and PyTorch's MPS beside it.

macOS has Python 3.9, so every module that realcard.py imports must load in that.
"""

import json
import subprocess
from collections.abc import Callable
from typing import Any

from realcard_trial import Result, Trial, case_name

METAL = "metal:0"
LARGE = ["matmul:2048", "attention:2x8x1024x64", "relu:3e7", "gelu:3e7", "softmax:4096x4096", "transpose:4096x4096"]
STARTERS = ["matmul", "gelu", "rand-normal", "softmax:256x1024:f16", "reduce-sum-full:64x128x64:bf16", "custom"]

KERNEL = """// tensortop: op relu
// tensortop: shape {size}
// tensortop: grid n
#include <metal_stdlib>
using namespace metal;
kernel void run(device const float *x, device float *y, constant int &n, uint i [[thread_position_in_grid]]) {{
  {body};
}}
"""
# What the tests' stand-in cannot settle: reflection of unused and reordered buffers, and an instance of a template.
TEMPLATE = """// tensortop: op relu
// tensortop: shape 1000
// tensortop: grid n
// tensortop: shared 1024
// tensortop: call relu<float>(x, y, n, 0)
#include <metal_stdlib>
template <typename T>
kernel void relu(device T *y [[buffer(3)]], device const T *x [[buffer(1)]], constant long &unused [[buffer(4)]], constant half &floor [[buffer(9)]],
                 threadgroup T *own [[threadgroup(0)]], uint i [[thread_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  own[lane] = x[i];
  y[i] = own[lane] < T(floor) ? T(floor) : own[lane];
}
"""
RIGHT = "y[i] = x[i] < 0 ? 0 : x[i]"
# Each version's body, then the exit code and the words that comparing it with RIGHT must give.
VERSIONS = {
    "slower": ("for (int again = 0; again < 64; again++) ((device volatile float *)y)[i] = x[i] < 0 ? 0 : x[i]", 1, "slower"),
    "wrong": ("y[i] = x[i]", 3, "wrong"),
    "overrunning": (f"{RIGHT}; y[n] = 0", 3, "past the end"),
    "broken": ("oops", 3, "oops"),
}

Dashboard = Callable[[Trial, str, list[str], bytes, bytes], None]


def is_wanted(trial: Trial) -> bool:
    """A Metal that fails its self-test wants these steps too, to report that."""
    printed = subprocess.run([trial.binary, "devices", "--format=json"], capture_output=True, text=True, timeout=60, check=False).stdout
    return any(row["backend"].startswith("metal") and not row.get("no_driver") for row in json.loads(printed)["devices"])


def find_backends(trial: Trial) -> list[str]:
    """Return the back ends that run our kernels on the GPU."""
    trial.step("devices", [trial.binary, "devices"], 30)
    rows = trial.document("devices-json", ["devices"], 30)["devices"]
    metal = next(row for row in rows if row["backend"].startswith("metal"))
    trial.judge("self-test", metal["found"], metal["device"]["name"] if metal["found"] else metal["reason"])
    gpus = [row["backend"] for row in rows if row["found"] and row["device"]["kind"] == "gpu"]
    return [name for name in [METAL, "opencl:0"] if name in gpus]


def counts_once(trial: Trial) -> None:
    ran = [result["backend"] for result in trial.results("one-gpu", ["--backend=gpu", "relu:99"], 20) if result["device"].get("unified_memory")]
    trial.judge("one-gpu-count", len(ran) == 1, f"the shared GPU ran as {ran}")


def validate(trial: Trial) -> None:
    """Check a kernel of each source under Metal's own validation layers."""
    small = ["gelu:999", "reduce-argmin-1:3x70x8", "rand-normal:99", "softmax:5x99", "transpose:33x70:f16"]
    # Shader validation doubles a kernel's threadgroup memory, and these two use more than half of it.
    large = ["matmul:70", "attention:1x1x33x12"]
    for name, layer, cases in [
        ("api", ["MTL_DEBUG_LAYER=1"], small + large),
        ("shaders", ["MTL_SHADER_VALIDATION=1", "MTL_SHADER_VALIDATION_REPORT_TO_STDERR=1", "MTL_SHADER_VALIDATION_ABORT_ON_FAULT=1"], small),
    ]:
        trial.step(f"validation-{name}", ["env", *layer, trial.binary, "check", f"--backend={METAL}", *cases], 40, words=f"{len(cases)} ok")


def kernel_files(trial: Trial) -> None:
    for number, op in enumerate([] if trial.small else STARTERS):
        path = trial.out / f"starter-{number}.metal"
        path.unlink(missing_ok=True)
        trial.step(f"new-{number}", [trial.binary, "new", op, str(path)], 10)
        trial.step(f"starter-{number}", [trial.binary, "check", str(path)], 20)
    trial.results("template", [trial.write("template.metal", TEMPLATE)], 20)
    size = 1000 if trial.small else 10**7
    right = trial.write("right.metal", KERNEL.format(size=size, body=RIGHT))
    for name, (body, code, words) in VERSIONS.items():
        new = trial.write(f"{name}.metal", KERNEL.format(size=size, body=body))
        trial.step(f"compare-{name}", [trial.binary, "compare", "--max-time=10s", right, new], 20, code, words)
    if not trial.small:
        trial.step("explain", [trial.binary, "explain", right], 30, words="threadgroup")


def many_calls(trial: Trial) -> None:
    """Time the random ops with one wait for all their calls, and hold the device's clock against the host's."""
    cases = ["rand-uniform:999"] if trial.small else ["random"]
    run = trial.document("random-calls", ["run", f"--backend={METAL}", "--calls=100", "--iters=3", "--warmup=1", "--min-time=0", *cases], 40)
    results = [result for result in run.get("results", []) if result["device_latency"]]
    shares = [median(result["device_latency"]) / median(result["latency"]) for result in results]
    # The two are sampled apart, so the tests' busy machine may give any ratio.
    agree = trial.small or all(0.3 < share < 1.3 for share in shares)
    trial.judge("device-clock", bool(shares) and agree, f"device time over host time: {[round(share, 2) for share in shares]}")


def median(latency: dict[str, Any]) -> float:
    return float(latency["p50_ms"])


def measure(trial: Trial, backends: list[str]) -> list[Result]:
    both = f"--backend={','.join(backends)}"
    if trial.small:
        return trial.results("run", [both, "gelu:999"], 60)
    results = trial.results("run-random", [both, "random"], 30)
    results += trial.results("run-large", [both, "--dtype=f32,f16", *LARGE], 60)
    trial.results("run-cold", [f"--backend={backends[0]}", "--cold", "relu:1e6"], 15)
    return results


def peers(trial: Trial) -> list[Result]:
    """Time PyTorch's kernels, which are Apple's, if it is installed."""
    if trial.small or subprocess.run([trial.binary, "run", "--backend=torch-gpu", "relu:99"], capture_output=True, timeout=60, check=False).returncode:
        trial.log("- torch-gpu: skipped, PyTorch has no GPU here")
        return []
    return list(trial.document("run-torch", ["run", "--backend=torch-gpu", "--calls=1", "--dtype=f32,f16", *LARGE], 60).get("results", []))


def tabulate(trial: Trial, results: list[Result]) -> None:
    """The host's clock is the one that all three have."""
    times = {(case_name(result), result["backend"]): median(result["latency"]) for result in results if result["latency"]}
    columns = [METAL, "opencl:0", "torch-gpu:0"]
    trial.log(f"\n| Case | {' | '.join(f'{name} (us)' for name in columns)} |\n|" + "---|" * (1 + len(columns)))
    for case in dict.fromkeys(case for case, _ in times):
        trial.log(f"| {case} | " + " | ".join(f"{times[case, name] * 1000:.1f}" if (case, name) in times else "" for name in columns) + " |")


def run(trial: Trial, check_types: Callable[[Trial, str], None], dashboard: Dashboard) -> None:
    backends = find_backends(trial)
    for name in backends:
        check_types(trial, name)
    if not backends:
        return
    counts_once(trial)
    if METAL in backends:
        many_calls(trial)
        kernel_files(trial)
        if not trial.small:
            validate(trial)
    results = measure(trial, backends) + peers(trial)
    dashboard(trial, "dashboard", [f"--backend=cpu,{backends[0]}", *(["relu:1000"] if trial.small else [])], b"", backends[0].encode())
    if not trial.small:
        dashboard(trial, "roofs", [f"--backend={backends[0]}", "matmul:2048", "relu:3e7"], b"3", b"f32 peak")
    tabulate(trial, results)
