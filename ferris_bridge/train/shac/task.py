"""What SHAC needs to know of a task, and what a task can see of a robot."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.policy import Contract
from ferris_bridge.diffsim import spatial
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.engine import Engine, Feet
from ferris_bridge.diffsim.ground import Ground, ground_of
from ferris_bridge.diffsim.stairs import Flight
from ferris_bridge.diffsim.tracing import Scalar, Tensor
from ferris_bridge.train.mirror import Mirror


@dataclass
class Scene:
    """One robot at the end of a step, traced."""

    engine: Engine
    state: State
    world: dict[str, Tensor]
    command: Tensor
    time_s: Scalar
    """Since the episode began."""
    actions: Tensor
    """The last three, the newest last."""
    memory: Tensor
    """What the task carries from step to step. An episode begins with zeros."""
    view_error: Tensor = None
    """For `observe`: a row of `Task.draw_view_errors`, or zeros for the teacher."""

    @cached_property
    def to_world(self) -> Tensor:
        return spatial.rotation_matrix(self.state.orientation)

    @cached_property
    def ground(self) -> Ground | Flight:
        return ground_of(self.engine.terrain, self.world)

    @cached_property
    def feet(self) -> Feet:
        return self.engine.feet(self.state, self.world)

    @property
    def linear_velocity(self) -> Tensor:
        """In the base's axes, like `ground_normal`."""
        return self.state.linear_velocity @ self.to_world

    @property
    def ground_normal(self) -> Tensor:
        return self.ground.axes[2] @ self.to_world

    @property
    def height(self) -> Scalar:
        """Of the base above the ground, in standing heights."""
        return self.ground.clearance(self.state.position) / self.engine.model.stand_height


@dataclass(frozen=True)
class Outcome:
    """Of one step, traced."""

    costs: dict[str, Scalar]
    """Weighted, and to be minimised."""
    memory: Tensor
    margin: Scalar
    """Not above zero once the episode has failed."""
    error: Scalar
    """How far the robot is from what was asked. The curriculum judges an episode by its mean."""


class Task(Protocol):
    contract: Contract
    mirrors: dict[str, Mirror]
    """Of `action`, and of each group that `observe` gives."""
    memory_size: int
    view_error_size: int
    discount: float

    def observe(self, scene: Scene, noise: Tensor) -> dict[str, Tensor]:
        """`frame`, one step of the contract's input; `privileged`, for the estimator; `critic`.

        A task that sees adds `view`, the contract's `VIEW_INPUT`.
        `noise` holds the errors of the orientation, the gyro, and the joints' angles and speeds.
        """

    def score(self, scene: Scene, effort: Tensor) -> Outcome: ...

    def start(self, engine: Engine, world: Array, rng: np.random.Generator) -> Array:
        """The first states of episodes in these worlds."""

    def draw_commands(self, count: int, rng: np.random.Generator) -> Array:
        """A row for each robot."""

    def draw_view_errors(self, count: int, rng: np.random.Generator) -> Array:
        """A row for each robot."""
