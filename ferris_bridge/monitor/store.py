"""Where baselines are kept, and how they are made."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

import onnx

from ferris_bridge.core.contract import contract_data
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import Robot
from ferris_bridge.monitor.baseline import FORMAT, Baseline, fit, read_baseline
from ferris_bridge.monitor.monitor import gauge_for
from ferris_bridge.monitor.simulated import healthy_walk
from ferris_bridge.sim.model import RobotModel

BASELINE_FILE = "baseline.yaml"
FOLDER_VARIABLE = "FERRIS_BASELINES"


class Store:
    """The baselines of one robot with one policy."""

    def __init__(self, robot: Robot, source: PolicySource) -> None:
        self._robot, self._source = robot, source
        contract = contract_data(source.contract)
        contract.pop("tolerated_delay_ms", None)  # `ferris check --write` may add it later
        model = RobotModel(robot)
        # Numbers, not files, so that a comment or a new look keeps a measured baseline in use.
        build = model.model.body_mass, model.model.body_pos, robot.limits.torque
        numbers = [(values.round(4) + 0.0).tolist() for values in build]
        facts = FORMAT, contract, robot.joints, robot.feet, robot.nominal, numbers
        digest = hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode())
        # As one file, which is how a bag and `ferris import` store a network.
        digest.update(onnx.load(source.network).SerializeToString())
        self.key = digest.hexdigest()[:24]
        home = Path(os.environ.get("ROS_HOME") or "~/.ros") / "ferris_baselines"
        name = f"{self.key}.yaml"
        self.measured = Path(os.environ.get(FOLDER_VARIABLE) or home).expanduser() / name
        self.shipped = source.network.with_name(BASELINE_FILE)
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.cached = cache / "ferris_bridge" / "baselines" / name
        self.problem: str | None = None
        """Why a file was passed over."""

    def find(self, measured: bool = True) -> Baseline | None:
        """The real robot's, or else the one in the policy's folder, or else the cache's."""
        for path in (self.measured, self.shipped, self.cached)[not measured :]:
            try:
                if os.path.isfile(path) and (found := read_baseline(path)).key == self.key:
                    return found
            except InputError as error:
                self.problem = self.problem or str(error)
        return None

    def simulate(self, advance: Callable[[float], None] = lambda share: None) -> Baseline:
        gauge = gauge_for(self._robot, self._source)
        walk = healthy_walk(RobotModel(self._robot), self._source, advance)
        blocks, still_walking = gauge.update(walk), float(walk.walking[:, -1].mean())
        return fit(blocks, gauge.signs, self.key, "simulation", success_rate=still_walking)
