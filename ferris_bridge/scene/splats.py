"""A set of 3D Gaussians, as trainers store them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit

from ferris_bridge.core import Array, InputError, rotations
from ferris_bridge.scene import harmonics

MOST_SPLATS = 10_000_000
POSITION, SCALE, ROTATION, OPACITY, COLOUR = 0, 3, 6, 10, 11
"""Where each part of a splat's row begins."""
MOST_LOGIT = 20.0


def check_count(count: int) -> None:
    if count > MOST_SPLATS:
        raise InputError(
            f"is too large: it has {count:,} splats, and the limit is {MOST_SPLATS:,}; "
            "crop or thin it in a splat editor"
        )
    if count < 1:
        raise InputError("is empty: it has no splats")


def opacity_logits(opacities: Array) -> Array:
    return np.clip(logit(opacities), -MOST_LOGIT, MOST_LOGIT)


def constant_harmonics(colours: Array) -> Array:
    """For colours (splats, 3), from 0 to 1, that are the same from every side."""
    return (colours[:, None] - 0.5) / harmonics.CONSTANT


@dataclass(frozen=True)
class Splats:
    """Its properties are views of `rows`, unless they say otherwise."""

    rows: Array
    """(splats, 11 + 3 harmonics), in float32."""

    @staticmethod
    def of(
        positions: Array, log_scales: Array, quaternions: Array, logits: Array, coefficients: Array
    ) -> "Splats":
        colours = coefficients.reshape(len(positions), 3 * coefficients.shape[1])
        parts = positions, log_scales, quaternions, logits[:, None], colours
        with np.errstate(over="ignore", invalid="ignore"):
            return Splats(np.concatenate(parts, 1, dtype=np.float32))

    @staticmethod
    def joined(parts: Sequence["Splats"]) -> "Splats":
        degree = max(part.degree for part in parts)
        return Splats(np.concatenate([part.with_degree(degree).rows for part in parts]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array | slice) -> "Splats":
        return Splats(self.rows[which])

    @property
    def positions(self) -> Array:
        return self.rows[:, POSITION:SCALE]

    @property
    def log_scales(self) -> Array:
        """Of the standard deviations along its own axes."""
        return self.rows[:, SCALE:ROTATION]

    @property
    def quaternions(self) -> Array:
        """w, x, y, z, of any length."""
        return self.rows[:, ROTATION:OPACITY]

    @property
    def logits(self) -> Array:
        """Of the opacities."""
        return self.rows[:, OPACITY]

    @property
    def coefficients(self) -> Array:
        """(splats, harmonics, 3)."""
        return self.rows[:, COLOUR:].reshape(len(self), (self.degree + 1) ** 2, 3)

    @property
    def degree(self) -> int:
        return math.isqrt((self.rows.shape[1] - COLOUR) // 3) - 1

    def opacities(self) -> Array:
        return expit(self.logits)

    def colours(self) -> Array:
        """The mean over all directions."""
        return np.clip(0.5 + harmonics.CONSTANT * self.coefficients[:, 0], 0.0, 1.0)

    def axes(self) -> Array:
        """(splats, 3, 3), whose columns are a standard deviation long."""
        unit = self.quaternions / np.linalg.norm(self.quaternions, axis=-1, keepdims=True)
        return rotations.matrix(unit) * np.exp(self.log_scales)[:, None]

    def with_degree(self, degree: int) -> "Splats":
        width = COLOUR + 3 * (degree + 1) ** 2
        return Splats(
            np.pad(self.rows[:, :width], ((0, 0), (0, max(width - self.rows.shape[1], 0))))
        )

    def transformed(self, matrix: Array) -> "Splats":
        """By a 4 × 4 matrix that turns, scales evenly and shifts."""
        from scipy.spatial.transform import Rotation

        scale = np.cbrt(np.linalg.det(matrix[:3, :3]))
        turn = matrix[:3, :3] / scale
        quaternion = np.roll(Rotation.from_matrix(turn).as_quat(), 1)
        return Splats.of(
            self.positions @ matrix[:3, :3].T + matrix[:3, 3],
            self.log_scales + np.float32(np.log(scale)),
            self.quaternions @ rotations.multiply(quaternion, np.eye(4)).astype(np.float32),
            self.logits,
            harmonics.rotated(self.coefficients, turn),
        )


@dataclass(frozen=True)
class Scan:
    """Splats in their source's own frame and units."""

    splats: Splats
    up: tuple[float, float, float]
    """The way that is usually up in such a source. It may be wrong."""
    notes: list[str] = field(default_factory=list)
