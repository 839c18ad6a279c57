"""The public policies' success and error without delay, and with it, compensated or not.

FERRIS_TEST_DATA=... python bench/delay_compensation.py --delay-ms 80
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from ferris_bridge.core.policy.contract import DELAY_KEYS
from ferris_bridge.core.world import parse_world
from ferris_bridge.sim.evaluate import evaluate
from support.walkers import PUBLIC_G1, PUBLIC_GO2, WALKERS, Walker, open_walker

JITTER_MS = 5.0
DURATION_S = 8.0


def score(walker: Walker, delay_ms: float, compensated: bool, episodes: int, seed: int) -> str:
    """Half of the delay is the sensors'. The shield measures it, and is told of no limit."""
    each_ms = (delay_ms - JITTER_MS) / 2
    late = {"sensor_delay_ms": each_ms, "action_delay_ms": each_ms, "jitter_ms": JITTER_MS}
    world = parse_world(late if delay_ms else {}, walker.model.parts)
    contract = walker.source.contract.model_copy(update=dict.fromkeys(DELAY_KEYS, 1e4))
    summary = evaluate(
        walker.model,
        replace(walker.source, contract=contract),
        world,
        episodes=episodes,
        duration_s=DURATION_S,
        seed=seed,
        threads=1,
        safeguards=walker.safeguards(compensated),
    ).summary()
    errors = (summary[key] for key in ("lin_error", "ang_error"))
    return f"{summary['success_rate']:.0%} " + " ".join(f"{e or float('nan'):.3f}" for e in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walkers", nargs="+", choices=WALKERS, default=PUBLIC_GO2 + PUBLIC_G1)
    parser.add_argument("--delay-ms", type=float, default=80.0)
    parser.add_argument("--episodes", type=int, default=24)
    parser.add_argument("--seed", type=int, default=500)
    options = parser.parse_args()
    print("policy | without delay | compensated | not compensated; each: success, m/s, rad/s")
    for name in options.walkers:
        with tempfile.TemporaryDirectory() as folder:
            walker = open_walker(name, Path(folder), Path(os.environ["FERRIS_TEST_DATA"]))
            cases = (0.0, True), (options.delay_ms, True), (options.delay_ms, False)
            scores = (score(walker, *case, options.episodes, options.seed) for case in cases)
            print(name, *scores, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
