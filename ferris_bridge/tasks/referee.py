"""A task's termination, commands and figures, applied to episodes behind the shield."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ferris_bridge.core import Array, rotations
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.sim.episodes import Failure
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.tasks.commands import CommandSpace
from ferris_bridge.tasks.definition import HEIGHT, Definition
from ferris_bridge.tasks.scorer import Scorer, can_score
from ferris_bridge.tasks.stored import card_definition
from ferris_bridge.tasks.task import Task

HEIGHT_ERROR = "height_error_m"


@dataclass(frozen=True)
class Rules:
    """What a policy is scored by. With `task` each cost is a figure too, where it can be."""

    definition: Definition
    task: Task | None = None

    @staticmethod
    def of_card(source: PolicySource) -> "Rules | None":
        """None if the policy has no card with a task. No code of its folder runs."""
        definition = card_definition(source)
        return Rules(definition) if definition else None

    @property
    def velocity_range(self) -> Array:
        """The least vx, vy and wz, and the greatest."""
        space = CommandSpace(self.definition.commands, {})
        return np.array([space.low[:3], space.high[:3]])

    def draw_channels(self, loop: ClosedLoop, seed: int, given: Collection[str]) -> None:
        """Spreads each other command of the task evenly over the robots, unless it is `given`."""
        rng = np.random.default_rng([seed, 4])
        count = loop.simulator.count
        channels = loop.policy.io.channels
        for name, command in self.definition.commands.items():
            if name in channels.declared and name not in given:
                low, high = command.range
                shares = (rng.permutation(count) + 0.5) / count
                loop.set_channel(name, low + (high - low) * shares[:, None])

    def referee(self, loop: ClosedLoop) -> "TaskReferee":
        return TaskReferee(self, loop)


def card_referee(source: PolicySource, loop: ClosedLoop) -> "TaskReferee | None":
    rules = Rules.of_card(source)
    return rules.referee(loop) if rules else None


class TaskReferee:
    """A `Referee` for a loop that has begun to walk."""

    def __init__(self, rules: Rules, loop: ClosedLoop) -> None:
        self._loop = loop
        self._task = rules.task
        self._termination = rules.definition.termination
        channels = loop.policy.io.channels.declared
        self._follows_height = HEIGHT in rules.definition.commands and HEIGHT in channels
        self._scorer = (
            Scorer(rules.task, loop.simulator) if rules.task and can_score(loop.simulator) else None
        )
        self._scored_step = 0
        self._sums: dict[str, Array] = defaultdict(lambda: np.zeros(loop.simulator.count))
        self._counts: dict[str, int] = defaultdict(int)

    def watch(self, scored: bool) -> dict[int, Failure]:
        simulator = self._loop.simulator
        physics = simulator.physics
        height_m = physics.base_height()
        figures = self._costs()
        if self._follows_height:
            figures[HEIGHT_ERROR] = height_m - self._loop.policy.io.channels.values[HEIGHT][:, 0]
        for name, values in figures.items() if scored else ():
            self._sums[name] += values
            self._counts[name] += 1
        if (limits := self._termination) is None:
            return {}
        tilt = rotations.tilt(physics.orientation)
        share = height_m / simulator.model.stand_height
        return {
            index: Failure(
                "termination",
                f"beyond its task's termination: tilted by {tilt[index]:.2f} rad, limit "
                f"{limits.tilt_rad:g}; at {share[index]:.0%} of its height, limit "
                f"{limits.height_share:.0%}",
            )
            for index in np.flatnonzero(limits.margin(np.cos(tilt), share) <= 0).tolist()
        }

    def figures(self) -> dict[str, Array]:
        means = {name: total / self._counts[name] for name, total in self._sums.items()}
        if self._follows_height:  # of the mean, since the base bobs with each step
            means[HEIGHT_ERROR] = np.abs(means[HEIGHT_ERROR])
        return means

    def _costs(self) -> dict[str, Array]:
        """Once in each of the policy's steps."""
        if not (self._scorer and self._task):
            return {}
        io = self._loop.policy.io
        step = int(io.steps.max())
        if step == self._scored_step:
            self._scorer.note_feet()
            return {}
        self._scored_step = step
        channels = [io.channels.values[name] for name in self._task.commands.channels]
        commands = np.hstack([io.clip_command(self._loop.command), *channels])
        costs = self._scorer(io.last_action, commands, io.steps * io.period_s)["costs"]
        self._scorer.note_feet()
        return {f"costs.{n}": each for n, each in zip(self._task.cost_names, costs.T, strict=True)}
