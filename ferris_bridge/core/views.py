"""Views: what a policy is shown of its surroundings. `perception` fills them before each step."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config.cameras import Pixels
from ferris_bridge.core.schema import (
    Interval,
    KeyedError,
    NonNegative,
    Number,
    Positive,
    Section,
)

MOST_VALUES = 1 << 18
_Margin = Annotated[int, Field(ge=0)]


class View(Section):
    """A term's `params`, which are also the key under which its values are kept."""

    def blank(self) -> Array:
        """The values until the first are shown."""
        raise NotImplementedError


Views = dict[View, Array]
"""Each is (robots, width) in float32, which is how a bag stores it."""


class HeightScan(View):
    """How far a link is above the ground, on a level grid around it that starts rear right."""

    fastest: Literal["x", "y"]
    """The axis that runs fastest: x in Isaac Lab and mjlab, y in legged_gym. No default, since the
    size is the same whichever is meant."""
    x_m: Interval = (-0.8, 0.8)
    """The grid's ends, forward."""
    y_m: Interval = (-0.5, 0.5)
    """The grid's ends, to the left."""
    spacing_m: Positive | tuple[Positive, Positive] = 0.1
    """One for both axes, or one for each."""
    offset_m: Number = 0.0
    """Taken off each value. It is 0.5 in Isaac Lab and legged_gym."""
    yaw: Literal["heading", "twist"] = "heading"
    """The grid turns as the link's x axis does seen from above, or as in legged_gym by 2 atan2(qz,
    qw)."""
    link: str | None = None
    """The body around which the grid lies; the base, unless given."""

    @model_validator(mode="after")
    def _is_a_grid(self) -> "HeightScan":
        for key, count in zip(("x_m", "y_m"), self._counts(), strict=True):
            if abs(count - round(count)) > 1e-3:
                raise KeyedError([key], "its ends must be a whole number of spacing_m apart")
            if max(map(abs, getattr(self, key))) > 4.0:
                raise KeyedError([key], "reaches beyond 4 m; give it in metres")
        if self._counts().prod() > MOST_VALUES:
            raise KeyedError(["spacing_m"], f"makes more than {MOST_VALUES} points")
        return self

    def _counts(self) -> Array:
        return np.diff([self.x_m, self.y_m])[:, 0] / self.spacing_m + 1

    @lru_cache(maxsize=32)  # noqa: B019
    def grid(self) -> Array:
        """(points, 2), in the policy's order."""
        counts = self._counts().round().astype(int)
        x, y = (np.linspace(*ends, n) for ends, n in zip((self.x_m, self.y_m), counts, strict=True))
        return np.stack(
            np.meshgrid(x, y, indexing="xy" if self.fastest == "x" else "ij"), -1
        ).reshape(-1, 2)

    def points(self, position: Array, quaternion: Array) -> Array:
        """(robots, points, 2) in the world, for the link at these poses."""
        if self.yaw == "twist":
            yaw = 2 * np.arctan2(quaternion[:, 3], quaternion[:, 0])
        else:
            forward = rotations.matrix(quaternion)[:, :, 0]
            yaw = np.arctan2(forward[:, 1], forward[:, 0])
        cos, sin = np.cos(yaw), np.sin(yaw)
        turn = np.stack([cos, sin, -sin, cos], -1).reshape(-1, 2, 2)
        return self.grid() @ turn + position[:, None, :2]

    def values(self, position: Array, ground: Array) -> Array:
        """`ground` is its height at each of `points`."""
        return position[:, 2:] - ground - self.offset_m

    def blank(self) -> Array:
        return np.zeros(len(self.grid()))


class Crop(Section):
    top: _Margin = 0
    """Rows to drop."""
    bottom: _Margin = 0
    """Rows to drop."""
    left: _Margin = 0
    """Columns to drop."""
    right: _Margin = 0
    """Columns to drop."""


class DepthImage(View):
    """A camera's image in metres, row by row from the top left. The keys act in their order."""

    camera: str = "depth"
    """Its name in the robot file."""
    rate_hz: Positive | None = None
    """Frames are taken no more often than this; by default every one is."""
    delay_frames: int = Field(default=0, ge=0, le=100)
    """How many frames old the one shown is."""
    from_size: tuple[Pixels, Pixels] | None = None
    """The columns and rows of the trainer's camera, to which any other image is sampled first."""
    along: Literal["axis", "ray"] = "axis"
    """`ray` gives the distance to the lens."""
    fill_px: int = Field(default=0, ge=0, le=4096)
    """A hole takes the value of a pixel that is at most so far away in its row."""
    crop: Crop = Crop()
    """At each edge."""
    range_m: Interval
    """The nearest and the farthest depth."""
    beyond: Literal["clipped", "missing"] = "clipped"
    """What becomes of a pixel that is farther than `range_m`. `missing` makes it a hole."""
    missing_m: NonNegative | None = None
    """For the holes that remain; the far end of `range_m`, unless given."""
    size: tuple[Pixels, Pixels]
    """The columns and rows that the network takes."""
    resize: Literal["nearest", "area", "bilinear", "bicubic"] = "area"
    """As in PyTorch."""
    offset_m: Number = 0.0
    """Taken off each value."""

    @model_validator(mode="after")
    def _leaves_an_image(self) -> "DepthImage":
        crop = self.crop
        if self.size[0] * self.size[1] > MOST_VALUES:
            raise KeyedError(["size"], f"makes more than {MOST_VALUES} values")
        if crop != Crop() and self.from_size is None:
            raise KeyedError(["from_size"], "missing; `crop` counts the pixels of that size")
        columns, rows = self.from_size or self.size
        if crop.left + crop.right >= columns or crop.top + crop.bottom >= rows:
            raise KeyedError(["crop"], f"leaves nothing of {columns} × {rows} pixels")
        return self

    def blank(self) -> Array:
        return np.full(self.size[0] * self.size[1], self.range_m[1] - self.offset_m)


class Encoding(View):
    """The newest output of the contract's `encoder`."""

    size: int = Field(ge=1, le=MOST_VALUES)
    """Its number of values."""

    def blank(self) -> Array:
        return np.zeros(self.size)
