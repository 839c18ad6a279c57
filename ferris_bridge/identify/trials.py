"""Further fits, which replace the plain one only if they do better on held-out logs."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ferris_bridge.core import World
from ferris_bridge.identify.fixed import FixedFit, refit_fixed
from ferris_bridge.identify.fixed.windows import DELAY
from ferris_bridge.identify.gap import measure_gap
from ferris_bridge.identify.network import fit_network, has_torques
from ferris_bridge.identify.outcome import SAME, NetworkTrial, Outcome, RefinementTrial
from ferris_bridge.identify.result import Comparison, Estimate, Fit
from ferris_bridge.logs.log import Log

_TORQUE_WIN = 0.9  # of the delayed PD's error, on every held-out log


def try_network(
    outcome: Outcome,
    fitted: list[Log],
    held_out: list[Log],
    validate: Callable[[World], list[Comparison]],
    path: Path,
    threads: int,
) -> None:
    """The network's own delay replaces the fitted one, which includes the drive's lag."""
    model, robot = outcome.model, outcome.model.robot
    network = fit_network(robot, list(filter(has_torques, fitted)), path)
    scores = [network.score(robot, log) for log in filter(has_torques, held_out)]
    before = outcome.fit.parameters[DELAY]
    half = (before.high - before.low) / 2
    delay = Estimate(network.delay_ms, max(network.delay_ms - half, 0.0), network.delay_ms + half)
    unknown = [name for name in outcome.fit.undetermined if name != DELAY]
    fit = replace(
        outcome.fit, parameters=outcome.fit.parameters | {DELAY: delay}, undetermined=unknown
    )
    if isinstance(fit, FixedFit):
        fit = refit_fixed(model, fitted, fit, path, threads=threads)
    comparisons = validate(replace(fit.world(model.parts), actuator_net=path))
    motion, parametric = map(_mean_rmse_rad, (comparisons, outcome.comparisons))
    wins = all(score.network_nm < _TORQUE_WIN * score.delayed_pd_nm for score in scores)
    recommended = wins and motion <= SAME * parametric
    reason = "It predicts the torque better than the delayed PD, and the motion no worse."
    if not wins:
        reason = f"It does not cut the delayed PD's error by {1 - _TORQUE_WIN:.0%} on every log."
    elif not recommended:
        reason = "It predicts the reported torque better, but the motion worse."
    outcome.trial = NetworkTrial(scores, motion, parametric, network.delay_ms, recommended, reason)
    if recommended:
        outcome.fit, outcome.comparisons, outcome.network = fit, comparisons, path
        outcome.notes.append(f"the actuator network has seen up to {network.peak_nm:.1f} N m")


def try_refinement(
    outcome: Outcome,
    name: str,
    fit: Fit,
    held_out: list[Log],
    validate: Callable[[World], list[Comparison]],
) -> None:
    """A residual must lower the held-out error, and a gap term the gap at about the same error."""
    comparisons = validate(replace(fit.world(outcome.model.parts), actuator_net=outcome.network))
    gap = measure_gap(comparisons, held_out)
    new, old = map(_mean_rmse_rad, (comparisons, outcome.comparisons))
    if name == "residual":
        kept = SAME * new < old
    else:
        kept = bool(gap and outcome.gap and gap.after < outcome.gap.after) and new < SAME * old
    gaps = (each.after if each else None for each in (gap, outcome.gap))
    outcome.refinements[name] = RefinementTrial(kept, new, old, *gaps)
    if kept:
        outcome.fit, outcome.comparisons, outcome.gap = fit, comparisons, gap


def _mean_rmse_rad(comparisons: list[Comparison]) -> float:
    return float(np.mean([one.rmse_rad()[1] for one in comparisons]))
