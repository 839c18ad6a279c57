"""Copies of this process, for work whose Python would hold the interpreter's lock in threads."""

import mmap
import multiprocessing
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import numpy as np

from ferris_bridge.core import Array

Result = TypeVar("Result")
_CONTEXT = multiprocessing.get_context("fork")


def shared_zeros(*shape: int) -> Array:
    """A float32 array that stays the same memory in the forks that are made after it."""
    return np.frombuffer(mmap.mmap(-1, 4 * int(np.prod(shape))), np.float32).reshape(shape)


class Fork:
    """A process that answers each request with `serve(request)`, in order."""

    def __init__(self, serve: Callable[[Any], object], siblings: Sequence["Fork"]) -> None:
        self.pipe, theirs = _CONTEXT.Pipe()
        ours = [self.pipe, *(sibling.pipe for sibling in siblings)]
        self._process = _CONTEXT.Process(target=_serve, args=(serve, theirs, ours), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, request: object) -> None:
        with suppress(ConnectionError):  # `answer` says what has become of it
            self.pipe.send(request)

    def answer(self) -> Any:
        """Waits for the oldest one, and raises what `serve` raised."""
        try:
            result, failure = self.pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            raise ChildProcessError(
                f"a worker process ended with status {self._process.exitcode}; "
                "if memory ran out, give fewer --threads"
            ) from None
        if failure:
            error, trace = failure
            raise error from ChildProcessError(trace)
        return result

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _serve(serve: Callable[[Any], object], pipe: Connection, parents: list[Connection]) -> None:
    """Until the parent's end of the pipe closes, which it also does if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    for end in parents:
        end.close()
    with suppress(EOFError, ConnectionError):
        while True:
            request = pipe.recv()
            answer: tuple[object, object]
            try:
                answer = serve(request), None
            except Exception as error:
                answer = None, (error, traceback.format_exc())
            pipe.send(answer)


@contextmanager
def forked(serve: Callable[[Any], object], count: int) -> Iterator[list[Fork]]:
    forks: list[Fork] = []
    try:
        for _ in range(count):
            forks.append(Fork(serve, forks))
        yield forks
    finally:
        for fork in forks:
            fork.end()


def run_side_by_side(
    jobs: Sequence[Callable[[], Result]], processes: int, on_done: Callable[[int], None]
) -> list[Result]:
    """The jobs' results. They begin in order, and `on_done` is given the index of each."""
    results: dict[int, Result] = {}
    if processes == 1:
        for index, job in enumerate(jobs):
            results[index] = job()
            on_done(index)
        return list(results.values())
    waiting = iter(range(len(jobs)))
    with forked(lambda index: (index, jobs[index]()), min(processes, len(jobs))) as forks:
        by_pipe: dict[object, Fork] = {fork.pipe: fork for fork in forks}
        for fork in forks:
            fork.ask(next(waiting))
        while len(results) < len(jobs):
            fork = by_pipe[wait([fork.pipe for fork in forks])[0]]
            index, results[index] = fork.answer()
            on_done(index)
            if (following := next(waiting, None)) is not None:
                fork.ask(following)
    return [results[index] for index in range(len(jobs))]
