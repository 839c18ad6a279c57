"""The cameras' images and the elevation map, as small pictures for the page."""

import base64
import io
import math

import numpy as np
from matplotlib import colormaps
from PIL import Image

from ferris_bridge.core import Array, rotations
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.perception.frames import ColourFrame, DepthFrame, in_range
from ferris_bridge.perception.grid import HeightGrid

_STALE_S = 1.0
_WIDEST = 128
_MAP_PIXELS, _MAP_REACH_M, _LEAST_SPAN_M = 96, 1.5, 0.3
_LEVELS, _BLACK = 127, 254
_COLOURS = colormaps["turbo"](np.linspace(0.05, 0.95, _LEVELS))[:, :3]
_PALETTE = np.vstack([_COLOURS, 0.7 + 0.3 * _COLOURS, [0.1, 0.1, 0.1]])  # each also pale


def _levels(values: Array, low: float, high: float) -> Array:
    return np.rint(np.clip((values - low) / (high - low), 0, 1) * (_LEVELS - 1))


def _height_levels(heights: Array) -> Array:
    """Level ground stays of one colour."""
    margin = max(_LEAST_SPAN_M - np.ptp(heights), 0.0) / 2
    return _levels(heights, heights.min() - margin, heights.max() + margin)


def height_colours(heights: Array) -> Array:
    """As bytes, in the colours of the map's picture."""
    return (255 * _COLOURS[_height_levels(heights).astype(int)]).astype(np.uint8)


def _data_url(indices: Array) -> str:
    """For indices into the palette, or an image that has its own colours."""
    image, file = Image.fromarray(indices.astype(np.uint8)), io.BytesIO()
    if indices.ndim == 2:
        image.putpalette(np.rint(255 * _PALETTE).astype(np.uint8).tobytes())
    image.save(file, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


class Pictures:
    """The newest of each, with its caption."""

    def __init__(self) -> None:
        self._shown: dict[str, tuple[float, str, str]] = {}

    def show_depth(self, now: float, name: str, camera: Camera, frame: DepthFrame) -> None:
        """Near is red, and what is out of range black."""
        stride = math.ceil(frame.depth.shape[1] / _WIDEST)
        depth = frame.depth[::stride, ::stride]
        valid, (near_m, far_m) = in_range(depth, camera), camera.range_m
        levels = _levels(-np.sqrt(depth), -math.sqrt(far_m), -math.sqrt(near_m))
        caption = f"{name}: {valid.mean():.0%} in range"
        self._shown[name] = now, caption, _data_url(np.where(valid, levels, _BLACK))

    def show_colour(self, now: float, name: str, frame: ColourFrame) -> None:
        height, width = frame.image.shape[:2]
        stride = math.ceil(width / _WIDEST)
        self._shown[name] = (
            now,
            f"{name}: {width} × {height}",
            _data_url(frame.image[::stride, ::stride]),
        )

    def show_map(self, now: float, grid: HeightGrid, position: Array, orientation: Array) -> None:
        """From above, with the robot in the middle and facing up. What is filled in is pale."""
        ahead, left = np.meshgrid(
            *[np.linspace(1, -1, _MAP_PIXELS) * _MAP_REACH_M] * 2, indexing="ij"
        )
        turn = rotations.matrix(rotations.heading(orientation))[:2, :2]
        points = np.stack([ahead, left], -1) @ turn.T + position[:2]
        heights = grid.at(points)
        measured = HeightGrid(grid.measured, grid.measured, grid.corner, grid.cell_m).at(points)
        levels = _height_levels(heights) + _LEVELS * ~measured
        levels[(ahead > -0.12) & (np.abs(left) < (0.18 - ahead) / 3.5)] = _BLACK
        caption = f"map: {2 * _MAP_REACH_M:g} m wide, heights within {np.ptp(heights):.2f} m"
        self._shown["the map"] = now, caption, _data_url(levels)

    def state(self, now: float) -> list[tuple[bool, str, str]]:
        """For each: whether it is old, its caption and its address."""
        return [
            (True, f"{name}: {now - at:.0f} s old", url)
            if now - at > _STALE_S
            else (False, text, url)
            for name, (at, text, url) in self._shown.items()
        ]
