"""Whether `ferris report` names the true cause first, and what `ferris identify` says after a fall.

    python bench/planted_causes.py FOLDER [--tuning]

The bags are simulated into FOLDER, unless they are there already. FERRIS_TEST_DATA adds the public
policies, and has Menagerie's models simulate the Go2 and the G1.
"""

import argparse
import json
import os
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from ferris_bridge.cli.main import app
from ferris_bridge.core import InputError
from ferris_bridge.ui.report.analysis import analyse
from ferris_bridge.ui.report.recording import open_input
from support.planted_causes import KINDS, draw_cause, record_walk
from support.walkers import PUBLIC_GO2, SHIPPED, open_walker

TUNING_SEED, SCORING_SEED = 0, 2000  # those from 1000 on have served for tuning too
SECONDS, LATEST_ONSET_S = 12.0, 10.0
FROM_THE_START, TWO_CAUSES = 0.15, 0.4
TOGETHER_S = 0.5
"""Of two causes that begin within so long, either may be named first."""
HEALTHY = {
    "action_delay_ms": {"min": 1, "max": 8},
    "sensor_delay_ms": {"min": 0, "max": 4},
    "mass_scale": {"min": 0.95, "max": 1.05},
    "motor_strength": {"min": 0.95, "max": 1.05},
}


def simulate(bag: Path, seed: int, healthy: bool, data: Path | None) -> None:
    rng = np.random.default_rng(seed)
    names = [*SHIPPED, *SHIPPED, *(PUBLIC_GO2 if data else ())]
    name, guarded = str(rng.choice(names)), bool(rng.random() < 0.5)
    with tempfile.TemporaryDirectory() as scratch:
        walker = open_walker(name, Path(scratch), data)
        count = 0 if healthy else 1 + (rng.random() < TWO_CAUSES)
        onsets = rng.uniform(0, LATEST_ONSET_S, count) * (rng.random(count) > FROM_THE_START)
        kinds = rng.choice(KINDS, count, replace=False).tolist()
        causes = [
            draw_cause(kind, at_s, walker.model, rng)
            for kind, at_s in zip(kinds, sorted(onsets.tolist()), strict=True)
        ]
        fell = record_walk(bag, walker, causes, SECONDS, seed, guarded=guarded, world=HEALTHY)
    truth = {"walker": name, "guarded": guarded, "fell": fell, "causes": list(map(asdict, causes))}
    bag.with_suffix(".json").write_text(json.dumps(truth))


def is_planted(finding: dict, causes: list[dict]) -> bool:
    return any(
        cause["kind"] == finding["kind"]
        and (not cause["joints"] or set(finding["joints"]) <= set(cause["joints"]))
        for cause in causes
    )


def score(bag: Path, truth: dict) -> tuple[bool, list[str], str]:
    """Whether the true cause comes first, the healthy parts that are blamed, and the verdict."""
    (log,) = analyse([open_input(bag, None)]).summary()["logs"]
    causes = truth["causes"]
    earliest = [cause for cause in causes if cause["at_s"] <= causes[0]["at_s"] + TOGETHER_S]
    first = next((f for f in log["findings"] if f["kind"] == log["first_cause"]), None)
    # Saturation is a symptom of most causes, so it blames the motors only where it stands alone.
    blames = [
        finding
        for finding in log["findings"]
        if finding["kind"] in KINDS or (finding["kind"] == "saturation" and not finding["follows"])
    ]
    wrong = [finding["title"] for finding in blames if not is_planted(finding, causes)]
    return bool(first and is_planted(first, earliest)), wrong, log["verdict"]


def identify(bag: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        words = ["identify", str(bag), "--threads", "1", "--json", "-o", f"{folder}/fit"]
        result = CliRunner().invoke(app, words)
    if isinstance(result.exception, InputError):
        return "too little to fit"
    return json.loads(result.stdout)["advice"]["action"] or "no advice"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="Use the seeds to tune on.")
    parser.add_argument("--bags", type=int, default=100, help="With causes.")
    parser.add_argument("--healthy", type=int, default=20, help="Further bags without any.")
    parser.add_argument("--identify", action="store_true", help="Also identify after each fall.")
    options = parser.parse_args()
    data = Path(os.environ["FERRIS_TEST_DATA"]) if "FERRIS_TEST_DATA" in os.environ else None
    first_seed = TUNING_SEED if options.tuning else SCORING_SEED
    seeds = [*range(options.bags), *range(500, 500 + options.healthy)]
    options.folder.mkdir(parents=True, exist_ok=True)
    planted, named, blamed, advice = Counter(), Counter(), Counter(), Counter()
    for seed in seeds:
        bag, healthy = options.folder / str(first_seed + seed), seed >= 500
        if not bag.with_suffix(".json").exists():
            simulate(bag, first_seed + seed, healthy, data)
        truth = json.loads(bag.with_suffix(".json").read_text())
        right, wrong, verdict = score(bag, truth)
        kind = "healthy" if healthy else truth["causes"][0]["kind"]
        planted[kind] += 1
        named[kind] += right
        blamed[kind] += bool(wrong)
        if wrong or not (right or healthy):
            causes = ", ".join(f"{c['kind']} at {c['at_s']:.1f} s" for c in truth["causes"])
            print(f"{bag.name} ({truth['walker']}; {causes}): {verdict} Wrong: {wrong}", flush=True)
        if options.identify and truth["fell"]:
            advice[identify(bag)] += 1
    print(f"{'First cause':16}{'bags':>6}{'named first':>13}{'healthy part blamed':>21}")
    for kind in (*KINDS, "healthy"):
        print(f"{kind:16}{planted[kind]:6}{named[kind]:13}{blamed[kind]:21}")
    print(
        f"Of {options.bags} bags with causes, {named.total()} have the true one first, and "
        f"{blamed.total() - blamed['healthy']} blame a healthy part."
    )
    if options.identify:
        print("After a fall, `ferris identify` says:", dict(advice))


if __name__ == "__main__":
    main()
