"""python survey.py FOLDER: what this release reads from the files that 0.2 stored."""

import json
import sys
from pathlib import Path

import numpy as np

from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy.camera_policy import CameraPolicy
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.reading import read_log
from ferris_bridge.monitor.baseline import read_baseline
from ferris_bridge.scene.folder import read_solid, read_splats
from ferris_bridge.sim.model import RobotModel
from support.surveying import first_targets, log_of, plain

POLICIES = (
    "adaptation",
    "policies/clip_file",
    "policies/clip_network",
    "policies/every_key",
    "policies/ferris",
    "policies/ferris_get_up",
    "policies/ferris_stairs",
    "policies/g1",
    "policies/imported",
)


def robot_of(policy):
    """The stored robot that a stored policy folder names."""
    root = next(parent for parent in policy.parents if (parent / "robots").is_dir())
    return load_robot(root / "robots" / f"{read_yaml(policy / 'contract.yaml')['robot']}.yaml")


def robot(path):
    return plain(load_robot(path))


def world(path):
    model = RobotModel(load_robot(path.parents[1] / "robots/ferris.yaml"))
    if path.stem == "biped_ranges":
        model = RobotModel(load_robot(path.parents[1] / "robots/g1.yaml"))
    return plain(load_world(path, model.parts))


def policy(path):
    provenance = open_policy(path, robot_of(path)).provenance
    return first_targets(path, robot_of(path)) | {"provenance": plain(provenance)}


def camera_policy(path):
    opened = CameraPolicy(path, load_robot(path.parents[1] / "robots/ferris.yaml"))
    image = np.full((32, 48, 3), 0.4)
    image[12:20, 30:34] = 1.0, 0.1, 0.6
    return {"contract": plain(opened.contract), "command": plain(opened.command(image))}


def baseline(path):
    return plain(read_baseline(path))


def log(path):
    read = read_log(path)
    return log_of(path) | {"fault_data": plain(read.fault_data), "settings": plain(read.settings)}


def scene(path):
    rows = read_splats(path).rows.astype(float)
    return {"count": len(rows), "mean": plain(rows.mean(0)), "solid": plain(read_solid(path))}


READERS = {
    robot: ["robots/*.yaml"],
    world: ["worlds/*.yaml", "identified/*.yaml", "adaptation/twin.yaml"],
    policy: POLICIES,
    camera_policy: ["policies/marker"],
    baseline: ["**/baseline.yaml"],
    log: ["bags/*", "fault"],
    scene: ["scene"],
}


def readers(folder):
    """For each stored file or folder, the function that surveys it."""
    return {
        path.relative_to(folder).as_posix(): reader
        for reader, patterns in READERS.items()
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
    }


if __name__ == "__main__":
    stored = Path(sys.argv[1])
    lines = [
        f'"{name}": {json.dumps(read(stored / name))}' for name, read in readers(stored).items()
    ]
    print("{\n" + ",\n".join(lines) + "\n}")
