"""A real driver on an in-memory link, with a robot that holds whatever pose a test gives it."""

import numpy as np
import pytest

from ferris_bridge.core import JointCommand
from support.simulated_graph.links import EVERY_LINK

TICK_S = 0.005
_LEVEL_IMU = np.array([1.0, 0, 0, 0, 0, 0, 0, 0, 0, 9.81])


class Bench:
    """Each tick the driver damps, or while `driving` sends `torque` at the standing gains."""

    def __init__(self, kind, robot, joint=0, ready=True, **keys):
        for module in ("rclpy", "can", "cyclonedds"):
            pytest.importorskip(module)
        self.link, self.robot = EVERY_LINK[kind](robot, TICK_S, joint, **keys), robot
        self.joints = np.outer([1.0, 0, 0], robot.rest_pose)
        self.driver, self.driving, self.torque = self.link.open_driver(ready), False, 1.0
        self._rng = np.random.default_rng(0)

    @property
    def ready(self):
        return self.driver.holds_link and not (self.driver.busy or self.driver.problem)

    @property
    def kinds(self):
        return {held.kind for held in self.link.drives()}

    def tick(self):
        link, driver = self.link, self.driver
        link.step(link.now + TICK_S, self._rng.normal(self.joints, 1e-3), _LEVEL_IMU)
        driver.receive()
        self.driving = self.driving and self.ready
        if self.driving:
            torque = np.full(len(self.robot.joints), self.torque)
            driver.send(JointCommand(torque, *driver.joints[:2].copy()), self.robot.stand_gains)
        elif driver.holds_link:
            driver.damp()

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds / TICK_S)):
            self.tick()
            if until():
                return True
        return False

    def drive(self):
        self.driving = True
        self.run(0.05)
        assert self.kinds == {"stiff"}

    def fault(self, *names, on=True):
        for name in names:
            self.link.set_fault(name, on)
