"""A picture by which to check a scene: from above with its obstacles, and from the start."""

import io
from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from ferris_bridge.core.config.cameras import OPTICAL_AXES, axes_of
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.folder import Scene
from ferris_bridge.scene.occupancy import HEADROOM_M, REACH_M
from ferris_bridge.scene.renderer import Renderer, Viewpoint

_PIXELS, _FAR_M, _EYE_M = 400, 500.0, 0.4
_BACKGROUND = np.array([0.8, 0.85, 0.9])
_CORNERS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])


def write_preview(scene: Scene, path: Path) -> None:
    splats, boxes = scene.splats.with_degree(0), scene.solid.boxes
    ends = np.clip(np.quantile(splats.positions[:, :2], [0.005, 0.995], 0), -REACH_M, REACH_M)
    low, high = np.minimum(ends[0], -0.5), np.maximum(ends[1], 0.5)
    (x, y), half = (low + high) / 2, 0.55 * (high - low).max()
    focal, centre = _PIXELS / 2 * _FAR_M / half, (_PIXELS - 1) / 2
    lens = Intrinsics(_PIXELS, _PIXELS, focal, focal, centre, centre)
    above = Viewpoint(np.array([x, y, _FAR_M]), np.diag([1.0, -1.0, -1.0]), lens)
    eye = np.array([0, 0, _EYE_M + scene.solid.ground_at(np.zeros(3))])
    lens = Intrinsics(_PIXELS * 4 // 3, _PIXELS, 280.0, 280.0, _PIXELS * 2 / 3, centre)
    ahead = Viewpoint(eye, axes_of(np.zeros(3)) @ OPTICAL_AXES, lens)

    figure = Figure((11, 4.8), layout="constrained")
    plan, sight = figure.subplots(1, 2, width_ratios=[3, 4])
    roofless = Renderer(splats[splats.positions[:, 2] < HEADROOM_M]).render(above)
    plan.imshow(
        roofless.over(_BACKGROUND).clip(0, 1), extent=(x - half, x + half, y - half, y + half)
    )
    outlines = (_CORNERS * boxes[:, None, 3:5] + boxes[:, None, :2]) @ scene.solid.axes[:2, :2].T
    plan.add_collection(PolyCollection(list(outlines), fc="none", ec="red", lw=0.3), autolim=False)
    plan.arrow(-0.3, 0, 0.6, 0, width=0.08, length_includes_head=True, fc="dodgerblue", ec="white")
    plan.set(
        title="Obstacles in red; the arrow is the start, 0.6 m long", xlabel="x, m", ylabel="y, m"
    )
    sight.imshow(Renderer(splats, defog=True).render(ahead).over(_BACKGROUND).clip(0, 1))
    sight.set(title=f"From the start, {_EYE_M} m above the ground", xticks=[], yticks=[])
    figure.savefig(file := io.BytesIO(), format="png")
    write_atomically(path, file.getvalue())
