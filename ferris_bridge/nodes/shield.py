"""The shield: its services, and a step for each of the policy's targets."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray, MultiArrayDimension, String
from std_srvs.srv import Trigger

from ferris_bridge.core.policy_io import PolicyIO
from ferris_bridge.core.shield import PERIOD_S, Allowed, Shield
from ferris_bridge.core.snapshot import Ages
from ferris_bridge.importers import open_policy
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.fault_dump import FaultDump
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.sensor_feed import SensorFeed
from ferris_bridge.nodes.shell import Rate, Shell, Status
from ferris_bridge.nodes.surroundings import Surroundings
from ferris_bridge.nodes.tuning_desk import TuningDesk

_PATIENCE = 1.5  # periods to wait for a policy that was on time before stepping without it
_TIMING_ROWS = 10
_LAST_WORDS_S = 0.1
_RECORDED = "position", "velocity", "effort", "orientation", "angular_velocity", "acceleration"


class ShieldNode(Shell):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport = self.robot, self.transport
        source = open_policy(self.parameter("policy", "") or None, robot)
        contract, io = source.contract, PolicyIO(source.contract, robot)
        self._shield = shield = Shield(robot, io.gains, 1, io.period_s, contract.tolerated_delay_ms)
        self._surroundings = Surroundings(node, transport, shield, contract.commands)
        self._tuning = TuningDesk(transport, shield, io, self.parameter("adapt", False))
        self._dump = FaultDump(
            robot, source.origin, min(io.period_s, PERIOD_S), node.get_namespace()
        )
        self._feed = SensorFeed(transport, robot)
        self._from_policy = transport.inbox(topics.POLICY_TARGETS, raw=True)
        self._wait = transport.waiter([self._from_policy])
        self._publish_targets = transport.raw_publisher(topics.JOINT_TARGETS)
        self._publish_gains = transport.publisher(topics.JOINT_GAINS)
        self._publish_mode = transport.publisher(topics.MODE)
        self._publish_scale = transport.publisher(topics.SPEED_SCALE)
        self._publish_timing = transport.publisher(topics.SHIELD_TIMING)
        self._reader = wire.JointStateReader(robot.joints)
        self._targets, self._damping = (
            wire.JointStateWriter(robot.joints, 1),
            wire.JointStateWriter([]),
        )
        self._wanted = robot.stand_pose[None].copy()
        self._policy_at = -math.inf
        self._due, self._reading_due = 0.0, math.inf
        self._timing: list[float] = []
        self._scale = math.nan
        self._gains: list[float] = []
        self._announced = ""
        self._rate = Rate()
        self._requests: dict[str, Callable[[], str | None]] = {
            "stand": partial(self._unless_leaving, shield.stand),
            "walk": partial(self._unless_leaving, shield.walk),
            "sit": shield.sit,
            "estop": shield.estop,
            "reset": self._reset,
            "rollback": self._tuning.roll_back,
        }
        for name, request in self._requests.items():
            transport.service(Trigger, name, self._answerer(request))

    def _answerer(
        self, request: Callable[[], str | None]
    ) -> Callable[[object, Trigger.Response], Trigger.Response]:
        def answer(_: object, response: Trigger.Response) -> Trigger.Response:
            refusal = request()
            self._announce_mode()
            response.success, response.message = refusal is None, refusal or ""
            return response

        return answer

    def _unless_leaving(self, request: Callable[[], str | None]) -> str | None:
        return request() if self.signals.asked_at is None else "shutting down"

    def _reset(self) -> str | None:
        refusal = self._shield.reset()
        if self._announced == "fault" and refusal is None:
            self._surroundings.was_reset(time.monotonic())
        return refusal

    def step(self) -> float:
        self._wait(min(self._due, self._reading_due) - time.monotonic())
        now, feed = time.monotonic(), self._feed
        stamp_ns = self._take_targets(now)
        feed.poll(now)
        reading = now >= self._reading_due
        if stamp_ns or now >= self._due:
            self._due = now + PERIOD_S * (_PATIENCE if stamp_ns else 1.0)
            self._control(now, stamp_ns)
        elif reading:
            self._reading_due = math.inf
        if reading:
            self._shield.delay.observe(np.array([feed.stamp_ns * 1e-9]), feed.sensors)
        return now

    def _control(self, now: float, stamp_ns: int) -> None:
        shield, feed = self._shield, self._feed
        asked = self._surroundings.poll_stops(now)
        if "estop" in asked:
            shield.estop(reason="emergency stop from the gamepad")
        for service in asked:
            if refusal := self._requests[service]():
                self.node.get_logger().warning(f"{service} was refused: {refusal}")
        if self.signals.asked_at is not None:
            shield.sit()
        self.transport.serve()
        ages = Ages(*(now - np.array([[feed.joints_at], [feed.imu_at], [self._policy_at]])))
        allowed = shield.step(now, feed.sensors, self._wanted, ages)
        sent_s = self._send(allowed, stamp_ns or feed.stamp_ns)

        self._remember(now, allowed, ages)
        self._announce_mode()
        shield.review()
        self._tuning.step(now)
        self._surroundings.poll_conditions(now, ages.policy[0] > self.robot.safety.timeout_s)
        if shield.speed_scale[0] != self._scale:
            self._scale = float(shield.speed_scale[0])
            self._publish_scale(Float64(data=self._scale))
        self._reading_due = math.inf
        if stamp_ns:
            stamp_s, received_s = stamp_ns * 1e-9, self._from_policy.arrival_ns() * 1e-9
            self._reading_due = now + shield.delay.sent(
                sent_s, np.array([stamp_s]), allowed.targets
            )
            self._timing += (
                stamp_s,
                min(received_s, sent_s),
                sent_s,
                float(shield.delay.effect_s[0]),
            )

    def _remember(self, now: float, allowed: Allowed, ages: Ages) -> None:
        shield, sensors = self._shield, vars(self._feed.sensors)
        self._dump.box.add(
            now,
            {
                "stamp_s": self._feed.stamp_ns * 1e-9,
                "mode": shield.mode(),
                **{name: values[0] for name, values in sensors.items() if name in _RECORDED},
                "policy_targets": self._wanted[0],
                **{name: values[0] for name, values in vars(allowed).items()},
                **{f"{name}_age_s": values[0] for name, values in vars(ages).items()},
                "heat": shield.heat.level[0],
                "delay_s": shield.delay.total_s[0],
            },
        )
        self._dump.follow(shield.faults[0])

    def chores(self, now: float) -> None:
        if len(self._timing) >= 4 * _TIMING_ROWS:
            self._publish_timing(Float64MultiArray(data=self._timing))
            self._timing = []

    def _take_targets(self, now: float) -> int:
        """The stamp of new targets, or 0. Unreadable targets count as not having come."""
        data = self._from_policy.take()
        if data is None:
            return 0
        try:
            self._reader.read(data)
        except wire.WireError as error:
            self.node.get_logger().warning(
                f"cannot use policy/targets: {error}", throttle_duration_sec=1.0
            )
            return 0
        if self._reader.position is None:
            return 0
        self._wanted[0], self._policy_at = self._reader.position, now
        return wire.stamp_ns(data)

    def _send(self, allowed: Allowed, stamp_ns: int) -> float:
        """Returns the wall time at which the targets left."""
        gains = [*allowed.kp[0].tolist(), *allowed.kd[0].tolist()]
        if gains != self._gains:
            self._gains, joints = gains, len(self.robot.joints)
            message = Float64MultiArray(data=gains)
            message.layout.dim = [
                MultiArrayDimension(label="kp_kd", size=2, stride=2 * joints),
                MultiArrayDimension(label="joint", size=joints, stride=joints),
            ]
            self._publish_gains(message)
        self._targets.position[:] = allowed.targets[0]
        sent_s = time.time()
        self._publish_targets((self._damping if allowed.damp[0] else self._targets).pack(stamp_ns))
        self._rate.count += 1
        return sent_s

    def _announce_mode(self) -> None:
        mode = self._shield.mode().label
        if mode != self._announced:
            self._announced = mode
            self._publish_mode(String(data=mode))
            self.report_soon()

    def status(self, now: float) -> Status:
        shield, fault = self._shield, self._shield.faults[0]
        age_s = max(self._feed.age_s(now), now - self._policy_at)
        ready = age_s <= self.robot.safety.timeout_s and not self._surroundings.unheard
        return Status(
            message=self._announced,
            fault=fault and f"{fault}; {self._dump.note}",
            warning=self._feed.problem
            or (shield.warning() if ready else None)
            or self._tuning.warning,
            ready=ready,
            values={
                "mode": self._announced,
                "rate_hz": self._rate.hertz(now),
                "steps": self._rate.count,
                "speed_scale": float(shield.speed_scale[0]),
                "heat": round(float(shield.heat.level.max()), 3),
                "total_delay_ms": round(float(shield.delay.total_s[0]) * 1e3, 1),
            },
        )

    def close(self) -> None:
        if self._announced not in ("passive", "fault"):
            self._shield.estop(reason="the shield was stopped before the robot had sat down")
        self._publish_targets(self._damping.pack(self._feed.stamp_ns))
        self._dump.follow(self._shield.faults[0])
        self._announce_mode()
        self._dump.close()
        self.report(time.monotonic())
        time.sleep(_LAST_WORDS_S)
