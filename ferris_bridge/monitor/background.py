"""Simulates a baseline in a process of its own, which takes only the CPU that is left over."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from typing import TYPE_CHECKING

from ferris_bridge.core.errors import InputError

if TYPE_CHECKING:
    from ferris_bridge.monitor.baseline import Baseline


class Simulation:
    def __init__(self, robot: str, policy: str) -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, robot, policy, str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.DEVNULL,
        )
        with contextlib.suppress(AttributeError, OSError):
            os.setpriority(os.PRIO_PROCESS, self._process.pid, 19)
            os.sched_setscheduler(self._process.pid, os.SCHED_IDLE, os.sched_param(0))

    def result(self) -> "Baseline | None":
        """None while it runs; an `InputError` if it has failed."""
        from ferris_bridge.monitor.baseline import Baseline

        if (status := self._process.poll()) is None:
            return None
        self._output.seek(0)
        try:
            answer = json.loads(self._output.read().splitlines()[-1])
        except (IndexError, ValueError):
            answer = f"its simulation ended with status {status}; try `ferris baseline`"
        if isinstance(answer, str):
            raise InputError(answer)
        return Baseline.parse(answer)

    def close(self) -> None:
        """Does not wait: on a busy machine, even dying takes such a process long."""
        self._process.kill()
        self._output.close()


def _main(robot_file: str, policy: str, parent: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    from ferris_bridge.core.robot import load_robot
    from ferris_bridge.importers import open_policy
    from ferris_bridge.monitor.baseline import write_baseline
    from ferris_bridge.monitor.store import Store

    def leave_with_parent(_: float) -> None:
        if os.getppid() != int(parent):
            sys.exit(1)

    try:
        robot = load_robot(robot_file)
        store = Store(robot, open_policy(policy or None, robot))
        baseline = store.simulate(leave_with_parent)
    except InputError as error:
        print(json.dumps(str(error)))
        return
    with contextlib.suppress(InputError):  # a cache that is read-only costs time, and no more
        write_baseline(store.cached, baseline)
    print(baseline.model_dump_json())


if __name__ == "__main__":
    _main(*sys.argv[1:])
