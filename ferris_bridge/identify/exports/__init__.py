"""A fitted world for other simulators: as MJCF, and as settings for Isaac Lab and mjlab."""

from pathlib import Path

import numpy as np

from ferris_bridge.core import Gains, World
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.world import RESIDUAL_KEYS
from ferris_bridge.identify.exports.mjcf import fitted_mjcf
from ferris_bridge.identify.exports.trainers import TRAINERS, trainer_settings
from ferris_bridge.sim.model import RobotModel

MOTORS_FILE, SERVOS_FILE = "robot.xml", "robot_servos.xml"


def write_exports(
    folder: Path, model: RobotModel, world: World, ranges: World, gains: Gains
) -> list[str]:
    """Returns notes on what they leave out."""
    values = world.draw(model.nominal, np.random.default_rng(0), 1)
    texts = {
        MOTORS_FILE: fitted_mjcf(model, values),
        SERVOS_FILE: fitted_mjcf(model, values, gains),
        **{f"{t}_settings.py": trainer_settings(t, model, values, ranges, gains) for t in TRAINERS},
    }
    for name, text in texts.items():
        write_atomically(folder / name, text.encode())
    learned = {
        "the actuator network": world.actuator_net,
        "the learned residual": any(values[key].any() for key in RESIDUAL_KEYS),
    }
    return [
        f"{what} is not in the MJCF or the trainers' settings, but their values were fitted with "
        "it; for those files, identify again without it"
        for what, used in learned.items()
        if used
    ]
