"""An identification in words and tables, the same on the terminal and on the page."""

import math
from dataclasses import dataclass
from pathlib import Path

from ferris_bridge.identify.advice import DURATION_S, EPISODES
from ferris_bridge.identify.floating.stretches import ADAPT_NEEDS_S
from ferris_bridge.identify.outcome import NetworkTrial, Outcome
from ferris_bridge.identify.outputs import RANGES_FILE, WORLD_FILE, part_file
from ferris_bridge.identify.parts import MOST_PARTS
from ferris_bridge.identify.result import CONFIDENCE, SLOPE, Estimate, Fit
from ferris_bridge.identify.tracks import find_tracks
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
    options: dict[Path, ReadOptions]
    """With which each log was read."""

    def reading(self, log: Log) -> ReadOptions:
        return self.options[log.path]


def next_command(outcome: Outcome, given: Invocation) -> tuple[str, str] | None:
    """What it is for, and the command, with this robot and this policy."""
    robot, action, folder = outcome.model.robot, outcome.advice.action, given.folder
    options = robot_option(robot)
    if action in ("inspect", None):
        troubled = [each.log for each in outcome.reviews if each.incidents or each.steps]
        if not troubled:
            return None
        reading = given.reading(troubled[0]).arguments()
        return "To see why", command_line("report", troubled[0].path, *options, *reading)
    assert given.policy
    if action == "retrain":
        words = "--ranges", folder / RANGES_FILE, "-o", folder / "training"
        return "To train one for this robot", command_line("train", *options, *words)
    policy = Path(given.policy).expanduser()
    options += ["--policy", policy if policy.exists() else given.policy]
    last = outcome.parts[-1]
    lengths_s = [sum(track.length_s for track in find_tracks(log)) for log in last.logs]
    if (
        action == "adapt"
        and outcome.base == "floating"
        and max(lengths_s, default=0) >= ADAPT_NEEDS_S
    ):
        log = last.logs[lengths_s.index(max(lengths_s))]
        changed = last.since and last.since[0].path == log.path
        since_s = last.since[1] + log.origin_s if last.since and changed else 0
        options += [
            *given.reading(log).arguments(),
            f"--since={since_s:.4g}",
            "-o",
            folder / "adapted",
        ]
        return "To tune it to this robot", command_line("adapt", log.path, *options)
    purpose = "For a closer look"
    if action == "adapt":
        purpose = (
            f"Adapting needs a recording of {ADAPT_NEEDS_S:g} s or more of walking. "
            "To see first how it fares"
        )
    return purpose, command_line("eval", *options, "--world", folder / WORLD_FILE)


def happened(outcome: Outcome) -> list[list[str]]:
    """For each log with incidents or changes: a title, and its paragraphs."""
    blocks = []
    for review in outcome.reviews:
        incidents, steps = review.incidents[:_NAMED], review.steps[-_NAMED:]
        if not (incidents or steps):
            continue
        titles = [each.title for each in incidents if each.kind in ("fault", "halt")]
        titles += [f"The robot changed at {steps[0].at_s:.1f} s"] if steps else []
        title = "; ".join(titles or [each.title for each in incidents])
        lines = [(each.at_s, f"{each.title}. {each.text}") for each in incidents]
        lines += [(step.at_s, step.describe(outcome.model.robot)) for step in steps]
        texts = [text for _, text in sorted(lines)]
        if more := len(review.incidents) + len(review.steps) - len(lines):
            texts.append(f"There are {more} more, which --json lists.")
        blocks.append([f"{review.log.path.name}: " * (len(outcome.reviews) > 1) + title, *texts])
    return blocks


def advice(outcome: Outcome, given: Invocation) -> list[str]:
    """A title, and its paragraphs."""
    action, reason = outcome.advice.action, outcome.advice.reason
    step = next_command(outcome, given)
    command = ["{}, run `{}`".format(*step)] if step else []
    if outcome.problem:
        unwritten = " So no world is written." * outcome.worse_than_nominal
        return ["The fit has failed", reason + unwritten, *command]
    if action is None:
        return ["No advice", reason, *command]
    titles = {"deploy": "Deploy as is", "inspect": "Do not deploy yet"}
    title = titles.get(action, f"{action.capitalize()} the policy")
    basis = (
        f"The scores are from {EPISODES} simulated episodes of {DURATION_S:g} s in each, with the "
        "robot's backup and delay compensation."
    )
    if outcome.base == "fixed":
        basis += " A hung robot shows nothing of its payload or the ground."
    if "action_delay_ms" in outcome.fit.undetermined:
        basis += " These logs do not show the delay, so the scores have the model's own."
    if len(outcome.parts) > 1:
        basis += " The fitted world is the robot after its last change."
        if action in ("adapt", "retrain") and any(c.harms for c in outcome.parts[-1].changes):
            title = f"Undo the change, or {action} the policy"
    return [title, f"{reason} {basis}", *command]


def parts(outcome: Outcome) -> tuple[Table, list[str]]:
    """What changed, and the delays and the load, on each side. Empty if nothing did."""
    shown = outcome.parts[-MOST_PARTS:] if len(outcome.parts) > 1 else []
    changed = [
        f"{change.key}.{joint}" if joint else change.key
        for part in shown[1:]
        for change in part.changes
        for joint in change.joints[:_NAMED] or [""]
    ]

    def cell(fit: Fit, name: str) -> str:
        known = name in fit.parameters and name not in fit.undetermined
        return _digits(fit.parameters[name])[0] if known else "nominal"

    names = dict.fromkeys([*changed, "action_delay_ms", "sensor_delay_ms", "payload_kg"])
    rows = [
        [name, *(cell(part.fit, name) for part in shown)]
        for name in names
        if any(name in part.fit.parameters for part in shown)
    ]
    titles = [f"from {part.since[1]:.1f} s" if part.since else "at first" for part in shown]
    lines = []
    first_number = len(outcome.parts) - len(shown) + 1
    for number, (title, part) in enumerate(zip(titles, shown, strict=True), first_number):
        line = f"{title.capitalize()}: {part.length_s:.1f} s"
        line += ", fitted" if part.fitted else ", too short to fit, so only the change is measured"
        if not outcome.worse_than_nominal and (part.fitted or part is shown[-1]):
            line += f"; see {WORLD_FILE if part is shown[-1] else part_file(number)}"
        lines.append(f"{line}.")
    if not outcome.comparisons:
        lines.append("Too little follows the last change to validate that world.")
    return (["Parameter", *titles], rows), lines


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
