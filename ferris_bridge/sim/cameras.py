"""The robot file's cameras in the simulator, by ray casting: no GPU and no display."""

import copy
import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Protocol

import mujoco
import numpy as np

from ferris_bridge.core import Array, InputError, rotations, suggest
from ferris_bridge.core.config.cameras import OPTICAL_AXES, Camera, axes_of
from ferris_bridge.perception.frames import Cloud, DepthFrame, Frame, GridCloud, Intrinsics
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.sim.depth_faults import corrupt
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.physics import Physics
from ferris_bridge.sim.simulator import Simulator

_HEIGHT_MAP_CELL_M, _HEIGHT_MAP_CELLS = 0.06, 56  # of a Go2's own, the part that a map can use
_SEEN, _HIDDEN = 0, 1
_GROUPS = np.eye(mujoco.mjNGROUP, dtype=np.uint8)[_SEEN]
_HOUSING_M = 0.01
_LIDAR_NOISE_M, _LIDAR_HOLES, _LIDAR_STRAYS = 0.01, 0.05, 0.002


def check_mounts(model: RobotModel) -> None:
    for name, camera in model.robot.cameras.items():
        if camera.link and camera.link not in model.bodies:
            raise InputError(
                f"{model.robot.path}: cameras.{name}.link: the robot has no body {camera.link}; "
                + suggest(camera.link, model.bodies)
            )


class Renderer(Protocol):
    """Draws what one robot of the batch sees. `axes` are the optical frame's, as columns."""

    def depth(self, index: int, position: Array, axes: Array, intrinsics: Intrinsics) -> Array:
        """In metres along the optical axis; infinite where nothing is hit."""


class RayCaster:
    """The physics' own scene as a `Renderer`, posed for one robot at a time."""

    def __init__(self, physics: Physics, cameras: Sequence[Camera]) -> None:
        if not hasattr(physics, "batch"):
            raise InputError("cameras: the smooth engine has none; use --engine mujoco")
        self._batch, self._base = physics.batch, physics.robot_model.base
        self._model = model = copy.copy(physics.model)
        self._data = mujoco.MjData(model)
        model.geom_group[:], model.geom_matid[:], model.geom_rgba[:, 3] = _SEEN, -1, 1.0
        self.pose(0)
        for camera in cameras:  # a model's coarse shapes often enclose the lens
            position, _ = self.mount(camera, np.zeros(3), np.zeros(3))
            axes, bounds = self._data.geom_xmat.reshape(-1, 3, 3), model.geom_aabb
            local = ((position - self._data.geom_xpos)[:, None] @ axes)[:, 0] - bounds[:, :3]
            carrier = model.body(camera.link or self._base).weldid
            fixed = (model.body_weldid[model.geom_bodyid] == carrier) & (model.geom_bodyid > 0)
            model.geom_group[fixed & (np.abs(local) < bounds[:, 3:] + _HOUSING_M).all(-1)] = _HIDDEN

    def pose(self, index: int) -> None:
        for name in "geom_dataid", "body_pos":
            if (own := self._batch.expanded(name)) is not None:
                getattr(self._model, name)[:] = own[index]
        for name in ("qpos", "mocap_pos", "mocap_quat") if self._model.nmocap else ("qpos",):
            getattr(self._data, name)[:] = self._batch.bind(name)[index]
        mujoco.mj_kinematics(self._model, self._data)

    def mount(self, camera: Camera, offset_m: Array, tilt_deg: Array) -> tuple[Array, Array]:
        """Its position and axes in the world, with these errors, for the robot that is posed."""
        link = self._data.body(camera.link or self._base)
        turn = link.xmat.reshape(3, 3)
        return link.xpos + turn @ (offset_m + camera.position_m), turn @ axes_of(
            tilt_deg + camera.rpy_deg
        )

    def ranges(self, position: Array, rays: Array) -> Array:
        """In units of each ray's length, which must not be under 1."""
        geoms, ranges = np.empty(len(rays), np.int32), np.empty(len(rays))
        mujoco.mj_multiRay(
            self._model, self._data, position, rays.ravel(), _GROUPS, 1, -1,
            geoms, ranges, None, len(rays), mujoco.mjMAXVAL,
        )  # fmt: skip
        return np.where(ranges < 0, np.inf, ranges)

    def depth(self, index: int, position: Array, axes: Array, intrinsics: Intrinsics) -> Array:
        """The robot must be the one that is posed."""
        rays = intrinsics.rays()
        return self.ranges(position, rays.reshape(-1, 3) @ axes.T).reshape(rays.shape[:2])


class SimulatedCameras:
    """Those with these names, on each robot of a simulator, with the world's faults."""

    def __init__(
        self, simulator: Simulator, names: Sequence[str], renderer: Renderer | None = None
    ) -> None:
        """`renderer` takes the images in place of MuJoCo's rays."""
        self._simulator, self._rng = simulator, simulator.camera_rng
        self.cameras = {name: simulator.robot.cameras[name] for name in names}
        self._rays = RayCaster(simulator.physics, list(self.cameras.values()))
        self._renderer = renderer or self._rays
        self._due_s = dict.fromkeys(names, simulator.time_s)
        self._last: dict[tuple[str, int], Frame] = {}
        self._under_way: list[tuple[float, int, int, str, Frame]] = []
        self._numbers = count()
        self.wake_s = simulator.time_s
        """`update` has nothing to do before this time of the simulator's."""

    def update(self, stamp_s: float) -> Iterator[tuple[int, str, Frame]]:
        """Takes the frames that are due, and gives those that arrive: robot, camera and frame."""
        simulator, under_way = self._simulator, self._under_way
        now, values = simulator.time_s + simulator.timestep / 2, simulator.camera_values
        for name, camera in self.cameras.items():
            if now >= self._due_s[name]:
                self._due_s[name] = max(self._due_s[name] + 1 / camera.rate_hz, now)
                for index in range(simulator.count):
                    if self._rng.random() >= values["camera_loss"][index, 0]:
                        arrival_s = simulator.time_s + values["camera_delay_ms"][index, 0] * 1e-3
                        frame = self._take(name, index, stamp_s)
                        heapq.heappush(
                            under_way, (arrival_s, next(self._numbers), index, name, frame)
                        )
        while under_way and under_way[0][0] <= now:
            yield heapq.heappop(under_way)[2:]
        soonest_s = min(*self._due_s.values(), under_way[0][0] if under_way else math.inf)
        self.wake_s = soonest_s - simulator.timestep / 2

    def _take(self, name: str, index: int, stamp_s: float) -> Frame:
        simulator, camera, rng = self._simulator, self.cameras[name], self._rng
        values = {key: rows[index] for key, rows in simulator.camera_values.items()}
        if (name, index) in self._last and rng.random() < values["camera_frozen"][0]:
            return replace(self._last[name, index], stamp_s=stamp_s)
        scale, covered = simulator.values["noise_scale"][index, 0], values["camera_covered"][0]
        flaws = [scale * values[f"camera_{key}"][0] for key in ("noise", "holes", "false_returns")]
        self._rays.pose(index)
        position, axes = self._rays.mount(
            camera, values["camera_offset_m"], values["camera_tilt_deg"]
        )
        frame: Frame
        if camera.kind == "depth":
            intrinsics = Intrinsics.of(camera)
            truth = self._renderer.depth(index, position, axes @ OPTICAL_AXES, intrinsics)
            depth = corrupt(truth, camera, intrinsics, rng, *flaws)
            depth[:, : round(covered * intrinsics.width)] = 0.0
            frame = DepthFrame(stamp_s, depth, intrinsics)
        elif camera.kind == "points":
            points = self._lidar(camera, position, axes, *flaws)
            frame = Cloud(stamp_s, points[round(covered * len(points)) :].astype(np.float32))
        else:
            grid, physics = self._height_map(index, flaws[0], flaws[1], covered), simulator.physics
            pose = physics.base_position[index], physics.orientation[index]
            frame = GridCloud.around(stamp_s, grid, *pose)
        self._last[name, index] = frame
        return frame

    def _lidar(
        self,
        camera: Camera,
        position: Array,
        axes: Array,
        noise: float,
        holes: float,
        strays: float,
    ) -> Array:
        """Its directions differ from frame to frame, as a Livox's or a Unitree L1's do."""
        rng, size, half = self._rng, camera.size[0] * camera.size[1], camera.horizontal_fov_deg / 2
        around = np.radians(np.sort(rng.uniform(-half, half, size)))
        up = np.radians(rng.uniform(*camera.elevation_deg, size))
        rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)
        ranges, chance = self._rays.ranges(position, rays @ axes.T), rng.random(size)
        ranges *= np.where(chance > 1 - strays * _LIDAR_STRAYS, rng.uniform(0.1, 1.0, size), 1.0)
        ranges += noise * _LIDAR_NOISE_M * rng.standard_normal(size)
        kept = (ranges < camera.range_m[1]) & (chance >= holes * _LIDAR_HOLES)
        return rays[kept] * ranges[kept, None]

    def _height_map(self, index: int, noise: float, holes: float, covered: float) -> HeightGrid:
        """The truth with noise and holes: how a Go2 makes it is not known."""
        physics, rng = self._simulator.physics, self._rng
        cells, cell_m, base = _HEIGHT_MAP_CELLS, _HEIGHT_MAP_CELL_M, physics.base_position[index]
        corner = (np.floor(base[:2] / cell_m) - cells // 2) * cell_m
        points = np.zeros((self._simulator.count, cells * cells, 3))
        points[..., :2] = corner + (np.indices((cells, cells)).reshape(2, -1).T + 0.5) * cell_m
        upright = rotations.matrix(physics.terrain.orientation[index])[2, 2]
        heights = -physics.terrain.clearance(points)[index].reshape(cells, cells) / upright
        heights += noise * _LIDAR_NOISE_M * rng.standard_normal(heights.shape)
        measured = rng.random(heights.shape) >= max(holes * _LIDAR_HOLES, covered)
        return HeightGrid(heights, measured, (corner[0], corner[1]), cell_m)
