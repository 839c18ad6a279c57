"""How soon the performance monitor notices a change, and whether it cries wolf.

    FERRIS_TEST_DATA=... python bench/detection.py [--tuning] [--policy NAME]

The monitor's constants were chosen on the runs of --tuning, which share no seed with the others.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from detection_runs import CHANGE_S, KINDS, UNDO_S, Walks, changed_walks, healthy_walks

from ferris_bridge.core.metrics import tracking_error
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.robot import Robot, load_robot
from ferris_bridge.importers import open_policy
from ferris_bridge.monitor.baseline import Baseline
from ferris_bridge.monitor.monitor import Monitor
from ferris_bridge.monitor.store import BaselineStore
from ferris_bridge.sim.evaluate import WINDOW_S
from ferris_bridge.sim.model import RobotModel
from support.public_policies import open_public

POLICIES = ("ferris", "go2", "go2_rlsar_mlp", "go2_unitree_rl_lab_hist")
WITHIN_S, HARMFUL = 5.0, 1.3
# The seeds of the changed and of the healthy walks, the time step, the cases of each kind, the
# seconds of each healthy walk, and how many walk so.
SCORING = (24, 23), 0.001, 10, 90.0, {"nominal": 20, "different": 8, "shoved": 4}
TUNING = (1, 1), 0.002, 7, 45.0, {"nominal": 20, "different": 12, "shoved": 6}


def error_rise(walks: Walks) -> np.ndarray:
    """The true tracking error while changed, over that of the unchanged robot with the same
    commands. Infinite for a robot whose walk the shield ended.
    """
    period_s = float(np.diff(walks.readings.time_s[0, :2])[0])
    steps = slice(round(CHANGE_S / period_s), round(UNDO_S / period_s))
    miss = (walks.velocity - walks.command)[:, steps]
    miss = miss.reshape(len(miss), -1, round(WINDOW_S / period_s), 3).mean(2)
    error = tracking_error(miss).mean(1)
    rise = error / np.tile(error[: walks.labels.count("none")], len(KINDS) + 1)
    rise[[index for index, (step, _) in walks.faults.items() if step < steps.stop]] = np.inf
    return rise


def watch(robot: Robot, source: PolicySource, baseline: Baseline, walks: Walks) -> list[list]:
    """Each robot's triggers, dated from the start of its walk."""
    readings, count = walks.readings, len(walks.labels)
    monitor = Monitor(robot, source, baseline, count)
    triggers = [
        t for i in range(0, len(readings), 50) for t in monitor.update(readings[i : i + 50])
    ]
    for index, (step, reason) in walks.faults.items():
        triggers += monitor.faulted(readings.time_s[index, step], reason, index)
    start = readings.time_s[0, 0] - 1 / source.contract.rate_hz
    dated = sorted((t.at_s - start, t.began_s - start, t.evidence, t.robot) for t in triggers)
    return [[entry[:3] for entry in dated if entry[3] == index] for index in range(count)]


def tally_changes(walks: Walks, triggers: list[list], name: str, cases: dict) -> None:
    for index, (kind, rise) in enumerate(zip(walks.labels, error_rise(walks), strict=True)):
        mine = triggers[index]
        after = [t for t in mine if t[0] > CHANGE_S]
        signs = [t for t in after if not t[2].startswith("the shield ended")]
        first = after[0][0] - CHANGE_S if after else np.inf
        case = {
            "harmful": rise >= HARMFUL,
            "after_s": first,
            "by_fault": first <= WITHIN_S and not (signs and signs[0][0] <= CHANGE_S + WITHIN_S),
            "dated_s": abs(after[0][1] - CHANGE_S) if after else np.nan,
            "early": len(mine) - len(after),
            "walked_on": index not in walks.faults and first <= UNDO_S - CHANGE_S,
            "during": sum(t[0] <= UNDO_S for t in signs),
            "undone": sum(t[0] > UNDO_S for t in signs),
        }
        cases[kind].append(case)
        if case["harmful"] and first > WITHIN_S:
            print(f"  {name}: {kind}, error {rise:.2f} times, noticed after {first:.1f} s")


def report(title: str, cases: list[dict]) -> None:
    column = {key: np.array([case[key] for case in cases]) for key in cases[0]}
    harmful, soon, on = column["harmful"], column["after_s"] <= WITHIN_S, column["walked_on"]
    print(
        f"{title:15} harmful {(soon & harmful).sum()}/{harmful.sum()} "
        f"({column['by_fault'][harmful].sum()} by a fault), "
        f"milder {(soon & ~harmful).sum()}/{(~harmful).sum()}, "
        f"median {np.median(column['after_s'][soon]) if soon.any() else np.nan:.1f} s, "
        f"dated to {np.median(column['dated_s'][soon]) if soon.any() else np.nan:.1f} s; "
        f"of {on.sum()} that walked on: once {(column['during'][on] == 1).sum()}, "
        f"undoing noticed {(column['undone'][on] >= 1).sum()}, "
        f"and once {(column['undone'][on] == 1).sum()}; early {column['early'].sum()}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--policy", action="append", choices=POLICIES)
    options, data = parser.parse_args(), Path(os.environ["FERRIS_TEST_DATA"])
    seeds, timestep, each, seconds, healthy = TUNING if options.tuning else SCORING
    cases, false, walked_s = defaultdict(list), Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.policy or POLICIES:
            robot = load_robot("ferris" if name == "ferris" else "go2")
            source = open_policy(None, robot)
            if name != robot.name:
                source = open_public(name, Path(scratch), data, robot)[1]
            model, baseline = RobotModel(robot), BaselineStore(robot, source).simulate()
            print(f"{name}: {baseline.figures}", flush=True)
            walks = changed_walks(model, source, each, seeds[0], timestep)
            tally_changes(walks, watch(robot, source, baseline, walks), name, cases)
            walks = healthy_walks(
                model, source, [*Counter(healthy).elements()], seconds, seeds[1], timestep
            )
            for index, triggers in enumerate(watch(robot, source, baseline, walks)):
                label = walks.labels[index]
                walked_s[label] += walks.readings.walking[index].sum() / source.contract.rate_hz
                false[label] += len(triggers)
                for at_s, _, evidence in triggers:
                    print(
                        f"  {name}: {label} robot {index} at {at_s:.0f} s: {evidence}", flush=True
                    )
    for kind in ("none", *KINDS):
        report(kind, cases[kind])
    report("first five", [case for kind in KINDS[:5] for case in cases[kind]])
    for label, total_s in walked_s.items():
        print(f"{label:15} {false[label]} triggers in {total_s / 60:.1f} minutes")


if __name__ == "__main__":
    main()
