"""From logs to a fitted world that has been tried on other data, and advice."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import InputError, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.identify.fixed import FixedFit, compare_fixed, fit_fixed, refit_fixed
from ferris_bridge.identify.fixed.refinements import Refinement
from ferris_bridge.identify.fixed.windows import DELAY
from ferris_bridge.identify.floating import compare_floating, fit_floating
from ferris_bridge.identify.gap import Gap, measure_gap
from ferris_bridge.identify.network import TorqueScore, fit_network, has_torques
from ferris_bridge.identify.result import Comparison, Estimate, Fit
from ferris_bridge.identify.tracks import find_tracks, hold_back
from ferris_bridge.identify.world_files import training_ranges, write_world
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.sim.model import RobotModel

EPISODES, DURATION_S = 16, 5.0
_WORSE, _WORSE_FLOOR = 1.3, 0.02  # a tracking error beyond this multiple, plus this, is worse
_LOST = 0.5  # with less success, or this much tracking error, there is no gait left to adapt
WORLD_FILE, RANGES_FILE, NETWORK_FILE = "world.yaml", "ranges.yaml", "actuator_net.onnx"
_TORQUE_WIN = 0.9  # of the delayed PD's error, on every held-out log
_SAME = 1.05  # errors of motion within this ratio are as good as each other
_UNEXPLAINED = 0.5  # of the recorded motion, RMS


@dataclass(frozen=True)
class Advice:
    """Whether to deploy, adapt or retrain a policy, with the scores behind that."""

    action: str | None
    """`deploy`, `adapt` or `retrain`; None where nothing can be advised."""
    reason: str
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    """`evaluate`'s summaries, for `nominal` and `fitted`."""


def advise(model: RobotModel, source: PolicySource, world: World, threads: int = 0) -> Advice:
    """Both worlds get the same commands."""
    scores = {
        name: evaluate(
            model, source, one, episodes=EPISODES, duration_s=DURATION_S, threads=threads
        ).summary()
        for name, one in (("nominal", World()), ("fitted", world))
    }
    return Advice(*judge(scores["nominal"], scores["fitted"]), scores)


def judge(nominal: dict[str, Any], fitted: dict[str, Any]) -> tuple[str, str]:
    def words(score: dict[str, Any]) -> str:
        error = score["tracking_error"]
        tracking = "" if error is None else f", with a tracking error of {error:.3f}"
        return f"{score['success_rate']:.0%} of the episodes{tracking}"

    facts = (
        f"In the fitted world the policy gets through {words(fitted)}; "
        f"in the nominal one, {words(nominal)}."
    )
    if fitted["success_rate"] < _LOST or fitted["tracking_error"] > _LOST:
        return "retrain", facts
    usual = nominal["tracking_error"] or 0.0
    worse = fitted["tracking_error"] > _WORSE * usual + _WORSE_FLOOR
    return "adapt" if worse or fitted["success_rate"] < 1.0 else "deploy", facts


@dataclass(frozen=True)
class NetworkTrial:
    """An actuator network's scores against the PD law."""

    scores: list[TorqueScore]
    rmse_rad: float
    """Of the held-out motion, with the network."""
    parametric_rmse_rad: float
    delay_ms: float
    recommended: bool
    reason: str


@dataclass(frozen=True)
class RefinementTrial:
    """A further fit, by the mean RMSE and the gap of the held-out logs."""

    kept: bool
    rmse_rad: float
    rmse_without_rad: float
    gap: float | None
    gap_without: float | None


@dataclass
class Outcome:
    """All that `ferris identify` reports."""

    model: RobotModel
    base: str
    logs: list[Path]
    fit: Fit
    comparisons: list[Comparison]
    notes: list[str] = field(default_factory=list)
    network: Path | None = None
    """Set where the actuator network is recommended."""
    trial: NetworkTrial | None = None
    gap: Gap | None = None
    refinements: dict[str, RefinementTrial] = field(default_factory=dict)
    """`residual` and `gap_term`, if they were asked for."""
    advice: Advice = field(
        default_factory=lambda: Advice(None, "There is no policy; give --policy.")
    )

    def world(self, *, uncertain: bool = False) -> World:
        world = self.fit.world(self.model.parts, uncertain=uncertain)
        return replace(world, actuator_net=self.network)

    def summary(self) -> dict[str, Any]:
        validation = [
            {"log": str(one.log), "rmse_before_rad": before, "rmse_rad": after}
            for one in self.comparisons
            for before, after in [one.rmse_rad()]
        ]
        trial = self.trial and asdict(self.trial)
        for score in trial["scores"] if trial else ():
            score["log"] = str(score["log"])
        return {
            "base": self.base,
            "parameters": {name: asdict(value) for name, value in self.fit.parameters.items()},
            "undetermined": self.fit.undetermined,
            "confounded": self.fit.confounded,
            "validation": validation,
            "gap": self.gap and asdict(self.gap),
            "actuator_net": trial,
            **dict.fromkeys(("residual", "gap_term")),
            **{name: asdict(each) for name, each in self.refinements.items()},
            "advice": asdict(self.advice),
            "notes": self.notes,
        }


def identify(
    model: RobotModel,
    base: str,
    logs: Sequence[Log],
    others: Sequence[Log],
    source: PolicySource | None,
    folder: Path,
    *,
    actuator_net: bool = False,
    residual: bool = False,
    gap_term: bool = False,
    threads: int = 0,
    advance: Callable[[float], None] = lambda share: None,
) -> Outcome:
    """Fits `logs`, validates on `others` or else on a part of `logs`, and writes to `folder`."""
    notes = [f"{log.path.name}: {note}" for log in (*logs, *others) for note in log.notes]
    fitted, held_out = _split(logs, others, notes)
    if actuator_net and not all(any(map(has_torques, some)) for some in (fitted, held_out)):
        raise InputError(
            "--actuator-net: needs joint speeds and torques (in a table, dq_JOINT and tau_JOINT), "
            "both in a log to fit and in one to validate on"
        )
    if gap_term and base != "fixed":
        raise InputError("--gap-term: needs a fixed base; a walk is not fitted by simulating it")
    fit: Fit
    compare: Callable[[RobotModel, Log, World], Comparison]
    if base == "fixed":
        fit = fit_fixed(model, fitted, threads=threads, advance=lambda share: advance(0.7 * share))
        compare = partial(compare_fixed, down=fit.down)
    else:
        fit = fit_floating(model, fitted)
        compare = partial(compare_floating, uphill_rad=fit.uphill_rad)
        advance(0.7)

    def validate(world: World) -> list[Comparison]:
        return [compare(model, log, world) for log in held_out]

    paths = [log.path for log in logs]
    outcome = Outcome(model, base, paths, fit, validate(fit.world(model.parts)), notes)
    advance(0.1)
    if actuator_net:
        _try_network(outcome, fitted, held_out, validate, folder / NETWORK_FILE, threads)
    outcome.gap = measure_gap(outcome.comparisons, held_out)

    def refinement(with_residual: bool) -> Refinement:
        assert isinstance(outcome.fit, FixedFit)
        return Refinement(model, fitted, outcome.fit, outcome.network, threads, with_residual)

    if residual:
        again = (
            refinement(True).by_angles() if base == "fixed" else fit_floating(model, fitted, True)
        )
        _try_refinement(outcome, "residual", again, held_out, validate)
    if gap_term:
        again = refinement(bool(outcome.fit.residual)).against_a_discriminator()
        _try_refinement(outcome, "gap_term", again, held_out, validate)
    notes += outcome.fit.notes
    advance(0.1)
    if warning := _model_warning(outcome.comparisons):
        outcome.advice = Advice(None, warning)
    elif source:
        outcome.advice = advise(model, source, outcome.world(uncertain=True), threads)
    advance(0.1)
    ranges = replace(training_ranges(outcome.fit, model), actuator_net=outcome.network)
    write_world(
        folder / WORLD_FILE, outcome.world(), model.parts, "Fitted to recordings of the robot."
    )
    comment = "Ranges to train in. What was not fitted keeps its default range."
    write_world(folder / RANGES_FILE, ranges, model.parts, comment)
    return outcome


def _split(
    logs: Sequence[Log], others: Sequence[Log], notes: list[str]
) -> tuple[list[Log], list[Log]]:
    for log in (*logs, *others):
        find_tracks(log)
    for other in others:
        angles = other.need("position").values
        if any(np.array_equal(angles, log.need("position").values) for log in logs):
            notes.append(f"{other.path.name} is also fitted, so its error is no validation")
    if others:
        return list(logs), list(others)
    notes.append("without --validate, the middle fifth of each log is held back to validate on")
    parts = [hold_back(log) for log in logs]
    return [log for fitted, _ in parts for log in fitted], [held for _, held in parts]


def _try_network(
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
    recommended = wins and motion <= _SAME * parametric
    reason = "It predicts the torque better than the delayed PD, and the motion no worse."
    if not wins:
        reason = f"It does not cut the delayed PD's error by {1 - _TORQUE_WIN:.0%} on every log."
    elif not recommended:
        reason = "It predicts the reported torque better, but the motion worse."
    outcome.trial = NetworkTrial(scores, motion, parametric, network.delay_ms, recommended, reason)
    if recommended:
        outcome.fit, outcome.comparisons, outcome.network = fit, comparisons, path
        outcome.notes.append(f"the actuator network has seen up to {network.peak_nm:.1f} N m")


def _try_refinement(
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
        kept = _SAME * new < old
    else:
        kept = bool(gap and outcome.gap and gap.after < outcome.gap.after) and new < _SAME * old
    gaps = (each.after if each else None for each in (gap, outcome.gap))
    outcome.refinements[name] = RefinementTrial(kept, new, old, *gaps)
    if kept:
        outcome.fit, outcome.comparisons, outcome.gap = fit, comparisons, gap


def _mean_rmse_rad(comparisons: list[Comparison]) -> float:
    return float(np.mean([one.rmse_rad()[1] for one in comparisons]))


def _model_warning(comparisons: list[Comparison]) -> str | None:
    """Why the fitted world is no ground for advice, if it is not."""
    for one in comparisons:
        before, after = one.rmse_rad()
        motion = float(np.sqrt(np.nanvar(one.recorded, 0).mean()))
        if after > _SAME * before + 1e-3:
            return f"On {one.log.name} the fitted world is further off than the nominal one."
        if after > _UNEXPLAINED * motion + 5e-3:
            return (
                f"On {one.log.name} the fitted world is off by {after * 1e3:.0f} mrad, in a motion "
                f"of {motion * 1e3:.0f}. Check the robot file, the gains and --base."
            )
    return None
