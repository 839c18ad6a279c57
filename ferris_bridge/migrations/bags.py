"""Opens the bags of releases 0.1 and 0.2."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array, Robot
from ferris_bridge.core.shield.projection import Projection


def original_model(facts: dict[str, Any]) -> Path | None:
    """The model that a bag was recorded with, if the bag's copy may be partial and it is unchanged.

    Release 0.1 stored no meshes or included files. `facts` is the bag's `recording.json`.
    """
    path = Path(facts["model"].get("path", ""))
    if facts.get("whole_model") or not path.is_file():
        return None
    unchanged = hashlib.sha256(path.read_bytes()).hexdigest() == facts["model"].get("sha256")
    return path if unchanged else None


def settings_from_tunings(time: Array, rows: Array) -> list[tuple[float, dict[str, Any]]]:
    """The messages of `policy/tunings` as those of `policy/settings`, each with its time."""
    return [
        (at_s, {"step": int(row[0]), "tuning": row[1:].tolist()})
        for at_s, row in zip(time.tolist(), rows, strict=True)
        if np.isfinite(row).all()
    ]


def is_before_the_backup(facts: dict[str, Any]) -> bool:
    """Whether a release before 0.3 recorded the bag. Its shield had no backup and no forecast."""
    return "backup" not in facts


def without_ride_through(robot: Robot) -> Robot:
    """Before release 0.3 the shield damped at the first bad reading."""
    return replace(robot, safety=robot.safety.model_copy(update={"ride_through_s": 0.0}))


class EarlierProjection(Projection):
    """Before release 0.3 a target could lie beyond a stop at once, however fast its joint came."""

    def _earned_excess(
        self, previous: Array, lag_s: Array, left: Array, velocity: Array, delay_s: Array
    ) -> Array:
        return np.full_like(left, np.inf)
