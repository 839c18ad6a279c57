"""Simulated cameras, and the closed loop of a policy that sees through them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ferris_bridge.core import Code, InputError, load_robot
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.views import HeightScan
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.perception.frames import Intrinsics
from ferris_bridge.sim.cameras import SimulatedCameras
from ferris_bridge.sim.depth_faults import corrupt
from ferris_bridge.sim.live_event import event_from
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.real_depth import read_depth_png
from support.robots import robot_file
from support.tiny_policies import write_policy

STAIRS = {"kind": "stairs", "height_m": 0.15}
LIDAR = {"kind": "points", "position_m": [0.289, 0, -0.047], "rpy_deg": [0, 165, 0]}


def standing(model, count=1, **world):
    simulator = Simulator(model, parse_world(world, model.parts), count, threads=1)
    simulator.reset(np.arange(count), model.robot.stand_pose)
    return simulator


def first_frames(simulator):
    return [frame for *_, frame in SimulatedCameras(simulator, ["depth"]).update(0.0)]


def with_cameras(go2, **cameras):
    return RobotModel(replace(go2, cameras={k: Camera.parse(v) for k, v in cameras.items()}))


@pytest.mark.parametrize("tilt", [[0, 0, 0], [3, -4, 10]])
def test_an_exact_image_has_depth_along_the_axis_and_each_robot_its_own_stairs(go2_model, tilt):
    rises = {"kind": "stairs", "height_m": {"min": 0.05, "max": 0.2}}
    errors = {"camera_tilt_deg": tilt, "camera_offset_m": [0, 0.01, 0.02]}
    simulator = standing(go2_model, 2, terrain=rises, noise_scale=0, camera_delay_ms=0, **errors)
    turn = Rotation.from_euler("xyz", np.add([0, 40, 0], tilt), degrees=True)
    focal, clouds = 53 / np.tan(np.radians(87 / 2)), []
    for frame, base in zip(first_frames(simulator), simulator.physics.base_position, strict=True):
        row, column = np.mgrid[:60, :106]
        ahead = np.stack([focal + 0 * row, 52.5 - column, 29.5 - row], -1) / focal
        points = turn.apply((ahead * frame.depth[..., None]).reshape(-1, 3))
        clouds.append(points + base + [0.34, 0.01, 0.09])
    clouds = np.array(clouds)
    on_riser = np.abs((clouds[..., 0] - 1 + 0.15) % 0.3 - 0.15) < 2e-3
    assert (on_riser | (np.abs(simulator.physics.terrain.clearance(clouds)) < 1e-3)).all()
    assert np.ptp(clouds[..., 2].mean(-1)) > 1e-4


def test_it_sees_its_own_legs_but_not_a_shape_that_encloses_it(go2):
    model = with_cameras(go2, depth={"position_m": [0.28, 0, 0], "rpy_deg": [0, 120, 0]})
    (frame,) = first_frames(standing(model, noise_scale=0, camera_delay_ms=0))
    assert (
        0.01
        < np.mean((frame.depth > 0.15) & (frame.depth < 0.27))
        < 0.5
        < np.mean(frame.depth > 0.27)
    )


def test_frames_come_at_their_rate_with_their_delay_and_lost_ones_never(go2_model):
    simulator = standing(go2_model, 2, camera_delay_ms=120)
    simulator.change(np.array([1]), {"camera_loss": np.ones((1, 1))})
    cameras, arrivals = SimulatedCameras(simulator, ["depth"]), []
    for simulator.tick in range(330):
        if simulator.time_s >= cameras.wake_s:
            arrivals += [
                (i, f.stamp_s, simulator.tick) for i, _, f in cameras.update(simulator.tick)
            ]
    assert arrivals == [(0, 0, 120), (0, 67, 187), (0, 133, 253), (0, 200, 320)]


def test_the_faults_are_of_the_size_that_a_real_camera_has(data, go2):
    real = [read_depth_png(data / f"depth/realsense_d435/depth_{i}.png")[::6, ::6] for i in (0, 1)]
    scene, rng = np.where(real[0] > 0, real[0], 1.8), np.random.default_rng(0)
    lens, camera = Intrinsics(107, 80, 65.0, 65.0, 53.0, 39.5), go2.cameras["depth"]
    made = [corrupt(scene, camera, lens, rng) for _ in range(2)]

    def measures(first, second):
        far = (first > 1.6) & (first < 2.0) & (second > 0)
        flicker = np.mean((first > 0) != (second > 0))
        return np.mean(first == 0), flicker, np.median(np.abs(first - second)[far])

    assert measures(*made) == pytest.approx(measures(*real), rel=0.5)


@pytest.fixture(scope="module")
def scanning(go2, tmp_path_factory):
    """It reads a scan, and only stands."""
    terms = [{"term": "height_scan", "params": {"fastest": "x", "x_m": [-0.4, 1.2]}, "scale": 0}]
    return open_policy(write_policy(tmp_path_factory.mktemp("scan"), 187, terms=terms, kp=60), go2)


def looking(model, source, count=1, **world):
    simulator = Simulator(model, parse_world(world, model.parts), count, threads=1, timestep=0.004)
    loop = ClosedLoop(simulator, source)
    loop.start_walking()
    return loop


@pytest.mark.parametrize("camera", [None, LIDAR, {"kind": "go2_height_map"}])
def test_each_kind_of_camera_gives_the_scan_its_stairs(go2, go2_model, scanning, camera):
    loop = looking(with_cameras(go2, own=camera) if camera else go2_model, scanning, terrain=STAIRS)
    loop.run(0.6)
    ((scan, shown),), physics = loop.policy.io.views.items(), loop.simulator.physics
    points = scan.points(physics.base_position, physics.orientation)
    truth = physics.terrain.clearance(np.dstack([points, 0 * shown + physics.base_position[:, 2:]]))
    assert np.ptp(truth) == pytest.approx(0.15)
    assert np.percentile(np.abs(shown - truth), 90) < 0.025


def test_a_stale_frozen_or_blinded_camera_slows_and_then_stops_the_robot(go2_model, scanning):
    loop = looking(go2_model, scanning, 4)
    for index, key in enumerate(("camera_loss", "camera_frozen", "camera_covered")):
        event = event_from({"set": {key: 1}, "push_mps": [0, 0.5, 0]}, go2_model.parts)
        loop.simulator.fire(event, np.array([index]))
    loop.run(0.7)
    assert loop.shield.speed_scale.tolist() == [0.5, 0.5, 0.5, 1.0]
    assert (loop.shield.modes.mode == Mode.WALK).all()
    loop.run(0.6)
    codes = [fault and fault.code for fault in loop.shield.faults]
    assert codes == [Code.VIEW_STALE, Code.VIEW_FROZEN, Code.VIEW_BLINDED, None]


def test_a_scan_from_another_link_starts_there(go2_model, scanning):
    loop = looking(go2_model, scanning)
    own, hip = (loop.sight.sight.scan(HeightScan(fastest="x", link=n)) for n in (None, "FL_calf"))
    assert np.median(own - hip) == pytest.approx(0.213 * np.cos(0.8), abs=0.015)


def test_a_policy_that_sees_needs_a_camera(go2, scanning):
    with pytest.raises(InputError, match="cameras: the elevation map needs a camera; add one"):
        looking(with_cameras(go2), scanning)
    with pytest.raises(InputError, match=r"cameras\.depth\.link: the robot has no body bse; did"):
        looking(with_cameras(go2, depth={"position_m": [0, 0, 0], "link": "bse"}), scanning)


@pytest.mark.parametrize(
    ("cameras", "error"),
    [
        ({"depth": {"rpy_deg": [0, 30, 0]}}, r"cameras\.depth\.position_m: missing"),
        ({"depth": {"position_m": [340, 0, 70]}}, "give it in metres"),
        ({"depth": {"position_m": [0, 0, 0], "fov_deg": 1.5}}, "from 5 to 170 degrees"),
        ({"depth": {"position_m": [0, 0, 0], "range_m": [150, 3000]}}, "in metres, up to 65"),
        ({"own": {"kind": "go2_height_map", "fov_deg": 90}}, "no effect on the kind"),
        ({"front camera": LIDAR}, "cannot be a name"),
    ],
)
def test_a_wrong_camera_is_named(tmp_path, cameras, error):
    with pytest.raises(InputError, match=error):
        load_robot(robot_file(tmp_path, cameras=cameras))
