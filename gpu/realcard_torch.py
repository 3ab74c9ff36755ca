"""Sets tensortop's answers and times on a card beside PyTorch's, for realcard.py."""

from __future__ import annotations

import contextlib
import importlib
import json
import statistics
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from realcard_trial import Result, Trial, case_name

# For each type, PyTorch's name and the largest difference from its answer, over that answer's size plus its root mean square.
# Those of the narrow types are eight roundings.
TYPES = {"f32": ("float32", 1e-4), "f16": ("float16", 2**-8), "bf16": ("bfloat16", 2**-5), "tf32": ("float32", 2**-8), "f64": ("float64", 1e-12)}
ANSWER_SHAPES = {"matmul": [72, 136, 88], "bmm": [3, 40, 72, 24], "attention": [1, 2, 131, 64], "reduce": [9, 70, 24]}
ANSWER_ROWS = [37, 520]

COPY, COPY_FLOATS = "copy", 10**8
# A case that moves this much is far beyond the cache, and is held to the copy rate.
LARGE_MB = 200
FLOAT_MATMUL_TARGET, HALF_MATMUL_TARGET, ATTENTION_TARGET, COPY_TARGET = 0.8, 0.55, 0.5, 0.85


def load(trial: Trial) -> Any:
    with contextlib.suppress(ImportError):
        importlib.import_module("numpy")
        return importlib.import_module("torch")
    trial.log("- PyTorch: skipped, it or NumPy is not installed")
    return None


def make_inputs(torch: Any, op: str, shape: list[int], dtype: str) -> list[Any]:
    shapes = [shape]
    if op in ("matmul", "bmm"):
        shapes = [shape[:-1], shape[:-3] + shape[-2:]]
    elif op.startswith("attention"):
        shapes = [shape] * 3
    elif op == "rmsnorm":
        shapes = [shape, shape[-1:]]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return [torch.empty(each, dtype=getattr(torch, TYPES[dtype][0]), device=device).uniform_(-1, 1) for each in shapes]


def torch_call(torch: Any, op: str, dtype: str, inputs: list[Any]) -> Callable[[], Any]:
    """Return PyTorch's way to do an op. Its allocator keeps outputs, so none is allocated while timing."""
    torch.backends.cuda.matmul.allow_tf32 = dtype == "tf32"
    x, functional = inputs[0], torch.nn.functional
    calls: dict[str, Callable[[], Any]] = {
        "copy": x.clone,
        "matmul": lambda: x @ inputs[1],
        "bmm": lambda: x @ inputs[1],
        "attention": lambda: functional.scaled_dot_product_attention(*inputs),
        "attention-causal": lambda: functional.scaled_dot_product_attention(*inputs, is_causal=True),
        "gelu-tanh": lambda: functional.gelu(x, approximate="tanh"),
        "reduce-sum-full": x.sum,
        "rand-uniform": x.uniform_,
        "rand-normal": lambda: x.normal_(100, 15),
        "softmax": lambda: x.softmax(-1),
        "layernorm": lambda: functional.layer_norm(x, x.shape[-1:]),
        "rmsnorm": lambda: functional.rms_norm(x, x.shape[-1:], inputs[1], 1e-6),
        "transpose": lambda: x.t().contiguous(),
    }
    if op in calls:
        return calls[op]
    if op.startswith("reduce-"):
        _, name, axis = op.split("-")
        return lambda: getattr(x, name)(int(axis))
    return lambda: getattr(functional, op)(x)


def compare_answers(trial: Trial, torch: Any, backends: list[str]) -> None:
    """Give PyTorch and each back end the same data, for each op and type, through --input and --output."""
    if not torch:
        return
    numpy, folder = importlib.import_module("numpy"), trial.out / "answers"
    folder.mkdir(exist_ok=True)
    torch.manual_seed(1)

    def as_array(tensor: Any) -> Any:
        return (tensor if tensor.dtype == torch.float64 else tensor.float()).cpu().numpy()

    def difference(backend: str, case: str, inputs: list[str], want: Any, tolerance: float) -> str:
        output = folder / f"{case}-{backend}.npy".replace(":", "-")
        command = [trial.binary, "run", case, f"--backend={backend}", "--iters=1", "--warmup=0", "--min-time=0", f"--output={output}", *inputs]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=min(30, trial.seconds_left()), check=False)
        except subprocess.TimeoutExpired:
            return f"{case} ran out of time"
        if done.returncode:
            return f"{case} gave exit {done.returncode}: {' '.join(done.stderr.split())}"
        got = numpy.load(output)
        if got.shape == want.shape and (abs(got - want) <= tolerance * (abs(want) + numpy.sqrt((want**2).mean()))).all():
            return ""
        return f"{case} differs"

    work: dict[str, list[Any]] = {backend: [] for backend in backends if not backend.startswith("clblast")}
    ops = json.loads(trial.step("ops", [trial.binary, "ops", "--format=json"], 10) or "{}").get("ops", [])
    # Starting CUDA takes most of a run's time, so several start at once.
    with ThreadPoolExecutor(2 if trial.small else 8) as pool:
        for op, dtype in [(row["name"], dtype) for row in ops for dtype in row["dtypes"] if not row["name"].startswith("rand-")]:
            # The fake driver is slow, and one type shows that an op is called rightly.
            if trial.small and dtype != "bf16" and op != "matmul":
                continue
            inputs = make_inputs(torch, op, ANSWER_SHAPES.get(op.split("-")[0], ANSWER_ROWS), dtype)
            paths = [folder / f"{op}-{dtype}-input{index}.npy" for index in range(len(inputs))]
            for path, tensor in zip(paths, inputs, strict=True):
                numpy.save(path, as_array(tensor))
            want, tolerance = as_array(torch_call(torch, op, dtype, inputs)()), 0 if "argmin" in op else TYPES[dtype][1]
            for backend, started in work.items():
                if dtype in trial.dtypes(backend) and (op in ("matmul", "bmm") or not backend.startswith("cublas")):
                    started.append(pool.submit(difference, backend, f"{op}:{dtype}", [f"--input={path}" for path in paths], want, tolerance))
    for backend, started in work.items():
        faults = [fault for each in started if (fault := each.result())]
        trial.judge(f"answers-{backend.replace(':', '')}", bool(started) and not faults, "; ".join([f"{len(started)} set beside PyTorch's", *faults]))


def torch_ms(torch: Any, op: str, shape: list[int], dtype: str) -> float:
    """Time one call as tensortop does: between events, behind a kernel that holds the stream."""
    call, samples = torch_call(torch, op, dtype, make_inputs(torch, op, shape, dtype)), []
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    for _ in range(60):
        torch.cuda._sleep(1_000_000)
        start.record()
        call()
        stop.record()
        stop.synchronize()
        samples.append(start.elapsed_time(stop))
    return float(statistics.median(samples[10:]))


def time_cases(trial: Trial, torch: Any, results: list[Result]) -> dict[str, float]:
    """Return PyTorch's milliseconds for each case, and for a copy."""
    if not torch or not torch.cuda.is_available():
        trial.log("- PyTorch's times: skipped, none with CUDA is installed")
        return {}
    peers = {COPY: torch_ms(torch, COPY, [COPY_FLOATS], "f32")}
    for result in results:
        if case_name(result) not in peers and trial.seconds_left():
            try:
                peers[case_name(result)] = torch_ms(torch, result["op"], result["shape"], result["dtype"])
            except (RuntimeError, AttributeError) as error:
                trial.log(f"- PyTorch's time for {case_name(result)}: skipped, {error}")
    return peers


def target_of(result: Result, cublas: float | None, peer: float | None, copy_rate: float | None) -> tuple[str, float | None, float]:
    """Return what a case is set against, its milliseconds, and the share of its speed that is the target, or 0."""
    op, shape, half = result["op"], result["shape"], result["dtype"] in ("f16", "bf16")
    if op in ("matmul", "bmm"):
        return "cuBLAS", cublas, (HALF_MATMUL_TARGET if half else FLOAT_MATMUL_TARGET) if shape == [4096] * 3 else 0
    if op.startswith("attention"):
        return "PyTorch", peer, ATTENTION_TARGET if half and shape == [4, 16, 2048, 64] else 0
    moved_mb = result["throughput"]["gb_per_sec"] * result["latency"]["mean_ms"]
    if copy_rate and moved_mb > LARGE_MB:
        return "a copy", moved_mb / copy_rate, COPY_TARGET
    return "PyTorch", peer, 0 if half else 1


def tabulate(trial: Trial, results: list[Result], peers: dict[str, float]) -> None:
    """Set device times side by side, each case with its target."""
    copy_rate = 8 * COPY_FLOATS / peers[COPY] / 1e6 if peers else None
    if copy_rate:
        trial.log(f"- copy rate: {copy_rate:.0f} GB/s")
    times = {(r["backend"].split(":")[0], case_name(r)): r["device_latency"]["p50_ms"] for r in results}
    trial.log("\n| Case | cuda (us) | opencl (us) | cuBLAS (us) | PyTorch (us) | Against | Ours | Target |\n|" + "---|" * 8)
    for case, result in {case_name(r): r for r in results}.items():
        ours, opencl, cublas = (times.get((family, case)) for family in ["cuda", "opencl", "cublas"])
        against, theirs, target = target_of(result, cublas, peers.get(case), copy_rate)
        share = theirs / ours if theirs and ours else None
        verdict = f"{target:.0%}, {'met' if share >= target else 'MISSED'}" if share and target else ""
        cells = [f"{ms * 1000:.1f}" if ms else "" for ms in (ours, opencl, cublas, peers.get(case))]
        trial.log(f"| {' | '.join([case, *cells, against, f'{share:.0%}' if share else '', verdict])} |")
