"""Corrects the slow drift of a robot's odometry while the splats are fitted."""

import numpy as np

from ferris_bridge.core import Array, rotations
from ferris_bridge.scene.fit.capture import Shot
from ferris_bridge.scene.renderer import Viewpoint

_KNOT_S = 1.0
_RATES = np.repeat([6e-4, 2e-4], 3)  # in metres, and in radians


class Drift:
    """A shift and a turn that change linearly between knots in time.

    So a frame that is held out is corrected by its neighbours alone.
    """

    def __init__(self, shots: list[Shot]) -> None:
        self._first = min(shots, key=lambda shot: shot.time_s)
        span_s = max(shot.time_s for shot in shots) - self._first.time_s
        self.state = np.zeros((3, int(span_s / _KNOT_S) + 2, 6))
        """The knots' values, and Adam's two moments."""

    def _knots(self, shot: Shot) -> tuple[slice, Array]:
        index, share = divmod((shot.time_s - self._first.time_s) / _KNOT_S, 1)
        return slice(int(index), int(index) + 2), np.array([1 - share, share])

    def view(self, shot: Shot) -> Viewpoint:
        knots, weights = self._knots(shot)
        shift, angle = (weights @ self.state[0, knots]).reshape(2, 3)
        turn = rotations.matrix(rotations.from_rotation_vector(angle))
        return Viewpoint(shot.view.position + shift, turn @ shot.view.axes, shot.view.intrinsics)

    def descend(self, shot: Shot, gradient: Array, pace: float) -> None:
        knots, weights = self._knots(shot)
        values, first, second = self.state[:, knots]
        pull = weights[:, None] * gradient
        first += 0.2 * (pull - first)
        second += np.where(second > 0, 0.02, 1.0) * (gradient**2 - second)
        values -= pace * _RATES * first / (np.sqrt(second) + 1e-12)

    def anchor(self) -> Array:
        """The 4 × 4 matrix that puts the first frame back, where there was no drift yet."""
        now, then, matrix = self.view(self._first), self._first.view, np.eye(4)
        matrix[:3, :3] = then.axes @ now.axes.T
        matrix[:3, 3] = then.position - matrix[:3, :3] @ now.position
        return matrix
