"""Python functions of scalars, compiled to run on batches, and their derivatives."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from ferris_bridge.core import Array
from ferris_bridge.diffsim import codegen, jit, tracing
from ferris_bridge.diffsim.codegen import LANES
from ferris_bridge.diffsim.traced_numpy import blaming_users_code
from ferris_bridge.diffsim.tracing import Graph, Tensor
from ferris_bridge.sim.physics import available_cores

_ALIGNMENT = 64
_CALLS_PER_THREAD = 200  # on one vector of robots each; for less, waking a thread does not pay
_PIECES_PER_THREAD = 4  # so that a core that is held up leaves its work to the others

# For each vector of robots from one offset to another, makes every call of a table.
_RUNNER = """
define void @run(ptr %table, ptr %last, i64 %from, i64 %to, i64 %by, i64 %stride, ptr %scratch) {
entry:
  br label %robots
robots:
  %offset = phi i64 [%from, %entry], [%next, %done]
  br label %calls
calls:
  %call = phi ptr [%table, %robots], [%following, %calls]
  %kernel = load ptr, ptr %call
  %second = getelementptr ptr, ptr %call, i64 1
  %arrays = load ptr, ptr %second
  call void %kernel(ptr %arrays, i64 %offset, i64 %stride, ptr %scratch)
  %following = getelementptr ptr, ptr %call, i64 2
  %more_calls = icmp ult ptr %following, %last
  br i1 %more_calls, label %calls, label %done
done:
  %next = add i64 %offset, %by
  %more_robots = icmp ult i64 %next, %to
  br i1 %more_robots, label %robots, label %exit
exit:
  ret void
}"""
_RUN = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * 7)


def padded(count: int) -> int:
    """The least number of robots that kernels can run and that holds `count`."""
    return -(-count // LANES) * LANES


def _lanes(count: int, dtype: np.dtype) -> int:
    """The robots in the CPU's widest vector, if `count` fills those. The results are the same."""
    widest = max(jit.widest_vector_bytes() // dtype.itemsize, LANES)
    return widest if count % widest == 0 else LANES


def zeros(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Aligned, so that no vector straddles two cache lines."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _ALIGNMENT, np.uint8)
    return raw[-raw.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)


class Kernel:
    """A function from named arrays to named arrays, each (rows, robots)."""

    def __init__(
        self,
        graph: Graph,
        inputs: Mapping[str, Tensor],
        outputs: Mapping[str, Tensor],
        dtype: DTypeLike,
        accumulate: bool = False,
    ) -> None:
        self._graph = graph
        self._inputs = inputs
        self._outputs = outputs
        self.dtype = np.dtype(dtype)
        self._accumulate = accumulate
        self.rows = {name: len(rows) for name, rows in (*inputs.items(), *outputs.items())}
        self._compiled: dict[int, tuple[int, Array, int]] = {}

    @staticmethod
    def trace(
        function: Callable[..., Mapping[str, Tensor]],
        rows: Mapping[str, int],
        dtype: DTypeLike = np.float32,
    ) -> "Kernel":
        """`function` is called once, with a vector of symbols for each name in `rows`.

        An error in a user's code becomes an `InputError` with the file and the line.
        """
        graph = Graph()
        inputs = {name: graph.inputs(name, size) for name, size in rows.items()}
        with blaming_users_code():
            results = function(**inputs)
        outputs = {name: np.ravel(value) for name, value in results.items()}
        return Kernel(graph, inputs, outputs, dtype)

    def adjoint(self, of: Sequence[str], by: Sequence[str], accumulate: bool = True) -> "Kernel":
        """The kernel that carries a gradient back from the outputs `of` to the inputs `by`.

        It takes this one's inputs and `d_NAME` for each of `of`, and adds to `d_NAME` for each
        of `by`, or without `accumulate` writes it.
        """
        seeds = {f"d_{name}": self._graph.inputs(f"d_{name}", self.rows[name]) for name in of}
        found = tracing.adjoints(
            self._graph,
            [value for name in of for value in self._outputs[name]],
            [seed for rows in seeds.values() for seed in rows],
            [symbol for name in by for symbol in self._inputs[name]],
        )
        ends = pairwise(np.cumsum([0, *(self.rows[name] for name in by)]))
        outputs = {f"d_{name}": found[a:b] for name, (a, b) in zip(by, ends, strict=True)}
        return Kernel(self._graph, {**self._inputs, **seeds}, outputs, self.dtype, accumulate)

    def source(self, lanes: int = LANES) -> codegen.Source:
        return codegen.generate(
            self._graph, self._inputs, self._outputs, self.dtype, self._accumulate, lanes
        )

    def _compile(self, lanes: int) -> tuple[int, Array, int]:
        """The code's address, its constants, and how many slots of scratch it needs."""
        if lanes not in self._compiled:
            source = self.source(lanes)
            address = jit.function_address(source.text, "kernel")
            self._compiled[lanes] = address, np.array(source.constants, self.dtype), source.slots
        return self._compiled[lanes]

    def bind(self, **arrays: Array) -> "Call":
        """An array's last axis is the robots, and the others together are the rows.

        An output may be the array of an input. Arrays that the kernel has no name for are ignored.
        """
        ordered = [arrays[name] for name in self.rows]
        count = ordered[0].shape[-1]
        for (name, rows), array in zip(self.rows.items(), ordered, strict=True):
            fits = array.size == rows * count and array.shape[-1] == count == padded(count) > 0
            if not (fits and array.dtype == self.dtype and array.flags.c_contiguous):
                raise ValueError(
                    f"{name}: expected contiguous {self.dtype} of shape ({rows}, {padded(count)}), "
                    f"found {array.dtype} of shape {array.shape}"
                )
        address, constants, slots = self._compile(_lanes(count, self.dtype))
        addresses = np.array([array.ctypes.data for array in (constants, *ordered)], np.uint64)
        return Call(self, address, addresses, ordered, slots)

    def __call__(self, **inputs: Array) -> dict[str, Array]:
        """Runs once, for any number of robots. `bind` and `Program` are faster in a loop."""
        count = next(iter(inputs.values())).shape[-1]
        arrays = {n: zeros(rows, padded(count), dtype=self.dtype) for n, rows in self.rows.items()}
        for name in self._inputs:
            arrays[name][:, :count] = inputs[name].reshape(-1, count)
        Program([self.bind(**arrays)]).run()
        return {name: arrays[name][:, :count] for name in self._outputs}


@dataclass(frozen=True)
class Call:
    """A kernel with the arrays that it reads and writes."""

    kernel: Kernel
    address: int
    addresses: Array
    arrays: list[Array]
    slots: int


class Program:
    """Calls that run in order, without Python between them. The threads share out the robots.

    A robot's results depend neither on `threads` (0 is all cores) nor on the other robots.
    """

    def __init__(self, calls: Sequence[Call], threads: int = 1) -> None:
        self._calls = list(calls)
        first = calls[0].arrays[0]
        count = first.shape[-1]
        itemsize = first.itemsize
        if any((c.arrays[0].shape[-1], c.kernel.dtype) != (count, first.dtype) for c in calls):
            raise ValueError("the calls of a program must have the same robots and precision")
        self._table = np.array([(c.address, c.addresses.ctypes.data) for c in calls], np.uint64)
        self._run = _RUN(jit.function_address(_RUNNER, "run"))
        lanes = _lanes(count, first.dtype)
        worthwhile = max(count // lanes * len(calls) // _CALLS_PER_THREAD, 1)
        lines = -(-count * itemsize // _ALIGNMENT)  # threads part at whole cache lines
        threads = min(threads or available_cores(), worthwhile, lines)
        pieces = 1 if threads == 1 else min(threads * _PIECES_PER_THREAD, lines)
        ends = np.minimum(np.arange(pieces + 1) * lines // pieces * _ALIGNMENT, count * itemsize)
        table = self._table.ctypes.data, self._table.ctypes.data + self._table.nbytes
        self._pieces = [
            (*table, start, stop, lanes * itemsize, count * itemsize)
            for start, stop in pairwise(ends.tolist())
        ]
        slots = max(call.slots for call in calls)
        self._scratch = [zeros(slots, lanes, dtype=first.dtype) for _ in range(threads)]
        self._scratch_addresses = [scratch.ctypes.data for scratch in self._scratch]

    def run(self) -> None:
        own, *others = self._scratch_addresses
        if not others:
            self._run(*self._pieces[0], own)
            return
        pieces = iter(self._pieces)

        def work(scratch: int) -> None:
            for piece in pieces:
                self._run(*piece, scratch)

        with ThreadPoolExecutor(len(others)) as pool:
            for scratch in others:
                pool.submit(work, scratch)
            work(own)
