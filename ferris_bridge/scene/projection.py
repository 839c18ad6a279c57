"""Splats to ellipses in an image, sixteen at a time, and gradients on the way back.

A splat's *footprint* is a row of 16 floats: its centre in pixels, the inverse of its covariance
there, its opacity, its colour, its depth, and that depth's slope across the image.
"""

import math
from typing import Any

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.scene import harmonics
from ferris_bridge.scene.lanes import (
    WIDTH,
    Lanes,
    bits,
    exp2,
    floor,
    full,
    helper,
    kernel,
    load,
    log2_bound,
    lowest_bit,
    maximum,
    minimum,
    sqrt,
    store,
    total,
    where,
)
from ferris_bridge.scene.splats import COLOUR, OPACITY, POSITION, ROTATION, SCALE

U, V, UU, UV, VV, ALPHA, RED, DEPTH, DEPTH_U, DEPTH_V, FIELDS = 0, 1, 2, 3, 4, 5, 6, 9, 10, 11, 12
BLOCK = 4
"""A block of 4 × 4 pixels fills the lanes."""
LEAST_ALPHA = 1 / 255
LOG2_E = math.log2(math.e)
TURN, ORIGIN, FOCAL, CENTRE, SIZE, NEAR, CLEAR = 0, 9, 12, 14, 16, 18, 19
"""In a camera's numbers. `TURN` takes the world's axes to its own, row by row."""
_BLUR = 0.3  # pixels squared, which every trainer adds to a covariance's diagonal
_MARGIN = 0.15  # of the image; a splat farther outside is projected as if it were there
_CONSTANT = harmonics.CONSTANT
_basis, _slope = helper(harmonics.basis), helper(harmonics.slope)
Triple = tuple[Lanes, Lanes, Lanes]


@helper
def _dot(a: Triple, b: Triple) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def _mix(s: Lanes, a: Triple, t: Lanes, b: Triple) -> Triple:
    return s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2]


@helper
def _times(a: Triple, b: Triple) -> Triple:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@helper
def _apply(rows: Any, a: Triple) -> Triple:
    return _dot(rows[0], a), _dot(rows[1], a), _dot(rows[2], a)


@helper
def _transposed(m: Any) -> Any:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@helper
def _turn(c: Array) -> Any:
    return (
        (full(c[0]), full(c[1]), full(c[2])),
        (full(c[3]), full(c[4]), full(c[5])),
        (full(c[6]), full(c[7]), full(c[8])),
    )


@helper
def _offset(packed: Array, at: int, camera: Array) -> Triple:
    """From the camera, along the world's axes."""
    return (
        load(packed, at + POSITION) - camera[ORIGIN],
        load(packed, at + POSITION + 1) - camera[ORIGIN + 1],
        load(packed, at + POSITION + 2) - camera[ORIGIN + 2],
    )


@helper
def _shape(packed: Array, at: int, turn: Any) -> Any:
    """The rows of the matrix whose columns are a splat's scaled axes in the camera's frame.

    Then its unit quaternion, and one over the stored one's length.
    """
    w, x = load(packed, at + ROTATION), load(packed, at + ROTATION + 1)
    y, z = load(packed, at + ROTATION + 2), load(packed, at + ROTATION + 3)
    shrink = 1 / sqrt(w * w + x * x + y * y + z * z)
    w, x, y, z = w * shrink, x * shrink, y * shrink, z * shrink
    columns = (
        (1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)),
    )
    scales = (
        exp2(LOG2_E * load(packed, at + SCALE)),
        exp2(LOG2_E * load(packed, at + SCALE + 1)),
        exp2(LOG2_E * load(packed, at + SCALE + 2)),
    )
    rows = (
        _times(_apply(columns, turn[0]), scales),
        _times(_apply(columns, turn[1]), scales),
        _times(_apply(columns, turn[2]), scales),
    )
    return rows, (w, x, y, z), shrink


@helper
def _image_axis(camera: Array, axis: int, tangent: Lanes, inverse_z: Lanes, rows: Any) -> Any:
    """Along u or v: the centre, how far each of the splat's axes reaches, and the tangent used."""
    focal, centre, size = camera[FOCAL + axis], camera[CENTRE + axis], camera[SIZE + axis]
    low, high = (
        (-_MARGIN * size - centre - 0.5) / focal,
        ((1 + _MARGIN) * size - centre - 0.5) / focal,
    )
    held, gain = minimum(maximum(tangent, low), high), focal * inverse_z
    return focal * tangent + centre, _mix(gain, rows[axis], 0 - gain * held, rows[2]), held


@helper
def _inverse_covariance(a: Triple, b: Triple) -> Triple:
    """The determinant comes from a cross product, in which a needle's terms do not cancel."""
    aa, bb = _dot(a, a), _dot(b, b)
    normal = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    inverse = 1 / (_dot(normal, normal) + _BLUR * (aa + bb + _BLUR))
    return (bb + _BLUR) * inverse, 0 - _dot(a, b) * inverse, (aa + _BLUR) * inverse


@helper
def _opacity(packed: Array, at: int) -> Lanes:
    return 1 / (1 + exp2(-LOG2_E * load(packed, at + OPACITY)))


@helper
def _colour(packed: Array, at: int, higher: int, offset: Triple) -> Triple:
    at += COLOUR
    one, half = full(1), full(0.5)
    first = load(packed, at), load(packed, at + 1), load(packed, at + 2)
    colour = _mix(one, (half, half, half), full(_CONSTANT), first)
    if higher:
        shrink = 1 / sqrt(_dot(offset, offset))
        for weight in _basis(offset[0] * shrink, offset[1] * shrink, offset[2] * shrink):
            at += 3
            each = load(packed, at), load(packed, at + 1), load(packed, at + 2)
            colour = _mix(one, colour, weight, each)
            higher -= 1
            if not higher:
                break
    return colour


@kernel
def project(
    packed: Array, higher: int, camera: Array, footprints: Array, spans: Array, first: int, end: int
) -> None:
    """Fills `footprints` and `spans` for the groups from `first` to `end`.

    `higher` harmonics are used beyond the constant one. A splat's span is its first and last column
    and row of blocks, and its depth's bits; it is empty for a splat that cannot be seen.
    """
    turn, fields = _turn(camera), np.zeros((FIELDS + 4, WIDTH), np.float32)
    patterns = fields.view(np.int32)
    for group in range(first, end):
        at = group * packed.shape[1]
        for lane in range(WIDTH):
            spans[group * WIDTH + lane, 0] = -1
        offset = _offset(packed, at, camera)
        x, y, z = _apply(turn, offset)
        if not bits(z > camera[NEAR]):
            continue
        rows, inverse_z = _shape(packed, at, turn)[0], 1 / z
        u, a, _ = _image_axis(camera, 0, x * inverse_z, inverse_z, rows)
        v, b, _ = _image_axis(camera, 1, y * inverse_z, inverse_z, rows)
        opacity = _opacity(packed, at)
        squared = (2 / LOG2_E) * log2_bound(opacity * (1 / LEAST_ALPHA))
        wide, high = sqrt(squared * (_dot(a, a) + _BLUR)), sqrt(squared * (_dot(b, b) + _BLUR))
        left, right = maximum(0, floor(u - wide + 1)), minimum(camera[SIZE] - 1, u + wide)
        top, bottom = maximum(0, floor(v - high + 1)), minimum(camera[SIZE + 1] - 1, v + high)
        uu, uv, vv = _inverse_covariance(a, b)
        clear = z - camera[CLEAR] * sqrt(_dot(rows[2], rows[2])) > camera[NEAR]
        shown = clear & (opacity > LEAST_ALPHA) & (uu > 0) & (vv > 0)
        seen = bits(shown & (left < floor(right) + 1) & (top < floor(bottom) + 1))
        if not seen:
            continue
        red, green, blue = _colour(packed, at, higher, offset)
        za, zb = _dot(rows[2], a), _dot(rows[2], b)
        for field, value in enumerate((
            u, v, uu, uv, vv, opacity, maximum(red, 0), maximum(green, 0), maximum(blue, 0),
            z, uu * za + uv * zb, uv * za + vv * zb, left, right, top, bottom,
        )):  # fmt: skip
            store(fields, field, value)
        while seen:
            lane = lowest_bit(seen)
            seen &= seen - 1
            index = np.uint64(group * WIDTH + lane)
            for field in range(FIELDS):
                footprints[index, field] = fields[field, lane]
            for side in range(4):
                spans[index, side] = np.int32(fields[FIELDS + side, lane]) // BLOCK
            spans[index, 4] = patterns[DEPTH, lane]


@helper
def _colour_back(
    packed: Array, at: int, higher: int, offset: Triple, pulls: Triple, gradient: Array
) -> Triple:
    """Stores the coefficients' gradient, and returns the offset's."""
    colour, one, zero = _colour(packed, at, higher, offset), full(1), full(0)
    pulls = (
        where(colour[0] > 0, pulls[0], 0),
        where(colour[1] > 0, pulls[1], 0),
        where(colour[2] > 0, pulls[2], 0),
    )
    shrink = 1 / sqrt(_dot(offset, offset) + 1e-20)
    unit, turned = _times(offset, (shrink, shrink, shrink)), (zero, zero, zero)
    weights = _basis(unit[0], unit[1], unit[2])
    for index in range(higher + 1):
        row, weight = at + COLOUR + 3 * index, weights[index - 1] if index else full(_CONSTANT)
        for channel in range(3):
            store(gradient, row + channel, weight * pulls[channel])
        if index:
            pull = _dot(pulls, (load(packed, row), load(packed, row + 1), load(packed, row + 2)))
            turned = _mix(one, turned, pull, _slope(unit[0], unit[1], unit[2], index - 1))
    return _mix(shrink, turned, 0 - shrink * _dot(turned, unit), unit)


@helper
def _image_axis_back(
    focal: float, tangent: Lanes, held: Lanes, inverse_z: Lanes, d_centre: Lanes, d_held: Lanes
) -> tuple[Lanes, Lanes]:
    """The gradients of the camera's x or y, and of its z, that come through the tangent."""
    change = tangent - held
    d_side = (focal * d_centre + where(change * change > 0, 0, d_held)) * inverse_z
    return d_side, 0 - d_side * tangent


@kernel
def project_back(
    packed: Array,
    higher: int,
    camera: Array,
    spans: Array,
    pulls: Array,
    gradient: Array,
    first: int,
    end: int,
) -> Array:
    """From `pulls`, the footprints' gradient, to `gradient`, which is shaped like `packed`.

    Returns the camera's: for a shift along the world's axes, and for a rotation about them.
    """
    turn, one, zero = _turn(camera), full(1), full(0)
    back, fields = _transposed(turn), np.zeros((FIELDS + 1, WIDTH), np.float32)
    of_camera = np.zeros(6)
    for group in range(first, end):
        at = group * packed.shape[1]
        for row in range(packed.shape[1]):
            store(gradient, at + row, zero)
        for lane in range(WIDTH):
            fields[FIELDS, lane] = spans[group * WIDTH + lane, 0] >= 0
            for field in range(FIELDS):
                fields[field, lane] = pulls[group * WIDTH + lane, field]
        seen = load(fields, FIELDS) > 0
        if not bits(seen):
            continue
        offset = _offset(packed, at, camera)
        x, y, z = _apply(turn, offset)
        (rows, (qw, qx, qy, qz), shrink), inverse_z = _shape(packed, at, turn), 1 / z
        _, a, held_x = _image_axis(camera, 0, x * inverse_z, inverse_z, rows)
        _, b, held_y = _image_axis(camera, 1, y * inverse_z, inverse_z, rows)
        uu, uv, vv = _inverse_covariance(a, b)

        # The depth's slope is Q c, with Q the inverse covariance and c = (z·a, z·b).
        za, zb = _dot(rows[2], a), _dot(rows[2], b)
        d_su, d_sv = load(fields, DEPTH_U), load(fields, DEPTH_V)
        d_za, d_zb = uu * d_su + uv * d_sv, uv * d_su + vv * d_sv
        d_uu, d_vv = load(fields, UU) + d_su * za, load(fields, VV) + d_sv * zb
        d_uv = 0.5 * (load(fields, UV) + d_su * zb + d_sv * za)
        # The covariance's gradient is -Q dQ Q.
        p, q = uu * d_uu + uv * d_uv, uu * d_uv + uv * d_vv
        r, s = uv * d_uu + vv * d_uv, uv * d_uv + vv * d_vv
        d_aa, d_ab, d_bb = -2 * (p * uu + q * uv), -2 * (p * uv + q * vv), -2 * (r * uv + s * vv)
        d_a = _mix(one, _mix(d_aa, a, d_ab, b), d_za, rows[2])
        d_b = _mix(one, _mix(d_ab, a, d_bb, b), d_zb, rows[2])

        gain_x, gain_y = camera[FOCAL] * inverse_z, camera[FOCAL + 1] * inverse_z
        d_rows = (
            _times(d_a, (gain_x, gain_x, gain_x)),
            _times(d_b, (gain_y, gain_y, gain_y)),
            _mix(
                one,
                _mix(d_za, a, d_zb, b),
                full(-1),
                _mix(gain_x * held_x, d_a, gain_y * held_y, d_b),
            ),
        )
        d_held_x, d_held_y = 0 - _dot(d_rows[0], rows[2]), 0 - _dot(d_rows[1], rows[2])
        d_x, by_x = _image_axis_back(
            camera[FOCAL], x * inverse_z, held_x, inverse_z, load(fields, U), d_held_x
        )
        d_y, by_y = _image_axis_back(
            camera[FOCAL + 1], y * inverse_z, held_y, inverse_z, load(fields, V), d_held_y
        )
        d_z = load(fields, DEPTH) + by_x + by_y - (_dot(d_a, a) + _dot(d_b, b)) * inverse_z
        force = _apply(back, (d_x, d_y, d_z))
        tints = load(fields, RED), load(fields, RED + 1), load(fields, RED + 2)
        d_offset = _mix(one, force, one, _colour_back(packed, at, higher, offset, tints, gradient))

        # Turning a splat by a small angle moves its axes, so the angle's gradient is a torque.
        tx, ty, tz = _apply(back, (
            _dot(rows[1], d_rows[2]) - _dot(rows[2], d_rows[1]),
            _dot(rows[2], d_rows[0]) - _dot(rows[0], d_rows[2]),
            _dot(rows[0], d_rows[1]) - _dot(rows[1], d_rows[0]),
        ))  # fmt: skip
        axes, d_axes, opacity = _transposed(rows), _transposed(d_rows), _opacity(packed, at)
        for row, value in enumerate((
            d_offset[0], d_offset[1], d_offset[2],
            _dot(axes[0], d_axes[0]), _dot(axes[1], d_axes[1]), _dot(axes[2], d_axes[2]),
            -2 * shrink * (tx * qx + ty * qy + tz * qz),
            2 * shrink * (tx * qw + ty * qz - tz * qy),
            2 * shrink * (ty * qw + tz * qx - tx * qz),
            2 * shrink * (tz * qw + tx * qy - ty * qx),
            load(fields, ALPHA) * opacity * (1 - opacity),
        )):  # fmt: skip
            store(gradient, at + row, value)
        for row in range(packed.shape[1]):
            store(gradient, at + row, where(seen, load(gradient, at + row), 0))
        for row, value in enumerate((
            d_offset[0], d_offset[1], d_offset[2],
            tx + offset[1] * force[2] - offset[2] * force[1],
            ty + offset[2] * force[0] - offset[0] * force[2],
            tz + offset[0] * force[1] - offset[1] * force[0],
        )):  # fmt: skip
            of_camera[row] -= total(where(seen, value, 0))
    return of_camera
