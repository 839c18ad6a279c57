"""How often a sudden stop from a brisk walk ends in a fault, with and without the last steps."""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from support.stopping import lost_policies, sudden_stops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="ferris")
    parser.add_argument("--policy")
    parser.add_argument("--world")
    parser.add_argument("--stops", type=int, default=300)
    parser.add_argument("--seed", type=int, default=20)
    parser.add_argument(
        "--lose-policy", action="store_true", help="count those that tip over without their policy"
    )
    options = parser.parse_args()
    robot = load_robot(options.robot)
    if options.lose_policy:
        model, rng = RobotModel(robot), np.random.default_rng(options.seed)
        world = load_world(options.world, model.parts)
        tilts = lost_policies(model, open_policy(options.policy, robot), world, options.stops, rng)
        print(f"{(tilts > robot.safety.max_tilt_rad).sum()} of {options.stops} tipped over")
        return
    without = replace(robot, safety=robot.safety.model_copy(update={"last_steps_s": 0.0}))
    for subject in without, robot:
        model, rng = RobotModel(subject), np.random.default_rng(options.seed)
        world = load_world(options.world, model.parts)
        faults = sudden_stops(model, open_policy(options.policy, robot), world, options.stops, rng)
        print(
            f"last_steps_s {subject.safety.last_steps_s:g}: {len(faults)} of {options.stops}",
            dict(Counter(fault.split(" by ")[0].split(":")[0] for fault in faults)),
        )


if __name__ == "__main__":
    main()
