"""Small networks and contracts whose every value can be worked out on paper."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.signals import Sensors

LEGS, PARTS = ("FL", "FR", "RL", "RR"), ("hip", "thigh", "calf")
BY_LEG = [f"{leg}_{part}_joint" for leg in LEGS for part in PARTS]
BREADTH_FIRST = [f"{leg}_{part}_joint" for part in PARTS for leg in LEGS]


def write_network(path, inputs, actions=12, metadata=None):
    """Every action is a hundredth of the sum of the inputs, given as {name: size}."""

    def tensor(name, size):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size])

    weights = np.full((sum(inputs.values()), actions), 0.01, np.float32)
    nodes = [
        helper.make_node("Concat", list(inputs), ["all"], axis=1),
        helper.make_node("MatMul", ["all", "weights"], ["actions"]),
    ]
    given = [tensor(name, size) for name, size in inputs.items()]
    graph = helper.make_graph(
        nodes,
        "sum",
        given,
        [tensor("actions", actions)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


def contract(terms=({"term": "command"},), history=None, **changes):
    return {
        "robot": "go2",
        "rate_hz": 50,
        "joints": BY_LEG,
        "default_pose": {".*hip.*": 0, ".*thigh.*": 0.8, ".*calf.*": -1.5},
        "kp": 20,
        "kd": 0.5,
        "commands": {"vx": [-9, 9], "vy": [-9, 9], "wz": [-9, 9]},
        "inputs": {"obs": {"terms": list(terms), "history": history}},
        "action": {"output": "actions", "scale": 0.25},
    } | changes


def write_policy(folder, size=3, **changes):
    write_network(folder / "policy.onnx", {"obs": size})
    write_yaml(folder / "contract.yaml", contract(**changes))
    return folder


def at_rest(robot, count=1, **changes):
    pose, zero = np.tile(robot.stand_pose, (count, 1)), np.zeros((count, 3))
    level = np.tile([1.0, 0, 0, 0], (count, 1))
    sensors = Sensors(pose, 0 * pose, 0 * pose, level, zero, zero + np.array([0, 0, 9.81]))
    for key, value in changes.items():
        setattr(sensors, key, np.tile(np.array(value, float), (count, 1)))
    return sensors
