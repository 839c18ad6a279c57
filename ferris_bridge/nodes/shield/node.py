"""The shield's node: its loop, and the topics that it publishes."""

import json
import os
import secrets
from array import array
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray, MultiArrayDimension, String

from ferris_bridge.core import Array
from ferris_bridge.core.config.policies import DEFAULT
from ferris_bridge.core.control.handshake import Permit
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.shield_stage import ShieldStage
from ferris_bridge.core.policy.tuning import Scales
from ferris_bridge.core.signals import SHIELD_PERIOD_S
from ferris_bridge.importers.backup import external_names, no_backup_note, open_backup
from ferris_bridge.nodes.shield.fault_dump import FaultDump
from ferris_bridge.nodes.shield.inputs import RosDiscovery, ShieldInputs
from ferris_bridge.nodes.shield.parameters import ScaleParameters
from ferris_bridge.ros import topics
from ferris_bridge.ros.node_base import NodeBase, Rate, Status
from ferris_bridge.ros.policy_parameters import PolicyParameters
from ferris_bridge.ros.subscribers import ForecastSubscriber, SensorSubscriber
from ferris_bridge.runtime import wire
from ferris_bridge.runtime.process import PARENT_VARIABLE, Signals
from ferris_bridge.runtime.step_messages import pack_shield_step
from ferris_bridge.runtime.target_messages import TargetReader, TargetWriter

_CAUGHT = "the backup policy took over; "
_TIMING_ROWS = 10
_NEW_DELAY_S = 0.005
_RECORDED = "position", "velocity", "effort", "orientation", "angular_velocity", "acceleration"


class ShieldNode(NodeBase):
    """Its `send_` methods and `warn` are the stage's `ShieldPublishers`."""

    changeable = Scales._fields

    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport = self.robot, self.transport
        sources = PolicyParameters(self).open()
        self._sensors = SensorSubscriber(transport, robot, self.clock)
        self._from_policy = transport.inbox(topics.POLICY_TARGETS, raw=True)
        self._previews = transport.inbox(topics.POLICY_PREVIEW, raw=True)
        self._wait = self.clock.waiter([self._from_policy])
        self._publish_targets = transport.raw_publisher(topics.JOINT_TARGETS)
        self._publish_gains = transport.publisher(topics.JOINT_GAINS)
        self._publish_mode = transport.publisher(topics.MODE)
        self._publish_controller = transport.publisher(topics.CONTROLLER)
        self._publish_selection = transport.publisher(topics.SELECTION)
        self._publish_scale = transport.publisher(topics.SPEED_SCALE)
        self._publish_timing = transport.numbers_publisher(topics.SHIELD_TIMING)
        self._publish_tuning = transport.publisher(topics.TUNING)
        self._publish_tuning_state = transport.publisher(topics.TUNING_STATE)
        self._reader = TargetReader(robot)
        blank = Permit.blank(len(robot.joints))
        self._targets = TargetWriter(robot, blank)
        self._damping = wire.JointStateWriter([], frame=blank)
        self._stamp_ns, self._sent_s, self._reported_delay_s = 0, 0.0, 0.0
        self._timing: list[float] = []
        self._modes_to_log, self._was_ready = list[str](), False
        self._rate, self._selected = Rate(self.clock.now()), DEFAULT
        session, recorded = secrets.randbits(64), self.parameter("await_recorder")
        discovery = RosDiscovery(transport)
        backup = open_backup(robot, external_names(each.contract for each in sources.values()))
        self._stage = ShieldStage(robot, sources, self, discovery, session, recorded, backup)
        self._no_backup = None if backup else no_backup_note(robot)
        self._publish_step = transport.numbers_publisher(topics.SHIELD_STEPS)
        self._forecasts = ForecastSubscriber(
            transport, robot, self.clock, self._stage.shield.forecasts
        )
        self._ride_throughs = 0
        self._needs_reset = False
        self._inputs = ShieldInputs(transport, self.clock, self._stage, self.parameter("adapt"))
        self.parameters.declare_safety(robot)
        self._parameters = ScaleParameters(self, self._stage.policies)
        self._scales = self._stage.policies.tuning.wanted_scales
        period_s = min(SHIELD_PERIOD_S, *(each.period_s for each in self._stage.shield.controllers))
        self._origins = [source.origin for source in sources.values()]
        self._dump = FaultDump(robot, sources[DEFAULT].origin, period_s, node.get_namespace())

    def step(self) -> float:
        stage, sensors = self._stage, self._sensors
        self._wait(stage.loop.wake_at - self.clock.now())
        now = self.clock.now()
        sensors.poll(now)
        answered_ns = self._read_targets(now)
        self._stamp_ns = answered_ns or sensors.stamp_ns
        stage.shutting_down = self.signals.winding_down
        if stepping := stage.loop.step_due(now):
            self._inputs.read_stops(now)
            self._inputs.read_external_targets()
            self._forecasts.poll(now)
        stage.run(now, sensors.sample(now))
        if stepping:
            row = pack_shield_step(stage.loop, self._rate.count, answered_ns * 1e-9)
            self._publish_step(row)
            self._record_step(now)
            self._read_preview(now)
            self._inputs.read_reports(now)
            stage.update_alarms(now)
        if answered_ns:
            received_s = min(
                self.clock.stamp_of(self._from_policy.arrival_ns()) * 1e-9, self._sent_s
            )
            effect_s = float(stage.shield.delay.effect_s[0])
            self._timing += answered_ns * 1e-9, received_s, self._sent_s, effect_s
        return now

    def _read_targets(self, now: float) -> int:
        """The stamp of new targets, or 0."""
        data = self._from_policy.take()
        if data is None or (targets := self._angles(data, topics.POLICY_TARGETS)) is None:
            return 0
        stamp_ns = wire.stamp_ns(data)
        stamps_s = stamp_ns * 1e-9, self._sensors.stamp_ns * 1e-9
        return stamp_ns * self._stage.on_targets(now, targets, wire.frame_id(data), *stamps_s)

    def _read_preview(self, now: float) -> None:
        data = self._previews.take()
        if data is not None and (targets := self._angles(data, topics.POLICY_PREVIEW)) is not None:
            sensors = self._sensors.sensors
            controlled = self.robot.limits.controlled(sensors.position[0], sensors.velocity[0])
            self._stage.on_preview(now, targets, wire.frame_id(data), controlled)

    def _angles(self, data: bytes, topic: topics.Topic) -> Array | None:
        """Unreadable targets count as not having come."""
        try:
            targets = self._reader.targets(data)
        except wire.WireError as error:
            self.node.get_logger().warning(
                f"cannot use {topic.name}: {error}", throttle_duration_sec=1.0
            )
            return None
        return None if targets is None else targets.copy()

    def _record_step(self, now: float) -> None:
        shield, loop, sensors = self._stage.shield, self._stage.loop, self._sensors.sensors
        forecast = shield.forecast
        self._dump.box.add(
            now,
            {
                "stamp_s": self._sensors.stamp_ns * 1e-9,
                "mode": shield.mode(),
                **{name: getattr(sensors, name)[0] for name in _RECORDED},
                "policy_targets": loop.wanted[0],
                **{name: values[0] for name, values in vars(loop.allowed).items()},
                **{f"{name}_age_s": values[0] for name, values in vars(loop.ages).items()},
                "heat": shield.heat.level[0],
                "delay_s": shield.delay.total_s[0],
                "caught": shield.caught[0],
                "forecast_risk": forecast.risk[0] if forecast else np.nan,
                "forecast_reading": forecast.expected[0]
                if forecast
                else shield.sensors.reading[0] * np.nan,
            },
        )
        self._dump.policy = self._origins[shield.policy[0]]
        self._dump.follow(shield.faults[0])

    def housekeeping(self, now: float) -> None:
        self._parameters.follow_selection()
        self._inputs.operators.follow_type()
        if self._scales != (scales := self._stage.policies.tuning.wanted_scales):
            self._scales = scales
            self.report_soon()  # for the dashboard's sliders
        delay_s = float(self._stage.shield.delay.total_s[0])
        if abs(delay_s - self._reported_delay_s) > _NEW_DELAY_S:
            self._reported_delay_s = delay_s
            self.report_soon()
        if self._ride_throughs != (total := int(self._stage.shield.sensors.ride_through.total[0])):
            self._ride_throughs = total
            self.report_soon()
        if self._needs_reset != (needs_reset := self._stage.shield.recovery.needs_reset[0]):
            self._needs_reset = needs_reset
            self.report_soon()
        if len(self._timing) >= 4 * _TIMING_ROWS:
            self._publish_timing(self._timing)
            self._timing = []

    def send_targets(self, targets: Array | None, permit: Permit) -> float:
        if targets is not None:
            self._targets.set_targets(targets)
        self._sent_s, writer = (
            self.clock.stamp_s(),
            self._damping if targets is None else self._targets,
        )
        writer.set_frame(permit.encode())
        self._publish_targets(writer.pack(self._stamp_ns))
        self._rate.count += 1
        return self._sent_s

    def send_gains(self, values: list[float]) -> None:
        message, joints = Float64MultiArray(data=values), len(self.robot.joints)
        message.layout.dim = [
            MultiArrayDimension(label="kp_kd", size=2, stride=2 * joints),
            MultiArrayDimension(label="joint", size=joints, stride=joints),
        ]
        self._publish_gains(message)

    def send_mode(self, mode: str) -> None:
        self._publish_mode(String(data=mode))
        self._modes_to_log.append(mode)
        self.report_soon()

    def send_speed_scale(self, scale: float) -> None:
        self._publish_scale(Float64(data=scale))

    def send_controller(self, name: str) -> None:
        self._publish_controller(String(data=name))
        self.report_soon()

    def send_selection(self, selection: Selection) -> None:
        self._publish_selection(String(data=selection.encode()))
        if selection.policy != self._selected:
            self._selected = selection.policy
            self.report_soon()

    def send_tuning(self, named: tuple[str, list[float]]) -> None:
        name, tuning = named
        message, size = Float64MultiArray(data=array("d", tuning)), len(tuning)
        message.layout.dim = [MultiArrayDimension(label=name, size=size, stride=size)]
        self._publish_tuning(message)

    def send_tuning_state(self, state: dict[str, Any]) -> None:
        self._publish_tuning_state(String(data=json.dumps(state)))

    def warn(self, text: str) -> None:
        self.node.get_logger().warning(text)

    def _log_progress(self, ready: bool) -> None:
        """With the report, which keeps it out of the step."""
        modes, self._modes_to_log = self._modes_to_log, []
        for mode in modes:
            self.node.get_logger().info(f"mode: {mode}")
        if ready and not self._was_ready:
            self._was_ready = True
            if self._no_backup and PARENT_VARIABLE not in os.environ:
                self.warn(self._no_backup)
            self.node.get_logger().info("ready for the services stand and walk")

    def status(self, now: float) -> Status:
        stage, shield = self._stage, self._stage.shield
        ready, slowed_by = stage.ready(now, self._sensors.age_s(now)), stage.slowed_by()
        self._log_progress(ready)
        policies, alarm = stage.policies, stage.warning() if ready else stage.unready_because()
        alarm = alarm or policies.tuning.slowing
        return Status(
            message=shield.mode().label,
            fault=shield.faults[0],
            fault_note=f"; {_CAUGHT * bool(shield.caught[0])}{self._dump.note}",
            warning=self._sensors.problem or (str(alarm) if alarm else None),
            ready=ready,
            values={
                "mode": shield.mode().label,
                "controller": shield.in_charge(),
                "policy": policies.selected,
                "policies": policies.switcher.names,
                "digests": policies.digests,
                "scales": policies.tuning.wanted_scales._asdict(),
                "rate_hz": self._rate.hertz(now),
                "steps": self._rate.count,
                "speed_scale": float(shield.speed_scale[0]),
                "slowed_by": slowed_by and slowed_by.as_json(),
                "awaits_hoist": shield.awaits_hoist(),
                "needs_reset": bool(shield.recovery.needs_reset[0]),
                "finishing": shield.is_finishing(),
                "halted": bool(shield.halt.held[0]),
                "backup": shield.catcher is not None,
                "caught": bool(shield.caught[0]),
                "external": shield.external.names_led() if shield.external else [],
                "catches": int(shield.catches[0]),
                "ride_throughs": self._ride_throughs,
                "forecast": shield.forecast is not None,
                "delay_compensated": bool(shield.delay.compensated[0]),
                "heat": round(float(shield.heat.level.max()), 3),
                "total_delay_ms": round(float(shield.delay.total_s[0]) * 1e3, 1),
            },
        )

    def close(self) -> None:
        self._stamp_ns = self._sensors.stamp_ns
        self._stage.close(self.clock.now())
        self._dump.follow(self._stage.shield.faults[0])
        self._dump.close()
        self.report(self.clock.now())
