"""The height map that a Go2 makes from its own LiDAR, and the pose that it is relative to."""

import struct
import time
from typing import TYPE_CHECKING

import numpy as np
from cyclonedds.idl import types

from ferris_bridge.core import Array
from ferris_bridge.hardware.clock import Clock
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.go2.idl import as_bytes, declare_struct
from ferris_bridge.hardware.go2.link import Link, Messages
from ferris_bridge.hardware.go2.settings import Go2Settings
from ferris_bridge.perception.frames import Frame, GridCloud
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.runtime.wire import LITTLE_ENDIAN, WireError

if TYPE_CHECKING:
    from ferris_bridge.sim.simulator import Simulator

HEIGHT_MAPS, POSES = "rt/utlidar/height_map_array", "rt/utlidar/robot_pose"
EMPTY = 1e9
_OLDEST_POSE_S = 0.15
_POSE_TICKS = 20
_EMULATED_ORIGIN_M = np.array(
    [4.8, -7.2, 0.5]
)  # so that nothing can rely on the two frames' agreeing
_HEAD, _SIZES = struct.Struct("<dI"), struct.Struct("<fII2fI")

_XYZ = dict.fromkeys("xyz", types.float64)
_Time = declare_struct("builtin_interfaces", "Time_", sec=types.int32, nanosec=types.uint32)
_Header = declare_struct("std_msgs", "Header_", stamp=_Time, frame_id=str)
_Point = declare_struct("geometry_msgs", "Point_", **_XYZ)
_Quaternion = declare_struct("geometry_msgs", "Quaternion_", **_XYZ, w=types.float64)
_Pose = declare_struct("geometry_msgs", "Pose_", position=_Point, orientation=_Quaternion)
PoseStamped = declare_struct("geometry_msgs", "PoseStamped_", header=_Header, pose=_Pose)
HEIGHT_MAP_FIELDS = {
    "stamp": types.float64,
    "frame_id": str,
    "resolution": types.float32,
    "width": types.uint32,
    "height": types.uint32,
    "origin": types.array[types.float32, 2],  # type: ignore[misc]
    "data": types.sequence[types.float32],  # type: ignore[misc]
}
MESSAGES: Messages = {
    HEIGHT_MAPS: (
        as_bytes(declare_struct("unitree_go", "HeightMap_", **HEIGHT_MAP_FIELDS)),
        "1f43345b5b83d9eef3849047b597",
    ),
    POSES: (PoseStamped, "cbe69d4cd691769eaf8ff6d55c6f"),
}


def read_height_map(wire: bytes) -> tuple[float, HeightGrid]:
    """Its stamp, and its cells. `data[width * y + x]` is the height at a cell's centre."""
    try:
        stamp, letters = _HEAD.unpack_from(wire, 4)
        start = 4 + _HEAD.size + letters + -letters % 4
        cell_m, width, height, x, y, count = _SIZES.unpack_from(wire, start)
        heights = np.frombuffer(wire, "<f4", count, start + _SIZES.size).reshape(height, width).T
        if wire[:2] != LITTLE_ENDIAN[:2] or not (0 < cell_m <= 1 and np.isfinite(x + y)):
            raise ValueError
    except (struct.error, ValueError):
        raise WireError("it is not a whole HeightMap") from None
    corner = x - cell_m / 2, y - cell_m / 2
    return stamp, HeightGrid(heights, np.abs(heights) < 1e3, corner, cell_m)


def write_height_map(stamp: float, grid: HeightGrid) -> bytes:
    origin, data = (
        np.add(grid.corner, grid.cell_m / 2),
        np.where(grid.measured, grid.heights, EMPTY),
    )
    sizes = _SIZES.pack(grid.cell_m, *data.shape, *origin, data.size)
    head = LITTLE_ENDIAN + _HEAD.pack(stamp, 5) + b"odom\0\0\0\0"
    return head + sizes + data.T.astype("<f4").tobytes()


class HeightMapReader:
    """It only listens. Call `take` often: a pose is stamped with the time at which it was found."""

    def __init__(
        self, section: Section, connection: Link | None = None, clock: Clock = time
    ) -> None:
        self._link = connection = connection or Link(Go2Settings.parse(section), MESSAGES)
        self._maps, self._poses = connection.reader(HEIGHT_MAPS), connection.reader(POSES)
        self._clock = clock
        self._map_stamp: float | None = None
        self._pose: tuple[float, Array, Array] | None = None

    def take(self) -> Frame | None:
        """Raises `WireError` for a map that cannot be used."""
        now_s = self._clock.time_ns() * 1e-9
        for sample in self._poses.take():
            at, turn = sample.pose.position, sample.pose.orientation
            pose = np.array([at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z])
            if np.isfinite(pose).all() and abs(np.linalg.norm(pose[3:]) - 1) < 0.1:
                self._pose = now_s, pose[:3], pose[3:]
        for sample in self._maps.take():
            stamp, grid = read_height_map(sample.wire)
            if self._pose is None or now_s - self._pose[0] > _OLDEST_POSE_S:
                raise WireError(f"no recent pose has come on {POSES}")
            if stamp != self._map_stamp:
                self._map_stamp = stamp
                return GridCloud.around(self._pose[0], grid, *self._pose[1:])
        return None


class HeightMapWriter:
    """The emulated robot's end."""

    def __init__(self, section: Section, simulator: "Simulator") -> None:
        self._link, self._simulator = Link(Go2Settings.parse(section), MESSAGES), simulator
        self._write_map, self._write_pose = self._link.writer(HEIGHT_MAPS), self._link.writer(POSES)

    def send_pose(self) -> None:
        """Call it at each tick."""
        if self._simulator.tick % _POSE_TICKS == 0:
            physics = self._simulator.physics
            position = _Point(*(physics.base_position[0] + _EMULATED_ORIGIN_M).tolist())
            w, x, y, z = physics.orientation[0].tolist()
            header = _Header(_Time(*divmod(self._simulator.tick * 10**6, 10**9)), "odom")
            self._write_pose(PoseStamped(header, _Pose(position, _Quaternion(x, y, z, w))))

    def send_map(self, frame: Frame) -> None:
        assert isinstance(frame, GridCloud)
        grid, (x, y, z) = frame.grid, _EMULATED_ORIGIN_M.tolist()
        corner = grid.corner[0] + x, grid.corner[1] + y
        moved = HeightGrid(grid.heights + z, grid.measured, corner, grid.cell_m)
        self._write_map(write_height_map(frame.stamp_s, moved))
