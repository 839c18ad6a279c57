"""Adam's step for packed splats."""

from ferris_bridge.core import Array
from ferris_bridge.scene.lanes import kernel, load, sqrt, store, where

_FIRST, _SECOND = 0.9, 0.999


@kernel
def adam_step(packed: Array, gradient: Array, moments: Array, rates: Array, step: int) -> None:
    """`moments` is two of `packed`, and `rates` has one for each of a splat's numbers.

    A number without a gradient, as of a splat that was out of sight, stays as it is.
    """
    width, second_at = packed.shape[1], packed.shape[0] * packed.shape[1]
    unbiased = (1 - _SECOND**step) ** 0.5 / (1 - _FIRST**step)
    for group in range(len(packed)):
        for column in range(width):
            row = group * width + column
            pull, first, second = (
                load(gradient, row),
                load(moments, row),
                load(moments, second_at + row),
            )
            moved = pull * pull > 0
            first = where(moved, first + (1 - _FIRST) * (pull - first), first)
            second = where(moved, second + (1 - _SECOND) * (pull * pull - second), second)
            change = (unbiased * rates[column]) * first / (sqrt(second) + 1e-8)
            store(moments, row, first)
            store(moments, second_at + row, second)
            store(packed, row, load(packed, row) - where(moved, change, 0))
