"""Percentiles of durations in constant memory."""

import math

import numpy as np

_SHORTEST_S = 1e-6
_BINS_PER_E = 100  # each bin is 1 % wider than the one before
_BINS = 1700  # up to 24 s


class Durations:
    """A histogram of durations, good to 1 %."""

    def __init__(self) -> None:
        self._counts = np.zeros(_BINS, np.int64)
        self.count = 0
        self.worst_s = 0.0

    def add(self, seconds: float) -> None:
        index = int(math.log(max(seconds / _SHORTEST_S, 1.0)) * _BINS_PER_E)
        self._counts[min(index, _BINS - 1)] += 1
        self.count += 1
        self.worst_s = max(self.worst_s, seconds)

    def percentile_s(self, percent: float) -> float | None:
        if not self.count:
            return None
        index = np.searchsorted(np.cumsum(self._counts), max(self.count * percent / 100, 1))
        return min(_SHORTEST_S * math.exp((index + 0.5) / _BINS_PER_E), self.worst_s)

    def summary_ms(self) -> dict[str, float | None]:
        values = {f"p{percent}": self.percentile_s(percent) for percent in (50, 99)}
        values["worst"] = self.worst_s if self.count else None
        return {name: None if s is None else round(s * 1e3, 3) for name, s in values.items()}
