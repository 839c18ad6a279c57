"""A few steps of a batch of robots at a task, forwards and then backwards."""

import numpy as np

from ferris_bridge.core import Array, Indices
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.kernel import Kernel, Program, zeros
from ferris_bridge.diffsim.rollout import Rollout
from ferris_bridge.diffsim.tracing import Tensor, traced
from ferris_bridge.tasks.observations import noise_spreads
from ferris_bridge.tasks.state import ACTIONS_KEPT, Snapshot, StepState
from ferris_bridge.tasks.task import Task
from ferris_bridge.train.shac.network import Halves

PARITIES = ("even", "odd")
# The kernels' arrays that are the rollout's, or views of the window's others.
_NOT_STORED = ("state", "world", "effort", "targets", "next_memory", "action", "last_action")


class Window:
    """Holds every step's arrays in `arrays`, each (steps, rows, robots), and their gradients.

    The networks' inputs and outputs are split into even and odd parts, as in `frame_even`.
    A gradient has `d_` before the name. Where an array keeps earlier steps, those come first.
    """

    def __init__(
        self, engine: Engine, task: Task, count: int, steps: int, longest_delay_s: float
    ) -> None:
        self.engine = engine
        self.task = task
        self.steps = steps
        self.period_s = task.io.period_s
        self.history = max(task.io.observations[name].depth for name in task.sensed_inputs)
        self.rollout = rollout = Rollout(
            engine, task.io.gains, count, steps, self.period_s, longest_delay_s=longest_delay_s
        )
        self.count = rollout.count
        self.bases = {group: mirror.halves() for group, mirror in task.mirrors.items()}
        self.cost_names: list[str] = []
        act, score, observe = self._kernels()
        rows = act.rows | score.rows | observe.rows | {"actions": len(task.io.order)}
        self.view_error = zeros(rows.pop("view_error"), self.count)
        kept = {"actions": ACTIONS_KEPT, "frame_even": self.history, "frame_odd": self.history}
        self.arrays = {
            prefix + name: zeros(steps + kept.get(name, 1), size, self.count)
            for name, size in rows.items()
            for prefix in ("", "d_")
            if name not in _NOT_STORED
        }
        self.teacher_robots = slice(self.count // 8)
        """Those that are given the truth."""

        halves = [f"{g}_{parity}" for g in self.bases if g != "action" for parity in PARITIES]
        d_act = act.adjoint(["action", "targets"], ["mean_even", "mean_odd", "last_action"])
        d_score = score.adjoint(["cost", "next_memory"], ["state", "effort", "actions", "memory"])
        d_observe = observe.adjoint(halves, ["state", "actions", "memory"])
        self._observe = Program([observe.bind(**self._at(0))])
        self._forward = []
        self._backward = []
        for step in range(steps):
            during = self._during(step)
            after = self._at(step + 1)
            calls = [act.bind(**during), *rollout.forward_calls(step), score.bind(**during)]
            self._forward.append(Program([*calls, observe.bind(**after)]))
            calls = [d_observe.bind(**after), d_score.bind(**during), *rollout.backward_calls(step)]
            self._backward.append(Program([*calls, d_act.bind(**during)]))

    def sizes(self, group: str) -> tuple[int, int]:
        even, odd = self.bases[group]
        return len(even), len(odd)

    def halves(self, name: str, step: int | slice) -> Halves:
        return self.arrays[f"{name}_even"][step], self.arrays[f"{name}_odd"][step]

    def frames(self, step: int, prefix: str = "") -> Halves:
        """The history before a step, the oldest frame first."""
        even, odd = self.halves(f"{prefix}frame", slice(step, step + self.history))
        return even.reshape(-1, self.count), odd.reshape(-1, self.count)

    def begin(self, fresh: Indices) -> None:
        """Observes the first states. The robots `fresh` begin an episode, without any past."""
        arrays = self.arrays
        io = self.task.io
        for name in "actions", "memory", "time":
            arrays[name][..., fresh] = 0.0
        self.rollout.earlier_targets[..., fresh] = io.in_robot_order(io.default_pose[None]).T
        elapsed_s = self.period_s * np.arange(self.steps + 1)
        arrays["time"][:] = arrays["time"][0] + elapsed_s[:, None, None]
        self._observe.run()
        for frames in self.halves("frame", slice(self.history)):
            frames[..., fresh] = frames[-1][:, fresh]

    def forward(self, step: int) -> None:
        """From `mean` to the step's costs and the next observations."""
        self._forward[step].run()

    def backward(self, step: int) -> None:
        """From the gradients of those to `d_mean`."""
        self._backward[step].run()

    def clear_gradients(self) -> None:
        self.rollout.clear_gradients()
        for name, array in self.arrays.items():
            if name.startswith("d_"):
                array.fill(0.0)

    def carry_over(self) -> None:
        """Makes the end the start of the next window."""
        self.rollout.carry_over()
        for name in "actions", "memory", "time", "frame_even", "frame_odd":
            array = self.arrays[name]
            array[: len(array) - self.steps] = array[self.steps :]

    def _at(self, step: int) -> dict[str, Array]:
        """The arrays of the moment before a step."""
        rollout = self.rollout
        arrays = {name: array[step - self.steps - 1] for name, array in self.arrays.items()}
        arrays |= {n: self.arrays[n][step : step + ACTIONS_KEPT] for n in ("actions", "d_actions")}
        arrays |= {"state": rollout.states[step], "d_state": rollout.d_states[step]}
        return arrays | {"world": rollout.world, "view_error": self.view_error}

    def _during(self, step: int) -> dict[str, Array]:
        rollout = self.rollout
        after = self._at(step + 1)
        arrays = self._at(step) | {"time": after["time"]}
        for prefix in "", "d_":
            arrays |= {
                f"{prefix}state": after[f"{prefix}state"],
                f"{prefix}actions": after[f"{prefix}actions"],
                f"{prefix}action": after[f"{prefix}actions"][-1],
                f"{prefix}last_action": after[f"{prefix}actions"][-2],
                f"{prefix}next_memory": after[f"{prefix}memory"],
            }
        arrays |= {"targets": rollout.targets[step], "d_targets": rollout.d_targets[step]}
        return arrays | {"effort": rollout.efforts[step], "d_effort": rollout.d_efforts[step]}

    def _kernels(self) -> tuple[Kernel, Kernel, Kernel]:
        engine = self.engine
        task = self.task
        io = task.io

        def act(
            mean_even: Tensor, mean_odd: Tensor, exploration: Tensor, last_action: Tensor
        ) -> dict[str, Tensor]:
            even, odd = self.bases["action"]
            action = io.clip(mean_even @ even + mean_odd @ odd + exploration)
            aimed = io.aimed(action, last_action, io.default_pose)
            return {"action": action, "targets": io.in_robot_order(io.clip_targets(aimed))}

        def step_state(seen: dict[str, Tensor], effort: Tensor) -> StepState:
            snapshot = Snapshot.of_engine(engine, seen["state"], seen["world"])
            time_s = seen["time"][0]
            return task.state(
                snapshot, seen["commands"], time_s, seen["actions"], effort, seen["memory"]
            )

        def score(effort: Tensor, **seen: Tensor) -> dict[str, Tensor]:
            result = task.score(step_state(seen, effort))
            self.cost_names = list(result.costs)
            costs = traced(list(result.costs.values()))
            judged = {"margin": result.margin, "error": result.error}
            return {"cost": costs.sum(), "costs": costs, "next_memory": result.memory, **judged}

        def observe(noise: Tensor, view_error: Tensor, **seen: Tensor) -> dict[str, Tensor]:
            state = step_state(seen, np.zeros(engine.joints))
            return {
                f"{group}_{parity}": basis @ values
                for group, values in task.observe(state, noise, view_error).items()
                for parity, basis in zip(PARITIES, self.bases[group], strict=True)
            }

        actions = len(io.order)
        rows = {
            "state": engine.state.size,
            "world": engine.world.size,
            "commands": len(task.commands.names),
            "time": 1,
            "actions": ACTIONS_KEPT * actions,
            "memory": task.memory_size,
        }
        errors = {"noise": len(noise_spreads(io)), "view_error": task.view_error_size}
        even, odd = self.sizes("action")
        acting = {
            "mean_even": even,
            "mean_odd": odd,
            "exploration": actions,
            "last_action": actions,
        }
        return (
            Kernel.trace(act, acting),
            Kernel.trace(score, rows | {"effort": engine.joints}),
            Kernel.trace(observe, rows | errors),
        )
