"""What a fit is given: photographs with their poses, as an ideal pinhole camera would take them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

from ferris_bridge.core import Array, InputError
from ferris_bridge.core.config.files import refuse_lfs_pointer
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.renderer import Viewpoint

HELD_OUT_EVERY = 8
LEAST_PHOTOGRAPHS = 3
_MOST_BYTES = 2 << 30
_UNNOTICED_PX = 0.1
_FARTHEST = 1e7
_MOST_LOST = 0.8
"""The share of an image that undistorting it may blank."""
_FOCAL_LENGTHS = 0.02, 1000.0
"""In widths of the image: from a view of 175° to one of 0.06°."""


class Lens(NamedTuple):
    intrinsics: Intrinsics
    distortion: Sequence[float] = ()
    """OpenCV's k1, k2, p1, p2, k3, k4, k5, k6; for a `fisheye`, k1 to k4."""
    fisheye: bool = False

    def distorted(self, rays: Array) -> Array:
        """Where the rays (…, 3) of `Intrinsics.rays` land, as tangents."""
        x, y, k = rays[..., 0], rays[..., 1], [*self.distortion, *[0.0] * 8]
        r2 = x * x + y * y
        if self.fisheye:
            angle = np.arctan(radius := np.sqrt(r2) + 1e-12)
            gain = angle * np.polyval([*k[3::-1], 1], angle**2) / radius
            return np.array([x * gain, y * gain])
        gain = np.polyval([k[4], k[1], k[0], 1], r2) / np.polyval([k[7], k[6], k[5], 1], r2)
        shear = 2 * (k[2] * y + k[3] * x)
        return np.array([x * (gain + shear) + k[3] * r2, y * (gain + shear) + k[2] * r2])


@dataclass(frozen=True)
class Shot:
    """A photograph, or a depth image."""

    name: str
    view: Viewpoint
    image: Array
    """(rows, columns, 4) in bytes, with an alpha of 0 where it shows nothing; or depths, or 0."""
    time_s: float = 0.0

    def points(self) -> Array:
        """Of a depth image: what it measured, in the frame of the poses."""
        view, depth = self.view, self.image
        return view.position + (view.intrinsics.rays() * depth[..., None])[depth > 0] @ view.axes.T


@dataclass(frozen=True)
class Capture:
    photographs: list[Shot]
    """By name, or by time."""
    points: Array = field(default_factory=lambda: np.zeros((0, 3)))
    """On surfaces, where any are known."""
    depths: list[Shot] = field(default_factory=list)
    floor_z: float | None = None
    """Given for a robot's walk, whose poses are in metres with z up, and drift with time."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.photographs) < LEAST_PHOTOGRAPHS:
            raise InputError(
                f"has {len(self.photographs)} posed photographs; a fit needs {LEAST_PHOTOGRAPHS} "
                "at the least, and dozens to be good"
            )
        for shot in self.photographs:
            if not np.abs(shot.view.position).max() < _FARTHEST:
                raise InputError(
                    f"{shot.name} is posed over {_FARTHEST:g} from the origin; pose it again"
                )
        if not self.extent > 0:
            raise InputError("its photographs are all from one place, so they show no depth")

    @property
    def held_out(self) -> list[Shot]:
        return self.photographs[::HELD_OUT_EVERY]

    @property
    def training(self) -> list[Shot]:
        return [shot for index, shot in enumerate(self.photographs) if index % HELD_OUT_EVERY]

    @property
    def extent(self) -> float:
        """How far the cameras are from their middle."""
        places = np.array([shot.view.position for shot in self.training])
        return float(np.linalg.norm(places - places.mean(0), axis=-1).max())

    def up(self) -> Array:
        """People hold a camera level from side to side, and about upright."""
        right, down, _ = np.array([shot.view.axes for shot in self.training]).transpose(2, 0, 1)
        top = -down.mean(0)
        up = np.linalg.solve(right.T @ right / len(right) + 0.01 * np.eye(3), top)
        return up / np.linalg.norm(up) if up.any() else np.array([0.0, 0.0, 1.0])

    def digest(self) -> str:
        digest = hashlib.sha256()
        for shot in self.photographs + self.depths:
            digest.update(np.concatenate(shot.view, None).tobytes() + shot.image.tobytes())
        return digest.hexdigest()


def check_size(count: int, lens: Lens, most_pixels: int) -> None:
    width, height = _reduced(lens.intrinsics, most_pixels)[:2]
    if count * width * height * 4 > _MOST_BYTES:
        raise InputError(
            f"its {count} photographs of {width} × {height} would take over "
            f"{_MOST_BYTES >> 30} GB; lower --size"
        )


def _reduced(lens: Intrinsics, most_pixels: int) -> Intrinsics:
    shrink = min(most_pixels / max(lens.width, lens.height), 1.0)
    return lens.resized(max(round(lens.width * shrink), 1), max(round(lens.height * shrink), 1))


def pinhole(image: Image.Image, lens: Lens, most_pixels: int) -> tuple[Array, Intrinsics]:
    """Reduced to `most_pixels` along its longer side, and without its distortion.

    The image may be a smaller copy of the one that the lens describes.
    """
    given = lens.intrinsics
    if not (np.isfinite(np.array([*given, *lens.distortion], float)).all() and min(given[:4]) > 0):
        raise InputError("its camera's size and focal length must be numbers above 0")
    focal = np.array([given.fx, given.fy]) / given.width
    off_centre = np.array([given.cx / given.width, given.cy / given.height]) - 0.5
    in_pixels = _FOCAL_LENGTHS[0] <= focal.min() and focal.max() <= _FOCAL_LENGTHS[1]
    if not in_pixels or np.abs(off_centre).max() > 2:
        raise InputError(
            f"its camera's focal length, {given.fx:g} and {given.fy:g}, and centre, {given.cx:g} "
            f"and {given.cy:g}, must be in pixels of its {given.width:g} × {given.height:g}"
        )
    if abs(image.width * given.height / (image.height * given.width) - 1) > 0.03:
        raise InputError(
            f"has {image.width} × {image.height} pixels, and its camera "
            f"{given.width} × {given.height}; was it turned or cropped after it was posed?"
        )
    own = _reduced(given.resized(*image.size), most_pixels)
    image.draft(None, (2 * own.width, 2 * own.height))
    if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    pixels = np.array(image.convert("RGBA").resize(own[:2], Image.Resampling.BOX))
    with np.errstate(all="ignore"):
        x, y = lens.distorted(own.rays())
        source = np.array([y * own.fy + own.cy, x * own.fx + own.cx])
    ends = np.reshape(pixels.shape[:2], (2, 1, 1)) - 1
    outside = ~(np.abs(source - ends / 2) <= ends / 2 + 0.5).all(0)
    if outside.mean() > _MOST_LOST:
        raise InputError(
            f"its camera's distortion, {list(lens.distortion)}, leaves next to nothing of it; "
            "these are OpenCV's coefficients, which are seldom beyond ±1"
        )
    source[:, outside] = -1.0
    if np.abs(source - np.indices(pixels.shape[:2])).max() > _UNNOTICED_PX:
        planes = np.moveaxis(pixels, -1, 0)
        pixels = np.dstack([map_coordinates(p, source, order=1, mode="nearest") for p in planes])
        pixels[outside] = 0
    return pixels, own


_FORMATS = "JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM", "GIF"
"""Not all of Pillow's: it hands PostScript, under any file name, to Ghostscript to run."""


def open_image(path: Path) -> Image.Image:
    """As it is stored: COLMAP, too, takes no notice of a turn that EXIF asks for."""
    refuse_lfs_pointer(path)
    try:
        return Image.open(path, formats=_FORMATS)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot read it as an image: {error}") from None
