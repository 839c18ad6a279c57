"""The parts of the logs between the robot's changes, and a fit for each."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ferris_bridge.core import InputError
from ferris_bridge.core.world import PARAMETERS
from ferris_bridge.identify.changes.change import Change
from ferris_bridge.identify.floating.stretches import LEAST_S
from ferris_bridge.identify.result import Estimate, Fit
from ferris_bridge.identify.review import TOGETHER_S, Review
from ferris_bridge.identify.tracks import cut, find_tracks
from ferris_bridge.logs.log import Log

LEAST_PART_S = LEAST_S + 0.5
MOST_PARTS = 5
"""Only so many of the last ones are fitted."""
_MARGIN_S = 0.15  # by which a change's time may be off
_DOUBT = 0.2  # of a step's size
_DELAY_DOUBT_MS = 3.0  # the spacing of the lags that are tried


@dataclass
class Part:
    """Pieces of logs throughout which the robot stayed the same."""

    changes: list[Change] = field(default_factory=list)
    """From the part before. The first has what differs from the model."""
    logs: list[Log] = field(default_factory=list)
    """Only those that have something to fit."""
    since: tuple[Log, float] | None = None
    """The log and the time of the change with which it begins."""
    fit: Fit = field(default_factory=lambda: Fit({}))
    fitted: bool = False
    """If it is too short for that, its `fit` is the one before with the `changes`."""

    @property
    def length_s(self) -> float:
        return sum(track.length_s for log in self.logs for track in find_tracks(log))

    def add(self, piece: Log) -> None:
        try:
            find_tracks(piece)
        except InputError:
            return
        self.logs.append(piece)


def split_at_changes(reviews: Sequence[Review]) -> list[Part]:
    """The logs are taken to follow each other, so a part may go on into the next."""
    first = reviews[0]
    parts = [Part([change for change in first.history.changes if change not in first.steps])]
    for each in reviews:
        begin_s = -np.inf
        for change in each.steps:
            if change.at_s > begin_s + TOGETHER_S:
                parts[-1].add(cut(each.log, begin_s, change.at_s - _MARGIN_S))
                parts.append(Part())
            parts[-1].changes.append(change)
            parts[-1].since = each.log, change.at_s
            begin_s = change.at_s + _MARGIN_S
        parts[-1].add(cut(each.log, begin_s, np.inf) if each.steps else each.log)
    return parts


def fit_earlier_parts(parts: Sequence[Part], fit_logs: Callable[[list[Log]], Fit]) -> None:
    """The last is left to the caller, with the fit before it and its own changes."""
    fit = Fit({})
    for from_the_end, part in zip(reversed(range(len(parts))), parts, strict=True):
        fit = with_changes(fit, part.changes)
        if 0 < from_the_end < MOST_PARTS and part.length_s >= LEAST_PART_S:
            with suppress(InputError):  # as when the robot stood still
                fit = fit_logs(part.logs)
                part.fitted = True
        part.fit = fit


def with_changes(fit: Fit, changes: Sequence[Change]) -> Fit:
    """The fit, with the values that the changes led to."""
    parameters = dict(fit.parameters)
    undetermined = list(fit.undetermined)
    for change in filter(lambda change: change.key in PARAMETERS, changes):
        bounds = PARAMETERS[change.key]
        half = _DOUBT * abs(change.after - change.before)
        half = _DELAY_DOUBT_MS if change.key.endswith("_ms") else half
        ends = np.clip(change.after + half * np.array([0, -1, 1]), bounds.low, bounds.high)
        for name in [f"{change.key}.{joint}" for joint in change.joints] or [change.key]:
            parameters[name] = Estimate(*ends.tolist())
            undetermined = [other for other in undetermined if other != name]
    return replace(fit, parameters=parameters, undetermined=undetermined)
