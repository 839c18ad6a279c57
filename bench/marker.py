"""The marker policy, trained in three ways, in three real scans.

FERRIS_TEST_DATA=... python bench/marker.py -o DIR
"""

import argparse
import json
import os
import sys
from pathlib import Path

from scene_from_walk import ferris

PLACES = {  # the file, its scale, and the episodes in it
    "seal": ("seal_plaza/seal.splat", 2, 34),
    "bus": ("street_objects/bus_shelter.splat", 2, 33),
    "sign": ("street_objects/stop_sign.splat", 1, 33),
}
LEAST_ARRIVALS = 85


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="what is there is reused")
    parser.add_argument("--only", choices=["plain", "randomised", "adapted"], action="append")
    options = parser.parse_args()
    folder, arrivals = options.output, {}
    for name, (file, scale, _) in PLACES.items():
        if not (folder / name).exists():
            scan = Path(os.environ["FERRIS_TEST_DATA"], "splats", file)
            ferris("scene", "import", scan, "--scale", scale, "-o", folder / name)
    adapting = [word for name in PLACES for word in ("--adapt-to", folder / name)]
    ways = {"plain": ["--looks", "none"], "randomised": [], "adapted": adapting}
    for way in options.only or ways:
        if not (folder / way).exists():
            ferris("marker", "train", "--robot", "go2", "-o", folder / way, *ways[way])
        arrivals[way] = 0
        for seed, (name, (_, _, episodes)) in enumerate(PLACES.items(), 100):
            where = "--world", folder / name, "--episodes", episodes, "--seed", seed
            score = ferris("marker", "eval", folder / way, "--robot", "go2", *where, "--threads", 1)
            print(json.dumps({"way": way, "place": name, **score}), flush=True)
            arrivals[way] += int(str(score["arrived"]))
    print(json.dumps(arrivals))
    return int(arrivals.get("randomised", LEAST_ARRIVALS) < LEAST_ARRIVALS)


if __name__ == "__main__":
    sys.exit(main())
