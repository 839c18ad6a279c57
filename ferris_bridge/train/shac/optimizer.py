"""SOAP (Vyas et al., 2024): Adam along the principal axes of each matrix's gradients.

The frames of a history are nearly alike, and what tells one world from another lies in their small
differences. Plain Adam learns slowly along those.
"""

from typing import Protocol

import numpy as np

from ferris_bridge.core import Array

_DECAYS = 0.8, 0.97  # of the gradient's mean and of its square
_STEPS_PER_AXES = 25
_SPREAD_DECAY = 0.7  # each time that the axes are found anew


class SoapState:
    """Moves `weights` in place, against what `gradient` holds at each step.

    With `steps_per_axes` None it never looks for principal axes, and is plain Adam.
    """

    def __init__(
        self, weights: Array, gradient: Array, steps_per_axes: int | None = _STEPS_PER_AXES
    ) -> None:
        self._weights = weights
        self._gradient = gradient
        self._steps_per_axes = steps_per_axes
        self.arrays = {"mean": np.zeros_like(weights), "square": np.zeros_like(weights)}
        for side, size in zip(("rows", "columns"), weights.shape, strict=True):
            size *= bool(steps_per_axes)
            self.arrays[f"{side}_spread"] = np.zeros((size, size), np.float32)
            self.arrays[f"{side}_axes"] = np.eye(size, dtype=np.float32)

    def step(self, rate: float, steps: int) -> None:
        gradient = self._gradient
        fast, slow = _DECAYS
        mean, square, rows_spread, rows, columns_spread, columns = self.arrays.values()
        turned = rows.T @ gradient @ columns if self._steps_per_axes else gradient
        mean += (1 - fast) * (turned - mean)
        square += (1 - slow) * (turned * turned - square)
        change = mean / (np.sqrt(square) + 1e-9)
        if self._steps_per_axes:
            change = rows @ change @ columns.T
        self._weights -= change * (rate * (1 - slow**steps) ** 0.5 / (1 - fast**steps))
        if not self._steps_per_axes:
            return
        rows_spread += gradient @ gradient.T
        columns_spread += gradient.T @ gradient
        if steps % self._steps_per_axes == 0:
            turns = []
            for spread, axes in (rows_spread, rows), (columns_spread, columns):
                found = np.linalg.eigh(spread)[1]
                turns.append(found.T @ axes)
                axes[:] = found
                spread *= _SPREAD_DECAY
            mean[:] = turns[0] @ mean @ turns[1].T
            square[:] = turns[0] ** 2 @ square @ turns[1].T ** 2


class Learning(Protocol):
    """A network's matrices and their gradients, each list being views of one flat array."""

    parameters: Array
    gradient: Array
    weights: list[Array]
    gradients: list[Array]


class Optimizer:
    """Of one network. The gradient's norm is limited to 1."""

    def __init__(self, network: Learning, principal_axes: bool = True) -> None:
        self._gradient = network.gradient
        self._steps = np.zeros((), int)
        pairs = zip(network.weights, network.gradients, strict=True)
        self._matrices = [
            SoapState(*pair, _STEPS_PER_AXES if principal_axes else None)
            for pair in pairs
            if pair[0].size
        ]
        self.arrays: dict[str, Array] = {"parameters": network.parameters, "steps": self._steps}
        """The parameters, and all that it remembers."""
        for index, matrix in enumerate(self._matrices):
            self.arrays |= {f"{index}_{name}": array for name, array in matrix.arrays.items()}

    def step(self, rate: float, samples: int) -> float:
        """Uses up the gradient, and returns its mean's norm. One that is not finite is dropped."""
        norm = float(np.linalg.norm(self._gradient)) / samples
        if np.isfinite(norm):
            self._steps += 1
            self._gradient /= samples * max(norm, 1.0)
            for matrix in self._matrices:
                matrix.step(rate, int(self._steps))
        self._gradient.fill(0.0)
        return norm
