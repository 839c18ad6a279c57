"""No key of an export is dropped silently: change each in turn, and add one to each mapping."""

import re
from copy import deepcopy
from dataclasses import replace
from functools import cache

import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.network import Network
from ferris_bridge.importers import open_policy
from ferris_bridge.importers.drafting import export
from ferris_bridge.importers.files.tree import read_export
from support.public_policies import export_of
from support.robots import upstream_files
from support.tiny_exports import dump, leapp_bundle, mjlab_env, mjlab_network, rl_sar_config
from support.tiny_policies import BY_LEG, write_network

MANAGER_ENV = {
    "what training rewarded, randomised and logged": (
        r"^(rewards|terminations|events|curriculum|metrics|recorders|seed|episode_length_s"
        r"|is_finite_horizon|auto_reset|scale_rewards_by_dt|compute_final_obs|log_dir"
        r"|export_io_descriptors)\b|\.(noise|enable_corruption|nan_\w+|biased)\b"
        r"|\.delay_(?!min_lag)"
    ),
    "display": r"^(viewer|xr|\w*(render|teleop|texture|window|video))|debug|visualizer|\.viz\b",
    "the simulator's physics": r"^sim\b(?!\.dt$|\.mujoco\.timestep$)",
    "the scene, but for the robot": r"^scene\b(?!\.(entities\.)?robot\b)",
    "the robot's model and limits, which the robot file gives": (
        r"robot\.(?!init_state|actuators|articulation|joint_|planted)"
        r"|init_state\.(pos|rot|lin_vel|ang_vel)|soft_joint_pos"
        r"|actuators\.[\w-]+\.\w*(effort|velocity|armature|friction|viscous|delay|transmission)"
    ),
    "the critic's observations": r"^observations\b(?!\.(policy|actor)\b)",
    "how commands were drawn from their ranges": (
        r"^commands$|^commands\.planted|^commands\.\w+\.(?!ranges|planted)|ranges\.heading"
    ),
    "one frame is flat either way": r"flatten_history_dim$",
}
AGENT = {
    "how it learnt, and what is inside the network": (
        r"^(seed|device|num_steps_per_env|max_iterations|algorithm|policy|actor|critic|class_name"
        r"|init_at_random_ep_len|check_for_nan|torch_compile_mode)\b|^obs_groups\.(critic|planted)"
    ),
    "logging": r"^(save_interval|\w+_name|logger|\w+_project|wandb_\w+|resume|(up)?load_\w+)$",
}
DESCRIPTORS = {
    "labels for people": r"\.(name|\w+_type|dtype|shape|description|units|axes)$",
    "the robot's model": r"default_joint_(armature|friction|pos_limits)",
    "other bodies, and the critic's observations": r"^(articulations|observations)\.planted",
    "gains of an explicit actuator, which are asked for": r"default_joint_(stiffness|damping)",
    "one frame is flat either way": r"flatten_history_dim$",
}
DEPLOY = {
    "training turned it into a yaw rate": r"ranges\.heading",
    "the runtime knows one command": r"command_name$|^commands\.planted",
}
METADATA = {
    "where the run was logged": "run_path",
    "the command is told by the term": "command_names",
    "one frame is flat either way": "flatten_history_dim",
}
RL_SAR = {
    "standing up and torque limits come from the robot file": r"fixed_k[pd]|torque_limits",
    "sizes are checked against the network": r"num_observations|num_of_dofs",
    "it has no such term, or no history": r"lin_vel_scale|observations_history_priority",
}
RL_SAR_BASE = RL_SAR | {
    "config.yaml replaces them": r"default_dof_pos|joint_mapping|wheel_indices",
    "joint_names says the same": "joint_controller_names",
}
ROS2_CONTROL = {"other controllers": r"^(?!rl_quadruped_controller\.ros__parameters\.)"}
LEAPP = {
    "the exporting machine": r"^system information|md5sum|opset_version",
    "a model's other checks find a changed graph": r"^models\.planted",
}


def _changed(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 2
    if isinstance(value, str):
        return (
            re.sub(r"\d+", lambda m: str(int(m[0]) + 2), value, count=1)
            if re.match(r"-?\d", value)
            else f"{value}z"
        )
    return [_changed(value[0]), *value[1:]] if value else 2


def edits(node, path=()):
    """Each key's path with another value. A list of plain values counts as one key."""
    if isinstance(node, dict):
        yield (*path, "planted"), "2"
    if isinstance(node, dict) or (isinstance(node, list) and node and isinstance(node[0], dict)):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield from edits(value, (*path, key))
    else:
        yield path, _changed(node)


def silent_keys(monkeypatch, file, robot, harmless, **options):
    """Those whose change alters nothing and is named nowhere. `file` is YAML or ONNX."""
    networks = cache(Network)
    original = dict(networks(file).metadata) if file.suffix == ".onnx" else read_export(file)
    parsed = cache(read_export)
    monkeypatch.setattr(export, "Network", networks)

    def outcome(data):
        if file.suffix == ".onnx":
            networks(file).metadata = data
        monkeypatch.setattr(export, "read_export", lambda p: data if p == file else parsed(p))
        try:
            source = open_policy(options["at"], robot, settings=options.get("settings"))
        except InputError as error:
            return None, [str(error).replace(str(file.parent), "")]
        return source.contract, source.notes

    contract, notes = outcome(original)
    assert contract, notes
    silent, tried = [], 0
    for path, value in edits(original):
        dotted = ".".join(map(str, path))
        if any(re.search(pattern, dotted) for pattern in harmless.values()):
            continue
        data = node = deepcopy(original)
        for key in path[:-1]:
            node = node[key]
        node[path[-1]], tried = value, tried + 1
        changed, said = outcome(data)
        # In a map of patterns or names, the key is the map's.
        key = path[-1] if re.fullmatch(r"\w+", str(path[-1])) else path[-2]
        named = any(re.search(rf"\b{key}\b", text) for text in set(said) - set(notes))
        named |= any(f" {path[0]} (" in text for text in notes)  # noted as unknown already
        if changed in (None, contract) and not named:
            silent.append((dotted, [text for text in said if text not in notes]))
    print(
        f"{file.name}: {tried} of {len(list(edits(original)))} changes are not listed as harmless"
    )
    assert tried > 3
    return silent


def other_robot(go2, joints):
    return replace(go2, name="other", joints=tuple(joints), motor_order=None)


@pytest.mark.parametrize("name", ["go2_unitree_rl_lab_hist", "go2_mjlab_extdata"])
def test_deploy_yaml(name, go2, data, tmp_path, monkeypatch):
    folder = export_of(name, tmp_path, data)
    assert not silent_keys(monkeypatch, next(folder.glob("*.yaml")), go2, DEPLOY, at=folder)


@pytest.mark.parametrize(
    ("file", "harmless"), [("config.yaml", RL_SAR), ("base.yaml", RL_SAR_BASE)]
)
def test_rl_sar(file, harmless, go2, data, tmp_path, monkeypatch):
    folder = export_of("go2_rlsar_mlp", tmp_path, data)
    assert not silent_keys(monkeypatch, folder / file, go2, harmless, at=folder)


def test_quadruped_ros2_control(go2, tmp_path, monkeypatch):
    folder = rl_sar_config(tmp_path / "mine", top=None, dt=None, default_dof_pos=None)
    given = {"model_folder": "mine", "update_rate": 200, "joints": BY_LEG, "stand_pos": [0.5] * 12}
    file = dump(tmp_path / "control.yaml", {"rl_quadruped_controller": {"ros__parameters": given}})
    assert not silent_keys(monkeypatch, folder / "config.yaml", go2, RL_SAR, at=folder)
    assert not silent_keys(monkeypatch, file, go2, ROS2_CONTROL, at=folder)


@pytest.fixture
def humanoid_run(go2, data, tmp_path):
    parts = "hip_pitch hip_roll hip_yaw knee ankle_pitch ankle_roll shoulder_pitch shoulder_roll"
    parts += " shoulder_yaw elbow wrist_roll"
    joints = [f"{side}_{part}_joint" for part in parts.split() for side in ("left", "right")]
    upstream_files(tmp_path, data / "exports/isaaclab_manager_env", "env.yaml")
    upstream_files(tmp_path, data / "policies/go2_isaaclab_dls_clock", "agent.yaml")
    write_network(tmp_path / "policy.onnx", {"obs": 81}, 23)
    return other_robot(go2, [*joints, "waist_yaw_joint"])


def test_isaac_labs_env_yaml(humanoid_run, tmp_path, monkeypatch):
    harmless = MANAGER_ENV | {"one pattern has one order": r"^actions.*preserve_order"}
    options = {"at": tmp_path, "settings": {"joints": "robot"}}
    assert not silent_keys(monkeypatch, tmp_path / "env.yaml", humanoid_run, harmless, **options)


def test_agent_yaml(humanoid_run, tmp_path, monkeypatch):
    options = {"at": tmp_path, "settings": {"joints": "robot"}}
    assert not silent_keys(monkeypatch, tmp_path / "agent.yaml", humanoid_run, AGENT, **options)


def test_io_descriptors(go2, data, tmp_path, monkeypatch):
    name = "anymal_d_IO_descriptors.yaml"
    upstream_files(tmp_path, data / "exports/isaaclab_io_descriptors", name)
    write_network(tmp_path / "policy.onnx", {"obs": 48})
    joints = [f"{leg}_{part}" for part in ("HAA", "HFE", "KFE") for leg in ("LF", "LH", "RF", "RH")]
    options = {"at": tmp_path, "settings": {"kp": 80, "kd": 2}}
    robot = other_robot(go2, joints)
    assert not silent_keys(monkeypatch, tmp_path / name, robot, DESCRIPTORS, **options)


def test_mjlab_metadata(go2, data, tmp_path, monkeypatch):
    old = upstream_files(tmp_path / "old", data / "exports/mjlab_metadata", "policy.onnx")
    answers = {"rate_hz": 50, "scales": 1, "period_s": 0.6}
    assert not silent_keys(
        monkeypatch, old / "policy.onnx", go2, METADATA, at=old, settings=answers
    )
    new, answers = mjlab_network(tmp_path / "new"), {"rate_hz": 50}
    assert not silent_keys(
        monkeypatch, new / "policy.onnx", go2, METADATA, at=new, settings=answers
    )


def test_mjlabs_env_yaml(go2, tmp_path, monkeypatch):
    write_network(tmp_path / "policy.onnx", {"obs": 18})
    options = {"at": tmp_path, "settings": {"joints": "robot"}}
    assert not silent_keys(monkeypatch, mjlab_env(tmp_path), go2, MANAGER_ENV, **options)


def test_leapp(go2, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    file = leapp_bundle(tmp_path / "bundle")
    assert not silent_keys(monkeypatch, file, go2, LEAPP, at=file.parent)
