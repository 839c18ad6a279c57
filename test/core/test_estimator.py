"""Leg kinematics against MuJoCo's, and the state estimator against the simulator's truth."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy, robot_legs
from ferris_bridge.sim.evaluate import COMMAND_LIMITS
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator
from support.robots import robot_file
from support.tiny_policies import at_rest, write_policy


def test_feet_and_their_jacobian_match_mujoco(go2, go2_model):
    def feet(pose):
        data = go2_model.posed(pose)
        return np.array([data.geom(name).xpos for name in go2_model.feet])

    legs, rng = robot_legs(go2), np.random.default_rng(0)
    pose, nudge = rng.uniform(go2.limits.lower, go2.limits.upper), rng.normal(0, 1e-6, 12)
    places, moves, _ = legs.solve(pose[None])
    assert places[0] == pytest.approx(feet(pose), abs=1e-9)
    moved = (moves[0] * nudge[legs.joints, None]).sum(1)
    assert moved == pytest.approx(feet(pose + nudge) - feet(pose), abs=1e-10)


@pytest.mark.parametrize(
    ("terrain", "limit"), [({"kind": "flat"}, 0.08), ({"kind": "rough", "height_m": 0.05}, 0.15)]
)
def test_velocity_error_while_walking(ferris, ferris_model, terrain, limit):
    world = parse_world({"terrain": terrain}, ferris_model.parts)
    simulator = Simulator(ferris_model, world, 6, seed=3, threads=1)
    loop = ClosedLoop(simulator, open_policy(None, ferris))
    loop.command = np.random.default_rng(3).uniform(-1, 1, (6, 3)) * COMMAND_LIMITS
    loop.start_walking()
    estimator, effortless = (StateEstimator(robot_legs(ferris), 6) for _ in range(2))
    start, errors = simulator.physics.base_position.copy(), []
    for _ in range(150):
        loop.run(0.02)
        sensors, truth = simulator.sensors, simulator.physics.linear_velocity()
        without = effortless.update(replace(sensors, effort=0 * sensors.effort), 0.02)
        errors.append([estimator.update(sensors, 0.02) - truth, without - truth])
    rms = np.sqrt((np.array(errors) ** 2).sum(-1).mean((0, 2)))
    assert rms[0] < limit
    assert rms[1] < 2 * limit
    way = simulator.physics.base_position - start
    assert np.linalg.norm(estimator.position - way, axis=-1).mean() < 0.15


def test_a_broken_reading_leaves_no_trace(go2):
    estimator = StateEstimator(robot_legs(go2))
    estimator.update(at_rest(go2, position=[np.nan] * 12), 0.02)
    assert not estimator.valid[0]
    assert estimator.update(at_rest(go2), 0.02) == pytest.approx(0, abs=1e-9)
    assert estimator.valid[0]


def test_linear_velocity_needs_the_robot_to_name_its_feet(tmp_path):
    robot = load_robot(robot_file(tmp_path, "go2", feet=[]))
    folder = write_policy(tmp_path / "policy", terms=[{"term": "linear_velocity"}])
    with pytest.raises(InputError, match="feet: the state estimator needs"):
        Policy(open_policy(folder, robot), robot)
