"""python survey.py FOLDER: what this release reads from the files that 0.1 stored."""

import json
import sys
from pathlib import Path

from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import load_world
from ferris_bridge.monitor.baseline import read_baseline
from ferris_bridge.sim.model import RobotModel
from support.surveying import first_targets, log_of, plain


def survey(folder):
    robots = {path.stem: load_robot(path) for path in sorted(folder.glob("config/robots/*.yaml"))}
    ferris = robots["ferris"]
    worlds = [*sorted(folder.glob("config/worlds/*.yaml")), folder / "adaptation/twin.yaml"]
    baselines = "baseline.yaml", "models/ferris/baseline.yaml"
    return {
        "robots": plain(robots),
        "worlds": {path.stem: plain(load_world(path, RobotModel(ferris).parts)) for path in worlds},
        "policies": {n: first_targets(folder / n, ferris) for n in ("models/ferris", "adaptation")},
        "baselines": {name: plain(read_baseline(folder / name)) for name in baselines},
        "bags": {name: log_of(folder / name) for name in ("healthy", "fall")},
    }


if __name__ == "__main__":
    print(json.dumps(survey(Path(sys.argv[1]))))
