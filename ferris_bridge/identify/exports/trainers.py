"""Actuator settings and randomisation ranges, as a Python module for a trainer's task to import."""

from importlib.resources import files
from pprint import pformat
from typing import Any

import numpy as np

from ferris_bridge import __version__
from ferris_bridge.core import Array, Gains, Values, World
from ferris_bridge.sim.model import RobotModel

TRAINERS = "isaaclab", "mjlab"
_NUMBERS = "# NUMBERS\n"


def trainer_settings(
    trainer: str, model: RobotModel, values: Values, ranges: World, gains: Gains
) -> str:
    """The trainer's template, with the numbers in it."""
    tables = _tables(model, values, ranges, gains)
    lines = [
        f"{name} = {pformat(table, width=90, sort_dicts=False)}\n" for name, table in tables.items()
    ]
    template = files(__package__).joinpath(f"{trainer}.py.in").read_text(encoding="utf-8")
    return template.replace(_NUMBERS, f"# Written by ferris {__version__}.\n{''.join(lines)}")


def _tables(model: RobotModel, values: Values, ranges: World, gains: Gains) -> dict[str, Any]:
    """Neither trainer has a motor's strength, so it scales the gains and the torque limit."""

    def bounds(key: str) -> Array:
        """(elements, 2). What has no range has its value."""
        given = ranges.ranges.get(key)
        ends = np.array([given.low, given.high]).T if given else np.nan
        return np.where(np.isnan(ends), values[key].T, ends) * np.ones(2)

    strength = values["motor_strength"][0]
    relative = bounds("motor_strength") / strength[:, None]
    by_joint = {
        "kp": gains.kp,
        "kd": gains.kd,
        "kp_factor": values["kp_scale"][0] * strength,
        "kd_factor": values["kd_scale"][0] * strength,
        "torque_limit": model.robot.limits.torque * strength,
        "armature": values["armature"][0],
        "friction": values["joint_friction_nm"][0],
        "damping": values["joint_damping"][0],
        "armature_range": bounds("armature"),
        "friction_range": bounds("joint_friction_nm"),
        "damping_range": bounds("joint_damping"),
        "encoder_offset_range": bounds("encoder_offset_rad"),
        "strength_scale_range": relative,
        "kp_scale_range": _together(bounds("kp_scale") / values["kp_scale"].T, relative),
        "kd_scale_range": _together(
            bounds("kd_scale") / np.maximum(values["kd_scale"].T, 0.01), relative
        ),
    }
    return {
        "JOINTS": {
            joint: {name: _plain(column[index]) for name, column in by_joint.items()}
            for index, joint in enumerate(model.robot.joints)
        },
        "BASE": model.base,
        "DELAY_RANGE_MS": _plain((bounds("action_delay_ms") + bounds("sensor_delay_ms"))[0]),
        "PAYLOAD_RANGE_KG": _plain(bounds("payload_kg")[0]),
        "COM_RANGE_M": tuple(map(_plain, _base_centre(model, values, bounds("com_offset_m")))),
        "GROUND_FRICTION_RANGE": _plain(bounds("friction")[0]),
    }


def _together(first: Array, second: Array) -> Array:
    """Of a product of two independent factors around 1, with the spread that it really has."""
    return np.maximum(1 + np.array([-1, 1]) * np.hypot(first - 1, second - 1), 0.1)


def _base_centre(model: RobotModel, values: Values, offsets: Array) -> Array:
    """How far the base's centre of mass moves, once the payload is a part of the base."""
    base = model.model.body(model.base)
    payload = values["payload_kg"][0, 0]
    moment = payload * (values["payload_position_m"][0] - base.ipos)
    return (offsets * base.mass + moment[:, None]) / (base.mass + payload)


def _plain(value: Array) -> float | tuple[float, ...]:
    numbers = tuple(float(f"{number:.5g}") for number in np.atleast_1d(value))
    return numbers if np.ndim(value) else numbers[0]
