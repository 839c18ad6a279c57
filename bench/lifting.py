"""Robots walk over the default ranges, are pushed, and are then picked up.

    FERRIS_TEST_DATA=FOLDER python bench/lifting.py

Without the test data only the shipped students walk. The check's constants were chosen on seed 1.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from ferris_bridge.core import Code, Robot, load_robot, load_world
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.hands import Hands
from support.public_policies import FILES, open_public

_SAMPLE_S, _COMMAND_S, _COMMANDS, _HELD_S = 0.02, 2.0, 6, 3.0


def trial(robot: Robot, source: PolicySource, count: int, seed: int) -> str:
    model, rng = RobotModel(robot), np.random.default_rng(seed)
    world = load_world("ranges", model.parts)
    loop = ClosedLoop(Simulator(model, world, count, seed, threads=1, timestep=0.002), source)
    physics, shield, ranges = loop.simulator.physics, loop.shield, source.contract.commands
    low, high = np.array([ranges.vx, ranges.vy, ranges.wz]).T
    loop.start_walking()
    walked_s, fallen = 0.0, np.zeros(count, bool)
    for index in range(_COMMANDS):
        loop.command = rng.uniform(low, high, (count, 3)) * (rng.random((count, 1)) > 0.2)
        if index % 2:
            physics.push(np.arange(count), rng.uniform(-0.8, 0.8, (count, 3)))
        for _ in range(round(_COMMAND_S / _SAMPLE_S)):
            loop.run(_SAMPLE_S)
            walking = shield.modes.uses_policy()
            fallen |= walking & physics.trunk_touches()
            walked_s += _SAMPLE_S * (walking & ~fallen).sum()
    tripped = np.array([bool(f and f.code is Code.LIFTED) for f in shield.faults])
    held = np.array([fault is None for fault in shield.faults]) & ~fallen
    hands, in_air_s = Hands(loop, rng.uniform(0.4, 3.0, count), rng), np.zeros(count)
    for _ in range(round(_HELD_S / _SAMPLE_S)):
        hands.run(_SAMPLE_S)
        in_air_s += _SAMPLE_S * (~loop.allowed.damp & ~physics.foot_forces().any(-1))
    return (
        f"walked {walked_s:.0f} s with {(tripped & ~fallen).sum()} false trips "
        f"({(tripped & fallen).sum()} after a fall); damped {loop.allowed.damp[held].sum()} of "
        f"{held.sum()}, after {np.median(in_air_s[held]):.2f} s in the air, "
        f"at most {in_air_s[held].max():.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=64)
    parser.add_argument("--seed", type=int, default=2)
    options, data = parser.parse_args(), os.environ.get("FERRIS_TEST_DATA", "")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("ferris", "go2", *(FILES if data else ())):
            if name in FILES:
                robot, source = open_public(name, Path(folder), Path(data))
            else:
                source = open_policy(None, robot := load_robot(name))
            print(f"{name}: {trial(robot, source, options.robots, options.seed)}", flush=True)
