"""A robot's links as a whole: the torques that carry them, and the gaps between their shapes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ferris_bridge.core import rotations
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.capsules import Capsules, nearest_points
from ferris_bridge.core.legs import Legs

_GRAVITY = 9.81


class Posed(NamedTuple):
    """A batch of robots in the base's frame. Arrays are (robots, joints or links, ...)."""

    positions: Array
    matrices: Array
    """With `positions`, what takes each link from the pose of all zeros to this one."""
    turning: Array
    shifting: Array
    """A point `p` beyond a joint moves by `turning × p + shifting` for each radian or metre."""


@dataclass(frozen=True, eq=False)
class Linkage:
    """Link `j` is what joint `j` moves first, and the last link is the base.

    Places are in the base's frame, with every joint at zero.
    """

    branches: Legs
    """The joints from the base to each end of the robot."""
    masses: Array
    centres: Array
    capsules: Capsules
    capsule_links: Indices
    pairs: Indices
    """(pairs, 2): the capsules that can meet."""
    swing_m: Array
    """For each capsule on a leg, how far it reaches from that leg's first joint. Otherwise 0."""

    @cached_property
    def moves(self) -> Mask:
        """(links, joints): whether the joint moves the link."""
        moves = np.zeros((len(self.masses), len(self.masses) - 1), bool)
        for chain in self.branches.chains():
            for depth, link in enumerate(chain):
                moves[link, chain[: depth + 1]] = True
        return moves

    def posed(self, position: Array) -> Posed:
        branches = self.branches
        places = self._places
        transforms = branches.transforms(position)[:, places[0], places[1]]
        columns = transforms[..., :3, :] @ branches.screws[places[0], places[1]]
        axes, slides, anchors = np.moveaxis(columns, -1, 0)
        links = np.concatenate([transforms, np.tile(np.eye(4), (len(position), 1, 1, 1))], 1)
        shifting = rotations.cross(anchors, axes) + slides
        return Posed(links[..., :3, 3], links[..., :3, :3], axes, shifting)

    def torque(self, posed: Posed, up: Array, acceleration: Array) -> Array:
        """What holds the links against gravity, and gives the joints this `acceleration`.

        `up` is (robots, 3). Each link counts as a point mass, and its speed is left out.
        """
        centres = posed.positions + (posed.matrices @ self.centres[..., None])[..., 0]
        turning, shifting = (
            self.moves @ (each * acceleration[..., None])
            for each in (posed.turning, posed.shifting)
        )
        forces = rotations.cross(turning, centres) + shifting + _GRAVITY * up[:, None]
        carried = self.moves.T * self.masses
        about_axes = posed.turning * (carried @ rotations.cross(centres, forces))
        return np.asarray((about_axes + posed.shifting * (carried @ forces)).sum(-1))

    def gaps(self, posed: Posed, pairs: Indices) -> tuple[Array, Array]:
        """(robots, pairs), and by how much each opens with each joint: (robots, pairs, joints)."""
        links = self.capsule_links
        placed = self.capsules.moved(posed.positions[:, links], posed.matrices[:, links])
        first, second = (placed.take(side) for side in pairs.T)
        start, end = nearest_points(first, second)
        apart = end - start
        distance = np.sqrt(np.square(apart).sum(-1) + 1e-12)
        normal = apart / distance[..., None]
        rates = rotations.cross(end, normal) @ posed.turning.swapaxes(1, 2)
        rates += normal @ posed.shifting.swapaxes(1, 2)
        return distance - first.radius - second.radius, rates * self.sides(pairs)

    def sides(self, pairs: Indices) -> Indices:
        """(pairs, joints): 1 if the joint moves the second capsule alone, and -1 if the first."""
        first, second = self.moves[self.capsule_links[pairs.T]].astype(int)
        return np.asarray(second - first)

    @cached_property
    def _places(self) -> Indices:
        """Each joint's branch, and its depth there."""
        places = np.zeros((2, len(self.masses) - 1), int)
        for branch, chain in enumerate(self.branches.chains()):
            places[0, chain] = branch
            places[1, chain] = range(len(chain))
        return places
