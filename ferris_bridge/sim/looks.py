"""How a world looks: its textures and its light, and what a colour camera makes of them.

`values` is one robot's draw of `LOOK_PARAMETERS`. Colours are sRGB, from 0 to 1.
"""

from functools import lru_cache

import numpy as np

from ferris_bridge.core import Array, Values, rotations

_SIDE = 64
_GAMMA = 2.2
_WAVELENGTHS_NM, _WHITE_K, _PLANCK_NM_K = np.array([610.0, 550.0, 465.0]), 6500.0, 1.4388e7
_GREY = np.full(3, 3**-0.5)
_OCTAVES = (0.23, 0.5), (1.0, 0.6), (3.1, 0.35)  # each one's frequency and weight
_BACKDROP_CELLS = 5.0  # in a radian
_HAZE_M = 40.0


@lru_cache(maxsize=256)
def _pattern(number: int) -> tuple[Array, Array, Array]:
    """Random cells of brightness and tint, and for each octave a skew and a sharpness."""
    rng = np.random.default_rng(number)
    cells = rng.standard_normal((_SIDE * _SIDE, 4), np.float32)
    angles, stretch = rng.uniform(0, np.pi, 3), np.exp(rng.normal(0, 0.5, (3, 1, 2)))
    skews = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]])
    return cells, (skews.transpose(2, 0, 1) * stretch).astype("f4"), rng.choice([1, 1, 8], 3)


def _textured(colour: Array, places: Array, blur: Array, contrast: float, values: Values) -> Array:
    """At `places` (pixels, 2), in cells. What is finer than a pixel's `blur` fades out."""
    if not contrast:
        return np.broadcast_to(colour, (len(places), 3))
    cells, skews, sharpness = _pattern(int(values["texture_pattern"][0]))
    noise, places = np.zeros((len(places), 4), "f4"), places.astype("f4")
    for (frequency, weight), skew, sharp in zip(_OCTAVES, skews, sharpness.tolist(), strict=True):
        whole = np.floor(scaled := places @ (frequency * skew))
        s, t = np.clip((scaled - whole - 0.5) * sharp + 0.5, 0, 1).T[..., None]
        first = whole[:, 0].astype(int) * _SIDE + whole[:, 1].astype(int)
        a, b, c, d = (cells.take(first + n & len(cells) - 1, 0) for n in (0, 1, _SIDE, _SIDE + 1))
        a, c = a + (b - a) * t, c + (d - c) * t
        noise += (a + (c - a) * s) * (weight / (1 + (frequency * blur) ** 2)).astype("f4")[:, None]
    return colour * np.exp(contrast * (noise[:, :1] + values["texture_tint"] * noise[:, 1:]))


def ground(points: Array, footprint_m: Array, values: Values) -> Array:
    """The floor's own colour. `footprint_m` is about how much of it a pixel covers."""
    size_m, contrast = values["texture_size_m"], values["texture_contrast"][0]
    places = np.clip(points[:, :2], -_HAZE_M, _HAZE_M) / size_m
    return _textured(values["ground_color"], places, footprint_m / size_m, contrast, values)


def sky(rays: Array, values: Values) -> Array:
    """With a backdrop of blotches, which stand for whatever is far away."""
    x, y, z = rays.T
    places = _BACKDROP_CELLS * np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1)
    contrast = values["backdrop_contrast"][0]
    return _textured(values["sky_color"], places + 99, np.zeros(len(rays)), contrast, values)


def shading(normals: Array, values: Values) -> Array:
    """(pixels, 1), from one distant light and an even one. Nothing casts a shadow."""
    around, up = np.radians([values[f"light_{key}_deg"][0] for key in ("azimuth", "elevation")])
    towards = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    ambient = values["light_ambient"]
    return (ambient + (1 - ambient) * np.maximum(normals @ towards, 0))[:, None] ** (1 / _GAMMA)


def _blurring(size: int, sigma: float) -> Array:
    weights = np.exp(-0.5 * ((np.arange(size) - np.arange(size)[:, None]) / sigma) ** 2)
    return (weights / weights.sum(-1, keepdims=True)).astype("f4")


def developed(
    colours: Array, values: Values, noise_scale: float, rng: np.random.Generator
) -> Array:
    """An image in bytes, from what is before the lens. The white balance is for 6,500 K."""
    glow = np.expm1(_PLANCK_NM_K / _WAVELENGTHS_NM / _WHITE_K)
    glow = glow / np.expm1(_PLANCK_NM_K / _WAVELENGTHS_NM / values["light_temperature_k"])
    gain = glow / glow[1] * values["light_intensity"] * 2 ** values["camera_exposure_ev"]
    hue = rotations.matrix(
        rotations.from_rotation_vector(np.radians(values["camera_hue_deg"]) * _GREY)
    )
    saturation = values["camera_saturation"]
    mixing = (saturation * hue + (1 - saturation) / 3) * gain ** (1 / _GAMMA)
    image = colours.astype("f4") @ mixing.T.astype("f4")
    if (sigma := values["camera_blur_px"][0]) > 0.1:
        rows, columns = (_blurring(size, sigma) for size in image.shape[:2])
        image = (rows @ np.ascontiguousarray(image.transpose(2, 0, 1)) @ columns.T).transpose(
            1, 2, 0
        )
    if grain := float(noise_scale * values["camera_grain"][0]):
        image = image + grain * rng.standard_normal(image.shape, np.float32)
    return np.ascontiguousarray(np.clip(255 * image + 0.5, 0, 255), np.uint8)
