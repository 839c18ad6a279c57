"""A learned stand-in for the drive's impedance loop."""

from pathlib import Path

import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.network import Network

AGES_S = (0.0, 0.01, 0.02)


class ActuatorNet:
    """One row per joint in, one torque per row out.

    A row is the position error at `AGES_S`, then the velocity at those ages, and for a network
    with nine inputs also the ideal PD torque at those ages.
    """

    def __init__(self, path: Path, shape: tuple[int, int], timestep: float) -> None:
        self._network = Network(path, batched=True)
        inputs, outputs = self._network.inputs, self._network.outputs
        if list(inputs.values()) not in ([(1, 6)], [(1, 9)]) or list(outputs.values()) != [(1, 1)]:
            raise InputError(
                f"{path}: an actuator_net maps [rows, 6] or [rows, 9] to [rows, 1]; "
                f"this one maps {list(inputs.values())} to {list(outputs.values())}"
            )
        ((self._input, (_, width)),) = inputs.items()
        self._signals = width // len(AGES_S)
        self._ages = np.round(np.array(AGES_S) / timestep).astype(int)
        self._history = np.zeros((self._ages[-1] + 1, *shape, 3), np.float32)
        self._tick = 0

    def reset(self, ids: Indices) -> None:
        self._history[:, ids] = 0.0

    def torque(self, error: Array, velocity: Array, ideal: Array) -> Array:
        self._tick += 1
        slots = (self._tick - self._ages) % len(self._history)
        self._history[slots[0]] = np.stack([error, velocity, ideal], -1)
        rows = np.moveaxis(self._history[slots, ..., : self._signals], 0, -1).reshape(
            error.size, -1
        )
        (torque,) = self._network.run({self._input: rows}).values()
        return torque.reshape(error.shape)
