"""What happened in a log that is to be fitted."""

from dataclasses import dataclass
from functools import cached_property

from ferris_bridge.identify.changes import History, find_history
from ferris_bridge.identify.changes.change import Change
from ferris_bridge.identify.drive_law import DRIVE_SIGNALS
from ferris_bridge.identify.tracks import find_tracks
from ferris_bridge.logs.incidents import Incident, find_incidents, with_modes
from ferris_bridge.logs.log import Log
from ferris_bridge.sim.model import RobotModel

TOGETHER_S = 1.0  # changes within so long are one moment


@dataclass(frozen=True)
class Review:
    """One log's incidents and changes."""

    log: Log
    incidents: list[Incident]
    history: History
    notes: list[str]
    """On what could not be checked."""

    @cached_property
    def steps(self) -> list[Change]:
        """The changes within the log, once the robot has moved for a moment."""
        begin_s = find_tracks(self.log)[0].begin + TOGETHER_S / 2
        return [change for change in self.history.changes if change.at_s > begin_s]

    @property
    def faults(self) -> list[Incident]:
        return [incident for incident in self.incidents if incident.kind == "fault"]


def review(log: Log, model: RobotModel, base: str) -> Review:
    hung = base == "fixed"
    incidents = find_incidents(log, model.robot, hung=hung)
    history = find_history(log, model.robot, None if hung else model)
    for at_s, kind, evidence in log.triggers:
        if kind != "safety" or not incidents:
            title = f"The monitor raised a trigger at {at_s:.1f} s"
            # It lists every metric that has moved, also where the cause lies elsewhere.
            explained = any(change.at_s < at_s + TOGETHER_S for change in history.changes)
            text = "The gait left its baseline." if explained else f"Its evidence: {evidence}."
            incidents.append(Incident(at_s, title, text, kind="trigger"))
    incidents += [push.as_incident() for push in history.pushes]
    log = log if hung else with_modes(log, model.robot)
    return Review(log, incidents, history, _unchecked(log, history, hung))


def _unchecked(log: Log, history: History, hung: bool) -> list[str]:
    notes = []
    if not log.missing("target") and (lacking := log.missing(*DRIVE_SIGNALS)):
        notes.append(f"a change of the delay would be missed: it has no {' or '.join(lacking)}")
    if not hung and history.why_no_mechanics:
        notes.append(f"a change of load or motors would be missed: {history.why_no_mechanics}")
    return [f"{log.path.name}: {note}" for note in notes]
