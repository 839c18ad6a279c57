"""What the shield costs a good policy: the same episodes with it and without."""

import argparse
import json

import numpy as np

from ferris_bridge.core.control.shield import Shield
from ferris_bridge.core.metrics import tracking_error
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.episodes import texts
from ferris_bridge.sim.evaluate import COMMAND_LIMITS, walk
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.sabotage import NoShield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="ferris")
    for name in ("--policy", "--preset", "--world"):
        parser.add_argument(name)
    parser.add_argument("--episodes", type=int, default=48)
    parser.add_argument("--duration", type=float, default=6.0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    model, count = RobotModel(load_robot(options.robot)), options.episodes
    source = open_policy(options.policy, model.robot, preset=options.preset)
    world = load_world(options.world, model.parts)
    commands = np.random.default_rng([options.seed, 1]).uniform(-1, 1, (count, 3)) * COMMAND_LIMITS
    errors, failures = [], []
    for shield_class in Shield, NoShield:
        simulator = Simulator(model, world, count, options.seed, threads=1)
        loop = ClosedLoop(simulator, source, shield_class=shield_class)
        loop.command = commands
        walks = walk(loop, options.duration)
        miss = walks.velocity - commands
        errors.append(tracking_error(miss).mean(0))
        failures.append(texts(walks.failures))
    both = [not (a or b) for a, b in zip(*failures, strict=True)]
    shield, bare = np.array(errors)[:, both]
    change = (shield - bare) / bare.mean()
    result = {
        "error_with": round(shield.mean(), 4),
        "error_without": round(bare.mean(), 4),
        "change_percent": round(100 * change.mean(), 2),
        "standard_error_percent": round(100 * change.std(ddof=1) / np.sqrt(len(change)), 2),
        "failures_with": list(filter(None, failures[0])),
        "failures_without": list(filter(None, failures[1])),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
