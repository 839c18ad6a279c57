"""What the search by gradient adds to a task's own costs: the rows of the acceptance test.

A fall has no gradient, so leaning, sinking and nearing a hard stop stand for it.
"""

import numpy as np

from ferris_bridge.core.metrics import combined_error, velocity_errors
from ferris_bridge.diffsim.tracing import Scalar, Tensor
from ferris_bridge.tasks.costs import effort
from ferris_bridge.tasks.state import StepState
from ferris_bridge.tasks.task import Task

_KNEE = 0.015  # an error costs in proportion above this, and as its square below
_LEANING = 0.97  # the cosine of the tilt
_SINKING = 0.15  # of the standing height, above the task's termination
_STOP_RAD = 0.05
_AT_STOP = 0.3


def _ramp(excess: Tensor, width: float) -> Tensor:
    """Zero below zero. Its slope then grows to 1 over `width`."""
    within = np.clip(excess, 0.0, width)
    return within**2 / (2 * width) + np.maximum(excess - width, 0.0)


def tracking(error: Tensor) -> Scalar:
    """The tracking error of a velocity less its command, rounded off near zero."""
    return combined_error(*(np.sqrt(each**2 + _KNEE**2) for each in velocity_errors(error)))


def falling(task: Task, state: StepState) -> Scalar:
    limits = state.robot.limits
    assert task.definition.termination
    low = task.definition.termination.height_share + _SINKING
    leaning = _ramp(_LEANING - state.ground_normal[2], 0.05)
    sinking = _ramp(low - state.height / state.model.stand_height, 0.2)
    beyond = np.maximum(limits.lower - state.joint_position, state.joint_position - limits.upper)
    return leaning + sinking + _AT_STOP * np.sum(_ramp(beyond + _STOP_RAD, _STOP_RAD))


def load(state: StepState) -> Scalar:
    return effort(state) / len(state.robot.joints)
