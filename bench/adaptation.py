"""Changes a robot at random, adapts from a short walk, and scores in the true world.

FERRIS_TEST_DATA=... python bench/adaptation.py [--seed N] [--cases N] [--known] [POLICY...]

For every Go2 policy the true world is Menagerie's model, and the twin is built on this project's.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.adapt.evaluator import Episodes, Evaluator, draw_commands
from ferris_bridge.adapt.manager import COLLECT_S
from ferris_bridge.adapt.pipeline import adapt
from ferris_bridge.adapt.search import Searcher
from ferris_bridge.adapt.twin import fit_twin
from ferris_bridge.core import World, load_robot
from ferris_bridge.core.policy import PolicySource, TuningLayout
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from ferris_bridge.tasks.stored import policy_task
from support.logged_loop import LoggedLoop
from support.public_policies import open_public
from support.robots import menagerie_go2

POLICIES = (
    *("ferris", "go2", "go2_rlsar_mlp", "go2_unitree_rl_lab_hist"),
    *("go2_mjlab_extdata", "go2_isaaclab_dls_clock"),
)
KINDS = "payload", "weak leg", "weak motors", "delay", "joint friction", "slope", "encoder"
KNOWN = {
    "go2_rlsar_mlp": {"payload_kg": 9, "payload_position_m": [-0.1, 0.05, 0.08]},
    "go2": {"terrain": {"kind": "slope", "angle_deg": 12}},
    "other": {"payload_kg": 6, "motor_strength": {"FL_.*": 0.65}},
}
"""Changes that an earlier method failed on. `other` is for a policy that is given by its path."""
COMMAND_S, EPISODES, SCORED_S = 2.0, (24, 2, 0), (2.0, 3.5)
NOTICEABLE = 1.3


def draw_change(model: RobotModel, rng: np.random.Generator) -> dict[str, Any]:
    """Two or three kinds at once."""
    change: dict[str, Any] = {}
    for kind in sorted(rng.choice(KINDS, rng.integers(2, 4), replace=False), reverse=True):
        if kind == "payload":
            change["payload_kg"] = rng.uniform(0.2, 0.55) * model.mass
            change["payload_position_m"] = [rng.uniform(-0.1, 0.1), rng.uniform(-0.05, 0.05), 0.08]
        elif kind == "weak motors":
            change["motor_strength"] = {".*": rng.uniform(0.65, 0.85)}
        elif kind == "weak leg":
            leg = f"{rng.choice(['FL', 'FR', 'RL', 'RR'])}_.*"
            change.setdefault("motor_strength", {})[leg] = rng.uniform(0.45, 0.7)
        elif kind == "delay":
            change["action_delay_ms"] = int(rng.integers(10, 26))
        elif kind == "joint friction":
            change["joint_friction_nm"] = rng.uniform(0.7, 1.5)
        elif kind == "slope":
            change["terrain"] = {"kind": "slope", "angle_deg": rng.uniform(5, 12)}
        else:
            offset = rng.choice([-1, 1]) * rng.uniform(0.1, 0.2)
            change["encoder_offset_rad"] = {str(rng.choice(model.robot.joints)): offset}
    return json.loads(json.dumps(change), parse_float=lambda text: round(float(text), 2))


def true_errors(truth: Evaluator, tunings: list[np.ndarray], seed: int) -> list[float]:
    """At 1 kHz. A fall counts as an error of 1."""
    contract = truth.source.contract
    episodes = Episodes.draw(contract, np.random.default_rng([seed, 1]), EPISODES, SCORED_S)
    rows = np.array([TuningLayout(contract, truth.model.robot).padded(t) for t in tunings])
    return replace(truth, engine=Simulator).run(rows, episodes).errors().mean(-1).round(4).tolist()


def opened(name: str, scratch: Path) -> tuple[RobotModel, RobotModel, PolicySource]:
    """The project's model, the true one, and the policy."""
    model, data = RobotModel(load_robot("go2")), Path(os.environ["FERRIS_TEST_DATA"])
    if name == "ferris":
        model = RobotModel(load_robot(name))
        return model, model, open_policy(None, model.robot)
    real = RobotModel(load_robot(menagerie_go2(scratch, data, nominal={"joint_damping": 0.1})))
    if name in POLICIES[2:]:
        return model, real, open_public(name, scratch, data, model.robot)[1]
    return model, real, open_policy(None if name == "go2" else name, model.robot)


def cases(name: str, scratch: Path, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    model, real, source = opened(name, scratch)
    place = POLICIES.index(name) if name in POLICIES else len(POLICIES)
    seed, layout = options.seed, TuningLayout(source.contract, model.robot)
    drawing, rng = np.random.default_rng([seed, place]).spawn(2)
    truth = Evaluator(real, source, World(), options.threads)
    tunings = [
        layout.stored(),
        Searcher(truth, policy_task(source, real), rng).best(1.0, False, lambda share: None),
    ]
    healthy = dict(
        zip(("healthy", "healthy_tuned"), true_errors(truth, tunings, seed), strict=True)
    )
    if healthy["healthy_tuned"] > healthy["healthy"]:  # then the policy is best as it is
        healthy["healthy_tuned"], tunings = healthy["healthy"], [layout.stored()] * 2
    changes = [draw_change(model, drawing) for _ in range(options.cases)]
    for change in [KNOWN.get(name, KNOWN["other"])] if options.known else changes:
        world = parse_world(change, real.parts)
        row, adapted = {"policy": Path(name).name, "change": change, **healthy}, []
        loop = LoggedLoop(Simulator(real, world, seed=seed), source)
        loop.start_walking(rng.uniform(-np.pi, np.pi, (1, 1)))
        for command in draw_commands(source.contract, rng, round(COLLECT_S / COMMAND_S)):
            loop.command = command[None]
            loop.run(COMMAND_S)
        if fault := loop.shield.faults[0]:
            row |= {"stopped": str(fault), "accepted": False}
        else:
            began, twin = time.process_time(), fit_twin(model, loop.log())
            result = adapt(model, source, twin, seed=seed, threads=options.threads)
            row |= {"said": result.change, "accepted": result.accepted}
            row |= {"attempts": result.attempts or twin.rejection}
            row |= {"cpu_s": round(time.process_time() - began)}
            if result.accepted and result.candidate:
                adapted = [TuningLayout(result.candidate.contract, model.robot).stored()]
        errors = true_errors(replace(truth, world=world), tunings + adapted, seed)
        errors += errors[:1]  # without an adaptation the policy stays
        row |= dict(zip(("changed", "changed_tuned", "adapted"), errors, strict=False))
        print(json.dumps(row), flush=True)
        yield row


def summary(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Over the cases in which the change raised the error by 30 % or more."""

    def won_back(lost_from: str, lost_to: str) -> dict[str, Any]:
        hurt = [row for row in rows if row[lost_to] >= NOTICEABLE * row[lost_from]]
        won = [(r[lost_to] - r["adapted"]) / (r[lost_to] - r[lost_from]) for r in hurt]
        return {
            "cases": len(hurt),
            "stopped_while_collecting": sum("stopped" in row for row in hurt),
            "accepted": sum(row["accepted"] for row in hurt),
            "median": round(float(np.median(won)), 2) if won else None,
        }

    return {
        "of_the_policy_s_loss": won_back("healthy", "changed"),
        "of_the_tuned_policy_s_loss": won_back("healthy_tuned", "changed_tuned"),
        "towards_the_tuned_healthy_robot": won_back("healthy_tuned", "changed"),
        "accepted": sum(row["accepted"] for row in rows),
        "accepted_and_worse": sum(r["accepted"] and r["adapted"] > r["changed"] for r in rows),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "policies", nargs="*", default=POLICIES, help="names, or a Go2 policy's path"
    )
    parser.add_argument("--cases", type=int, default=5, help="for each policy")
    parser.add_argument("--known", action="store_true", help="the policy's change in KNOWN instead")
    parser.add_argument("--seed", type=int, default=3, help="0 to 2 were seen while tuning")
    parser.add_argument("--threads", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in options.policies for row in cases(name, Path(scratch), options)]
    print(json.dumps(summary(rows)))


if __name__ == "__main__":
    main()
