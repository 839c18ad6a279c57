"""A robot of three joints in two limbs, which is quick to simulate and like no shipped one."""

import numpy as np

from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.robot import load_robot
from ferris_bridge.sim.model import RobotModel

JOINTS = ["shoulder", "elbow", "tail.1"]
_MODEL = """<mujoco><compiler angle="radian"/>
<default><default class="link">
<joint axis="0 1 0" range="-1.5 1.5" armature="0.01" damping="0.1" frictionloss="0.1"/>
<geom type="capsule" size="0.02" fromto="0 0 0 0 0 -0.25" mass="1"/></default></default>
<worldbody><body name="trunk" childclass="link"><geom fromto="-0.3 0 0 0.3 0 0" mass="5"/>
<body name="upper" pos="0.3 0 0"><joint name="shoulder"/><geom/>
<body name="lower" pos="0 0 -0.25"><joint name="elbow"/><geom/></body></body>
<body name="tail" pos="-0.3 0 0"><joint name="tail.1"/><geom/></body>
</body></worldbody></mujoco>"""


def bench_robot(folder):
    (folder / "bench.xml").write_text(_MODEL)
    robot = {
        "name": "bench",
        "model": "bench.xml",
        "joints": JOINTS,
        "limits": {"position_rad": [-1.5, 1.5], "torque_nm": 25, "speed_rad_s": 30},
        "poses": {"rest": [1, -1, 1], "stand": [0.2, -0.3, 0]},
        "gains": {"stand": {"kp": 30, "kd": 1.5}, "damping": 2},
    }
    write_yaml(folder / "bench.yaml", robot)
    return RobotModel(load_robot(folder / "bench.yaml"))


def write_table(path, log, signals, rows=slice(None), scale=1.0):
    """`signals` maps a log's names to the columns' prefixes."""
    time = log.need("position").time[rows]
    columns = [log.need(name).at(time + 1e-6) * scale for name in signals]
    names = [f"{prefix}_{joint}" for prefix in signals.values() for joint in log.joints]
    header = ",".join(["t", *names])
    np.savetxt(path, np.column_stack([time, *columns]), "%.7g", ",", header=header, comments="")
    return path
