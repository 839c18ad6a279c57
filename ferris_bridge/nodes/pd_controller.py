"""The PD controller: one command for each joint state."""

import math
import time

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from ferris_bridge.core.pd import pd_torque
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Rate, Status
from ferris_bridge.nodes.stage import Stage

_IDLE_S = 0.02
_TIMING_ROWS = 10


class PdControllerNode(Stage):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals, topics.JOINT_TARGETS)
        transport, joints = self.transport, self.robot.joints
        self._states = transport.inbox(topics.JOINT_STATES, raw=True)
        self._targets = transport.inbox(topics.JOINT_TARGETS, raw=True)
        self._publish = transport.raw_publisher(topics.JOINT_COMMANDS)
        self._publish_timing = transport.publisher(topics.PD_TIMING)
        self._wait = transport.waiter([self._states])
        self._state, self._wanted = wire.JointStateReader(joints), wire.JointStateReader(joints)
        self._command, self._damping = wire.JointStateWriter(joints), wire.JointStateWriter([])
        self._target = np.zeros(len(joints))
        self._limit = self.robot.limits.torque
        self._new_stamp = 0
        self._timing: list[float] = []
        self._rate = Rate()
        self._hears_shield = False

    def step(self) -> float:
        self._wait(_IDLE_S)
        if (targets := self._targets.take()) is not None:
            self._accept(targets)
        state = self._states.take()
        now = time.monotonic()
        permitted = self.watchdog.permits(now)
        if state is not None:
            self._publish(
                self._answer(state) if permitted else self._damping.pack(wire.stamp_ns(state))
            )
            self._rate.count += 1
            if self._new_stamp:
                self._timing += self._new_stamp * 1e-9, time.time()
                self._new_stamp = 0
        return now

    def _answer(self, data: bytes) -> bytes:
        state, command, gains, stamp = self._state, self._command, self.gains, wire.stamp_ns(data)
        try:
            state.read(data)
            position, velocity = state.position, state.velocity
            if position is None or velocity is None:
                raise wire.WireError("it lacks positions or velocities")
            if not math.isfinite(position.dot(velocity)):
                joint = self.robot.joints[np.isfinite(position * velocity).argmin()]
                raise wire.WireError(f"{joint} reads a non-finite value")
        except wire.WireError as error:
            self.watchdog.trip(f"cannot use joint_states: {error}")
            return self._damping.pack(stamp)
        if gains is None:
            return self._damping.pack(stamp)
        command.effort[:] = pd_torque(
            self._target, position, velocity, gains.kp, gains.kd, self._limit
        )
        command.position[:], command.velocity[:] = position, velocity
        return command.pack(stamp)

    def _accept(self, data: bytes) -> None:
        now = time.monotonic()
        self._hears_shield = True
        self.follow_gains()
        try:
            self._wanted.read(data)
        except wire.WireError as error:
            self.watchdog.trip(f"cannot use joint_targets: {error}")
            return
        wanted = self._wanted.position
        if wanted is None:
            self.watchdog.disarm()
        elif not np.isfinite(wanted).all():
            self.watchdog.trip("joint_targets holds a non-finite value")
        else:
            self._target[:] = wanted
            self.watchdog.feed(now)
            self._new_stamp = wire.stamp_ns(data)

    def chores(self, now: float) -> None:
        super().chores(now)
        if len(self._timing) >= 2 * _TIMING_ROWS:
            self._publish_timing(Float64MultiArray(data=self._timing))
            self._timing = []

    def status(self, now: float) -> Status:
        return Status(
            message="controlling" if self.watchdog.permits(now) else "damping",
            fault=self.watchdog.fault,
            ready=self._rate.count > 0 and self._hears_shield and self.gains is not None,
            values={"rate_hz": self._rate.hertz(now), "commands": self._rate.count},
        )

    def close(self) -> None:
        self._publish(self._damping.pack(time.time_ns()))
