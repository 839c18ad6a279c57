"""Policies on the smooth engine, with the shield."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.check import trial
from ferris_bridge.check.second_opinion import second_opinion
from ferris_bridge.check.verdict import judge
from ferris_bridge.core import InputError, World, load_world
from ferris_bridge.core.world import parse_world
from ferris_bridge.diffsim.simulator import SmoothSimulator
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support import ferris_command, ferris_json
from support.public_policies import FILES, open_public


@pytest.mark.parametrize("name", FILES)
def test_a_public_policy_walks_as_fast_as_in_mujoco(name, data, tmp_path):
    robot, source = open_public(name, tmp_path, data)
    options = {"episodes": 1, "duration_s": 3.5, "command": (0.7, 0, 0)}
    mujoco, smooth = (
        evaluate(RobotModel(robot), source, World(), engine=engine, **options)
        for engine in (Simulator, SmoothSimulator)
    )
    assert smooth.success.all()
    assert mujoco.velocity[0, 0] > 0.3
    assert np.linalg.norm((smooth.velocity - mujoco.velocity)[0, :2]) < 0.1


def test_a_robot_that_falls_fails_and_one_that_walks_does_not(go2_model):
    world = parse_world({"motor_strength": 0.05}, go2_model.parts)
    ranges, source = load_world("ranges", go2_model.parts), open_policy(None, go2_model.robot)
    options = {"episodes": 10, "duration_s": 4, "engine": SmoothSimulator}
    assert not evaluate(go2_model, source, world, **options).success.any()
    assert evaluate(go2_model, source, ranges, **options).success.mean() >= 0.9


def test_a_hung_robot_is_refused(go2_model):
    with pytest.raises(InputError, match="fixed_base: the smooth engine"):
        SmoothSimulator(go2_model, World(fixed_base=True))


def test_the_command_names_its_engine(tmp_path):
    options = "eval", "--robot", "go2", "--engine", "smooth", "--episodes", 3, "--duration", 3
    result = ferris_json(*options)
    assert (result["engine"], result["success_rate"]) == ("smooth", 1)
    assert result["lin_error"] < 0.06
    refused = ferris_command(*options, "--plot", tmp_path / "gait.png")
    assert refused.returncode == 2
    assert "on MuJoCo only" in refused.stderr


def test_the_second_opinion_warns_only_when_the_engines_disagree(go2_model):
    source = open_policy(None, go2_model.robot)
    walks = judge(trial.walk(go2_model, source, trial.trial_commands(source.contract)))
    falls, weak = (
        replace(walks, problems=["it fell"]),
        parse_world({"motor_strength": 0.05}, go2_model.parts),
    )
    assert second_opinion(go2_model, source, walks) is None
    assert second_opinion(go2_model, source, falls, world=weak) is None
    assert "but not on MuJoCo" in second_opinion(go2_model, source, falls)
    assert "but not on the smooth engine" in second_opinion(go2_model, source, walks, world=weak)
