"""The policy, at the rate of its contract."""

import time
from array import array

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.modes import Mode
from ferris_bridge.core.pilot import Pilot
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.steps import pack_step
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.odometry import OdometryPublisher
from ferris_bridge.nodes.operator_feed import OperatorFeed
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.sensor_feed import SensorFeed
from ferris_bridge.nodes.shell import Rate, Shell, Status

_MODES = {mode.label: mode for mode in Mode}
_TIMING_ROWS = 10


class PolicyNode(Shell):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport = self.robot, self.transport
        source = open_policy(self.parameter("policy", "") or None, robot)
        adapting = self.parameter("adapt", False)
        policy = Policy(source, robot, tunable=adapting)
        self._tunings = transport.inbox(topics.TUNING) if adapting else None
        self._publish_tuning = transport.publisher(topics.POLICY_TUNINGS) if adapting else None
        self._pilot, self._period_s = Pilot(policy, robot.safety), policy.io.period_s
        self._feed = SensorFeed(transport, robot)
        self._operators = OperatorFeed(transport, robot.safety, policy.contract.commands)
        self._scales, self._scale = transport.inbox(topics.SPEED_SCALE), 1.0
        self._publish = transport.raw_publisher(topics.POLICY_TARGETS)
        self._publish_timing = transport.publisher(topics.POLICY_TIMING)
        self._publish_step = transport.publisher(topics.POLICY_STEPS)
        self._targets = wire.JointStateWriter(robot.joints, arrays=1)
        self._odometry = OdometryPublisher(transport, robot, policy) if robot.feet else None
        self._sleep = transport.waiter()
        self._due = time.monotonic()
        self._timing: list[float] = []
        self._rate, self._missed = Rate(), 0

    def step(self) -> float:
        self._due += self._period_s
        self._sleep(self._due - time.monotonic())
        now = time.monotonic()
        missed = int((now - self._due) / self._period_s)
        if missed > 0:  # skipped, since a burst of steps would run the policy's clock fast
            self._due += missed * self._period_s
            self._missed += missed * bool(self._rate.count)
        self.follow_mode()
        self._follow_commands(now)
        self._follow_tuning()
        feed = self._feed
        feed.poll(now)
        if feed.age_s(now) <= self.robot.safety.timeout_s:
            arrived = time.time()
            mode = np.array([_MODES.get(self.mode, Mode.PASSIVE)])
            command = self._command(now)[None]
            self._targets.position[:] = self._pilot.step(now, mode, feed.sensors, command)[0]
            self._timing += feed.stamp_ns * 1e-9, feed.released_s(), arrived, time.time()
            self._publish(self._targets.pack(feed.stamp_ns))
            self._rate.count += 1
            row = pack_step(
                self._rate.count, feed.stamp_ns, now, mode[0], command, self._pilot.policy
            )
            self._publish_step(Float64MultiArray(data=array("d", row.tobytes())))
            if self._odometry:
                self._odometry.publish(feed.sensors, feed.stamp_ns)
        return now

    def _follow_commands(self, now: float) -> None:
        self._operators.poll(now)
        if (scale := self._scales.take()) is not None:
            self._scale = scale.data if 0.0 <= scale.data <= 1.0 else 0.0

    def _follow_tuning(self) -> None:
        if self._tunings and self._publish_tuning and (message := self._tunings.take()):
            io, tuning = self._pilot.policy.io, np.array(message.data)
            if io.layout.refusal(tuning) is None:
                io.tunings = tuning[None]
                self._publish_tuning(
                    Float64MultiArray(data=[self._rate.count + 1.0, *message.data])
                )

    def _command(self, now: float) -> Array:
        return self._operators.arbiter.command(now) * self._scale

    def chores(self, now: float) -> None:
        if len(self._timing) >= 4 * _TIMING_ROWS:
            self._publish_timing(Float64MultiArray(data=self._timing))
            self._timing = []

    def status(self, now: float) -> Status:
        fed = self._feed.age_s(now) <= self.robot.safety.timeout_s
        return Status(
            message="running" if fed else "waiting for joint_states and imu/data",
            warning=self._feed.problem or self._wrong_command_type(),
            ready=fed,
            values={
                "rate_hz": self._rate.hertz(now),
                "steps": self._rate.count,
                "missed_steps": self._missed,
                "command": self._command(now).tolist(),
            },
        )

    def _wrong_command_type(self) -> str | None:
        """DDS drops a publisher of the wrong type without a word, and Nav2 changed its default."""
        name = self.node.resolve_topic_name(topics.CMD_VEL.name)
        if any(
            p.topic_type.endswith("Stamped") for p in self.node.get_publishers_info_by_topic(name)
        ):
            return "cmd_vel carries TwistStamped and is ignored; publish that on cmd_vel_stamped"
        return None
