"""Makes and times the calls of one problem, and hands over what they return."""

import gc
from collections.abc import Callable
from itertools import repeat
from typing import Any

from .arrays import TYPE_NAMES, Arrays
from .buffer import Buffer
from .errors import WrongOutput
from .program import Program
from .threads import update_process_clock

# No GPU gets through this many kernels at this pace, and the events alone take less.
PROBE_CALLS, SHORTEST_KERNEL_NS = 32, 250
SHORT_CALL_NS = 1_000_000
# Counting the threads' CPU time slows the next call by microseconds, so few samples do it.
COUNT_THREADS_EVERY_NS = 20_000_000


def several(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


def arguments_of(arrays: Arrays, call: dict[str, Any], operands: dict[str, Any]) -> dict[str, Any]:
    scratch = {about["name"]: arrays.filled(TYPE_NAMES[about["dtype"]], about["shape"], 0) for about in call["scratch"]}
    return dict(operands | call["sizes"] | scratch)


def learn_outputs(program: Program, arrays: Arrays, call: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the type and shape of each array that a call gives."""
    inputs = {about["name"]: arrays.filled(TYPE_NAMES[about["dtype"]], about["shape"], about["value"]) for about in call["buffers"]}
    arguments = program.after_setup(call, arguments_of(arrays, call, inputs), 0)
    results = map(arrays.adopt, several(program.compile(call, arguments)((), 0)))
    return [{"dtype": arrays.type_name(result), "shape": list(result.shape)} for result in results]


class Kernel:
    def __init__(self, program: Program, arrays: Arrays, call: dict[str, Any]) -> None:
        self.arrays, self.is_reference, self.needs_dense = arrays, call["reference"], call["dense"]
        self.any_type: bool = self.is_reference
        self.buffers = [Buffer(arrays, about) for about in call["buffers"]]
        self.program, self.call = program, call
        self.arguments: dict[str, Any] = {}
        self.loop = self.compile(program, call)
        # results has the arrays that the latest call returned, by their buffers.
        self.results: dict[Buffer, Any] = {}
        self.setup: str = call["setup"]
        self.called = False
        # checked says that the worker has marked the outputs as unwritten, so it will judge the next call.
        self.checked = False
        self.ends_at_return: list[bytes] | None = None
        # launch_ns is what Python took to make one call, and misses counts the holds in a row that were shorter.
        self.launch_ns = self.misses = 0
        # uncounted_ns is the time in calls since a sample counted the threads' CPU time.
        self.uncounted_ns = 0

    def compile(self, program: Program, call: dict[str, Any]) -> Callable[..., Any]:
        self.arguments = arguments_of(self.arrays, call, {b.name: b.array for b in self.buffers if b.is_passed})
        return program.compile(call, self.arguments)

    def set_up(self, seed: int) -> None:
        self.loop = self.program.compile(self.call, self.program.after_setup(self.call, self.arguments, seed))
        self.arrays.wait()

    def refill(self) -> None:
        for about in self.call["scratch"]:
            if "fill" in about:
                value = float(about["fill"])
                self.arguments[about["name"]][...] = int(value) if "int" in TYPE_NAMES[about["dtype"]] else value
        self.arrays.wait()

    def forget_inputs(self) -> None:
        """Has the next upload restore all that calls may have changed."""

    def run(self, calls: int, seed: int) -> dict[str, Any]:
        arrays, loop, repeats = self.arrays, self.loop, repeat(None, calls - 1)
        clock, wait = arrays.clock, arrays.wait
        self.results, self.called = {}, True
        used: dict[str, int] = {}
        gc.disable()
        try:
            thread, process = arrays.thread_clock(), arrays.process_clock()
            start = clock()
            result = loop(repeats, seed)
            launch = clock() - start
            wait()
            elapsed = clock() - start
            self.uncounted_ns += elapsed
            if self.uncounted_ns >= COUNT_THREADS_EVERY_NS and not arrays.on_gpu:
                self.uncounted_ns = 0
                update_process_clock()
                used = {"thread_ns": arrays.thread_clock() - thread, "process_ns": arrays.process_clock() - process}
            self.keep(result)
        finally:
            gc.enable()
        self.launch_ns = launch // calls
        return {"ns": elapsed, "launch_ns": launch, **used}

    def time_on_device(self, calls: int, seed: int) -> dict[str, Any]:
        clock = self.arrays.device_clock
        self.results, results = {}, []
        gc.disable()
        try:
            elapsed, self.misses = clock.time(lambda: results.append(self.loop(repeat(None, calls - 1), seed)), self.launch_ns * calls, self.misses)
        finally:
            gc.enable()
        self.keep(results[0])
        why = clock.why_unheld(self.misses)
        return {"ns": elapsed, "notes": [f"the device's time includes Python's: {why}"] if why else []}

    def leaves_stream_idle(self, seed: int) -> bool:
        """Finds work on another stream that is too short for the host's wait to show it."""
        is_short = self.run(1, seed)["ns"] < SHORT_CALL_NS
        idle = is_short and self.time_on_device(PROBE_CALLS, seed)["ns"] < PROBE_CALLS * SHORTEST_KERNEL_NS
        self.spoil()
        return bool(idle)

    def keep(self, result: Any) -> None:
        values = several(result)
        outputs = [b for b in self.buffers if b.is_output]
        # A reference may also return what the kernel changes in place.
        if not self.is_reference or result is None or len(values) != len(outputs):
            outputs = [b for b in outputs if not b.is_passed]
        if outputs and len(values) != len(outputs):
            raise WrongOutput(f"the call returned {len(values)} values; expected {len(outputs)}: {', '.join(b.name for b in outputs)}")
        self.results = {b: self.fitted(b, self.arrays.adopt(value)) for b, value in zip(outputs, values, strict=False)}
        self.ends_at_return = self.ends() if self.checked else None
        self.checked = False

    def fitted(self, buffer: Buffer, array: Any) -> Any:
        dtype, shape = self.arrays.type_name(array), list(array.shape)
        both_whole = "int" in buffer.dtype and ("int" in dtype or dtype == "bool")
        type_fits = dtype == buffer.dtype or both_whole or self.any_type
        if not type_fits or [size for size in shape if size != 1] != [size for size in buffer.shape if size != 1]:
            raise WrongOutput(f"the call returned {dtype}{shape}; expected {buffer.name} as {buffer.dtype}{buffer.shape}")
        if self.needs_dense and not self.arrays.is_dense(array):
            raise WrongOutput(f"the call returned a view that only reorders the axes; expected {buffer.name} stored row by row")
        return array

    def saved_copies(self) -> list[str]:
        """A view has the right values without the work of storing them. Some ops and shapes allow that, so it is only shown."""
        notes = []
        for output, array in self.results.items():
            if viewed := [b.name for b in self.buffers if not b.is_output and b.holds(array)]:
                notes.append(f"the call returns its input {viewed[0]}, or a view of it, so the time includes no work on the data")
            elif not self.arrays.is_dense(array):
                notes.append(f"{output.name} is not stored row by row, so the time leaves out a copy into that order")
        return notes

    def ends(self) -> list[bytes]:
        return [self.arrays.ends(self.results.get(b, b.array)) for b in self.buffers if b.is_output]

    def spoil(self) -> None:
        """Ruins the latest results before they are freed, so that neither the allocator nor a cache can hand them back."""
        for array in self.results.values():
            if not any(b.holds(array) for b in self.buffers):
                self.arrays.spoil(array)
        self.results, self.checked, self.ends_at_return = {}, True, None

    def upload(self, parts: list[list[int]], seed: int) -> int:
        if any(self.buffers[index].is_output for index, _, _ in parts):
            self.spoil()
        began = self.arrays.clock()
        for index, start, end in parts:
            self.buffers[index].move(start, end, to_device=True)
        self.arrays.wait()
        return self.arrays.clock() - began

    def download(self, parts: list[list[int]]) -> int:
        began = self.arrays.clock()
        for index, start, end in parts:
            buffer = self.buffers[index]
            if buffer in self.results:
                buffer.publish(self.results[buffer], start, end)
            else:
                buffer.move(start, end, to_device=False)
        self.arrays.wait()
        elapsed = self.arrays.clock() - began
        if self.ends_at_return is not None and self.ends_at_return != self.ends():
            raise WrongOutput("still writing after it returned: the output changed once the call was over; wait for every thread before returning")
        return elapsed
