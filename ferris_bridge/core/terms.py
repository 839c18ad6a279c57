"""The terms that an observation can be made of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.schema import NonNegative, Positive, Section
from ferris_bridge.core.signals import Sensors


@dataclass
class TermInputs:
    """What a term may read. Joint arrays are in the policy's order, each (robots, joints)."""

    sensors: Sensors
    position: Array
    velocity: Array
    default_pose: Array
    command: Array
    last_action: Array
    time_s: Array
    """Since the hand-over, (robots, 1); zero at the first step."""


@dataclass(frozen=True)
class TermKind:
    """A function of the inputs and of validated `params`, giving (robots, width)."""

    compute: Callable[..., Array]
    params: type[Section] = Section


class GaitClock(Section):
    period_s: Positive
    zero_below: NonNegative = 0.0
    """The clock reads (0, 0) while the command's norm is under this."""


def _gait_clock(inputs: TermInputs, params: GaitClock) -> Array:
    angle = 2 * np.pi * inputs.time_s / params.period_s
    moving = np.linalg.norm(inputs.command, axis=-1, keepdims=True) >= params.zero_below
    return np.concatenate([np.sin(angle), np.cos(angle)], -1) * moving


TERMS = {
    "angular_velocity": TermKind(lambda x, _: x.sensors.angular_velocity),
    "gravity": TermKind(lambda x, _: rotations.gravity_direction(x.sensors.orientation)),
    "command": TermKind(lambda x, _: x.command),
    "joint_offset": TermKind(lambda x, _: x.position - x.default_pose),
    "joint_position": TermKind(lambda x, _: x.position),
    "joint_velocity": TermKind(lambda x, _: x.velocity),
    "last_action": TermKind(lambda x, _: x.last_action),
    "gait_clock": TermKind(_gait_clock, GaitClock),
}


def find_term(name: str) -> TermKind:
    if name not in TERMS:
        raise InputError(f"no such term {name!r}; {suggest(name, TERMS)}")
    return TERMS[name]
