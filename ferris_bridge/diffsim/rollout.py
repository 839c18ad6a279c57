"""A batch of robots that follows joint targets for some steps, and the gradient back through it."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from ferris_bridge.core import Array
from ferris_bridge.core.robot import Gains
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.kernel import Call, Kernel, Program, padded, zeros

# Tracing takes seconds, so a rollout may be made ahead of the one that has to be quick.
_step_kernel = lru_cache(maxsize=4)(Engine.target_kernel)


@lru_cache(maxsize=4)
def _adjoint_of(kernel: Kernel, parameters: tuple[str, ...]) -> Kernel:
    return kernel.adjoint(["next_state", "effort"], ["state", "targets", *parameters])


class Rollout:
    """Fill in `world`, `states[0]` and `targets`, and call `forward`.

    For a gradient, call `clear_gradients`, put the loss's own derivatives into `d_states` and
    `d_efforts`, and call `backward`. That completes `d_states` and `d_targets`, and those of
    `d_world` and `d_gains` that `parameters` names.

    The last axis of each array is the robots: `count`, rounded up to whole vectors. A step lasts
    `period_s`. Delays beyond `longest_delay_s` act as that.
    """

    def __init__(
        self,
        engine: Engine,
        gains: Gains,
        count: int,
        steps: int,
        period_s: float = 0.02,
        *,
        longest_delay_s: float = 0.0,
        parameters: Sequence[str] = (),
        threads: int = 0,
    ) -> None:
        self.engine = engine
        self.steps = steps
        self.count = padded(count)
        self._parameters = parameters
        self._threads = threads
        self._substeps = substeps = round(period_s / engine.timestep)
        if not math.isclose(substeps * engine.timestep, period_s):
            raise ValueError(f"{period_s} s is not a whole number of steps of {engine.timestep} s")
        self._earlier = math.ceil(longest_delay_s / period_s - 1e-9)
        self._kernel = _step_kernel(engine, period_s, self._earlier + 1)

        def pair(*shape: int) -> Array:
            return zeros(2, *shape, self.count, dtype=engine.dtype)

        self.world, self.d_world = pair(engine.world.size)
        self.gains, self.d_gains = pair(2, engine.joints)
        self._states, self._d_states = pair(steps * substeps + 1, engine.state.size)
        self._efforts, self._d_efforts = pair(steps * substeps, engine.joints)
        self._targets, self._d_targets = pair(self._earlier + steps, engine.joints)
        self.states = self._states[::substeps]
        """Before each step, and after the last."""
        self.d_states = self._d_states[::substeps]
        self.efforts = self._efforts[substeps - 1 :: substeps]
        """What the drives believe that they apply as each step ends."""
        self.d_efforts = self._d_efforts[substeps - 1 :: substeps]
        self.targets = self._targets[self._earlier :]
        self.d_targets = self._d_targets[self._earlier :]
        self.earlier_targets = self._targets[: self._earlier]
        """Those that are still under way at the start, the newest last."""
        self._ages = pair(substeps, 1)[0]
        self._ages[:] = np.arange(substeps)[:, None, None] * engine.timestep

        pose = engine.model.robot.stand_pose
        self.world[:] = engine.world_rows(engine.model.nominal)
        self.gains[:] = np.array([gains.kp, gains.kd])[..., None]
        self.states[0] = engine.at_rest(self.world, pose)
        self._targets[:] = pose[:, None]

    def forward(self) -> None:
        self._forward.run()

    def backward(self) -> None:
        self._backward.run()

    def clear_gradients(self) -> None:
        for array in self._d_states, self._d_efforts, self._d_targets, self.d_world, self.d_gains:
            array.fill(0.0)

    def carry_over(self) -> None:
        """Makes the end the start of the next rollout."""
        self.states[0] = self.states[-1]
        self.earlier_targets[:] = self._targets[self.steps :]

    def forward_calls(self, step: int) -> list[Call]:
        """One step, for a program that has a policy or a task between the steps."""
        return [self._kernel.bind(**arrays) for arrays in self._arrays(step)]

    def backward_calls(self, step: int) -> list[Call]:
        adjoint = _adjoint_of(self._kernel, tuple(self._parameters))
        return [adjoint.bind(**arrays) for arrays in self._arrays(step)[::-1]]

    @cached_property
    def _forward(self) -> Program:
        calls = [call for step in range(self.steps) for call in self.forward_calls(step)]
        return Program(calls, self._threads)

    @cached_property
    def _backward(self) -> Program:
        calls = [call for step in range(self.steps)[::-1] for call in self.backward_calls(step)]
        return Program(calls, self._threads)

    def _arrays(self, step: int) -> list[dict[str, Array]]:
        kept = slice(step, step + self._earlier + 1)
        shared = {"world": self.world, "gains": self.gains, "targets": self._targets[kept]}
        shared |= {"d_world": self.d_world, "d_gains": self.d_gains}
        return [
            {
                **shared,
                "age": age,
                "state": self._states[index],
                "next_state": self._states[index + 1],
                "effort": self._efforts[index],
                "d_targets": self._d_targets[kept],
                "d_state": self._d_states[index],
                "d_next_state": self._d_states[index + 1],
                "d_effort": self._d_efforts[index],
            }
            for index, age in enumerate(self._ages, step * self._substeps)
        ]


def clip_grad_norm(parts: Sequence[Array], longest: float) -> None:
    """Shortens each robot's column to at most `longest`, and zeroes one that is not finite."""
    length = np.sqrt(sum(np.einsum("ir,ir->r", part, part) for part in parts))
    if not length.max() <= longest:
        for part in parts:
            part *= longest / np.maximum(length, longest)
            part[:, ~np.isfinite(length)] = 0.0
