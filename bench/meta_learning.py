"""Whether a meta-learned start makes the gradient search quicker: python bench/meta_learning.py

Reptile (Nichol et al., 2018) learns a tuning, its residual network included, from which a few steps
do well in any changed world. It is compared with the plain student in other worlds, all outside the
student's training ranges. The searches are told the true world, and MuJoCo scores them.
"""

import argparse
import json

import numpy as np

from ferris_bridge.adapt.descent import Descent
from ferris_bridge.adapt.evaluator import Episodes, Evaluator
from ferris_bridge.core import World, load_robot
from ferris_bridge.core.policy import PolicySource, TuningLayout
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.tasks.stored import policy_task
from ferris_bridge.tasks.task import Task

INNER_STEPS, OUTER_RATE = 24, 0.4
SCORED_STEPS = np.array([0, 8, 14, 22, 36, 60])
EPISODES, SCORED_S = (12, 0, 0), (1.0, 2.0)
SHARES = 0.5, 0.8
"""The errors to reach: so much of what the plain student gains in all its steps."""


def outside_the_ranges(model: RobotModel, rng: np.random.Generator) -> World:
    """Two of four changes, each beyond config/worlds/ranges.yaml."""
    place = [rng.uniform(-0.1, 0.1), rng.uniform(-0.05, 0.05), 0.08]
    leg = f"{rng.choice(['FL', 'FR', 'RL', 'RR'])}_.*"
    changes = [
        {"payload_kg": rng.uniform(4, 8), "payload_position_m": place},
        {"motor_strength": {leg: rng.uniform(0.4, 0.6)}},
        {"joint_friction_nm": rng.uniform(0.8, 1.6)},
        {"terrain": {"kind": "slope", "angle_deg": rng.uniform(6, 12)}},
    ]
    first, second = rng.choice(len(changes), 2, replace=False)
    return parse_world(changes[first] | changes[second], model.parts)


def reptile(task: Task, source: PolicySource, worlds: int, rng: np.random.Generator) -> np.ndarray:
    model = task.model
    start = TuningLayout(source.contract, model.robot).stored()
    for done in range(worlds):
        search = Descent(task, source, outside_the_ranges(model, rng), start, rng)
        start = search.tuning.copy()  # the first one draws the hidden layer
        for step in range(INNER_STEPS):
            search.step(min(2 - 2 * step / INNER_STEPS, 1.0))
        start += OUTER_RATE * (1 - done / worlds) * (search.tuning - start)
    return start


def curves(
    task: Task, source: PolicySource, starts: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """For each start, the error in a new world after each of `SCORED_STEPS`."""
    model = task.model
    world, seed, tunings = outside_the_ranges(model, rng), rng.integers(1 << 62), []
    for start in starts:
        search = Descent(task, source, world, start, np.random.default_rng(seed))
        for step in range(SCORED_STEPS[-1] + 1):
            tunings += [search.tuning.copy()] * (step in SCORED_STEPS)
            search.step(1.0 - 0.7 * step / SCORED_STEPS[-1])
    episodes = Episodes.draw(source.contract, rng, EPISODES, SCORED_S)
    errors = Evaluator(model, source, world, 1).run(np.array(tunings), episodes).errors()
    return errors.mean(-1).reshape(len(starts), -1)


def steps_to(error: float, curve: np.ndarray) -> float:
    """Between the scored steps by a straight line. Infinite if it is never reached."""
    best = np.minimum.accumulate(curve)
    return float(np.interp(-error, -best, SCORED_STEPS, right=np.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", default="go2")
    parser.add_argument("--training-worlds", type=int, default=80)
    parser.add_argument("--worlds", type=int, default=20)
    options = parser.parse_args()
    model = RobotModel(load_robot(options.robot))
    source, (training, scoring) = open_policy(None, model.robot), np.random.default_rng(1).spawn(2)
    plain = TuningLayout(source.contract, model.robot).stored()
    task = policy_task(source, model)
    starts = [plain, reptile(task, source, options.training_worlds, training)]
    found = np.array([curves(task, source, starts, scoring) for _ in range(options.worlds)])
    result = {"steps": SCORED_STEPS.tolist()}
    result |= dict(zip(("plain", "meta"), np.median(found, 0).round(4).tolist(), strict=True))
    for share in SHARES:
        goals = found[:, 0, 0] - share * (found[:, 0, 0] - found[:, 0].min(-1))
        steps = np.array(
            [[steps_to(g, c) for c in both] for g, both in zip(goals, found, strict=True)]
        )
        result[f"steps_to_{share:.0%}"] = np.median(steps, 0).round(1).tolist()
        result[f"ratio_at_{share:.0%}"] = np.median(steps[:, 1] / steps[:, 0]).round(2)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
