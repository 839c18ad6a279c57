"""The simulated hoist, for a robot that cannot lie down.

Six ropes fan out from three eyes on the robot's upper body. While they are taut they hold it
upright and keep it from swinging, as a gantry and an operator's hands do. They never push.
"""

from enum import IntEnum

import mujoco
import numpy as np
from mujoco.batch import Batch

from ferris_bridge.core import Array, Indices, Mask, rotations
from ferris_bridge.sim.model import RobotModel

_NAME = "ferris_bridge_hoist"
_CLEAR_M = 0.06  # of the standing feet above the ground, when it hangs
_SAG_M = 0.004  # of the feet below it, when they are set down: the ropes then bear next to nothing
_WINCH_MPS = 0.2
_SLACK_M = 0.15  # paid out before the ropes come off
_UNHOOKED_M = 1e6
_ROPE_SOLREF = (0.04, 1.0)
_ABOVE, _EYES, _ANCHORS, _RISE = 0.25, 0.15, 0.8, 1.0  # in standing heights
_UP = np.array([0.0, 0.0, 1.0])


class Rope(IntEnum):
    """What the hoist has been asked for."""

    OFF = 0
    SLACK = 1
    """It lowers the robot, pays out, and comes off."""
    LOWERED = 2
    """The feet just stand, and the ropes keep the robot from toppling."""
    RAISED = 3


def _ring(radius: float, degrees: Array) -> Array:
    angle = np.radians(degrees)
    return radius * np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1)


class Hoist:
    """One above each robot of a batch. Its height is that of the eyes while the ropes are taut."""

    def __init__(self, robot_model: RobotModel, count: int) -> None:
        assert robot_model.robot.hoist
        model, size = robot_model.model, robot_model.stand_height
        standing = robot_model.posed(robot_model.robot.stand_pose)
        self._body = robot_model.robot.hoist.body or robot_model.base
        body = model.body(self._body).id
        centre = np.average(standing.xipos, 0, model.body_mass)
        middle = centre + _ABOVE * size * _UP
        corners = np.repeat([0.0, 120.0, 240.0], 2)
        to_body = standing.xmat[body].reshape(3, 3)
        self._eyes = (middle + _ring(_EYES * size, corners) - standing.xpos[body]) @ to_body
        self._anchors = _ring(_ANCHORS * size, corners + [-60.0, 60.0] * 3) + _RISE * size * _UP
        self._length = float(np.linalg.norm(self._anchors[0] - _ring(_EYES * size, corners)[0]))
        self._standing_m = size + middle[2]
        self._goals = self._standing_m + np.array([0.0, -_SLACK_M, -_SAG_M, _CLEAR_M])
        self.hanging_height = size + _CLEAR_M
        """Of the base."""
        self.asked = np.full(count, Rope.OFF.value)
        self._height, self._ground = np.zeros((2, count))
        self.moving = False
        """Whether `step` has anything to do."""

    def add_to(self, spec: mujoco.MjSpec) -> None:
        frame, body = spec.worldbody.add_body(name=_NAME, mocap=True), spec.body(self._body)
        for index, (eye, anchor) in enumerate(zip(self._eyes, self._anchors, strict=True)):
            rope = spec.add_tendon(
                name=f"{_NAME}_{index}",
                limited=mujoco.mjtLimited.mjLIMITED_TRUE,
                range=[0.0, _UNHOOKED_M],
                solref_limit=_ROPE_SOLREF,
            )
            for end, (on, at) in {"eye": (body, eye), "anchor": (frame, anchor)}.items():
                rope.wrap_site(on.add_site(name=f"{_NAME}_{end}_{index}", pos=at).name)

    def attach(self, batch: Batch) -> None:
        model, ropes = batch.model, range(len(self._eyes))
        frame, first = model.body(_NAME).mocapid[0], model.tendon(f"{_NAME}_0").id
        self._position = batch.bind("mocap_pos")[:, frame]
        self._orientation = batch.bind("mocap_quat")[:, frame]
        self._longest = batch.expand("tendon_range")[:, first : first + len(ropes), 1]
        self._sites = batch.bind("site_xpos")
        self._eye_sites = [model.site(f"{_NAME}_eye_{index}").id for index in ropes]

    def hook_on(self, ids: Indices, orientation: Array, ground_m: Array) -> None:
        """Rolls over robots that are off the ropes, and takes those in until the first is taut."""
        eyes, heading = self._sites[ids[:, None], self._eye_sites], rotations.heading(orientation)
        middle = eyes.mean(1) * (1.0 - _UP)
        ropes = middle[:, None] + rotations.rotate(heading[:, None], self._anchors) - eyes
        upright = np.sqrt(np.maximum(self._length**2 - (ropes[..., :2] ** 2).sum(-1), 0.0))
        height = (upright - ropes[..., 2]).min(-1)
        self._position[ids], self._orientation[ids] = middle + height[:, None] * _UP, heading
        self._height[ids], self._ground[ids] = height - ground_m, ground_m
        self._longest[ids] = self._length

    def ask(self, ids: Indices, rope: Rope) -> None:
        """Robots that are off the ropes must be hooked on first."""
        self.asked[ids], self.moving = rope, True
        if rope is Rope.OFF:
            self._longest[ids] = _UNHOOKED_M

    def step(self, period_s: float) -> None:
        hooked, most = self.asked != Rope.OFF, _WINCH_MPS * period_s
        left = (self._goals[self.asked] - self._height) * hooked
        self._height += np.clip(left, -most, most)
        self._position[hooked, 2] = (self._ground + self._height)[hooked]
        arrived = np.abs(left) <= most
        self.ask(np.flatnonzero(arrived & (self.asked == Rope.SLACK)), Rope.OFF)
        self.moving = not arrived.all()

    def holds(self) -> Mask:
        """The robots that would stay up if they were damped."""
        high = self._height >= self._standing_m - 2 * _SAG_M
        return high & (self.asked >= Rope.LOWERED)
