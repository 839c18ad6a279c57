"""What every backend shares, simulated or real: its topics, and when it obeys a command."""

import math
import time

from rclpy.node import Node

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.core.statistics import Durations
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.shell import Rate, Status
from ferris_bridge.nodes.stage import Stage

_GAINS_PERIOD_S = 0.004
_REMEMBERED_STATES = 256


class Backend(Stage):
    """A subclass publishes readings, and sends its drives `command` or else damping."""

    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals, topics.JOINT_COMMANDS)
        transport, joints = self.transport, self.robot.joints
        self.commands = transport.inbox(topics.JOINT_COMMANDS, raw=True)
        self._publish_state = transport.raw_publisher(topics.JOINT_STATES)
        self._publish_imu = transport.raw_publisher(topics.IMU)
        self._state, self._imu = wire.JointStateWriter(joints), wire.ImuWriter()
        self._reader = wire.JointStateReader(joints)
        self._command: JointCommand | None = None
        self._next_gains = 0.0
        self._published_at: dict[int, int] = {}
        self._answer_times = Durations()
        self._states, self._answers = Rate(), 0

    def publish_joints(
        self, stamp_ns: int, position: Array, velocity: Array, effort: Array
    ) -> None:
        state, published_at = self._state, self._published_at
        state.position[:], state.velocity[:], state.effort[:] = position, velocity, effort
        data = state.pack(stamp_ns)
        published_at[stamp_ns] = time.time_ns()
        self._publish_state(data)
        self._states.count += 1
        if len(published_at) > _REMEMBERED_STATES:
            del published_at[next(iter(published_at))]

    def publish_imu(self, stamp_ns: int, reading: Array) -> None:
        """`reading` is the orientation (w, x, y, z), the gyro and the accelerometer."""
        self._publish_imu(self._imu.write(stamp_ns, reading))

    def command(self, now: float) -> JointCommand | None:
        """The command in force, to be applied with `gains`. None means damping."""
        if (data := self.commands.take()) is not None:
            self._accept(data, now)
        if now >= self._next_gains:
            self._next_gains = now + _GAINS_PERIOD_S
            self.follow_gains()
        return self._command if self.watchdog.permits(now) and self.gains else None

    def _accept(self, data: bytes, now: float) -> None:
        reader, self.heard_at = self._reader, now
        try:
            reader.read(data)
        except wire.WireError as error:
            self.watchdog.trip(f"cannot use joint_commands: {error}")
            return
        if published := self._published_at.pop(wire.stamp_ns(data), 0):
            self._answer_times.add((self.commands.arrival_ns() - published) * 1e-9)
            self._answers += 1
        torque, position, velocity = reader.effort, reader.position, reader.velocity
        if torque is None and position is None and velocity is None:
            self.watchdog.disarm()
        elif torque is None or position is None or velocity is None:
            self.watchdog.trip("joint_commands must hold effort, position and velocity, or none")
        elif not math.isfinite(torque.dot(position) + velocity.dot(velocity)):
            self.watchdog.trip("joint_commands holds a non-finite value")
        else:
            self._command = JointCommand(torque, position, velocity)
            self.watchdog.feed(now)

    def on_mode(self, before: str) -> None:
        super().on_mode(before)
        if self.mode == "walk":  # so that the figures describe this walk, and not the start-up
            self._answer_times = Durations()

    def status(self, now: float) -> Status:
        return Status(
            message="driving" if self.watchdog.permits(now) else "damping",
            fault=self.watchdog.fault,
            ready=self._answers > 0 and self.gains is not None,
            values={
                "rate_hz": self._states.hertz(now),
                "commands": self._answers,
                "state_to_command_ms": self._answer_times.summary_ms(),
            },
        )
