"""A recording's faults and falls: those that it holds, and those that it only shows."""

from dataclasses import dataclass, replace

import numpy as np

from ferris_bridge.core import Code, Fault, InputError
from ferris_bridge.core.control.modes import POWERED_MODES
from ferris_bridge.core.signals import SHIELD_PERIOD_S
from ferris_bridge.logs.replay.comparison import replay
from ferris_bridge.logs.replay.inputs import sampled_steps
from ferris_bridge.ui.report.recording import ReportInput

_FALLS = Code.TILT, Code.COLLAPSED
_SAME_FALL_S = 0.5


@dataclass(frozen=True)
class Incident:
    at_s: float
    title: str
    text: str
    fault: Fault | None = None
    fell: bool = False

    @property
    def name(self) -> str:
        return f"the {'fall' if self.fell else 'fault'} at {self.at_s:.1f} s"


def find_incidents(recording: ReportInput) -> list[Incident]:
    """In the order of time."""
    log, incidents = recording.log, _unshielded(recording)
    for (at, reason), fault in zip(log.faults, log.fault_data, strict=True):
        fell = fault.code in _FALLS
        title = f"It fell at {at:.1f} s" if fell else f"A fault at {at:.1f} s"
        caught = any(abs(at - catch) < _SAME_FALL_S for catch in log.catches)
        text = f"The reason: {reason}.{' The backup policy took over.' * caught}"
        incidents.append(Incident(at, title, text, fault, fell))
    for at, _ in recording.falls():
        before = log.mode_at(np.array([at - 2 * _SAME_FALL_S]))[0]
        was_driven = not log.modes or before in POWERED_MODES
        if was_driven and not any(i.fell and abs(i.at_s - at) < _SAME_FALL_S for i in incidents):
            text = f"The trunk tilted by more than {recording.robot.safety.max_tilt_rad:g} rad."
            incidents.append(Incident(at, f"It fell at {at:.1f} s", text, fell=True))
    return sorted(incidents, key=lambda incident: incident.at_s)


def _unshielded(recording: ReportInput) -> list[Incident]:
    """A log that ran without the shield has no faults of its own, however bad it was."""
    log = replace(recording.log, notes=[])
    if log.modes or not all(name in log.signals for name in ("orientation", "target", "kp", "kd")):
        return []
    try:
        steps = sampled_steps(log, SHIELD_PERIOD_S)
    except InputError:
        return []
    faults = replay(steps, log, recording.robot, {})["shield"]["faults"]
    falls, incidents = [at for at, _ in recording.falls()], []
    for at, reason in ((fault["at_s"], fault["reason"]) for fault in faults):
        title, text = f"The shield would have stopped it at {at:.1f} s", f"The reason: {reason}."
        fell = any(abs(at - fall) < _SAME_FALL_S for fall in falls)
        if fell:
            title, text = f"It fell at {at:.1f} s", f"The shield would have stopped it: {reason}."
        incidents.append(Incident(at, title, text, fell=fell))
    return incidents
