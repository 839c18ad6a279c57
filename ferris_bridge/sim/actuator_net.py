"""A learned stand-in for the drive's impedance loop."""

from pathlib import Path

import numpy as np

from ferris_bridge.core.arrays import Array, Indices
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.network import Network

AGES_KEY = "ages_ms"
_USUAL_AGES = "0,10,20"
_OLDEST_MS = 200


class ActuatorNet:
    """One row per joint in, one torque per row out.

    A row is the position error at each age, then the velocity at those ages, and for a network
    with room for it also the ideal PD torque. The network's metadata may name the ages.
    """

    def __init__(self, path: Path, shape: tuple[int, int], timestep: float) -> None:
        self._network = Network(path, batched=True)
        inputs, outputs = self._network.inputs, self._network.outputs
        ages_s = _ages_s(path, self._network.metadata.get(AGES_KEY, _USUAL_AGES))
        short, long = 2 * len(ages_s), 3 * len(ages_s)
        fits = list(inputs.values()) in ([(1, short)], [(1, long)])
        if not fits or list(outputs.values()) != [(1, 1)]:
            raise InputError(
                f"{path}: an actuator_net maps [rows, {short}] or [rows, {long}] to [rows, 1]; "
                f"this one maps {list(inputs.values())} to {list(outputs.values())}"
            )
        ((self._input, (_, width)),) = inputs.items()
        self._signals = width // len(ages_s)
        self._ages = np.round(ages_s / timestep).astype(int)
        self._history = np.zeros((self._ages.max() + 1, *shape, 3), np.float32)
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


def _ages_s(path: Path, text: str) -> Array:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and float(part) <= _OLDEST_MS for part in parts):
        raise InputError(
            f"{path}: {AGES_KEY}: expected whole numbers up to {_OLDEST_MS}, as in {_USUAL_AGES}; "
            f"found {text!r:.40}"
        )
    return np.array([float(part) for part in parts]) * 1e-3
