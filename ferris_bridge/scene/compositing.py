"""Footprints to pixels: tiles, the order of depth, blending from the front, and its gradient.

A tile is 8 × 8 blocks, so a set of its blocks is one 64-bit word, and its pixels fit the first
cache. An *entry* is one splat in one tile: from the top, 27 bits of depth, 12 for the blocks that
it covers, and 24 for its index. A splat behind blocks that are already opaque is never read.
"""

from typing import Any

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.scene.lanes import (
    WIDTH,
    Lanes,
    bits,
    exp2,
    full,
    helper,
    kernel,
    load,
    lowest_bit,
    minimum,
    prefetch,
    store,
    total,
    where,
)
from ferris_bridge.scene.projection import (
    ALPHA,
    BLOCK,
    DEPTH,
    DEPTH_U,
    DEPTH_V,
    FIELDS,
    LEAST_ALPHA,
    LOG2_E,
    RED,
    UU,
    UV,
    VV,
    U,
    V,
)

SIDE = 8
TILE = SIDE * BLOCK
CHANNELS = 5
"""Red, green, blue and depth, each times alpha; then what light still passes."""
_MOST_ALPHA, _OPAQUE = 0.999, 5e-5
_INDEX_BITS, _DEPTH_SHIFT, _DIGIT_BITS = 24, 36, 9
_INDEX, _DIGITS = (1 << _INDEX_BITS) - 1, 1 << _DIGIT_BITS
_NEAREST = (127 - 10) << 23  # the bits of 2⁻¹⁰; 27 bits then span 32 octaves, less the last bit
_AHEAD = 12
_PLACES = np.array(np.divmod(np.arange(WIDTH), BLOCK)[::-1], np.float32)
_BLOCKS = np.array(
    [
        sum(1 << SIDE * y + x for x in range(x0, x1 + 1) for y in range(y0, y1 + 1))
        for y1, y0, x1, x0 in np.ndindex(SIDE, SIDE, SIDE, SIDE)
    ],
    np.uint64,
).view(np.int64)


@kernel
def count_entries(spans: Array, columns: int, starts: Array) -> None:
    """Sets where each tile's entries start, and after them their number."""
    for tile in range(len(starts)):
        starts[tile] = 0
    for index in range(len(spans)):
        if spans[index, 0] >= 0:
            for row in range(spans[index, 2] // SIDE, spans[index, 3] // SIDE + 1):
                for column in range(spans[index, 0] // SIDE, spans[index, 1] // SIDE + 1):
                    starts[np.uint64(row * columns + column + 1)] += 1
    for tile in range(1, len(starts)):
        starts[tile] += starts[tile - 1]


@kernel
def fill_entries(spans: Array, columns: int, cursors: Array, entries: Array) -> None:
    for index in range(len(spans)):
        left, right, top, bottom = (
            spans[index, 0],
            spans[index, 1],
            spans[index, 2],
            spans[index, 3],
        )
        if left < 0:
            continue
        depth = min(max(spans[index, 4] - _NEAREST, 0) >> 1, (1 << 27) - 1)
        for row in range(top // SIDE, bottom // SIDE + 1):
            down = max(top - row * SIDE, 0) << 6 | min(bottom - row * SIDE, SIDE - 1) << 9
            for column in range(left // SIDE, right // SIDE + 1):
                box = (
                    down | max(left - column * SIDE, 0) | min(right - column * SIDE, SIDE - 1) << 3
                )
                tile = np.uint64(row * columns + column)
                entries[np.uint64(cursors[tile])] = (
                    depth << _DEPTH_SHIFT | box << _INDEX_BITS | index
                )
                cursors[tile] += 1


@helper
def _sort(source: Array, target: Array, counts: Array) -> None:
    """A radix sort by depth in three passes, which ends in `target`."""
    for shift in range(_DEPTH_SHIFT, 63, _DIGIT_BITS):
        for digit in range(_DIGITS):
            counts[digit] = 0
        for at in range(len(source)):
            counts[source[at] >> shift & _DIGITS - 1] += 1
        before = 0
        for digit in range(_DIGITS):
            before, counts[digit] = before + counts[digit], before
        for at in range(len(source)):
            digit = source[at] >> shift & _DIGITS - 1
            target[np.uint64(counts[digit])] = source[at]
            counts[digit] += 1
        source, target = target, source


@helper
def _alpha(footprint: Any, du: Lanes, dv: Lanes) -> Lanes:
    """Before its cap."""
    uu, uv, vv, opacity = footprint
    alpha = opacity * exp2(du * (uu * du + uv * dv) + vv * dv * dv)
    return where(alpha < LEAST_ALPHA, 0, alpha)


@helper
def _falloff(footprints: Array, index: int) -> Any:
    return (
        (-0.5 * LOG2_E) * full(footprints[index, UU]),
        -LOG2_E * full(footprints[index, UV]),
        (-0.5 * LOG2_E) * full(footprints[index, VV]),
        full(footprints[index, ALPHA]),
    )


@helper
def _blocks_within(width: int, height: int, left: int, top: int) -> int:
    right, bottom = min(width - 1 - left, TILE - 1), min(height - 1 - top, TILE - 1)
    return _BLOCKS[right // BLOCK << 3 | bottom // BLOCK << 9]


@kernel
def composite(
    footprints: Array,
    starts: Array,
    unsorted: Array,
    entries: Array,
    image: Array,
    first: int,
    end: int,
) -> None:
    """Sorts the tiles from `first` to `end` into `entries`, and draws them into `image`."""
    height, width = image.shape[:2]
    columns, counts = (width + TILE - 1) // TILE, np.empty(_DIGITS, np.int64)
    state = np.empty((SIDE * SIDE * CHANNELS, WIDTH), np.float32)
    for tile in range(first, end):
        left, top, begin, stop = (
            tile % columns * TILE,
            tile // columns * TILE,
            starts[tile],
            starts[tile + 1],
        )
        _sort(unsorted[begin:stop], entries[begin:stop], counts)
        for row in range(len(state)):
            store(state, row, full(row % CHANNELS // 4))
        clear = _blocks_within(width, height, left, top)
        for at in range(begin, stop):
            ahead = entries[np.uint64(min(at + _AHEAD, stop - 1))]
            hidden = not clear & _BLOCKS[ahead >> _INDEX_BITS & 4095]
            prefetch(footprints, 0 if hidden else ahead & _INDEX)
            entry = entries[np.uint64(at)]
            blocks, index = clear & _BLOCKS[entry >> _INDEX_BITS & 4095], entry & _INDEX
            if not blocks:
                continue
            falloff, z = _falloff(footprints, index), footprints[index, DEPTH]
            u = load(_PLACES, 0) + (np.float32(left) - footprints[index, U])
            v = load(_PLACES, 1) + (np.float32(top) - footprints[index, V])
            red, green, blue = (
                footprints[index, RED],
                footprints[index, RED + 1],
                footprints[index, RED + 2],
            )
            z_u, z_v = footprints[index, DEPTH_U], footprints[index, DEPTH_V]
            while blocks:
                block = lowest_bit(blocks)
                blocks &= blocks - 1
                du, dv, row = u + block % SIDE * BLOCK, v + block // SIDE * BLOCK, block * CHANNELS
                light = load(state, row + 4)
                weight = light * minimum(_alpha(falloff, du, dv), _MOST_ALPHA)
                store(state, row, load(state, row) + weight * red)
                store(state, row + 1, load(state, row + 1) + weight * green)
                store(state, row + 2, load(state, row + 2) + weight * blue)
                store(state, row + 3, load(state, row + 3) + weight * (z + z_u * du + z_v * dv))
                store(state, row + 4, light - weight)
                if not bits(light - weight > _OPAQUE):
                    clear &= ~(1 << block)
        for y in range(min(TILE, height - top)):
            for x in range(min(TILE, width - left)):
                row, lane = (
                    (y // BLOCK * SIDE + x // BLOCK) * CHANNELS,
                    y % BLOCK * BLOCK + x % BLOCK,
                )
                for channel in range(CHANNELS):
                    image[top + y, left + x, channel] = state[row + channel, lane]


@kernel
def composite_back(
    footprints: Array,
    starts: Array,
    entries: Array,
    image: Array,
    d_image: Array,
    pulls: Array,
    first: int,
    end: int,
) -> None:
    """Adds the footprints' gradient to `pulls`, given the `image` and its gradient.

    It goes from the front again. What lies behind a splat is the pixel's sum less what came before.
    """
    height, width = image.shape[:2]
    columns, rows = (width + TILE - 1) // TILE, CHANNELS + 1
    state = np.empty((SIDE * SIDE * rows, WIDTH), np.float32)  # 4 gradients, the light, the rest
    for tile in range(first, end):
        left, top = tile % columns * TILE, tile // columns * TILE
        for row in range(len(state)):
            store(state, row, full(1 if row % rows == 4 else 0))
        for y in range(min(TILE, height - top)):
            for x in range(min(TILE, width - left)):
                row, lane = (y // BLOCK * SIDE + x // BLOCK) * rows, y % BLOCK * BLOCK + x % BLOCK
                for channel in range(CHANNELS):
                    pull = d_image[top + y, left + x, channel]
                    state[row + 5, lane] += pull * image[top + y, left + x, channel]
                    if channel < 4:
                        state[row + channel, lane] = pull
        clear, stop = _blocks_within(width, height, left, top), starts[tile + 1]
        for at in range(starts[tile], stop):
            ahead = entries[np.uint64(min(at + _AHEAD, stop - 1))] & _INDEX
            prefetch(footprints, ahead)
            prefetch(pulls, ahead)
            entry = entries[np.uint64(at)]
            blocks, index = clear & _BLOCKS[entry >> _INDEX_BITS & 4095], entry & _INDEX
            if not blocks:
                continue
            falloff, z = _falloff(footprints, index), footprints[index, DEPTH]
            u = load(_PLACES, 0) + (np.float32(left) - footprints[index, U])
            v = load(_PLACES, 1) + (np.float32(top) - footprints[index, V])
            red, green, blue = (
                footprints[index, RED],
                footprints[index, RED + 1],
                footprints[index, RED + 2],
            )
            z_u, z_v = footprints[index, DEPTH_U], footprints[index, DEPTH_V]
            # The moments of the exponent's gradient about the centre, and then the rest's sums.
            m = m_u = m_v = m_uu = m_uv = m_vv = d_red = d_green = d_blue = d_z = d_zu = d_zv = (
                full(0)
            )
            while blocks:
                block = lowest_bit(blocks)
                blocks &= blocks - 1
                du, dv, row = u + block % SIDE * BLOCK, v + block // SIDE * BLOCK, block * rows
                uncapped, light = _alpha(falloff, du, dv), load(state, row + 4)
                alpha = minimum(uncapped, _MOST_ALPHA)
                weight = light * alpha
                worth = (
                    load(state, row) * red
                    + load(state, row + 1) * green
                    + load(state, row + 2) * blue
                )
                worth += load(state, row + 3) * (z + z_u * du + z_v * dv)
                behind = load(state, row + 5) - weight * worth
                store(state, row + 4, light - weight)
                store(state, row + 5, behind)
                pull = where(
                    uncapped < _MOST_ALPHA, weight * worth - behind * alpha / (1 - alpha), 0
                )
                along, down, deep = pull * du, pull * dv, weight * load(state, row + 3)
                m, m_u, m_v = m + pull, m_u + along, m_v + down
                m_uu, m_uv, m_vv = m_uu + along * du, m_uv + along * dv, m_vv + down * dv
                d_red += weight * load(state, row)
                d_green += weight * load(state, row + 1)
                d_blue += weight * load(state, row + 2)
                d_z, d_zu, d_zv = d_z + deep, d_zu + deep * du, d_zv + deep * dv
                if not bits(light - weight > _OPAQUE):
                    clear &= ~(1 << block)
            uu, uv, vv = footprints[index, UU], footprints[index, UV], footprints[index, VV]
            sums = (
                total(uu * m_u + uv * m_v - z_u * d_z), total(uv * m_u + vv * m_v - z_v * d_z),
                total(-0.5 * m_uu), -total(m_uv), total(-0.5 * m_vv),
                total(m) / footprints[index, ALPHA], total(d_red), total(d_green), total(d_blue),
                total(d_z), total(d_zu), total(d_zv),
            )  # fmt: skip
            for field in range(FIELDS):
                pulls[index, field] += sums[field]
