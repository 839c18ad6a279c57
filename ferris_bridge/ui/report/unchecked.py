"""What a report could not check in a recording, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ferris_bridge.identify.changes import MECHANICS_SIGNALS, History
from ferris_bridge.logs.log import column_names, topic_names
from ferris_bridge.logs.noise import NOISY, SLOWEST_NOISE_S
from ferris_bridge.ui.report.causes import CAUSES, Verdict
from ferris_bridge.ui.report.drives import COARSE_S
from ferris_bridge.ui.report.measures import Measures
from ferris_bridge.ui.report.recording import SHORTEST_WINDOW_S, ReportInput

_LAW = "target", "kp", "kd"
_DRIVES = (*_LAW, "velocity", "effort")
_NO_FIT = "the joints move too little, or their torques do not follow the PD law"


@dataclass(frozen=True)
class Unchecked:
    kind: str
    """That of the finding which may have been missed."""
    what: str
    why: str


def find_unchecked(
    recording: ReportInput, measures: Measures, verdicts: Mapping[str, Verdict], history: History
) -> list[Unchecked]:
    """Whole causes first, and then the parts of those that were not found."""
    signals = recording.log.signals
    reasons = {
        "delay": _lacking(recording, *_DRIVES) or _NO_FIT,
        "damping": _lacking(recording, *_LAW) or _NO_FIT,
        "noise": _too_slow(recording, "position"),
        "saturation": _lacking(recording, *_DRIVES) or _NO_FIT,
    }
    if not measures.values:
        reasons = dict.fromkeys(reasons, _no_windows(recording, measures))
    found = [Unchecked(c, CAUSES[c][0], reasons[c]) for c in CAUSES if verdicts[c].found is None]
    found += [part for part in _parts(recording, measures) if verdicts[part.kind].found is False]
    if "orientation" not in signals:
        found.append(Unchecked("fault", "Falls", _lacking(recording, "orientation")))
    if lacking := _lacking(recording, "command", "base_velocity"):
        found.append(Unchecked("tracking", "Following the command", lacking))
    if history.why_no_mechanics:
        why = _lacking(recording, *MECHANICS_SIGNALS) or history.why_no_mechanics
        found.append(Unchecked("mechanics", "The load, the motors' strength and the ground", why))
    return found


def _parts(recording: ReportInput, measures: Measures) -> Iterator[Unchecked]:
    def unknown(name: str) -> bool:
        return bool(np.isnan(measures.get(name)).all())

    no_fit = _lacking(recording, *_DRIVES) or _NO_FIT
    if unknown("delay"):
        why = "only the shield measures that, while it walks"
        yield Unchecked("delay", "The delay from a reading to its target", why)
    period_s = recording.log.need("position").period_s()
    if unknown("lag"):
        yield Unchecked("delay", "A change of the drives' delay in the last seconds", no_fit)
    elif period_s > COARSE_S:
        why = f"the joint states come at {1 / period_s:.0f} Hz"
        yield Unchecked("delay", f"The delay to better than {1e3 * period_s:.0f} ms", why)
    if unknown("damping"):
        yield Unchecked("damping", "The damping that the drives really give", no_fit)
    for name in NOISY:
        if unknown(f"noise_{name}"):
            why = _lacking(recording, name) or _too_slow(recording, name)
            yield Unchecked("noise", f"The noise of the {name.replace('_', ' ')}", why)


def _lacking(recording: ReportInput, *names: str) -> str:
    missing = recording.log.missing(*names)
    if not missing:
        return ""
    gains = "; --kp and --kd can give the gains" * bool({"kp", "kd"} & set(missing))
    if recording.is_table:
        return f"it lacks the columns {', '.join(map(column_names, missing))}{gains}"
    by_topic: dict[str, list[str]] = {}
    for name in missing:
        by_topic.setdefault(topic_names(name), []).append(name.replace("_", " "))
    parts = (f"{', '.join(names)} from {topic}" for topic, names in by_topic.items())
    return f"it has no {', and no '.join(parts)}{gains}"


def _too_slow(recording: ReportInput, name: str) -> str:
    rate_hz = 1 / max(recording.log.need(name).period_s(), 1e-6)
    return f"it has {rate_hz:.0f} readings a second, and needs {round(1 / SLOWEST_NOISE_S, -2):.0f}"


def _no_windows(recording: ReportInput, measures: Measures) -> str:
    position = recording.log.need("position")
    if len(measures.time):
        return f"it has only {1 / max(position.period_s(), 1e-6):.3g} joint states a second"
    if not recording.spans("stand", "walk"):
        return "the robot neither stood nor walked"
    longest_s = max(end - begin for begin, end in recording.spans("stand", "walk"))
    return f"it shows {longest_s:.2f} s on end, and a check needs {SHORTEST_WINDOW_S:g}"
