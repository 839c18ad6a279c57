"""How a stereo camera's depth is wrong, with sizes taken from recordings of a RealSense D435."""

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.config.cameras import Camera
from ferris_bridge.perception.frames import Intrinsics

NOISE_AT_1_M = 0.007
"""A standard deviation, which grows with the square of the depth."""
_DEAD_BAND = 0.033  # of the columns, on the left
_FLICKER = 0.007
_FLYING, _EDGE = 0.3, 0.15  # the share of an edge's pixels, and the jump in depth that makes one
_SPARKS, _PATCHES, _PATCH_WIDTH = 0.002, 0.03, (0.04, 0.12)  # per pixel; per frame; of the image
_FARTHEST_M = 32.0


def corrupt(
    depth: Array,
    camera: Camera,
    intrinsics: Intrinsics,
    rng: np.random.Generator,
    noise: float = 1.0,
    holes: float = 1.0,
    false_returns: float = 1.0,
) -> Array:
    """`depth` is the truth, infinite where nothing is hit. The result has 0 for no return."""
    rows, columns = depth.shape
    missing = (depth < camera.range_m[0]) | (depth > _FARTHEST_M)
    depth = np.clip(depth, 1e-3, _FARTHEST_M).astype(np.float32)
    chance = rng.random((rows, columns), np.float32)
    if holes:
        # What the right imager cannot see: beyond its left edge, or behind something nearer.
        seen_at = np.arange(columns) - min(holes, 1.0) * intrinsics.fx * camera.baseline_m / depth
        nearest_beyond = np.minimum.accumulate(seen_at[:, :0:-1], 1)[:, ::-1]
        missing[:, :-1] |= seen_at[:, :-1] > nearest_beyond
        missing |= (seen_at < 0) | (chance < holes * _FLICKER)
        missing[:, : round(min(holes, 1.0) * _DEAD_BAND * columns)] = True
    if false_returns:
        behind = np.roll(depth, 1, 0)
        flying = (np.abs(behind - depth) > _EDGE * depth) & (chance > 1 - false_returns * _FLYING)
        flying[0] = False
        depth[flying] += (behind - depth)[flying] * rng.random(np.count_nonzero(flying))
        count = rng.binomial(depth.size, min(false_returns * _SPARKS, 1.0))
        depth.flat[rng.integers(depth.size, size=count)] = _false_depths(camera, rng, count)
        for _ in range(rng.poisson(false_returns * _PATCHES)):
            high, wide = np.ceil(rng.uniform(*_PATCH_WIDTH, 2) * columns).astype(int)
            top, left = rng.integers(depth.shape)
            depth[top : top + high, left : left + wide] = _false_depths(camera, rng, 1)
    if noise:  # neighbours share their error, since stereo matches whole blocks
        blocks = rng.standard_normal(((rows + 1) // 2, (columns + 1) // 2), np.float32)
        error = blocks.repeat(2, 0).repeat(2, 1)[:rows, :columns]
        depth += np.minimum(noise * NOISE_AT_1_M * depth, 0.2) * depth * error
    depth[missing] = 0.0
    return np.maximum(depth.round(3), 0.0)


def _false_depths(camera: Camera, rng: np.random.Generator, count: int) -> Array:
    """A false match may have any disparity, so most are near."""
    return 1 / rng.uniform(1 / _FARTHEST_M, 1 / max(camera.range_m[0], 0.05), count)
