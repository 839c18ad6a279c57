"""What a lens sees of the physics' own shapes, by ray casting, and of a scene's splats."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import mujoco
import numpy as np

from ferris_bridge.core import Array, InputError, Values
from ferris_bridge.core.config.cameras import Camera, axes_of
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.sim import looks
from ferris_bridge.sim.physics import Physics

if TYPE_CHECKING:
    from ferris_bridge.scene.renderer import Picture

_SEEN, _HIDDEN, _SCANNED = 0, 1, 2
_UNSCANNED, _ALL = (
    np.isin(range(mujoco.mjNGROUP), g).astype("u1") for g in (_SEEN, [_SEEN, _SCANNED])
)
_HOUSING_M = 0.01
_NEAR_M = 0.05
_IN_FRONT_M = 0.05  # a scan's solid shape is about so far from its look


class Renderer(Protocol):
    """Draws what one robot of the batch sees. `axes` are the optical frame's, as columns."""

    def depth(self, index: int, position: Array, axes: Array, intrinsics: Intrinsics) -> Array:
        """In metres along the optical axis; infinite where nothing is hit."""


class Scenery:
    """A scene's splats, ready to draw. Making one takes a second, or more if it must compile."""

    def __init__(self, folder: Path) -> None:
        from ferris_bridge.scene.folder import read_splats

        check_extra()
        from ferris_bridge.scene import renderer

        self._viewpoint = renderer.Viewpoint
        self._renderer = renderer.Renderer(read_splats(folder), near=_NEAR_M, defog=True)
        self.picture(np.zeros(3), np.eye(3), Intrinsics(4, 4, 4.0, 4.0, 2.0, 2.0))

    def picture(self, position: Array, axes: Array, intrinsics: Intrinsics) -> "Picture":
        return self._renderer.render(self._viewpoint(position, axes, intrinsics))


def check_extra() -> None:
    from importlib.util import find_spec

    if find_spec("numba") is None:
        raise InputError(
            "scene: its cameras need numba; install ferris_bridge with the extra `scene`"
        )


class Hits(NamedTuple):
    ranges: Array
    """In units of each ray's length, which must not be under 1; infinite for a miss."""
    geoms: Array
    normals: Array


class RayCaster:
    """The physics' own scene as a `Renderer`, posed for one robot at a time.

    With `scenery`, images show the scan's splats in place of its solid shape.
    """

    def __init__(
        self, physics: Physics, cameras: Sequence[Camera], scenery: Scenery | None = None
    ) -> None:
        if not hasattr(physics, "batch"):
            raise InputError("cameras: the smooth engine has none; use --engine mujoco")
        self._batch, self._base = physics.batch, physics.robot_model.base
        self._terrain, self._scenery = physics.terrain, scenery
        self._model = model = copy.copy(physics.model)
        self._data = mujoco.MjData(model)
        self._paints, painted = model.geom_rgba[:, :3].copy(), model.geom_matid >= 0
        self._paints[painted] = model.mat_rgba[model.geom_matid[painted], :3]
        self._objects = [model.geom(name).id for name in self._terrain.object_geoms]
        self._is_ground = model.body_rootid[model.geom_bodyid] != model.body(self._base).id
        self._is_ground[self._objects] = False
        model.geom_group[:], model.geom_matid[:], model.geom_rgba[:, 3] = _SEEN, -1, 1.0
        if scenery:
            model.geom_group[
                self._is_ground & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE.value)
            ] = _SCANNED
        self.pose(0)
        for camera in cameras:  # a model's coarse shapes often enclose the lens
            position, _ = self.mount(camera, np.zeros(3), np.zeros(3))
            axes, bounds = self._data.geom_xmat.reshape(-1, 3, 3), model.geom_aabb
            local = ((position - self._data.geom_xpos)[:, None] @ axes)[:, 0] - bounds[:, :3]
            carrier = model.body(camera.link or self._base).weldid
            fixed = (model.body_weldid[model.geom_bodyid] == carrier) & (model.geom_bodyid > 0)
            model.geom_group[fixed & (np.abs(local) < bounds[:, 3:] + _HOUSING_M).all(-1)] = _HIDDEN

    def snapshot(self, index: int) -> list[tuple[Array, Array]]:
        """For `restore`, which another thread may then call."""
        batch, model = self._batch, self._model
        own = [(getattr(model, name), batch.expanded(name)) for name in ("geom_dataid", "body_pos")]
        names = ("qpos", "mocap_pos", "mocap_quat") if model.nmocap else ("qpos",)
        own += [(getattr(self._data, name), batch.bind(name)) for name in names]
        return [(target, rows[index].copy()) for target, rows in own if rows is not None]

    def restore(self, snapshot: list[tuple[Array, Array]]) -> None:
        for target, values in snapshot:
            target[:] = values
        mujoco.mj_kinematics(self._model, self._data)

    def pose(self, index: int) -> None:
        self.restore(self.snapshot(index))

    def mount(self, camera: Camera, offset_m: Array, tilt_deg: Array) -> tuple[Array, Array]:
        """Its position and axes in the world, with these errors, for the robot that is posed."""
        link = self._data.body(camera.link or self._base)
        turn = link.xmat.reshape(3, 3)
        return link.xpos + turn @ (offset_m + camera.position_m), turn @ axes_of(
            tilt_deg + camera.rpy_deg
        )

    def _cast(self, position: Array, rays: Array, groups: Array, normals: bool = False) -> Hits:
        count = len(rays)
        hits = Hits(np.empty(count), np.empty(count, np.int32), np.empty((count * normals, 3)))
        mujoco.mj_multiRay(
            self._model, self._data, position, rays.ravel(), groups, 1, -1, hits.geoms,
            hits.ranges, hits.normals.ravel() if normals else None, count, mujoco.mjMAXVAL,
        )  # fmt: skip
        hits.ranges[hits.ranges < 0] = np.inf
        return hits

    def ranges(self, position: Array, rays: Array) -> Array:
        """To the solid shapes, in units of each ray's length, which must not be under 1."""
        return self._cast(position, rays, _ALL).ranges

    def _before_scan(self, position: Array, rays: Array, hits: Hits) -> Array:
        """Which rays end on the robot or on an object, and not behind the scan's solid shape."""
        shown = np.isfinite(hits.ranges) & ~self._is_ground[hits.geoms]
        if shown.any():
            shown[shown] = self.ranges(position, rays[shown]) > hits.ranges[shown] - _IN_FRONT_M
        return shown

    def depth(self, index: int, position: Array, axes: Array, intrinsics: Intrinsics) -> Array:
        """The robot must be the one that is posed."""
        rays = intrinsics.rays().reshape(-1, 3) @ axes.T
        hits = self._cast(position, rays, _UNSCANNED)
        if self._scenery:
            scanned = self._scenery.picture(position, axes, intrinsics).depth.ravel()
            shown = np.isfinite(scanned) & ~self._before_scan(position, rays, hits)
            hits.ranges[shown] = scanned[shown]
        return hits.ranges.reshape(intrinsics.height, intrinsics.width)

    def colours(
        self, index: int, position: Array, axes: Array, intrinsics: Intrinsics, values: Values
    ) -> Array:
        """(rows, columns, 3), before the camera's own effects. The floor goes on beyond a scan."""
        rays = intrinsics.rays().reshape(-1, 3) @ axes.T
        ranges, geoms, normals = hits = self._cast(position, rays, _UNSCANNED, normals=True)
        self._paints[self._objects] = self._terrain.object_colours[index]
        colours, hit = self._paints[geoms], np.isfinite(ranges)
        floor = hit & self._is_ground[geoms]
        reach, slant = ranges[floor], np.abs((rays * normals)[floor].sum(-1)) + 0.01
        points = position + rays[floor] * reach[:, None]
        colours[floor] = looks.ground(points, reach / intrinsics.fx / np.sqrt(slant), values)
        colours[hit] *= looks.shading(normals[hit], values)
        colours[~hit] = looks.sky(rays[~hit], values)
        image = colours.reshape(intrinsics.height, intrinsics.width, 3)
        if not self._scenery:
            return image
        own = self._before_scan(position, rays, hits).reshape(*image.shape[:2], 1)
        return np.where(own, image, self._scenery.picture(position, axes, intrinsics).over(image))
