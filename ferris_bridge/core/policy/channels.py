"""Channels: a policy's inputs beyond joints, IMU and velocity command, such as a body height."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.policy.contract import Channel


class Channels:
    """The values of a contract's channels, for a batch of robots."""

    def __init__(self, declared: Mapping[str, Channel], count: int) -> None:
        self.declared = declared
        self.values: dict[str, Array] = {}
        """What the terms read: (robots, width) for each name."""
        self._bounds: dict[str, Array] = {}
        self._expires_at: dict[str, float] = {}
        for name, channel in declared.items():
            with schema.under("channels", name):
                schema.check_name(name)
                self._bounds[name] = _bounds(channel)
            self.values[name] = np.tile(channel.default, (count, 1))

    def set(self, name: str, values: ArrayLike) -> None:
        """For good, clipped to the range: one row for all robots, or a row for each."""
        if name not in self.values:
            raise InputError(f"the policy has no channel {name!r}; {suggest(name, self.values)}")
        rows, shape = np.array(values, float, ndmin=2), self.values[name].shape
        if rows.shape not in (shape, (1, shape[1])):
            raise InputError(f"channel {name}: expected {shape[1]} values, found {rows.shape[-1]}")
        if not np.isfinite(rows).all():
            raise InputError(f"channel {name}: a value is not finite")
        self.values[name] = np.broadcast_to(np.clip(rows, *self._bounds[name]), shape)
        self._expires_at.pop(name, None)

    def offer(self, now: float, name: str, values: ArrayLike) -> None:
        """The same, until the channel's time-out."""
        self.set(name, values)
        self._expires_at[name] = now + self.declared[name].timeout_s

    def expire(self, now: float) -> None:
        """Gives their defaults to the channels that have gone silent."""
        for name, channel in self.declared.items():
            if now > self._expires_at.get(name, math.inf):
                self.set(name, channel.default)


def _bounds(channel: Channel) -> Array:
    """The least values and the greatest."""
    elements = [str(index) for index in range(len(channel.default))]
    with schema.under("range"):
        nested = isinstance(channel.range, list) and any(isinstance(r, list) for r in channel.range)
        if nested and len(channel.range) != len(elements):
            raise InputError(f"expected one [lowest, highest], or {len(elements)} of them")
        low, high = bounds = schema.per_joint(channel.range, elements, schema.interval).T
    for i in np.flatnonzero((channel.default < low) | (channel.default > high)):
        raise InputError(
            f"default: {channel.default[i]:g} is outside the range {low[i]:g} to {high[i]:g}"
        )
    return bounds
