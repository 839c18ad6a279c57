"""Made-up views without any symmetry, which golden samples are recorded and replayed with."""

import numpy as np

from ferris_bridge.core import Array, rotations
from ferris_bridge.core.views import DepthImage, HeightScan, View, Views
from ferris_bridge.perception.frames import DepthFrame, Intrinsics
from ferris_bridge.perception.images import preprocess

# Stored samples depend on every number here.
_POSITION, _TURN = np.array([[0.0, 0.0, 0.35]]), np.array([[0.2, -0.25, 0.5]])
_LENS = Intrinsics(160, 120, 90.0, 90.0, 79.5, 59.5)


def _pattern(view: View) -> Array:
    if isinstance(view, HeightScan):
        x, y = view.points(_POSITION, rotations.from_rotation_vector(_TURN))[0].T
        return view.values(_POSITION, 0.08 * np.sin(2.3 * x + 0.4) + 0.05 * np.cos(3.1 * y - 1))[0]
    if isinstance(view, DepthImage):
        row, column = np.mgrid[: _LENS.height, : _LENS.width]
        depth = 0.2 + 4.0 * 0.97**row + 0.1 * np.sin(0.13 * column + 0.05 * row)
        return preprocess(DepthFrame(0.0, depth * ((7 * row + column) % 31 > 1), _LENS), view)
    return 0.3 * np.sin(1.7 * np.arange(len(view.blank())))


def show_patterns(views: Views) -> None:
    for view, rows in views.items():
        rows[:] = _pattern(view)
