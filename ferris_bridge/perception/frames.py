"""What cameras deliver, and whether it can be believed."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ferris_bridge.core import Array, Code, Fault, Mask, rotations
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.core.config.safety import Safety
from ferris_bridge.perception.grid import HeightGrid

_MOVED = 0.02  # in metres or radians
_AHEAD_S, _BEHIND_S = 0.25, 5.0
_GRID_REACH_M = 1.7
_QUARTERS = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]) / 4
_BLACK, _WHITE = 12, 250
_FULL_CLOUD = 500  # points; a LiDAR leaves out those without a return


class Intrinsics(NamedTuple):
    """Of a pinhole camera, in pixels, whose centres are whole numbers."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @staticmethod
    def of(camera: Camera) -> "Intrinsics":
        """As the robot file describes it."""
        width, height = camera.size
        focal = width / 2 / math.tan(math.radians(camera.horizontal_fov_deg) / 2)
        return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    def resized(self, width: int, height: int) -> "Intrinsics":
        """With the same field of view."""
        across, down = width / self.width, height / self.height
        centre = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(width, height, self.fx * across, self.fy * down, *centre)

    @lru_cache(maxsize=16)  # noqa: B019
    def rays(self, stride: int = 1) -> Array:
        """(rows, columns, 3) in the optical frame, each with a z of 1."""
        v, u = np.mgrid[: self.height : stride, : self.width : stride]
        return np.stack([(u - self.cx) / self.fx, (v - self.cy) / self.fy, 1 + 0 * u], -1)


@dataclass(frozen=True)
class DepthFrame:
    stamp_s: float
    """When it was taken."""
    depth: Array
    """In metres along the optical axis; 0 where there is no return."""
    intrinsics: Intrinsics

    @property
    def data(self) -> Array:
        return self.depth


@dataclass(frozen=True)
class ColourFrame:
    stamp_s: float
    image: Array
    """(rows, columns, 3): red, green and blue, in bytes."""
    intrinsics: Intrinsics

    @property
    def data(self) -> Array:
        return self.image


@dataclass(frozen=True)
class Cloud:
    stamp_s: float
    points: Array
    """(points, 3), all finite."""
    frame: Literal["link", "optical", "base", "heading", "odom"] = "link"
    """The first two are the sensor's, with x or z forward. `heading` is the base's, levelled."""

    @property
    def data(self) -> Array:
        return self.points


@dataclass(frozen=True, kw_only=True)
class GridCloud(Cloud):
    """From another program's height map."""

    grid: HeightGrid

    @staticmethod
    def around(stamp_s: float, grid: HeightGrid, position: Array, quaternion: Array) -> "GridCloud":
        """The base's pose is in the grid's frame. Each cell gives four points, to leave no gaps."""
        centres = grid.points() - position
        centres = centres[np.abs(centres[:, :2]).max(-1) < _GRID_REACH_M]
        points = (centres[:, None] + _QUARTERS * grid.cell_m).reshape(-1, 3)
        level = points @ rotations.matrix(rotations.heading(quaternion))
        return GridCloud(stamp_s, level.astype(np.float32), "heading", grid=grid)


Frame = DepthFrame | Cloud
"""What measures distances."""
AnyFrame = Frame | ColourFrame


def in_range(values: Array, camera: Camera) -> Mask:
    return (values >= max(camera.range_m[0], 1e-3)) & (values <= camera.range_m[1])


def usable_points(cloud: Cloud, camera: Camera) -> Array:
    """Only a cloud around its sensor tells each point's range."""
    if cloud.frame not in ("link", "optical"):
        return cloud.points
    return cloud.points[in_range(np.linalg.norm(cloud.points, axis=-1), camera)]


class FrameCheck:
    """Follows one camera of one robot: when it last gave a good frame, and why not since."""

    def __init__(self, topic: str, camera: Camera, safety: Safety) -> None:
        self._topic, self._camera, self._least = topic, camera, safety.camera_valid_share
        self._stale = Fault(Code.VIEW_STALE, topic=topic)
        self.seen_s = -math.inf
        self.cause = self._stale
        self._last: Array | None = None
        self._pose_then: Array = np.zeros(0)

    def refuse(self, reason: str) -> None:
        """For a message that gave no frame."""
        self.cause = Fault(Code.UNUSABLE_MESSAGE, topic=self._topic, detail=reason)

    def on_time(self, frame: AnyFrame, now_s: float) -> bool:
        """`now_s` is the stamp of the robot's newest readings."""
        if not -_BEHIND_S < (ahead_s := frame.stamp_s - now_s) < _AHEAD_S:
            self.cause = Fault(Code.VIEW_CLOCK, topic=self._topic, extra=(ahead_s,))
            return False
        if self.seen_s > now_s + _AHEAD_S:  # the clock has been set back
            self.seen_s = -math.inf
        return frame.stamp_s > self.seen_s

    def accepts(self, frame: AnyFrame, pose: Array) -> bool:
        """`pose` is any numbers that change when the robot moves.

        A camera without noise repeats itself while all is still, so that alone is no fault.
        """
        if (share := self._valid_share(frame)) < self._least:
            self.cause = Fault(Code.VIEW_BLINDED, topic=self._topic, extra=(share, self._least))
            return False
        if self._last is None or not np.array_equal(frame.data, self._last):
            self._last, self._pose_then = frame.data, pose.copy()
        elif self.cause.code is Code.VIEW_FROZEN or np.abs(pose - self._pose_then).max() > _MOVED:
            self.cause = Fault(Code.VIEW_FROZEN, topic=self._topic)
            return False
        self.seen_s, self.cause = frame.stamp_s, self._stale
        return True

    def _valid_share(self, frame: AnyFrame) -> float:
        if isinstance(frame, ColourFrame):
            brightness = frame.image[::2, ::2].mean(-1)
            return float(np.mean((brightness > _BLACK) & (brightness < _WHITE)))
        if isinstance(frame, DepthFrame):
            return float(np.count_nonzero(in_range(frame.depth, self._camera)) / frame.depth.size)
        return len(usable_points(frame, self._camera)) / _FULL_CLOUD
