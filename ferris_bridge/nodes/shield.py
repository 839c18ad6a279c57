"""The shield: its services, and a step for each of the policy's targets."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String
from std_srvs.srv import Trigger

from ferris_bridge.core.policy_io import PolicyIO
from ferris_bridge.core.shield import PERIOD_S, Ages, Allowed, Shield
from ferris_bridge.importers import open_policy
from ferris_bridge.nodes import topics, wire
from ferris_bridge.nodes.process import Signals
from ferris_bridge.nodes.sensor_feed import SensorFeed
from ferris_bridge.nodes.shell import CHORES_PERIOD_S, Rate, Shell, Status

_PATIENCE = 1.5  # periods to wait for a policy that was on time before stepping without it
_RESET_S = 4 * CHORES_PERIOD_S  # the later stages hear of a reset within their next chores
_LAST_WORDS_S = 0.1


class ShieldNode(Shell):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport = self.robot, self.transport
        contract = open_policy(self.parameter("policy", "") or None, robot).contract
        self._shield = shield = Shield(robot, PolicyIO(contract, robot).gains)
        self._feed = SensorFeed(transport, robot)
        self._from_policy = transport.inbox(topics.POLICY_TARGETS, raw=True)
        self._stage_faults = transport.inbox(topics.STAGE_FAULTS)
        self._wait = transport.waiter([self._from_policy])
        self._publish_targets = transport.raw_publisher(topics.JOINT_TARGETS)
        self._publish_gains = transport.publisher(topics.JOINT_GAINS)
        self._publish_mode = transport.publisher(topics.MODE)
        self._reader = wire.JointStateReader(robot.joints)
        self._targets, self._damping = (
            wire.JointStateWriter(robot.joints, 1),
            wire.JointStateWriter([]),
        )
        self._wanted = robot.stand_pose[None].copy()
        self._policy_at = self._reset_at = -math.inf
        self._due = 0.0
        self._gains: list[float] = []
        self._announced = ""
        self._rate = Rate()
        requests: dict[str, Callable[[], str | None]] = {
            "stand": partial(self._unless_leaving, shield.stand),
            "walk": partial(self._unless_leaving, shield.walk),
            "sit": shield.sit,
            "estop": shield.estop,
            "reset": self._reset,
        }
        for name, request in requests.items():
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
        if self._announced == "fault":
            self._reset_at = time.monotonic()
        return self._shield.reset()

    def step(self) -> float:
        shield, feed = self._shield, self._feed
        self._wait(self._due - time.monotonic())
        now = time.monotonic()
        stamp_ns = self._take_targets(now)
        self._due = now + PERIOD_S * (_PATIENCE if stamp_ns else 1.0)
        feed.poll(now)
        for fault in self._stage_faults.drain():
            if now - self._reset_at > _RESET_S:
                shield.estop(reason=fault.data)
        if self.signals.asked_at is not None:
            shield.sit()
        self.transport.serve()
        ages = Ages(
            *(np.array([now - at]) for at in (feed.joints_at, feed.imu_at, self._policy_at))
        )
        self._send(shield.step(now, feed.sensors, self._wanted, ages), stamp_ns or feed.stamp_ns)
        self._announce_mode()
        return now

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

    def _send(self, allowed: Allowed, stamp_ns: int) -> None:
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
        self._publish_targets((self._damping if allowed.damp[0] else self._targets).pack(stamp_ns))
        self._rate.count += 1

    def _announce_mode(self) -> None:
        mode = self._shield.mode().label
        if mode != self._announced:
            self._announced = mode
            self._publish_mode(String(data=mode))
            self.report_soon()

    def status(self, now: float) -> Status:
        timeout_s = self.robot.safety.timeout_s
        return Status(
            message=self._announced,
            fault=self._shield.faults[0],
            warning=self._feed.problem,
            ready=max(self._feed.age_s(now), now - self._policy_at) <= timeout_s,
            values={
                "mode": self._announced,
                "rate_hz": self._rate.hertz(now),
                "steps": self._rate.count,
            },
        )

    def close(self) -> None:
        if self._announced not in ("passive", "fault"):
            self._shield.estop(reason="the shield was stopped before the robot had sat down")
        self._publish_targets(self._damping.pack(self._feed.stamp_ns))
        self._announce_mode()
        self.report(time.monotonic())
        time.sleep(_LAST_WORDS_S)
