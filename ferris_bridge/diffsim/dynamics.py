"""Rigid-body dynamics of a tree on a floating base, written once and traced.

Everything is in the base's axes and about its origin. The generalised velocity is the base's
angular and linear velocity, and then the links' joints. The bias forces are by recursive
Newton-Euler, the mass matrix by composite bodies, and its LᵀDL factors keep the tree's sparsity
(Featherstone, Rigid Body Dynamics Algorithms).
"""

from dataclasses import dataclass

import numpy as np

from ferris_bridge.diffsim import spatial
from ferris_bridge.diffsim.mechanism import Contact, Mechanism
from ferris_bridge.diffsim.spatial import Inertia, cross, vector
from ferris_bridge.diffsim.tracing import Tensor
from ferris_bridge.sim.physics import PAYLOAD_GYRATION_M


@dataclass(frozen=True)
class State:
    """As in MuJoCo, `linear_velocity` is in the world's axes and the angular one in the base's."""

    position: Tensor
    orientation: Tensor
    linear_velocity: Tensor
    angular_velocity: Tensor
    joint_position: Tensor
    joint_velocity: Tensor
    contact_force: Tensor
    """Of the last step, three for each contact: along the ground, across, and normal to it."""


class Kinematics:
    """Where the links are, and how each degree of freedom moves them."""

    def __init__(self, mechanism: Mechanism, state: State) -> None:
        self.mechanism = mechanism
        self.state = state
        self.to_world = spatial.rotation_matrix(state.orientation)
        self.origins: list[Tensor] = [np.zeros(3)]
        self.rotations: list[Tensor] = [np.eye(3)]
        self.motions: list[Tensor] = list(np.eye(6))
        self.chains = [list(range(6))]
        """For each link, the degrees of freedom that move it."""
        for link in mechanism.links.values():
            above = self.rotations[link.parent]
            position = state.joint_position[link.joint]
            origin = self.origins[link.parent] + above @ link.position
            rotation = above @ link.rotation
            axis = rotation @ link.axis
            if link.slides:
                origin = origin + axis * position
                motion = vector(np.zeros(3), axis)
            else:
                rotation = rotation @ spatial.rotation_about(link.axis, position)
                motion = vector(axis, cross(origin, axis))
            self.chains.append([*self.chains[link.parent], len(self.motions)])
            self.origins.append(origin)
            self.rotations.append(rotation)
            self.motions.append(motion)
        self.joints = [link.joint for link in mechanism.links.values()]
        """For each degree of freedom after the base's, its place in the robot's order."""
        linear = state.linear_velocity @ self.to_world
        self.velocity = vector(state.angular_velocity, linear, state.joint_velocity[self.joints])

    def centre(self, contact: Contact) -> Tensor:
        return self.origins[contact.link] + self.rotations[contact.link] @ contact.centre

    def in_world(self, point: Tensor) -> Tensor:
        return self.state.position + self.to_world @ point

    def jacobian(self, link: int, point: Tensor) -> Tensor:
        """From the generalised velocity to that of a point of a link."""
        columns = np.full((len(self.motions), 3), 0.0, object)
        for dof in self.chains[link]:
            columns[dof] = self.motions[dof][3:] + cross(self.motions[dof][:3], point)
        return columns.T

    def angular_jacobian(self, link: int) -> Tensor:
        chain = self.chains[link]
        return np.array([m[:3] * float(dof in chain) for dof, m in enumerate(self.motions)]).T


def link_inertias(kinematics: Kinematics, world: dict[str, Tensor]) -> list[Inertia]:
    payload = world["payload_kg"][0]
    nothing = Inertia(0.0, np.zeros(3), np.zeros((3, 3)))
    block = np.eye(3) * (payload * PAYLOAD_GYRATION_M**2)
    inertias = [Inertia.at(world["payload_position_m"], payload, block)]
    inertias += [nothing] * len(kinematics.joints)
    for index, body in enumerate(kinematics.mechanism.bodies):
        rotation = kinematics.rotations[body.link]
        scale = world["mass_scale"][index]
        centre = kinematics.origins[body.link] + rotation @ body.centre
        if index == 0:
            centre = centre + world["com_offset_m"]
        about_centre = rotation @ body.inertia @ rotation.T * scale
        inertias[body.link] += Inertia.at(centre, body.mass * scale, about_centre)
    return inertias


def bias_forces(kinematics: Kinematics, inertias: list[Inertia]) -> Tensor:
    """Of gravity and of the motion, seen from a frame that moves along with the base's origin."""
    links = kinematics.mechanism.links
    motions = kinematics.motions
    velocities = [vector(kinematics.velocity[:3], np.zeros(3))]
    accelerations = [vector(np.zeros(3), -kinematics.mechanism.gravity @ kinematics.to_world)]
    for number, link in links.items():
        own = motions[5 + number] * kinematics.velocity[5 + number]
        above = velocities[link.parent]
        velocities.append(above + own)
        accelerations.append(accelerations[link.parent] + spatial.cross_motion(above, own))
    forces = [
        inertia @ acceleration + spatial.cross_force(velocity, inertia @ velocity)
        for inertia, velocity, acceleration in zip(inertias, velocities, accelerations, strict=True)
    ]
    for number in reversed(links):
        forces[links[number].parent] = forces[links[number].parent] + forces[number]
    return vector(forces[0], *(motions[5 + number] @ forces[number] for number in links))


class MassMatrix:
    """M = Lᵀ D L, with `added` on the joints' diagonal."""

    def __init__(self, kinematics: Kinematics, inertias: list[Inertia], added: Tensor) -> None:
        links = kinematics.mechanism.links
        motions = kinematics.motions
        composite = list(inertias)
        size = len(motions)
        self._above = [list(range(dof)) for dof in range(6)]
        self._above += [chain[:-1] for chain in kinematics.chains[1:]]
        self._lower = lower = np.full((size, size), 0.0, object)
        self.inverse_diagonal = np.full(size, 0.0, object)
        for dof in reversed(range(size)):
            number = max(dof - 5, 0)
            above = self._above[dof]
            force = composite[number] @ motions[dof]
            for other in (*above, dof):
                lower[dof, other] += motions[other] @ force
            if number:
                lower[dof, dof] += added[links[number].joint]
                composite[links[number].parent] += composite[number]
            self.inverse_diagonal[dof] = 1.0 / lower[dof, dof]
            for place, other in reversed(list(enumerate(above))):
                factor = lower[dof, other] * self.inverse_diagonal[dof]
                lower[other, above[: place + 1]] -= lower[dof, above[: place + 1]] * factor
                lower[dof, other] = factor

    def inwards(self, force: Tensor) -> Tensor:
        """L⁻ᵀ force. It has zeros wherever the force's links do not depend on a joint."""
        result = force.copy()
        for dof in reversed(range(len(result))):
            result[self._above[dof]] -= self._lower[dof, self._above[dof]] * result[dof]
        return result

    def outwards(self, scaled: Tensor) -> Tensor:
        """L⁻¹ scaled. So M⁻¹ f is `outwards(inverse_diagonal * inwards(f))`."""
        result = scaled.copy()
        for dof in range(1, len(result)):
            result[dof] -= self._lower[dof, self._above[dof]] @ result[self._above[dof]]
        return result
