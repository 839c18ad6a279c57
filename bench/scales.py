"""Walks the shipped and the public policies at the corners of the live scales' ranges.

    FERRIS_TEST_DATA=... python bench/scales.py [--robot R] [--bounds KP KP KD KD ACTION ACTION]

Each walk has one of `ferris check`'s six commands, in the nominal world.
"""

import argparse
import itertools
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ferris_bridge.check import trial
from ferris_bridge.check.margins import tolerated_delay_ms
from ferris_bridge.core import Robot, load_robot
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.tuning import AS_TRAINED, Scales, scale_bounds, scaled_contract
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from support import humanoid_policies, public_policies

DATA = Path(os.environ.get("FERRIS_TEST_DATA", ""))


def policies(robot: Robot, folder: Path) -> Iterator[tuple[str, PolicySource]]:
    yield "shipped", open_policy(None, robot)
    for name in (*humanoid_policies.FILES, *public_policies.FILES):
        if name.startswith(robot.name) and robot.hoist:
            yield name, humanoid_policies.open_humanoid(name, folder, DATA, robot)
        elif name.startswith(robot.name):
            yield name, public_policies.open_public(name, folder, DATA, robot)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="g1")
    parser.add_argument("--bounds", type=float, nargs=6, help="in place of the robot file's")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    model = RobotModel(load_robot(options.robot))
    bounds = list(scale_bounds(model.robot).values())
    if options.bounds:
        bounds = list(zip(options.bounds[::2], options.bounds[1::2], strict=True))
    corners = dict.fromkeys([AS_TRAINED, *itertools.starmap(Scales, itertools.product(*bounds))])
    with tempfile.TemporaryDirectory() as folder:
        for name, source in policies(model.robot, Path(folder)):
            commands = trial.trial_commands(source.contract)
            falls = {}
            for scales in corners:
                scaled = replace(source, contract=scaled_contract(source.contract, scales))
                walks = trial.walk(model, scaled, commands, seed=options.seed, threads=1)
                if walks.fell.any():
                    falls[tuple(scales)] = int(walks.fell.sum()), next(filter(None, walks.failures))
            count = sum(fell for fell, _ in falls.values())
            print(f"{name}: {count} of {len(corners) * len(commands)} failed", falls or "")
            delay_ms = tolerated_delay_ms(model, source, seed=options.seed, threads=1)
            print(f"  as trained, it tolerates {delay_ms:g} ms of delay")


if __name__ == "__main__":
    main()
