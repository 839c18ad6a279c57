"""Reads a folder of photographs that COLMAP or a `transforms.json` has posed."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.core.config.files import read_text
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.fit import colmap
from ferris_bridge.scene.fit.capture import Capture, Lens, Shot, check_size, open_image, pinhole
from ferris_bridge.scene.fit.colmap import Posed
from ferris_bridge.scene.ply import read_points
from ferris_bridge.scene.renderer import Viewpoint

_MODEL_FOLDERS = ".", "sparse/0", "sparse", "colmap/sparse/0", "0"
_TRANSFORMS = "transforms.json", "transforms_train.json"
_IMAGE_FOLDERS = "images", "images_2", "images_4", "images_8", "input", "."
_SUFFIXES = "", ".png", ".jpg", ".jpeg"
_MOST_JSON_BYTES = 1 << 28
_OPENGL = np.diag([1.0, -1.0, -1.0])


def find_poses(path: Path) -> Path | None:
    """COLMAP's folder or a JSON file, in `path` or beside it. COLMAP's has points, and so wins."""
    if path.is_file():
        own = (
            path.parent
            if path.suffix in (".txt", ".bin") and colmap.is_model(path.parent)
            else None
        )
        return path if path.suffix.lower() == ".json" else own
    for folder in [path, path.absolute().parent][: 1 + (path.name in _IMAGE_FOLDERS)]:
        found = [folder / name for name in _MODEL_FOLDERS if colmap.is_model(folder / name)]
        if found := found or [folder / name for name in _TRANSFORMS if (folder / name).is_file()]:
            return found[0]
    return None


def read_photographs(poses: Path, most_pixels: int) -> Capture:
    """`poses` is from `find_poses`."""
    if poses.is_dir():
        posed, points = colmap.read_model(poses)
        roots = [poses, *poses.resolve().parents[:3]]
        folders = [root / name for root in roots for name in _IMAGE_FOLDERS]
    else:
        (posed, points), folders = _read_transforms(poses), [poses.parent]
    shots, missing = [], []
    for each in sorted(posed, key=lambda each: _in_order(each.name)):
        if (path := _find_image(each.name, folders)) is None:
            missing.append(each.name)
            continue
        with open_image(path) as image, schema.in_file(path):
            try:
                pixels, intrinsics = pinhole(image, each.lens, most_pixels)
            except OSError as error:
                raise InputError(f"is cut off or damaged: {error}") from None
        shots.append(Shot(each.name, Viewpoint(each.position, each.axes, intrinsics), pixels))
        with schema.in_file(poses):
            check_size(len(posed), Lens(intrinsics), most_pixels)
    lost = f"{len(missing)} of its {len(posed)} photographs are missing, such as {missing[:1]}"
    with schema.in_file(poses):
        if len(missing) > len(shots):
            raise InputError(f"{lost}; put them in a folder `images`")
        return Capture(shots, points, notes=[lost] * bool(missing))


def _in_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _find_image(name: str, folders: list[Path]) -> Path | None:
    """A name may come from Windows, lack its suffix, or be a path on another machine."""
    name = name.replace("\\", "/")
    names = name, f"images/{name.rpartition('/')[2]}"
    paths = (folder / f"{n}{suffix}" for n in names for folder in folders for suffix in _SUFFIXES)
    return next((path for path in paths if os.path.isfile(path)), None)  # also for a long name


def _read_transforms(path: Path) -> tuple[list[Posed], Array]:
    """As instant-ngp, Nerfstudio and the Blender data sets write it."""
    text, points = read_text(path, _MOST_JSON_BYTES).rstrip("\x1a"), np.zeros((0, 3))
    with schema.in_file(path):
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"is cut off, or is not JSON: {error}") from None
        if not (isinstance(data, dict) and isinstance(frames := data.get("frames"), list)):
            raise InputError("has no list `frames`, so it is no transforms.json")
        posed = []
        for index, frame in enumerate(frames):
            with schema.under("frames", index):
                if not (isinstance(frame, dict) and isinstance(frame.get("file_path"), str)):
                    raise InputError("needs a file_path")
                lens = _lens(data | frame, path.parent)
                posed.append(Posed(frame["file_path"], *_pose(frame.get("transform_matrix")), lens))
    if os.path.isfile(cloud := path.parent / str(data.get("ply_file_path"))):
        with open(cloud, "rb") as file, schema.in_file(cloud):
            points = read_points(file)
    return posed, points[np.isfinite(points).all(-1)]


def _pose(matrix: Any) -> tuple[Array, Array]:
    try:
        rows = np.array(matrix, float).reshape(-1, 4)[:3]
        left, lengths, right = np.linalg.svd(rows[:, :3])
        rigid = np.linalg.det(rows[:, :3]) > 0 and lengths[0] < 1.05 * lengths[2]
        if rigid and np.isfinite(rows).all():
            return rows[:, 3], left @ right @ _OPENGL
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError("transform_matrix: expected 4 × 4 numbers that turn and shift the camera")


def _lens(keys: dict[str, Any], folder: Path) -> Lens:
    def number(key: str, default: float = 0.0) -> float:
        with schema.under(key):
            return default if keys.get(key) is None else schema.number(keys[key])

    model = keys.get("camera_model") or "OPENCV"
    if model not in ("OPENCV", "OPENCV_FISHEYE", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL"):
        raise InputError(f"camera_model: {model!r:.40} is not supported; export pinhole images")
    width, height = round(number("w")), round(number("h"))
    if not (width and height) and (path := _find_image(keys["file_path"], [folder])):
        with open_image(path) as image:
            width, height = image.size
    if not (number("fl_x") or 0 < number("camera_angle_x") < math.pi):
        raise InputError("needs fl_x or camera_angle_x, here or at the top of the file")
    fx = number("fl_x") or width / 2 / math.tan(number("camera_angle_x") / 2)
    centre = number("cx", width / 2) - 0.5, number("cy", height / 2) - 0.5
    fisheye = bool(keys.get("is_fisheye")) or model == "OPENCV_FISHEYE"
    distortion = [number(key) for key in ("k1 k2 k3 k4" if fisheye else "k1 k2 p1 p2 k3").split()]
    return Lens(Intrinsics(width, height, fx, number("fl_y", fx), *centre), distortion, fisheye)
