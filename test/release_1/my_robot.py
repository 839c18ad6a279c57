"""A user's package, as the docs describe one: a driver and a term."""

import time

import numpy as np

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.schema import Section
from ferris_bridge.core.terms import TermInputs, TermKind
from ferris_bridge.hardware.driver import Battery, Damper, Driver, DriveStatus, Gamepad
from ferris_bridge.ros.transport import Transport

ENTRY_POINTS = """\
[ferris_bridge.drivers]
my_robot = my_robot:MyDriver
[ferris_bridge.terms]
effort = my_robot:EFFORT
"""


class Scaled(Section):
    by: float = 1.0


def effort(inputs: TermInputs, params: Scaled):
    return params.by * inputs.sensors.effort


EFFORT = TermKind(effort, params=Scaled, needs_linear_velocity=False)


class MyDamper:
    period_s = 0.01

    def damp(self):
        pass


class MyDriver(Driver):
    """Its joints go where they are pulled. It talks to nothing."""

    @classmethod
    def check(cls, robot, section):
        if section.get("port") != 7:
            raise InputError("port: must be 7")

    @classmethod
    def damper(cls, robot, section) -> Damper:
        return MyDamper()

    def __init__(self, robot, section, transport: Transport, listen_only=False):
        super().__init__(robot, section, transport, listen_only)
        self.note, self.rate_hz = transport.resolve("my_topic"), 150.0
        self._position, self._rng = robot.rest_pose.copy(), np.random.default_rng(0)

    def receive(self):
        time.sleep(0.004)
        self.busy, self.holds_link = None, not self.listen_only
        self.joints = self._rng.normal(
            [self._position, 0 * self._position, 0 * self._position], 1e-3
        )
        self.imu = self._rng.normal([1, 0, 0, 0, 0, 0, 0, 0, 0, 9.81], 1e-3)
        self.stamp_ns = self.imu_stamp_ns = time.time_ns()
        return True

    def send(self, command, gains):
        goal = command.position + command.torque / np.maximum(gains.kp, 1.0)
        self._position += 0.2 * (goal - self._position)

    def damp(self):
        pass

    def drives(self):
        return [DriveStatus(joint, temperature_c=30.0) for joint in self.robot.joints]

    def battery(self):
        return Battery(charge=0.9, voltage=28.0)

    def gamepad(self):
        return Gamepad([0.0] * 6, [0] * 15) if self._rng.random() < 0.2 else None
