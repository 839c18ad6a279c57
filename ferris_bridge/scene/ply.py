"""PLY files: the trainers' splats, PlayCanvas's compressed ones, and plain points."""

import os
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ferris_bridge.core import Array, InputError
from ferris_bridge.core.config.files import replacing
from ferris_bridge.scene.splats import (
    Scan,
    Splats,
    check_count,
    constant_harmonics,
    opacity_logits,
)

_MOST_HEADER_BYTES = 1 << 16
_TYPES = {
    name: code
    for code, names in {
        "i1": "char int8", "u1": "uchar uint8", "i2": "short int16", "u2": "ushort uint16",
        "i4": "int int32", "u4": "uint uint32", "f2": "half float16", "f4": "float float32",
        "f8": "double float64",
    }.items()
    for name in names.split()
}  # fmt: skip
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
_CHUNK = 256  # splats that share their bounds, in the compressed format
_FLATNESS = 5.0  # how much smaller a 2D splat's missing logarithm of a scale is made


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{index}" for index in range(count)]


def _read_header(file: BinaryIO) -> tuple[str, str, dict[str, tuple[int, list[tuple[str, str]]]]]:
    """Its text, the format, and each element's count and properties, up to one with a list."""
    start = file.read(_MOST_HEADER_BYTES)
    if not (end := re.search(rb"\nend_header[ \t]*\r?\n", start)):
        raise InputError("is cut off, or is no PLY file: its header has no end")
    file.seek(end.end())
    text, form = start[: end.start()].decode("latin-1"), ""
    elements: dict[str, tuple[int, list[tuple[str, str]]]] = {}
    for line in text.split("\n")[1:]:
        match line.split():
            case ["format", form, _] if form in _BYTE_ORDERS:
                pass
            case ["element", name, count] if re.fullmatch("[0-9]{1,18}", count):
                elements[name] = int(count), []
            case ["property", "list", *_] if elements:
                elements.popitem()
                break
            case ["property", kind, name] if elements and form and kind in _TYPES:
                [*elements.values()][-1][1].append((name, _BYTE_ORDERS[form] + _TYPES[kind]))
            case [] | ["comment" | "obj_info", *_]:
                pass
            case _:
                raise InputError(f"its header has a line that is not understood: {line!r:.60}")
    return text, form, elements


def read_elements(file: BinaryIO) -> tuple[str, dict[str, Array]]:
    """The header's text, and each element as a structured array."""
    text, form, elements = _read_header(file)
    if "vertex" not in elements:
        raise InputError("has no element `vertex`, so it holds no splats")
    check_count(elements["vertex"][0])
    found = {}
    for name, (count, properties) in elements.items():
        if not (count and properties):
            continue
        if len(dict(properties)) < len(properties):
            raise InputError(f"its header names a property of {name!r:.40} twice")
        kind, left = np.dtype(properties), os.fstat(file.fileno()).st_size - file.tell()
        if form == "ascii":
            rows = _read_text_rows(file, kind, min(count, left // len(properties)))
        else:
            rows = np.fromfile(file, kind, min(count, left // kind.itemsize))
        if len(rows) < count:
            raise InputError(
                f"is cut off: it has {len(rows):,} of the {count:,} rows of {name!r:.40} that its "
                "header promises; copy or export it again"
            )
        found[name] = rows
    return text, found


def _read_text_rows(file: BinaryIO, kind: np.dtype, count: int) -> Array:
    try:
        return np.loadtxt(file, kind, max_rows=count, ndmin=1) if count else np.zeros(0, kind)
    except ValueError as error:
        raise InputError(f"is cut off or damaged: {str(error).split(';')[0]}") from None


def _columns(rows: Array, names: list[str]) -> Array:
    if missing := [name for name in names if name not in (rows.dtype.names or ())]:
        raise InputError(
            f"has no property {missing[0]}, so it is a point cloud or a mesh, and not splats; "
            "export the scan as Gaussian splats"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return structured_to_unstructured(rows[names], np.float32)


def _higher_harmonics(rows: Array) -> Array:
    """(splats, harmonics, 3). The file has all of red first."""
    count = sum(name.startswith("f_rest_") for name in rows.dtype.names or ())
    if count not in (0, 9, 24, 45, 72):
        raise InputError(f"has {count} properties f_rest; expected 0, 9, 24, 45 or 72")
    if not count:
        return np.zeros((len(rows), 0, 3), np.float32)
    return _columns(rows, _numbered("f_rest", count)).reshape(len(rows), 3, -1).swapaxes(1, 2)


def read_ply(file: BinaryIO) -> Scan:
    header, elements = read_elements(file)
    splats = _decompressed(elements) if "chunk" in elements else _plain(elements["vertex"])
    stated = re.search(r"comment vertical axis: z", header, re.IGNORECASE)  # as Nerfstudio does
    return Scan(splats, (0.0, 0.0, 1.0) if stated else (0.0, -1.0, 0.0))


def _plain(rows: Array) -> Splats:
    flat = "scale_2" not in (rows.dtype.names or ())
    scales = _columns(rows, _numbered("scale", 3 - flat))
    if flat:
        scales = np.c_[scales, scales.min(-1) - _FLATNESS]
    return Splats.of(
        _columns(rows, ["x", "y", "z"]),
        scales,
        _columns(rows, _numbered("rot", 4)),
        _columns(rows, ["opacity"])[:, 0],
        np.hstack([_columns(rows, _numbered("f_dc", 3))[:, None], _higher_harmonics(rows)]),
    )


def _decompressed(elements: dict[str, Array]) -> Splats:
    rows, chunks = elements["vertex"], elements["chunk"]
    packed = [f"packed_{name}" for name in ("position", "scale", "rotation", "color")]
    if (
        not set(packed) <= set(rows.dtype.names or ())
        or len(chunks) != -(-len(rows) // _CHUNK)
        or len(elements.get("sh", rows)) != len(rows)
    ):
        raise InputError(
            "has the element `chunk` of a compressed PLY, but its splats do not fit it"
        )
    position, scale, rotation, colour = (rows[name].astype(np.uint32) for name in packed)

    def shares(words: Array, *bits: int) -> Array:
        shifts, most = np.cumsum([0, *bits[:0:-1]])[::-1], (1 << np.array(bits)) - 1
        return ((words[:, None] >> shifts & most) / most).astype(np.float32)

    def between(names: list[str], share: Array) -> Array:
        low, high = (_columns(chunks, [f"{end}_{n}" for n in names]) for end in ("min", "max"))
        chunk = np.arange(len(rows)) // _CHUNK
        return low[chunk] + (high - low)[chunk] * share

    rgba, higher = shares(colour, 8, 8, 8, 8), _higher_harmonics(elements.get("sh", rows))
    if "min_r" in (chunks.dtype.names or ()):
        rgba[:, :3] = between(["r", "g", "b"], rgba[:, :3])
    return Splats.of(
        between(["x", "y", "z"], shares(position, 11, 10, 11)),
        between(["scale_x", "scale_y", "scale_z"], shares(scale, 11, 10, 11)),
        from_smallest_three((shares(rotation, 10, 10, 10) - 0.5) * np.sqrt(2), rotation >> 30),
        opacity_logits(rgba[:, 3]),
        np.hstack([constant_harmonics(rgba[:, :3]), (higher + 0.5) / 32 - 4]),
    )


def from_smallest_three(three: Array, largest: Array) -> Array:
    """Unit quaternions from all but their largest part, and the index of that."""
    whole, left_out = np.empty((len(three), 4)), np.arange(4) == largest[:, None]
    whole[~left_out] = three.ravel()
    whole[left_out] = np.sqrt(np.maximum(1 - (three * three).sum(-1), 0))
    return whole


def read_points(file: BinaryIO) -> Array:
    return _columns(read_elements(file)[1]["vertex"], ["x", "y", "z"])


def write_ply(path: Path, splats: Splats) -> None:
    """As the trainers do, so that any viewer opens it. z is up."""
    constant, higher = splats.coefficients[:, 0], splats.coefficients[:, 1:].swapaxes(1, 2)
    count = 3 * higher.shape[2]
    names = ["x", "y", "z", *_numbered("f_dc", 3), *_numbered("f_rest", count), "opacity"]
    names += _numbered("scale", 3) + _numbered("rot", 4)
    lines = ["ply", "format binary_little_endian 1.0", "comment Vertical Axis: z"]
    lines += [f"element vertex {len(splats)}", *(f"property float {name}" for name in names)]
    columns = splats.positions, constant, higher.reshape(len(splats), count), splats.logits[:, None]
    table = np.concatenate([*columns, splats.log_scales, splats.quaternions], 1, dtype="<f4")
    with replacing(path) as file:
        file.write("\n".join([*lines, "end_header", ""]).encode())
        file.write(np.ascontiguousarray(table).data)
