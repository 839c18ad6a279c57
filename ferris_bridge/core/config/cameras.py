"""The `cameras` section of a robot file: where each is mounted, and what it sends."""

import re
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.schema import Interval, KeyedError, Positive, Section, Vector

Pixels = Annotated[int, Field(ge=1, le=4096)]
OPTICAL_AXES = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
"""As columns in a link's frame, whose x is forward and z up: right, down and forward."""
_TOPICS = {
    "depth": "image_rect_raw",
    "color": "image_raw",
    "points": "points",
    "go2_height_map": "points",
}
_MOUNTED = "depth", "color", "points"
_ONLY_FOR = {
    **dict.fromkeys(("position_m", "rpy_deg", "link", "topic", "size", "fov_deg"), _MOUNTED),
    "range_m": ("depth", "points"),
    "baseline_m": ("depth",),
    "elevation_deg": ("points",),
}
_COLOUR_DEFAULTS = {"map": False, "size": (96, 64), "rate_hz": 10.0}


class Camera(Section):
    """A depth or colour camera, a LiDAR, or the height map that a Go2 makes from its own LiDAR.

    `size`, `fov_deg`, `elevation_deg`, `baseline_m` and `rate_hz` are for simulating it.
    """

    kind: Literal["depth", "color", "points", "go2_height_map"] = "depth"
    """`points` is a LiDAR. For a Go2's own map, see docs/hardware-go2.md#its-height-map."""
    position_m: Vector = [0.0, 0.0, 0.0]
    """Its place on its link. Every kind but `go2_height_map` requires it."""
    rpy_deg: Vector = [0.0, 0.0, 0.0]
    """As in a URDF. At zero it looks along x, and a positive pitch looks down."""
    link: str | None = None
    """The body that carries it; the base, unless given."""
    topic: str | None = None
    """By default `camera/NAME/image_rect_raw`, `image_raw` for colour, or `points`. An image has
    its `camera_info` beside it."""
    range_m: Interval = (0.15, 3.0)
    """Returns outside it are not believed."""
    map: bool = True
    """Whether the elevation map takes it. It takes no colour camera."""
    record: bool = True
    """Whether a bag holds it."""
    size: tuple[Pixels, Pixels] = (106, 60)
    """Columns and rows. The default is a D435's 424 × 240, decimated by four, and for colour 96 ×
    64."""
    fov_deg: Positive | None = Field(default=None, le=360.0)
    """From left to right: 87 for an image and 360 for points, unless given."""
    elevation_deg: Interval = (0.0, 90.0)
    """A LiDAR's fan."""
    baseline_m: Positive = Field(default=0.05, le=0.5)
    """Of a stereo camera, for its shadows."""
    rate_hz: Positive = Field(default=15.0, le=100.0)
    """Frames a second. For colour the default is 10."""

    @model_validator(mode="before")
    @classmethod
    def _colour_defaults(cls, data: object) -> object:
        is_colour = isinstance(data, dict) and data.get("kind") == "color"
        return _COLOUR_DEFAULTS | data if is_colour and isinstance(data, dict) else data

    @model_validator(mode="after")
    def _suits_its_kind(self) -> "Camera":
        for key in self.model_fields_set & _ONLY_FOR.keys():
            if self.kind not in _ONLY_FOR[key]:
                raise KeyedError([key], f"has no effect on the kind {self.kind}; remove it")
        if self.kind != "go2_height_map" and "position_m" not in self.model_fields_set:
            raise KeyedError(["position_m"], "missing; give its place on the robot, in metres")
        if max(map(abs, self.position_m)) > 3.0:
            raise KeyedError(["position_m"], "is over 3 m from its link; give it in metres")
        if not 0 <= self.range_m[0] < self.range_m[1] <= 65:
            raise KeyedError(["range_m"], "expected [nearest, farthest] in metres, up to 65")
        if self.kind == "color" and self.map:
            raise KeyedError(["map"], "a colour camera measures no heights; remove it")
        if self.has_images and not 5 <= self.horizontal_fov_deg <= 170:
            raise KeyedError(["fov_deg"], "an image spans from 5 to 170 degrees")
        if self.topic and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", self.topic, re.ASCII):
            raise KeyedError(["topic"], f"{self.topic!r:.70} is not a valid name for a topic")
        return self

    @property
    def has_images(self) -> bool:
        return self.kind in ("depth", "color")

    @property
    def horizontal_fov_deg(self) -> float:
        return self.fov_deg or (87.0 if self.has_images else 360.0)

    @property
    def axes(self) -> Array:
        """Forward, left and up, as columns in its link's frame."""
        return axes_of(np.array(self.rpy_deg))

    def data_topic(self, name: str) -> str:
        return self.topic or f"camera/{name}/{_TOPICS[self.kind]}"

    def info_topic(self, name: str) -> str:
        """Beside the image, where `image_transport` expects it."""
        folder, slash, _ = self.data_topic(name).rpartition("/")
        return f"{folder}{slash}camera_info"

    def frame(self, name: str) -> str:
        """As the RealSense driver names it."""
        return f"camera_{name}_{'optical_' * self.has_images}frame"


def axes_of(rpy_deg: Array) -> Array:
    roll, pitch, yaw = rotations.matrix(
        rotations.from_rotation_vector(np.diag(np.radians(rpy_deg)))
    )
    return yaw @ pitch @ roll
