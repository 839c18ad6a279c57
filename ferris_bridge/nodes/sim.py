"""The simulator as a backend."""

import time

from rclpy.node import Node

from ferris_bridge.nodes.backend import Backend
from ferris_bridge.nodes.paced_simulator import PacedSimulator
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Status

_STAMPS = 2048  # more than the longest delay with its jitter


class SimNode(Backend):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        self._paced = PacedSimulator(self)
        self._sleep = self.transport.waiter()
        self._stamps = [0] * _STAMPS

    def step(self) -> float:
        simulator = self._paced.simulator
        self._sleep(self._paced.pause_s())
        now = time.monotonic()
        command, gains = self.command(now), self.gains
        if command and gains:
            simulator.send(command, gains.kp, gains.kd)
        else:
            simulator.send_damping()
        stamp = self._paced.step()
        self._stamps[simulator.tick % _STAMPS] = stamp
        if simulator.new_imu[0]:
            link = simulator.imu_link
            self.publish_imu(self._stamps[link.sent_tick[0] % _STAMPS], link.value[0, 0])
        if simulator.new_joints[0]:  # last, so that this core is free when the answer is due
            sensors = simulator.sensors
            measured = self._stamps[simulator.joint_link.sent_tick[0] % _STAMPS]
            self.publish_joints(
                measured, sensors.position[0], sensors.velocity[0], sensors.effort[0]
            )
        return now

    def on_mode(self, before: str) -> None:
        super().on_mode(before)
        self._paced.on_mode(self.mode)

    def chores(self, now: float) -> None:
        super().chores(now)
        self._paced.take_event()

    def status(self, now: float) -> Status:
        return self._paced.with_pace(super().status(now), now)
