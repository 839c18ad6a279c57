"""The elevation map, from cameras and odometry. It is the same for a simulated robot and a real."""

import json
import math
import time
from collections.abc import Callable

import numpy as np
from rclpy.node import Node

from ferris_bridge.core import Code, InputError
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.frames import Frames
from ferris_bridge.logs.payloads.steps import Steps, step_width
from ferris_bridge.perception.frames import AnyFrame, ColourFrame
from ferris_bridge.perception.grid import MapReport
from ferris_bridge.perception.mapper import IDLE_S, Mapper
from ferris_bridge.perception.sight import Needs
from ferris_bridge.ros import topics
from ferris_bridge.ros.cameras import (
    GRID,
    MAP_POINTS,
    CameraSubscriber,
    labelled,
    point_cloud,
)
from ferris_bridge.ros.node_base import NodeBase, Rate, Status
from ferris_bridge.runtime import sight_messages, wire
from ferris_bridge.runtime.process import Signals
from ferris_bridge.sim.model import RobotModel, read_legs
from ferris_bridge.sim.sight import robot_body

_POLL_S = 0.01
_LARGEST_M = 12.0
_ON_ITS_FEET = "stand", "walk", "sit"


class ElevationMapNode(NodeBase):
    """It reads no 1 kHz topic: the joints' angles and efforts are those of the policy's steps."""

    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport, model = self.robot, self.transport, RobotModel(self.robot)
        needs, body, frames = Needs(robot, {}, True), robot_body(model), Frames.read(self.parameter)
        needs.check(body)
        if not 1.0 <= (size_m := self.parameter("map_size_m")) <= _LARGEST_M:
            raise InputError(f"parameter map_size_m: must be from 1 to {_LARGEST_M:g}")
        self._mapper = Mapper(robot, body, needs.mapped, size_m)
        self._feet, self._order = StateEstimator(read_legs(model)), np.arange(len(robot.joints))
        self._odom_frame, section = frames.full(frames.odom_frame), self.parameter("hardware")
        known = (self._odom_frame, "odom"), (frames.base(model.base), "base")
        self._sources: dict[str, Callable[[], AnyFrame | None]] = {}
        self._inboxes = {}
        for name in needs.mapped:
            if robot.cameras[name].kind == "go2_height_map" and section:
                from ferris_bridge.hardware.go2.height_map import HeightMapReader

                self._sources[name] = HeightMapReader(json.loads(section)).take
            else:
                subscriber = CameraSubscriber(transport, name, robot.cameras[name], known)
                self._sources[name], self._inboxes[name] = subscriber.take, subscriber.inbox
        self._poses = transport.inbox(topics.ODOM._replace(requested=topics.RECENT), raw=True)
        self._steps = transport.inbox(topics.POLICY_STEPS._replace(requested=topics.RECENT))
        self._publish, self._publish_points = map(transport.publisher, (GRID, MAP_POINTS))
        self._wait = self.clock.waiter(list(self._inboxes.values()))
        self._polls = self.clock.simulated or len(self._inboxes) < len(self._sources)
        self._report: MapReport | None = None
        self._shown, self._rate, self._work_ms = False, Rate(self.clock.now()), 0.0

    def step(self) -> float:
        mapper = self._mapper
        self._wait(_POLL_S if self._polls or mapper.waits else IDLE_S)
        began = time.thread_time()
        self._read_robot()
        for name, take in self._sources.items():
            try:
                if (frame := take()) and not isinstance(frame, ColourFrame):
                    inbox = self._inboxes.get(name)
                    at_ns = (
                        self.clock.stamp_of(inbox.arrival_ns()) if inbox else self.clock.stamp_ns()
                    )
                    mapper.on_frame(name, frame, at_ns * 1e-9)
            except wire.WireError as error:
                mapper.checks[name].refuse(str(error))
        if mapper.is_due():
            report = self._report = mapper.update()
            self._publish(labelled(*sight_messages.pack_map(report)))
            if self._shown and report.grid:
                self._publish_points(
                    point_cloud(report.grid.points(), self._odom_frame, report.made_s)
                )
            self._rate.count += 1
            self._work_ms += 0.1 * ((time.thread_time() - began) * 1e3 - self._work_ms)
        return self.clock.now()

    def _read_robot(self) -> None:
        mapper = self._mapper
        for data in self._poses.drain():
            try:
                mapper.on_pose(wire.stamp_ns(data) * 1e-9, *wire.read_pose(data))
            except wire.WireError as error:
                self.node.get_logger().warning(
                    f"cannot use odom: {error}", throttle_duration_sec=5.0
                )
        width = step_width(len(self._order))
        if rows := [each.data for each in self._steps.drain() if len(each.data) == width]:
            steps = Steps.unpack(np.array(rows), self._order)
            for stamp_ns, angles in zip(
                steps.stamp_ns.tolist(), steps.sensors.position, strict=True
            ):
                mapper.on_joints(stamp_ns * 1e-9, angles)
            if self.mode in _ON_ITS_FEET:
                self._feet.update(steps.sensors_at(-1), 0.0)
                mapper.on_feet(steps.stamp_ns[-1] * 1e-9, *(rows[0] for rows in self._feet.footing))

    def on_mode(self, before: str) -> None:
        if self.mode in _ON_ITS_FEET and before not in _ON_ITS_FEET:
            self._mapper.clear()

    def status(self, now: float) -> Status:
        self._shown = self.node.count_subscribers(self.transport.resolve(MAP_POINTS.name)) > 0
        if (report := self._report) is None:
            return Status("waiting for odom", ready=False)
        age_s, cause, problem = report.made_s - report.seen_s, report.cause, None
        if age_s > self.robot.safety.camera_slow_s:
            problem = (
                f"no frame from {cause.topic}" if cause.code is Code.VIEW_STALE else str(cause)
            )
        values = {
            "rate_hz": self._rate.hertz(now),
            "age_ms": round(age_s * 1e3) if math.isfinite(age_s) else None,
            "work_ms": round(self._work_ms, 2),
            "measured_m2": report.grid
            and round(report.grid.measured.sum() * report.grid.cell_m**2, 2),
            "bias_m": round(self._mapper.map.bias_m, 3),
        }
        # A robot that lies or rises has its camera on the floor.
        return Status(
            problem or "mapping", warning=problem if self.mode == "walk" else None, values=values
        )
