"""The readers of .ply, .splat and .spz, on files written here from each format's description."""

import gzip
import struct

import numpy as np
import pytest
import zstandard

from ferris_bridge.core import InputError
from ferris_bridge.scene.formats import read_scan
from ferris_bridge.scene.ply import write_ply
from support.made_up_scans import random_splats

SPLATS = random_splats(300)
UNIT = SPLATS.quaternions / np.linalg.norm(SPLATS.quaternions, axis=-1, keepdims=True)


def ply(elements, form="binary_little_endian", newline="\n"):
    """`elements` maps a name to its columns."""
    names = {"f4": "float", "f8": "double", "u4": "uint", "u1": "uchar"}
    header, body = ["ply", f"format {form} 1.0", "comment made by a test"], b""
    for element, columns in elements.items():
        order = ">" if "big" in form else "<"
        kind = [(name, order + column.dtype.str[1:]) for name, column in columns.items()]
        rows = np.rec.fromarrays(list(columns.values()), kind)
        header.append(f"element {element} {len(rows)}")
        header += [f"property {names[code[1:]]} {name}" for name, code in kind]
        text = "".join(" ".join(map(str, row)) + newline for row in rows.tolist())
        body += text.encode() if form == "ascii" else rows.tobytes()
    return newline.join([*header, "end_header", ""]).encode() + body


def higher_columns(values):
    return {f"f_rest_{15 * c + k}": values[:, k, c] for c in range(3) for k in range(15)}


def columns():
    parts = {
        "scale": SPLATS.log_scales,
        "rot": SPLATS.quaternions,
        "f_dc": SPLATS.coefficients[:, 0],
    }
    named = {f"{key}_{i}": column for key, part in parts.items() for i, column in enumerate(part.T)}
    named |= dict(zip("xyz", SPLATS.positions.T, strict=True)) | {"opacity": SPLATS.logits}
    return named | higher_columns(SPLATS.coefficients[:, 1:])


def smallest_three(quaternions):
    largest = np.abs(quaternions).argmax(-1)
    signed = quaternions * np.sign(quaternions[np.arange(len(largest)), largest])[:, None]
    return largest, signed[np.arange(4) != largest[:, None]].reshape(-1, 3)


def compressed_ply():
    chunk, bounds, vertex = np.arange(len(SPLATS)) // 256, {}, {}

    def packed(shares, bits):
        words = np.zeros(len(shares), "u4")
        for share, width in zip(shares.T, bits, strict=True):
            words = words << width | np.rint(share * (2**width - 1)).astype("u4")
        return words

    def shares(values, names):
        low, high = (np.array([f(values[chunk == i], 0) for i in (0, 1)]) for f in (np.min, np.max))
        for name, least, most in zip(names, low.T, high.T, strict=True):
            bounds.update({f"min_{name}": least, f"max_{name}": most})
        return (values - low[chunk]) / (high - low)[chunk]

    largest, three = smallest_three(UNIT)
    vertex["packed_position"] = packed(shares(SPLATS.positions, "xyz"), (11, 10, 11))
    vertex["packed_rotation"] = packed(np.c_[largest / 3, three / 2**0.5 + 0.5], (2, 10, 10, 10))
    scales = shares(SPLATS.log_scales, [f"scale_{axis}" for axis in "xyz"])
    vertex["packed_scale"] = packed(scales, (11, 10, 11))
    rgba = np.c_[shares(SPLATS.colours(), "rgb"), SPLATS.opacities()]
    vertex["packed_color"] = packed(rgba, (8, 8, 8, 8))
    higher = higher_columns(((SPLATS.coefficients[:, 1:] / 8 + 0.5) * 256).astype("u1"))
    return ply({"chunk": bounds, "vertex": vertex, "sh": higher})


def to_bytes(values):
    return np.rint(values).clip(0, 255).astype("u1")


def dot_splat():
    floats = np.c_[SPLATS.positions, np.exp(SPLATS.log_scales)].astype("<f4").view("u1")
    rgba = 255 * np.c_[SPLATS.colours(), SPLATS.opacities()]
    return np.c_[floats, to_bytes(rgba), to_bytes(128 * UNIT + 128)].tobytes()


def spz(version, count=None, extensions=b""):
    fixed = np.rint(SPLATS.positions * 4096).astype("<i4", order="C").view("u1").reshape(-1, 4)
    xyzw = np.roll(UNIT * np.sign(UNIT[:, :1]), -1, 1)
    largest, three = smallest_three(xyzw)
    fields = np.rint(np.abs(three) * 2**0.5 * 511).astype(int) + 512 * (three < 0)
    words = (fields @ [1 << 20, 1 << 10, 1] + (largest << 30)).astype("<u4")
    streams = [
        (fixed[:, :3] if version > 1 else SPLATS.positions.astype("<f2")).tobytes(),
        to_bytes(255 * SPLATS.opacities()).tobytes(),
        to_bytes(255 * (0.15 * SPLATS.coefficients[:, 0] + 0.5)).tobytes(),
        to_bytes(16 * (SPLATS.log_scales + 10)).tobytes(),
        (words if version > 2 else to_bytes(127.5 * (xyzw[:, :3] + 1))).tobytes(),
        to_bytes(128 * SPLATS.coefficients[:, 1:] + 128).tobytes(),
    ]
    flags = 2 if extensions else 0
    header = struct.pack("<4sIIBBBB", b"NGSP", version, count or len(SPLATS), 3, 12, flags, 6)
    if version < 4:
        return gzip.compress(header + b"".join(streams) + extensions)
    packed = [zstandard.compress(stream) for stream in streams]
    table = [struct.pack("<QQ", len(a), len(b)) for a, b in zip(packed, streams, strict=True)]
    table_at = struct.pack("<I12x", 32 + len(extensions))
    return b"".join([header, table_at, extensions, *table, *packed])


FILES = {
    "plain.ply": lambda: ply({"vertex": columns()}),
    "big_endian.PLY": lambda: ply({"vertex": columns()}, "binary_big_endian"),
    "text.ply": lambda: b"\xef\xbb\xbf" + ply({"vertex": columns()}, "ascii", "\r\n"),
    "doubles.ply": lambda: ply({"vertex": {k: v.astype("f8") for k, v in columns().items()}}),
    "compressed.ply": compressed_ply,
    "scan.splat": dot_splat,
    **{f"v{version}.spz": lambda version=version: spz(version) for version in (1, 2, 3, 4)},
    "misnamed.ply": lambda: spz(3),
}


def read(folder, name, data):
    (folder / name).write_bytes(data)
    return read_scan(folder / name)


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_splats(tmp_path, name):
    found = read(tmp_path, name, FILES[name]()).splats
    np.testing.assert_allclose(found.positions, SPLATS.positions, atol=2e-3)
    np.testing.assert_allclose(found.log_scales, SPLATS.log_scales, atol=0.04)
    np.testing.assert_allclose(found.opacities(), SPLATS.opacities(), atol=3e-3)
    turns = found.quaternions / np.linalg.norm(found.quaternions, axis=-1, keepdims=True)
    assert np.abs((turns * UNIT).sum(-1)).min() > 0.995
    assert found.degree == (0 if name == "scan.splat" else 3)
    expected = SPLATS.with_degree(found.degree).coefficients
    np.testing.assert_allclose(found.coefficients, expected, atol=0.02)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_off_anywhere_is_refused(tmp_path, name):
    data = FILES[name]()
    for length in 9, 40, len(data) // 2 + 1, len(data) - 30:
        with pytest.raises(InputError, match=f"{name}: is cut off"):
            read(tmp_path, name, data[:length])


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.ply", b"", "is empty"),
        ("a.ply", FILES["plain.ply"]().replace(b"vertex 300", b"vertex 4000000000"), "too large"),
        ("a.ply", FILES["plain.ply"]().replace(b"vertex 300", b"vertex 0"), "no splats"),
        ("a.spz", spz(2, 2**31), "too large: it has 2,147,483,648 splats"),
        ("a.spz", spz(4, 301), "cut off or damaged"),
        ("a.spz", spz(5), "version 5"),
        ("a.spz", gzip.compress(spz(4)), "compressed again"),
        ("a.spz", gzip.compress(b"a tar archive, say" * 9), "no .spz file"),
        ("a.ply", ply({"vertex": {key: columns()[key] for key in "xyz"}}), "point cloud or a mesh"),
        ("a.splat", np.random.default_rng(0).bytes(3200), "damaged, or of another format"),
        ("a.splat", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.obj", b"v 0 0 0\n", "not a .ply, .splat or .spz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, name, data, reason):
    with pytest.raises(InputError, match=reason):
        read(tmp_path, name, data)


def test_a_splat_file_is_refused_by_its_size_before_it_is_read(tmp_path):
    with open(tmp_path / "huge.splat", "wb") as file:
        file.truncate(32 * 10_000_001)
    with pytest.raises(InputError, match="too large"):
        read_scan(tmp_path / "huge.splat")


def test_a_few_broken_splats_are_left_out_and_an_infinite_opacity_is_kept(tmp_path):
    broken = {name: column.copy() for name, column in columns().items()}
    broken["x"][3], broken["opacity"][4] = np.nan, np.inf
    scan = read(tmp_path, "a.ply", ply({"vertex": broken}))
    assert len(scan.splats) == 299
    assert scan.splats.opacities()[3] == pytest.approx(1)
    assert "1 of its 300" in scan.notes[0]


def test_flat_splats_get_a_thin_third_axis(tmp_path):
    flat = {name: column for name, column in columns().items() if name != "scale_2"}
    scales = read(tmp_path, "a.ply", ply({"vertex": flat})).splats.log_scales
    assert (scales[:, 2] < scales[:, :2].min(-1) - 4).all()


@pytest.mark.parametrize("version", [3, 4])
def test_an_spz_that_states_its_axes_gets_their_up(tmp_path, version):
    names = "LDB RDB LUB RUB LDF RDF LUF RUF LFD RFD LFU RFU LBD RBD LBU RBU"
    ways = dict(zip("RUBLDF", [*np.eye(3), *-np.eye(3)], strict=True))
    of_another_maker = struct.pack("<II3s", 0x12340001, 3, b"abc")
    for number, name in enumerate(names.split(), 1):
        extensions = of_another_maker + struct.pack("<III", 0xADBE0003, 4, number)
        scan = read(tmp_path, "a.spz", spz(version, extensions=extensions))
        axes = np.array([ways[letter] for letter in name])
        assert scan.up == tuple(axes @ ways["U"])
        assert any("mirrored" in note for note in scan.notes) == (np.linalg.det(axes) < 0)
    assert read(tmp_path, "a.spz", spz(version, extensions=of_another_maker)).up == (0, 1, 0)


def test_what_is_written_is_read_back_with_z_up(tmp_path):
    write_ply(tmp_path / "a.ply", SPLATS)
    scan = read_scan(tmp_path / "a.ply")
    assert np.array_equal(scan.splats.rows, SPLATS.rows)
    assert scan.up == (0, 0, 1)


def test_other_programs_files_are_read(scans):
    train = read_scan(scans / "train_1000/train-1000.ply").splats
    assert (len(train), train.degree) == (1000, 3)
    assert len(read_scan(scans / "seal_plaza/seal.splat").splats) == 101_780
    for path in sorted(scans.glob("spz_fixtures/*.spz")):
        scan = read_scan(path)
        assert np.linalg.norm(scan.splats.quaternions, axis=-1) == pytest.approx(1, abs=0.02)
