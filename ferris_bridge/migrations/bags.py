"""Opens the bags of release 0.1."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array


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
