"""The numbers that the equations of motion are solved for, and what is believed beforehand."""

import numpy as np
from scipy.linalg import block_diag

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.legs import Legs
from ferris_bridge.sim.model import RobotModel

PER_JOINT = "armature", "joint_damping", "joint_friction_nm", "motor_strength"


class Unknowns:
    """One vector: each of `PER_JOINT`, then the trunk's load, then the feet's rolling drag.

    The load is a mass at the payload's nominal place, and a first moment and an inertia besides.
    """

    def __init__(self, model: RobotModel, legs: Legs) -> None:
        joints, nominal = len(model.robot.joints), model.nominal
        widths = dict.fromkeys(PER_JOINT, joints) | {
            "mass": 1,
            "moment": 3,
            "inertia": 3,
            "drag": 2,
        }
        ends = np.cumsum(list(widths.values()))
        self.at = {
            key: slice(end - width, end)
            for (key, width), end in zip(widths.items(), ends, strict=True)
        }
        self.size = int(ends[-1])
        self.mean: Array = np.zeros(self.size)
        for key in PER_JOINT:
            self.mean[self.at[key]] = nominal[key][0]
        self.mean[self.at["mass"]] = nominal["payload_kg"][0]

        leg, depth = np.arange(joints) + joints, np.arange(joints) + joints
        for index, chain in enumerate(legs.chains()):
            leg[chain], depth[chain] = index, range(len(chain))

        def related(scale: Array | float, *shares: float) -> Array:
            """Deviations shared by all joints, by those at one depth, by a leg's, and by none."""
            groups = 0 * leg, depth, leg, np.arange(joints)
            parts = (s**2 * (g[:, None] == g) for s, g in zip(shares, groups, strict=True))
            scales = np.broadcast_to(scale, joints)
            return np.outer(scales, scales) * sum(parts)

        limits, length = model.robot.limits, model.stand_height
        torque = float(np.median(limits.torque))
        self.covariance: Array = block_diag(
            related(model.mass * length**2 * 0.005, 0.5, 0.5, 0.0, 0.1),
            related(torque / float(np.median(limits.speed)), 1.0, 0.3, 0.1, 0.1),
            related(torque * 0.04, 1.0, 0.3, 0.2, 0.2),
            related(1.0, 0.25, 0.05, 0.25, 0.1),
            (0.5 * model.mass) ** 2,
            np.eye(3) * (0.15 * model.mass * length) ** 2,
            np.eye(3) * (0.02 * model.mass * length**2) ** 2,
            np.eye(2) * (0.05 * length) ** 2,
        )
