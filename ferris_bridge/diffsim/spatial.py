"""Vectors, rotations and spatial algebra on traced scalars. Spatial vectors are angular first."""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.diffsim.tracing import Scalar, Tensor, cos, sin, sqrt, traced


def vector(*parts: Scalar) -> Tensor:
    """Scalars and vectors, joined."""
    return traced(np.concatenate([np.ravel(np.array(part, object)) for part in parts]))


def cross(a: Tensor, b: Tensor) -> Tensor:
    x = a[1] * b[2] - a[2] * b[1]
    y = a[2] * b[0] - a[0] * b[2]
    z = a[0] * b[1] - a[1] * b[0]
    return np.array([x, y, z], object)


def skew(a: Tensor) -> Tensor:
    return np.array([[0.0, -a[2], a[1]], [a[2], 0.0, -a[0]], [-a[1], a[0], 0.0]], object)


def symmetric(matrix: Tensor) -> Tensor:
    """From the lower triangle, so that the upper one is never computed."""
    return np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)


def normalized(a: Tensor) -> Tensor:
    return a / sqrt(a @ a)


def rotation_about(axis: Tensor, angle: Scalar) -> Tensor:
    along = np.outer(axis, axis)
    return along + (np.eye(3) - along) * cos(angle) + skew(axis) * sin(angle)


def rotation_matrix(quaternion: Tensor) -> Tensor:
    turn = skew(quaternion[1:])
    return np.eye(3) + 2.0 * (turn * quaternion[0] + turn @ turn)


def turned(quaternion: Tensor, rotation_vector: Tensor) -> Tensor:
    """After a small rotation about the body's own axes."""
    square = rotation_vector @ rotation_vector
    half = rotation_vector * (0.5 + square * (1 / 24 + square / 240))  # tan(angle / 2), as a series
    w = quaternion[0]
    xyz = quaternion[1:]
    return normalized(vector(w - xyz @ half, xyz + half * w + cross(xyz, half)))


def cross_motion(velocity: Tensor, motion: Tensor) -> Tensor:
    spin = velocity[:3]
    linear = velocity[3:]
    return vector(cross(spin, motion[:3]), cross(spin, motion[3:]) + cross(linear, motion[:3]))


def cross_force(velocity: Tensor, force: Tensor) -> Tensor:
    spin = velocity[:3]
    linear = velocity[3:]
    return vector(cross(spin, force[:3]) + cross(linear, force[3:]), cross(spin, force[3:]))


@dataclass(frozen=True)
class Inertia:
    """A rigid body's mass, and its first and second moments about the origin."""

    mass: Scalar
    moment: Tensor
    rotational: Tensor

    @staticmethod
    def at(centre: Tensor, mass: Scalar, about_centre: Tensor) -> "Inertia":
        moment = centre * mass
        return Inertia(mass, moment, symmetric(about_centre - skew(moment) @ skew(centre)))

    def __add__(self, other: "Inertia") -> "Inertia":
        return Inertia(
            self.mass + other.mass, self.moment + other.moment, self.rotational + other.rotational
        )

    def __matmul__(self, motion: Tensor) -> Tensor:
        spin = motion[:3]
        linear = motion[3:]
        angular = self.rotational @ spin + cross(self.moment, linear)
        return vector(angular, linear * self.mass - cross(self.moment, spin))
