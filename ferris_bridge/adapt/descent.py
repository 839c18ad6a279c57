"""The search by gradient: a tuning and its residual network descend a task's costs in a twin."""

import math
import time
from collections.abc import Callable

import numpy as np

from ferris_bridge.adapt.evaluator import Kind, draw_commands
from ferris_bridge.adapt.objective import PUSH_MPS, Weights, stress_worlds
from ferris_bridge.adapt.tuned_window import TunedWindow
from ferris_bridge.core import Array, Indices, Mask, Values, World
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.network import SHIFT_INPUT, Network, read_model
from ferris_bridge.diffsim.network import DifferentiableNetwork, NotDifferentiable
from ferris_bridge.diffsim.rollout import clip_grad_norm
from ferris_bridge.diffsim.simulator import SmoothSimulator, shared_engine
from ferris_bridge.sim.evaluate import WINDOW_S
from ferris_bridge.tasks.task import Task
from ferris_bridge.train.curriculum import Curriculum
from ferris_bridge.train.shac.episodes import Episodes
from ferris_bridge.train.shac.onnx_actor import OnnxFeed
from ferris_bridge.train.shac.optimizer import SoapState

STEPS = 120
_FEWEST_STEPS = 40
_HURRIED_S = 7.0
_KINDS = np.repeat([Kind.MOVING, Kind.PUSHED, Kind.UNCHANGED], [40, 4, 4])
_STILL_SHARE = 0.15
_EPISODE_S = 12.0  # long, since an episode's first second tells nothing of the tracking
_SHORTEST_ROOM_S = 0.06  # for delays, so that most worlds share one compiled kernel

_RATE = 0.008
_WARM_UP = 15
_STEPS_PER_AXES = 4
_FULL_RATE_FROM = 0.06  # of the tracking error; large steps would add more to a smaller one
_DECAY = 0.94  # of the gradient, with each step back in time; some policies' would explode
_LONGEST_STATE_GRADIENT = 100.0
_LONGEST_ACTION_GRADIENT = 10.0

# The weights of the window's costs, in metres per second of tracking error.
_PUSHED_TRACKING = 0.2
_TASK = 0.1
_FALLING = 3.0
_LOAD = 0.05
_LIMITED = 0.15
_RESIDUAL = 0.1


class _TwinCurriculum(Curriculum):
    """Each robot is always in an episode of its kind, as the acceptance test has them."""

    def __init__(self, task: Task, world: World, count: int, rng: np.random.Generator) -> None:
        super().__init__(task, world, count, rng)
        self._worlds = dict(zip((Kind.PUSHED, Kind.UNCHANGED), stress_worlds(world), strict=True))
        self.hardened = _KINDS == Kind.PUSHED

    def edit(self, ids: Indices, values: Values) -> None:
        for kind, world in self._worlds.items():
            rows = _KINDS[ids] == kind
            for key, drawn in world.draw(self._nominal, self._rng, rows.sum()).items():
                values[key][rows] = drawn

    def draw_commands(self, ids: Indices) -> Array:
        commands = self._task.draw_commands(len(ids), self._rng)
        stressed = _KINDS[ids] != Kind.MOVING
        for fastest in False, True:
            rows = stressed == fastest
            commands[rows, :3] = draw_commands(self._task.contract, self._rng, rows.sum(), fastest)
        commands[self._rng.random(len(ids)) < _STILL_SHARE, :3] = 0.0
        return commands

    def draw_pushes(self, ids: Indices) -> Array:
        pushes = self._rng.uniform(-PUSH_MPS, PUSH_MPS, (len(ids), 3)) * [1, 1, 0]
        return pushes * self.hardened[ids, None]


class Descent:
    """A `Search`. Each step walks half a second and moves `tuning`. Raises `NotDifferentiable`."""

    def __init__(
        self, task: Task, source: PolicySource, twin: World, start: Array, rng: np.random.Generator
    ) -> None:
        self.weights = Weights()
        self._latent = latent = source.contract.latent
        output = latent.output if latent else None
        shapes = Network(source.network, latent=output).inputs
        network = DifferentiableNetwork(read_model(source.network, output), shapes)
        self.window = _window(task, source, twin)
        self._episodes = Episodes(self.window, twin, rng, _TwinCurriculum, _EPISODE_S)
        self._feed = OnnxFeed(self.window, network)
        self._shift = np.zeros((len(_KINDS), math.prod(shapes.get(SHIFT_INPUT, [0]))), np.float32)
        self._commands = np.zeros_like(self.window.arrays["commands"][0])
        self._measured = 0
        self.error = _FULL_RATE_FROM
        """The mean tracking error in the last few steps."""

        self._layout = layout = task.io.layout
        self._updates = 0
        self._usual_norm = 0.0
        both = np.outer([1.0, 0.0], layout.padded(start))
        self.tuning, self._gradient = both
        self.window.tuning = self.tuning
        hidden, last = layout.network.layers(both[:, layout.residual])
        if not hidden[0].any():
            hidden[0] = rng.standard_normal(hidden[0].shape) / layout.network.inputs**0.5
        parts = [(hidden, 1.5), (last[:, :3], 1.5), (last[:, 3:], 0.5)]
        gains = slice(layout.kp.start, layout.kd.stop)
        command = slice(layout.gain.start, layout.bias.stop)
        for rows, share in (gains, 3.0), (command, 1.5), (layout.offset, 0.3), (layout.latent, 3.0):
            parts.append((both[:, None, rows], share))
        self._matrices = [
            (SoapState(part[0], part[1], _STEPS_PER_AXES), share)
            for part, share in parts
            if part.size
        ]
        """Each with its share of the learning rate."""

    def run(self, effort: float, hurried: bool, advance: Callable[[float], None]) -> list[Array]:
        steps = max(round(effort * STEPS), 1)
        began = time.monotonic()
        done = 0.0
        taken = 0
        mean = self.tuning.copy()
        while done < 1.0:
            self.step(min(1.5 * (1.0 - done), 1.0) * min(effort, 1.0) ** 0.5)
            mean += 0.05 * (self.tuning - mean)
            taken += 1
            by_clock = min((time.monotonic() - began) / _HURRIED_S, taken / _FEWEST_STEPS) / effort
            before = done
            done = min(max(taken / steps, hurried * by_clock), 1.0)
            advance(done - before)
        return [self.tuning.copy(), mean]

    def step(self, rate: float) -> None:
        """`rate` is a share of the learning rate."""
        with np.errstate(all="ignore"):  # a robot that has blown up counts as fallen
            self._episodes.begin_window(exploration=0.0)
            alive = self.forward()
            self._weigh(alive)
            gradient = self.backward(_DECAY)
            self._episodes.end_window(~alive[-1])
        norm = float(np.linalg.norm(gradient))
        if not (np.isfinite(norm) and self._measured):  # the robots have only just set off
            return
        self._updates += 1
        self._usual_norm += 0.1 * (min(norm, 2 * self._usual_norm) - self._usual_norm)
        self._usual_norm = self._usual_norm or norm
        self._gradient[:] = gradient / max(norm, self._usual_norm, 1e-9)
        rate *= _RATE * min(self._updates / _WARM_UP, 1.0) * min(self.error / _FULL_RATE_FROM, 1.0)
        for matrix, share in self._matrices:
            matrix.step(rate * share, self._updates)
        np.clip(self.tuning, *self._layout.bounds(self.tuning), out=self.tuning)

    def forward(self) -> Mask:
        """Returns which robots have not fallen, after each step."""
        window = self.window
        if self._latent:
            self._shift[:, self._latent.elements] = self.tuning[self._layout.latent]
        for step in range(window.steps):
            window.sense(step)
            window.arrays["mean_even"][step] = self._feed.forward(
                step, {SHIFT_INPUT: self._shift}
            ).T
            window.forward(step)
        window.clear_gradients()
        return np.logical_and.accumulate(window.arrays["margin"][:-1, 0] > 0)

    def backward(self, decay: float) -> Array:
        """The gradient of the tuning, summed over the robots. It fades by `decay` each step."""
        window = self.window
        d_shift = np.zeros_like(self._shift)
        for step in reversed(range(window.steps)):
            window.backward(step)
            # Now and then an impact makes one robot's gradient huge. It must not drown the rest.
            clip_grad_norm([window.rollout.d_states[step]], _LONGEST_STATE_GRADIENT)
            window.rollout.d_states[step] *= decay
            d_mean = window.arrays["d_mean_even"][step]
            d_offsets = window.arrays["d_offsets"][step]
            clip_grad_norm([d_offsets, d_mean], _LONGEST_ACTION_GRADIENT)
            d_shift += self._feed.backward(step, d_mean.T).get(SHIFT_INPUT, 0.0)
        window.observe_backward(0)
        clip_grad_norm(list(window.rollout.d_gains), _LONGEST_STATE_GRADIENT)
        gradient = window.tuning_gradient()
        if self._latent:
            gradient[self._layout.latent] = d_shift[:, self._latent.elements].T
        return gradient[:, np.isfinite(gradient).all(0)].sum(-1)

    def _weigh(self, alive: Mask) -> None:
        """Gives each of the window's costs its weight, for each robot."""
        arrays = self.window.arrays
        weights = self.weights
        commands = arrays["commands"][0]
        unchanged = (commands[:3] == self._commands[:3]).all(0) & (arrays["time"][0, 0] > 0)
        self._commands[:] = commands
        settled = alive[-1] & unchanged
        still = ~commands[:3].any(0)
        own = _KINDS == Kind.MOVING
        following = settled * (own + _PUSHED_TRACKING * (_KINDS == Kind.PUSHED))
        by_cost = {
            "task": following * _TASK,
            "falling": _FALLING * np.where(own, weights.falls, weights.stress_falls),
            "load": own * _LOAD * weights.load,
            "limited": own * _LIMITED * weights.limited_share,
            "residual": _RESIDUAL * weights.stress_falls,
        }
        for name, weight in by_cost.items():
            arrays[f"d_{name}"][:-1, 0] = alive * weight
        care = np.where(still, weights.drift_at_rest, weights.tracking_error)
        arrays["d_tracking"][-2, 0] = following * care * self.window.steps
        if (scored := settled & own & ~still).any():
            self._measured += 1
            error = arrays["mean_error"][-2, 0, scored].mean()
            self.error += (error - self.error) / min(self._measured, 5)


def _window(task: Task, source: PolicySource, twin: World) -> TunedWindow:
    period_s = task.io.period_s
    timestep = SmoothSimulator.timestep_for(period_s, World())
    if not math.isclose(round(period_s / timestep) * timestep, period_s):
        raise NotDifferentiable("its period is no whole number of the smooth engine's steps")
    if term := task.untraceable_term():
        raise NotDifferentiable(f"its term {term} has no gradient here")
    later = stress_worlds(twin)[0]
    delay_s = sum(map(later.highest, ("sensor_delay_ms", "action_delay_ms"))) / 1e3
    engine = shared_engine(task.model, "slope", timestep)
    steps = round(WINDOW_S / period_s)
    return TunedWindow(engine, task, source, len(_KINDS), steps, max(delay_s, _SHORTEST_ROOM_S))
