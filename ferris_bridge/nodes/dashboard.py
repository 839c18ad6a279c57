"""The dashboard. It reads the policy's steps, and so needs no 1 kHz sensor topic."""

import json
import time
from contextlib import suppress

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ferris_bridge.logs.payloads.steps import Steps, step_width
from ferris_bridge.nodes.sim import EVENT
from ferris_bridge.perception.frames import ColourFrame, DepthFrame
from ferris_bridge.ros import topics
from ferris_bridge.ros.cameras import GRID, CameraSubscriber, named_cameras
from ferris_bridge.ros.clients import SET_PARAMETERS, TeleopPublisher, TriggerClients
from ferris_bridge.ros.clock import CLOCK, Clock
from ferris_bridge.ros.node_base import NodeBase, Status
from ferris_bridge.ros.policy_parameters import PolicyParameters
from ferris_bridge.ros.transport import Inbox
from ferris_bridge.runtime import diagnostics, wire
from ferris_bridge.runtime.process import Signals
from ferris_bridge.runtime.sight_messages import read_map
from ferris_bridge.runtime.step_messages import unpack_forecast
from ferris_bridge.ui.dashboard.dashboard import FRAME_S, Dashboard
from ferris_bridge.ui.dashboard.graph_time import GraphTime
from ferris_bridge.ui.dashboard.reports import NodeReport
from ferris_bridge.ui.dashboard.sessions import Change

_IDLE_S = 0.2
_SUMMARY_S, _PICTURES_S = 0.1, 0.25
_LEVELS = {DiagnosticStatus.OK: "ok", DiagnosticStatus.ERROR: "fault"}


def _report(status: DiagnosticStatus, now: float, stamp_s: float) -> tuple[str, NodeReport]:
    """Another program's trouble is shown, but not as a fault of the robot, nor under our name."""
    level = _LEVELS.get(status.level, "warning")
    if not diagnostics.is_ours(status):
        level = "ok" if level == "ok" else "warning"
        return f"{status.name} (another program)", NodeReport(now, level, status.message, {})
    values = {pair.key: pair.value for pair in status.values}
    return status.name, NodeReport(now, level, status.message, values, stamp_s)


class DashboardNode(NodeBase):
    def __init__(self, node: Node, signals: Signals) -> None:
        super().__init__(node, signals)
        robot, transport = self.robot, self.transport
        contracts = {name: each.contract for name, each in PolicyParameters(self).open().items()}
        self._cameras = named_cameras(robot, self.parameter("cameras"))
        address = self.parameter("address")
        self._page = page = Dashboard(
            robot, contracts, address, bool(self._cameras), self.parameter("require_token")
        )
        world = self.parameter("world")
        seed = self.parameter("seed")
        if world:
            page.show_world(world, seed)
        self._time = GraphTime(time.monotonic())
        self._ticks = transport.inbox(CLOCK, raw=True) if self.uses_sim_time else None
        self._clock_s: float | None = None
        self._fired = transport.inbox(topics.FIRED_EVENTS)
        self._images: dict[str, CameraSubscriber] = {}
        self._maps: Inbox | None = None
        self._reports = transport.inbox(topics.DIAGNOSTICS)
        self._readings: list[Inbox] = []
        self._reader, self._order = (
            wire.JointStateReader(robot.joints),
            np.arange(len(robot.joints)),
        )
        self._clients = TriggerClients(node, [*page.sessions.services, SET_PARAMETERS])
        self._teleop = TeleopPublisher(transport)
        self._publish_event = transport.publisher(EVENT)
        self._publish_pose = transport.publisher(topics.EXTERNAL_TARGETS)
        self._serve = transport.waiter()
        self._watched = False
        self._due = self._next_summary = self._next_pictures = 0.0
        token = f"; its token is in {page.token_source}" if page.token_source else ""
        node.get_logger().info(f"open {page.url}{token}")

    def make_clock(self, members: str) -> Clock:
        """An operator's keys time out in real time."""
        return Clock(self.transport)

    def step(self) -> float:
        page = self._page
        sessions = page.sessions
        sessions.wake.wait(max(self._due - time.monotonic(), 0.0))
        wall_s = time.monotonic()
        if self._ticks and (data := self._ticks.take()) is not None:
            self._clock_s = wire.stamp_ns(data) * 1e-9
        now = self._time.advance(wall_s, self._clock_s)
        self._pass_on_requests(now)
        self._teleop.send(wall_s, sessions.command(wall_s))
        self._serve(0.0)
        for answer in self._clients.answers(now):
            page.on_answer(now, *answer)
        watched = sessions.watched(wall_s)
        page.posing.keep_if(watched and self.mode == "walk")
        if pose := page.posing.targets:
            self._publish_pose(JointState(name=list(pose), position=list(pose.values())))
        self._due = wall_s + (FRAME_S if watched else _IDLE_S)
        if wall_s >= self._next_summary or watched != self._watched:
            self._next_summary = wall_s + _SUMMARY_S
            self._watched = watched
            self._read_reports(now)
            if watched:
                page.summarize(now, self._clients.offered(), self._time.notices())
        if watched:
            self._read(now)
            if wall_s >= self._next_pictures:
                self._next_pictures = wall_s + _PICTURES_S
                self._read_pictures(now)
            page.post(now)
        else:
            sessions.state = "null"
        return wall_s

    def _pass_on_requests(self, now: float) -> None:
        for request in self._page.requests(now):
            if isinstance(request, str):
                self._clients.call_async(request, now)
            elif isinstance(request, Change):
                self._clients.call_async(SET_PARAMETERS, now, **{request.key: request.value})
            else:
                self._publish_event(String(data=json.dumps(request)))

    def _read_reports(self, now: float) -> None:
        for message in self._reports.drain():
            stamp_s = message.header.stamp.sec + message.header.stamp.nanosec * 1e-9
            for status in message.status:
                self._page.diagnostics.on_report(*_report(status, now, stamp_s))
        for message in self._fired.drain():
            self._page.on_event(now, message.data)

    def _read(self, now: float) -> None:
        page = self._page
        if not self._readings:  # only now, since a listener to odom gives the policy's node work
            newest_step = topics.POLICY_STEPS._replace(requested=topics.NEWEST)
            raw = topics.ODOM, topics.GROUND_TRUTH, topics.JOINT_TARGETS, topics.FORECAST
            self._readings = [self.transport.inbox(each, raw=True) for each in (newest_step, *raw)]
        step, odometry, truth, targets, foreseen = (each.take() for each in self._readings)
        joints = len(self._order)
        with suppress(wire.WireError):  # the nodes that need these report that
            if odometry is not None:
                velocity = wire.read_planar_velocity(odometry)
                page.on_odometry(now, wire.read_pose(odometry)[0], velocity)
            if truth is not None:
                page.on_truth(*wire.read_pose(truth))
            if foreseen and (forecast := unpack_forecast(wire.read_numbers(foreseen), joints)):
                page.on_forecast(now, forecast)
            if targets is not None:
                self._reader.read(targets)
                page.scene.targets = self._reader.position
        if step is not None and len(row := wire.read_numbers(step)) == step_width(joints):
            steps = Steps.unpack(row[None], self._order)
            page.on_step(now, steps.sensors, steps.command[0])

    def _read_pictures(self, now: float) -> None:
        if not (pictures := self._page.pictures):
            return
        if not self._maps:
            self._maps = self.transport.inbox(GRID)
            self._images = {
                name: CameraSubscriber(self.transport, name, camera)
                for name, camera in self._cameras.items()
                if camera.has_images
            }
        for name, subscriber in self._images.items():
            with suppress(wire.WireError):  # the node that needs it reports that
                if isinstance(frame := subscriber.take(), DepthFrame):
                    pictures.show_depth(now, name, self._cameras[name], frame)
                elif isinstance(frame, ColourFrame):
                    pictures.show_colour(now, name, frame)
        with suppress(wire.WireError):
            if (message := self._maps.take()) and (grid := read_map(message).grid):
                self._page.show_map(now, grid)

    def on_mode(self, before: str) -> None:
        self._page.diagnostics.on_mode(self.mode, self._time.now)
        self._next_summary = 0.0

    def status(self, now: float) -> Status:
        page = self._page
        values = {"url": page.url, "watched": page.sessions.watched(now)}
        return Status(f"serving {page.url}", values=values)

    def close(self) -> None:
        self._teleop.send(time.monotonic(), None)
        self._page.close()
        self._clients.close()
