"""A simulated world's terrain and objects as meshes. A real robot has only its map."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Indices, World
from ferris_bridge.sim.blocks import Blocks
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.sim.terrain import PERIOD_M, Relief

_SAND = 214, 200, 172
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Mesh:
    vertices: Array
    faces: Indices
    colour: tuple[int, int, int] = _SAND


@dataclass(frozen=True)
class Patch:
    """The part of an endless terrain that lies around a place."""

    floor_m: float = 0.0
    mesh: Mesh | None = None
    edges: Array | None = None
    """Of the blocks' tops, (edges, 2, 3)."""


class Surroundings:
    """The same world and seed give the same draw as the running simulator has."""

    def __init__(self, model: RobotModel, world: World, seed: int) -> None:
        self._world = world
        self._terrain = Simulator(model, world, 1, seed, threads=1).physics.terrain
        self.slope: Array = self._terrain.orientation[0]
        """The floor's orientation."""

    def objects(self) -> Iterator[Mesh]:
        from trimesh import creation

        from ferris_bridge.sim.site import Site

        if not isinstance(site := self._terrain, Site):
            return
        for each, centre, colour in zip(
            site.objects, site.centres[0], site.object_colours[0], strict=True
        ):
            if each.shape == "box":
                shape = creation.box()
            elif each.shape == "cylinder":
                shape = creation.cylinder(0.5, 1.0)
            else:
                shape = creation.icosphere(2, 0.5)
            vertices = shape.vertices * each.size_m + centre
            red, green, blue = (255 * colour).astype(int).tolist()
            yield Mesh(vertices, shape.faces, (red, green, blue))

    def patch(self, place: Array, reach_m: float) -> Patch:
        """A square around `place`, which is x and y."""
        if isinstance(self._terrain, Blocks):
            return _blocks(self._terrain, place, reach_m)
        if relief := Relief.of(self._world.terrain):
            return Patch(mesh=self._relief(relief, place, reach_m))
        return Patch()

    def _relief(self, relief: Relief, place: Array, reach_m: float) -> Mesh:
        terrain = self._terrain
        cells_m = PERIOD_M / np.array(relief.grid.shape[::-1])
        along, across = (
            np.arange((middle - reach_m) // cell_m, (middle + reach_m) // cell_m + 2) * cell_m
            for middle, cell_m in zip(place + terrain.shift[0], cells_m, strict=True)
        )
        points = np.stack(np.meshgrid(along, across, [0.0], indexing="ij"), -1).reshape(1, -1, 3)
        points[..., :2] -= terrain.shift[0]
        below = terrain.clearance(points)
        points[..., 2] = below / (below - terrain.clearance(points + _UP))
        number = np.arange(points.shape[1]).reshape(len(along), len(across))
        corners = number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:]
        return Mesh(points[0], np.stack(corners, -1)[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def _blocks(terrain: Blocks, place: Array, reach_m: float) -> Patch:
    from trimesh import creation

    low, high = terrain.corners_near(place)
    floor_m = float(low[0, 2])
    low[:, :2] = np.maximum(low[:, :2], place - reach_m)
    high[:, :2] = np.minimum(high[:, :2], place + reach_m)
    shown = (high > low).all(-1)
    if not shown.any():
        return Patch(floor_m)
    low = low[shown, None]
    size = high[shown, None] - low
    cube = creation.box(bounds=[[0, 0, 0], [1, 1, 1]])
    faces = cube.faces + len(cube.vertices) * np.arange(len(low))[:, None, None]
    tops = low + size * [[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
    edges = np.stack([tops, np.roll(tops, 1, 1)], 2).reshape(-1, 2, 3)
    vertices = low + size * cube.vertices
    return Patch(floor_m, Mesh(vertices.reshape(-1, 3), faces.reshape(-1, 3)), edges)
