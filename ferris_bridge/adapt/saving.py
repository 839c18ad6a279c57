"""Saves a policy as the operator has tuned it."""

import os
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ferris_bridge.check.golden import record_samples
from ferris_bridge.core import InputError, Robot
from ferris_bridge.core.config.files import new_folder, unused_path
from ferris_bridge.core.policy import PolicySource, TuningLayout
from ferris_bridge.core.policy.tuning import AS_TRAINED, Scales, scaled_contract
from ferris_bridge.importers import write_policy
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.stored import copy_stored_task

FOLDER_VARIABLE = "FERRIS_TUNED"


def save_tuned(
    robot: Robot, name: str, source: PolicySource, scales: Scales, tuning: list[float] | None
) -> Path:
    """Returns the new policy folder. `tuning` is the adapter's, if one is in force."""
    contract = source.contract
    layout = TuningLayout(source.contract, robot)
    if tuning is not None and not np.array_equal(tuning, layout.stored()):
        contract = layout.contract_with(layout.rounded(np.array(tuning)))
    elif scales == AS_TRAINED:
        raise InputError(f"{name} runs as it was started, so there is nothing to save")
    root = Path(os.environ.get(FOLDER_VARIABLE) or "tuned_policies").expanduser().absolute()
    folder = unused_path(root / f"{robot.name}-{name}-{datetime.now():%Y-%m-%dT%H-%M-%S}")
    with new_folder(folder) as scratch:
        write_policy(replace(source, contract=scaled_contract(contract, scales)), scratch)
        copy_stored_task(source, scratch)
        record_samples(scratch, RobotModel(robot))
    return folder
