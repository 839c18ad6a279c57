"""The search by gradient: a tuning and its residual network descend the objective in a twin."""

import time
from collections.abc import Callable

import numpy as np

from ferris_bridge.adapt.evaluator import Kind, draw_commands
from ferris_bridge.adapt.objective import PUSH_MPS, Weights, stress_worlds
from ferris_bridge.core import Array, Mask, World
from ferris_bridge.core.metrics import combined_error
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.diffsim.closed_loop import DifferentiableLoop
from ferris_bridge.sim.evaluate import WINDOW_S
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.shac.optimizer import SoapState

STEPS = 120
_FEWEST_STEPS = 40
_HURRIED_S = 7.0
_KINDS = np.repeat([Kind.MOVING, Kind.PUSHED, Kind.UNCHANGED], [40, 4, 4])
_STILL_SHARE = 0.15
# Mean times between them.
_EPISODE_S = 12.0
_COMMAND_S = 3.0
_PUSH_S = 2.0

_RATE = 0.008
_WARM_UP = 15
_STEPS_PER_AXES = 4
_FULL_RATE_FROM = 0.06  # of the tracking error; large steps would add more to a smaller one
_DECAY = 0.94  # of the gradient, with each step back in time; some policies' would explode
# The objective's terms, in metres per second of tracking error.
_KNEE = 0.015  # an error costs in proportion above this, and as its square below
_PUSHED_TRACKING = 0.2
_RIPPLE = 0.05
_LIMITED = 0.15
_LOAD = 0.05
_L2_PENALTY = 0.1
_FALLING = 3.0
# A fall itself has no gradient, so leaning and sinking stand for it. These are the cosine of the
# tilt and the share of the standing height from which that costs, and at which the robot is down.
_LEANING = 0.97
_LOW = 0.65
_FALLEN_TILT = 0.7
_FALLEN_HEIGHT = 0.35
# So does nearing a hard stop, for which the shield ends a walk.
_STOP_RAD = 0.05
_AT_STOP = 0.3


class Descent:
    """A `Search`. Each step walks half a second and moves `tuning`. Raises `NotDifferentiable`."""

    def __init__(
        self,
        model: RobotModel,
        source: PolicySource,
        twin: World,
        start: Array,
        rng: np.random.Generator,
    ) -> None:
        self._model = model
        self._source = source
        self._rng = rng
        self.weights = Weights()
        later, unchanged = stress_worlds(twin)
        self._worlds = {Kind.MOVING: twin, Kind.PUSHED: later, Kind.UNCHANGED: unchanged}
        steps = round(WINDOW_S * source.contract.rate_hz)
        delay_s = sum(map(later.highest, ("sensor_delay_ms", "action_delay_ms"))) / 1e3
        self._loop = DifferentiableLoop(model, source, len(_KINDS), steps, delay_s, rng)
        self._commands = np.zeros((len(_KINDS), 3))
        self._left_s, self._held_s, self._hold_s = np.zeros((3, len(_KINDS)))
        self._measured = 0
        self.error = _FULL_RATE_FROM
        """The mean tracking error in the last few steps."""

        self._layout = layout = self._loop.policy.io.layout
        self._updates = 0
        self._usual_norm = 0.0
        both = np.outer([1.0, 0.0], layout.padded(start))
        self.tuning, self._gradient = both
        hidden, output = layout.network.layers(both[:, layout.residual])
        if not hidden[0].any():
            hidden[0] = rng.standard_normal(hidden[0].shape) / layout.network.inputs**0.5
        parts = [(hidden, 1.5), (output[:, :3], 1.5), (output[:, 3:], 0.5)]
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
        loop = self._loop
        with np.errstate(all="ignore"):  # a robot that has blown up counts as fallen
            self._direct()
            loop.forward(self.tuning, self._commands)
            self._left_s[self._seed()] = 0.0
            gradient = loop.backward(_L2_PENALTY * self.weights.stress_falls, _DECAY)
        loop.carry_over()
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

    def _direct(self) -> None:
        """New episodes, commands and pushes."""
        rng = self._rng
        loop = self._loop
        ended = self._left_s <= 0
        due = ended | (self._held_s >= self._hold_s)
        for kind, world in self._worlds.items():
            own = kind == _KINDS
            if len(ids := np.flatnonzero(ended & own)):
                loop.reset(ids, world.draw(self._model.nominal, rng, len(ids)))
            if len(ids := np.flatnonzero(due & own)):
                drawn = draw_commands(self._source.contract, rng, len(ids), kind != Kind.MOVING)
                self._commands[ids] = drawn * (rng.random((len(ids), 1)) > _STILL_SHARE)
        self._left_s[ended] = _EPISODE_S * rng.uniform(0.3, 1.7, ended.sum())
        self._held_s[due] = -WINDOW_S * ended[due]
        self._hold_s[due] = _COMMAND_S * rng.uniform(0.5, 1.5, due.sum())
        pushed = np.flatnonzero(
            (_KINDS == Kind.PUSHED) & (rng.random(len(due)) < WINDOW_S / _PUSH_S)
        )
        loop.push(pushed, rng.uniform(-PUSH_MPS, PUSH_MPS, (len(pushed), 3)) * [1, 1, 0])
        self._left_s -= WINDOW_S
        self._held_s += WINDOW_S

    def _seed(self) -> Mask:
        """Gives the loop the objective's derivatives. Returns which robots have fallen."""
        loop = self._loop
        weights = self.weights
        own = _KINDS == Kind.MOVING
        arrays = loop.arrays
        velocity, upright, height = (arrays[name][1:] for name in ("velocity", "upright", "height"))
        alive = ((upright > _FALLEN_TILT) & (height > _FALLEN_HEIGHT)).cumprod(0) > 0
        settled = alive[-1, 0] & (self._held_s > WINDOW_S)
        still = ~self._commands.any(-1)

        mean = velocity.mean(0)
        error = mean - self._commands.T
        sizes = np.array([np.hypot(*error[:2]), np.hypot(*error[:2]), np.abs(error[2])])
        pull = error / np.hypot(sizes, _KNEE) * [[1.0], [1.0], [0.5]]
        pull *= np.where(still, weights.drift_at_rest, weights.tracking_error)
        pull *= own + _PUSHED_TRACKING * (_KINDS == Kind.PUSHED)
        arrays["d_velocity"][1:] = np.where(settled, pull + _RIPPLE * (velocity - mean), 0.0)
        scored = combined_error(sizes[0], sizes[2])[settled & own & ~still]
        if len(scored):
            self._measured += 1
            self.error += (scored.mean() - self.error) / min(self._measured, 5)

        care = _FALLING * np.where(own, weights.falls, weights.stress_falls)
        arrays["d_upright"][1:] = np.where(alive, -care * (20 * (_LEANING - upright)).clip(0, 1), 0)
        arrays["d_height"][1:] = np.where(alive, -care * (5 * (_LOW - height)).clip(0, 1), 0)
        limits = self._model.robot.limits
        rows = loop.policy.sensed.rows["position"]
        angles = arrays["sensed"][1:, rows]
        free = angles.clip(limits.lower[:, None] + _STOP_RAD, limits.upper[:, None] - _STOP_RAD)
        d_angles = _AT_STOP * care * ((angles - free) / _STOP_RAD).clip(-1, 1)
        arrays["d_sensed"][1:, rows] = np.where(alive, d_angles, 0.0)
        limit = limits.torque[:, None]
        d_load = 2 * _LOAD * weights.load * loop.rollout.efforts / limit**2 / len(limit)
        loop.rollout.d_efforts[:] = np.where(alive & own, d_load, 0.0)
        d_limited = _LIMITED * weights.limited_share * np.sign(loop.moved)
        loop.d_moved[:] = np.where(alive & own, d_limited, 0.0)
        return ~alive[-1, 0]
