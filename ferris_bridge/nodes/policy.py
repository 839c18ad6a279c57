"""The selected policy, at its own rate, and the state estimate from the same readings."""

from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import String

from ferris_bridge.core import Array
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.control.handshake import policy_digest, with_command
from ferris_bridge.core.control.policy_stage import PolicyStage
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.frames import Frames
from ferris_bridge.core.policy import Policy
from ferris_bridge.logs.payloads.settings import Settings
from ferris_bridge.logs.payloads.steps import pack_step
from ferris_bridge.ros import topics
from ferris_bridge.ros.channel_subscriber import ChannelSubscriber
from ferris_bridge.ros.node_base import NodeBase, Rate, Status
from ferris_bridge.ros.odometry import OdometryPublisher
from ferris_bridge.ros.policy_parameters import PolicyParameters
from ferris_bridge.ros.subscribers import (
    ForecastSubscriber,
    OperatorSubscriber,
    SecondImuSubscriber,
    SensorSubscriber,
)
from ferris_bridge.runtime.process import Signals
from ferris_bridge.runtime.step_messages import pack_forecast
from ferris_bridge.runtime.target_messages import TargetWriter

_TIMING_ROWS = 10


class PolicyNode(NodeBase):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport = self.robot, self.transport
        sources, adapting = PolicyParameters(self).open(), self.parameter("adapt")
        policies = {name: Policy(each, robot, tunable=adapting) for name, each in sources.items()}
        self._selections = transport.inbox(topics.SELECTION)
        self._tunings = transport.inbox(topics.TUNING) if adapting else None
        self._sensors = SensorSubscriber(transport, robot, self.clock)
        self._second_imu = SecondImuSubscriber(transport, robot, self._sensors.sensors)
        self._scales = transport.inbox(topics.SPEED_SCALE)
        self._publish = transport.raw_publisher(topics.POLICY_TARGETS)
        self._publish_timing = transport.numbers_publisher(topics.POLICY_TIMING)
        self._publish_step = transport.numbers_publisher(topics.POLICY_STEPS)
        self._publish_preview = transport.raw_publisher(topics.POLICY_PREVIEW)
        self._publish_settings = transport.publisher(topics.POLICY_SETTINGS)
        self._settings: dict[str, Any] = {}
        self._digests = {name: policy_digest(robot, each, name) for name, each in sources.items()}
        self._writer = TargetWriter(robot, with_command(self._digests[DEFAULT], np.zeros(3)))
        frames, with_transform = Frames.read(self.parameter), self.parameter("publish_odom_tf")
        self._sight = None
        if any(source.contract.sees for source in sources.values()):
            from ferris_bridge.ros.sight import SightSubscriber

            self._sight = SightSubscriber(transport, self.clock, robot, policies)
        shared = self._sight.sight.odometry if self._sight else None
        self._odometry = (
            OdometryPublisher(transport, robot, policies.values(), frames, with_transform, shared)
            if robot.feet
            else None
        )
        self._sleep = self.clock.waiter()
        self._stage = PolicyStage(robot, policies, self.clock.now())
        self._channels = ChannelSubscriber(transport, self._stage)
        self._operators = OperatorSubscriber(transport, self._stage.operators)
        self._forecasts = ForecastSubscriber(transport, robot, self.clock, self._stage.forecasts)
        self._publish_shown = transport.numbers_publisher(topics.POLICY_SHOWN)
        self._timing: list[float] = []
        self._rate = Rate(self.clock.now())

    def step(self) -> float:
        stage, subscriber = self._stage, self._sensors
        self._sleep(stage.due - self.clock.now())
        now = self.clock.now()
        self.follow_mode()
        self._operators.poll(now)
        if (scale := self._scales.take()) is not None:
            stage.on_speed_scale(scale.data)
        if (message := self._selections.take()) and (selection := Selection.decode(message.data)):
            stage.on_selection(selection)
        self._read_tuning()
        self._channels.poll(now)
        subscriber.poll(now)
        self._second_imu.poll(now)
        self._forecasts.poll(now)
        taken_s, stamp_ns = self.clock.stamp_s(), subscriber.stamp_ns
        sensors = stage.read(now, subscriber.sample(now))
        if self._sight and stage.is_fresh(subscriber.age_s(now)):
            sensors = self._sight.before_step(sensors, stamp_ns)
        if (targets := stage.step(now, sensors, subscriber.age_s(now))) is not None:
            self._timing += stamp_ns * 1e-9, subscriber.released_s, taken_s, self.clock.stamp_s()
            self._publish(self._pack(stage.name, targets, stamp_ns))
            self._announce_settings()
            self._rate.count = stage.steps
            command = stage.followed[None]
            row = pack_step(stage.steps, stamp_ns, now, stage.driving_mode, command, stage.policy)
            self._publish_step(row)
            if stage.forecast and stage.forecast.compensates[0]:
                row = np.append(stage.steps, pack_forecast(stage.forecast))
                self._publish_shown(row)
            if preview := stage.look_ahead(now, sensors):
                self._publish_preview(self._pack(*preview, stamp_ns))
            if self._odometry:
                self._odometry.publish(sensors, stamp_ns, stage.policy.io.period_s)
            if self._sight:
                self._sight.after_step(now, stage.name, stage.steps, stamp_ns)
        return now

    def _pack(self, name: str, targets: Array, stamp_ns: int) -> bytes:
        self._writer.set_frame(with_command(self._digests[name], self._stage.followed))
        self._writer.set_targets(targets)
        return self._writer.pack(stamp_ns)

    def _announce_settings(self) -> None:
        stage = self._stage
        settings = Settings.values_of(stage.name, stage.policy, stage.scales)
        if settings != self._settings:
            self._settings = settings
            numbered = Settings.model_construct(step=stage.steps, **settings)
            self._publish_settings(String(data=numbered.model_dump_json()))

    def on_mode(self, before: str) -> None:
        self._stage.on_mode(self.mode)

    def _read_tuning(self) -> None:
        if not (self._tunings and (message := self._tunings.take())):
            return
        name = message.layout.dim[0].label if message.layout.dim else DEFAULT
        self._stage.on_tuning(np.array(message.data), name)

    def housekeeping(self, now: float) -> None:
        self._operators.follow_type()
        if self._sight:
            self._sight.housekeeping()
        if len(self._timing) >= 4 * _TIMING_ROWS:
            self._publish_timing(self._timing)
            self._timing = []

    def status(self, now: float) -> Status:
        fed = self._stage.is_fresh(self._sensors.age_s(now))
        seeing = {"view_age_ms": self._sight.ages_ms()} if self._sight else {}
        problem = self._sensors.problem or self._channels.problem or self._operators.problem
        problem = problem or (self._second_imu.problem(now) if fed else None)
        return Status(
            message="running" if fed else "waiting for joint_states and imu/data",
            warning=problem or (self._sight.problem if self._sight else None),
            ready=fed,
            values={
                "rate_hz": self._rate.hertz(now),
                "steps": self._rate.count,
                "missed_steps": self._stage.missed_steps,
                "policy": self._stage.name,
                "channels": self._channels.summary(),
                "command": self._stage.command(now).tolist(),
                **seeing,
            },
        )

    def close(self) -> None:
        if self._sight:
            self._sight.close()
