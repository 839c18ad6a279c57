"""A task's commands: their ranges, and their course during training."""

from collections.abc import Callable, Mapping

import numpy as np

from ferris_bridge.core import Array, Indices, InputError, schema
from ferris_bridge.core.policy.contract import Channel, Commands
from ferris_bridge.tasks.definition import VELOCITY, Command

_AXIS_SHARES = (0.9, 0.7, 0.7)  # of the commands have vx, vy and wz
_STILL_SHARE = 0.1
_FASTEST = 10.0  # m/s or rad/s


class CommandSpace:
    """A row of commands is vx, vy and wz, and then the channels.

    `usual` has the values that channels default to, where that is not zero.
    """

    def __init__(self, commands: Mapping[str, Command], usual: Mapping[str, float]) -> None:
        every = dict.fromkeys(VELOCITY, Command(range=(0.0, 0.0))) | dict(commands)
        self.names = list(every)
        self.channels: dict[str, Channel] = {}
        for name, command in every.items():
            with schema.under("commands", name):
                schema.check_name(name)
                if name in VELOCITY:
                    _check_velocity(command)
                    continue
            default = usual.get(name, 0.0) if command.default is None else command.default
            default = float(np.clip(default, *command.range))
            self.channels[name] = Channel(default=[default], range=list(command.range))
        self.velocity = Commands.parse({name: every[name].range for name in VELOCITY})
        self.low, self.high = np.array([command.range for command in every.values()]).T
        # A robot is given every speed on the way from standing, so it has to learn those too.
        self.low[:3] = np.minimum(self.low[:3], 0.0)
        self.high[:3] = np.maximum(self.high[:3], 0.0)
        self.change_per_s = np.array([command.change_per_s or np.inf for command in every.values()])

    @property
    def top_speed_mps(self) -> float:
        return float(np.abs([self.low[:2], self.high[:2]]).max())

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """A row for each robot. Some leave out an axis of the velocity, and some stand still."""
        rows = rng.uniform(self.low, self.high, (count, len(self.names)))
        rows[:, :3] *= rng.random((count, 3)) < _AXIS_SHARES
        rows[:, :3] *= rng.random((count, 1)) > _STILL_SHARE
        return rows

    def channel_values(self, rows: Array) -> dict[str, Array]:
        """Each is (robots, 1)."""
        return {name: rows[:, [self.names.index(name)]] for name in self.channels}


def _check_velocity(command: Command) -> None:
    if command.default is not None:
        raise InputError("default: a velocity is zero while nobody commands it; remove this")
    for end in command.range:
        schema.number(end, -_FASTEST, _FASTEST)


class CommandStream:
    """The commands of a batch of robots, step by step. `draw` gives some of them new goals."""

    def __init__(
        self, space: CommandSpace, draw: Callable[[Indices], Array], count: int, period_s: float
    ) -> None:
        self._draw = draw
        self._jumps = np.isinf(space.change_per_s)
        self._per_step = np.where(self._jumps, 0.0, space.change_per_s) * period_s
        self._goal = np.zeros((count, len(space.names)))
        self._now = self._goal.copy()

    def redraw(self, ids: Indices, fresh: Indices) -> None:
        """Gives new goals to the robots `ids`. Those in `fresh` begin an episode, at their goal."""
        self._goal[ids] = self._draw(ids)
        self._now[fresh] = self._goal[fresh]

    def advance(self, steps: int) -> Array:
        """The commands before each of the next steps and after the last: (steps + 1, robots, _)."""
        start = np.where(self._jumps, self._goal, self._now)
        reach = np.arange(steps + 1)[:, None, None] * self._per_step
        course = start + np.clip(self._goal - start, -reach, reach)
        self._now = course[-1].copy()
        return course
