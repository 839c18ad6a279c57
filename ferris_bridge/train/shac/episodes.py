"""What happens between windows: new episodes in new worlds, commands, pushes and events."""

from typing import NamedTuple

import numpy as np

from ferris_bridge.core import Array, Indices, Mask, Values, World, rotations
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.ground import SHIFT
from ferris_bridge.diffsim.stairs import TREAD
from ferris_bridge.sim import sensing
from ferris_bridge.sim.terrain import PERIOD_M
from ferris_bridge.tasks.commands import CommandStream
from ferris_bridge.tasks.observations import noise_spreads
from ferris_bridge.tasks.script import Starts
from ferris_bridge.tasks.task import Task
from ferris_bridge.train.curriculum import STAGES, Curriculum
from ferris_bridge.train.shac.window import Window

# The mean times between them.
_COMMAND_S = 3.0
_PUSH_S = 4.0

# The state estimator's error, of which most lasts a stride, and so is drawn once for a window.
_LASTING_MPS = 0.045
_FLEETING_MPS = 0.018

_STAIRS_PUSH_SHARE = 0.5
_NEW_VIEW_ERROR_SHARE = 0.3  # of the robots, in each window
_SLIPPERY_SHARE = 0.2  # of the episodes
_SLIPPERY_RANGE = 0.2  # of the friction's range, at its bottom


class _Curriculum(Curriculum):
    """PPO's, with more mild worlds, and from the last stage on some slippery or pushed ones."""

    hardened_chance = 0.25
    mildness = 2
    stage_episodes = 800

    def __init__(self, task: Task, world: World, count: int, rng: np.random.Generator) -> None:
        super().__init__(task, world, count, rng)
        self._softness, self._friction = map(world.ranges.get, ("foot_softness", "friction"))
        self._steepest_deg = world.highest("terrain.angle_deg")

    def edit(self, ids: Indices, values: Values) -> None:
        softness = values["foot_softness"]
        asked = self.hardening
        self.hardening |= (
            self._widening and self._pushed and self._rng.random() < self.hardened_chance
        )
        self.hardened[ids] = False
        super().edit(ids, values)
        self.hardening = asked
        if self._widening and (bounds := self._friction):
            # A uniform draw seldom gives ground on which the feet slip at every step.
            level = values["terrain.angle_deg"][:, 0] <= self._steepest_deg
            rows = (self._rng.random(len(ids)) < _SLIPPERY_SHARE) & level & ~self.hardened[ids]
            share = _SLIPPERY_RANGE * self._rng.random((rows.sum(), 1))
            values["friction"][rows] = bounds.low + share * (bounds.high - bounds.low)
            self.at_edge[ids[rows]] = -1
        if self._widening and (bounds := self._softness):
            # No softness is milder than another, and models are mostly at one of the ends.
            stretched = 3 * softness - bounds.low - bounds.high
            values["foot_softness"] = stretched.clip(bounds.low, bounds.high)


class _ClipCurriculum(_Curriculum):
    """Half of the episodes begin where others have failed, so fewer succeed."""

    hardened_chance = 0.9
    mildness = 1
    stage_episodes = 300
    success_to_advance = 0.4


class _StairsCurriculum(Curriculum):
    """Nothing widens. A mild world has high stairs too, and most stairs are near the highest."""

    stage_episodes = 600

    def __init__(self, task: Task, world: World, count: int, rng: np.random.Generator) -> None:
        super().__init__(task, world, count, rng)
        self._share = _STAIRS_PUSH_SHARE
        self._ranges = world.ranges

    def edit(self, ids: Indices, values: Values) -> None:
        heights = values["terrain.height_m"]
        bounds = self._ranges["terrain.height_m"]
        super().edit(ids, values)
        highest = np.where(heights > 0, bounds.high, bounds.low)
        raised = np.sign(heights) * np.sqrt(heights * highest)
        values["terrain.height_m"] = STAGES[self.stage] * raised
        if tread := self._ranges.get(TREAD):
            values[TREAD] = tread.draw(self._rng, len(ids))


class Outcomes(NamedTuple):
    """Of the episodes that have ended."""

    edges: Indices
    success: Mask
    errors: Array


class Episodes:
    """Keeps the robots of a window in episodes that the curriculum chooses."""

    def __init__(
        self,
        window: Window,
        world: World,
        rng: np.random.Generator,
        curriculum: type[Curriculum] | None = None,
        episode_s: float = 5.0,
    ) -> None:
        self._episode_s = episode_s
        self._window = window
        self._world = world
        self._rng = rng
        engine = window.engine
        task = window.task
        count = window.count
        usual = _ClipCurriculum if task.definition.clip else _Curriculum
        kind = curriculum or (_StairsCurriculum if engine.terrain == "stairs" else usual)
        self.curriculum: Curriculum = kind(task, world, count, rng)
        self._commands = CommandStream(
            task.commands, self.curriculum.draw_commands, count, window.period_s
        )
        self._script = task.script(count, rng)
        self._values = engine.world.split(window.rollout.world)
        self._state = State(**engine.state.split(window.rollout.states[0]))
        self._noise = noise_spreads(task.io).astype(np.float32)[:, None]
        if task.io.needs_linear_velocity:
            self._noise[-3:] = _FLEETING_MPS
        self._bias = np.zeros((len(self._noise), count), np.float32)
        self._event_s = np.zeros((len(world.events), count))
        self._age_s, self._error_s, self._length_s = np.zeros((3, count))
        self._fresh = np.arange(count)

    def begin_window(self, exploration: float) -> None:
        window = self._window
        rng = self._rng
        fresh = self._fresh
        motion = self._reset(fresh).motion if len(fresh) else None
        window.arrays["reference"][:] = self._script.advance(window.steps).swapaxes(1, 2)
        draws = rng.random((2, window.count)) / (window.steps * window.period_s)
        draws[:, fresh] = [[0.0], [np.inf]]
        if window.task.definition.clip:  # such an episode begins where a push has felled others
            draws[1, fresh[self.curriculum.hardened[fresh]]] = 0.0
        ordered = np.flatnonzero(draws[0] < 1 / _COMMAND_S)
        self._commands.redraw(ordered, fresh)
        window.arrays["commands"][:] = self._commands.advance(window.steps).swapaxes(1, 2)
        pushed = np.flatnonzero(draws[1] < (1 + self.curriculum.hardened) / _PUSH_S)
        self._push(pushed, self.curriculum.draw_pushes(pushed))
        self._fire_events()
        if window.task.view_error_size:
            anew = np.flatnonzero(rng.random(window.count) < _NEW_VIEW_ERROR_SHARE)
            window.view_error[:, anew] = window.task.draw_view_errors(len(anew), rng).T
            window.view_error[:, window.teacher_robots] = 0.0
        for name, spread in (("noise", self._noise), ("exploration", exploration)):
            array = window.arrays[name]
            rng.random(dtype=np.float32, out=array)
            array -= 0.5
            array *= spread * 12**0.5
        if window.task.io.needs_linear_velocity:
            self._bias[-3:] = _LASTING_MPS * rng.standard_normal((3, window.count))
        window.arrays["noise"] += self._bias
        window.arrays["noise"] *= self._values["noise_scale"]
        window.begin(fresh, motion.action if motion else None)

    def end_window(self, failed: Mask) -> Outcomes:
        window = self._window
        self._age_s += window.steps * window.period_s
        self._error_s += window.arrays["error"][:-1, 0].sum(0) * window.period_s
        over = self._script.review(failed) | (self._age_s >= self._length_s)
        self._fresh = ended = np.flatnonzero(failed | over)
        errors = self._error_s[ended] / self._age_s[ended]
        last_errors = window.arrays["error"][-2, 0, ended]
        success = ~failed[ended] & window.task.succeeded(errors, last_errors)
        window.carry_over()
        return Outcomes(self.curriculum.at_edge[ended], success, errors)

    def _reset(self, ids: Indices) -> Starts:
        window = self._window
        rng = self._rng
        count = len(ids)
        engine = window.engine
        rollout = window.rollout
        values = self._draw_world(ids)
        values[SHIFT] = rng.random((count, 2)) * PERIOD_M * (engine.terrain == "rough")
        rollout.world[:, ids] = rows = engine.world_rows(values)
        starts = self._script.restart(ids)
        rollout.states[0][:, ids] = engine.at_rest(rows, starts.pose, starts.yaw, starts.tipped)
        if motion := starts.motion:
            self._state.position[2, ids] += motion.lift_m
            self._state.linear_velocity[:, ids] = motion.linear_velocity.T
            self._state.angular_velocity[:, ids] = motion.angular_velocity.T
            self._state.joint_velocity[:, ids] = motion.joint_velocity.T
        if starts.x_m is not None:
            self._state.position[0, ids] = starts.x_m
        self._bias[:6, ids] = sensing.IMU_BIAS[:6, None] * rng.standard_normal((6, count))
        self._age_s[ids] = self._error_s[ids] = 0.0
        for times, event in zip(self._event_s, self._world.events, strict=True):
            times[ids] = event.at_s.draw(rng, count)[:, 0]
        self._length_s[ids] = self._episode_s * rng.uniform(0.5, 1.5, count)
        return starts

    def _draw_world(self, ids: Indices) -> Values:
        """For these robots' new episodes."""
        values = self._world.draw(self._window.engine.model.nominal, self._rng, len(ids))
        self.curriculum.edit(ids, values)
        return values

    def _fire_events(self) -> None:
        for times, event in zip(self._event_s, self._world.events, strict=True):
            if len(ids := np.flatnonzero(times <= self._age_s)):
                times[ids] = np.inf
                for key, bounds in event.changes.items():
                    drawn = bounds.draw(self._rng, len(ids)).T
                    rows = self._values[key]
                    rows[:, ids] = np.where(np.isnan(drawn), rows[:, ids], drawn)
                self._push(ids, event.push_mps.draw(self._rng, len(ids)))

    def _push(self, ids: Indices, velocity: Array) -> None:
        """`velocity` is in the heading frame."""
        if len(ids):
            heading = rotations.heading(self._state.orientation[:, ids].T)
            self._state.linear_velocity[:, ids] += rotations.rotate(heading, velocity).T
