"""Tests a height scan's order and sign. Level ground cannot, and neither can low stairs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ferris_bridge.check.findings import Finding
from ferris_bridge.check.mistakes import describe_changes, scan_fixes
from ferris_bridge.core import Array, World
from ferris_bridge.core.policy import Contract, PolicySource
from ferris_bridge.sim.blocks import RISERS, Stairs
from ferris_bridge.sim.episodes import run_episodes
from ferris_bridge.sim.evaluate import STAIRS_COMMAND, Climb
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator

_RISES_M = np.arange(2, 11) * 0.02  # for a robot that stands at least `_FULL_SIZE_M` high
_FULL_SIZE_M = 0.3
_CLIMBS = 8
_WAY_M, _SLOWEST = 3.0, 0.35  # to the far landing; of the command
_SAMPLE_S = 0.02
_CHANCE, _CLEAR_GAIN = 0.02, 1.5


@dataclass(frozen=True)
class ScanTrial:
    height_m: float
    climbed: dict[str, float]
    """The share of climbs with the contract as it is, with a flat scan, and with each fix."""
    findings: list[Finding]

    def summary(self) -> dict[str, Any]:
        return {"height_m": round(self.height_m, 3), "climbed_rate": self.climbed}


def _progress(
    model: RobotModel,
    source: PolicySource,
    contract: Contract,
    rises: Array,
    cameras: bool,
    options: dict[str, Any],
) -> Array:
    """For each robot the risers that it has passed, and one more for reaching the far landing."""
    simulator = Simulator(model, World(terrain="stairs"), len(rises), **options)
    unclaimed = contract.model_copy(update={"tolerated_delay_ms": None})
    loop = ClosedLoop(simulator, replace(source, contract=unclaimed), cameras=cameras)
    loop.command[:] = loop.policy.io.clip_command(np.array(STAIRS_COMMAND))
    loop.start_walking()
    stairs, climb = simulator.physics.terrain, Climb(loop)
    assert isinstance(stairs, Stairs)
    stairs.height_m[:, 0] = rises
    run_episodes(
        loop,
        _WAY_M / _SLOWEST / max(loop.command[0, 0], 0.4),
        sample_s=_SAMPLE_S,
        window_s=_SAMPLE_S,
        on_sample=lambda samples: climb.update(),
        until=lambda down: bool((climb.climbed | ~loop.walking()).all()),
    )
    return climb.risers + climb.climbed


def _clearly_further(these: Array, those: Array) -> bool:
    from scipy.stats import mannwhitneyu  # slow to import

    if these.mean() < those.mean() + _CLEAR_GAIN:
        return False
    return bool(mannwhitneyu(these, those, alternative="greater").pvalue < _CHANCE)


def try_scan(
    model: RobotModel, source: PolicySource, *, seed: int = 0, threads: int = 0
) -> ScanTrial | None:
    """On stairs just higher than the policy climbs with a flat scan. None if it reads no scan."""
    contract, options = source.contract, {"seed": seed, "threads": threads}
    if not (fixes := list(scan_fixes(contract))):
        return None
    ladder = _RISES_M * min(model.stand_height / _FULL_SIZE_M, 1.0)
    blind = _progress(model, source, contract, np.repeat(ladder, 2), False, options) > RISERS
    mastered = np.flatnonzero(blind.reshape(-1, 2).any(-1)).max(initial=0)
    rises = np.full(_CLIMBS, ladder[min(mastered + 1, len(ladder) - 1)])
    runs = {
        "contract": _progress(model, source, contract, rises, True, options),
        "flat_scan": _progress(model, source, contract, rises, False, options),
    }
    if (runs["contract"] > RISERS).mean() < 0.75 or not _clearly_further(*runs.values()):
        for fix in fixes:
            runs[fix.kind] = _progress(model, source, fix.apply(contract), rises, True, options)
    climbed = {name: float((each > RISERS).mean()) for name, each in runs.items()}
    return ScanTrial(rises[0], climbed, list(_findings(source, rises[0], runs)))


def _findings(source: PolicySource, rise_m: float, runs: dict[str, Array]) -> Iterator[Finding]:
    def score(name: str) -> str:
        return f"{np.count_nonzero(runs[name] > RISERS)} of {_CLIMBS}"

    contract, own, stairs = source.contract, runs["contract"], f"stairs of {rise_m:.2f} m"
    tried = [fix for fix in scan_fixes(contract) if fix.kind in runs]
    best = max(tried, key=lambda fix: runs[fix.kind].mean(), default=None)
    if best and _clearly_further(runs[best.kind], own):
        message = f"it climbs {stairs} {score(best.kind)} times if {best.condition}, "
        message += f"and {score('contract')} times as it is"
        if stated := source.provenance.broken_by(contract, best.apply(contract)):
            file = next(iter(stated.values())).file
            yield Finding("warning", "scan", f"{message}; but {file} states the present form")
        else:
            yield Finding("error", "scan", message, best.kind, describe_changes(best, source))
    elif not any(_clearly_further(own, other) for other in runs.values()):
        yield Finding(
            "warning",
            "scan",
            f"its scan's order and sign are not proven: it climbs {stairs} {score('contract')} "
            f"times, and {score('flat_scan')} times with a flat scan; compare them with training",
        )
