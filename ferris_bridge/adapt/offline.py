"""Adaptation to a recording that is on disk."""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.adapt.pipeline import Report, adapt, store
from ferris_bridge.adapt.twin import Twin, fit_twin, part_of
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import check_new_folder
from ferris_bridge.core.policy import Policy, PolicySource
from ferris_bridge.identify.world_files import training_ranges
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.bag import Bag, is_bag
from ferris_bridge.logs.reading import read_log
from ferris_bridge.logs.setup_files import choose_robot
from ferris_bridge.logs.triggers import read_changes
from ferris_bridge.sim.model import RobotModel

_TRAINING_SHARE = 0.9
_OTHER_RANGES = (
    0.3  # of the default ones, for what the fit leaves open; fine-tuning rehearses those
)


def adapt_recording(
    path: Path,
    folder: Path,
    robot_name: str | None = None,
    policy: str | None = None,
    *,
    since_s: float | None = None,
    reading: Mapping[str, Any] | None = None,
    finetune_minutes: float | None = None,
    seed: int = 0,
    threads: int = 0,
    report: Report = lambda stage, share: None,
) -> dict[str, Any]:
    """The evidence, which is also in `folder`. `reading` has options for `read_log`."""
    check_new_folder(folder)
    bag = Bag(path) if is_bag(path) else None
    recording = bag.recording if bag else None
    robot = choose_robot(robot_name, recording, path)
    running = open_policy(policy or (recording.policy if recording else None), robot)
    Policy(running, robot)
    model = RobotModel(robot)
    if finetune_minutes:
        from ferris_bridge.train.recover import require_student

        require_student(model, running)
    log = read_log(path, robot, **(reading or {}))
    if since_s is None:
        since_s = max((c.at_s for c in read_changes(bag)), default=0.0) if bag else 0.0
    if since_s >= (end_s := log.need("position").time[-1]):
        raise InputError(f"--since: {path} ends at {end_s:.1f} s")
    twin = fit_twin(model, part_of(log, since_s, np.inf))
    inputs = repr((twin.fit.parameters, running.contract, finetune_minutes, seed)).encode()
    digest = hashlib.sha256(running.network.read_bytes() + inputs).hexdigest()[:12]
    trained = folder.absolute().with_name(f".{folder.name}.{digest}.finetuned")

    def finetuned(twin: Twin) -> PolicySource:
        from ferris_bridge.train.finetune import finetune

        if not trained.exists():  # else a run was cut off while it tested this one
            finetune(
                model, running, training_ranges(twin.fit, model, _OTHER_RANGES), trained,
                minutes=finetune_minutes or 0.0, seed=seed, threads=threads,
                on_progress=lambda share: report("training", share * _TRAINING_SHARE),
            )  # fmt: skip
        return open_policy(trained, robot)

    propose = finetuned if finetune_minutes else None
    adaptation = adapt(
        model, running, twin, seed=seed, threads=threads, report=report, propose=propose
    )
    facts = {
        "recording": str(path.absolute()),
        "since_s": round(since_s, 2),
        "from": str(running.origin),
    }
    result = store(
        adaptation, model, folder, facts | {"seed": seed, "finetune_minutes": finetune_minutes}
    )
    shutil.rmtree(trained, ignore_errors=True)
    return result
