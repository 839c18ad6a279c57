"""Small exports in each trainer's layout, for a Go2."""

import hashlib
import json

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper

from ferris_bridge.importers.settings import set_key
from support.tiny_policies import BREADTH_FIRST, BY_LEG, write_network

POSE = {".*_hip_joint": 0.1, ".*_thigh_joint": 0.8, ".*_calf_joint": -1.5}
RANGES = {"lin_vel_x": [-1, 2], "lin_vel_y": [-1, 1], "ang_vel_z": [-1, 1]}
STOCK = "isaaclab.envs.mdp.observations:"


def dump(path, data, changes=None):
    """`changes` are by dotted key."""
    data = json.loads(json.dumps(data))
    for key, value in (changes or {}).items():
        set_key(data, key, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(data, sort_keys=False))
    return path


def isaac_run(folder, changes=None, size=18):
    motor = {"joint_names_expr": [".*"], "stiffness": 25.0, "damping": 0.5}
    terms = {
        "spin": {"func": f"{STOCK}base_ang_vel", "scale": 0.2},
        "go": {"func": f"{STOCK}generated_commands", "params": {"command_name": "twist"}},
        "q": {"func": f"{STOCK}joint_pos_rel"},
    }
    action = {"class_type": "isaaclab.envs.mdp:JointPositionAction", "joint_names": [".*"]}
    env = {
        "sim": {"dt": 0.005},
        "decimation": 4,
        "scene": {"robot": {"init_state": {"joint_pos": POSE}, "actuators": {"legs": motor}}},
        "observations": {"policy": terms},
        "actions": {"legs": action | {"scale": 0.25}},
        "commands": {"twist": {"ranges": RANGES}},
    }
    dump(folder / "params/env.yaml", env, changes)
    write_network(folder / "exported/policy.onnx", {"obs": size})
    return folder


def deploy_file(folder, changes=None):
    """It agrees with `isaac_run`."""
    pose = [0.1] * 4 + [0.8] * 4 + [-1.5] * 4
    terms = {"base_ang_vel": {"scale": [0.2] * 3, "clip": [-100, 100]}}
    terms |= {name: {"scale": None} for name in ("velocity_commands", "joint_pos_rel")}
    content = {
        "joint_ids_map": [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8],
        "step_dt": 0.02,
        "stiffness": [25] * 12,
        "damping": [0.5] * 12,
        "default_joint_pos": pose,
        "commands": {"base_velocity": {"ranges": RANGES}},
        "actions": {"JointPositionAction": {"scale": [0.25] * 12, "offset": pose}},
        "observations": terms,
    }
    return dump(folder / "params/deploy.yaml", content, changes)


def mjlab_network(folder, size=18, **changes):
    metadata = {
        "joint_names": ",".join(BY_LEG),
        "joint_stiffness": ",".join(["15.895"] * 12),
        "joint_damping": ",".join(["1.012"] * 12),
        "default_joint_pos": ",".join(["0.100,0.800,-1.500"] * 4),
        "action_scale": "0.25",
        "observation_names": "base_ang_vel,command,joint_pos",
        "observation_terms_scale": "0.200,2.000;2.000;0.250,1.000",
        "observation_terms_clip": "-inf;inf,-inf;inf,-5.000;5.000",
        "observation_terms_history_length": "0.000,0.000,0.000",
        "observation_terms_flatten_history_dim": "1.000,1.000,1.000",
    }
    write_network(folder / "policy.onnx", {"obs": size}, metadata=metadata | changes)
    return folder


def mjlab_env(folder, changes=None):
    """It agrees with `mjlab_network`."""
    plain = {"noise": None, "clip": None, "scale": None, "delay_min_lag": 0, "history_length": 0}
    given = {
        "base_ang_vel": ("builtin_sensor", {"sensor_name": "robot/imu_ang_vel"}, {"scale": 0.2}),
        "command": ("generated_commands", {"command_name": "twist"}, {"scale": [2, 2, 0.25]}),
        "joint_pos": ("joint_pos_rel", {"biased": True}, {"clip": [-5, 5]}),
    }
    terms = {
        name: {"func": f"mjlab.envs.mdp.observations.{function}", "params": params} | plain | own
        for name, (function, params, own) in given.items()
    }
    motor = {"target_names_expr": [".*"], "stiffness": 15.89524, "damping": 1.01192, "armature": 0}
    robot = {"init_state": {"joint_pos": POSE}, "articulation": {"actuators": [motor]}}
    action = {"entity_name": "robot", "clip": None, "transmission_type": ["joint"]}
    action |= {"actuator_names": [".*"], "scale": 0.25, "offset": 0.0}
    env = {
        "decimation": 4,
        "scene": {"entities": {"robot": robot}},
        "observations": {"actor": {"terms": terms, "concatenate_dim": -1, "history_length": None}},
        "actions": {"joint_pos": action | {"preserve_order": False, "use_default_offset": True}},
        "sim": {"mujoco": {"timestep": 0.005}},
        "commands": {"twist": {"ranges": RANGES}},
    }
    path = dump(folder / "params/env.yaml", env, changes)
    path.write_text(path.read_text().replace("func: mjlab.", "func: !!python/name:mjlab."))
    return path


def rl_sar_config(folder, top="go2/mine", size=15, **changes):
    content = {
        "model_name": "policy.onnx",
        "observations": ["commands", "dof_pos"],
        "clip_obs": 100,
        "rl_kp": list(range(20, 32)),
        "rl_kd": [0.5] * 12,
        "action_scale": 0.25,
        "commands_scale": [1, 1, 1],
        "dof_pos_scale": 1,
        "dt": 0.005,
        "decimation": 4,
        "default_dof_pos": [0.1, 0.8, -1.5] * 4,
    }
    content = {key: value for key, value in (content | changes).items() if value is not None}
    dump(folder / "config.yaml", {top: content} if top else content)
    write_network(folder / "policy.onnx", {"obs": size})
    return folder


def _model(path, nodes, inputs, outputs, constants):
    def tensor(port):
        kind = TensorProto.INT64 if port["dtype"] == "int64" else TensorProto.FLOAT
        return helper.make_tensor_value_info(port["name"], kind, port["shape"])

    graph = helper.make_graph(
        [helper.make_node(op, ins.split(), [out], **more) for op, ins, out, more in nodes],
        path.stem,
        [tensor(port) for port in inputs],
        [tensor(port) for port in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    parameters = {"model_path": path.name, "sha256sum": digest, "backend": "onnx"}
    return {"inputs": inputs, "outputs": outputs, "parameters": parameters}


def leapp_bundle(folder, changes=None):
    """Two models. Each target is the joint's position + the quaternion's x + a count from 7."""

    def port(name, size, kind=None, names=None, connection=None):
        labels = {"kind": kind, "element_names": [names], "isaaclab_connection": connection}
        plain = {"name": name, "dtype": "float32", "shape": [1, size], "type": "tensor"}
        return plain | (labels if kind else {})

    def count(name):
        return {"name": name, "dtype": "int64", "shape": [1], "type": "tensor"}

    folder.mkdir(parents=True, exist_ok=True)
    pick_x = np.zeros((4, 12), np.float32)
    pick_x[0] = 1
    rotation = "state/body/rotation", ["qx", "qy", "qz", "qw"], "state:robot:root_quat_w"
    actor = _model(
        folder / "actor.onnx",
        [
            ("MatMul", "quat pick_x", "x", {}),
            ("Cast", "n_in", "n", {"to": TensorProto.FLOAT}),
            ("Sum", "q x n", "raw", {}),
            ("Add", "n_in one", "n_out", {}),
        ],
        [
            port("q", 12, "state/joint/position", BREADTH_FIRST, "state:robot:joint_pos"),
            port("quat", 4, *rotation),
            count("n_in"),
        ],
        [port("raw", 12), count("n_out")],
        {"pick_x": pick_x, "one": np.ones(1, np.int64)},
    )
    write = "write:robot:set_joint_position_target_index"
    post = _model(
        folder / "post.onnx",
        [("Identity", a, b, {}) for a, b in (("raw", "target"), ("p", "kp"), ("d", "kd"))],
        [port("raw", 12)],
        [
            port("target", 12, "target/joint/position", BREADTH_FIRST, write),
            port("kp", 12, "kp", BY_LEG),
            port("kd", 12, "kd", BY_LEG),
        ],
        {"p": np.arange(20, 32, dtype="f4")[None], "d": np.full((1, 12), 0.5, "f4")},
    )
    header = json.dumps({"actor/n_in": {"dtype": "I64", "shape": [1], "data_offsets": [0, 8]}})
    content = len(header).to_bytes(8, "little") + header.encode() + (7).to_bytes(8, "little")
    (folder / "initial.safetensors").write_bytes(content)
    pipeline = {
        "configs": {"frequency": 50.0},
        "data_flow": {"actor/raw": ["post/raw"]},
        "feedback_flow": {"actor/n_out": ["actor/n_in"]},
        "initial_values": "initial.safetensors",
        "inputs": {"actor": ["q", "quat"]},
        "outputs": {"post": ["target", "kp", "kd"]},
    }
    bundle = {"models": {"actor": actor, "post": post}, "pipeline": pipeline}
    return dump(folder / "task.yaml", bundle | {"system information": {"os": "Linux"}}, changes)
