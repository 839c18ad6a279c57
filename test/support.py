"""Helpers that tests import."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ferris_bridge.core.files import write_yaml
from ferris_bridge.core.robot import load_robot, write_robot

FERRIS = [sys.executable, "-m", "ferris_bridge"]
PATIENT = {"timeout_s": 2.0, "command_timeout_s": 2.0}
"""For live tests that are not about time-outs, since a shared machine stalls now and then."""


def robot_file(folder, name="ferris", **changes):
    """A copy of a shipped robot file with some top-level keys changed."""
    path = folder / f"{name}.yaml"
    write_robot(load_robot(name), path, **changes)
    return path


def menagerie_go2(folder, data, **changes):
    """Menagerie's Go2 as a user's own robot."""
    model = str(data / "robots/go2/go2.xml")
    return robot_file(
        folder, "go2", model=model, urdf=None, feet=["FL", "FR", "RL", "RR"], **changes
    )


def menagerie_go1(folder, data, **changes):
    """Menagerie's Go1, in a robot file as a user would write it."""
    legs = ("FR", "FL", "RR", "RL")
    joints = [f"{leg}_{part}_joint" for leg in legs for part in ("hip", "thigh", "calf")]
    ranges = {
        ".*hip.*": [-0.863, 0.863],
        ".*thigh.*": [-0.686, 4.501],
        ".*calf.*": [-2.818, -0.888],
    }
    robot = {
        "name": "go1",
        "model": str(data / "robots/go1/go1.xml"),
        "joints": joints,
        "feet": list(legs),
        "limits": {
            "position_rad": ranges,
            "torque_nm": {".*": 23.7, ".*calf.*": 35.55},
            "speed_rad_s": {".*": 30.1, ".*calf.*": 20.06},
        },
        "poses": {"rest": [0, 1.3, -2.7] * 4, "stand": [0, 0.8, -1.5] * 4},
        "gains": {"stand": {"kp": 60, "kd": 3}, "walk": {"kp": 35, "kd": 0.8}, "damping": 3},
        "nominal": {"joint_damping": 0.1},
    }
    write_yaml(folder / "go1.yaml", robot | changes)
    return folder / "go1.yaml"


def upstream_files(folder, source, *names):
    """A folder with only the named files of a public policy, so that no answer can be read."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(source / name, folder / name)
    return folder


def ferris_command(*arguments, timeout=300, **options):
    command = [*FERRIS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def ferris_json(*arguments, status=0, **options):
    result = ferris_command(*arguments, "--json", **options)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def write_linear_net(path, weights):
    rows = helper.make_tensor_value_info("rows", onnx.TensorProto.FLOAT, [1, len(weights)])
    torque = helper.make_tensor_value_info("torque", onnx.TensorProto.FLOAT, [1, 1])
    matrix = numpy_helper.from_array(np.array(weights, np.float32)[:, None], "w")
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["rows", "w"], ["torque"])], "net", [rows], [torque], [matrix]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path
    )
    return str(path)


def wait_for(observer, done, command=None, seconds=60):
    deadline = time.monotonic() + seconds
    while not done():
        assert time.monotonic() < deadline, (observer.mode, observer.reports)
        if command:
            observer.send_command(command)
        observer.sleep(0.05)
        observer.poll()
