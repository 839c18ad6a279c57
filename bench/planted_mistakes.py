"""Counts how often `ferris check` blames a correct policy, and how many planted mistakes it names.

    FERRIS_TEST_DATA=... python bench/planted_mistakes.py correct [--seeds 1 2 3 4 5] [POLICY...]
    FERRIS_TEST_DATA=... python bench/planted_mistakes.py planted [--share 0.5] [POLICY...]

There are no golden samples, so only the walk can tell. A correct policy is blamed if a finding
names a cause. It is checked in the nominal world on each seed, and in each harsh world on one.
A mistake spoils the walk if a robot falls, or the error grows by a quarter of the commands. It is
named if the reported fix is of its kind and gives back the original contract; for a scale, if it
concerns the same term. `--log FILE` keeps the results, and a second run adds only those it lacks.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ferris_bridge.check import normaliser, trial
from ferris_bridge.check.mistakes import Fix
from ferris_bridge.check.preflight import check_policy
from ferris_bridge.check.verdict import judge
from ferris_bridge.core import schema
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.contract import Contract, contract_data
from ferris_bridge.core.policy.provenance import Provenance
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from support.described_policies import NAMES, open_described, without_normaliser
from support.public_policies import FILES, open_public

PARTS = ("hip", "thigh", "calf")
ORDERS = [
    [f"{leg}_{part}_joint" for leg in ("FL", "FR", "RL", "RR") for part in PARTS],
    [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in PARTS],
    [f"{leg}_{part}_joint" for part in PARTS for leg in ("FL", "FR", "RL", "RR")],
]
HARSH = {
    "late": {"sensor_delay_ms": 20, "action_delay_ms": 20},
    "laden": {"payload_kg": 7, "motor_strength": 0.75},
    "slippery": {"friction": 0.25, "terrain": {"kind": "rough", "height_m": 0.05}},
}
Case = tuple[str, Callable[[], tuple[str, str]]]


def mirror(joint: str) -> str:
    if joint[1] in "LR":
        return joint[0] + {"L": "R", "R": "L"}[joint[1]] + joint[2:]
    side, _, rest = joint.partition("_")
    return {"left": "right", "right": "left"}.get(side, side) + "_" + rest


def mistakes(contract: Contract, rng: random.Random) -> Iterator[tuple[str, dict]]:
    joints, terms = contract.joints, contract_data(contract)["inputs"]["obs"]["terms"]
    mirrored = [mirror(joint) for joint in joints]
    if orders := [o for o in ORDERS if o not in (joints, mirrored) and set(o) == set(joints)]:
        yield "joint_order", {"joints": rng.choice(orders)}
    yield "left_right", {"joints": mirrored}
    if history := contract.inputs["obs"].history:
        order = {"oldest_first": "newest_first", "newest_first": "oldest_first"}[history.order]
        layout = {"by_term": "by_frame", "by_frame": "by_term"}[history.layout]
        yield "history_order", {"inputs.obs.history.order": order}
        yield "history_layout", {"inputs.obs.history.layout": layout}
    shuffled, (a, b) = list(terms), rng.sample(range(len(terms)), 2)
    if rng.random() < 0.5:
        shuffled[a], shuffled[b] = shuffled[b], shuffled[a]
    else:
        shuffled.insert(a, shuffled.pop(b))
    yield "term_order", {"inputs.obs.terms": shuffled}
    scaled = [f"inputs.obs.terms.{i}.scale" for i, term in enumerate(terms) if "scale" in term]
    for key in [*rng.sample(scaled, min(len(scaled), 2)), "action.scale"]:
        yield "scale", {key: 1.0}
    place = [term["term"] for term in terms].index("gravity")
    flipped = (-np.array(terms[place].get("scale", 1.0))).tolist()
    yield "gravity_sign", {f"inputs.obs.terms.{place}.scale": flipped}
    pose = schema.per_joint(contract.default_pose, joints)
    if pose[hips := np.array([joint.endswith("_hip_joint") for joint in joints])].any():
        yield "hip_sign", {"default_pose": np.where(hips, -pose, pose).tolist()}


def same(a: Contract, b: Contract) -> bool:
    poses = [schema.per_joint(c.default_pose, c.joints) for c in (a, b)]
    return a.joints == b.joints and a.inputs == b.inputs and np.allclose(*poses)


def opened(name: str, folder: Path) -> tuple[RobotModel, PolicySource]:
    """`NAME:menagerie` runs on Menagerie's model as it is, whose joint damping is 2."""
    data, (name, _, model) = Path(os.environ["FERRIS_TEST_DATA"]), name.partition(":")
    if name == "ferris":
        robot = load_robot(name)
        source = replace(open_policy(None, robot), origin=folder, kind="none")
    elif name in NAMES:
        robot, source = open_described(name, folder, data)
    elif model:
        robot, source = open_public(name, folder, data, damping=0)
    else:
        robot, source = open_public(name, folder, data, load_robot("go2"))
    return RobotModel(robot), source


def correct(model: RobotModel, source: PolicySource, seeds: list[int]) -> Iterator[Case]:
    def run(seed: int, world: dict) -> tuple[str, str]:
        options = {"seed": seed, "threads": 1, "world": parse_world(world, model.parts)}
        report = check_policy(model, source, margins=False, **options)
        blamed = any(finding.cause for finding in report.findings)
        outcome = "BLAMED" if blamed else "passed" if report.ok else "fragile"
        return outcome, " | ".join(finding.message for finding in report.findings)

    for seed in seeds:
        yield f"seed {seed}", partial(run, seed, {})
    for (name, world), seed in zip(HARSH.items(), 3 * seeds, strict=False):
        yield f"{name}, seed {seed}", partial(run, seed, world)


def planted(
    model: RobotModel, source: PolicySource, seed: int, rng: random.Random, folder: Path
) -> Iterator[Case]:
    right, options = source.contract, {"threads": 1, "seed": seed}
    commands = trial.trial_commands(right)
    clean = cache(lambda: judge(trial.walk(model, source, commands, **options)))

    def run(kind: str, changes: dict) -> tuple[str, str]:
        wrong = replace(source, contract=Fix(kind, "", changes).apply(right))
        if kind == normaliser.KIND:
            wrong = without_normaliser(source, folder)
        report = check_policy(model, wrong, margins=False, **options)
        found, verdict = next((f for f in report.findings if f.cause), None), report.verdict
        named = bool(found and found.cause == kind)
        if named and changes:
            undo = {change["key"]: change["value"] for change in found.changes}
            fixed = Fix(kind, "", undo).apply(wrong.contract)
            named = set(undo) == set(changes) if kind == "scale" else same(fixed, right)
        fell = verdict.walks.fell.sum()
        spoils = fell > clean().walks.fell.sum() or verdict.error > clean().error + 0.25
        outcome = ("named" if named else "MISSED") if spoils else "harmless"
        outcome += ", WRONG CAUSE" if found and not named else ""
        return outcome, " | ".join(finding.message for finding in report.findings)

    stripped = [(normaliser.KIND, {})] * normaliser.is_inside(source)
    for kind, changes in [*mistakes(right, rng), *stripped]:
        yield f"{kind} {next(iter(changes), '')}, seed {seed}", partial(run, kind, changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["correct", "planted"])
    parser.add_argument("policies", nargs="*")
    parser.add_argument("--seeds", type=int, nargs="+", help="five, and one for planted")
    parser.add_argument("--share", type=float, default=1.0, help="of the cases, drawn by lot")
    parser.add_argument("--unstated", action="store_true", help="as if contracts were by hand")
    parser.add_argument("--log", type=Path)
    args, scratch = parser.parse_intermixed_args(), tempfile.TemporaryDirectory()
    folder, done, tally = Path(scratch.name), {}, Counter()
    if args.log and args.log.exists():
        done = {row["case"]: row for row in map(json.loads, args.log.read_text().splitlines())}
    usual = [*FILES, *NAMES] if args.what == "correct" else [*FILES, "ferris"]
    for name in args.policies or usual:
        model, source = opened(name, folder)
        if args.unstated:
            source = replace(source, provenance=Provenance())
        cases = list(correct(model, source, args.seeds or [1, 2, 3, 4, 5]))
        if args.what == "planted":
            rngs = {seed: random.Random(f"{name} {seed}") for seed in args.seeds or [1]}
            cases = [c for s, rng in rngs.items() for c in planted(model, source, s, rng, folder)]
        for label, run in cases:
            if random.Random(case := f"{name}: {label}").random() >= args.share:
                continue
            if case not in done:
                started, (outcome, said) = time.process_time(), run()
                cpu_s = round(time.process_time() - started)
                done[case] = {"case": case, "outcome": outcome, "cpu_s": cpu_s, "said": said}
                if args.log:
                    with args.log.open("a") as log:
                        print(json.dumps(done[case]), file=log)
            print("{case}: {outcome}, {cpu_s} CPU-s: {said}".format(**done[case]), flush=True)
            tally[done[case]["outcome"]] += 1
    print(dict(tally))


if __name__ == "__main__":
    main()
