"""The PD controller: one command for each joint state."""

import math
import time
from array import array

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from ferris_bridge.core.pd import pd_torque
from ferris_bridge.core.shield import PERIOD_S
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Rate, Status
from ferris_bridge.nodes.stage import Stage

_IDLE_S = 0.02
_DUE_SHARE = 0.85  # of the time between the last two targets
_TIMING_ROWS = 10
_STAMPS_AT_ONCE = 250


class PdControllerNode(Stage):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals, topics.JOINT_TARGETS)
        transport, joints = self.transport, self.robot.joints
        self._states = transport.inbox(topics.JOINT_STATES, raw=True)
        self._targets = transport.inbox(topics.JOINT_TARGETS, raw=True)
        self._publish = transport.raw_publisher(topics.JOINT_COMMANDS)
        self._publish_timing = transport.publisher(topics.PD_TIMING)
        self._publish_stamps = transport.publisher(topics.STATE_TIMING)
        self._wait = transport.waiter([self._states])
        self._state, self._wanted = wire.JointStateReader(joints), wire.JointStateReader(joints)
        self._command, self._damping = wire.JointStateWriter(joints), wire.JointStateWriter([])
        self._target = np.zeros(len(joints))
        self._limit = self.robot.limits.torque
        self._new_stamp = 0
        self._targets_due = 0.0
        self._timing: list[float] = []
        self._stamps = array("d")
        self._rate = Rate()

    def step(self) -> float:
        self._wait(_IDLE_S)
        state, now = self._states.take(), time.monotonic()
        # Looking for targets costs time, so it comes before the answer only when some are due.
        early = now >= self._targets_due
        if early and (targets := self._targets.take()) is not None:
            self._accept(targets, now)
        permitted = self.watchdog.permits(now)
        if state is not None:
            command = self._answer(state) if permitted else None
            self._publish(command or self._damping.pack(wire.stamp_ns(state)))
            self._rate.count += 1
            self._stamps.append(wire.stamp_ns(state) * 1e-9)
            if self._new_stamp:
                self._timing += self._new_stamp * 1e-9, time.time()
                self._new_stamp = 0
        if not early and (targets := self._targets.take()) is not None:
            self._accept(targets, now)
        return now

    def _answer(self, data: bytes) -> bytes | None:
        state, gains = self._state, self.gains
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
            return None
        if gains is None:
            return None
        torque = pd_torque(self._target, position, velocity, gains.kp, gains.kd, self._limit)
        if state.effort is not None and state.in_place:
            state.effort[:] = torque  # the state, with its stamp and sample, becomes the command
            return state.pack()
        command = self._command
        command.effort[:], command.position[:], command.velocity[:] = torque, position, velocity
        return command.pack(wire.stamp_ns(data))

    def _accept(self, data: bytes, now: float) -> None:
        self._targets_due = now + _DUE_SHARE * min(now - self.heard_at, PERIOD_S)
        self.heard_at = now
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
        if len(self._stamps) >= _STAMPS_AT_ONCE:
            self._publish_stamps(Float64MultiArray(data=self._stamps))
            self._stamps = array("d")

    def status(self, now: float) -> Status:
        return Status(
            message="controlling" if self.watchdog.permits(now) else "damping",
            fault=self.watchdog.fault,
            ready=self._rate.count > 0 and math.isfinite(self.heard_at) and self.gains is not None,
            values={"rate_hz": self._rate.hertz(now), "commands": self._rate.count},
        )

    def close(self) -> None:
        self._publish(self._damping.pack(time.time_ns()))
