"""The task `stairs`: its twins of MuJoCo's stairs and of the deployed scan, and its students."""

import numpy as np
import pytest

from ferris_bridge.check.golden import SAMPLES_FILE, first_difference, read_samples
from ferris_bridge.cli.train import train
from ferris_bridge.core import InputError, Sensors, load_world
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.world import parse_world
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.stairs import TREAD, Flight
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.blocks import Stairs as Blocks
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.sight import true_scan
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.tasks.files import load_task
from ferris_bridge.train.plan import HORIZON, Plan
from ferris_bridge.train.shac.trainer import ShacTrainer
from support.robots import robot_file


def flight(height_m, tread_m=0.3):
    return Flight({"terrain.height_m": [height_m], TREAD: [tread_m]})


def blocks(model, heights, treads):
    stairs = Blocks(parse_world({}, model.parts), len(heights))
    stairs.height_m[:, 0], stairs._sizes[TREAD][:, 0] = heights, treads
    return stairs


@pytest.mark.parametrize("height_m", [0.18, -0.1, 0.0])
def test_the_flight_is_mujocos(go2_model, height_m):
    points = np.random.default_rng(0).uniform(-1, 4, (200, 3))
    expected = blocks(go2_model, [height_m], [0.27]).clearance(points[None])[0]
    assert [flight(height_m, 0.27).clearance(p) for p in points] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("height_m", "x", "z", "distance", "normal"),
    [
        (0.2, 1.15, 0.25, 0.05, (0, 1)),
        (0.2, 1.28, 0.3, 0.02, (-1, 0)),
        (0.2, 1.27, 0.44, 0.05, (-0.6, 0.8)),
        (0.2, 1.31, 0.3, -0.01, (-1, 0)),
        (0.2, 1.35, 0.39, -0.01, (0, 1)),
        (-0.2, 1.32, -0.3, 0.02, (1, 0)),
        (-0.2, 9.0, -1.1, 0.1, (0, 1)),
    ],
)
def test_a_foot_meets_the_nearest_tread_riser_or_nose(height_m, x, z, distance, normal):
    found, axes = flight(height_m).below(np.array([x, 0.0, z]))
    assert (found, *axes[2, ::2]) == pytest.approx((distance, *normal), abs=1e-6)
    assert np.linalg.det(axes.astype(float)) == pytest.approx(1)


@pytest.fixture(scope="module")
def trainer(go2_model):
    plan = Plan("go2", "stairs_ranges", 8 * HORIZON * 30, robots=8, method="shac", task="stairs")
    ranges = load_world(plan.ranges, go2_model.parts)
    trainer = ShacTrainer(plan, load_task("stairs", go2_model), ranges)
    trainer.curriculum.stage = 3
    while trainer.iteration < trainer.iterations:
        trainer.iterate()
    return trainer


def test_the_deployed_policy_reads_the_scan_that_it_was_trained_on(trainer, go2_model, tmp_path):
    window, robot = trainer.shards[0].window, go2_model.robot
    trainer.shards[0].episodes.begin_window(0.0)
    assert window.view_error[:, 1:].any(0).all()
    assert not window.view_error[:, 0].any()
    window.arrays["noise"][:] = window.view_error[:] = 0.0
    state = State(**window.engine.state.split(window.rollout.states[0]))
    state.position[0], state.position[2] = 0.9, 0.3
    window.begin(np.arange(window.count))
    trainer.shards[0].student.forward(0)
    window.forward(0)
    trainer.export(tmp_path)
    policy = Policy(open_policy(tmp_path, robot), robot, window.count)
    (scan,), world = policy.views(), window.engine.world.split(window.rollout.world)
    halves = zip(window.halves("view", 0), window.bases["view"], strict=True)
    trained_on = sum(half.T @ basis for half, basis in halves) / 6

    points = scan.points(state.position.T, state.orientation.T)
    stairs = blocks(go2_model, world["terrain.height_m"][0], world[TREAD][0])
    low, high = (
        (stairs.clearance(np.insert(points + np.array([way, 0]), 2, 0.3, -1)) - scan.offset_m)
        for way in (-0.021, 0.021)
    )
    clear = (low == high) & (np.abs(low) < 0.5)  # a riser is blurred over one cell
    assert clear.mean() > 0.7
    assert np.ptp(low[clear]) > 0.3
    assert trained_on[clear] == pytest.approx(low[clear], abs=1e-4)

    policy.show(scan, trained_on)
    angles, spin = state.joint_position + world["encoder_offset_rad"], state.angular_velocity
    readings = angles, state.joint_velocity, 0 * angles, state.orientation, spin, 0 * spin
    command = window.arrays["commands"][0].T
    targets = policy.step(Sensors(*(rows.T.astype(float) for rows in readings)), command)
    assert targets[1:] == pytest.approx(window.rollout.targets[0].T[1:], abs=1e-4)


def test_only_the_teacher_is_shown_the_true_ground(trainer, go2_model, tmp_path):
    covered = {"terrain": {"kind": "stairs", "height_m": 0.1}, "camera_covered": 0.7}
    errors = []
    for teacher in True, False:
        trainer.export(tmp_path, teacher)
        source = open_policy(tmp_path, go2_model.robot, teacher=True)
        simulator = Simulator(go2_model, parse_world(covered, go2_model.parts), threads=1)
        loop = ClosedLoop(simulator, source)
        simulator.physics.base_position[:, 0] = 0.6
        loop.run(0.001)
        (scan,) = loop.policy.views()
        errors.append(np.abs(loop.policy.io.views[scan] - true_scan(simulator, scan)).max())
    assert errors[0] < 0.005 < 0.09 < errors[1]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"method": "ppo"}, "needs --method shac"),
        ({"harden": 5}, "is for walking"),
        ({"ranges": "none"}, "whose terrain.kind is stairs"),
        ({"robot": "g1"}, "needs four"),
        ({}, "needs a camera"),
        ({"task": "walk", "ranges": "stairs_ranges"}, "stairs are for --task stairs"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(options, error, tmp_path):
    usual = {"robot": str(robot_file(tmp_path, cameras={})), "task": "stairs"}
    with pytest.raises(InputError, match=error):
        train(output=tmp_path / "run", **usual | options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("name", "height_m"), [("go2", 0.18), ("ferris", -0.18)])
def test_a_shipped_student_takes_the_stairs_through_its_camera(name, height_m, request):
    model = request.getfixturevalue(f"{name}_model")
    source = open_policy(f"{name}_stairs", model.robot)
    samples = read_samples(source.network.with_name(SAMPLES_FILE), model.robot)
    assert first_difference(samples, source, model.robot) is None
    world = parse_world({"terrain": {"kind": "stairs", "height_m": height_m}}, model.parts)
    summary = evaluate(model, source, world, episodes=2, duration_s=7, seed=11, threads=1).summary()
    assert summary["climbed_rate"] >= 0.5
