"""The shield's last seconds, for finding out what led to a fault."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.files import new_folder, write_atomically

FORMAT = 1
KEPT_S = 10.0


class BlackBox:
    """A ring of one robot's steps, in constant memory."""

    def __init__(self, period_s: float) -> None:
        self._rows = math.ceil(1.5 * KEPT_S / period_s)  # late targets cause extra steps
        self._times = np.full(self._rows, -np.inf)
        self._columns: dict[str, Array] = {}
        self._next = 0

    def add(self, now: float, values: Mapping[str, Array | float]) -> None:
        """The names and shapes are the same in every call."""
        if not self._columns:
            self._columns = {k: np.zeros((self._rows, *np.shape(v))) for k, v in values.items()}
        self._times[self._next] = now
        for name, value in values.items():
            self._columns[name][self._next] = value
        self._next = (self._next + 1) % self._rows

    def steps(self) -> dict[str, Array]:
        """A copy, oldest first. `time_s` ends at zero."""
        order = np.roll(np.arange(self._rows), -self._next)
        order = order[self._times[order] > self._times.max() - KEPT_S - 1e-6]
        columns = {name: column[order] for name, column in self._columns.items()}
        return {"time_s": self._times[order] - self._times.max(), **columns}


def write_dump(folder: Path, facts: Mapping[str, Any], steps: Mapping[str, Any]) -> None:
    """Makes `folder` with fault.json and steps.npz, whole or not at all."""
    with new_folder(folder) as scratch:
        np.savez(scratch / "steps.npz", **steps)
        text = json.dumps({"format": FORMAT, **facts}, indent=2)
        write_atomically(scratch / "fault.json", text.encode())
