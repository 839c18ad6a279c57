"""Policies trained by others give their reference values, and walk at their reference speeds."""

import json

import numpy as np
import pytest

from ferris_bridge.core.policy import Policy
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.world import World
from ferris_bridge.sim.evaluate import walk
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.described_policies import open_described
from support.public_policies import FILES, open_public


@pytest.mark.parametrize("name", [*FILES, "go2_isaaclab_dls_getup"])
def test_inputs_actions_and_targets_match_the_reference(name, data, tmp_path):
    robot, source = (open_public if name in FILES else open_described)(name, tmp_path, data)
    golden = json.loads((data / "policies" / name / "golden.json").read_text())
    spec = json.loads((data / "policies" / name / "spec.json").read_text())
    policy, order = Policy(source, robot), [golden["joints"].index(j) for j in robot.joints]
    for key in ("kp", "kd"):
        assert (getattr(policy.io.gains, key) == np.broadcast_to(spec[key], 12)[order]).all()
    for sample in golden["samples"]:
        policy.reset()
        for step in sample["steps"]:
            read = {key: np.array([value]) for key, value in step["sensors"].items()}
            q, dq, spin = read["q"][:, order], read["dq"][:, order], read["ang_vel"]
            sensors = Sensors(q, dq, 0 * q, read["quat_wxyz"], spin, 0 * spin, read.get("lin_vel"))
            targets = policy.step(sensors, read["command"])[0]
            action = policy.outputs[source.contract.action.output][0]
            assert policy.inputs["obs"][0] == pytest.approx(step["obs"]["obs"], abs=1e-4)
            assert action == pytest.approx(step["action"], abs=1e-4)
            assert targets == pytest.approx(np.array(step["targets"])[order], abs=1e-4)


@pytest.mark.parametrize("name", FILES)
def test_it_walks_at_the_reference_speed(name, data, tmp_path):
    robot, source = open_public(name, tmp_path, data)
    reference = json.loads((data / "policies" / name / "reference.json").read_text())
    runs = reference["low_damping"] + reference["low_damping_strong"]
    loop = ClosedLoop(Simulator(RobotModel(robot), World(), len(runs), threads=1), source)
    loop.command = np.array([run["command"] for run in runs], float)
    windows, _, failures, *_ = walk(loop, 4.5)
    assert not any(failures)
    miss = windows.mean(0)[:, :2] - [(run["vx"], run["vy"]) for run in runs]
    worst = np.linalg.norm(miss, axis=-1).max()
    print(f"{name}: at most {worst:.3f} m/s from the reference")
    assert worst < (0.15 if loop.policy.estimator else 0.1)
