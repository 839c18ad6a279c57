"""The gap: how well a discriminator tells windows of a recording from simulated ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from ferris_bridge.core import Array
from ferris_bridge.identify.result import Comparison
from ferris_bridge.logs.log import Log

SIGNALS = "angle", "speed"
"""Of each joint: a window's mean, and its course."""
EARLIER_S = 0.1  # the discriminator also sees the targets of so long before
_BLOCK_S, _BLOCKS, _STRIDE = 0.025, 8, 2
# Both sides get this noise, so that neither an encoder's noise nor a stamp's jitter tells.
_BLUR_RAD = 0.004
_CONTEXTS, _RIDGE, _NEWTON_STEPS = 3, 0.1, 5
_FOLDS, _PIECES = 2, 10
_TELLING, _NAMED = 0.1, 5


def as_windows(samples: Array, period_s: float) -> Array:
    """From (..., samples, joints) to (..., windows, joints, blocks), of means over each block."""
    size = max(round(_BLOCK_S / period_s - 0.01), 1)
    *leading, count, joints = samples.shape
    blocks = samples[..., : count // size * size, :].reshape(*leading, -1, size, joints).mean(-2)
    if blocks.shape[-2] < _BLOCKS:
        return np.zeros((*leading, 0, joints, _BLOCKS))
    return sliding_window_view(blocks, _BLOCKS, axis=-2)[..., ::_STRIDE, :, :]


def _whitening(rows: Array, most: int, floor: float) -> Array:
    """(joints, width, most), for rows (joints, count, width): the principal axes, each scaled."""
    powers, axes = np.linalg.eigh(rows.swapaxes(1, 2) @ rows / rows.shape[1])
    return (axes / np.sqrt(powers + floor**2)[:, None])[..., -most:]


class Discriminator:
    """A logistic regression for each signal of each joint, whose log-odds add up.

    Its features are what the targets leave unexplained of the angles, that times the targets'
    main shapes, and its square. Arrays are (windows, joints, blocks).
    """

    def __init__(self, real: Array, simulated: Array, targets: Array) -> None:
        angles, targets = np.concatenate([real, simulated]), np.concatenate([targets, targets])
        self._means = angles.mean(0), targets.mean(0)
        moved, sent = (angles - self._means[0]).swapaxes(0, 1), self._sent(targets)
        shapes = sent @ (whitening := _whitening(sent, sent.shape[-1], _BLUR_RAD))
        self._explaining = whitening @ (shapes.swapaxes(1, 2) @ moved / len(angles))
        self._shaping = whitening[..., -_CONTEXTS:]
        left = self._signals(moved - sent @ self._explaining)
        self._whitening = [_whitening(each, each.shape[-1], 1e-4) for each in left]
        label = np.repeat([1.0, 0.0], len(real))[:, None]
        self._weights = [_logistic(each, label) for each in self._features(angles, targets)]

    def log_odds(self, angles: Array, targets: Array) -> Array:
        """That each window is real: (windows, signals, joints)."""
        pairs = zip(self._features(angles, targets), self._weights, strict=True)
        return np.concatenate([features @ weights for features, weights in pairs], -1).transpose(
            1, 2, 0
        )

    def _sent(self, targets: Array) -> Array:
        return (targets - self._means[1]).swapaxes(0, 1)

    @staticmethod
    def _signals(blocks: Array) -> tuple[Array, Array]:
        return blocks.mean(-1, keepdims=True), np.diff(blocks)

    def _features(self, angles: Array, targets: Array) -> list[Array]:
        """For each signal, (joints, windows, features)."""
        sent = self._sent(targets)
        left = self._signals((angles - self._means[0]).swapaxes(0, 1) - sent @ self._explaining)
        shapes, features = sent @ self._shaping, []
        for signal, whitening in zip(left, self._whitening, strict=True):
            own = signal @ whitening
            crossed = (own[..., None] * shapes[:, :, None]).reshape(*own.shape[:2], -1)
            features.append(np.concatenate([own, crossed, (own * own - 1.0) / 2], -1))
        return features


def _logistic(features: Array, label: Array) -> Array:
    """The weights of each joint, by Newton's method. The two classes are equally large."""
    across, ridge = features.swapaxes(1, 2), _RIDGE * len(label) / 4
    weights = np.zeros((len(features), features.shape[-1], 1))
    for _ in range(_NEWTON_STEPS):
        chance = expit(features @ weights)
        curvature = across @ (features * chance * (1 - chance)) + ridge * np.eye(weights.shape[1])
        weights -= np.linalg.solve(curvature, across @ (chance - label) + ridge * weights)
    return weights


def blurred(real: Array, simulated: Array) -> tuple[Array, Array]:
    """The same noise on both, so that equal windows stay equal."""
    noise = np.random.default_rng(0).normal(0.0, _BLUR_RAD, real.shape)
    return real + noise, simulated + noise


def _held_out_log_odds(real: Array, simulated: Array, targets: Array) -> Array:
    """(2, windows, signals, joints), of the real windows and the simulated ones.

    Each is judged by a discriminator that was trained on other parts of the log.
    """
    both, count = np.array(blurred(real, simulated)), len(real)
    folds = np.arange(count) * _PIECES // count % _FOLDS
    found = np.zeros((2, count, len(SIGNALS), real.shape[1]))
    for held in folds == np.arange(_FOLDS)[:, None]:
        judge = Discriminator(both[0, ~held], both[1, ~held], targets[~held])
        found[:, held] = [judge.log_odds(side[held], targets[held]) for side in both]
    return found


@dataclass(frozen=True)
class Gap:
    """Twice the discriminator's held-out accuracy, less one: 0 is alike, and 1 always told."""

    before: float
    after: float
    signals: dict[str, float]
    """The same for those that alone give the fitted simulator away most, the worst first."""


def measure_gap(comparisons: Sequence[Comparison], logs: Sequence[Log]) -> Gap | None:
    """A discriminator for each log and world. None if the logs are short, or have no targets."""
    odds: list[list[Array]] = []
    for one, log in zip(comparisons, logs, strict=True):
        if log.missing("target"):
            continue
        known, sent = np.isfinite(one.recorded + one.before + one.after).all(-1), log.need("target")
        targets = (sent.at(np.maximum(one.time - s, sent.time[0])) for s in (0.0, EARLIER_S))
        table, period_s = (
            np.array([one.recorded, one.before, one.after, *targets]),
            np.diff(one.time),
        )
        edges = np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2)
        parts = [as_windows(table[:, a:b], np.median(period_s)) for a, b in edges]
        windows = np.concatenate(parts, 1)
        real, before, after, *context = windows[:, np.isfinite(windows).all((0, 2, 3))]
        if len(real) >= _PIECES:
            seen = np.concatenate(context, -1)
            odds.append([_held_out_log_odds(real, world, seen) for world in (before, after)])
    if not odds:
        return None

    def gap(log_odds: Array) -> Array:
        return np.maximum((log_odds[0] > 0).mean(0) - (log_odds[1] > 0).mean(0), 0.0).round(3)

    before, after = np.concatenate(odds, 2)
    names = [f"{joint} {signal}" for signal in SIGNALS for joint in logs[0].joints]
    alone = sorted(zip(names, gap(after).ravel().tolist(), strict=True), key=lambda each: -each[1])
    signals = {name: value for name, value in alone[:_NAMED] if value >= _TELLING}
    return Gap(float(gap(before.sum((2, 3)))), float(gap(after.sum((2, 3)))), signals)
