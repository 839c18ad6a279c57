"""Runs a function in a process of its own, at the lowest priority, and collects its messages."""

import json
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from ferris_bridge.core import InputError
from ferris_bridge.runtime.child import module_command
from ferris_bridge.runtime.process import PARENT_VARIABLE, follow_parent


class Worker:
    """`function` is `module:name`. It is given `arguments` as text, and ends with its parent.

    Its last message is {"result": what it returned} or {"error": why not}. With `idle` it gets
    only the CPU that nothing else wants.
    """

    def __init__(self, function: str, *arguments: object, idle: bool = False) -> None:
        self._process = process = subprocess.Popen(
            module_command(__name__, function, *arguments),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {PARENT_VARIABLE: str(os.getpid())},
        )
        assert process.stdout
        self._output, self._unread = process.stdout, b""
        os.set_blocking(self._output.fileno(), False)
        with suppress(AttributeError, OSError):
            os.setpriority(os.PRIO_PROCESS, process.pid, 19)
            if idle:
                os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))

    def release(self) -> None:
        """Ends the worker's `wait_for_release`."""
        assert self._process.stdin
        self._process.stdin.close()

    def messages(self) -> list[dict[str, Any]]:
        """Those since the last call. It does not wait."""
        if self._output.closed:
            return []
        status = self._process.poll()
        *lines, self._unread = (self._unread + (self._output.read() or b"")).split(b"\n")
        messages = [json.loads(line) for line in lines if line.startswith(b"{")]
        finished = any("result" in message or "error" in message for message in messages)
        if status is not None and not finished:
            messages.append({"error": f"the worker ended with status {status}"})
        if status is not None or finished:
            self.stop()
        return messages

    def stop(self) -> None:
        """Does not wait: on a busy machine, even dying takes such a process long."""
        self._process.kill()
        self.release()
        self._output.close()
        threading.Thread(target=self._process.wait, daemon=True).start()


def post(**message: Any) -> None:
    """From within a worker, to its parent."""
    print(json.dumps(message), flush=True)


def wait_for_release() -> None:
    """From within a worker that got ready ahead of its input."""
    sys.stdin.read()


def _main(function: str, *arguments: str) -> None:
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP:
        signal.signal(number, signal.SIG_IGN)  # the parent ends this process
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    follow_parent()
    try:
        post(result=pkgutil.resolve_name(function)(*arguments))
    except InputError as error:
        post(error=str(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
