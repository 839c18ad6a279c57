"""Starts nodes as forks of `nodes/template.py`, which become children of this process."""

import ctypes
import json
import math
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ferris_bridge.core.config.files import has_read_users_text
from ferris_bridge.runtime.child import module_command

_PR_SET_CHILD_SUBREAPER = 36
_POLL_S = 0.01


class ForkedNode:
    """A child that this process has adopted, with the methods of a `Popen`."""

    def __init__(self, pid: int, args: list[str]) -> None:
        self.pid = pid
        self.args = args
        """The command that would start it by itself."""
        self.returncode: int | None = None

    def poll(self) -> int | None:
        if self.returncode is None:
            try:
                pid, status = os.waitpid(self.pid, os.WNOHANG)
            except ChildProcessError:  # somebody else has waited for it
                pid, status = self.pid, 0
            self.returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self.returncode

    def wait(self, timeout: float = math.inf) -> int:
        deadline = time.monotonic() + timeout
        while (status := self.poll()) is None:
            if time.monotonic() >= deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(_POLL_S)
        return status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


NodeProcess = ForkedNode | subprocess.Popen[Any]


def fork_nodes(
    commands: Mapping[str, list[str]], start: Callable[..., subprocess.Popen[Any]]
) -> Iterator[tuple[str, NodeProcess]]:
    """Each node's name and process. `start` is `Popen`, with the nodes' environment and output.

    A node that the template did not come to fork has ended as the template did.
    """
    with _adopting_orphans() as adopts:
        if not adopts:
            yield from ((name, start(command)) for name, command in commands.items())
            return
        ours, theirs = os.pipe()
        with open(ours) as pipe:
            with open(theirs, "wb"):
                arguments = theirs, json.dumps(commands), int(has_read_users_text())
                own = module_command("ferris_bridge.nodes.template", *arguments)
                template = start(own, pass_fds=[theirs])
            try:
                pids = dict(map(str.split, pipe))
            except BaseException:
                template.kill()
                raise
            finally:
                template.wait()
    for name, command in commands.items():
        yield name, ForkedNode(int(pids[name]), command) if name in pids else template


@contextmanager
def _adopting_orphans() -> Iterator[bool]:
    """Gives whether the system allows it. An emulator of another CPU may not."""
    prctl = ctypes.CDLL(None).prctl
    try:
        yield prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) == 0
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))
