"""A scene: a scan in metres with z up and the robot's start at the origin, and its folder."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.world import SCENE_FILE
from ferris_bridge.scene.formats import read_scan
from ferris_bridge.scene.ply import write_ply
from ferris_bridge.scene.solid import Solid
from ferris_bridge.scene.splats import Splats

FORMAT = 1
SPLATS_FILE = "splats.ply"
"""The splats in metres, with z up, the floor at z = 0, and the start at the origin facing x."""
SOLID_FILE = "solid.npz"
"""The ground's heights and the obstacles' boxes."""
PREVIEW_FILE = "preview.png"
"""A picture, to check the scale, the way up and the start."""


class SceneFacts(TypedDict):
    """`scene.yaml` holds these, and its `format`. To change one, make the scene again."""

    splats: int
    """How many it has."""
    harmonics_degree: int
    """Of the splats' colours."""
    scale: float
    """Metres for each unit of the source."""
    up: list[float]
    """In the source's coordinates."""
    floor_found: bool
    """If not, it stands on its lowest part."""
    size_m: list[float]
    """Along x, y and z, without the outermost hundredth of the splats on each side."""
    ground: str
    """`level` or `uneven`."""
    boxes: int
    """How many make up its obstacles."""
    from_source: list[list[float]]
    """The matrix from the source's coordinates to the scene's."""


@dataclass(frozen=True)
class Scene:
    splats: Splats
    solid: Solid
    from_source: Array
    """The 4 × 4 matrix that takes the scan's own coordinates to the scene's."""
    has_floor: bool
    notes: list[str]

    def summary(self) -> SceneFacts:
        low, high = np.quantile(
            self.splats.positions[:: len(self.splats) // 99_999 + 1], [0.01, 0.99], 0
        )
        scale = float(np.cbrt(np.linalg.det(self.from_source)))
        return {
            "splats": len(self.splats),
            "harmonics_degree": self.splats.degree,
            "scale": float(f"{scale:.6g}"),
            "up": (self.from_source[2, :3] / scale).round(4).tolist(),
            "floor_found": self.has_floor,
            "size_m": (high - low).astype(float).round(2).tolist(),
            "ground": "uneven" if self.solid.heights.size else "level",
            "boxes": len(self.solid.boxes),
            "from_source": self.from_source.round(9).tolist(),
        }


def write_scene(scene: Scene, folder: Path) -> None:
    """The file that makes it a scene comes last."""
    write_ply(folder / SPLATS_FILE, scene.splats)
    np.savez_compressed(packed := io.BytesIO(), **vars(scene.solid))
    write_atomically(folder / SOLID_FILE, packed.getvalue())
    comment = "Made by `ferris scene`. These are facts about it; to change one, make it again."
    write_yaml(folder / SCENE_FILE, {"format": FORMAT, **scene.summary()}, comment)


def _check_format(folder: Path) -> None:
    facts = read_yaml(folder / SCENE_FILE)
    with schema.in_file(folder / SCENE_FILE):
        schema.check_format(facts, FORMAT)


def read_splats(folder: Path) -> Splats:
    _check_format(folder)
    return read_scan(folder / SPLATS_FILE).splats


def read_solid(folder: Path) -> Solid:
    _check_format(folder)
    path = folder / SOLID_FILE
    try:
        with np.load(path) as file:
            boxes, heights, corner = (
                file[key].astype(float) for key in ("boxes", "heights", "corner")
            )
            solid = Solid(
                boxes.reshape(-1, 6),
                heights,
                corner.reshape(2),
                float(file["cell_m"]),
                float(file["yaw"]),
            )
        finite = np.isfinite(boxes.sum() + heights.sum() + corner.sum() + solid.yaw)
        if finite and heights.ndim == 2 and solid.cell_m > 0 and (solid.boxes[:, 3:] > 0).all():
            return solid
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
        pass
    raise InputError(f"{path}: is missing or damaged; make the scene again with `ferris scene`")
