#!/usr/bin/env python3
"""Try a built tensortop on a real NVIDIA card or on a Mac, within eight minutes.

    python3 gpu/realcard.py ./tensortop --out results

It needs only the binary, the driver and the realcard_*.py files beside it. Steps
that need more (compute-sanitizer, cuBLAS, NVRTC, nvcc, ncu, PyTorch, Triton) are skipped,
with a note, where that is absent. Each step's output, summary.md and the dashboard's
frames go to the folder. It exits 1 if a step failed. A missed speed target is
reported, and is no failure.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import shutil
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import realcard_cuda
import realcard_explain
import realcard_mac
import realcard_python
import realcard_torch
from realcard_trial import Result, Trial, case_name

HALVES = ["f16", "bf16"]
# One case for each kernel source.
SMALL_CASES = [
    *["matmul:70", "gelu:999", "reduce-argmin-1:3x70x8", "rand-normal:99", "softmax:5x99", "transpose:33x70:f16", "attention:1x1x33x12"],
    *["matmul:40x72x24:bf16", "attention-causal:1x1x70x16:f16"],
]
# On a card of 100 to 200 multiprocessors, these reach each tile of the tensor-core kernels, with ragged edges.
ON_TENSOR_CORES = [
    *["matmul:4090x264x4088", "matmul:1400x136x1400", "matmul:700x264x696", "bmm:3x5x648x72"],
    *["attention:4x16x1000x64", "attention-causal:4x16x1000x40", "attention-causal:1x2x131x64", "attention:2x2x300x128", "attention-causal:1x3x300x96"],
]
ON_PLAIN_KERNELS = ["matmul:130x67x197", "bmm:2x33x64x35", "attention:1x2x131x20", "attention-causal:1x1x70x136"]

LARGE_ACTIVATIONS = [f"{op}:1e8" for op in ["relu", "sigmoid", "tanh", "gelu", "gelu-tanh", "silu"]]
LARGE_ROWS = [f"{op}:16384x4096" for op in ["softmax", "layernorm", "rmsnorm", "transpose"]]
LARGE_PRODUCTS = [
    *["matmul:4096", "matmul:1024", "matmul:1x4096x4096", "matmul:8x4096x4096", "bmm:64x512x512x512"],
    *["attention:4x16x2048x64", "attention-causal:4x16x2048x64", "attention:2x16x2048x128"],
]
GROUP_SECONDS, SECONDS_AFTER_MEASURING = 60, 120

KERNEL = """// tensortop: op relu
// tensortop: shape {size}
// tensortop: grid ceil(n/256)
// tensortop: block 256
__global__ void run(const float *x, float *y, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {body};
}}
"""
HALF_KERNEL = """// tensortop: op relu
// tensortop: dtype {dtype}
// tensortop: shape {size}
// tensortop: grid ceil(n/256)
// tensortop: block 256
#include <{header}>
__global__ void run(const {element} *x, {element} *y, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = (float)x[i] < 0 ? {element}(0.0f) : x[i];
}}
"""
# Events on the default stream do not wait for this function's work, so only the host's clock sees it.
SIDE_STREAM = """// tensortop: op relu
// tensortop: shape 3e7
// tensortop: call solve(x, y, n)
#include <cuda_runtime.h>
__global__ void work(const float *x, float *y, int n) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {body};
}}
extern "C" void solve(const float *x, float *y, int n) {{
  static cudaStream_t stream;
  if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (n > 0) work<<<(n + 255) / 256, 256, 0, stream>>>(x, y, n);
}}
"""
RIGHT = "y[i] = x[i] < 0 ? 0 : x[i]"
OUT_OF_BOUNDS = "y[i + (1ll << 40)] = x[i]"
# Each version's body, then the exit code and the words that comparing it with RIGHT must give.
VERSIONS = {
    "slower": ("for (int again = 0; again < 64; again++) ((volatile float *)y)[i] = x[i] < 0 ? 0 : x[i]", 1, "slower"),
    "wrong": ("y[i] = x[i]", 3, "wrong"),
    "crashing": (OUT_OF_BOUNDS, 3, "out of bounds"),
}
# For each tool of compute-sanitizer, a body with a bug, and how the tool's report of it starts.
PLANTED_BUGS = {
    "memcheck": (OUT_OF_BOUNDS, "Invalid __"),
    "racecheck": (f"{{ __shared__ volatile int last; last = i; {RIGHT}; }}", "Race reported"),
}


def find_backends(trial: Trial) -> list[str]:
    """Return the back ends of the first card, which every later step uses."""
    trial.step("devices", [trial.binary, "devices"], 20)
    rows = json.loads(trial.step("devices-json", [trial.binary, "devices", "--format=json"], 20))["devices"]
    cards = {row["backend"]: row["device"] for row in rows if row["found"] and row["device"]["kind"] == "gpu"}
    if "cuda:0" not in cards:
        sys.exit(f"there is no cuda:0; {trial.out / 'devices.out'} says why")
    trial.log(f"- card: {cards['cuda:0']['name']}, {cards['cuda:0']['detail']}")
    trial.capability = int(cards["cuda:0"]["detail"].split("sm_")[1])
    return [name for name, device in cards.items() if device.get("id") == cards["cuda:0"].get("id")]


def write_kernel(trial: Trial, name: str, body: str, size: int) -> str:
    return trial.write(f"{name}.cu", KERNEL.format(size=size, body=body))


def has_nvrtc(trial: Trial) -> bool:
    command = [trial.binary, "check", write_kernel(trial, "probe", RIGHT, 1000)]
    probe = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    return "NVRTC was not found" not in " ".join((probe.stdout + probe.stderr).split())


def sanitize(trial: Trial) -> None:
    """Check the built-in kernels under each tool, once it has shown that it finds a planted bug."""
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    if not sanitizer or not has_nvrtc(trial):
        trial.log("- compute-sanitizer: skipped, it or NVRTC is not installed")
        return
    for tool, (body, report) in PLANTED_BUGS.items():
        # Only tensortop's child processes use CUDA. With --require-cuda-init no, the tool
        # exits 0 even if it instrumented nothing, so its exit code alone proves nothing.
        options = ["--tool", tool, "--target-processes", "all", "--require-cuda-init", "no", "--error-exitcode", "9"]
        check = [sanitizer, *options, trial.binary, "check", "--timeout=30s"]
        planted = trial.step(f"{tool}-planted-bug", [*check, write_kernel(trial, tool, body, 1000)], 30, code=None, words=report)
        if report in planted:
            trial.step(tool, [*check, "--backend=cuda:0", *SMALL_CASES], 40, words=f"{len(SMALL_CASES)} ok", forbidden=report)


def kernel_files(trial: Trial) -> None:
    if not has_nvrtc(trial):
        trial.log("- kernel files: skipped, NVRTC is not installed")
        return
    size = 1000 if trial.small else 10**7
    for dtype, header, element in [("f16", "cuda_fp16.h", "half"), ("bf16", "cuda_bf16.h", "__nv_bfloat16")]:
        path = trial.write(f"{dtype}.cu", HALF_KERNEL.format(dtype=dtype, header=header, element=element, size=size))
        trial.results(f"file-{dtype}", [path], 20)
    right = write_kernel(trial, "right", RIGHT, size)
    for name, (body, code, words) in VERSIONS.items():
        command = [trial.binary, "compare", "--format=json", "--max-time=10s", right, write_kernel(trial, "new", body, size)]
        printed = trial.step(f"compare-{name}", command, 20, code, words)
        if name == "slower":
            judge_clock(trial, "race-clock", printed, "device")


def judge_clock(trial: Trial, name: str, printed: str, clock: str) -> None:
    race = json.loads(printed)["comparisons"][0] if printed else {}
    figures = ", ".join(f"{key} {race.get(key)}" for key in ["clock", "ratio", "old_ms", "new_ms", "old_device_ms", "new_device_ms"])
    trial.judge(name, race.get("clock") == clock, figures)


def side_stream(trial: Trial) -> None:
    """Race two host functions whose work the device's events miss."""
    if not any(shutil.which(nvcc) for nvcc in [os.environ.get("CUDACXX", "nvcc"), "/usr/local/cuda/bin/nvcc"]):
        trial.log("- side-stream: skipped, nvcc is not installed")
        return
    files = [trial.write(f"stream-{side}.cu", SIDE_STREAM.format(body=body)) for side, body in [("old", RIGHT), ("new", VERSIONS["slower"][0])]]
    printed = trial.step("side-stream", [trial.binary, "compare", "--format=json", "--max-time=10s", *files], 40, 1, "slower")
    judge_clock(trial, "side-stream-clock", printed, "host")


def dashboard(trial: Trial, name: str, args: list[str], keys: bytes, words: bytes) -> None:
    """Let the dashboard run until it shows the words, then resize it, which makes it draw one whole frame."""
    screen, terminal = pty.openpty()

    def resize(columns: int) -> None:
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 44, columns, 0, 0))

    def read(seconds: float) -> bytes:
        output, end = b"", time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([screen], [], [], left)[0]:
                output += os.read(screen, 1 << 16)
        return output

    def read_until(wanted: bytes, seconds: float) -> bytes:
        output, end = b"", time.monotonic() + min(seconds, trial.seconds_left())
        while wanted not in output and time.monotonic() < end:
            output += read(0.5)
        return output

    resize(159)
    environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8"}
    process = subprocess.Popen([trial.binary, *args], stdin=terminal, stdout=terminal, stderr=terminal, env=environment, start_new_session=True)
    seen = read_until(args[0].replace("=", ",").split(",")[-1].encode(), 30)  # the last back end's name
    os.write(screen, keys)
    if words not in seen:
        read_until(words, 30)
    read(1 if trial.small else 6)
    resize(160)
    process.send_signal(signal.SIGWINCH)
    frame = read_until(words, 10) + read(0.5)
    # The dashboard's line feeds keep the column, which those that cat prints do not. ESC D does.
    (trial.out / f"{name}.ansi").write_bytes(frame.replace(b"\n", b"\x1bD"))
    os.write(screen, b"q")
    for _ in range(50):
        if process.poll() is None:
            read(0.1)
    process.kill()
    trial.judge(name, process.wait() == 0 and words in frame, f"cat {name}.ansi in a terminal of 160x44")


def check_types(trial: Trial, backend: str) -> None:
    """Check every op in every type that the back end has."""
    name, dtypes = f"check-{backend.replace(':', '')}", trial.dtypes(backend)
    checks = trial.document(name, ["check", f"--backend={backend}", f"--dtype={','.join(dtypes)}", *(["matmul:8"] if trial.small else [])], 60)
    passed = [check["case"] for check in checks.get("checks", []) if check["status"] == "ok"]
    missing = [dtype for dtype in dtypes[1:] if not any(case.endswith(f":{dtype}") for case in passed)]
    trial.judge(f"{name}-types", not missing, f"{len(passed)} cases passed" + "".join(f", none in {dtype}" for dtype in missing))


def code_paths(trial: Trial) -> None:
    """Run, and so check, shapes for the tensor cores and shapes that they cannot take."""
    groups = {"tensor-cores": ON_TENSOR_CORES, "plain-kernels": ON_PLAIN_KERNELS}
    if trial.small:
        groups = {"tensor-cores": ["matmul:8", "attention:1x1x9x8"], "plain-kernels": ["matmul:7"]}
    for name, cases in groups.items():
        results = trial.results(name, ["--backend=cuda:0", f"--dtype={','.join(HALVES)}", "--min-time=0", *cases], 30)
        expected = name == "tensor-cores" and trial.capability >= 80
        strays = [case_name(result) for result in results if (result.get("code_path") == "tensor cores") != expected]
        trial.judge(f"{name}-path", len(results) == len(HALVES) * len(cases) and not strays, f"{len(results)} ran; on the other path: {strays}")


def measure(trial: Trial, backends: list[str]) -> list[Result]:
    """A step that runs out of time loses its figures, so each group of cases has its own."""
    cuda, halves = f"--backend={','.join(name for name in backends if name.startswith('cu'))}", f"--dtype={','.join(HALVES)}"
    if trial.small:
        return trial.results("run", [cuda, *SMALL_CASES], 60)
    # The cases that have a target come first.
    groups = {
        "products": [cuda, halves, *LARGE_PRODUCTS],
        "activations-bf16": ["--backend=cuda:0", "--dtype=bf16", *LARGE_ACTIVATIONS],
        "rows-bf16": ["--backend=cuda:0", "--dtype=bf16", *LARGE_ROWS],
        "reduce-bf16": ["--backend=cuda:0", "--dtype=bf16", "reduce"],
        "large-f32": [cuda, "matmul:4096", "matmul:4096:tf32", "matmul:4096:f64", *LARGE_ACTIVATIONS, *LARGE_ROWS],
        "all-f32": [cuda, "all"],
        "llm": [cuda, "--dtype=bf16", "llm"],
        "activations-f16": ["--backend=cuda:0", "--dtype=f16", *LARGE_ACTIVATIONS],
        "rows-f16": ["--backend=cuda:0", "--dtype=f16", *LARGE_ROWS],
        "reduce-f16": ["--backend=cuda:0", "--dtype=f16", "reduce"],
    }
    results = []
    for name, args in groups.items():
        if trial.seconds_left() < GROUP_SECONDS + SECONDS_AFTER_MEASURING:
            trial.log(f"- run-{name}: skipped, the later steps need the time that is left")
        else:
            results += trial.results(f"run-{name}", args, GROUP_SECONDS)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--out", type=Path, default=Path("realcard-results"))
    parser.add_argument("--small", action="store_true", help="tiny shapes, to try this script on the tests' fake driver")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "summary.md").write_text("")
    trial = Trial(str(args.binary.resolve()), args.out, args.small)

    if realcard_mac.is_wanted(trial):
        realcard_mac.run(trial, check_types, dashboard)
        sys.exit(trial.failed)
    backends = find_backends(trial)
    for name in backends:
        check_types(trial, name)
    code_paths(trial)
    kernel_files(trial)
    torch = realcard_torch.load(trial)
    nvrtc = has_nvrtc(trial)
    if nvrtc:
        realcard_cuda.run(trial)
    realcard_python.files(trial, torch, write_kernel(trial, "right", RIGHT, 1000) if nvrtc else None)
    realcard_explain.run(trial, torch, nvrtc)
    results = measure(trial, backends)
    trial.results("run-cold", ["--backend=cuda:0", "--cold", "gelu:99" if trial.small else "relu:1e6"], 15)
    peers = realcard_torch.time_cases(trial, torch, results)
    realcard_torch.compare_answers(trial, torch, backends)
    dashboard(trial, "dashboard", ["--backend=cpu,cuda:0", *(["relu:1000"] if trial.small else [])], b"", b"cuda:0")
    roof_cases = ["matmul:16"] if trial.small else ["matmul:4096:bf16", "matmul:4096:f16", "matmul:4096", "attention:4x16x2048x64:bf16", "relu:1e8:bf16"]
    dashboard(trial, "roofs", ["--backend=cuda:0", *roof_cases], b"3", b"bf16 peak" if trial.capability >= 80 and not trial.small else b"f32 peak")
    # The fake driver runs no code that nvcc built.
    if not trial.small:
        side_stream(trial)
        sanitize(trial)
        # OpenCL's copies are the slowest, and its figures have no target, so it has the time that is left.
        for name in backends:
            if name.startswith("opencl") and trial.seconds_left() > 60:
                results += trial.results("run-opencl", [f"--backend={name}", "all", "matmul:4096", "matmul:4096:bf16", "gelu:1e8", "gelu:1e8:bf16"], 60)
    realcard_python.extension(trial, torch)
    realcard_torch.tabulate(trial, results, peers)
    sys.exit(trial.failed)


if __name__ == "__main__":
    main()
