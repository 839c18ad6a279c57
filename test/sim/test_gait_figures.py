"""The gait's figures, in `eval`, in a trajectory and in a report."""

import numpy as np
import pytest

from ferris_bridge.api import Simulation
from ferris_bridge.core import World
from ferris_bridge.core.gait_meter import GaitMeter, gait_figures
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from support import ferris_json
from support.log_commands import answer
from support.simulated_bag import walk_messages, write_bag
from support.tiny_policies import write_policy


@pytest.fixture(scope="module")
def figures(go2_model):
    source = open_policy(None, go2_model.robot)
    options = {"episodes": 1, "duration_s": 5, "command": (0.5, 0, 0), "threads": 1}
    return evaluate(go2_model, source, World(), **options).summary()["gait"]


def test_a_made_up_gait_has_the_figures_that_it_was_made_with():
    """Its feet fly in arcs of 8 cm twice a second, bounce once on landing, and slide."""
    meter = GaitMeter(2, 1, 0.001, weight_n=100.0)
    for time_s in np.arange(0.1005, 5.0, 0.001):
        angle = 4 * np.pi * time_s
        swinging = np.sin(angle) > 0
        planted = not swinging and not 0.26 < time_s % 0.5 < 0.27
        moving = [[[0.0, 0.03, 0.08 * 4 * np.pi * np.cos(angle) * swinging]], [[0.0] * 3]]
        meter.add(
            np.array([[planted], [True]]),
            np.array([[0.08 * np.sin(angle) * swinging], [0.0]]),
            np.array(moving),
            np.array([[0.4, 0.3], [0.0, 0.0]]),
            np.array([[20.0, -50.0], [1.0, 1.0]]),
        )
    expected = [0.08, 0.08 * 4 * np.pi, 0.03, 2.0, 0.4]
    assert list(gait_figures(meter.sums[:1]).values()) == pytest.approx(expected, rel=0.01)
    assert list(gait_figures(meter.sums[1:]).values()) == [None, None, 0.0, None, None]


def test_evals_figures_are_those_of_the_trajectory(figures, go2_model):
    simulation = Simulation("go2", threads=1)
    simulation.run(2.0, (0.5, 0, 0))
    walk = simulation.run(3.0, period_s=0.001)
    feet = walk.foot_position[:, 0]
    down = walk.foot_force[:, 0] > 1
    landing = np.argwhere(down[20:] & ~down[19:-1] & ~down[:-20])
    speeds = [(feet[t + 18, foot, 2] - feet[t + 19, foot, 2]) * 1e3 for t, foot in landing]
    work = np.maximum(walk.torque * walk.joint_velocity, 0).sum() * 1e-3
    way = np.linalg.norm(walk.base_position[-1] - walk.base_position[0])
    assert walk.foot_force.sum(-1).mean() == pytest.approx(9.81 * go2_model.mass, rel=0.05)
    assert figures["touchdown_mps"] == pytest.approx(np.mean(speeds), abs=0.15)
    assert figures["stride_hz"] == pytest.approx(len(landing) / 12, abs=0.2)
    assert figures["clearance_m"] == pytest.approx(feet[..., 2].max(0).mean() - 0.022, abs=0.005)
    assert figures["cost_of_transport"] == pytest.approx(work / way / 9.81 / go2_model.mass, 0.05)


def test_a_report_estimates_them_from_the_sensors(figures, go2, tmp_path):
    bag = write_bag(tmp_path / "walk", go2, walk_messages(go2, open_policy(None, go2), 5.0))
    found = answer("report", bag, "-o", tmp_path / "page.html")["logs"][0]["gait"]
    within = {"clearance_m": 0.025, "touchdown_mps": 0.4, "slip_mps": 0.15, "stride_hz": 0.1}
    for name, value in figures.items():
        assert found[name] == pytest.approx(value, abs=within.get(name, 0.1)), name
    assert "Touchdown speed" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_max_error_fails_a_robot_that_stands_still(tmp_path):
    options = "eval", "--robot", "go2", "--episodes", 1, "--duration", 2.5, "--cmd", 0.5, 0, 0
    options += "--min-success", 1, "--max-error", 0.15
    still = ferris_json(*options, "--policy", write_policy(tmp_path / "still"), status=1)
    assert (still["success_rate"], still["passed"]) == (1, False)
    assert still["gait"]["stride_hz"] is still["gait"]["cost_of_transport"] is None
    assert ferris_json(*options)["passed"]
