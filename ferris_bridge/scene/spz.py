"""Niantic's .spz: versions 1 to 3, which are one gzip stream, and 4, which is several of zstd."""

import gzip
import struct
import zlib
from typing import BinaryIO

import numpy as np
import zstandard

from ferris_bridge.core import Array, InputError
from ferris_bridge.scene.ply import from_smallest_three
from ferris_bridge.scene.splats import Scan, Splats, check_count, opacity_logits

MAGIC, GZIP_MAGIC = b"NGSP", b"\x1f\x8b"
_HEADER = struct.Struct("<4sIIBBBB")
_NEWEST, _MOST_DEGREE = 4, 4
_ANTIALIASED, _HAS_EXTENSIONS = 1, 2
_MOST_EXTENSION_BYTES = 1 << 20
_EXTENSIONS_AT = 32  # in version 4; earlier ones have them after the splats
_RECORD = struct.Struct("<II")  # an extension's type and length
_COORDINATE_SYSTEM = 0xADBE0003
_RIGHT_UP_BACK = 4
_RIGHT_HANDED = {1, 4, 6, 7, 9, 12, 14, 15}
_CUT_OFF = "is cut off or damaged; copy or export it again"


def _exactly(file: BinaryIO | gzip.GzipFile, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise InputError(_CUT_OFF)
    return data


def read_spz(file: BinaryIO) -> Scan:
    """Never unpacks more than the header's count of splats needs."""
    zipped = file.read(2) == GZIP_MAGIC
    file.seek(0)
    source = gzip.GzipFile(fileobj=file) if zipped else file
    try:
        magic, version, count, degree, bits, flags, streams = _HEADER.unpack(
            _exactly(source, _HEADER.size)
        )
        if magic != MAGIC:
            raise InputError("is no .spz file; if it is an archive, unpack it first")
        if zipped and version == _NEWEST and streams:
            raise InputError("is an .spz file that was compressed again; unpack it with gunzip")
        if not 1 <= version <= _NEWEST:
            raise InputError(f"is of .spz version {version}, and this release reads 1 to {_NEWEST}")
        if degree > _MOST_DEGREE or bits > 24:
            raise InputError(_CUT_OFF)
        check_count(count)
        widths = [9 if version > 1 else 6, 1, 3, 3, 4 if version > 2 else 3]
        sizes = [count * width for width in (*widths, 3 * degree * (degree + 2)) if width]
        if zipped:
            parts = [_exactly(source, size) for size in sizes]
            extensions = source.read(_MOST_EXTENSION_BYTES)  # the checksum is tested at the end
        else:
            table_at = int.from_bytes(_exactly(file, 4), "little")
            file.seek(_EXTENSIONS_AT)
            extensions = file.read(min(max(table_at - _EXTENSIONS_AT, 0), _MOST_EXTENSION_BYTES))
            file.seek(table_at)
            parts = _zstd_streams(file, streams, sizes)
    except (EOFError, OverflowError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError):
        raise InputError(_CUT_OFF) from None
    splats = _decoded(version, bits, *(np.frombuffer(p, "u1").reshape(count, -1) for p in parts))
    notes = []
    if flags & _ANTIALIASED:
        notes.append("it was trained with antialiasing, so thin things are drawn a little too bold")
    system = _coordinate_system(extensions if flags & _HAS_EXTENSIONS else b"")
    if system not in _RIGHT_HANDED:
        notes.append("its axes are left-handed, so the scene is mirrored; export it as RUB")
    return Scan(splats, _up(system), notes)


def _coordinate_system(extensions: bytes) -> int:
    """The number, from 1 to 16, that the format gives to the stored axes."""
    at = 0
    while at + _RECORD.size <= len(extensions):
        kind, length = _RECORD.unpack_from(extensions, at)
        at += _RECORD.size
        if kind == _COORDINATE_SYSTEM:
            system = int.from_bytes(extensions[at : at + 4], "little")
            return system if 1 <= system <= 16 else _RIGHT_UP_BACK
        at += length
    return _RIGHT_UP_BACK


def _up(system: int) -> tuple[float, float, float]:
    """The first eight systems have y along the vertical, and the others z."""
    sign = 1.0 if (system - 1) & 2 else -1.0
    return (0.0, sign, 0.0) if system <= 8 else (0.0, 0.0, sign)


def _zstd_streams(file: BinaryIO, streams: int, sizes: list[int]) -> list[bytes]:
    table = [entry for entry in struct.iter_unpack("<QQ", _exactly(file, 16 * streams)) if entry[1]]
    if [size for _, size in table] != sizes or any(a > 2 * b + 1024 for a, b in table):
        raise InputError(_CUT_OFF)
    unpack = zstandard.ZstdDecompressor().stream_reader
    return [_exactly(unpack(_exactly(file, packed)), size) for packed, size in table]


def _decoded(
    version: int,
    bits: int,
    position: Array,
    alpha: Array,
    colour: Array,
    scale: Array,
    rotation: Array,
    higher: Array | None = None,
) -> Splats:
    count = len(position)
    if version == 1:
        positions = position.view("<f2")
    else:  # 24 bits with a sign, put into the top of 32
        words = np.pad(position.reshape(count, 3, 3), ((0, 0), (0, 0), (1, 0))).view("<i4")
        positions = words[..., 0] / 2.0 ** (bits + 8)
    if version < 3:
        xyzw = from_smallest_three(rotation / 127.5 - 1, np.full(count, 3))
    else:
        words = rotation.view("<u4")
        fields = words >> np.array([20, 10, 0])
        three = (fields & 511) / 511 / np.sqrt(2) * np.where(fields & 512, -1, 1)
        xyzw = from_smallest_three(three, words[:, 0] >> 30)
    coefficients = [(colour[:, None] / np.float32(255) - 0.5) / 0.15]
    if higher is not None:
        coefficients.append(higher.reshape(count, -1, 3) / np.float32(128) - 1)
    logits = opacity_logits(alpha[:, 0] / 255)
    return Splats.of(
        positions, scale / 16 - 10, np.roll(xyzw, 1, -1), logits, np.hstack(coefficients)
    )
