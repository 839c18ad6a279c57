"""Clips in NumPy's `.npz`: with the fields of BeyondMimic and the trainers after it, or GMR's."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.importers.clips.recording import MAX_CLIP_BYTES, Recording

_ROOT_POSITIONS = 7  # a place, and a quaternion
_ROOT_VELOCITIES = 6
_DAMAGED = OSError, ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error


def read_npz(path: Path) -> Recording:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > 4 * MAX_CLIP_BYTES:
                raise InputError(f"larger than the limit of {MAX_CLIP_BYTES >> 18} MiB")
        with np.load(path) as file:
            if "joint_pos" in file and "body_quat_w" in file:
                return _of_a_trainer(file)
            if "dof_pos" in file and "root_rot" in file:
                return _of_gmr(file)
            raise InputError(
                "a clip needs joint_pos and body_quat_w, or dof_pos and root_rot; this file has "
                f"{', '.join(file) or 'nothing':.200}"
            )
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(f"not a whole .npz file of numbers ({error}); copy it again") from None


def _of_a_trainer(file: Mapping[str, Array]) -> Recording:
    position = _field(file, "joint_pos", None, None)
    frames, width = position.shape
    velocity = _field(file, "joint_vel", frames, None) if "joint_vel" in file else None
    quaternions = _field(file, "body_quat_w", frames, None, 4)
    places = None
    if "body_pos_w" in file:
        places = _field(file, "body_pos_w", frames, quaternions.shape[1], 3)
    bodies = _names(file, "body_names")
    if velocity is not None and velocity.shape[1] == width - 1:  # holosoma puts the base first
        places = position[:, None, :3]
        quaternions = position[:, None, 3:_ROOT_POSITIONS]
        position = position[:, _ROOT_POSITIONS:]
        velocity = velocity[:, _ROOT_VELOCITIES:]
        bodies = None
    if velocity is not None and velocity.shape != position.shape:
        raise InputError(f"joint_pos is {position.shape}, but joint_vel is {velocity.shape}")
    return Recording(
        position,
        quaternions,
        usual_quaternion="wxyz",
        in_motor_order=False,
        velocity=velocity,
        body_position=places,
        joint_names=_names(file, "joint_names"),
        body_names=bodies,
        rate_hz=_rate_hz(file),
    )


def _of_gmr(file: Mapping[str, Array]) -> Recording:
    position = _field(file, "dof_pos", None, None)
    frames = len(position)
    return Recording(
        position,
        _field(file, "root_rot", frames, 4)[:, None],
        usual_quaternion="xyzw",
        in_motor_order=True,
        body_position=_field(file, "root_pos", frames, 3)[:, None] if "root_pos" in file else None,
        joint_names=_names(file, "joint_names") or _names(file, "dof_names"),
        rate_hz=_rate_hz(file),
    )


def _field(file: Mapping[str, Array], key: str, *shape: int | None) -> Array:
    """None in `shape` is any size but 0."""
    values = file[key].astype(float)
    sizes = zip(values.shape, shape, strict=False)
    if values.ndim != len(shape) or not all(n and wanted in (None, n) for n, wanted in sizes):
        expected = ", ".join(str(size or "any") for size in shape)
        raise InputError(f"{key}: expected the shape ({expected}), found {values.shape}")
    return values


def _names(file: Mapping[str, Array], key: str) -> list[str] | None:
    try:
        return file[key].astype(str).ravel().tolist() if key in file else None
    except ValueError:
        raise InputError(f"{key}: is pickled, and so not loaded; save it with dtype=str") from None


def _rate_hz(file: Mapping[str, Array]) -> float | None:
    with schema.under("fps"):
        return schema.positive(file["fps"].item()) if "fps" in file else None
