"""How often the shield would stop a healthy robot that walks on.

FERRIS_TEST_DATA=... python bench/shield_false_trips.py --walkers go2_rlsar_mlp --hours 1
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

from ferris_bridge.importers import open_policy
from support.healthy_walks import healthy_walks
from support.walkers import WALKERS, open_walker

EPISODE_S = 30.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walkers", nargs="+", choices=WALKERS, default=WALKERS)
    parser.add_argument("--clip", type=Path, help="a policy with a motion clip, to switch to")
    parser.add_argument("--hours", type=float, default=1.0, help="that each walker is judged for")
    parser.add_argument("--count", type=int, default=32, help="robots at a time")
    parser.add_argument("--seed", type=int, default=500)
    options = parser.parse_args()
    for name in options.walkers:
        with tempfile.TemporaryDirectory() as folder:
            walker = open_walker(name, Path(folder), Path(os.environ["FERRIS_TEST_DATA"]))
            others = {"clip": open_policy(options.clip, walker.model.robot)} if options.clip else {}
            batches = []
            while (hours := sum(batch.walked_s for batch in batches) / 3600) < options.hours:
                seed = options.seed + len(batches)
                setting = walker.model, walker.source, walker.safeguards()
                batches.append(healthy_walks(*setting, options.count, EPISODE_S, seed, others))
        trips = [trip for batch in batches for trip in batch.false_trips]
        named = Counter(f"{how.name} {fault.code.name} {fault.joint or ''}" for how, fault in trips)
        falls = sum(batch.falls for batch in batches)
        foreseen = sum(batch.foreseen_falls for batch in batches)
        print(
            f"{name}: {hours:.2f} h, false trips {dict(named)}; "
            f"{falls} of {len(batches) * options.count} fell, {foreseen} after a trip",
            flush=True,
        )


if __name__ == "__main__":
    main()
