"""One live adaptation: its folder, and the work that a background process does in it."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError
from ferris_bridge.core.config.files import unused_path, write_atomically
from ferris_bridge.runtime.worker import Worker, post, wait_for_release

FOLDER_VARIABLE = "FERRIS_ADAPTATIONS"
FORMAT = 1
_POSTS = 50
THREADS = 2  # one thread gets only what the control loops leave of its own core


class Job:
    """One live adaptation. The folder holds `bag`, then `policy`, and `outcome.json`."""

    def __init__(self, namespace: str = "") -> None:
        root = Path(os.environ.get(FOLDER_VARIABLE) or "adaptations").expanduser().absolute()
        name = f"{datetime.now():%Y-%m-%dT%H-%M-%S}{namespace.rstrip('/').replace('/', '-')}"
        self.folder = unused_path(root / name)
        self.bag = self.folder / "bag"

    def start(self, robot_file: Path, policy: str) -> Worker:
        """The worker gets ready, and begins at its `release`, when the bag is closed.

        It posts each `stage` with the `change` that it has found, and the share that is `done`.
        """
        return Worker(f"{__name__}:work", self.bag, robot_file, policy, self.folder / "policy")


def work(bag: str, robot_file: str, policy: str, folder: str) -> dict[str, Any]:
    # Imported here, so that the adapter's own process does without them.
    from ferris_bridge.adapt.pipeline import adapt, check_adaptable, store
    from ferris_bridge.adapt.search import warm_up
    from ferris_bridge.adapt.twin import describe_change, fit_twin
    from ferris_bridge.core import load_robot
    from ferris_bridge.importers import open_policy
    from ferris_bridge.logs.reading import read_log
    from ferris_bridge.logs.recorder.setup_files import read_recording
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.sim.physics import available_cores
    from ferris_bridge.tasks.stored import policy_task

    model = RobotModel(load_robot(robot_file))
    running = open_policy(policy or None, model.robot)
    check_adaptable(running)
    task = policy_task(running, model)
    warm_up(task, running)
    wait_for_release()
    recording = read_recording(Path(bag))
    if recording and (safety := recording.robot().safety) != model.robot.safety:
        # It has the limits that parameters have set. A new model would need new kernels.
        model.robot = replace(model.robot, safety=safety)
        task = policy_task(running, model)
    twin = fit_twin(model, read_log(bag, model.robot))
    change = describe_change(model, twin.fit)
    done = 0.0
    posted = ("", 0)

    def report(stage: str, share: float) -> None:
        nonlocal done, posted
        done += share
        if posted != (posted := (stage, int(done * _POSTS))):
            post(stage=stage, change=change, done=done)

    threads = min(THREADS, available_cores())
    adaptation = adapt(
        model, running, twin, task=task, threads=threads, hurried=True, report=report
    )
    return store(adaptation, model, Path(folder), {"recording": bag, "from": str(running.origin)})


def write_outcome(folder: Path, entry: dict[str, Any]) -> None:
    """A full disk must not end a probation, so a failure passes."""
    with suppress(InputError):
        text = json.dumps({"format": FORMAT, **entry}, indent=1) + "\n"
        write_atomically(folder / "outcome.json", text.encode())
