"""A user's own task, from its file to a policy that does what the file says."""

import shlex

import numpy as np
import pytest

from ferris_bridge.api import Simulation
from ferris_bridge.core import World, load_world
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.footfalls import record_gait
from ferris_bridge.tasks.files import load_task
from ferris_bridge.train.plan import HORIZON, Plan
from ferris_bridge.train.shac.trainer import ShacTrainer
from support import ferris_command, ferris_json

TASK = """
extends: walk
commands: {vx: [0, 1], height: [0.22, 0.32]}
gait: {period_s: 0.36, offsets: [0, 0, 0.5, 0.5], swing_height_m: 0.06}
costs: {own.py:left_hip_out: 5}
ranges: none
"""
CODE = """
import numpy as np

def left_hip_out(state):
    return np.abs(state.joint_position[0] - 0.25) ** 2

def knees(state):
    places = np.array([state.body_position(f"{leg}_calf") for leg in ("FL", "RR")])
    return np.linalg.norm(places[0] - places[1]) + state.body_rotation("FL_calf")[0, 2]

def branch(state):
    return 1.0 if state.command[0] == 0 else 0.0
"""


@pytest.fixture
def task_file(tmp_path):
    (tmp_path / "own.py").write_text(CODE)
    (tmp_path / "mine.yaml").write_text(TASK)
    return tmp_path / "mine.yaml"


def test_shac_learns_the_gait_the_command_and_the_cost(task_file, go2_model, tmp_path):
    plan = Plan("go2", None, 450_000, robots=32, method="shac")
    trainer = ShacTrainer(plan, load_task(task_file, go2_model), World())
    while trainer.iteration < trainer.iterations:
        trainer.iterate()
    trainer.export(tmp_path)
    gait = record_gait(go2_model, open_policy(tmp_path, go2_model.robot), World(), (0.5, 0, 0))
    together = np.corrcoef(gait.contact.T)
    assert min(together[0, 1], together[2, 3]) > 0.3 > -0.3 > together[0, 3]
    simulation = Simulation("go2", tmp_path, count=2, threads=1)
    simulation.set_input("height", [[0.23], [0.31]])
    walk = simulation.run(2.5, (0.5, 0, 0))
    assert simulation.faults == [None, None]
    assert walk.base_position[50:, :, 2].mean(0) == pytest.approx([0.23, 0.31], abs=0.02)
    assert walk.velocity[50:, :, 0].mean(0) == pytest.approx([0.5, 0.5], abs=0.12)
    assert walk.joint_position[50:, :, 0].mean() > 0.17


def test_ppo_learns_the_cost(task_file, go2_model):
    pytest.importorskip("rsl_rl")
    from ferris_bridge.train.ppo.trainer import PpoTrainer

    task = load_task(task_file, go2_model, ["costs.own.py:left_hip_out=40", "history=2"])
    trainer = PpoTrainer(Plan("go2", None, 200_000, robots=64), task, World(), threads=1)
    costs = [trainer.iterate()["Cost/own.py:left_hip_out"] for _ in range(30)]
    assert np.mean(costs[-5:]) < 0.5 * np.mean(costs[:5])


def test_both_methods_find_the_same_costs_in_the_same_state(task_file, go2_model):
    pytest.importorskip("rsl_rl")
    from ferris_bridge.train.ppo.environment import Environment

    task = load_task(task_file, go2_model, ["costs.own.py:knees=1", "costs.power=1"])
    world = load_world(None, go2_model.parts)
    trainer = ShacTrainer(Plan("go2", None, robots=8, method="shac"), task, world)
    window = trainer.shards[0].window
    trainer.shards[0].episodes.begin_window(0.5)
    for step in range(3):
        window.forward(step)
    state = State(**window.engine.state.split(window.rollout.states[3]))

    env = Environment(task, world, window.count, 0, 1)
    physics = env.simulator.physics
    physics.twist[:] = np.vstack([state.linear_velocity, state.angular_velocity]).T
    physics.joint_velocities()[:] = state.joint_velocity.T
    physics.orientation[:] = state.orientation.T
    physics.base_position[:] = state.position.T
    physics.joint_positions()[:] = state.joint_position.T
    physics.batch.forward(np.arange(window.count))
    env.simulator.drive.effort = window.rollout.efforts[2].T
    arrays = {name: array.swapaxes(1, 2) for name, array in window.arrays.items()}
    for action in arrays["actions"][3:6]:
        env.scorer.memory = arrays["memory"][2]
        found = env.scorer(action, arrays["commands"][2], arrays["time"][3])["costs"]
    placed = ~np.isin(window.cost_names, ["slip", "touchdown"])  # MuJoCo's feet have not yet moved
    assert found[:, placed] == pytest.approx(arrays["costs"][2][:, placed], rel=1e-3, abs=1e-5)
    assert found[:, placed].any(0).sum() > 14


def test_the_cards_command_gives_the_same_policy_after_the_files_are_gone(task_file, tmp_path):
    options = "--steps", 8 * HORIZON * 4, "--robots", 8, "--episodes", 1, "--set", "costs.slip=2"
    arguments = "train", "--robot", "go2", "--task", "mine.yaml", *options, "-o", "first"
    result = ferris_command(*arguments, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "own.py:left_hip_out 0." in result.stderr
    assert (tmp_path / "first/film.gif").read_bytes().startswith(b"GIF")
    assert (tmp_path / "first/gait.png").stat().st_size > 10_000
    card = read_yaml(tmp_path / "first/policy/card.yaml")
    assert (card["task"], card["task_definition"]["costs"]["slip"]) == ("mine", 2)

    (tmp_path / "own.py").write_text(CODE.replace("0.25", "0.3"))
    assert "the task" in ferris_json(*arguments, cwd=tmp_path, status=2)["error"]
    (tmp_path / "own.py").unlink()
    task_file.unlink()
    again = *shlex.split(card["command"])[1:], "--episodes", 1, "--no-film", "--threads", 1
    ferris_json(*again, "-o", "again", cwd=tmp_path)
    first, second = (tmp_path / run / "policy/policy.onnx" for run in ("first", "again"))
    assert first.read_bytes() == second.read_bytes()


def test_a_branch_is_refused_with_its_line_before_any_training(task_file, tmp_path):
    options = "--robot", "go2", "--task", "mine.yaml", "--set", "costs.own.py:branch=1"
    error = ferris_json("train", *options, cwd=tmp_path, status=2)["error"]
    assert error.startswith("own.py, line 12: a traced value cannot decide `if`")
    assert not (tmp_path / "runs").exists()
