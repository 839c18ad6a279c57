"""Depth images on their way to points, or into a network."""

import math
from collections import deque
from functools import lru_cache

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.core.views import DepthImage
from ferris_bridge.perception.frames import DepthFrame, in_range

_MOST_PIXELS = 8000
_NEIGHBOUR_SHARE = 0.06  # of a pixel's depth
_CUBIC = -0.75  # PyTorch's and OpenCV's


def image_points(frame: DepthFrame, camera: Camera) -> Array:
    """In the optical frame, without sparks and the pixels that float between an edge's two sides.

    A pixel stays if it lies in line with its two neighbours along its row or its column.
    """
    stride = math.ceil(math.sqrt(frame.depth.size / _MOST_PIXELS))
    depth = frame.depth[::stride, ::stride]
    valid, inner = in_range(depth, camera), depth[1:-1, 1:-1]
    slack = _NEIGHBOUR_SHARE * inner

    def near(others: Array, factor: float) -> Array:
        return np.abs(others - inner) < factor * slack

    along_row = near(depth[1:-1, :-2], 1.0) & near(depth[1:-1, 2:], 1.0)
    above, below = depth[:-2, 1:-1], depth[2:, 1:-1]  # the floor recedes fast from row to row
    kept = valid[1:-1, 1:-1] & along_row & (near(above, 2.0) | near(below, 2.0))
    return frame.intrinsics.rays(stride)[1:-1, 1:-1][kept] * inner[kept][:, None]


@lru_cache(maxsize=32)
def _resampling(source: int, target: int, method: str) -> Array:
    """(target, source), as `torch.nn.functional.interpolate` without `align_corners` has it."""
    weights, index = np.zeros((target, source), np.float32), np.arange(target)
    if method == "area":
        for row, first, end in zip(
            weights, index * source // target, -(-(index + 1) * source // target), strict=True
        ):
            row[first:end] = 1 / (end - first)
    elif method == "nearest":
        scale = np.float32(source) / np.float32(target)  # whose rounding decides some pixels
        weights[index, np.minimum(index.astype(np.float32) * scale, source - 1).astype(int)] = 1.0
    else:
        centres = (index + 0.5) * source / target - 0.5
        taps = np.floor(centres)[:, None] + np.arange(-1, 3)
        x = np.abs(taps - centres[:, None])
        inner, outer = ((_CUBIC + 2) * x - _CUBIC - 3) * x * x + 1, _CUBIC * (x - 1) * (x - 2) ** 2
        kernel = np.maximum(1 - x, 0) if method == "bilinear" else np.where(x <= 1, inner, outer)
        np.add.at(weights, (index[:, None], np.clip(taps, 0, source - 1).astype(int)), kernel)
    return weights


def _filled(depth: Array, reach: int) -> Array:
    """From the farther of the nearest pixels on each side, since a hole is mostly a shadow."""
    columns, rows = np.arange(depth.shape[1]), np.arange(len(depth))[:, None]
    sides = []
    for image in depth, depth[:, ::-1]:
        last = np.maximum.accumulate(np.where(image > 0, columns, 0), 1)
        sides.append(np.where(columns - last <= reach, image[rows, last], 0))
    return np.maximum(sides[0], sides[1][:, ::-1])


def preprocess(frame: DepthFrame, view: DepthImage) -> Array:
    """One flat row."""
    depth, crop = frame.depth, view.crop
    if view.along == "ray":
        depth = depth * np.linalg.norm(frame.intrinsics.rays(), axis=-1)
    if view.from_size:
        sizes = zip(depth.shape, view.from_size[::-1], strict=True)
        depth = depth[np.ix_(*((2 * np.arange(to) + 1) * of // (2 * to) for of, to in sizes))]
    if view.fill_px:
        depth = _filled(depth, view.fill_px)
    depth = depth[crop.top : len(depth) - crop.bottom, crop.left : depth.shape[1] - crop.right]
    missing = view.range_m[1] if view.missing_m is None else view.missing_m
    valid = (depth > 0) & ((depth <= view.range_m[1]) | (view.beyond == "clipped"))
    depth = np.where(valid, np.clip(depth, *view.range_m), missing).astype(np.float32)
    down, across = (
        _resampling(of, to, view.resize)
        for of, to in zip(depth.shape, view.size[::-1], strict=True)
    )
    return (down @ depth @ across.T - view.offset_m).ravel()


class ImageHistory:
    """One robot's frames for one view, at the trainer's rate and with its delay."""

    def __init__(self, view: DepthImage) -> None:
        self._view, self._due_s = view, -math.inf
        self._rows: deque[Array] = deque(maxlen=view.delay_frames + 1)

    def add(self, frame: DepthFrame) -> Array | None:
        """What to show from now on, if that is new. The first frame stands for earlier ones."""
        period_s = 1 / self._view.rate_hz if self._view.rate_hz else 0.0
        late_s = frame.stamp_s - self._due_s
        if -period_s < late_s < -0.1 * period_s:
            return None
        self._due_s = (self._due_s if abs(late_s) < period_s else frame.stamp_s) + period_s
        self._rows.append(preprocess(frame, self._view))
        return self._rows[0]
