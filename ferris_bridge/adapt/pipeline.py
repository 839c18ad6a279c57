"""From a recording to an accepted policy folder, or to the reason why there is none."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge import __version__
from ferris_bridge.adapt.acceptance import Verdict, judge, with_delay_margin
from ferris_bridge.adapt.search import GENERATIONS, search
from ferris_bridge.adapt.trials import Arena
from ferris_bridge.adapt.twin import Twin, describe_change
from ferris_bridge.check.golden import record_samples
from ferris_bridge.core.files import new_folder, write_atomically
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.tuning import TuningLayout
from ferris_bridge.identify.world_files import write_world
from ferris_bridge.importers.folder import write_policy
from ferris_bridge.sim.model import RobotModel

FORMAT = 1
EVIDENCE_FILE, TWIN_FILE = "evidence.json", "twin.yaml"
Report = Callable[[str, float], None]
"""Is given the stage, and the share of the whole that has just been done."""
_SEARCH_SHARE = 0.75


@dataclass(frozen=True)
class Adaptation:
    twin: Twin
    change: str
    candidate: PolicySource | None = None
    verdict: Verdict | None = None
    """None, like the candidate, if the twin was too poor to try anything in."""

    @property
    def accepted(self) -> bool:
        return self.verdict is not None and self.verdict.accepted

    def evidence(self) -> dict[str, Any]:
        verdict, fit = self.verdict, self.twin.fit
        return {
            "format": FORMAT,
            "accepted": self.accepted,
            "reason": verdict.reason if verdict else self.twin.doubt,
            "advice": verdict.advice if verdict else "slow",
            "change": self.change,
            "running": verdict and asdict(verdict.running),
            "candidate": verdict and asdict(verdict.candidate),
            "twin": {
                "rmse_before_rad": self.twin.rmse_rad[0],
                "rmse_rad": self.twin.rmse_rad[1],
                "parameters": {name: asdict(estimate) for name, estimate in fit.parameters.items()},
                "undetermined": fit.undetermined,
            },
        }


def tuned(
    arena: Arena, rng: np.random.Generator, generations: int, seconds: float, report: Report
) -> PolicySource:
    """The arena's policy, with the best tuning that a search finds."""
    tuning = search(
        arena, rng, generations, seconds, lambda s: report("searching", s * _SEARCH_SHARE)
    )
    contract = TuningLayout(arena.source.contract, arena.model.robot).contract_with(tuning)
    return replace(arena.source, contract=contract)


def adapt(
    model: RobotModel,
    running: PolicySource,
    twin: Twin,
    *,
    seed: int = 0,
    threads: int = 0,
    generations: int = GENERATIONS,
    within_s: float = math.inf,
    report: Report = lambda stage, share: None,
    propose: Callable[[Twin], PolicySource] | None = None,
) -> Adaptation:
    """`propose` gives the candidate in place of the search. `within_s` shortens only the search."""
    change = describe_change(model, twin.fit)
    if twin.doubt:
        return Adaptation(twin, change)
    arena = Arena(model, running, twin.world(model), threads)
    searching, testing = np.random.default_rng(seed).spawn(2)
    report("searching", 0.0)
    candidate = propose(twin) if propose else tuned(arena, searching, generations, within_s, report)
    report("testing", 0.0)
    verdict = judge(arena, candidate, testing)
    if verdict.accepted:
        candidate = with_delay_margin(arena, candidate)
    report("testing", 1.0 - _SEARCH_SHARE)
    return Adaptation(twin, change, candidate, verdict)


def store(
    adaptation: Adaptation, model: RobotModel, folder: Path, facts: dict[str, Any]
) -> dict[str, Any]:
    """Writes a new folder, whole or not at all. A rejected candidate leaves only its evidence."""
    made = {
        "version": __version__,
        "time": datetime.now().astimezone().isoformat(timespec="seconds"),
    }
    evidence = adaptation.evidence() | made | facts
    with new_folder(folder) as scratch:
        if adaptation.accepted and adaptation.candidate:
            write_policy(adaptation.candidate, scratch)
            record_samples(scratch, model)
        write_world(scratch / TWIN_FILE, adaptation.twin.fit.world(model.parts), model.parts)
        write_atomically(scratch / EVIDENCE_FILE, json.dumps(evidence, indent=1).encode() + b"\n")
    return evidence | {"policy": str(folder.absolute()) if adaptation.accepted else None}
