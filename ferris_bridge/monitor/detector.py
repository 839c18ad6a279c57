"""Tells a lasting change from noise, once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, Mask
from ferris_bridge.monitor.baseline import WINDOW, Baseline
from ferris_bridge.monitor.extractor import REGRESSORS, Block
from ferris_bridge.monitor.metrics import HealthMetric, Kind

# Chosen on the runs of bench/detection.py --tuning.
_OWN_SHARE = 0.5  # a changed robot's metric varies by up to this share of its own change,
_WIDER = {True: 0.4, False: 1.5}  # and more as the robot has changed more; physical metrics least
_MOST_CHANGED = 3.0
_BACK_WITHIN, _BACK_LEAST = 0.3, 0.7  # a metric that comes back to health needs less to trigger
_SETTLE, _SETTLED = 12, 9  # blocks after a trigger, and the last of them that give the new anchor
_LEARNT = 120  # after so many blocks an anchor stays, so that a slow drift triggers too
_LAG_S = 0.6  # of the gauge's smoothing
_BEYOND = 1.2  # commands this far beyond the baseline's are not judged
_SHORT_WINDOW, _GROSS = 7, 1.5
_UNBROKEN_WINDOW, _UNBROKEN = 6, 0.85


@dataclass(frozen=True)
class Trigger:
    robot: int
    at_s: float
    began_s: float
    kind: Kind
    evidence: str


class Detector:
    """Detects lasting changes in the health metrics.

    Each metric's level is its recent median distance from what the baseline expects.

    A level is compared with its anchor: at first zero, soon this robot's own usual level, and after
    a trigger the new one. Arrays are (robots, metrics). A metric waits while it cannot be measured.
    """

    def __init__(self, baseline: Baseline, metrics: Sequence[HealthMetric], count: int) -> None:
        self._metrics, shape = metrics, (count, len(metrics))
        known = [baseline.signs.get(metric.name) for metric in metrics]
        self._weights = np.array([k.weights if k else [np.nan] * REGRESSORS for k in known]).T
        spreads = np.array(
            [k.spread if k and not s.exact else 0.0 for k, s in zip(known, metrics, strict=True)]
        )
        factors, least = np.array([(metric.spreads, metric.least) for metric in metrics]).T
        self._threshold = np.maximum(factors * spreads, least)
        self._fastest = _BEYOND * np.array(baseline.fastest) + 0.1
        self._physical = np.array([metric.physical for metric in metrics])
        self._either_way = np.array([metric.either_way for metric in metrics])
        self._wider = np.array([_WIDER[metric.physical] for metric in metrics])
        self._unfamiliar = np.array([metric.unfamiliar for metric in metrics])
        self._exact = np.array([metric.exact for metric in metrics])
        self._quick = np.array([metric.quick for metric in metrics])
        self._window, self._times = np.zeros((*shape, WINDOW)), np.full((*shape, WINDOW), np.nan)
        self._anchor, self._healthy, self.level = np.zeros((3, *shape))
        self._expected = np.full(shape, np.nan)
        self._learnt, self._settling = np.zeros((2, *shape), int)
        self._changed, self._tuned = np.zeros((2, count), bool)
        self._cause = np.zeros(shape, bool)

    def deviation(self) -> Array:
        """The distance from the baseline, in thresholds."""
        return self._one_sided(self.level) / self._threshold

    def reanchor(self, robots: Mask) -> None:
        self._settling[robots[:, None] & ~self._physical] = WINDOW
        self._tuned |= robots

    def update(self, block: Block) -> list[Trigger]:
        expected = block.regressors @ self._weights
        residual = block.metrics - expected
        new = np.isfinite(residual) & (np.abs(block.command) <= self._fastest).all(-1)[:, None]
        # The baseline knows how standing differs from walking only for a healthy robot.
        new &= self._exact | (block.moving | ~self._changed)[:, None]
        first = np.isnan(self._expected)
        self._expected[new] = np.where(first, expected, 0.8 * self._expected + 0.2 * expected)[new]
        oldest, times = self._window[..., 0].copy(), np.broadcast_to(block.time_s, new.T.shape).T
        for kept, value in (self._window, residual), (self._times, times):
            kept[new] = np.concatenate([kept[new][:, 1:], value[new][:, None]], -1)
        self._anchor_on(oldest, new)
        ordered = np.sort(self._window, -1)
        self.level = ordered[..., WINDOW // 2 - 1 : WINDOW // 2 + 1].mean(-1)
        newest = np.median(self._window[..., -_SHORT_WINDOW:], -1)
        self.level[:, self._exact] = newest[:, self._exact]
        # One that can only get worse must be so for most of the window: a hard push spoils half.
        judged = np.where(self._either_way, self.level, ordered[..., WINDOW // 4])
        # Only upwards, since a hard push can make the loss look lower for as long.
        unbroken = (self._window[..., -_UNBROKEN_WINDOW:].min(-1) - self._anchor) / _UNBROKEN
        sooner = self._quick * np.maximum(np.abs(newest - self._anchor) / _GROSS, unbroken)
        excess = np.maximum(self._one_sided(judged - self._anchor), sooner) / self._thresholds()
        excess *= self._settling == 0
        fired = np.flatnonzero((excess * new > 1.0).any(-1))
        return [self._trigger(int(i), float(block.time_s[i]), excess[i]) for i in fired]

    def _one_sided(self, change: Array) -> Array:
        return np.where(self._either_way, np.abs(change), np.maximum(change, 0.0))

    def _anchor_on(self, oldest: Array, new: Mask) -> None:
        """Only values that have left the window are learnt, so a change cannot hide itself."""
        learning = new & (self._settling == 0) & (self._learnt < _LEARNT)
        self._learnt += learning
        self._anchor += learning * (oldest - self._anchor) / np.maximum(self._learnt, 1)
        settled = new & (self._settling == 1)
        self._settling -= new & (self._settling > 0)
        if settled.any():
            self._anchor[settled] = np.median(self._window[settled][:, -_SETTLED:], -1)
            self._window[settled], self._learnt[settled] = self._anchor[settled][:, None], 0
        unchanged = ~self._changed[:, None] & (self._settling == 0)
        self._healthy[unchanged] = self._anchor[unchanged]

    def _thresholds(self) -> Array:
        young = np.minimum(WINDOW / np.maximum(self._learnt, 1), 1.0)
        moved = np.abs(self._anchor - self._healthy)
        most = np.minimum((moved / self._threshold).max(-1), _MOST_CHANGED)
        changed = np.maximum(most, self._changed | self._tuned)[:, None]
        wide = self._threshold * (1 + self._unfamiliar * young + self._wider * changed)
        wide = np.maximum(wide, self._threshold + _OWN_SHARE * moved)
        back = self._cause & (np.abs(self.level - self._healthy) < _BACK_WITHIN * moved)
        narrow = np.minimum(wide, np.maximum(_BACK_LEAST * self._threshold, moved / 2))
        return np.where(back, narrow, wide)

    def _trigger(self, robot: int, now: float, excess: Array) -> Trigger:
        lead, anchor = int(excess.argmax()), self._anchor[robot]
        recent = np.median(self._window[robot, :, WINDOW // 2 :], -1)
        recent[self._exact] = self.level[robot, self._exact]
        size = self._one_sided(recent - anchor) / self._threshold
        listed = [i for i in np.argsort(-size) if size[i] > 1.0 and not self._settling[robot, i]]
        listed = list(dict.fromkeys([lead, *listed]))
        kinds = {self._metrics[i].kind for i in listed}
        kind: Kind = "performance" if "performance" in kinds else self._metrics[lead].kind
        parts = []
        for i in listed:
            metric, expected = self._metrics[i], self._expected[robot, i]
            now_is, was = (metric.show(expected + level[i]) for level in (recent, anchor))
            parts.append(f"{metric.words.format(now_is)}, against {was}")

        # The step that fits the window best, between the anchor and the new level.
        gain = np.cumsum((self._window[robot, lead] - (anchor + recent)[lead] / 2)[::-1])[::-1]
        began_s = self._times[robot, lead, (gain * np.sign(recent - anchor)[lead]).argmax()]
        was_changed, healthy = self._changed[robot], self._healthy[robot]
        away = self._one_sided(recent - healthy) / self._threshold
        self._changed[robot] = (
            not was_changed
            or (away[self._physical | self._cause[robot]] > 1.0).any()
            or away[lead] > 1.0
        )
        self._cause[robot] = self._changed[robot] & (np.arange(len(size)) == away.argmax())
        self._settling[robot] = _SETTLE
        return Trigger(robot, now, float(np.fmin(began_s, now)) - _LAG_S, kind, "; ".join(parts))
