"""Ground with upright faces, which a height field cannot have: stairs, boxes and gaps."""

from abc import abstractmethod

import mujoco
import numpy as np
from mujoco.batch import Batch

from ferris_bridge.core import Array, Indices, Mask, World
from ferris_bridge.core.world import BLOCK_PARAMETERS, Range
from ferris_bridge.sim.terrain import GROUND, Terrain

FIRST_EDGE_M = 1.0
"""Along x, of the first riser and of the first gap."""
RISERS = 6
PAST_THE_STAIRS_M = 0.5
_WIDE_M = 10.0  # half a block that seems endless, since it follows the robot
_HALF_DEPTH_M = 2.0
_PLATFORM_M, _PLATFORMS = 1.6, 7
_LATTICE = 6  # boxes along each side of the field, a metre apart


class Blocks(Terrain):
    """Boxes of fixed sizes on a floor. Each robot's lie where its draw of the world has them."""

    _halves: Array
    """Of each box, along x and y."""

    def __init__(self, world: World, count: int) -> None:
        super().__init__(world, count, foot_planes=False)
        self._ranges = {
            key: world.ranges.get(key, Range(*np.full((2, 1), parameter.default)))
            for key, parameter in BLOCK_PARAMETERS.items()
        }
        self._sizes = {key: np.tile(each.low, (count, 1)) for key, each in self._ranges.items()}
        self.height_m = np.zeros((count, 1))

    @abstractmethod
    def _layout(self, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
        """For robots at `x` and `y`, each (robots, 1): the boxes' x, y and tops, and the floor."""

    @abstractmethod
    def _height(self, x: Array, y: Array) -> Array:
        """Of the ground at points (robots, points)."""

    def add_to(self, spec: mujoco.MjSpec, feet: list[str]) -> None:
        root = spec.worldbody.add_body(name=GROUND, mocap=True)
        self._add_geom(root, GROUND, type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
        for index, half in enumerate(self._halves):
            body = root.add_body(name=f"{GROUND}_{index}")
            size = [*half, _HALF_DEPTH_M]
            self._add_geom(body, body.name, type=mujoco.mjtGeom.mjGEOM_BOX, size=size)

    def contact_reference(self) -> tuple[mujoco.mjtObj, str]:
        return mujoco.mjtObj.mjOBJ_XBODY, GROUND

    def attach(self, batch: Batch) -> None:
        root = batch.model.body(GROUND)
        self._floor = batch.bind("mocap_pos")[:, root.mocapid[0]]
        self._boxes = batch.expand("body_pos")[:, root.id + 1 : root.id + 1 + len(self._halves)]

    def reset(
        self, ids: Indices, height: Array, angle_deg: Array, rng: np.random.Generator
    ) -> None:
        self.height_m[ids] = height
        for key, each in self._ranges.items():
            self._sizes[key][ids] = each.draw(rng, len(ids))

    def clearance(self, points: Array) -> Array:
        return points[..., 2] - self._height(points[..., 0], points[..., 1])

    def corners_near(self, place: Array) -> tuple[Array, Array]:
        """The lowest and the highest corner of each of the first robot's boxes, above the floor.

        `place` is that robot's x and y.
        """
        x, y, top, floor = (part[0] for part in self._layout(place[None, :1], place[None, 1:]))
        along, across = self._halves.T
        low = np.broadcast_arrays(x - along, y - across, floor)
        high = np.broadcast_arrays(x + along, y + across, top)
        return np.stack(low, -1), np.stack(high, -1)

    def follow(self, base: Array, feet: Array) -> None:
        x, y, top, floor = self._layout(base[:, :1], base[:, 1:2])
        self._floor[:, 2:] = floor
        boxes = self._boxes
        boxes[..., 0], boxes[..., 1], boxes[..., 2] = x, y, top - floor - _HALF_DEPTH_M


class Stairs(Blocks):
    """Level before and after the flight. With a negative height it leads down."""

    _halves = np.full((RISERS, 2), _WIDE_M)

    def _layout(self, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
        rise, number = self.height_m, np.arange(RISERS)
        edges, up = FIRST_EDGE_M + number * self._sizes["terrain.tread_m"], rise >= 0
        centres = np.where(up, np.maximum(edges + _WIDE_M, x), np.minimum(edges - _WIDE_M, x))
        return centres, y, rise * (number + up), np.minimum(RISERS * rise, 0.0)

    def _height(self, x: Array, y: Array) -> Array:
        return self.height_m * self.risers_before(x)

    def risers_before(self, x: Array) -> Array:
        return np.clip(np.floor((x - FIRST_EDGE_M) / self._sizes["terrain.tread_m"]) + 1, 0, RISERS)

    def passed(self, base: Array) -> Mask:
        """Whether robots at `base` are well onto the far landing."""
        return self.risers_before(base[:, :1] - PAST_THE_STAIRS_M)[:, 0] == RISERS


class Gaps(Blocks):
    """Platforms along x, without end, over a floor that lies `height_m` below them."""

    _halves = np.tile([_PLATFORM_M / 2, _WIDE_M], (_PLATFORMS, 1))

    def _layout(self, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
        period, first = _PLATFORM_M + self._sizes["terrain.width_m"], FIRST_EDGE_M - _PLATFORM_M / 2
        centres = _nearest(first + np.arange(_PLATFORMS) * period, x, _PLATFORMS * period)
        return centres, y, 0 * x, -self.height_m

    def _height(self, x: Array, y: Array) -> Array:
        width = self._sizes["terrain.width_m"]
        return -self.height_m * ((x - FIRST_EDGE_M) % (_PLATFORM_M + width) < width)


class Boxes(Blocks):
    """One box on each square metre but the four around the start, repeated without end."""

    def __init__(self, world: World, count: int) -> None:
        super().__init__(world, count)
        rng, cells = np.random.default_rng(0), np.indices((_LATTICE, _LATTICE)).reshape(2, -1).T
        squares = cells - _LATTICE // 2 + 0.5
        squares = squares[np.abs(squares).max(-1) > 1]
        self._halves = rng.uniform(0.2, 0.4, squares.shape)
        self._centres = squares + rng.uniform(-1, 1, squares.shape) * (0.5 - self._halves)
        self._shares = np.ones((count, len(squares)))

    def reset(
        self, ids: Indices, height: Array, angle_deg: Array, rng: np.random.Generator
    ) -> None:
        super().reset(ids, height, angle_deg, rng)
        self._shares[ids] = rng.uniform(0.3, 1.0, self._shares[ids].shape)

    def _layout(self, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
        along, across = self._centres.T
        tops = self.height_m * self._shares
        return _nearest(along, x, _LATTICE), _nearest(across, y, _LATTICE), tops, 0 * x

    def _height(self, x: Array, y: Array) -> Array:
        points = np.stack([x, y], -1)[..., None, :]
        over = (np.abs(_nearest(self._centres, points, _LATTICE) - points) < self._halves).all(-1)
        return self.height_m * (over * self._shares[:, None]).max(-1)


def _nearest(places: Array, to: Array, period: Array | float) -> Array:
    """Of the copies of `places` that lie a period apart."""
    return places + np.round((to - places) / period) * period


def make_terrain(world: World, count: int, foot_planes: bool) -> Terrain:
    if world.scene or world.objects:
        from ferris_bridge.sim.site import Site  # SciPy is slow to import

        return Site(world, count, foot_planes)
    kinds: dict[str, type[Stairs | Gaps | Boxes]] = {"stairs": Stairs, "gaps": Gaps, "boxes": Boxes}
    kind = kinds.get(world.terrain)
    return kind(world, count) if kind and not foot_planes else Terrain(world, count, foot_planes)
