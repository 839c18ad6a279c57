"""Mistakes in a task that show on made-up moments, before any training."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.tasks.commands import CommandSpace
from ferris_bridge.tasks.samples import COUNT, Samples


def check_own_costs(first: Mapping[str, Array], again: Mapping[str, Array]) -> None:
    """Both are each cost's values on the same moments."""
    for name, values in first.items():
        with schema.under("costs", name):
            if not np.isfinite(values).all():
                raise InputError("is not finite in some states; look for a log, root or /")
            if not np.array_equal(values, again[name]):
                raise InputError(
                    "gives two results for one state; it is traced only once, so it can "
                    "neither draw random numbers nor keep values between calls"
                )


def check_channels_are_read(
    commands: CommandSpace, moments: Samples, costs: Callable[[Samples, int], dict[str, float]]
) -> None:
    """A command that changes no cost is a slip of the pen, as `vz` for `wz`."""
    for name in commands.channels:
        changed = moments.commands.copy()
        changed[:, commands.names.index(name)] += 0.1
        other = replace(moments, commands=changed)
        if all(costs(moments, index) == costs(other, index) for index in range(COUNT)):
            raise schema.KeyedError(
                ["commands", name],
                f"no cost reads it; the built-in ones follow vx, vy, wz and height, and one of "
                f"your own can read state.commands[{name!r}]",
            )
