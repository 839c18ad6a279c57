"""Reads a scan from a .ply, .splat or .spz file."""

import os
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config.files import refuse_lfs_pointer
from ferris_bridge.scene import harmonics, spz
from ferris_bridge.scene.ply import read_ply
from ferris_bridge.scene.splats import (
    MOST_LOGIT,
    Scan,
    Splats,
    check_count,
    constant_harmonics,
    opacity_logits,
)

_SPLAT = np.dtype([("position", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("q", "u1", 4)])
_MOST_BROKEN = 0.2
_LARGEST, _LEAST_LOG_SCALE = 1e7, -20.0


def read_scan(path: Path) -> Scan:
    """A file's first bytes tell its format. Only .splat, which has no header, goes by its name."""
    refuse_lfs_pointer(path)
    with schema.in_file(path):
        try:
            with open(path, "rb") as file:
                return _cleaned(_read(file, path.suffix.lower()))
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}") from None
        except MemoryError:
            raise InputError("is too large for this machine's memory; crop or thin it") from None


def _read(file: BinaryIO, suffix: str) -> Scan:
    start = file.read(8)
    file.seek(0)
    if not start:
        raise InputError("is empty")
    if start.removeprefix(b"\xef\xbb\xbf").startswith((b"ply\n", b"ply\r", b"ply ")):
        return read_ply(file)
    if suffix == ".splat":
        return _read_splat(file)
    if start.startswith((spz.MAGIC, spz.GZIP_MAGIC)):
        return spz.read_spz(file)
    raise InputError("is not a .ply, .splat or .spz file; export the scan as one of those")


def _read_splat(file: BinaryIO) -> Scan:
    count, rest = divmod(os.fstat(file.fileno()).st_size, _SPLAT.itemsize)
    if rest:
        raise InputError(
            f"is cut off, or is no .splat file: it ends {rest} bytes into a splat of "
            f"{_SPLAT.itemsize}; copy or export it again"
        )
    check_count(count)
    rows = np.fromfile(file, _SPLAT)
    with np.errstate(all="ignore"):
        log_scales = np.log(rows["scale"])
    rgba, quaternions = rows["rgba"] / np.float32(255), rows["q"] / np.float32(128) - 1
    looks = opacity_logits(rgba[:, 3]), constant_harmonics(rgba[:, :3])
    return Scan(Splats.of(rows["position"], log_scales, quaternions, *looks), (0.0, -1.0, 0.0))


@np.errstate(invalid="ignore")
def _cleaned(scan: Scan) -> Scan:
    """Trainers leave a few splats that are not numbers, and opacities that are infinite."""
    splats, notes = scan.splats, list(scan.notes)
    if splats.degree > harmonics.MOST_DEGREE:
        notes.append(f"harmonics above degree {harmonics.MOST_DEGREE} were left out")
        splats = splats.with_degree(harmonics.MOST_DEGREE)
    np.clip(splats.logits, -MOST_LOGIT, MOST_LOGIT, out=splats.logits)
    np.maximum(splats.log_scales, _LEAST_LOG_SCALE, out=splats.log_scales)
    good = (splats.rows.max(-1) < _LARGEST) & (splats.rows.min(-1) > -_LARGEST)
    good &= splats.log_scales.max(-1) < np.log(_LARGEST)
    good &= np.abs(splats.quaternions).max(-1) > 1e-9
    if broken := len(good) - np.count_nonzero(good):
        counted = f"{broken:,} of its {len(good):,} splats have numbers that make no sense"
        if broken > _MOST_BROKEN * len(good):
            raise InputError(f"is damaged, or of another format: {counted}")
        splats, notes = splats[good], [*notes, f"{counted}, and were left out"]
    return Scan(splats, scan.up, notes)
