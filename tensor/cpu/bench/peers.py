#!/usr/bin/env python3
"""Races the cpu back end against PyTorch, NumPy and ONNX Runtime, and prints a table of docs/figures.md.

It builds tensortop from this tree. Everyone gets the same threads, and takes a short turn in each
round, in a new order. The speed-up is the fastest library's median time over ours, as the median
of the rounds. Use an idle machine; all the cases take about ten minutes.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import libraries

ROOT = Path(__file__).resolve().parents[3]
TURN = 0.15  # seconds of timed calls
FEWEST_CALLS = 3
PAUSE = 0.1  # seconds, in which the last library's threads stop spinning
OVERHEAD_BOUND = 20e-6  # a library's time below this is mostly the cost of calling it from Python

CASES = (
    [f"matmul:{shape}" for shape in ("64", "256", "512", "1024", "333x777x555", "16x2048x2048")]
    + [f"{op}:{size}" for op in ("relu", "sigmoid", "tanh", "gelu", "gelu-tanh") for size in ("1e5", "1e6")]
    + [f"reduce-{which}" for which in ("sum-0", "sum-1", "sum-2", "sum-full", "argmin-0", "argmin-1", "argmin-2")]
    + ["rand-uniform", "rand-normal", "softmax", "layernorm"]
    + ["silu", "rmsnorm", "transpose", "bmm", "attention", "attention-causal"]
    + [
        f"{case}:{dtype}"
        for case in ("matmul:512", "matmul:1x4096x4096", "relu", "gelu", "silu", "softmax", "layernorm", "rmsnorm", "transpose", "attention")
        for dtype in ("f16", "bf16")
    ]
)


@dataclass
class Race:
    """One case's times in seconds, round by round, and tensortop's description of it."""

    result: dict[str, Any]
    ours: list[float]
    rival: str
    theirs: list[float]

    def speedups(self) -> list[float]:
        return [theirs / ours for theirs, ours in zip(self.theirs, self.ours, strict=True)]


def read_json(*command: object) -> Any:
    """Runs a program. Its standard error holds progress, and is shown only if it fails."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr or done.stdout)
    return json.loads(done.stdout)


def time_library(call: Callable[[], object]) -> float:
    def sample(seconds: float, fewest: int) -> list[float]:
        stamps = [time.perf_counter()]
        while len(stamps) <= fewest or stamps[-1] - stamps[0] < seconds:
            call()
            stamps.append(time.perf_counter())
        return [after - before for before, after in pairwise(stamps)]

    sample(TURN / 3, 1)
    return median(sample(TURN, FEWEST_CALLS))


def race(binary: Path, case: str, threads: int, rounds: int, without: list[str]) -> Race:
    def measure() -> Any:
        sampling = ["--threads", threads, "--iters", FEWEST_CALLS, "--min-time", f"{TURN}s"]
        return read_json(binary, "run", case, "--backend", "cpu", "--format", "json", *sampling)["results"][0]

    result = measure()
    rivals = {name: call for name, call in libraries.calls_for(result, threads).items() if name not in without}
    turns: dict[str, Callable[[], float]] = {name: partial(time_library, call) for name, call in rivals.items()}
    turns["ours"] = lambda: measure()["latency"]["p50_ms"] / 1e3
    times: dict[str, list[float]] = {name: [] for name in turns}
    order = list(turns)
    for _ in range(rounds):
        random.shuffle(order)
        for name in order:
            time.sleep(PAUSE)
            times[name].append(turns[name]())
        # A library that is far behind the fastest cannot become it, and some take seconds a call.
        fastest = min(median(times[name]) for name in order if name in rivals)
        order = [name for name in order if name == "ours" or min(times[name]) < 3 * fastest]
    rival = min((name for name in order if name in rivals), key=lambda name: median(times[name]))
    return Race(result, times["ours"], rival, times[rival])


def measure_roof(program: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the device, and the best of several roofs: on a shared machine one second may be a slow one."""
    runs = [read_json(program) for _ in range(5)]
    levels = zip(*(run["roof"]["levels"] for run in runs), strict=True)
    return runs[0]["device"], {
        "gflops": max(run["roof"]["gflops"] for run in runs),
        "levels": [max(same, key=lambda level: level["gb_per_sec"]) for same in levels],
    }


def least_time(giga_bytes: float, levels: list[dict[str, Any]]) -> tuple[float, str]:
    """Follows the engine's levelFor: a cache serves part of a case of up to three times its size."""
    i = next((i for i, lv in enumerate(levels) if giga_bytes * 1e9 <= lv["capacity_bytes"]), len(levels) - 1)
    seconds, cache = giga_bytes / levels[i]["gb_per_sec"], levels[i - 1]["capacity_bytes"] / 1e9
    if i > 0 and giga_bytes < 3 * cache:
        full, beyond = cache / levels[i - 1]["gb_per_sec"], 3 * cache / levels[i]["gb_per_sec"]
        seconds = full + (beyond - full) * (giga_bytes / cache - 1) / 2
    return seconds, levels[i]["name"]


def share_of_roof(r: Race, roof: dict[str, Any]) -> str:
    """Judges the case as the dashboard does: by the FMA peak, or by the nearest memory that holds it."""
    mean, rates = r.result["latency"]["mean_ms"] / 1e3, r.result["throughput"]
    giga_flops, giga_bytes = (rates["gflops"] or 0) * mean, rates["gb_per_sec"] * mean
    floor, limit = max((giga_flops / roof["gflops"], "FMA"), least_time(giga_bytes, roof["levels"]))
    return f"{floor / median(r.ours):.0%} of {limit}"


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.3g} µs" if seconds < 0.9995e-3 else f"{seconds * 1e3:.4g} ms"


def table_row(r: Race, roof: dict[str, Any]) -> str:
    suffix = "" if r.result["dtype"] == "f32" else f":{r.result['dtype']}"
    case = f"`{r.result['op']}:{'x'.join(map(str, r.result['shape']))}{suffix}`"
    speedups = r.speedups()
    cells = [case, duration(median(r.ours)), r.rival, duration(median(r.theirs)), f"**{median(speedups):.2f}**"]
    return f"| {' | '.join(cells)} | {min(speedups):.2f} to {max(speedups):.2f} | {share_of_roof(r, roof)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="cases, as tensortop reads them")
    parser.add_argument("--rounds", type=int, default=7, choices=range(1, 1000), metavar="N")
    parser.add_argument("--without", action="append", default=[], choices=[libraries.NUMPY, libraries.ORT], help="leave out a library")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["go", "build", "-o", folder, ".", "./tensor/cpu/bench/roof"], cwd=ROOT, check=True)
        device, roof = measure_roof(Path(folder, "roof"))
        bandwidths = ", ".join(f"{level['name']} {level['gb_per_sec']:.0f}" for level in roof["levels"])
        print(f"{device['name']}, {device['threads']} threads, {device['detail']}. {libraries.VERSIONS}.")
        print(f"The roof: {roof['gflops']:.0f} GFLOPS; in GB/s, {bandwidths}.\n")
        print("| Case | `cpu` | Fastest library | Its time | Speed-up | Range of rounds | Share of the roof |")
        print("|---|--:|---|--:|--:|---|---|")
        counted = []
        for case in options.cases:
            r = race(Path(folder, "tensortop"), case, device["threads"], options.rounds, options.without)
            print(table_row(r, roof), flush=True)
            if median(r.theirs) > OVERHEAD_BOUND:
                counted.append(median(r.speedups()))
    if counted:
        print(f"\nGeometric mean of the {len(counted)} cases where the library takes over 20 µs: **{geometric_mean(counted):.2f}**.")


if __name__ == "__main__":
    main()
