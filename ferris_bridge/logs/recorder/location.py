"""Where a recording goes, and how much of the disk it may take."""

import errno
import math
import os
import shutil
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ferris_bridge.core import InputError
from ferris_bridge.core.config.files import unused_path

FOLDER_VARIABLE = "FERRIS_RECORDINGS"
LIMIT_VARIABLE = "FERRIS_RECORD_LIMIT_GB"
AUTOMATIC = "auto"
DEFAULT_LIMIT_GB = 10.0
RESERVE_BYTES = 250_000_000  # left free, for the fault dumps and the system
_ON, _OFF = (AUTOMATIC, "on", "true", "yes"), ("off", "false", "no", "none")
_MEASURE_PERIOD_S = 5.0


@dataclass(frozen=True)
class BagLocation:
    """Where a bag goes, and its size limit."""

    folder: Path
    """The bag."""
    limit_bytes: float = math.inf
    shared: bool = False
    """Whether the limit is for the bag together with its neighbours."""


def choose(record: str | None, real_hardware: bool) -> str | None:
    """The option `record` as `AUTOMATIC`, an absolute path, or None for no recording."""
    if not record:
        return AUTOMATIC if real_hardware else None
    if record.lower() in _OFF:
        return None
    return AUTOMATIC if record.lower() in _ON else os.path.abspath(os.path.expanduser(record))


def find_location(record: str, namespace: str = "") -> BagLocation:
    """Creates nothing. A folder that the user names must be new or empty, and writable."""
    if record == AUTOMATIC:
        home = Path(os.environ.get("ROS_HOME") or "~/.ros") / "ferris_recordings"
        root = Path(os.environ.get(FOLDER_VARIABLE) or home).expanduser().absolute()
        name = "-".join(
            filter(None, [f"{datetime.now():%Y-%m-%dT%H-%M-%S}", *namespace.split("/")])
        )
        folder = unused_path(root / name)
        return BagLocation(folder, _limit_bytes(DEFAULT_LIMIT_GB), shared=True)
    folder = Path(record)
    try:
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"record: {folder} exists already; name a new folder")
        nearest = _nearest(folder)
    except OSError as error:
        raise InputError(f"record: cannot use {folder}: {error.strerror}") from None
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"record: cannot create {folder}: {nearest} is no writable folder")
    return BagLocation(folder, _limit_bytes(math.inf))


def _limit_bytes(default_gb: float) -> float:
    text = os.environ.get(LIMIT_VARIABLE, "").strip()
    try:
        gigabytes = float(text or default_gb)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes > 0:
        raise InputError(f"{LIMIT_VARIABLE}: expected a number above 0, found {text!r}")
    return gigabytes * 1e9


def _nearest(path: Path) -> Path:
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())


class DiskQuota:
    """The space that a recording may still take.

    What is left of the limit and of the disk. It is measured anew now and then, so that other
    recorders count, and so does a clean-up.
    """

    def __init__(self, location: BagLocation) -> None:
        self._location = location
        self._counted = location.folder.parent if location.shared else location.folder
        self._used = self._free = 0
        self._measured_at = -math.inf

    @property
    def share_used(self) -> float:
        return self._used / self._location.limit_bytes

    def claim(self, size: int) -> None:
        """Raises OSError unless `size` more bytes fit."""
        if time.monotonic() - self._measured_at > _MEASURE_PERIOD_S:
            self._measure()
        limit = self._location.limit_bytes
        if self._used + size > limit:
            raise OSError(
                errno.EDQUOT,
                f"{self._counted} has reached its limit of {limit / 1e9:g} GB; "
                f"move recordings away or raise {LIMIT_VARIABLE}",
            )
        if self._free - size < RESERVE_BYTES:
            raise OSError(errno.ENOSPC, f"the disk has less than {RESERVE_BYTES / 1e6:g} MB free")
        self._used, self._free = self._used + size, self._free - size

    def _measure(self) -> None:
        self._free = shutil.disk_usage(_nearest(self._counted)).free
        if math.isfinite(self._location.limit_bytes):
            self._used = sum(
                _size(Path(folder, name))
                for folder, _, names in os.walk(self._counted)
                for name in names
            )
        self._measured_at = time.monotonic()


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except FileNotFoundError:  # another recorder's scratch file, or a clean-up
        return 0
