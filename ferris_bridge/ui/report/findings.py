"""What is wrong in a recording, in plain words."""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core.shield import PERIOD_S
from ferris_bridge.logs.replay import replay
from ferris_bridge.logs.replay_input import sampled_steps
from ferris_bridge.ui.report.causes import CAUSES, Verdict, lasting
from ferris_bridge.ui.report.measures import Measures
from ferris_bridge.ui.report.subject import Subject

_TRACKING = ("forward", "m/s", 0.25), ("sideways", "m/s", 0.25), ("turning", "rad/s", 0.4)
_MOST_FAULTS = _MOST_CHANGES = 5


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    text: str
    at_s: float | None = None


def find(subject: Subject, measures: Measures, verdicts: dict[str, Verdict]) -> list[Finding]:
    """Faults, then the causes of shaking with the likeliest first, then tracking and changes."""
    faults = subject.log.faults
    found = [
        Finding("fault", f"A fault at {at:.1f} s", f"The reason: {reason}.", round(at, 3))
        for at, reason in faults[:_MOST_FAULTS]
    ]
    if len(faults) > _MOST_FAULTS:
        more = len(faults) - _MOST_FAULTS
        found.append(
            Finding("fault", f"{more} more faults", "The command ferris replay lists them all.")
        )
    found += _unshielded(subject)
    blamed = [cause for cause in CAUSES if verdicts[cause].found]
    for cause in blamed:
        (title, advice), verdict = CAUSES[cause], verdicts[cause]
        if cause == "saturation" and len(blamed) > 1:
            advice = f"It may well follow from {CAUSES[blamed[0]][0].lower()}, so mend that first."
        since = f"It first shows at {verdict.since_s:.0f} s."
        at_s = verdict.since_s and round(verdict.since_s, 1)
        found.append(Finding(cause, title, f"{verdict.evidence} {since} {advice}", at_s))
    return found + _tracking(measures) + _changes(subject)


def _changes(subject: Subject) -> list[Finding]:
    """A `safety` trigger is left out, since faults and interventions are reported by themselves."""
    changes = [change for change in subject.changes if change.kind != "safety"]
    advice = "The command ferris adapt fits what follows the last change, and tunes the policy."
    return [
        Finding(
            "change",
            f"The monitor noticed a change at {at_s:.0f} s",
            f"Its evidence: {evidence}. {advice}",
            round(at_s, 1),
        )
        for at_s, _, evidence in changes[-_MOST_CHANGES:]
    ]


def _unshielded(subject: Subject) -> list[Finding]:
    """A log that ran without the shield has no faults of its own, however bad it was."""
    log = replace(subject.log, notes=[])
    if log.modes or not all(name in log.signals for name in ("orientation", "target", "kp", "kd")):
        return []
    faults = replay(sampled_steps(log, PERIOD_S), log, subject.robot, None)["shield"]["faults"]
    title = "The shield would have stopped it at {at_s:.1f} s"
    return [
        Finding("fault", title.format(**fault), f"The reason: {fault['reason']}.", fault["at_s"])
        for fault in faults
    ]


def _tracking(measures: Measures) -> list[Finding]:
    misses = []
    for error, (axis, unit, limit) in zip(
        measures.get("velocity_error").T, _TRACKING, strict=False
    ):
        known, bad = ~np.isnan(error), np.abs(error) > limit
        # The first second of a walk is spent on getting up to speed.
        if known.sum() > 1 and bad.sum() > 1 and lasting(measures, bad, known):
            misses.append(f"{np.median(np.abs(error[bad])):.2f} {unit} {axis}")
    if not misses:
        return []
    text = (
        f"By the robot's own estimate it misses the command by {' and '.join(misses)}. "
        "Look for slipping feet, a load, or a command beyond the policy's range."
    )
    return [Finding("tracking", "It does not follow the command", text)]
