"""The elevation map's node without ROS: it puts frames where the robot was when it took them."""

import math
from bisect import bisect
from collections import deque
from collections.abc import Iterable

import numpy as np

from ferris_bridge.core import Array, Robot, rotations
from ferris_bridge.core.config.cameras import OPTICAL_AXES, Camera
from ferris_bridge.core.height_anchor import PLANTED_LOAD
from ferris_bridge.perception.body import RobotBody
from ferris_bridge.perception.elevation import ElevationMap
from ferris_bridge.perception.frames import Cloud, DepthFrame, Frame, FrameCheck, usable_points
from ferris_bridge.perception.grid import SIZE_M, MapReport
from ferris_bridge.perception.images import image_points

IDLE_S = 0.1
"""Without frames the map is made anew this often, from the feet."""
_HISTORY_S = 6.0
_JUMP_M, _GAP_S = 0.5, 1.0
_CEILING_M = 0.5  # above the base; what is higher may be walked under
_MOST_POINTS, _MOST_WAITING = 20_000, 8


class History:
    """Stamped rows of numbers, with straight lines between them."""

    def __init__(self) -> None:
        self._stamps: deque[float] = deque()
        self._rows: deque[Array] = deque()
        self.newest_s = -math.inf

    def add(self, stamp_s: float, row: Array) -> None:
        stamps, rows = self._stamps, self._rows
        while stamps and not 0 < stamp_s - stamps[-1] < _GAP_S:
            stamps.pop(), rows.pop()
        while stamps and stamp_s - stamps[0] > _HISTORY_S:
            stamps.popleft(), rows.popleft()
        stamps.append(stamp_s)
        rows.append(row)
        self.newest_s = stamp_s

    def at(self, stamp_s: float) -> Array | None:
        """None before the first row, and the last one after it."""
        stamps, rows = self._stamps, self._rows
        if (after := bisect(stamps, stamp_s)) in (0, len(stamps)):
            return rows[-1] if after else None
        share = (stamp_s - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        return rows[after - 1] + share * (rows[after] - rows[after - 1])


def points_in_base(frame: Frame, camera: Camera, body: RobotBody) -> Array:
    """For `body` as it is posed. A cloud in the frame `heading` or `odom` is not for this."""
    if isinstance(frame, DepthFrame):
        points, optical = image_points(frame, camera), True
    else:
        points, optical = usable_points(frame, camera), frame.frame == "optical"
        points = points[:: math.ceil(len(points) / _MOST_POINTS) or 1]
        if frame.frame == "base":
            return points
    position, quaternion = body.link(camera.link)
    turn = rotations.matrix(quaternion)
    axes = turn @ camera.axes @ (OPTICAL_AXES if optical else np.eye(3))
    return points @ axes.T + (position + turn @ camera.position_m)


class Mapper:
    """One robot's. Give it whatever comes, and call `update`. All times are stamps.

    Without joint angles it takes the robot to be in its standing pose.
    """

    def __init__(
        self, robot: Robot, body: RobotBody, cameras: Iterable[str], size_m: float = SIZE_M
    ) -> None:
        self._robot, self._body, self.map = robot, body, ElevationMap(size_m)
        self.checks = {
            name: FrameCheck(
                robot.cameras[name].data_topic(name), robot.cameras[name], robot.safety
            )
            for name in cameras
        }
        self._received_s = dict.fromkeys(self.checks, -math.inf)
        self._poses, self._angles = History(), History()
        self._waiting: deque[tuple[str, Frame, float]] = deque(maxlen=_MOST_WAITING)
        self._feet: tuple[float, Array] | None = None
        self._made_s = -math.inf

    @property
    def waits(self) -> bool:
        """Whether a frame is newer than odometry."""
        return bool(self._waiting)

    @property
    def has_odometry(self) -> bool:
        return self._poses.newest_s > -math.inf

    def clear(self) -> None:
        """For when the robot may have been carried."""
        self.map.clear()
        self._waiting.clear()
        for check in self.checks.values():
            check.seen_s = -math.inf

    def on_pose(self, stamp_s: float, position: Array, quaternion: Array) -> None:
        """Of the base in the frame `odom`. A jump, as of a restart, clears the map."""
        pose, length = np.concatenate([position, quaternion]), math.sqrt(quaternion @ quaternion)
        if not (np.abs(pose).max() < 1e7 and length > 0.5):
            return
        pose[3:] /= length
        if (last := self._poses.at(math.inf)) is not None:
            pose[3:] *= math.copysign(1.0, pose[3:] @ last[3:])
            paused = abs(stamp_s - self._poses.newest_s) > _GAP_S
            if paused or np.abs(pose - last)[:3].max() > _JUMP_M:
                self.clear()
                self._poses = History()
        self._poses.add(stamp_s, pose)

    def on_joints(self, stamp_s: float, angles: Array) -> None:
        if np.isfinite(angles).all():
            self._angles.add(stamp_s, angles.copy())

    def on_feet(self, stamp_s: float, soles: Array, load: Array) -> None:
        """One robot's rows of a `Footing`."""
        self._feet = stamp_s, soles[load > PLANTED_LOAD]

    def on_frame(self, camera: str, frame: Frame, received_s: float) -> None:
        if self.has_odometry and self.checks[camera].on_time(frame, self._poses.newest_s):
            self._waiting.append((camera, frame, received_s))

    def is_due(self) -> bool:
        """Whether `update` has anything to do."""
        now_s = self._poses.newest_s
        ready = any(frame.stamp_s <= now_s for _, frame, _ in self._waiting)
        return self.has_odometry and (ready or abs(now_s - self._made_s) >= IDLE_S)

    def update(self) -> MapReport:
        """Call it when `is_due`."""
        now_s = self._made_s = self._poses.newest_s
        here = self._poses.at(now_s)
        assert here is not None
        self.map.centre_on(here)
        for _ in range(len(self._waiting)):
            name, frame, received_s = entry = self._waiting.popleft()
            if frame.stamp_s > now_s:
                self._waiting.append(entry)
            elif self._add(name, frame):
                self._received_s[name] = received_s
        if self._feet and (then := self._poses.at(self._feet[0])) is not None:
            self.map.stand_on(then[:3] + self._feet[1])
        self._feet = None
        name, check = min(self.checks.items(), key=lambda each: each[1].seen_s)
        return MapReport(self.map.grid(), check.cause, check.seen_s, self._received_s[name], now_s)

    def _add(self, name: str, frame: Frame) -> bool:
        pose, camera = self._poses.at(frame.stamp_s), self._robot.cameras[name]
        if pose is None or not self.checks[name].accepts(frame, pose):
            return False
        position, turn = pose[:3], rotations.matrix(pose[3:] / np.linalg.norm(pose[3:]))
        angles = self._angles.at(frame.stamp_s)
        self._body.pose(self._robot.stand_pose if angles is None else angles)
        if isinstance(frame, Cloud) and frame.frame == "odom":
            points = (frame.points - position) @ turn
        elif isinstance(frame, Cloud) and frame.frame == "heading":
            points = frame.points @ (rotations.matrix(rotations.heading(pose[3:])).T @ turn)
        else:
            points = points_in_base(frame, camera, self._body)
        level = points @ turn.T
        kept = (level[:, 2] < _CEILING_M) & ~self._body.covers(points)
        self.map.add(level[kept] + position)
        return True
