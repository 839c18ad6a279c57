"""The ground of a world that has a scene or objects."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from ferris_bridge.core import Array, Indices, World
from ferris_bridge.scene.folder import read_solid
from ferris_bridge.scene.solid import Solid
from ferris_bridge.sim.terrain import GROUND, Terrain

SCAN, OBJECT = "ground_scan", "ground_object"
"""The body that is the scan's solid shape, and how the objects' names begin."""
_SHAPES = {"box": "BOX", "cylinder": "CYLINDER", "ball": "SPHERE"}


class Site(Terrain):
    """All of it is fixed, and all of it counts as ground: a trunk that touches it has fallen."""

    def __init__(self, world: World, count: int, foot_planes: bool) -> None:
        super().__init__(world, count, foot_planes)
        self.solid = read_solid(world.scene) if world.scene else Solid.empty()
        self.objects = world.objects
        self._bottoms = np.array([[0, 0, each.size_m[2] / 2] for each in world.objects])

    def add_to(self, spec: mujoco.MjSpec, feet: list[str]) -> None:
        solid, kinds = self.solid, mujoco.mjtGeom
        root = spec.worldbody.add_body(name=GROUND, mocap=True)
        level = {"size": [0, 0, 1], "pos": [0, 0, solid.lowest_m]}
        self._add_geom(root, GROUND, type=kinds.mjGEOM_PLANE, **level)
        for index, each in enumerate(self.objects):
            body, size = root.add_body(name=f"{OBJECT}_{index}"), np.array(each.size_m) / 2
            size = size[[0, 2, 2]] if each.shape == "cylinder" else size
            shape = getattr(kinds, f"mjGEOM_{_SHAPES[each.shape]}")
            self._add_geom(body, body.name, type=shape, size=size)
            self.object_geoms.append(body.name)
        scan = root.add_body(name=SCAN, quat=[np.cos(solid.yaw / 2), 0, 0, np.sin(solid.yaw / 2)])
        for index, box in enumerate(solid.boxes):
            self._add_geom(
                scan, f"{SCAN}_{index}", type=kinds.mjGEOM_BOX, pos=box[:3], size=box[3:]
            )
        if solid.heights.size:
            half, low = (np.array(solid.heights.shape) - 1) * solid.cell_m / 2, solid.heights.min()
            rise, (columns, rows) = max(np.ptp(solid.heights), 1e-5), solid.heights.shape
            shares = (solid.heights.T - low).ravel() / rise
            spec.add_hfield(
                name=SCAN, size=[*half, rise, 0.2], nrow=rows, ncol=columns, userdata=shares
            )
            place = [*(solid.corner + half), low]
            self._add_geom(scan, SCAN, type=kinds.mjGEOM_HFIELD, hfieldname=SCAN, pos=place)

    def contact_reference(self) -> tuple[mujoco.mjtObj, str]:
        return mujoco.mjtObj.mjOBJ_XBODY, GROUND

    def attach(self, batch: Batch) -> None:
        first = batch.model.body(GROUND).id + 1
        self.centres = batch.expand("body_pos")[:, first : first + len(self.objects)]
        """Of each robot's objects. Write to it to move one."""

    def reset(
        self, ids: Indices, height: Array, angle_deg: Array, rng: np.random.Generator
    ) -> None:
        for index, each in enumerate(self.objects):
            self.centres[ids, index] = each.position_m.draw(rng, len(ids)) + self._bottoms[index]
            self.object_colours[ids, index] = each.color.draw(rng, len(ids))

    def clearance(self, points: Array) -> Array:
        """Objects are left out."""
        return points[..., 2] - np.array([self.solid.surface_under(own) for own in points])
