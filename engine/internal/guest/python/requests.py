"""Answers a worker's requests: one JSON object a line, each way."""

import contextlib
import faulthandler
import importlib
import json
import os
import sys
from typing import Any

from . import errors, openmp, triton_setup
from .arrays import Arrays, NumPyArrays
from .caching import refuse_cache
from .compiling import while_compiling
from .kernel import Kernel, learn_outputs
from .program import Program


def own_module(name: str) -> Any:
    """Those that import PyTorch are loaded only for a file that does."""
    return importlib.import_module("." + name, __package__)


class Guest:
    """One version of a kernel file, and the kernels prepared from it. A request names a method."""

    program: Program
    arrays: Arrays

    def __init__(self, replies: int) -> None:
        self.replies = replies
        self.kernels: dict[int, Kernel] = {}
        self.setup = ""
        # may_cache says that the code is the user's, and has not yet been tried for that.
        self.may_cache = False

    def send(self, reply: dict[str, Any]) -> None:
        data = json.dumps(reply).encode() + b"\n"
        while data:
            data = data[os.write(self.replies, data) :]

    def still_working(self) -> None:
        self.send({"working": True})

    def turn_to(self, kernel: int) -> Kernel:
        k = self.kernels[kernel]
        if k.setup != self.setup:
            self.setup = k.setup
            exec(k.setup, {self.program.library: self.arrays.library})
        return k

    def gpus(self) -> dict[str, Any]:
        return {"gpus": own_module("torch_arrays").list_gpus()}

    def load(self, program: dict[str, Any], threads: int, poison: list[int]) -> dict[str, Any]:
        self.program = Program(**program)
        self.program.set_up()
        # The arrays bind their clocks before any of the user's code can replace them.
        if self.program.library == "numpy":
            self.arrays = NumPyArrays(poison)
        else:
            self.arrays = own_module("torch_arrays").open_arrays(poison, self.program.device, threads)
        with own_module("cuda_names").cuda_means(self.arrays.device) if triton_setup.interpreted() and self.arrays.device else contextlib.nullcontext():
            self.program.load()
        self.may_cache = bool(self.program.path)
        return {"detail": ", ".join(self.program.versions()), "threads": self.arrays.threads(), "interpreted": "triton" in sys.modules and triton_setup.interpreted()}

    def learn(self, call: dict[str, Any]) -> dict[str, Any]:
        if call["problem"]:
            return own_module("problem_kernel").learn_problem(self.program, self.arrays, call)
        return {"outputs": learn_outputs(self.program, self.arrays, call)}

    def prepare(self, kernel: int, call: dict[str, Any]) -> dict[str, Any]:
        kind = own_module("problem_kernel").ProblemKernel if call["problem"] else Kernel
        self.kernels[kernel] = kind(self.program, self.arrays, call)
        return {}

    def close(self, kernel: int) -> dict[str, Any]:
        self.kernels.pop(kernel).spoil()
        return {}

    def rehearse(self, kernel: int, seed: int) -> dict[str, Any]:
        """Makes the call that compiles and autotunes. The next finds its memory spoiled, which shows what it leaves unwritten."""
        k = self.turn_to(kernel)
        notes: list[str] = []

        def call() -> int:
            elapsed = k.run(1, seed)["ns"]
            notes[:] = k.saved_copies() if self.program.path else []
            k.spoil()
            self.still_working()
            return int(elapsed)

        with while_compiling(self.still_working):
            call()
            if self.may_cache:
                self.may_cache = False
                refuse_cache(k, call)
        off_stream = self.arrays.on_gpu and k.leaves_stream_idle(seed)
        k.forget_inputs()
        return {"notes": notes + self.program.notes(), "off_stream": off_stream}

    def run(self, kernel: int, calls: int, seed: int) -> dict[str, Any]:
        k = self.turn_to(kernel)
        if k.called:
            return k.run(calls, seed)
        with while_compiling(self.still_working):
            return k.run(calls, seed)

    def set_up(self, kernel: int, seed: int) -> dict[str, Any]:
        with while_compiling(self.still_working):
            self.turn_to(kernel).set_up(seed)
        return {}

    def refill(self, kernel: int) -> dict[str, Any]:
        self.kernels[kernel].refill()
        return {}

    def time_on_device(self, kernel: int, calls: int, seed: int) -> dict[str, Any]:
        return self.turn_to(kernel).time_on_device(calls, seed)

    def inspect(self, kernel: int, part: str, seed: int, repeatable: bool) -> dict[str, Any]:
        return {"inspection": getattr(own_module("profiling"), part)(self.program, self.turn_to(kernel), seed, repeatable)}

    def run_profiled(self, kernel: int, seed: int) -> dict[str, Any]:
        own_module("profiling").run_profiled(self.turn_to(kernel), seed)
        return {}

    def upload(self, kernel: int, parts: list[list[int]], seed: int) -> dict[str, Any]:
        return {"ns": self.kernels[kernel].upload(parts, seed)}

    def download(self, kernel: int, parts: list[list[int]]) -> dict[str, Any]:
        return {"ns": self.kernels[kernel].download(parts)}

    def evict(self) -> dict[str, Any]:
        self.arrays.evict()
        return {}

    def memory(self) -> dict[str, Any]:
        return {"memory": self.arrays.memory()}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        verb = request.pop("verb")
        try:
            return getattr(self, verb)(**request)
        except BaseException as error:  # sys.exit is a mistake like any other
            sources, device = (self.program.sources, self.program.device) if hasattr(self, "program") else ({}, "")
            return {"error": errors.describe(error, sources, on_gpu=bool(device))}


def take_standard_streams() -> tuple[int, int]:
    """Moves the protocol elsewhere, so that a kernel that prints or reads touches only the null device."""
    requests, replies = os.dup(0), os.dup(1)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)

    def close_replies() -> None:
        # A child that kept the pipe open would hide this process's death.
        os.dup2(null, replies)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=close_replies)
    return requests, replies


def serve() -> None:
    requests, replies = take_standard_streams()
    faulthandler.enable(replies, all_threads=False)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # if memory runs out, this is the process to end
    guest = Guest(replies)
    guest.send({})
    for line in os.fdopen(requests, "rb"):
        request = json.loads(line)
        may_start_openmp = request["verb"] in ("gpus", "load", "learn", "rehearse")
        reply = guest.answer(request)
        if may_start_openmp:
            openmp.remove_registration(os.getpid())
        guest.send(reply)
    os._exit(0)
