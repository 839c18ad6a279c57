"""Smooth contact between balls and the ground, as impulses over one step.

The law is MuJoCo's soft constraint, with its constants from the model. Two things that switch
there are smooth here: a contact fades in with a sigmoid of its depth, which is the expected force
on ground of uncertain height, and friction saturates gradually.
"""

from typing import Protocol

import numpy as np

from ferris_bridge.diffsim.dynamics import Kinematics, MassMatrix
from ferris_bridge.diffsim.mechanism import Contact
from ferris_bridge.diffsim.spatial import symmetric, vector
from ferris_bridge.diffsim.tracing import (
    Scalar,
    Tensor,
    clip,
    maximum,
    sigmoid,
    sqrt,
    where_positive,
)
from ferris_bridge.sim.physics import STIFF_SOLIMP

SMOOTHING_M = 0.0007
_SWEEPS = 2
_TURNING_RAD_S = 0.5  # friction against rolling sets in over about this speed
_PYRAMID = 0.9  # its friction over a cone's: 1 along the axes, and 0.71 between them


class Surface(Protocol):
    """Traced ground. `Ground` documents the methods."""

    def clearance(self, point: Tensor) -> Scalar: ...

    def below(self, point: Tensor) -> tuple[Scalar, Tensor]: ...


def impedance(contact: Contact, softness: Scalar, depth: Scalar) -> tuple[Scalar, Scalar]:
    """MuJoCo's `solimp` curve at this depth, and its end."""
    own, stiff = np.clip(contact.solimp[:3], 1e-4, [0.9999, 0.9999, np.inf]), np.array(STIFF_SOLIMP)
    first, last, width = stiff + (own - stiff) * softness
    middle, power = (
        float(np.clip(contact.solimp[3], 1e-4, 0.9999)),
        max(round(contact.solimp[4]), 1),
    )
    x = clip(depth / width, 0.0, 1.0)
    rising = x**power / middle ** (power - 1)
    levelling = 1.0 - (1.0 - x) ** power / (1.0 - middle) ** (power - 1)
    return first + (last - first) * where_positive(x - middle, levelling, rising), last


class Constraint:
    """One contact's three rows: along the ground, across, and normal to it."""

    def __init__(
        self,
        contact: Contact,
        kinematics: Kinematics,
        mass: MassMatrix,
        ground: Surface,
        world: dict[str, Tensor],
        timestep: float,
        smoothing_m: float,
    ) -> None:
        centre, mechanism = kinematics.centre(contact), kinematics.mechanism
        distance, axes = ground.below(kinematics.in_world(centre))
        axes = axes @ kinematics.to_world
        point = centre - axes[2] * (0.5 * (distance + contact.radius))
        jacobian = axes @ kinematics.jacobian(contact.link, point)
        velocity = jacobian @ kinematics.velocity
        given = vector(*[world["rolling_friction_m"]] * 2, world["spinning_friction_m"])
        levers = where_positive(given, given, contact.turning_m)
        angular = kinematics.angular_jacobian(contact.link)
        rolling = axes @ (angular @ kinematics.velocity) * levers
        onset = maximum(levers[0], 1e-3) * _TURNING_RAD_S
        self.resistance = -(rolling * levers / sqrt(rolling @ rolling + onset**2)) @ axes @ angular
        """The generalised force against rolling and spinning, for each newton of load."""
        self.rows = np.array([mass.inwards(row) for row in jacobian])
        self.response = self.rows * mass.inverse_diagonal
        self._coupling = symmetric(self.response @ self.rows.T)

        depth = contact.radius + contact.margin - distance
        share, last = impedance(contact, world["foot_softness"][0], depth)
        time_constant, damping_ratio = max(contact.solref[0], 2 * timestep), contact.solref[1]
        rate = 1.0 / (last * time_constant)
        self._bias = velocity * (2.0 * timestep * rate)
        self._bias[2] -= timestep * (rate / damping_ratio) ** 2 * share * depth

        touching = sigmoid(depth / smoothing_m)
        compliance = contact.inverse_mass * (1.0 - share) / (share * touching + 1e-7)
        friction = self._friction = maximum(world["friction"][0], 1e-3)
        impratio = world["impratio"][0]
        tangential = compliance / where_positive(impratio, impratio, mechanism.impratio)
        normal = compliance
        if mechanism.pyramidal:  # what its four edges amount to, unless the world makes it elliptic
            edges = tangential * (1.0 + friction**2)
            pyramid = vector(edges, edges * (0.5 * friction**2), friction * _PYRAMID)
            cone = vector(tangential, normal, friction)
            tangential, normal, self._friction = where_positive(impratio, cone, pyramid)
        self._matrix = self._coupling + np.diag([tangential, tangential, normal])

    def solve(self, change: Tensor, impulse: Tensor) -> Tensor:
        """The impulse, given the others. `change` includes the effect of its own last `impulse`."""
        error = self._bias + self.rows @ change - self._coupling @ impulse
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = self._matrix
        lean = vector(xz, yz)
        inverse = np.array([[yy, -xy], [-xy, xx]]) / (xx * yy - xy * xy)
        # First as if it stuck, then with the friction that this load allows.
        holding, per_load = -(inverse @ error[:2]), -(inverse @ lean)
        load = maximum(-(error[2] + lean @ holding) / (zz + lean @ per_load), 0.0)
        friction = _saturate(holding + per_load * load, self._friction * load)
        load = maximum(-(error[2] + lean @ friction) / zz, 0.0)
        # A step against the remaining slip turns a sliding foot's friction to oppose it.
        slip = error[:2] + self._matrix[:2] @ vector(friction, load)
        return vector(_saturate(friction - slip / (xx + yy), self._friction * load), load)


def _saturate(wanted: Tensor, limit: Scalar) -> Tensor:
    """Scaled by limit / (|wanted|⁸ + limit⁸)^⅛, in a form that cannot overflow."""
    square = wanted @ wanted + 1e-10
    total = square + limit * limit
    share = square / total
    return wanted * (limit / sqrt(total * sqrt(sqrt(share**4 + (1.0 - share) ** 4))))


def solve(constraints: list[Constraint], change: Tensor, guess: Tensor) -> tuple[Tensor, Tensor]:
    """Gauss-Seidel sweeps from the impulses `guess`. Returns `change` with theirs, and them.

    `change` is of the velocity, before `MassMatrix.outwards`.
    """
    impulses = guess.copy()
    for constraint, impulse in zip(constraints, impulses, strict=True):
        change = change + impulse @ constraint.response
    for _ in range(_SWEEPS):
        for index, constraint in enumerate(constraints):
            impulse = constraint.solve(change, impulses[index])
            change = change + (impulse - impulses[index]) @ constraint.response
            impulses[index] = impulse
    return change, impulses
