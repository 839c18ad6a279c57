"""SHAC: its gradient, its twins of the deployed code, and a run from end to end."""

import copy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.cli import train_progress
from ferris_bridge.cli.train import train
from ferris_bridge.core import InputError, Sensors, World, load_robot, load_world
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.world import parse_world
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.ground import SHIFT
from ferris_bridge.diffsim.simulator import SmoothSimulator
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.privileged import privileged
from ferris_bridge.tasks.files import load_task, plain_walk
from ferris_bridge.train import run_folder
from ferris_bridge.train.plan import HORIZON, Plan
from ferris_bridge.train.shac.network import Network
from ferris_bridge.train.shac.optimizer import Optimizer
from ferris_bridge.train.shac.trainer import ShacTrainer
from support import ferris_command, write_linear_net
from support.robots import menagerie_go1
from support.tiny_policies import at_rest

PLAN = Plan("go2", "ranges", steps=8 * HORIZON * 6, robots=8, method="shac")


@pytest.fixture(scope="module")
def ranges(go2_model):
    return load_world("ranges", go2_model.parts)


def finished(plan, model, world):
    trainer = ShacTrainer(plan, load_task("walk", model), world)
    while trainer.iteration < trainer.iterations:
        trainer.iterate()
    return trainer


@pytest.fixture(scope="module")
def trained(go2_model, ranges):
    return finished(replace(PLAN, steps=200_000, robots=16), go2_model, ranges)


def whole(window, group, step):
    """From the even and the odd part."""
    parts = zip(
        window.halves(group, step), window.bases[group.replace("mean", "action")], strict=True
    )
    return sum(half.T @ basis for half, basis in parts)


def roll_out(trainer):
    for step in range(HORIZON):
        trainer.shards[0].student.forward(step)
        trainer.shards[0].window.forward(step)


def test_a_few_seconds_of_training_teach_it_to_walk(trained, go2_model, tmp_path):
    trained.export(tmp_path)
    source = open_policy(tmp_path, go2_model.robot)
    episodes = evaluate(go2_model, source, World(), episodes=1, duration_s=3, command=(0.5, 0, 0))
    assert episodes.success.all()
    assert episodes.lin_error[0] < 0.2


def test_a_seed_gives_the_same_weights(go2_model, ranges):
    first, again, other = (
        finished(replace(PLAN, seed=seed), go2_model, ranges).shards[0].student.actor.parameters
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_result_does_not_depend_on_the_threads(go2_model, ranges, tmp_path):
    plan = replace(PLAN, steps=192 * HORIZON * 20, robots=192)
    runs = [run_folder.Run(tmp_path / str(n), plan, go2_model, ranges, n) for n in (1, 2, 3)]
    logs = [[], [], []]
    for run, log in zip(runs, logs, strict=True):
        run.train(log.append)
        np.testing.assert_equal(run.trainer.state(), runs[0].trainer.state())
    assert logs[0] == logs[1] == logs[2]
    assert logs[0][-1]["Episode/tracking_error"] > 0
    first, second, _ = (shard.window.rollout.world for shard in runs[0].trainer.shards)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("name", ["actor", "estimator"])
def test_a_windows_gradient_agrees_with_finite_differences(trained, name):
    window, student = trained.shards[0].window, trained.shards[0].student
    network, steps = getattr(student, name), 4
    trained.shards[0].episodes.begin_window(0.1)
    roll_out(trained)
    window.clear_gradients()
    window.arrays["d_cost"][:steps] = 1.0
    for step in reversed(range(HORIZON)):
        window.backward(step)
        student.backward(step, window.halves("d_mean", step), np.zeros(window.count, np.float32))
    gradient, before, costs = network.gradient.copy(), network.parameters.copy(), []
    student.actor.gradient[:] = student.estimator.gradient[:] = 0.0
    for sign in 1, -1:
        network.parameters[:] = before + sign * 1e-3 * gradient / np.linalg.norm(gradient)
        roll_out(trained)
        costs.append(window.arrays["cost"][:steps].sum(dtype=float))
    network.parameters[:] = before
    assert (costs[0] - costs[1]) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.05)


def test_the_deployed_policy_sees_and_does_what_was_trained(trained, go2_model, tmp_path):
    window, robot = trained.shards[0].window, go2_model.robot
    trained.shards[0].episodes.begin_window(0.0)
    window.arrays["noise"][:] = 0.0
    commands = window.arrays["commands"]
    commands[..., -1] = 0.0
    window.begin(np.arange(window.count))
    roll_out(trained)
    trained.export(tmp_path)
    policy = Policy(open_policy(tmp_path, robot), robot, window.count)
    offset = window.engine.world.split(window.rollout.world)["encoder_offset_rad"]
    students = slice(window.count // 8, None)
    for step in range(HORIZON):
        state = State(**window.engine.state.split(window.rollout.states[step].astype(float)))
        joints, spin = (state.joint_position + offset, state.joint_velocity), state.angular_velocity
        readings = *joints, 0 * offset, state.orientation, spin, 0 * spin
        targets = policy.step(Sensors(*(rows.T for rows in readings)), commands[step].T)
        assert targets[students] == pytest.approx(
            window.rollout.targets[step].T[students], abs=1e-4
        )
    assert np.abs(targets - robot.stand_pose).max() > 0.1


def test_the_privileged_observation_and_the_teacher_are_those_of_sim(
    trained, go2_model, ranges, tmp_path
):
    window, robot = trained.shards[0].window, go2_model.robot
    trained.shards[0].episodes.begin_window(0.0)
    roll_out(trained)
    simulator = SmoothSimulator(go2_model, ranges, window.count, timestep=0.005)
    values = {key: rows.T for key, rows in window.engine.world.split(window.rollout.world).items()}
    everyone, terrain = np.arange(window.count), simulator.physics.terrain
    terrain.reset(
        everyone, values["terrain.height_m"], values["terrain.angle_deg"], np.random.default_rng(0)
    )
    terrain.shift[:] = values.pop(SHIFT)
    simulator.change(everyone, values)
    simulator.physics._state[:] = window.rollout.states[9].T
    told = privileged(simulator)
    assert whole(window, "privileged", 9) == pytest.approx(told, abs=1e-3)

    trained.export(tmp_path, teacher=True)
    network = Policy(open_policy(tmp_path, robot, teacher=True), robot, window.count).network
    history = np.hstack([whole(window, "frame", 9 + age) for age in range(10)[::-1]])
    actions = network.run({"obs": history.astype(np.float32), "privileged": told})["actions"]
    assert actions[0] == pytest.approx(whole(window, "mean", 9)[0], abs=1e-3)


def test_the_student_is_exactly_symmetric(trained, go2, tmp_path):
    trained.export(tmp_path)
    frame, joints = (trained.shards[0].window.task.mirrors[name] for name in ("frame", "action"))
    frames = np.random.default_rng(0).standard_normal((10, len(frame.order)))
    obs = np.array([frames, frames[:, frame.order] * frame.sign], np.float32).reshape(2, -1)
    plain, mirrored = Policy(open_policy(tmp_path, go2), go2, 2).network.run({"obs": obs})[
        "actions"
    ]
    assert mirrored == pytest.approx(plain[joints.order] * joints.sign, abs=1e-5)


def test_a_gradient_that_is_not_finite_changes_nothing():
    network = Network((2, 2), (8, 8), (1, 1), 1.0, np.random.default_rng(0), 8)
    before, optimizer = network.parameters.copy(), Optimizer(network)
    network.gradient[:] = np.nan
    optimizer.step(0.1, 1)
    assert np.array_equal(network.parameters, before)
    network.gradient[:] = 1.0
    optimizer.step(0.1, 1)
    assert network.parameters == pytest.approx(before - 0.1, abs=1e-5)


def test_a_robot_that_blows_up_starts_anew_and_spoils_no_weights(go2_model, ranges):
    trainer = finished(PLAN, go2_model, ranges)
    trainer.shards[0].episodes.begin_window(0.1)
    trainer.shards[0].episodes.end_window(np.zeros(8, bool))
    trainer.shards[0].window.rollout.states[0, :, 5] = np.nan
    trainer.iterate()
    assert all(np.isfinite(value) for value in trainer.iterate().values())
    assert all(np.isfinite(array).all() for array in trainer.state()["arrays"].values())


def test_the_ranges_events_happen(go2_model, ranges):
    events = parse_world(
        {"events": [{"at_s": 0.1, "set": {"payload_kg": 7}}]}, go2_model.parts
    ).events
    trainer = finished(
        replace(PLAN, steps=8 * HORIZON * 2), go2_model, replace(ranges, events=events)
    )
    payload = trainer.shards[0].window.engine.world.split(trainer.shards[0].window.rollout.world)[
        "payload_kg"
    ]
    assert (payload == 7).mean() > 0.8


def test_a_run_that_was_cut_off_resumes_from_its_checkpoint(
    go2_model, ranges, tmp_path, monkeypatch
):
    monkeypatch.setattr(run_folder, "CHECKPOINT_PERIOD_S", 0.0)
    run = run_folder.Run(tmp_path, PLAN, go2_model, ranges, 1)

    def cut_off(_):
        if run.trainer.iteration == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.train(cut_off)
    resumed, iterations = run_folder.Run(tmp_path, PLAN, go2_model, ranges, 1), []
    np.testing.assert_equal(resumed.trainer.state(), copy.deepcopy(run.trainer.state()))
    resumed.train(lambda _: iterations.append(resumed.trainer.iteration))
    assert iterations == [5, 6]
    with pytest.raises(InputError, match="holds a run with method shac, not ppo"):
        run_folder.Run(tmp_path, Plan("go2", "ranges"), go2_model, ranges, 1)
    path = tmp_path / "checkpoint.npz"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="is damaged"):
        run_folder.Run(tmp_path, PLAN, go2_model, ranges, 1)


def test_the_command_trains_a_users_quadruped_without_torch(data, tmp_path):
    robot = menagerie_go1(tmp_path, data)
    code = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules)); "
    code += "from ferris_bridge.cli.main import main; main()"
    options = "--robot", robot, "--steps", 600, "--robots", 9, "--episodes", 1, "--ranges", "none"
    options += ("--no-film",)
    command = [sys.executable, "-c", code, "train", *map(str, options)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.endswith("False\n")
    card = read_yaml(tmp_path / "runs/go1/policy/card.yaml")
    assert (card["method"], card["task"], list(card["steps"])) == ("shac", "walk", ["shac"])
    assert open_policy(tmp_path / "runs/go1/policy", load_robot(robot)).contract.robot == "go1"


def test_an_actuator_network_is_left_to_ppo(tmp_path):
    write_yaml(
        tmp_path / "w.yaml", {"actuator_net": write_linear_net(tmp_path / "n.onnx", [1] * 6)}
    )
    result = ferris_command("train", "--method", "shac", "--ranges", "w.yaml", cwd=tmp_path)
    assert result.returncode == 2
    assert "actuator_net: SHAC cannot train with it; use --method ppo" in result.stderr
    assert not (tmp_path / "runs").exists()


def test_a_biped_is_trained_from_its_robot_file_alone(g1, g1_model, tmp_path):
    plan = Plan("g1", "biped_ranges", steps=4 * HORIZON * 3, robots=4, method="shac")
    run = run_folder.Run(
        tmp_path / "run", plan, g1_model, load_world(plan.ranges, g1_model.parts), 1
    )
    figures = []
    run.train(figures.append)
    run.trainer.export(tmp_path)
    assert np.isfinite([list(each.values()) for each in figures]).all()
    assert any("sole_tilt" in name for name in figures[-1])
    targets = Policy(open_policy(tmp_path, g1), g1).step(at_rest(g1), np.array([[0.5, 0, 0]]))
    assert 0 < np.abs(targets - g1.stand_pose).max() < 1


@pytest.mark.parametrize(
    ("quick", "steps", "robots"), [(False, 7_000_000, 128), (True, 500_000, 48)]
)
def test_a_run_of_the_former_default_size_and_task_resumes_by_its_command(
    go2_model, ranges, tmp_path, monkeypatch, quick, steps, robots
):
    plan = Plan("go2", "ranges", steps, robots=robots, method="shac")
    task = plain_walk(go2_model).task(go2_model)
    run_folder.Run(tmp_path, plan, go2_model, ranges, 1, task).save()

    def stop(run):
        raise InterruptedError(run.trainer.plan, run.task.definition)

    monkeypatch.setattr(train_progress, "train_with_progress", stop)
    with pytest.raises(InterruptedError) as resumed:
        train(robot="go2", output=tmp_path, quick=quick)
    assert resumed.value.args == (plan, task.definition)
    with pytest.raises(InputError, match=f"holds a run with steps {steps}, not"):
        train(robot="go2", output=tmp_path, quick=not quick)
