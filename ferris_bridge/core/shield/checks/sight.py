"""Checks that a policy which sees has lately had a good view."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.trips import Response, Trip

_UNREPORTED = Fault(Code.VIEW_STALE, topic="policy/sight")


class Sighting(NamedTuple):
    """How well one policy sees, as whoever runs it tells the shield."""

    age_s: float
    """Since the newest good frame that it has was taken; infinite if it has had none."""
    cause: Fault
    """Why it has no newer one."""


def encode_sightings(sightings: Mapping[str, Sighting]) -> str:
    """`sightings` are by the policy's name."""
    entries = {
        name: {"age_s": age_s if math.isfinite(age_s) else None, "cause": cause.as_json()}
        for name, (age_s, cause) in sightings.items()
    }
    return json.dumps(entries)


def decode_sightings(text: str) -> dict[str, Sighting]:
    """Nothing for a text that is not from `encode_sightings`."""
    try:
        return {
            name: Sighting(math.inf if entry["age_s"] is None else float(entry["age_s"]), cause)
            for name, entry in json.loads(text).items()
            if (cause := Fault.from_json(entry["cause"]))
        }
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        return {}


class SightCheck:
    """A view that is too old first slows the robot, and then stops it.

    A view ages by the shield's own clock, so reports that cease count like a camera that does.
    """

    def __init__(self, safety: Safety, sees: Sequence[bool], count: int) -> None:
        """`sees` tells for each policy whether it needs a view."""
        self._slow_s, self._stop_s = safety.camera_slow_s, safety.camera_stop_s
        self._seen_at = np.where(np.array(sees)[:, None], np.full(count, -np.inf), np.inf)
        self._causes: dict[tuple[int, int], Fault] = {}
        self._watching = any(sees)

    def report(self, now: float, policy: int, index: int, sighting: Sighting) -> None:
        if self._seen_at[policy, index] < np.inf:
            age_s = sighting.age_s if sighting.age_s >= -self._slow_s else np.inf  # or NaN
            self._seen_at[policy, index] = now - max(age_s, 0.0)
            self._causes[policy, index] = sighting.cause

    def waive(self) -> None:
        """For a replay or a trial in which no camera runs."""
        self._seen_at[:], self._watching = np.inf, False

    def fault(self, now: float, policy: int, index: int) -> Fault | None:
        """Why this policy may not be given the legs."""
        age_s = now - self._seen_at[policy, index]
        return self._fault(policy, index, age_s, self._slow_s) if age_s > self._slow_s else None

    def trips(self, now: float, policies: Indices, in_charge: Mask) -> Iterator[Trip]:
        if self._watching:
            age_s = now - self._seen_at[policies, np.arange(len(policies))]
            yield self._trip(Response.SLOW, self._slow_s, age_s, policies.copy(), in_charge)
            yield self._trip(Response.SIT, self._stop_s, age_s, policies.copy(), in_charge)

    def _trip(
        self, response: Response, limit_s: float, age_s: Array, policies: Indices, among: Mask
    ) -> Trip:
        which = among & (age_s > limit_s)
        return Trip(which, response, lambda i: self._fault(policies[i], i, age_s[i], limit_s))

    def _fault(self, policy: int, index: int, age_s: float, limit_s: float) -> Fault:
        cause = self._causes.get((policy, index), _UNREPORTED)
        if cause.code is Code.VIEW_STALE and math.isinf(age_s):
            return Fault(Code.NEVER_HEARD, topic=cause.topic)
        return replace(cause, value=float(age_s), limit=limit_s)
