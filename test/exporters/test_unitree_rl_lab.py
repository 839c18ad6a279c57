"""A converted policy, in a plain loop that does what unitree_rl_lab's deployer does."""

import shutil
from collections import deque

import numpy as np
import onnxruntime
import pytest
import yaml

from ferris_bridge.core import InputError, Sensors, load_robot, rotations
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.policy import Policy
from ferris_bridge.exporters.unitree_rl_lab import convert
from ferris_bridge.importers import open_policy
from support import ferris_json
from support.public_policies import open_public


class Deployer:
    """After deploy/include/isaaclab of unitree_rl_lab e72a072. Arrays are by motor."""

    def __init__(self, folder, state):
        self.file = yaml.safe_load((folder / "params/deploy.yaml").read_text())
        self.session = onnxruntime.InferenceSession(folder / "exported/policy.onnx")
        self.phase = 0.0
        self.action = np.zeros(self.session.get_outputs()[0].shape[1])
        self.buffers = {
            name: deque([self.term(name, state)] * term["history_length"], term["history_length"])
            for name, term in self.file["observations"].items()
        }

    def term(self, name, state):
        file = self.file
        if name == "gait_phase":
            self.phase += file["step_dt"] / file["observations"][name]["params"]["period"]
            return np.sin(2 * np.pi * self.phase), np.cos(2 * np.pi * self.phase)
        ranges = file["commands"]["base_velocity"]["ranges"]
        low, high = np.transpose([ranges[key] for key in ("lin_vel_x", "lin_vel_y", "ang_vel_z")])
        return {
            "base_ang_vel": state["gyro"],
            "projected_gravity": rotations.unrotate(state["quaternion"], np.array([0, 0, -1.0])),
            "velocity_commands": np.clip(state["stick"], low, high),
            "joint_pos_rel": state["q"][file["joint_ids_map"]] - file["default_joint_pos"],
            "joint_vel_rel": state["dq"][file["joint_ids_map"]],
            "last_action": self.action,
        }[name]

    def step(self, state):
        obs = []
        for name, term in self.file["observations"].items():
            self.buffers[name].append(self.term(name, state))
            assert term["clip"] is None
            obs += [np.multiply(frame, term["scale"]) for frame in self.buffers[name]]
        given = np.concatenate(obs, dtype=np.float32).reshape(self.session.get_inputs()[0].shape)
        self.action = self.session.run(["actions"], {"obs": given})[0][0]
        action = self.file["actions"]["JointPositionAction"]
        targets = np.zeros(len(self.action))
        wanted = self.action * action["scale"] + action["offset"]
        targets[self.file["joint_ids_map"]] = np.clip(wanted, *np.transpose(action["clip"]))
        return targets


def assert_same_targets(source, robot, folder):
    convert(source, robot, folder)
    ours = Policy(source, robot)
    imported = Policy(open_policy(folder, robot), robot)
    motors = robot.indices(robot.motor_order)
    rng = np.random.default_rng(0)
    deployer = None
    for step in range(40):
        position = robot.stand_pose + rng.normal(0, 0.1, len(motors))
        velocity = rng.normal(0, 1, len(motors))
        turned = rotations.from_rotation_vector(rng.normal(0, 0.1, 3))
        gyro = rng.normal(0, 0.3, 3)
        stick = np.array([[0.4, -0.9, 0.2], [0.0] * 3, [0.07, 0, 0], [-1, 0.1, 0]][step // 10])
        state = {"q": position[motors], "dq": velocity[motors], "quaternion": turned}
        state |= {"gyro": gyro, "stick": stick}
        deployer = deployer or Deployer(folder, state)
        readings = position, velocity, 0 * position, turned, gyro, 0 * gyro
        seen = Sensors(*(values[None] for values in readings)), stick[None]
        expected = ours.step(*seen)[0]
        assert deployer.step(state) == pytest.approx(expected[motors], abs=1e-4), step
        assert imported.step(*seen)[0] == pytest.approx(expected, abs=1e-4), step
    assert deployer.file["stiffness"] == ours.io.gains.kp[motors].tolist()
    assert deployer.file["damping"] == ours.io.gains.kd[motors].tolist()


@pytest.mark.parametrize("name", ["go2", "g1"])
def test_a_shipped_policy_gives_the_same_targets(name, tmp_path):
    robot = load_robot(name)
    assert_same_targets(open_policy(None, robot), robot, tmp_path / "out")


@pytest.mark.parametrize("name", ["go2_rlsar_mlp", "go2_unitree_rl_lab_hist", "go2_mjlab_extdata"])
def test_an_imported_policy_gives_the_same_targets(name, go2, data, tmp_path):
    assert_same_targets(open_public(name, tmp_path, data, go2)[1], go2, tmp_path / "out")


def test_clips_gains_and_a_history_of_zeros_carry_over(go2, tmp_path):
    folder = shutil.copytree(go2.policy_path, tmp_path / "policy")
    contract = read_yaml(folder / "contract.yaml")
    contract |= {"kp": list(range(20, 32)), "joints": contract["joints"][::-1]}
    contract["action"] |= {"clip": [-0.5, 0.4], "offset": 0.1, "target_clip": [0.0, 0.2]}
    obs = contract["inputs"]["obs"]
    obs["history"] |= {"fill": "zeros", "layout": "by_term", "ages": list(range(0, 20, 2))}
    obs["terms"][0] |= {"clip_before_scale": [-0.2, 0.1], "elements": [2, 0, 1]}
    obs["terms"][4] |= {"clip_after_scale": [-0.1, 0.1]}
    obs["terms"][-1]["params"] |= {"cosine_first": True, "offsets": [0.3], "start_s": 0.1}
    write_yaml(folder / "contract.yaml", contract)
    assert_same_targets(open_policy(folder, go2), go2, tmp_path / "out")


def test_what_the_deployer_lacks_is_named(go2, tmp_path):
    for policy, lacking in ("go2_stairs", "the term height_scan"), ("go2_get_up", "relative"):
        with pytest.raises(InputError, match=f"deployer lacks {lacking}"):
            convert(open_policy(policy, go2), go2, tmp_path / "out")
    assert not any(tmp_path.iterdir())


def test_the_command_takes_the_robot_from_the_contract(tmp_path):
    arguments = "convert", "go2", "--to", "unitree_rl_lab", "-o", "out"
    assert ferris_json(*arguments, cwd=tmp_path)["folder"] == "out"
    assert (tmp_path / "out/exported/policy.onnx").is_file()
    assert "exists already" in ferris_json(*arguments, cwd=tmp_path, status=2)["error"]
