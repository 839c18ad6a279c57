"""Adds splats where the picture is wrong, and removes those that do nothing."""

import numpy as np

from ferris_bridge.core import Array, Indices
from ferris_bridge.scene.splats import Splats, opacity_logits

_LEAST_OPACITY = 0.01
_SPLIT_ABOVE_PX, _SHRINK = 1.0, 1.6


def refined(
    splats: Splats, need: Array, pixel: Array, wanted: int, rng: np.random.Generator
) -> tuple[Splats, Indices]:
    """Up to `wanted` splats, and which of the old ones each comes from.

    Those with the greatest `need` become two. One that is larger than a `pixel`, whose size is
    given for each, is split; a smaller one is cloned.
    """
    kept = np.flatnonzero(splats.opacities() > _LEAST_OPACITY)
    count = np.clip(wanted - len(kept), 0, np.count_nonzero(need[kept]) // 3)
    order = kept[np.argsort(-need[kept], kind="stable")]
    parents, others = order[:count], np.sort(order[count:])
    first, second = splats[parents], splats[parents]
    large = np.exp(first.log_scales.max(-1)) > _SPLIT_ABOVE_PX * pixel[parents]
    offsets = (first.axes() @ rng.standard_normal((count, 3, 1)))[..., 0]
    halved = opacity_logits(1 - np.sqrt(1 - first.opacities()))  # two of these cover as much
    for twin, sign in (first, 1), (second, -1):
        twin.positions[:] += sign * offsets * np.where(large, 0.7, 0.3)[:, None]
        twin.log_scales[large] -= np.log(_SHRINK)
        twin.logits[~large] = halved[~large]
    return Splats.joined([splats[others], first, second]), np.r_[others, parents, parents]
