"""All in the 3D view that stays behind as the robot walks: ground, map, scan and trail."""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import viser

from ferris_bridge.core import Array, rotations
from ferris_bridge.perception.grid import HeightGrid
from ferris_bridge.ui.dashboard.handles import LEVEL, Lines, MovingFrames
from ferris_bridge.ui.dashboard.surroundings import Mesh, Surroundings

if TYPE_CHECKING:
    from ferris_bridge.scene.splats import Splats

_TILE_M = 1.0
_SCAN_POINTS = 40_000
_SCAN_HEIGHT_M = 2.0
_TURNING_SHARE = 0.15  # in each frame
_TRAIL_POINTS = 200
_TRAIL_STEP_M = 0.1
_LEAP_M = 0.6  # no robot walks so far between two frames, so it was put there
_ABOVE_M = np.array([0.0, 0.0, 0.006])  # keeps a line or a point out of the surface under it
_GREEN = 26, 127, 71
_EDGE = 120, 104, 78
_WORLD = "/ground/at/world"


class Pose(NamedTuple):
    position: Array
    orientation: Array


class Ground:
    """The robot stays in the middle of the view and faces ahead, so all this moves and turns.

    The map is placed by odometry. So is the rest, unless a simulator tells the true pose.
    """

    def __init__(self, scene: viser.SceneApi, size_m: float) -> None:
        self._scene = scene
        self._reach_m = 3 * max(size_m, _TILE_M)
        names = ["/ground", "/ground/at", "/ground/at/floor", "/odom", "/odom/at"]
        self._frames = MovingFrames(scene, names)
        self._world = scene.add_frame(_WORLD, show_axes=False, visible=False)
        self._grid = scene.add_grid(
            "/ground/at/floor/grid",
            *[4 * self._reach_m] * 2,
            cell_size=_TILE_M / 4,
            section_size=_TILE_M,
            cell_color=(205, 212, 220),
            section_color=(165, 175, 187),
            fade_distance=4 * size_m,
            fade_from="origin",
            shadow_opacity=0.0,
        )
        self._surroundings: Surroundings | None = None
        self._patched_at = np.full(2, np.inf)
        self._floor_m = 0.0
        self._turn = LEVEL
        self._trail: deque[Array] = deque(maxlen=_TRAIL_POINTS)
        self._track = Lines(scene, "/ground/at/trail", _GREEN, 2.5)
        self._edges = Lines(scene, f"{_WORLD}/edges", _EDGE, 1.0)
        self._terrain: viser.MeshHandle | None = None
        self._map = scene.add_point_cloud(
            "/odom/at/map",
            np.zeros((1, 3)),
            np.zeros((1, 3), np.uint8),
            point_shape="circle",
            point_shading="flat",
            precision="float32",
            visible=False,
        )

    def add_world(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        for number, mesh in enumerate(surroundings.objects()):
            self._add_mesh(f"object{number}", mesh)

    def add_scan(self, splats: "Splats") -> None:
        """As points, which a browser without a GPU can still draw."""
        splats = splats.with_degree(0)
        splats = splats[(splats.positions[:, 2] < _SCAN_HEIGHT_M) & (splats.opacities() > 0.1)]
        if not len(splats):
            return
        rng = np.random.default_rng(0)
        areas = np.exp(np.sort(splats.log_scales)[:, 1:].sum(-1))
        shares = np.minimum(areas, np.quantile(areas, 0.98)) * splats.opacities().astype(float)
        splats = splats[rng.choice(len(splats), _SCAN_POINTS, p=shares / shares.sum())]
        spread = (splats.axes() @ rng.uniform(-1, 1, (_SCAN_POINTS, 3, 1)))[..., 0]
        size_m = float(np.clip(0.5 * np.sqrt(2 * np.pi * shares.sum() / _SCAN_POINTS), 0.01, 0.05))
        self._scene.add_point_cloud(
            f"{_WORLD}/scan",
            splats.positions + spread,
            (255 * splats.colours()).astype("u1"),
            point_size=size_m,
            precision="float32",
        )

    def show_map(self, grid: HeightGrid | None) -> None:
        """Its measured cells, coloured by their height. None takes it away."""
        from ferris_bridge.ui.dashboard.pictures import height_colours

        points = grid.points() if grid else np.zeros((0, 3))
        if grid and len(points):
            self._map.points = (points + _ABOVE_M).astype(np.float32)
            self._map.colors = height_colours(points[:, 2])
            self._map.point_size = 0.3 * grid.cell_m
        self._map.visible = len(points) > 0

    @property
    def has_map(self) -> bool:
        return self._map.visible

    def turn_to(self, orientation: Array) -> Array:
        """Turns a little after the robot's heading. Returns the turn from its frame to the view.

        A biped that lies has no heading, and then the view stays.
        """
        ahead, left, _ = rotations.matrix(rotations.multiply(self._turn, orientation))[:, 0]
        angle = -_TURNING_SHARE * np.arctan2(left, ahead) * (ahead**2 + left**2)
        turn = rotations.from_rotation_vector(np.array([0.0, 0.0, angle]))
        self._turn = rotations.normalized(rotations.multiply(turn, self._turn))
        return self._turn

    def follow(self, estimated: Pose, true: Pose | None, base_m: float, lowest_m: float) -> None:
        """The base is drawn `base_m` high. The robot's lowest point is `lowest_m` above it."""
        pose = true or estimated
        place = pose.position[:2]
        slope = LEVEL
        if true is None:
            self._floor_m = pose.position[2] + lowest_m
        elif self._surroundings:
            slope = self._surroundings.slope
            if np.abs(place - self._patched_at).max() > self._reach_m / 3:
                self._patch(self._surroundings, place)
        else:
            self._floor_m = 0.0
        tile = np.round(rotations.unrotate(slope, pose.position) / _TILE_M) * _TILE_M
        floor = rotations.rotate(slope, np.array([*tile[:2], self._floor_m]))
        base = np.array([0.0, 0.0, base_m])
        drift = rotations.multiply(pose.orientation, rotations.inverse(estimated.orientation))
        odom_turn = rotations.multiply(self._turn, rotations.heading(drift))
        self._frames.move(
            np.array([base, -pose.position, floor, base, -estimated.position]),
            np.array([self._turn, LEVEL, slope, odom_turn, LEVEL]),
        )
        self._world.visible = true is not None
        self._grid.visible = true is not None or not self.has_map
        self._extend_trail(pose.position)

    def _extend_trail(self, position: Array) -> None:
        trail = self._trail
        moved_m = np.linalg.norm(position - trail[-1]) if trail else np.inf
        if moved_m > _LEAP_M:
            trail.clear()
        if moved_m > _TRAIL_STEP_M:
            trail.append(position)
            self._track.show_path(np.array(trail))

    def _patch(self, surroundings: Surroundings, place: Array) -> None:
        patch = surroundings.patch(place, self._reach_m)
        self._patched_at = place
        self._floor_m = patch.floor_m
        if self._terrain:
            self._terrain.remove()
        self._terrain = self._add_mesh("terrain", patch.mesh) if patch.mesh else None
        self._edges.show(None if patch.edges is None else patch.edges + _ABOVE_M / 3)

    def _add_mesh(self, name: str, mesh: Mesh) -> viser.MeshHandle:
        return self._scene.add_mesh_simple(
            f"{_WORLD}/{name}", mesh.vertices, mesh.faces, color=mesh.colour, flat_shading=True
        )
