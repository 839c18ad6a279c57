"""The cost that keeps limbs apart, since in the smooth engine they pass through each other."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ferris_bridge.core import Indices
from ferris_bridge.core.capsules import gap
from ferris_bridge.diffsim.tracing import Scalar, stop_gradient, traced
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.poses import Poses
from ferris_bridge.sim.shapes import Shapes, shapes_of
from ferris_bridge.tasks.state import StepState

CLEARANCE = 0.026
"""As a share of the standing height: 2 cm for a G1."""
_NEAR_STANDING_RAD = 0.5
_POSES = 200


def crowding(state: StepState, shapes: Shapes, pairs: Indices, room: float = CLEARANCE) -> Scalar:
    """The sum of the squares of what these pairs lack of `room`, in standing heights."""
    placed = {
        place: shapes.capsules.take(place).moved(
            *map(traced, state.snapshot.body_pose(int(shapes.bodies[place])))
        )
        for place in np.unique(pairs)
    }
    gaps = traced([gap(placed[first], placed[second], stop_gradient) for first, second in pairs])
    return np.sum(np.maximum(room - gaps / state.model.stand_height, 0.0) ** 2)


def clearance(state: StepState) -> Scalar:
    """Of the shapes that can come near each other while the robot walks."""
    return crowding(state, shapes_of(state.model), near_standing(state.model))


@lru_cache(maxsize=4)
def near_standing(model: RobotModel) -> Indices:
    robot = model.robot
    spread = np.random.default_rng(0).uniform(-1, 1, (_POSES, len(robot.joints)))
    angles = (robot.stand_pose + _NEAR_STANDING_RAD * spread).clip(
        robot.limits.lower, robot.limits.upper
    )
    poses = replace(Poses.standing(model)[[0] * _POSES], joint_position=angles)
    return shapes_of(model).near_pairs(poses.capsules, CLEARANCE * model.stand_height / 2)
