"""The floor, the ground, the obstacles and the start, in scans whose true shape is known."""

import numpy as np
import pytest

from ferris_bridge.core import InputError
from ferris_bridge.scene.building import build_scene
from ferris_bridge.scene.floor import find_floor
from ferris_bridge.scene.folder import read_solid, read_splats, write_scene
from ferris_bridge.scene.formats import read_scan
from ferris_bridge.scene.ply import write_ply
from ferris_bridge.scene.splats import Scan, Splats
from support import ferris_json
from support.made_up_scans import X, Y, Z, block, floor, random_splats, sheet, similarity

GREY, DOWN = [0.6, 0.6, 0.6], (0.0, -1.0, 0.0)
BOX = block([0.53, -0.31, 0], [1.12, 0.27, 0.42], [0.9, 0.2, 0.2])
TABLE = sheet([-1.5, 0.8, 0.7], 0.8 * X, 0.8 * Y, GREY)


def scene_of(*parts, up=Z, **options):
    scan = Scan(Splats.joined(parts), tuple(up))
    return build_scene(scan, find_floor(scan.splats, np.array(up)), **options)


def placed(scene, matrix, *points):
    return (np.c_[points, np.ones(len(points))] @ (scene.from_source @ matrix).T)[:, :3]


@pytest.mark.parametrize(("seed", "unit_m"), [(0, 0.01), (1, 7.0)])
def test_a_scan_in_any_frame_is_stood_up_and_its_things_are_solid(seed, unit_m):
    floaters = random_splats(30, 0)
    floaters.positions[:] += [-1, -1, 1.2]
    floaters.log_scales[:] = -4.5
    matrix = similarity(1 / unit_m, seed)
    splats = Splats.joined([floor(), BOX, TABLE, floaters]).transformed(matrix)
    scene = scene_of(splats, up=DOWN, scale=unit_m)
    solid = scene.solid
    assert scene.has_floor
    assert not solid.heights.size
    assert placed(scene, matrix, [2, 2, 0], [-2, 1, 1])[:, 2] == pytest.approx([0, 1], abs=0.005)
    around = [0.43, 0, 0.2], [1.22, 0, 0.2], [0.8, -0.41, 0.2], [0.8, 0.37, 0.1], [0.8, 0, 0.52]
    assert solid.distance(placed(scene, matrix, *around)) == pytest.approx(0.1, abs=0.02)
    assert solid.distance(placed(scene, matrix, [0.8, 0, 0.2], [-1.1, 1.2, 0.7])).max() < 0.01
    assert solid.distance(placed(scene, matrix, [-1.1, 1.2, 0.3], [-1, -1, 1.2])).min() > 0.35
    assert solid.distance(np.array([0, 0, 0.2])) > 0.8
    assert len(solid.boxes) < 30


def test_in_a_room_the_way_up_tells_the_floor_from_the_walls_and_the_ceiling():
    walls = [sheet([-2, y, 0], 4 * X, 2.5 * Z, GREY, 0.08) for y in (-2, 2)]
    walls += [sheet([x, -2, 0], 4 * Y, 2.5 * Z, GREY, 0.08) for x in (-2, 2)]
    ceiling = sheet([-2, -2, 2.5], 4 * X, 4 * Y, GREY, 0.05)
    scene = scene_of(floor(), ceiling, *walls, up=[0.3, 0.2, 0.93])
    assert scene.summary()["up"] == pytest.approx([0, 0, 1], abs=0.003)
    inside = placed(scene, np.eye(4), [1.5, 0, 0.3], [0, 0, 0.3])
    assert scene.solid.distance(inside) == pytest.approx([0.5, 2.0], abs=0.04)


def test_a_ramp_and_a_lower_level_are_ground_and_a_step_is_a_box():
    ramp = sheet([2, -1, 0], 2 * X + 0.4 * Z, 2 * Y, GREY)
    lower = sheet([-3.5, -1, -0.2], 1.5 * X, 2 * Y, GREY)
    scene = scene_of(
        floor(), ramp, lower, block([-1, 1, 0], [0, 1.8, 0.12], GREY), keep_origin=True
    )
    points = np.array([[0, 0, 1], [3, 0, 1], [3.7, 0.5, 1], [-3, 0, 1], [-0.5, 1.4, 1]])
    assert scene.solid.ground_at(points) == pytest.approx([0, 0.2, 0.34, -0.2, 0], abs=0.015)
    assert scene.solid.surface_under(points)[4] == pytest.approx(0.12, abs=0.02)


def test_the_start_can_be_moved_and_one_in_an_obstacle_is_noted():
    scene = scene_of(floor(), BOX, keep_origin=True, moved=(0.8, -0.5, 90.0))
    assert placed(scene, np.eye(4), [0.8, 0, 0])[0] == pytest.approx([0.5, 0, 0], abs=0.005)
    assert "from the start" in scene.notes[0]


def test_real_scans_have_a_floor_only_where_there_is_one(scans):
    seal = read_scan(scans / "seal_plaza/seal.splat").splats
    for matrix in np.eye(4), similarity(1.0, 3), similarity(1.0, 4):
        found = find_floor(seal.transformed(matrix), np.array(DOWN))
        assert found.up @ matrix[:3, :3] == pytest.approx([-0.005, -1, 0.009], abs=0.015)
        assert ((matrix @ [0, 0.43, 0, 1])[:3] - found.point) @ found.up == pytest.approx(
            0, abs=0.015
        )
    for path in scans.glob("street_objects/*.splat"):
        found = find_floor(read_scan(path).splats, np.array(DOWN))
        assert (found.found, *found.up) == (False, *DOWN)


def test_a_scene_s_folder_is_checked(tmp_path):
    scene = scene_of(floor(1.0), BOX)
    write_scene(scene, tmp_path)
    assert np.array_equal(read_solid(tmp_path).boxes, scene.solid.boxes)
    (tmp_path / "solid.npz").write_bytes((tmp_path / "solid.npz").read_bytes()[:200])
    with pytest.raises(InputError, match=r"solid\.npz: is missing or damaged"):
        read_solid(tmp_path)
    (tmp_path / "scene.yaml").write_text("format: 2")
    with pytest.raises(InputError, match="upgrade"):
        read_splats(tmp_path)


def test_the_command_writes_a_scene_and_leaves_nothing_of_a_refused_one(tmp_path):
    pytest.importorskip("numba")
    write_ply(scan := tmp_path / "scan.ply", Splats.joined([floor(), BOX]))
    result = ferris_json(
        "scene", "import", scan, "-o", tmp_path / "a", "--scale", 0.5, "--up", "+Z"
    )
    assert result["size_m"] == pytest.approx([2, 2, 0.21], abs=0.7)
    assert result["boxes"] == len(read_solid(tmp_path / "a").boxes) > 0
    assert (tmp_path / "a/preview.png").stat().st_size > 10_000
    scan.write_bytes(scan.read_bytes()[:-9])
    assert (
        "cut off" in ferris_json("scene", "import", scan, "-o", tmp_path / "b", status=2)["error"]
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "scan.ply"]
