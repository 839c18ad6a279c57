"""COLMAP's sparse model, as text or binary."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ferris_bridge.core import Array, InputError, rotations, suggest
from ferris_bridge.core.config.files import read_text
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.fit.capture import Lens

_MOST_BYTES = 2 << 30
_MODELS = {  # by COLMAP's number: the name, how many focal lengths, how many numbers in all
    0: ("SIMPLE_PINHOLE", 1, 3),
    1: ("PINHOLE", 2, 4),
    2: ("SIMPLE_RADIAL", 1, 4),
    3: ("RADIAL", 1, 5),
    4: ("OPENCV", 2, 8),
    5: ("OPENCV_FISHEYE", 2, 8),
    6: ("FULL_OPENCV", 2, 12),
    8: ("SIMPLE_RADIAL_FISHEYE", 1, 4),
    9: ("RADIAL_FISHEYE", 1, 5),
}
_BY_NAME = {name: sizes for name, *sizes in _MODELS.values()}


class Posed(NamedTuple):
    """A photograph that has not been read yet."""

    name: str
    position: Array
    axes: Array
    lens: Lens


def is_model(folder: Path) -> bool:
    return any((folder / f"images.{kind}").is_file() for kind in ("bin", "txt"))


def read_model(folder: Path) -> tuple[list[Posed], Array]:
    """Its photographs, and its points."""
    binary = (folder / "images.bin").is_file()
    readers = (_binary_cameras, _binary_images, _binary_points) if binary else _TEXT_READERS
    paths = [
        folder / f"{n}.{'bin' if binary else 'txt'}" for n in ("cameras", "images", "points3D")
    ]
    path = paths[0]
    try:
        lenses = {key: _lens(*rest) for key, *rest in readers[0](path)}
        path, posed = paths[1], []
        for pose, camera, name in readers[1](path):
            if camera not in lenses:
                raise InputError(
                    f"{name!r:.60} has the camera {camera}, which {paths[0].name} lacks"
                )
            if not (np.isfinite(pose).all() and (length := np.linalg.norm(pose[:4])) > 0):
                raise InputError(f"the pose of {name!r:.60} is not made of numbers")
            turn = rotations.matrix(np.array(pose[:4]) / length)
            posed.append(Posed(name, -np.array(pose[4:]) @ turn, turn.T, lenses[camera]))
        path = paths[2]
        points = np.array([*readers[2](path)] if path.exists() else []).reshape(-1, 3)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    except (ValueError, OverflowError, struct.error) as error:
        raise InputError(f"{path}: is cut off or damaged: {error}") from None
    return posed, points[np.isfinite(points).all(-1)]


def _lens(model: str, width: int, height: int, numbers: list[float]) -> Lens:
    if model not in _BY_NAME:
        raise InputError(
            f"the camera model {model!r:.40} is not supported; run `colmap image_undistorter`, or "
            + suggest(model, _BY_NAME)
        )
    focals, count = _BY_NAME[model]
    if len(numbers) != count:
        raise InputError(f"a camera of the model {model} has {count} numbers, found {len(numbers)}")
    cx, cy, *distortion = numbers[focals:]
    intrinsics = Intrinsics(width, height, numbers[0], numbers[focals - 1], cx - 0.5, cy - 0.5)
    return Lens(intrinsics, distortion, "FISHEYE" in model)


def _lines(path: Path) -> Iterator[str]:
    lines = (line.strip() for line in read_text(path, _MOST_BYTES).rstrip("\x1a").splitlines())
    return (line for line in lines if line and not line.startswith("#"))


def _text_cameras(path: Path) -> Iterator[tuple[Any, ...]]:
    for key, model, width, height, *numbers in map(str.split, _lines(path)):
        yield int(key), model, int(width), int(height), [*map(float, numbers)]


def _text_images(path: Path) -> Iterator[tuple[Any, ...]]:
    """Each is followed by a line of 2D points, which may be empty or lost, and is all numbers."""
    for line in _lines(path):
        if line.split()[-1].lstrip("-").isdigit() and len(line.split()) % 3 == 0:
            continue
        _, *pose, camera, name = words = line.split(maxsplit=9)
        if len(words) < 10:
            raise ValueError(f"expected a pose, a camera and a name, found {line!r:.60}")
        yield [*map(float, pose)], int(camera), name


def _text_points(path: Path) -> Iterator[tuple[float, ...]]:
    for _, x, y, z, _ in (line.split(maxsplit=4) for line in _lines(path)):
        yield float(x), float(y), float(z)


_TEXT_READERS = _text_cameras, _text_images, _text_points


def _take(file: io.BufferedReader, form: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{form}", file.read(struct.calcsize(f"<{form}")))


def _records(path: Path) -> Iterator[io.BufferedReader]:
    with open(path, "rb") as file:
        for _ in range(*_take(file, "Q")):
            yield file


def _binary_cameras(path: Path) -> Iterator[tuple[Any, ...]]:
    for file in _records(path):
        key, number, width, height = _take(file, "IiQQ")
        model, _, count = _MODELS.get(number, (f"number {number}", 0, 0))
        yield key, model, width, height, _take(file, f"{count}d")


def _binary_images(path: Path) -> Iterator[tuple[Any, ...]]:
    for file in _records(path):
        _, *pose, camera = _take(file, "I7dI")
        name = b"".join(iter(lambda: _take(file, "c")[0], b"\0"))  # noqa: B023
        file.seek(24 * _take(file, "Q")[0], io.SEEK_CUR)
        yield pose, camera, name.decode(errors="surrogateescape")


def _binary_points(path: Path) -> Iterator[tuple[float, ...]]:
    for file in _records(path):
        _, x, y, z, _, track = _take(file, "Q3d3xdQ")
        file.seek(8 * track, io.SEEK_CUR)
        yield x, y, z
