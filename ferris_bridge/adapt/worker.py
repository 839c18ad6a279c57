"""The adapter's heavy work, in a process of its own at the lowest priority.

It prints a line of JSON for each stage, and last the result or an `error`.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from ferris_bridge.core.errors import InputError
from ferris_bridge.nodes.process import follow_parent

WITHIN_S = 150.0  # with the recording before it and some reserve, three minutes
THREADS = 2  # one thread gets only what the control loops leave of its own core


def _say(**entry: Any) -> None:
    print(json.dumps(entry), flush=True)


def work(bag: Path, robot_file: str, policy: str, folder: Path) -> dict[str, Any]:
    deadline = time.monotonic() + WITHIN_S
    from ferris_bridge.adapt.pipeline import adapt, store
    from ferris_bridge.adapt.twin import describe_change, fit_twin
    from ferris_bridge.core.robot import load_robot
    from ferris_bridge.importers import open_policy
    from ferris_bridge.logs.reading import read_log
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.sim.physics import available_cores

    model = RobotModel(load_robot(robot_file))
    running = open_policy(policy or None, model.robot)
    threads = min(THREADS, available_cores())
    twin = fit_twin(model, read_log(bag, model.robot))
    change = describe_change(model, twin.fit)
    adaptation = adapt(
        model, running, twin, threads=threads, within_s=deadline - time.monotonic(),
        report=lambda stage, share: _say(stage=stage, change=change),
    )  # fmt: skip
    return store(adaptation, model, folder, {"recording": str(bag), "from": str(running.origin)})


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the adapter ends this process
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    follow_parent()
    os.nice(19)
    bag, robot_file, policy, folder = sys.argv[1:]
    try:
        _say(result=work(Path(bag), robot_file, policy, Path(folder)))
    except InputError as error:
        _say(error=str(error))


if __name__ == "__main__":
    main()
