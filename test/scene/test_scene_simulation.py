"""Scenes, objects and colour cameras in the simulator, without ROS."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image

from ferris_bridge.core import InputError, load_world
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.runtime.sight_messages import read_colour_frame
from ferris_bridge.scene.building import build_scene
from ferris_bridge.scene.floor import Floor
from ferris_bridge.scene.folder import write_scene
from ferris_bridge.scene.splats import Scan, Splats
from ferris_bridge.sim.cameras import SimulatedCameras
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.rays import RayCaster
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.ui.dashboard.dashboard import Dashboard
from support.made_up_scans import X, Y, Z, block, floor, sheet
from support.serving import drawn

BALL = {"shape": "ball", "size_m": [0.2] * 3, "position_m": [0.7, 0.2, 0.2], "color": [0, 1, 0]}
EXACT = {"camera_delay_ms": 0, "noise_scale": 0}


def write(folder, *parts):
    level = Floor(Z, np.zeros(3), True)
    write_scene(build_scene(Scan(Splats.joined(parts), Z), level, keep_origin=True), folder)
    return str(folder)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A red block 0.9 m ahead."""
    parts = floor(1.5), block([0.9, -0.6, 0], [1.2, 0.6, 0.6], [1, 0, 0])
    return write(tmp_path_factory.mktemp("scene"), *parts)


def standing(model, world, count=1):
    simulator = Simulator(model, parse_world(EXACT | world, model.parts), count, threads=1)
    simulator.reset(np.arange(count), model.robot.stand_pose)
    return simulator


def frames(model, world, name="color", count=1):
    return [f for _, _, f in SimulatedCameras(standing(model, world, count), [name]).update(0.0)]


def test_the_robot_is_stopped_where_its_cameras_show_the_scan(go2_model, scene):
    pytest.importorskip("numba")
    simulator = standing(go2_model, {"scene": scene})
    seen = {name: f for _, name, f in SimulatedCameras(simulator, ["color", "depth"]).update(0.0)}
    red, green, _ = seen["color"].image[20, 48]
    assert (red > 150, green < 30) == (True, True)
    ahead = seen["depth"].depth[2, 53] * (
        seen["depth"].intrinsics.rays()[2, 53] @ [0, -0.643, 0.766]
    )
    assert 0.34 + ahead == pytest.approx(0.9, abs=0.02)
    loop, farthest = ClosedLoop(simulator, open_policy(None, go2_model.robot)), 0.0
    loop.command[:] = 0.5, 0, 0
    loop.start_walking()
    while not simulator.physics.trunk_touches()[0] and simulator.time_s < 3:
        loop.run(0.002)
        farthest = simulator.physics.base_position[0, 0]
    assert farthest + 0.34 == pytest.approx(0.9, abs=0.03)


def test_an_object_shows_before_the_scan_and_not_through_it(go2_model, scene):
    pytest.importorskip("numba")
    for x, shown in (0.7, True), (1.5, False):
        world = {"scene": scene, "objects": [BALL | {"position_m": [x, 0.2, 0.2]}]}
        image = frames(go2_model, world)[0].image
        rows, columns = np.nonzero((image[..., 1] > 150) & (image[..., 0] < 30))
        assert bool(len(rows)) == shown
        assert not shown or columns.mean() == pytest.approx(47.5 - 50.6 * 0.2 / 0.36, abs=3)


def test_uneven_ground_is_solid_at_the_height_that_the_terrain_reports(go2_model, tmp_path):
    ramp = sheet([1.5, -1.5, 0], 1.5 * X + 0.3 * Z, 2 * Y, [1, 1, 1])
    physics = standing(go2_model, {"scene": write(tmp_path, floor(1.5), ramp)}).physics
    rays = RayCaster(physics, [])
    for x, y, height in (2.5, -1, 0.2), (2, 0, 0.1), (-1, 1, 0):
        point = np.array([x, y, 1.0])
        assert rays.ranges(point, -Z[None])[0] == pytest.approx(1 - height, abs=0.015)
        assert physics.terrain.clearance(point[None, None]) == pytest.approx(1 - height, abs=0.015)


def test_each_episode_has_its_own_look_and_objects(go2_model):
    world = load_world("looks", go2_model.parts)
    simulator = Simulator(go2_model, world, 4, threads=1)
    simulator.camera_values["camera_delay_ms"][:] = 0
    means = [f.image.mean((0, 1)) for *_, f in SimulatedCameras(simulator, ["color"]).update(0.0)]
    assert np.std(means, 0).mean() > 10
    drawn = BALL | {"position_m": [{"min": 1, "max": 2}, 0, 0]}
    centres = standing(go2_model, {"objects": [drawn]}, 4).physics.terrain.centres[:, 0]
    assert len(set(centres[:, 0])) == 4
    assert centres[:, 1:] == pytest.approx(np.tile([0, 0.1], (4, 1)))


def _roughness(image):
    return np.abs(np.diff(image[40:], axis=1)).mean()


@pytest.mark.parametrize(
    ("change", "measure", "least", "most"),
    [
        ({"camera_exposure_ev": -1}, np.mean, 0.72, 0.74),
        ({"light_intensity": 0.5}, np.mean, 0.72, 0.74),
        ({"light_temperature_k": 3000}, lambda i: i[..., 0].mean() / i[..., 2].mean(), 1.5, 2.5),
        ({"camera_hue_deg": 120}, lambda i: i[0, :, 0].mean(), 1.24, 1.27),
        ({"camera_saturation": 0}, lambda i: np.ptp(i, axis=-1).max(), 0, 0.01),
        ({"camera_blur_px": 2}, _roughness, 0.1, 0.7),
        ({"noise_scale": 1, "camera_grain": 0.1}, _roughness, 3, 20),
        ({"texture_contrast": 0}, _roughness, 0, 0.01),
        ({"ground_color": [1, 0.5, 0.47]}, lambda i: i[40:, :, 0].mean(), 1.6, 2.01),
        ({"light_elevation_deg": 0, "light_ambient": 0.2}, lambda i: i[40:].mean(), 0.49, 0.52),
        ({"camera_tilt_deg": [0, 45, 0]}, lambda i: i[0].mean(), 0.4, 0.8),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_each_key_changes_the_image_as_it_says(go2_model, change, measure, least, most):
    before, after = (frames(go2_model, world)[0].image.astype(float) for world in ({}, change))
    assert least <= measure(after) / measure(before) <= most


def test_a_busy_worker_loses_frames_and_never_holds_up_the_simulator(go2_model):
    simulator, gate = standing(go2_model, {}), threading.Event()
    with ThreadPoolExecutor(1) as worker:
        worker.submit(gate.wait)
        cameras = SimulatedCameras(simulator, ["color"], worker=worker)
        for simulator.tick in 0, 100, 200:
            simulator.physics.base_position[:, 0] += 0.5 * simulator.tick
            assert not list(cameras.update(simulator.time_s))
        gate.set()
    [(_, _, frame)] = cameras.update(0.2)
    assert frame.stamp_s == 0
    assert np.array_equal(frame.image, frames(go2_model, {})[0].image)


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        ({"scene": "nowhere"}, "does not exist"),
        ({"scene": "."}, "is not a scene's folder"),
        ({"objects": [BALL], "terrain": {"kind": "slope", "angle_deg": 5}}, "cannot be combined"),
        ({"objects": [BALL | {"size_m": [1, 1, 2]}]}, r"objects\.0\.size_m: a ball is round"),
        ({"objects": [BALL | {"color": [255, 0, 0]}]}, r"objects\.0\.color: 255 is out of range"),
    ],
)
def test_a_wrong_world_is_refused(go2_model, world, reason):
    with pytest.raises(InputError, match=reason):
        parse_world(world, go2_model.parts)


def test_a_scene_s_folder_is_a_world_but_not_one_to_train_in(go2_model, scene):
    with pytest.raises(InputError, match="scene: only MuJoCo's full contact model"):
        Simulator(go2_model, load_world(scene, go2_model.parts), foot_planes=True)


def test_a_colour_camera_feeds_no_map():
    assert not Camera.parse({"kind": "color", "position_m": [0, 0, 0]}).map
    with pytest.raises(InputError, match="map: a colour camera"):
        Camera.parse({"kind": "color", "position_m": [0, 0, 0], "map": True})


@pytest.mark.parametrize(("encoding", "pixel"), [("rgb8", b"abc"), ("bgra8", b"cbaz")])
def test_colour_is_read_in_any_order_with_padded_rows(encoding, pixel):
    header, row = SimpleNamespace(stamp=SimpleNamespace(sec=1, nanosec=0)), 2 * pixel + b"\0\0"
    sizes, roi = (
        {"width": 2, "height": 2},
        dict.fromkeys(["width", "height", "x_offset", "y_offset"], 0),
    )
    image = SimpleNamespace(header=header, encoding=encoding, step=len(row), data=2 * row, **sizes)
    info = SimpleNamespace(k=[3, 0, 1, 0, 3, 1], p=[9] * 12, roi=SimpleNamespace(**roi), **sizes)
    frame = read_colour_frame(image, info)
    assert (frame.image.tobytes(), frame.intrinsics.fx) == (4 * b"abc", 3)


@pytest.mark.waits
def test_the_dashboard_draws_the_scan_around_the_robot_and_shows_its_camera(go2_model, scene):
    robot, frame = go2_model.robot, frames(go2_model, {})[0]
    page = Dashboard(
        robot, {"default": open_policy(None, robot).contract}, "127.0.0.1:0", True, False
    )
    try:
        page.show_world(str(scene), 0)
        cloud = drawn(page, "/ground/at/world/scan")
        red = cloud.colors[:, 1] < 20
        assert cloud.points[red].min(0)[:2] == pytest.approx([0.9, -0.6], abs=0.05)
        page.pictures.show_colour(0.0, "color", frame)
        with urlopen(page.pictures.state(0.0)[0][2]) as inline:
            assert np.array_equal(Image.open(inline), frame.image)
    finally:
        page.close()
