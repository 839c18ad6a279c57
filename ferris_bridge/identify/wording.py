"""An identification in words and tables, the same on the terminal and on the page."""

import math
from dataclasses import dataclass
from pathlib import Path

from ferris_bridge.identify.floating.stretches import ADAPT_NEEDS_S
from ferris_bridge.identify.result import CONFIDENCE, SLOPE, Estimate, Fit
from ferris_bridge.identify.tracks import find_tracks
from ferris_bridge.identify.workflow import (
    DURATION_S,
    EPISODES,
    RANGES_FILE,
    WORLD_FILE,
    NetworkTrial,
    Outcome,
)
from ferris_bridge.logs.commands import command_line, robot_option
from ferris_bridge.logs.log import Log
from ferris_bridge.logs.options import ReadOptions

Table = tuple[list[str], list[list[str]]]
_NAMED = 6


@dataclass(frozen=True)
class Invocation:
    """What the next command has to be told again."""

    folder: Path
    """Where the results will be."""
    policy: str | None
    logs: list[tuple[Log, ReadOptions]]


def next_command(outcome: Outcome, given: Invocation) -> tuple[str, str] | None:
    """What it is for, and the command, with this robot and this policy."""
    robot, action, folder = outcome.model.robot, outcome.advice.action, given.folder
    if action is None or given.policy is None:
        return None
    options = robot_option(robot)
    if action == "retrain":
        words = "--ranges", folder / RANGES_FILE, "-o", folder / "training"
        return "To train one for this robot", command_line("train", *options, *words)
    policy = Path(given.policy).expanduser()
    options += ["--policy", policy if policy.exists() else given.policy]
    lengths_s = [sum(track.length_s for track in find_tracks(log)) for log, _ in given.logs]
    if action == "adapt" and outcome.base == "floating" and max(lengths_s) >= ADAPT_NEEDS_S:
        log, reading = given.logs[lengths_s.index(max(lengths_s))]
        options += [*reading.arguments(), "--since=0", "-o", folder / "adapted"]
        return "To tune it to this robot", command_line("adapt", log.path, *options)
    purpose = "For a closer look"
    if action == "adapt":
        purpose = (
            f"Adapting needs a recording of {ADAPT_NEEDS_S:g} s or more of walking. "
            "To see first how it fares"
        )
    return purpose, command_line("eval", *options, "--world", folder / WORLD_FILE)


def advice(outcome: Outcome, given: Invocation) -> list[str]:
    """A title, and its paragraphs."""
    action, reason = outcome.advice.action, outcome.advice.reason
    if action is None or (step := next_command(outcome, given)) is None:
        return ["No advice", reason]
    title = {"deploy": "Deploy as is"}.get(action, f"{action.capitalize()} the policy")
    basis = f"That is from {EPISODES} simulated episodes of {DURATION_S:g} s in each."
    if outcome.base == "fixed":
        basis += " A hung robot shows nothing of its payload or the ground."
    return [title, f"{reason} {basis}", "{}, run `{}`".format(*step)]


def validation(outcome: Outcome) -> Table:
    rows = [
        [one.log.name, *(f"{error * 1e3:.1f}" for error in one.rmse_rad())]
        for one in outcome.comparisons
    ]
    return ["Joint angle RMSE, mrad", "before", "after"], rows


def gap_and_refinements(outcome: Outcome) -> list[str]:
    lines = []
    if gap := outcome.gap:
        signals = _listed([f"{name} ({value:.2f})" for name, value in gap.signals.items()])
        lines.append(
            f"The gap is {gap.before:.2f} before the fit and {gap.after:.2f} after it: at 0 a "
            "discriminator cannot tell the simulation from the recording, and at 1 it always can."
            + f" It tells most by {signals}."
            * bool(signals)
        )
    for name, trial in outcome.refinements.items():
        what = {"residual": "The learned residual", "gap_term": "The fit with the gap term"}[name]
        gaps = (
            "" if trial.gap is None else f" The gap is {trial.gap:.2f} and {trial.gap_without:.2f}."
        )
        lines.append(
            f"{what} is {f'in {WORLD_FILE}' if trial.kept else 'left out'}. The held-out angles "
            f"are off by {trial.rmse_rad * 1e3:.1f} mrad with it, and by "
            f"{trial.rmse_without_rad * 1e3:.1f} without.{gaps}"
        )
    return lines


def parameters(outcome: Outcome) -> Table:
    rows = []
    for name, estimate in outcome.fit.parameters.items():
        value, low, high = _digits(estimate)
        known = name not in outcome.fit.undetermined
        rows.append([name, value if known else "unknown", f"{low} to {high}"])
    return ["Parameter", "value", f"{CONFIDENCE * 100:.0f} % interval"], rows


def _digits(estimate: Estimate) -> list[str]:
    """As many as the interval's width warrants."""
    width = estimate.high - estimate.low
    places = min(max(1 - math.floor(math.log10(width)), 0), 6) if 0 < width < math.inf else 3
    numbers = estimate.value, estimate.low, estimate.high
    return [f"{round(number, places) + 0.0:.{places}f}" for number in numbers]


def limits(fit: Fit) -> list[str]:
    """What the data cannot say."""
    lines = []
    if fit.undetermined:
        names = _listed(_by_key(fit))
        lines.append(f"The data do not determine {names}; the nominal value stays.")
    if fit.confounded:
        pairs = [f"{one} from {other}" for one, other in fit.confounded]
        lines.append(f"The data cannot tell {_listed(pairs)}.")
    return lines


def _by_key(fit: Fit) -> list[str]:
    """The undetermined parameters, with a key standing for all of its elements."""
    known = {name.partition(".")[0] for name in set(fit.parameters) - set(fit.undetermined)}
    known.add(SLOPE.partition(".")[0])
    keys = {name: name.partition(".")[0] for name in fit.undetermined}
    return list(dict.fromkeys(name if key in known else key for name, key in keys.items()))


def _listed(items: list[str]) -> str:
    more = f", and {len(items) - _NAMED} more" * (len(items) > _NAMED)
    return ", ".join(items[:_NAMED]) + more


def network_verdict(trial: NetworkTrial) -> str:
    verdict = f"in {WORLD_FILE}" if trial.recommended else "not recommended"
    return (
        f"The actuator network is {verdict}. {trial.reason} The joint angles are off by "
        f"{trial.rmse_rad * 1e3:.1f} mrad with it, and by {trial.parametric_rmse_rad * 1e3:.1f} "
        f"without. It goes with action_delay_ms: {trial.delay_ms:g}."
    )


def torques(trial: NetworkTrial) -> Table:
    rows = [[s.log.name, f"{s.delayed_pd_nm:.3f}", f"{s.network_nm:.3f}"] for s in trial.scores]
    return ["Torque RMSE, N m", "delayed PD", "network"], rows
