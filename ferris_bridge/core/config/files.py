"""Reading text as people save it, and writing files and folders atomically."""

import itertools
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ferris_bridge.core.config import shipped
from ferris_bridge.core.errors import InputError

# Among all code pages, a lone ° in a file of numbers is as likely Thai or Chinese.
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_LFS_POINTER = b"version https://git-lfs."


def encoding_of(data: bytes) -> str:
    import chardet  # a node that reads only shipped files is spared its models

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"


def has_read_users_text() -> bool:
    """Whether this process has needed `encoding_of`, whose library takes 28 MB."""
    return "chardet" in sys.modules


def refuse_lfs_pointer(path: Path) -> None:
    """Raises if `path` holds the three lines that a clone without Git LFS has in a file's place."""
    with suppress(OSError), open(path, "rb") as file:  # whoever reads the file reports that
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise InputError(
                f"{path}: is a Git LFS pointer, and not the file itself; "
                "run `git lfs pull` in its repository"
            )


def read_text(path: Path, max_bytes: int) -> str:
    """In any of the encodings that editors and spreadsheets use. Shipped files are UTF-8."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 1024} KiB")
    if data.startswith(_LFS_POINTER):
        refuse_lfs_pointer(path)
    encoding = "utf-8" if shipped.holds(path) else encoding_of(data)
    return data.decode(encoding, "replace").removeprefix("\ufeff")


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """After a crash `path` holds either its old content or all of the new."""
    scratch = _scratch_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(scratch, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def cache_folder() -> Path:
    """For what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ferris_bridge")


def unused_path(path: Path) -> Path:
    """`path`, or else the first of `path-2`, `path-3` and so on that is not there yet."""
    numbered = (path.with_name(f"{path.name}-{n}") for n in itertools.count(2))
    return next(p for p in itertools.chain([path], numbered) if not os.path.lexists(p))


def check_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: exists already; choose another name or remove it")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` when the block succeeds. Never overwrites."""
    check_new_folder(path)
    scratch = _scratch_beside(path.absolute())
    try:
        scratch.mkdir(parents=True)
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
