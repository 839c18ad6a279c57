"""The robot file's cameras in the simulator, by ray casting: no GPU and no display."""

import heapq
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from ferris_bridge.core import Array, InputError, Values, rotations, suggest
from ferris_bridge.core.config.cameras import OPTICAL_AXES, Camera
from ferris_bridge.perception.frames import (
    AnyFrame,
    Cloud,
    ColourFrame,
    DepthFrame,
    GridCloud,
    Intrinsics,
)
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.sim.depth_faults import corrupt
from ferris_bridge.sim.looks import developed
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.rays import RayCaster, Renderer, Scenery
from ferris_bridge.sim.simulator import Simulator

_HEIGHT_MAP_CELL_M, _HEIGHT_MAP_CELLS = 0.06, 56  # of a Go2's own, the part that a map can use
_LIDAR_NOISE_M, _LIDAR_HOLES, _LIDAR_STRAYS = 0.01, 0.05, 0.002


def check_mounts(model: RobotModel) -> None:
    for name, camera in model.robot.cameras.items():
        if camera.link and camera.link not in model.bodies:
            raise InputError(
                f"{model.robot.path}: cameras.{name}.link: the robot has no body {camera.link}; "
                + suggest(camera.link, model.bodies)
            )


class SimulatedCameras:
    """Those with these names, on each robot of a simulator, with the world's faults."""

    def __init__(
        self,
        simulator: Simulator,
        names: Sequence[str],
        renderer: Renderer | None = None,
        scenery: Scenery | None = None,
        worker: Executor | None = None,
    ) -> None:
        """`renderer` takes the depth images in place of MuJoCo's rays.

        `scenery` is the world's, if it is loaded already. A `worker`, with one thread, takes colour
        images and those of a scene, which are slow. A frame that is due while it is busy is lost.
        """
        self._simulator, self._rng = simulator, simulator.camera_rng
        self.cameras = {name: simulator.robot.cameras[name] for name in names}
        if simulator.world.scene and any(each.has_images for each in self.cameras.values()):
            scenery = scenery or Scenery(simulator.world.scene)
        self._rays = RayCaster(simulator.physics, list(self.cameras.values()), scenery)
        self._renderer = renderer or self._rays
        slow = simulator.world.scene or any(each.kind == "color" for each in self.cameras.values())
        self._worker = worker if slow else None
        self._due_s = dict.fromkeys(names, simulator.time_s)
        self._last: dict[tuple[str, int], AnyFrame] = {}
        self._begun: dict[tuple[str, int], Future[AnyFrame]] = {}
        self._under_way: list[tuple[float, int, int, str, Future[AnyFrame]]] = []
        self._numbers = count()
        self.wake_s = simulator.time_s
        """`update` has nothing to do before this time of the simulator's."""

    def update(self, stamp_s: float) -> Iterator[tuple[int, str, AnyFrame]]:
        """Takes the frames that are due, and gives those that arrive: robot, camera and frame."""
        simulator, under_way = self._simulator, self._under_way
        now, values = simulator.time_s + simulator.timestep / 2, simulator.camera_values
        for name, camera in self.cameras.items():
            if now >= self._due_s[name]:
                self._due_s[name] = max(self._due_s[name] + 1 / camera.rate_hz, now)
                for index in range(simulator.count):
                    busy = (name, index) in self._begun and not self._begun[name, index].done()
                    if self._rng.random() >= values["camera_loss"][index, 0] and not busy:
                        arrival_s = simulator.time_s + values["camera_delay_ms"][index, 0] * 1e-3
                        taken = self._begun[name, index] = self._begin(name, index, stamp_s)
                        heapq.heappush(
                            under_way, (arrival_s, next(self._numbers), index, name, taken)
                        )
        while under_way and under_way[0][0] <= now and under_way[0][4].done():
            _, _, index, name, taken = heapq.heappop(under_way)
            yield index, name, taken.result()
        soonest_s = min(*self._due_s.values(), under_way[0][0] if under_way else math.inf)
        self.wake_s = soonest_s - simulator.timestep / 2

    def _begin(self, name: str, index: int, stamp_s: float) -> Future[AnyFrame]:
        """Notes all that may change before the frame is taken."""
        simulator = self._simulator
        values = {key: rows[index].copy() for key, rows in simulator.camera_values.items()}
        values["noise_scale"] = simulator.values["noise_scale"][index].copy()
        take = partial(self._take, name, index, stamp_s, values, self._rays.snapshot(index))
        if self._worker and self.cameras[name].kind != "go2_height_map":
            return self._worker.submit(take)
        taken: Future[AnyFrame] = Future()
        taken.set_result(take())
        return taken

    def _take(
        self,
        name: str,
        index: int,
        stamp_s: float,
        values: Values,
        snapshot: list[tuple[Array, Array]],
    ) -> AnyFrame:
        camera, rng = self.cameras[name], self._rng
        if (name, index) in self._last and rng.random() < values["camera_frozen"][0]:
            return replace(self._last[name, index], stamp_s=stamp_s)
        scale, covered = values["noise_scale"][0], values["camera_covered"][0]
        flaws = [scale * values[f"camera_{key}"][0] for key in ("noise", "holes", "false_returns")]
        if camera.kind == "go2_height_map":
            grid, physics = (
                self._height_map(index, flaws[0], flaws[1], covered),
                self._simulator.physics,
            )
            pose = physics.base_position[index], physics.orientation[index]
            self._last[name, index] = GridCloud.around(stamp_s, grid, *pose)
            return self._last[name, index]
        self._rays.restore(snapshot)
        position, axes = self._rays.mount(
            camera, values["camera_offset_m"], values["camera_tilt_deg"]
        )
        frame: AnyFrame
        if camera.kind == "points":
            points = self._lidar(camera, position, axes, *flaws)
            frame = Cloud(stamp_s, points[round(covered * len(points)) :].astype(np.float32))
        else:
            intrinsics = Intrinsics.of(camera)
            view = index, position, axes @ OPTICAL_AXES, intrinsics
            if camera.kind == "depth":
                depth = corrupt(self._renderer.depth(*view), camera, intrinsics, rng, *flaws)
                frame = DepthFrame(stamp_s, depth, intrinsics)
            else:
                image = developed(self._rays.colours(*view, values), values, scale, rng)
                frame = ColourFrame(stamp_s, image, intrinsics)
            frame.data[:, : round(covered * intrinsics.width)] = 0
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
