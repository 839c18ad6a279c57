"""The students in models/ earn their scores, on a seed that training and the cards do not use."""

import numpy as np
import pytest

from ferris_bridge.check.golden import SAMPLES_FILE, first_difference, read_samples
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World, load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.footfalls import record_gait
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.sweep import varied
from support.robots import menagerie_go2
from support.stopping import lost_policies, sudden_stops


@pytest.fixture(params=["ferris", "go2"])
def model(request):
    return request.getfixturevalue(f"{request.param}_model")


def score(model, world, episodes=12, duration_s=5):
    policy = open_policy(None, model.robot)
    return evaluate(
        model, policy, world, episodes=episodes, duration_s=duration_s, seed=11
    ).summary()


def test_it_reproduces_its_golden_samples(model):
    samples = read_samples(model.robot.policy_path / SAMPLES_FILE, model.robot)
    assert first_difference(samples, open_policy(None, model.robot), model.robot) is None


def test_it_tracks_commands_in_the_nominal_world(model):
    summary = score(model, World())
    assert summary["success_rate"] == 1
    assert summary["lin_error"] <= 0.07
    assert summary["ang_error"] <= 0.08


def test_it_stays_up_over_the_default_ranges(model):
    assert score(model, load_world("ranges", model.parts), episodes=20)["success_rate"] >= 0.9


def test_it_stands_still_at_a_zero_command(model):
    gait = record_gait(model, open_policy(None, model.robot), World(), (0, 0, 0))
    assert gait.contact.mean() > 0.99
    assert np.abs(gait.velocity.mean(0)).max() < 0.01


def test_a_sudden_stop_from_a_brisk_walk_does_not_topple_it(model):
    source, rng = open_policy(None, model.robot), np.random.default_rng(0)
    assert sudden_stops(model, source, World(), 64, rng) == []


def test_losing_its_policy_in_a_brisk_walk_does_not_topple_it(model):
    source, rng = open_policy(None, model.robot), np.random.default_rng(0)
    assert lost_policies(model, source, World(), 24, rng).max() < 0.6
    assert lost_policies(model, source, World(), 24, rng, backup=source).max() < 0.6


def test_it_trots_evenly_with_its_feet_clear_of_the_ground(model):
    gait = record_gait(model, open_policy(None, model.robot), World(), (0.5, 0, 0))
    front_left, front_right, rear_left, rear_right = gait.contact.T
    assert (front_left == rear_right).mean() > 0.85
    assert (front_right == rear_left).mean() > 0.85
    assert (front_left != front_right).mean() > 0.7
    landings = np.flatnonzero(np.diff(front_left.astype(int)) == 1)
    strides = slice(landings[0], landings[-1])
    assert front_left[strides].mean() == pytest.approx(front_right[strides].mean(), abs=0.03)
    assert gait.foot_height.max(0).min() > 0.04


@pytest.mark.parametrize(
    ("key", "value"), [("action_delay_ms", 40), ("payload_kg", 8), ("motor_strength", 0.6)]
)
def test_the_go2s_walks_beyond_the_default_ranges(go2_model, key, value):
    summary = score(go2_model, varied(go2_model, World(), key, value), episodes=6)
    assert summary["success_rate"] == 1
    assert summary["lin_error"] < 0.09


def test_the_go2s_walks_on_menageries_model(data, tmp_path):
    summary = score(RobotModel(load_robot(menagerie_go2(tmp_path, data))), World(), episodes=6)
    assert summary["success_rate"] == 1
    assert summary["lin_error"] < 0.15
