"""A robot's left-right symmetry, found from its model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Indices, InputError
from ferris_bridge.sim.model import RobotModel

_FLIP_Y = np.array([1.0, -1.0, 1.0])
_TOLERANCE_M = 0.02


@dataclass(frozen=True)
class Mirror:
    """The mirror image of a vector x is x[order] * sign."""

    order: Indices
    sign: Array

    @staticmethod
    def of_signs(*sign: float) -> "Mirror":
        return Mirror(np.arange(len(sign)), np.array(sign, float))

    @staticmethod
    def join(parts: Iterable["Mirror"]) -> "Mirror":
        orders: list[Indices] = []
        signs: list[Array] = []
        for part in parts:
            orders.append(part.order + sum(map(len, orders)))
            signs.append(part.sign)
        return Mirror(np.concatenate(orders), np.concatenate(signs))

    def halves(self) -> tuple[Array, Array]:
        """Orthonormal rows that span what the mirror keeps, and rows for what it negates."""
        unit = np.eye(len(self.order))
        firsts = np.arange(len(unit)) <= self.order
        bases = []
        for sign in 1, -1:
            rows = (unit + sign * self.sign[:, None] * unit[self.order])[firsts]
            rows = rows[rows.any(1)]
            bases.append(rows / np.linalg.norm(rows, axis=1, keepdims=True))
        return bases[0], bases[1]


class Symmetry:
    """The mirror of each observation term, and the feet's places in a gait."""

    def __init__(self, model: RobotModel) -> None:
        robot = model.robot
        if len(model.feet) not in (2, 4):
            raise InputError(
                f"{robot.path}: feet: training needs two or four, found {len(model.feet)}"
            )
        data = model.posed(robot.stand_pose)
        feet = model.sole_middles(data)
        anchors = np.array([data.joint(name).xanchor for name in robot.joints])
        axes = np.array([data.joint(name).xaxis for name in robot.joints])
        alignment = (axes * -_FLIP_Y) @ axes.T  # an axis of rotation mirrors with the opposite sign
        cost = _distances(anchors) + 1.0 - np.abs(alignment)
        order = cost.argmin(-1)
        for i in np.flatnonzero(cost.min(-1) > _TOLERANCE_M):
            raise InputError(
                f"{robot.path}: poses.stand: {robot.joints[i]} has no mirror image on the other "
                "side; training needs a symmetric robot in a symmetric pose, with x forward"
            )
        self.joints = Mirror(order, np.sign(alignment[np.arange(len(order)), order]))
        by_foot = Mirror(_distances(feet).argmin(-1), np.ones(len(feet)))
        centred = feet - feet.mean(0)
        self.trot = np.sign(centred[:, 1] * (centred[:, 0] if len(feet) == 4 else 1.0))
        """+1 for the feet that swing in the first half of the cycle, -1 for the others."""
        self.lateral = np.abs(axes[:, 0]) > 0.7
        """The joints that swing a leg sideways."""
        signs = Mirror.of_signs
        vector, axial, planar = signs(1, -1, 1), signs(-1, 1, -1), signs(1, -1, -1)
        self.terms = {
            "angular_velocity": axial,
            "gravity": vector,
            "command": planar,
            "joint_offset": self.joints,
            "joint_velocity": self.joints,
            "last_action": self.joints,
            "gait_clock": signs(-1, -1),  # the other diagonal is half a cycle away
            "constant": signs(-1),  # tells left from right, where a policy must choose a side
            "linear_velocity": vector,
            "foot_contact": by_foot,
            "foot_height": by_foot,
            "base_height": signs(1),
            "ground_normal": signs(1, -1),
            "friction": signs(1),
            "load": signs(1),
            "centre_of_mass": signs(1, -1),
            "delay": signs(1, 1),
            "stiffness": Mirror(order, np.ones(len(order))),
            "damping": signs(1),
        }

    def of(self, terms: Iterable[str]) -> Mirror:
        return Mirror.join(self.terms[name] for name in terms)


def _distances(points: Array) -> Array:
    return np.linalg.norm((points * _FLIP_Y)[:, None] - points[None], axis=-1)
