"""What is wrong in a recording, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ferris_bridge.identify.floating.stretches import ADAPT_NEEDS_S
from ferris_bridge.logs.second_imu import imu_disagreement
from ferris_bridge.ui.report.causes import CAUSES, Verdict, lasting
from ferris_bridge.ui.report.faults import Incident
from ferris_bridge.ui.report.measures import Measures
from ferris_bridge.ui.report.recording import ReportInput

MOST_FAULTS = _MOST_CHANGES = 5
_TRACKING = ("forward", "m/s", 0.25), ("sideways", "m/s", 0.25), ("turning", "rad/s", 0.4)


@dataclass(frozen=True)
class Finding:
    kind: str
    title: str
    text: str
    at_s: float | None = None


def find(
    recording: ReportInput,
    measures: Measures,
    verdicts: Mapping[str, Verdict],
    incidents: Sequence[Incident],
) -> list[Finding]:
    """Faults, then the causes of shaking with the likeliest first, then tracking and changes."""
    found = [Finding("fault", i.title, i.text, round(i.at_s, 3)) for i in incidents[:MOST_FAULTS]]
    if more := incidents[MOST_FAULTS:]:
        text = f"The last is at {more[-1].at_s:.1f} s."
        if any(incident.fault for incident in more):
            text += f" To list the faults, run `{recording.command('replay')}`"
        found.append(Finding("fault", f"{len(more)} more faults or falls", text))
    blamed = [cause for cause in CAUSES if verdicts[cause].found]
    for cause in blamed:
        (title, advice), verdict = CAUSES[cause], verdicts[cause]
        if cause == "saturation" and len(blamed) > 1:
            advice = f"It may well follow from {CAUSES[blamed[0]][0].lower()}, so mend that first."
        since = f"It first shows at about {verdict.since_s:.0f} s."
        at_s = verdict.since_s and round(verdict.since_s, 1)
        found.append(Finding(cause, title, f"{verdict.evidence} {since} {advice}", at_s))
    if apart := imu_disagreement(recording.log, recording.legs):
        found.append(Finding("imu", "The two IMUs disagree", f"{apart[0].upper()}{apart[1:]}."))
    return found + _tracking(measures) + _changes(recording)


def _changes(recording: ReportInput) -> list[Finding]:
    """A `safety` trigger is left out, since faults and interventions are reported by themselves."""
    changes = [change for change in recording.changes if change.kind != "safety"][-_MOST_CHANGES:]
    if not changes:
        return []
    last_s = max(change.at_s for change in recording.changes)
    walked_s = sum(max(end - max(at, last_s), 0.0) for at, end in recording.spans("walk"))
    advice = f" To tune the policy to what follows, run `{recording.command('adapt')}`"
    if walked_s < ADAPT_NEEDS_S:
        advice = f" To adapt the policy, record {ADAPT_NEEDS_S:g} s of walking after the change."
    return [
        Finding(
            "change",
            f"The monitor noticed a change at {change.at_s:.0f} s",
            f"Its evidence: {change.evidence}.{advice * (change is changes[-1])}",
            round(change.at_s, 1),
        )
        for change in changes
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
