"""Scores the shipped students in hard worlds, and the Go2's beside three public policies.

FERRIS_TEST_DATA=... python bench/students.py [--policy DIR] [--episodes N] [PART...]
"""

import argparse
import os
import tempfile
from pathlib import Path

from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.sweep import varied
from support.public_policies import open_public
from support.robots import menagerie_go2

SEED = 7
PUBLIC = ("go2_unitree_rl_lab_hist", "go2_rlsar_mlp", "go2_mjlab_extdata")
SIX_WORLDS = {
    "payload_kg": (0, 8),  # the first is the nominal world
    "action_delay_ms": (40,),
    "friction": (0.2,),
    "motor_strength": (0.6,),
    "push_mps": (1.5,),
}
GROUND = {"terrain.height_m": (0.03,), "terrain.angle_deg": (10,), "foot_softness": (0,)}


def main() -> None:
    parts = ["go2", *PUBLIC, "go2_ground", "ferris_ground", "menagerie"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--policy", help="in place of the shipped student")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--threads", type=int, default=0)
    args, data = parser.parse_args(), Path(os.environ["FERRIS_TEST_DATA"])
    options = {"episodes": args.episodes, "threads": args.threads, "seed": args.seed}

    def score(name: str, model: RobotModel, source: PolicySource, worlds: dict) -> None:
        for key, value in ((k, v) for k, values in worlds.items() for v in values):
            summary = evaluate(
                model, source, varied(model, World(), key, value), **options
            ).summary()
            figures = {
                k: summary[k] for k in ("success_rate", "lin_error", "ang_error", "failures")
            }
            print(f"{name:24} {key}={value:<6} {figures}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts:
            robot = load_robot("ferris" if part == "ferris_ground" else "go2")
            source = open_policy(args.policy, robot)
            if part in PUBLIC:
                robot, source = open_public(part, Path(scratch), data, robot)
            worlds = GROUND if part.endswith("_ground") else SIX_WORLDS
            if part == "menagerie":  # with its own passive damping
                robot, worlds = (
                    load_robot(menagerie_go2(Path(scratch), data)),
                    {"joint_damping": (2,)},
                )
            score(part, RobotModel(robot), source, worlds)


if __name__ == "__main__":
    main()
