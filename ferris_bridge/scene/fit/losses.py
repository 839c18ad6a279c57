"""How far a picture is from a shot. Each gradient is by the picture's channels, for a sum."""

import numpy as np
from scipy.ndimage import uniform_filter

from ferris_bridge.core import Array
from ferris_bridge.scene.renderer import Picture

_STRUCTURE, _WINDOW = 0.2, (5, 5, 1)
_C1, _C2 = 0.01**2, 0.03**2
_ROUNDED = 0.01  # below this error the absolute value is a parabola
_DEPTH, _DEPTH_ROUNDED, _HOLE = 3.0, 0.02, 0.3


def psnr_db(colour: Array, photograph: Array) -> float:
    """Over the pixels that the photograph shows."""
    errors = (np.clip(colour, 0, 1) - photograph[..., :3] / 255)[photograph[..., 3] > 127]
    return float(-10 * np.log10(max(np.mean(errors**2), 1e-10))) if errors.size else 0.0


def similarity(x: Array, y: Array) -> tuple[Array, Array]:
    """SSIM in a square window at each pixel, and the gradient of its sum by `x`."""

    def mean(image: Array) -> Array:
        return uniform_filter(image, _WINDOW, mode="constant")

    mx, my = mean(x), mean(y)
    a, b = 2 * mx * my + _C1, 2 * (mean(x * y) - mx * my) + _C2
    c = mx * mx + my * my + _C1
    d = mean(x * x + y * y) - c + (_C1 + _C2)
    inverse = 2 / (c * d)
    value = 0.5 * a * b * inverse
    by_mean = (my * (b - a) + mx * value * (c - d)) * inverse
    return value, mean(by_mean) + y * mean(a * inverse) - x * mean(value * c * inverse)


def colour_gradient(picture: Picture, photograph: Array, background: Array) -> tuple[float, Array]:
    """Also the mean squared error. A `background` that changes keeps surfaces opaque."""
    pixels = photograph * np.float32(1 / 255)
    wanted = pixels[..., :3]
    colour = picture.over(background)
    if photograph[..., 3].min() < 255:
        wanted = colour + (wanted - colour) * pixels[..., 3:]
    error, gradient = colour - wanted, np.zeros_like(picture.channels)
    pull = (1 - _STRUCTURE) * np.clip(error / _ROUNDED, -1, 1)
    pull -= _STRUCTURE * similarity(colour, wanted)[1]
    gradient[..., :3], gradient[..., 4] = pull, pull @ background
    return float(np.mean(error * error)), gradient


def depth_gradient(picture: Picture, depth: Array) -> Array:
    """Of the relative error, and of the light that passes where there is a surface."""
    known, gradient = depth > 0, np.zeros_like(picture.channels)
    depth = np.where(known, depth, 1)
    error = picture.channels[..., 3] / depth - picture.alpha
    pull = _DEPTH * np.clip(error / _DEPTH_ROUNDED, -1, 1) * known
    gradient[..., 3], gradient[..., 4] = pull / depth, pull + _HOLE * known
    return gradient
