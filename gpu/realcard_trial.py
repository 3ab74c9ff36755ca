"""Runs and records the steps of realcard.py, within its time."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BUDGET_SECONDS = 460

Result = dict[str, Any]


@dataclass
class Trial:
    binary: str
    out: Path
    small: bool
    deadline: float = field(default_factory=lambda: time.monotonic() + BUDGET_SECONDS)
    failed: bool = False
    capability: int = 0

    def dtypes(self, backend: str) -> list[str]:
        """Return the types that a back end must run on the card."""
        if backend.startswith("cublas"):
            return ["f32", "f16", "f64", *(["bf16", "tf32"] if self.capability >= 80 else [])]
        return ["f32"] if backend.startswith("clblast") else ["f32", "f16", "bf16"]

    def seconds_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def log(self, line: str) -> None:
        print(line, flush=True)
        with (self.out / "summary.md").open("a") as summary:
            print(line, file=summary)

    def write(self, name: str, text: str) -> str:
        """Write a file among the results, and return its path."""
        (self.out / name).write_text(text)
        return str(self.out / name)

    def judge(self, name: str, passed: bool, detail: str) -> None:
        self.failed |= not passed
        self.log(f"- {name}: {'ok' if passed else 'FAILED'} ({detail})")

    def step(self, name: str, command: list[str], seconds: float, code: int | None = 0, words: str = "", forbidden: str = "") -> str:
        """Run a command, judge its exit code (None allows any) and its output, and return its stdout."""
        start = time.monotonic()
        stdout, stderr = self.out / f"{name}.out", self.out / f"{name}.err"
        with stdout.open("w") as out, stderr.open("w") as err:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True)
            try:
                process.wait(min(seconds, self.seconds_left()))
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        text = stdout.read_text(errors="replace")
        output = " ".join((text + stderr.read_text(errors="replace")).split())
        ending = "out of time" if process.returncode == -signal.SIGKILL else f"exit {process.returncode}"
        faults = [f"expected exit {code}"] if code not in (None, process.returncode) else []
        if words not in output:
            faults.append(f'no "{words}" in the output')
        if forbidden and forbidden in output:
            faults.append(f'"{forbidden}" in the output')
        self.judge(name, not faults, "; ".join([f"{ending} after {time.monotonic() - start:.0f} s", *faults]))
        return text

    def document(self, name: str, args: list[str], seconds: float, code: int | None = 0) -> dict[str, Any]:
        """Run a command of tensortop as a step, and return its JSON, or nothing if it printed none."""
        with contextlib.suppress(ValueError):
            return dict(json.loads(self.step(name, [self.binary, *args, "--format=json"], seconds, code)))
        return {}

    def results(self, name: str, args: list[str], seconds: float) -> list[Result]:
        sampling = ["--iters=3", "--warmup=1", "--min-time=0"] if self.small else ["--iters=20", "--min-time=0.2s"]
        run = self.document(name, ["run", "--calls=1", *sampling, *args], seconds)
        return [result for result in run.get("results", []) if result["device_latency"]]


def case_name(result: Result) -> str:
    return f"{result['op']}:{'x'.join(map(str, result['shape']))}" + ("" if result["dtype"] == "f32" else f":{result['dtype']}")
