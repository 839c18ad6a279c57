"""The shield and the delay estimator on tables recorded from real robots.

A table is a CSV file with the columns `t`, `kp`, `kd`, and for each joint `q_des_`, `q_`, `dq_`,
`tau_` or `tau_cmd_` followed by its name.
"""

from pathlib import Path

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.effect import estimate_delay
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.robot import Gains, Robot
from ferris_bridge.core.shield import Shield
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.snapshot import Ages


class Table:
    def __init__(self, path: Path) -> None:
        self.rows = np.genfromtxt(path, delimiter=",", names=True)
        self.names: tuple[str, ...] = self.rows.dtype.names or ()

    def columns(self, prefix: str, names: list[str]) -> Array:
        return np.column_stack([self.rows[prefix + name] for name in names])


def torque_delay_s(table: Table) -> float | None:
    joints = [name.removeprefix("dq_") for name in table.names if name.startswith("dq_")]
    times, reported = table.rows["t"], table.columns("tau_", joints)
    if "kp" not in table.names:
        return estimate_delay(times, table.columns("tau_cmd_", joints), reported)
    kp, kd = table.rows["kp"][:, None], table.rows["kd"][:, None]
    feedback = -kp * table.columns("q_", joints) - kd * table.columns("dq_", joints)
    return estimate_delay(times, kp * table.columns("q_des_", joints), reported, feedback)


def first_fault(table: Table, robot: Robot) -> tuple[float, str] | None:
    """When a walking shield would have tripped, and why. Needs the IMU's `rpy_`."""
    joints, ones = (
        [name.removesuffix("_joint") for name in robot.joints],
        np.ones(len(robot.joints)),
    )
    shield = Shield(robot, Gains(table.rows["kp"][0] * ones, table.rows["kd"][0] * ones))
    shield.motion.assume_standing()
    shield.motion.mode[:] = Mode.WALK
    targets, position, velocity = (table.columns(p, joints) for p in ("q_des_", "q_", "dq_"))
    angles = np.unwrap(table.columns("rpy_", list("rpy")), axis=0)
    rates = np.gradient(angles, table.rows["t"], axis=0)  # for the gyro, which was not logged
    roll, pitch, yaw = (rotations.from_rotation_vector(angles * axis) for axis in np.eye(3))
    orientation = rotations.multiply(yaw, rotations.multiply(pitch, roll))
    force = -9.81 * rotations.gravity_direction(orientation)
    readings = position, velocity, 0 * velocity, orientation, rates, force
    for row, now in enumerate(table.rows["t"] - table.rows["t"][0]):
        sensors = Sensors(*(values[row, None] for values in readings))
        shield.step(now, sensors, targets[row, None], Ages(*np.zeros((3, 1))))
        if fault := shield.faults[0]:
            return float(now), fault
    return None
