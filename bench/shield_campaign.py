"""Broken policies and sensors, with the shield and without, over a late and stalling link."""

import argparse
import json
import os
import tempfile
from functools import partial
from pathlib import Path

import support
from ferris_bridge.core.control.shield import Shield
from ferris_bridge.runtime.cluster import connected
from ferris_bridge.sim.loop import NO_SAFEGUARDS
from support.campaign import FAULTS, HEALTHY, run_batch, summarise
from support.sabotage import POLICY_FAULTS, NoShield
from support.walkers import WALKERS, open_walker

EACH = 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walker", choices=WALKERS, default="ferris")
    parser.add_argument("--policy-faults", action="store_true", help="and no broken sensors")
    parser.add_argument("--batches", type=int, default=10, help=f"of {EACH} episodes a fault")
    parser.add_argument("--seed", type=int, default=500)
    parser.add_argument("--no-shield", action="store_true")
    parser.add_argument("--healthy", action="store_true", help="the control: nothing is broken")
    parser.add_argument("--cluster", metavar="ADDRESS", help="of a Ray cluster")
    options = parser.parse_args()
    data = os.environ.get("FERRIS_TEST_DATA")
    kinds = POLICY_FAULTS if options.policy_faults else FAULTS
    seeds = range(options.seed, options.seed + options.batches)
    with tempfile.TemporaryDirectory() as folder, connected(options.cluster, [support]) as cluster:
        walker = open_walker(options.walker, Path(folder), Path(data) if data else None)
        job = partial(
            run_batch,
            walker.model,
            walker.source,
            EACH * len(kinds),
            shield_class=NoShield if options.no_shield else Shield,
            kinds=(HEALTHY,) if options.healthy else kinds,
            safeguards=NO_SAFEGUARDS if options.no_shield else walker.safeguards(),
        )
        batches = cluster.map(job, seeds) if cluster else list(map(job, seeds))
    print(json.dumps(summarise(batches)))


if __name__ == "__main__":
    main()
