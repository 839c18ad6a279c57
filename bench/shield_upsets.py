"""Falls after a bad sample, a stall, a dead policy node, and a stop on the way down stairs.

FERRIS_TEST_DATA=... python bench/shield_upsets.py
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

from ferris_bridge.forecast.safeguards import open_safeguards
from ferris_bridge.sim.model import RobotModel
from support.seeing_policies import SCANNING, open_scanning
from support.upsets import BAD_SAMPLES, Ending, Trial, cut_camera, sit
from support.walkers import WALKERS, open_walker


def show(case: str, ending: Ending) -> None:
    codes = [fault and fault.code.name for fault in ending.faults]
    ends = Counter(zip(ending.in_charge, codes, strict=True))
    print(f"{case}: {ending.fell.sum()} of {len(ending.fell)} fell; {dict(ends)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walkers", nargs="*", choices=WALKERS, default=["g1"])
    parser.add_argument("--rises", nargs="*", type=float, default=[-0.12], help="in metres")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=500)
    options = parser.parse_args()
    data = Path(os.environ["FERRIS_TEST_DATA"])
    with tempfile.TemporaryDirectory() as folder:
        for name in options.walkers:
            walker = open_walker(name, Path(folder), data)
            trial = Trial(
                walker.model, walker.source, walker.safeguards(), options.count, options.seed
            )
            for kind in BAD_SAMPLES:
                show(f"{name}, {kind}", trial.bad_sample(kind))
            show(f"{name}, stalls", trial.stalls())
            show(f"{name}, dead policy", trial.dead_policy())
        for rise_m in options.rises:
            robot, source = open_scanning(SCANNING[0], Path(folder) / str(rise_m), data)
            model = RobotModel(robot)
            trial = Trial(model, source, open_safeguards(model), options.count, options.seed)
            for stop in sit, cut_camera:
                show(f"stairs of {rise_m} m, {stop.__name__}", trial.on_stairs(rise_m, stop))


if __name__ == "__main__":
    main()
