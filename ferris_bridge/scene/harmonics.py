"""Real spherical harmonics to degree 3, with the order and the signs of every splat trainer.

`basis` and `slope` use only arithmetic, so they serve NumPy and the compiled renderer alike.
"""

from typing import Any

import numpy as np

from ferris_bridge.core import Array

MOST_DEGREE = 3
CONSTANT = 0.28209479177387814
"""The harmonic of degree 0. A colour is 0.5 plus the sum over the harmonics."""
_LINEAR = 0.4886025119029199
_A2, _B2, _C2 = 1.0925484305920792, 0.31539156525252005, 0.5462742152960396
_A3, _B3, _C3 = 0.5900435899266435, 2.890611442640554, 0.4570457994644658
_D3, _E3 = 0.3731763325901154, 1.445305721320277


def basis(x: Any, y: Any, z: Any) -> tuple[Any, ...]:
    """The 15 of degrees 1 to 3, in the direction of a unit vector."""
    xx, yy, zz = x * x, y * y, z * z
    return (
        -_LINEAR * y,
        _LINEAR * z,
        -_LINEAR * x,
        _A2 * x * y,
        -_A2 * y * z,
        _B2 * (3 * zz - 1),
        -_A2 * x * z,
        _C2 * (xx - yy),
        _A3 * y * (yy - 3 * xx),
        _B3 * x * y * z,
        _C3 * y * (1 - 5 * zz),
        _D3 * z * (5 * zz - 3),
        _C3 * x * (1 - 5 * zz),
        _E3 * z * (xx - yy),
        _A3 * x * (3 * yy - xx),
    )


def slope(x: Any, y: Any, z: Any, index: int) -> tuple[Any, Any, Any]:
    """The gradient of one of `basis`. Only its part across the direction has a meaning."""
    xx, yy, zz, zero = x * x, y * y, z * z, 0 * x
    return (
        (zero, zero - _LINEAR, zero),
        (zero, zero, zero + _LINEAR),
        (zero - _LINEAR, zero, zero),
        (_A2 * y, _A2 * x, zero),
        (zero, -_A2 * z, -_A2 * y),
        (zero, zero, 6 * _B2 * z),
        (-_A2 * z, zero, -_A2 * x),
        (2 * _C2 * x, -2 * _C2 * y, zero),
        (-6 * _A3 * x * y, 3 * _A3 * (yy - xx), zero),
        (_B3 * y * z, _B3 * x * z, _B3 * x * y),
        (zero, _C3 * (1 - 5 * zz), -10 * _C3 * y * z),
        (zero, zero, _D3 * (15 * zz - 3)),
        (_C3 * (1 - 5 * zz), zero, -10 * _C3 * x * z),
        (2 * _E3 * x * z, -2 * _E3 * y * z, _E3 * (xx - yy)),
        (3 * _A3 * (yy - xx), 6 * _A3 * x * y, zero),
    )[index]


def rotated(coefficients: Array, turn: Array) -> Array:
    """`coefficients` (splats, harmonics, 3) of the same colours, after the rotation `turn`."""
    higher = coefficients.shape[1] - 1
    if not higher:
        return coefficients
    directions = np.random.default_rng(0).standard_normal((64, 3))
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    after, before = (np.stack(basis(*d.T)[:higher], -1) for d in (directions, directions @ turn))
    mixing = np.eye(higher + 1, dtype=np.float32)
    mixing[1:, 1:] = np.linalg.lstsq(after, before, rcond=None)[0]  # exact: a degree maps to itself
    return mixing @ coefficients
