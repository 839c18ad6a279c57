"""Where a fit's pictures agree that there is a surface.

A short fit has many soft splats whose sum is a surface, though none of them lies on it.
"""

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.scene.fit.seeds import projected
from ferris_bridge.scene.occupancy import Samples
from ferris_bridge.scene.renderer import Viewpoint

_AGREEMENT = 0.03  # of the depth
_LEAST_VIEWS = 2
_GRAZING = 0.15  # the cosine below which a surface is taken for the gap at an edge


def agreed_surfaces(views: list[Viewpoint], depths: list[Array], reach: float) -> Samples:
    """What is deeper than `reach`, such as the sky, has too little parallax to be placed."""
    points, areas = [], []
    for view, depth in zip(views, depths, strict=True):
        rays = view.intrinsics.rays()
        local = rays * np.where(np.isfinite(depth), depth, np.nan)[..., None]
        normals = np.cross(*np.gradient(local, axis=(0, 1)))
        area = np.linalg.norm(normals, axis=-1)
        facing = np.abs((normals * rays).sum(-1)) > _GRAZING * area * np.linalg.norm(rays, axis=-1)
        facing &= depth < reach
        points.append(view.position + local[facing] @ view.axes.T)
        areas.append(area[facing])
    every = np.concatenate(points)
    agree, see_through = np.zeros((2, len(every)))
    for view, depth in zip(views, depths, strict=True):
        pixels, own, inside = projected(view, every)
        x, y = np.rint(pixels[inside]).astype(int).T
        beyond = depth[y, x] / own[inside] - 1
        agree[inside] += np.abs(beyond) < _AGREEMENT
        see_through[inside] += beyond > 3 * _AGREEMENT
    kept = (agree >= _LEAST_VIEWS) & (agree > see_through)
    return Samples(every[kept], np.concatenate(areas)[kept] / agree[kept])
