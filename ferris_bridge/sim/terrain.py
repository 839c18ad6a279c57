"""The ground: an endless periodic relief on a plane that may slope up along +x."""

from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco.batch import Batch

from ferris_bridge.core import Array, Indices, InputError, World, rotations
from ferris_bridge.core.world import BLOCK_KINDS, Range

PERIOD_M = 4.0
GROUND = "ground"
_TILES = 3  # the height field is moved by whole periods, so that the robot stays on the middle one
_TREAD_M = 0.4
_LEVELS = 13
_Y_AXIS = np.array([0.0, 1.0, 0.0])


def refuse_site(world: World) -> None:
    if world.scene or world.objects:
        raise InputError(
            f"{'scene' if world.scene else 'objects'}: only MuJoCo's full contact model has that; "
            "leave it out for training and for the smooth engine"
        )


def refuse_upright_faces(kind: str) -> None:
    if kind in BLOCK_KINDS:
        raise InputError(
            f"terrain.kind: only MuJoCo's full contact model has the upright faces of {kind}; "
            "for the smooth engine, and to train any task but stairs, use rough or steps"
        )


@dataclass(frozen=True)
class Relief:
    """One period of heights from 0 to 1, indexed [y, x]."""

    grid: Array
    rises: int = 1
    """How many times `height_m` its top is."""

    @staticmethod
    def of(kind: str) -> "Relief | None":
        if kind == "rough":
            return Relief(np.random.default_rng(0).random((40, 40)))  # a point every 10 cm
        if kind == "steps":
            # Level around x = 0, then three steps up, a landing, and three down.
            x = (np.arange(200) + 0.5) * PERIOD_M / 200
            level = np.floor((np.minimum(x, PERIOD_M - x) - _TREAD_M) / _TREAD_M)
            return Relief(np.tile(np.clip(level, 0, 3) / 3, (4, 1)), rises=3)
        return None

    def sample(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """The height and its slopes along x and y, interpolated."""
        rows, columns = self.grid.shape
        u, v = x * (columns / PERIOD_M), y * (rows / PERIOD_M)
        i, j = np.floor(u).astype(int), np.floor(v).astype(int)
        u, v = u - i, v - j
        i0, i1, j0, j1 = i % columns, (i + 1) % columns, j % rows, (j + 1) % rows
        a, b, c, d = self.grid[j0, i0], self.grid[j0, i1], self.grid[j1, i0], self.grid[j1, i1]
        near, far = a + (b - a) * u, c + (d - c) * u
        along = (b - a) * (1 - v) + (d - c) * v
        return near + (far - near) * v, along * columns / PERIOD_M, (far - near) * rows / PERIOD_M


class Terrain:
    """The ground under each robot of a batch.

    With `foot_planes`, each foot meets only a plane tangent to the ground below it, and nothing
    else collides. That costs a fraction of a height field, and is for training.
    """

    def __init__(self, world: World, count: int, foot_planes: bool) -> None:
        kind = self.kind = world.terrain
        if foot_planes:
            refuse_upright_faces(kind)
            refuse_site(world)
        self._relief, self._foot_planes = Relief.of(kind), foot_planes
        self._rises = self._relief.rises if self._relief else 1
        # A height field is shared by the batch, so a range of heights is a few fields to pick from.
        heights = world.ranges.get("terrain.height_m", Range(np.zeros(1), np.zeros(1)))
        self._levels = np.unique(np.linspace(heights.low[0], heights.high[0], _LEVELS))
        self._amplitude = np.zeros((count, 1))
        self.shift = np.zeros((count, 2))
        """Where in the relief's period the origin lies."""
        self._angle = np.zeros((count, 1))
        self.orientation = np.tile([1.0, 0.0, 0.0, 0.0], (count, 1))
        """Of the plane that carries the relief."""
        self.geoms: list[str] = []
        self.object_geoms: list[str] = []
        self.object_colours = np.zeros((count, len(world.objects), 3))

    def add_to(self, spec: mujoco.MjSpec, feet: list[str]) -> None:
        plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": [0, 0, 1]}
        if self._foot_planes:
            for geom in spec.geoms:
                geom.contype = 1 << feet.index(geom.name) if geom.name in feet else 0
                geom.conaffinity = 0
            for index in range(len(feet)):
                self._add(spec, f"ground_{index}", contype=0, conaffinity=1 << index, **plane)
        elif self._relief is None:
            self._add(spec, GROUND, **plane)
        else:
            grid = np.pad(np.tile(self._relief.grid, (_TILES, _TILES)), (0, 1), mode="wrap")
            half = PERIOD_M * _TILES / 2
            for index, height in enumerate(self._levels):
                field = spec.add_hfield(
                    name=f"ground_{index}",
                    size=[half, half, max(height * self._rises, 1e-5), 0.2],
                    nrow=grid.shape[0],
                    ncol=grid.shape[1],
                    userdata=grid.ravel(),
                )
            # The geom is compiled with the tallest, which sets its bounding box.
            self._add(spec, GROUND, type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=field.name)

    def _add(self, spec: mujoco.MjSpec, name: str, **geom: object) -> None:
        fixed = self.kind == "flat"
        body = spec.worldbody if fixed else spec.worldbody.add_body(name=name, mocap=True)
        self._add_geom(body, name, **geom)

    def _add_geom(self, body: mujoco.MjsBody, name: str, **geom: object) -> None:
        # The ground inherits the robot's default geom, which may be anything.
        plain = {"contype": 1, "conaffinity": 1, "condim": 3, "fromto": [np.nan, 0, 0, 0, 0, 0]}
        body.add_geom(name=name, **plain | geom)
        self.geoms.append(name)

    def contact_reference(self) -> tuple[mujoco.mjtObj, str]:
        """How a contact sensor names the ground."""
        return mujoco.mjtObj.mjOBJ_GEOM, self.geoms[0]

    def attach(self, batch: Batch) -> None:
        self._batch = batch
        if self.kind != "flat":
            mocap = [batch.model.body(name).mocapid[0] for name in self.geoms]
            span = slice(mocap[0], mocap[-1] + 1)
            self._positions = batch.bind("mocap_pos")[:, span]
            self._orientations = batch.bind("mocap_quat")[:, span]

    def reset(
        self, ids: Indices, height: Array, angle_deg: Array, rng: np.random.Generator
    ) -> None:
        self._amplitude[ids] = height * self._rises
        self.shift[ids] = rng.random((len(ids), 2)) * PERIOD_M * (self.kind == "rough")
        self._angle[ids] = np.radians(angle_deg)
        self.orientation[ids] = rotations.from_rotation_vector(-self._angle[ids] * _Y_AXIS)
        if self.kind != "flat" and not self._foot_planes:
            self._orientations[ids, 0] = self.orientation[ids]
            if self._relief is not None:
                model, level = self._batch.model, np.abs(height - self._levels).argmin(-1)
                self._amplitude[ids, 0] = self._levels[level] * self._rises
                field = model.hfield("ground_0").id + level
                self._batch.expand("geom_dataid")[ids, model.geom(GROUND).id] = field

    def clearance(self, points: Array) -> Array:
        """How far `points` (robots, points, 3) are above the ground."""
        x, y, z = self._to_plane(points)
        if self._relief is None:
            return z
        return z - self._amplitude * self._relief.sample(x, y)[0]

    def follow(self, base: Array, feet: Array) -> None:
        """Keeps the collision geometry under robots at `base` with feet at `feet`."""
        if self.kind == "flat":
            return
        if self._foot_planes:
            self._place_planes(feet)
        elif self._relief is not None:
            x, y, _ = self._to_plane(base[:, None])
            tile = np.floor(np.concatenate([x, y], -1) / PERIOD_M)
            centre = np.pad((tile + 0.5) * PERIOD_M - self.shift, ((0, 0), (0, 1)))
            self._positions[:, 0] = rotations.rotate(self.orientation, centre)

    def _place_planes(self, feet: Array) -> None:
        x, y, z = self._to_plane(feet)
        pitch, roll = np.broadcast_to(self._angle, z.shape), np.zeros_like(z)
        if self._relief is not None:
            height, along, across = (self._amplitude * part for part in self._relief.sample(x, y))
            z, pitch, roll = z - height, pitch + np.arctan(along), np.arctan(across)
        self._positions[:] = feet
        self._positions[..., 0] += z * np.sin(self._angle)
        self._positions[..., 2] -= z * np.cos(self._angle)
        self._orientations[:] = rotations.from_rotation_vector(np.stack([roll, -pitch, 0 * z], -1))

    def _to_plane(self, points: Array) -> tuple[Array, Array, Array]:
        cos, sin = np.cos(self._angle), np.sin(self._angle)
        x, y, z = points[..., 0], points[..., 1], points[..., 2]
        return cos * x + sin * z + self.shift[:, :1], y + self.shift[:, 1:], cos * z - sin * x
