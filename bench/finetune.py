"""What fine-tuning does for the Go2's student in a world outside its training ranges.

    python bench/finetune.py [--minutes 3] [--episodes 100] [-o FOLDER]

The minutes are CPU time on one thread. Training gets ranges around the true world, as wide as an
identification might leave them; the scores come from `evaluate`, on seeds that it does not use.
"""

import argparse
import tempfile
import time
from pathlib import Path

from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World, load_world, parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.finetune import finetune

# No motor was weaker than 0.5 in training.
TRUE = {"motor_strength": {"FL_.*": 0.35}, "payload_kg": 4}
RANGES = {
    "motor_strength": {".*": {"min": 0.9, "max": 1.1}, "FL_.*": {"min": 0.3, "max": 0.42}},
    "payload_kg": {"min": 3, "max": 5},
    "friction": {"min": 0.6, "max": 1.2},
    "action_delay_ms": {"min": 0, "max": 8},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=3.0)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=41, help="of the scores")
    parser.add_argument("-o", type=Path, help="keeps the policy there, or scores the one that is")
    options, model = parser.parse_args(), RobotModel(load_robot("go2"))
    student = open_policy(None, model.robot)
    worlds = {
        "changed": parse_world(TRUE, model.parts),
        "nominal": World(),
        "default ranges": load_world("ranges", model.parts),
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder, ranges = options.o or Path(scratch, "policy"), parse_world(RANGES, model.parts)
        if not folder.exists():
            timing = {"minutes": options.minutes, "clock": time.process_time}
            finetune(model, student, ranges, folder, **timing)
        card = read_yaml(folder / "card.yaml")
        print(f"{card['steps']['finetune']:,} steps in {card['minutes']} CPU-minutes")
        policies = {"before": student, "after": open_policy(folder, model.robot)}
        for name, world in worlds.items():
            for label, policy in policies.items():
                score = evaluate(
                    model, policy, world, episodes=options.episodes, seed=options.seed, threads=1
                ).summary()
                print(
                    f"{name:15} {label:7} success {score['success_rate']:4.0%}  "
                    f"tracking error {score['tracking_error']}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
