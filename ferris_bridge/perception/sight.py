"""Shows policies their views, from the elevation map and from depth images."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ferris_bridge.core import (
    Array,
    Code,
    Fault,
    InputError,
    Legs,
    Robot,
    Sensors,
    rotations,
    suggest,
)
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.shield.checks.sight import Sighting
from ferris_bridge.core.views import DepthImage, HeightScan
from ferris_bridge.perception.body import RobotBody
from ferris_bridge.perception.frames import DepthFrame, FrameCheck
from ferris_bridge.perception.grid import GRID_TOPIC, SIZE_M, MapReport
from ferris_bridge.perception.images import ImageHistory

_LONGEST_STEP_S = 0.1
_MAP_SILENT_S = 0.3
_NO_MAP = Fault(Code.VIEW_STALE, topic=GRID_TOPIC)
_SCAN_MARGIN_M = 0.6
ADD_A_CAMERA = (
    "add one, as in `cameras: {depth: {position_m: [0.3, 0, 0.06], rpy_deg: [0, 40, 0]}}`"
)


class Needs:
    """Which cameras some policies need."""

    def __init__(self, robot: Robot, policies: Mapping[str, Policy], mapping: bool = False) -> None:
        """With `mapping` the elevation map runs, whether or not a policy reads it."""
        views = [view for policy in policies.values() for view in policy.views()]
        self._robot = robot
        self.scans = [view for view in dict.fromkeys(views) if isinstance(view, HeightScan)]
        self.images = [view for view in dict.fromkeys(views) if isinstance(view, DepthImage)]
        self.mapping = mapping or bool(self.scans)
        self.mapped = [name for name, each in robot.cameras.items() if each.map and self.mapping]
        self.cameras = list(dict.fromkeys([*self.mapped, *(view.camera for view in self.images)]))
        reach = max((np.linalg.norm(scan.grid(), axis=-1).max() for scan in self.scans), default=0)
        self.map_size_m = max(2 * (float(reach) + _SCAN_MARGIN_M), SIZE_M)

    def check(self, body: RobotBody) -> None:
        """Raises `InputError` unless the robot has them."""
        robot, file = self._robot, f"{self._robot.path}: cameras"
        if self.mapping and not self.mapped:
            raise InputError(f"{file}: the elevation map needs a camera; {ADD_A_CAMERA}")
        if self.cameras and not robot.feet:
            raise InputError(f"{robot.path}: feet: missing; a robot that sees needs its odometry")
        depth = [name for name, camera in robot.cameras.items() if camera.kind == "depth"]
        for view in self.images:
            if view.camera not in depth:
                remedy = suggest(view.camera, depth) if depth else ADD_A_CAMERA
                raise InputError(f"{file}: the policy reads a depth camera {view.camera}; {remedy}")
        links = {f"{file}.{name}.": robot.cameras[name].link for name in self.cameras}
        for where, link in [*links.items(), *(("height_scan: ", s.link) for s in self.scans)]:
            try:
                body.check_link(link)
            except InputError as error:
                raise InputError(f"{where}{error}") from None


class Sight:
    """For a batch of robots. Call `sense` with each new reading, and `show` before a policy steps.

    Until a map has come, a scan shows level ground at the feet. All times are stamps.
    """

    def __init__(
        self,
        robot: Robot,
        needs: Needs,
        legs: Legs,
        body: RobotBody,
        count: int = 1,
    ) -> None:
        self.odometry = StateEstimator(legs, count)
        """The map must be built on this one."""
        self._body = body
        self.maps = [MapReport(None, _NO_MAP)] * count
        """Put each robot's newest here."""
        self.checks = {
            name: [FrameCheck(camera.data_topic(name), camera, robot.safety) for _ in range(count)]
            for name, camera in robot.cameras.items()
            if any(view.camera == name for view in needs.images)
        }
        self._histories = {v: [ImageHistory(v) for _ in range(count)] for v in needs.images}
        self._images = {v: np.tile(v.blank(), (count, 1)).astype("f4") for v in needs.images}
        self._shown_s = {view: np.full(count, -np.inf) for view in needs.images}
        self._sensors: Sensors | None = None
        self._now_s = -math.inf

    def sense(self, sensors: Sensors, now_s: float) -> Sensors:
        """The same with the estimated velocity, so that no policy need estimate it again."""
        elapsed_s, self._now_s = min(max(now_s - self._now_s, 0.0), _LONGEST_STEP_S), now_s
        self._sensors = replace(sensors, linear_velocity=self.odometry.update(sensors, elapsed_s))
        return self._sensors

    def on_frame(self, camera: str, index: int, frame: DepthFrame) -> bool:
        """Whether it is a good one."""
        check, sensors = self.checks[camera][index], self._sensors
        if not (sensors and check.on_time(frame, self._now_s)):
            return False
        if not check.accepts(frame, np.append(sensors.position[index], sensors.orientation[index])):
            return False
        for view, histories in self._histories.items():
            if view.camera == camera and (row := histories[index].add(frame)) is not None:
                self._images[view][index], self._shown_s[view][index] = row, frame.stamp_s
        return True

    def show(self, policy: Policy) -> None:
        for view in policy.views():
            if isinstance(view, HeightScan):
                policy.show(view, self.scan(view))
            elif isinstance(view, DepthImage):
                policy.show(view, self._images[view])
        if policy.encoder:
            policy.encoder.shown_s = np.array(
                [self._oldest(policy, index)[0] for index in range(len(self.maps))]
            )

    def seen(self, policy: Policy, index: int = 0) -> tuple[float, Fault]:
        """When the oldest of what the policy is shown was taken, and why there is nothing newer."""
        seen_s, cause = self._oldest(policy, index)
        if policy.encoder and policy.encoder.seen_s[index] < seen_s:
            if self._now_s - seen_s < _MAP_SILENT_S:  # so the camera is not to blame
                cause = Fault(Code.VIEW_STALE, topic=policy.encoder.network.path.name)
            seen_s = policy.encoder.seen_s[index]
        return float(seen_s), cause

    def sighting(self, policy: Policy, index: int = 0) -> Sighting:
        seen_s, cause = self.seen(policy, index)
        return Sighting(float(self._now_s - seen_s) if seen_s > -math.inf else math.inf, cause)

    def _oldest(self, policy: Policy, index: int) -> tuple[float, Fault]:
        found = []
        for view in policy.views():
            if isinstance(view, DepthImage):
                found.append((self._shown_s[view][index], self.checks[view.camera][index].cause))
            else:
                report = self.maps[index]
                silent = self._now_s - report.made_s > _MAP_SILENT_S
                found.append((report.seen_s, _NO_MAP if silent else report.cause))
        return min(found, key=lambda each: each[0])

    @np.errstate(invalid="ignore")
    def scan(self, scan: HeightScan) -> Array:
        assert self._sensors
        base, quaternion = self.odometry.position, self._sensors.orientation
        position = base
        if scan.link:
            links = []
            for angles in np.nan_to_num(self._sensors.position):
                self._body.pose(angles)
                links.append(self._body.link(scan.link))
            offsets, turns = map(np.array, zip(*links, strict=True))
            position = base + rotations.rotate(quaternion, offsets)
            quaternion = rotations.multiply(quaternion, turns)
        points = scan.points(position, quaternion)
        ground = np.empty(points.shape[:2])
        ground[:] = (base[:, 2] + self.odometry.footing.ground())[:, None]
        for row, own, report in zip(ground, points, self.maps, strict=True):
            if report.grid:
                row[:] = report.grid.at(own)
        return scan.values(position, ground)
