"""What tests and benchmarks share. It is not installed."""

import json
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

FERRIS = [sys.executable, "-m", "ferris_bridge"]
# When the backend is lost, these time-outs end within one step, and any of them may come first.
BACKEND_LOST = "no joint_states for|no imu/data for|the backend has not answered the shield"
PATIENT = {"timeout_s": 2.0, "command_timeout_s": 2.0}
"""For live tests that are not about time-outs, since a shared machine stalls now and then."""
OWN_GROUP = {"process_group": 0} if sys.version_info >= (3, 11) else {"start_new_session": True}
"""For `Popen`. Linux shares the CPU evenly among sessions, so a graph in a session of its own would
lose half of it to the tests that run at idle priority."""


def ferris_command(*arguments, timeout=900, **options):
    command = [*FERRIS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def ferris_json(*arguments, status=0, **options):
    result = ferris_command(*arguments, "--json", **options)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def unpack_release(folder, only=None, release=1):
    """The files that a release stored, or `only` one folder of them."""
    with tarfile.open(
        Path(__file__).parents[1] / f"release_{release}" / "stored.tar.xz"
    ) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # not in Debian 12
        wanted = [m for m in archive if only is None or Path(m.name).parts[:1] == (only,)]
        archive.extractall(folder, wanted)
    return folder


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
