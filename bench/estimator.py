"""The state estimator's RMS velocity error, against the simulator's truth.

    FERRIS_TEST_DATA=... python bench/estimator.py [--tuning]

Its constants were chosen on the runs of --tuning, which share no policy or seed with the others.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from ferris_bridge.core.estimator import StateEstimator
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy, robot_legs
from ferris_bridge.sim.evaluate import COMMAND_LIMITS
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.public_policies import FILES, open_public

TUNING = ("go2_rlsar_mlp", "go2_mjlab_extdata")
TERRAINS = {"flat": {"kind": "flat"}, "rough": {"kind": "rough", "height_m": 0.05}}
ROBOTS, SECONDS, PERIOD_S = 12, 5.0, 0.02


def rms_error(model: RobotModel, source: object, terrain: dict, seed: int) -> tuple[float, float]:
    """The length of the 3D error while the robots walk, and the CPU seconds of one update."""
    world = parse_world({"terrain": terrain}, model.parts)
    simulator = Simulator(model, world, ROBOTS, seed, threads=1)
    loop, estimator = ClosedLoop(simulator, source), StateEstimator(robot_legs(model.robot), ROBOTS)
    loop.command = np.random.default_rng(seed).uniform(-1, 1, (ROBOTS, 3)) * COMMAND_LIMITS
    loop.start_walking()
    squares, spent, steps = [], 0.0, round(SECONDS / PERIOD_S)
    for _ in range(steps):
        loop.run(PERIOD_S)
        spent -= time.process_time()
        estimate = estimator.update(simulator.sensors, PERIOD_S)
        spent += time.process_time()
        error = estimate - simulator.physics.linear_velocity()
        squares += list((error**2).sum(-1)[[not fault for fault in loop.shield.faults]])
    return float(np.sqrt(np.mean(squares))), spent / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    tuning, data = parser.parse_args().tuning, Path(os.environ["FERRIS_TEST_DATA"])
    with tempfile.TemporaryDirectory() as scratch:
        for name in [n for n in [*FILES, "ferris"] if (n in TUNING) == tuning]:
            robot = load_robot("ferris" if name == "ferris" else "go2")
            if name == "ferris":
                source = open_policy(None, robot)
            else:
                robot, source = open_public(name, Path(scratch), data, robot)
            for label, terrain in TERRAINS.items():
                error, cpu_s = rms_error(RobotModel(robot), source, terrain, 0 if tuning else 7)
                print(f"{name:26} {label:6} {error:.3f} m/s  {cpu_s * 1e6:.0f} µs an update")


if __name__ == "__main__":
    main()
