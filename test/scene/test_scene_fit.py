"""Posed photographs in each form, and fitting splats to them."""

import json
import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

pytest.importorskip("numba")

from ferris_bridge.core import InputError
from ferris_bridge.core.config.cameras import OPTICAL_AXES, axes_of
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.scene.fit import losses, run
from ferris_bridge.scene.fit.alignment import aligned
from ferris_bridge.scene.fit.capture import Capture, Lens, Shot, pinhole
from ferris_bridge.scene.fit.density import refined
from ferris_bridge.scene.fit.photographs import find_poses, read_photographs
from ferris_bridge.scene.fit.trainer import Plan, Trainer
from ferris_bridge.scene.renderer import Picture, Renderer, Viewpoint
from ferris_bridge.scene.splats import Splats
from support import ferris_json
from support.made_up_scans import X, Y, block, random_splats, sheet

LENS = Intrinsics(48, 36, 45.0, 45.0, 23.5, 17.5)
AXES = [axes_of(np.array([0, 45, yaw])) @ OPTICAL_AXES for yaw in range(0, 170, 10)]
VIEWS = [Viewpoint(-1.6 * axes[:, 2], axes, LENS) for axes in AXES]
PLACE = Splats.joined(
    [
        sheet([-3, -3, 0], 6 * X, 6 * Y, [0.4, 0.9, 0.6], 0.15),
        block([-0.2, -0.2, 0], [0.2, 0.2, 0.3], [1, 0.3, 0.2]),
    ]
)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A folder with each form of the poses."""
    folder, renderer = tmp_path_factory.mktemp("photos"), Renderer(PLACE, defog=True)
    for name in "images", "sparse/0", "binary":
        (folder / name).mkdir(parents=True)
    text, binary, frames = ["# a comment"], [struct.pack("<Q", len(VIEWS))], []
    for index, view in reversed(list(enumerate(VIEWS))):
        name, colour = f"shot {index}.png", renderer.render(view).over(0.3).clip(0, 1)
        Image.fromarray((255 * colour).astype("u1")).save(folder / "images" / name)
        pose = [
            *np.roll(Rotation.from_matrix(view.axes.T).as_quat(), 1),
            *-view.position @ view.axes,
        ]
        text += [f"{index} {' '.join(map(str, pose))} 1 {name}", "1.5 2.5 -1 " * (index % 5)]
        binary += [struct.pack("<I7dI", index, *pose, 1), name.encode(), struct.pack("<xQ24x", 1)]
        matrix = [*np.c_[view.axes * [1, -1, -1], view.position].tolist(), [0, 0, 0, 1]]
        frames.append({"file_path": f".\\images\\{name[:-4]}", "transform_matrix": matrix})
    points = PLACE.positions[::5].tolist()
    (folder / "sparse/0/images.txt").write_text("\r\n".join(text), encoding="utf-8-sig")
    (folder / "sparse/0/cameras.txt").write_text("1 PINHOLE 96 72 90 90 48 36\n")
    rows = (f"1 {x} {y} {z} 9 9 9 0.5\n" for x, y, z in points)
    (folder / "sparse/0/points3D.txt").write_text("".join(rows))
    (folder / "binary/images.bin").write_bytes(b"".join(binary))
    (folder / "binary/cameras.bin").write_bytes(
        struct.pack("<QIiQQ3d", 1, 1, 0, 48, 36, 45, 24, 18)
    )
    rows = (struct.pack("<Q3d3xdQ16x", 1, *point, 0.5, 2) for point in points)
    (folder / "binary/points3D.bin").write_bytes(struct.pack("<Q", len(points)) + b"".join(rows))
    posed = {"camera_angle_x": 2 * np.arctan(24 / 45), "frames": frames}
    (folder / "transforms.json").write_text(json.dumps(posed))
    return folder


def read(path):
    return read_photographs(find_poses(path), 320)


@pytest.mark.parametrize("part", [".", "images", "binary", "transforms.json"])
def test_each_form_gives_the_same_cameras_in_the_order_of_their_names(photos, part):
    capture = read(photos / part)
    for shot, view in zip(capture.photographs, VIEWS, strict=True):
        assert np.concatenate(shot.view, None) == pytest.approx(np.concatenate(view, None))
    assert len(capture.points) == (0 if "json" in part else len(PLACE[::5]))
    assert [shot.name.removesuffix(".png")[-2:] for shot in capture.held_out] == [" 0", " 8", "16"]
    assert capture.up() == pytest.approx([0, 0, 1], abs=0.02)


def top_keys(**keys):
    return lambda data: json.dumps(json.loads(data) | keys).encode()


@pytest.mark.parametrize(
    ("file", "part", "change", "reason"),
    [
        ("binary/images.bin", "binary", lambda data: data[:150], "images.bin: is cut off"),
        (
            "sparse/0/cameras.txt",
            ".",
            lambda data: data.replace(b"PINHOLE", b"FOV"),
            "'FOV' is not",
        ),
        ("sparse/0/cameras.txt", ".", lambda data: data.replace(b"96 72", b"72 96"), "turned"),
        ("sparse/0/images.txt", ".", lambda data: data.replace(b"shot", b"x"), "17 of its 17"),
        ("images/shot 3.png", ".", lambda data: data[:99], "shot 3.png: is cut off"),
        ("transforms.json", "transforms.json", lambda data: data[:99], "is cut off"),
        ("transforms.json", "transforms.json", lambda d: d.replace(b"angle", b""), "needs fl_x"),
        *(
            ("transforms.json", "transforms.json", top_keys(**keys), reason)
            for keys, reason in [
                ({"k1": 1e6}, "distortion.* leaves next to nothing"),
                ({"p1": -1e300}, "distortion"),
                ({"fl_x": 0.001}, "must be in pixels"),
                ({"w": 4e30, "h": 3e30, "cx": 1e40}, "must be in pixels"),
            ]
        ),
        ("transforms.json", "transforms.json", lambda d: d.replace(b"shot", b"x" * 300), "17 of"),
        (
            "transforms.json",
            "transforms.json",
            lambda d: d.replace(b"], [0, 0", b"e30], [0, 0"),
            "from the origin",
        ),
    ],
)
def test_wrong_photographs_are_refused_with_the_cause(photos, tmp_path, file, part, change, reason):
    folder = shutil.copytree(photos, tmp_path / "copy")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(InputError, match=reason):
        read(folder / part)


@pytest.mark.parametrize("fisheye", [False, True])
def test_distortion_is_taken_out(fisheye):
    x, y, lens = 0.4, -0.3, Intrinsics(200, 160, 150.0, 150.0, 99.5, 79.5)
    if fisheye:
        spot = np.array([x, y]) * np.arctan(0.5) * (1 - 0.3 * np.arctan(0.5) ** 2) / 0.5
    else:
        spot = np.array([x, y]) * (1 - 0.3 * 0.25) + [2 * 0.03 * x * y, 0.03 * (0.25 + 2 * y * y)]
    blob = 255 * np.exp(-((lens.rays()[..., :2] - spot) ** 2).sum(-1) / 0.0005)
    distortion = [-0.3] if fisheye else [-0.3, 0, 0.03, 0]
    image, own = pinhole(Image.fromarray(blob.astype("u1")), Lens(lens, distortion, fisheye), 100)
    found = np.average(own.rays().reshape(-1, 3), 0, image[..., 0].ravel())
    assert found[:2] == pytest.approx([x, y], abs=0.003)


def test_the_similarity_s_gradient_matches_finite_differences():
    x, y, change = np.random.default_rng(0).random((3, 9, 11, 3))
    up, down = (losses.similarity(x + step * change, y)[0].sum() for step in (1e-6, -1e-6))
    assert (losses.similarity(x, y)[1] * change).sum() == pytest.approx((up - down) / 2e-6)
    assert losses.similarity(x, x)[0] == pytest.approx(1)


def test_pixels_that_show_nothing_neither_pull_nor_count():
    photograph = np.zeros((4, 4, 4), "u1")
    photograph[0, 0] = 255
    picture = Picture(np.full((4, 4, 5), 0.9, "f4"))
    assert losses.psnr_db(picture.colour, photograph) == pytest.approx(20)
    assert not losses.depth_gradient(picture, np.zeros((4, 4))).any()


def test_large_splats_are_split_small_ones_cloned_and_faint_ones_pruned():
    splats = random_splats(9, 0)
    splats.logits[:], splats.log_scales[:] = [0] * 8 + [-9], -3
    need, pixel = np.array([1, 1, 9, 1, 8, 1, 1, 1, 99]), np.array([1, 1, 0.01] + [1] * 6)
    new, origins = refined(splats, need, pixel, 10, np.random.default_rng(0))
    assert np.bincount(origins, minlength=9).tolist() == [1, 1, 2, 1, 2, 1, 1, 1, 0]
    assert (new.log_scales[origins == 2] < -3.4).all()
    assert (1 - new.opacities()[origins == 4]).prod() == pytest.approx(0.5)


def test_the_command_fits_photographs_that_have_no_points(tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    renderer = Renderer(PLACE, defog=True)
    frames = []
    for yaw in range(0, 360, 15):  # seen from one side only, the floor tilts by up to 3 degrees
        axes = axes_of(np.array([0, 45, yaw])) @ OPTICAL_AXES
        view = Viewpoint(-1.6 * axes[:, 2], axes, LENS)
        colour = renderer.render(view).over(0.3).clip(0, 1)
        Image.fromarray((255 * colour).astype("u1")).save(photos / f"{yaw:03}.png")
        matrix = [*np.c_[axes * [1, -1, -1], view.position].tolist(), [0, 0, 0, 1]]
        frames.append({"file_path": f"{yaw:03}.png", "transform_matrix": matrix})
    posed = {"camera_angle_x": 2 * np.arctan(24 / 45), "frames": frames}
    (photos / "transforms.json").write_text(json.dumps(posed))
    options = "--steps", 1000, "--camera-height", 2 * VIEWS[0].position[2], "--threads", 1
    result = ferris_json("scene", "fit", photos, "-o", tmp_path / "scene", *options)
    capture = read(photos)
    nearest = [
        max(losses.psnr_db(other.image[..., :3] / 255, shot.image) for other in capture.training)
        for shot in capture.held_out
    ]
    assert result["psnr_db"] > np.mean(nearest) + 4
    assert result["scale"] == pytest.approx(2, rel=0.05)
    assert result["up"] == pytest.approx([0, 0, 1], abs=0.05)
    assert Image.open(result["pictures"]).size == (3 * 48, 3 * 38)


def test_a_resumed_fit_ends_as_a_whole_one_and_never_sees_what_is_held_out(
    photos, tmp_path, monkeypatch
):
    capture, plan = read(photos), Plan(steps=40, splats=1500)
    monkeypatch.setattr(run, "_CHECKPOINT_S", 0.0)

    def cut_off(trainer):
        if trainer.step == 13:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.Run(tmp_path, capture, plan).train(cut_off)
    resumed = run.Run(tmp_path, capture, plan)
    assert resumed.trainer.step == 13
    resumed.train()
    shots = list(capture.photographs)
    shots[::8] = [replace(shot, image=255 - shot.image) for shot in shots[::8]]
    whole = Trainer(other := replace(capture, photographs=shots), plan)
    for _ in range(plan.steps):
        whole.advance()
    assert np.array_equal(whole.splats().rows, resumed.trainer.splats().rows)
    with pytest.raises(InputError, match="holds a fit with --steps 40"):
        run.Run(tmp_path, capture, replace(plan, steps=50))
    with pytest.raises(InputError, match="of other photographs"):
        run.Run(tmp_path, other, plan)
    with pytest.raises(InputError, match="exists already"):
        run.Run(photos, capture, plan)


def test_a_walk_s_drift_is_taken_out_by_its_depth_images():
    renderer, lens, shots = Renderer(PLACE, defog=True), LENS.resized(96, 72), []
    for index in range(12):
        axes = axes_of(np.array([0, 15, 20 + 3 * index])) @ OPTICAL_AXES
        depth = renderer.render(Viewpoint([0, 0, 0.1] - axes[:, 2], axes, lens)).depth
        believed = Viewpoint([0.008 * index, -0.005 * index, 0.1] - axes[:, 2], axes, lens)
        shots.append(Shot("", believed, np.where(depth < 3, depth, 0), index))
    last = aligned(Capture(shots, depths=shots, floor_z=0.0)).photographs[-1].view
    assert last.position + last.axes[:, 2] == pytest.approx([0, 0, 0.1], abs=0.025)
