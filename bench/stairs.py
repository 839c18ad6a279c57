"""How high the public policies with a height scan climb, through the simulated camera and the map.

FERRIS_TEST_DATA=... python bench/stairs.py --episodes 10
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np

from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.world import parse_world
from ferris_bridge.sim.evaluate import STAIRS_COMMAND, Climb
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.seeing_policies import SCANNING, open_scanning

SECONDS, SAMPLE_S = 15.0, 0.01


def climbs(
    model: RobotModel, source: PolicySource, rise_m: float, count: int, seed: int, cameras: bool
) -> int:
    """As `ferris eval --duration 15` counts them, but it stops once all are decided."""
    world = parse_world({"terrain": {"kind": "stairs", "height_m": rise_m}}, model.parts)
    loop = ClosedLoop(Simulator(model, world, count, seed, threads=1), source, cameras=cameras)
    loop.command[:] = STAIRS_COMMAND
    loop.start_walking()
    climb = Climb(loop)
    for _ in range(round(SECONDS / SAMPLE_S)):
        loop.run(SAMPLE_S)
        climb.update()
        if (climb.climbed | (loop.shield.modes.mode != Mode.WALK)).all():
            break
    return int(np.count_nonzero(climb.climbed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=10)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--rises", type=float, nargs="+", default=[0.12, 0.14, 0.16, 0.18])
    parser.add_argument("--policy", choices=SCANNING, action="append")
    parser.add_argument("--no-overshoot", action="store_true", help="clip targets to the range")
    options, data = parser.parse_args(), Path(os.environ["FERRIS_TEST_DATA"])
    print("policy, rise in m, climbs with the map, with a flat scan, the reference's of 5")
    for name in options.policy or SCANNING:
        with tempfile.TemporaryDirectory() as folder:
            robot, source = open_scanning(name, Path(folder), data)
            if options.no_overshoot:
                contract = source.contract.model_copy(update={"overshoot_rad": 0.0})
                source = PolicySource(contract, source.network, source.origin, source.legs)
            runs = json.loads((data / "policies" / name / "reference.json").read_text())["stairs"]
            reference = {run["rise"]: run["climbed"] for run in runs if "fault" not in run}
            for rise_m in options.rises:
                trial = RobotModel(robot), source, rise_m, options.episodes, options.seed
                counts = climbs(*trial, True), climbs(*trial, False), reference.get(rise_m)
                print(name, rise_m, *counts, flush=True)


if __name__ == "__main__":
    main()
