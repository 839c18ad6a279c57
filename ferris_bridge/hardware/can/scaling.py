"""Between a joint's units and the counts in a drive's frames."""

import numpy as np

from ferris_bridge.core.arrays import Array

_SIGNED = np.array([1.0, 1.0, 1.0, 0.0, 0.0])[:, None]


class Scaling:
    """Rows are position, velocity, torque, kp and kd; a reply has the first three.

    `ranges` is (5, joints), at the motor. A joint's angle is sign × motor's / ratio + offset.
    """

    def __init__(
        self, bits: tuple[int, ...], ranges: Array, sign: Array, ratio: Array, offset: Array
    ) -> None:
        self._top = (2.0 ** np.array(bits)[:, None] - 1) * np.ones_like(ranges)
        to_motor = np.array([sign * ratio, sign * ratio, sign / ratio, ratio**-2, ratio**-2])
        self._gain = to_motor * self._top / (ranges * (1 + _SIGNED))
        self._zero = self._top * _SIGNED / 2
        self._zero[0] -= self._gain[0] * offset
        self.reach: Array = ranges / np.abs(to_motor)
        """The ranges at the joint; the position's lies about the offset."""

    def counts(self, values: Array) -> list[list[int]]:
        """A list for each joint. What is out of range saturates."""
        rows = len(values)
        scaled = values * self._gain[:rows] + self._zero[:rows]
        if np.isnan(scaled.sum()):
            raise ValueError("a frame cannot hold NaN")
        rounded = np.minimum(np.maximum(scaled + 0.5, 0.0), self._top[:rows]).astype(int)
        return rounded.T.tolist()  # type: ignore[no-any-return]

    def values(self, counts: list[tuple[int, ...]]) -> Array:
        """From a tuple for each joint."""
        rows = len(counts[0])
        return (np.array(counts).T - self._zero[:rows]) / self._gain[:rows]
