"""A few steps of a batch of robots at a task, forwards and then backwards."""

import numpy as np

from ferris_bridge.core import Array, Indices
from ferris_bridge.core.robot import Gains
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.diffsim.engine import Engine
from ferris_bridge.diffsim.kernel import Kernel, Program, zeros
from ferris_bridge.diffsim.rollout import Rollout
from ferris_bridge.diffsim.tracing import Tensor, clip
from ferris_bridge.train.shac.network import Halves
from ferris_bridge.train.shac.task import Scene, Task

PARITIES = ("even", "odd")
_ACTIONS_KEPT = 3


class Window:
    """Holds every step's arrays in `arrays`, each (steps, rows, robots), and their gradients.

    The networks' inputs and outputs are split into even and odd parts, as in `frame_even`.
    A gradient has `d_` before the name. Where an array keeps earlier steps, those come first.
    """

    def __init__(
        self, engine: Engine, task: Task, count: int, steps: int, longest_delay_s: float
    ) -> None:
        self.engine, self.task, self.steps, contract = engine, task, steps, task.contract
        self.period_s, history = 1 / contract.rate_hz, contract.inputs["obs"].history
        self.history = history.length if history else 1
        gains = Gains(np.array(contract.kp), np.array(contract.kd))
        self.rollout = rollout = Rollout(
            engine, gains, count, steps, self.period_s, longest_delay_s=longest_delay_s
        )
        self.count, self.bases = rollout.count, {k: m.halves() for k, m in task.mirrors.items()}
        self.cost_names: list[str] = []
        self.noise_rows = 6 + 2 * engine.joints
        act, score, observe = self._kernels()
        rows = act.rows | score.rows | observe.rows
        lengths = dict.fromkeys(
            set(rows) - {"state", "world", "effort", "targets", "next_memory"}, 1
        )
        lengths |= {"actions": _ACTIONS_KEPT, "frame_even": self.history, "frame_odd": self.history}
        rows["actions"] = engine.joints
        del lengths["action"], lengths["command"], lengths["view_error"]
        self.arrays = {
            prefix + name: zeros(steps + length, rows[name], self.count)
            for name, length in lengths.items()
            for prefix in ("", "d_")
        }
        self.command = zeros(rows["command"], self.count)
        self.view_error = zeros(rows["view_error"], self.count)
        self.told = slice(self.count // 8)
        """The robots that are given the truth."""

        halves = [f"{g}_{parity}" for g in self.bases if g != "action" for parity in PARITIES]
        d_act = act.adjoint(["action", "targets"], ["mean_even", "mean_odd"])
        d_score = score.adjoint(["cost", "next_memory"], ["state", "effort", "actions", "memory"])
        d_observe = observe.adjoint(halves, ["state", "actions", "memory"])
        self._observe = Program([observe.bind(**self._at(0))])
        self._forward, self._backward = [], []
        for step in range(steps):
            after, during = self._at(step + 1), self._during(step)
            self._forward.append(
                Program(
                    [
                        act.bind(**during),
                        *rollout.forward_calls(step),
                        score.bind(**during),
                        observe.bind(**after),
                    ]
                )
            )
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
        for name in "actions", "memory", "time":
            arrays[name][..., fresh] = 0.0
        self.rollout.earlier_targets[..., fresh] = np.array(self.task.contract.default_pose)[
            :, None
        ]
        arrays["time"][:] = (
            arrays["time"][0] + self.period_s * np.arange(self.steps + 1)[:, None, None]
        )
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
        arrays |= {n: self.arrays[n][step : step + _ACTIONS_KEPT] for n in ("actions", "d_actions")}
        arrays |= {"state": rollout.states[step], "d_state": rollout.d_states[step]}
        arrays |= {"command": self.command, "view_error": self.view_error}
        return arrays | {"world": rollout.world}

    def _during(self, step: int) -> dict[str, Array]:
        rollout, arrays, after = self.rollout, self._at(step), self._at(step + 1)
        arrays |= {
            name: after[name] for name in ("state", "d_state", "actions", "d_actions", "time")
        }
        arrays |= {"action": after["actions"][-1], "d_action": after["d_actions"][-1]}
        arrays |= {"next_memory": after["memory"], "d_next_memory": after["d_memory"]}
        arrays |= {"targets": rollout.targets[step], "d_targets": rollout.d_targets[step]}
        return arrays | {"effort": rollout.efforts[step], "d_effort": rollout.d_efforts[step]}

    def _kernels(self) -> tuple[Kernel, Kernel, Kernel]:
        engine, task, contract = self.engine, self.task, self.task.contract

        def act(mean_even: Tensor, mean_odd: Tensor, exploration: Tensor) -> dict[str, Tensor]:
            even, odd = self.bases["action"]
            action = mean_even @ even + mean_odd @ odd + exploration
            if contract.action.clip:
                action = clip(action, *contract.action.clip)
            targets = np.array(contract.default_pose) + action * contract.action.scale
            if contract.action.target_clip:
                targets = clip(targets, *np.array(contract.action.target_clip).T)
            return {"action": action, "targets": targets}

        def scene(
            state: Tensor,
            world: Tensor,
            command: Tensor,
            time: Tensor,
            actions: Tensor,
            memory: Tensor,
            view_error: Tensor = None,
        ) -> Scene:
            now, values = State(**engine.state.split(state)), engine.world.split(world)
            recent = actions.reshape(_ACTIONS_KEPT, -1)
            return Scene(engine, now, values, command, time[0], recent, memory, view_error)

        def score(effort: Tensor, **seen: Tensor) -> dict[str, Tensor]:
            outcome = task.score(scene(**seen), effort)
            self.cost_names, costs = list(outcome.costs), np.array(list(outcome.costs.values()))
            judged = {"margin": outcome.margin, "error": outcome.error}
            return {"cost": costs.sum(), "costs": costs, "next_memory": outcome.memory, **judged}

        def observe(noise: Tensor, **seen: Tensor) -> dict[str, Tensor]:
            return {
                f"{group}_{parity}": basis @ values
                for group, values in task.observe(scene(**seen), noise).items()
                for parity, basis in zip(PARITIES, self.bases[group], strict=True)
            }

        rows = {"state": engine.state.size, "world": engine.world.size, "command": 3, "time": 1}
        rows |= {"actions": _ACTIONS_KEPT * engine.joints, "memory": task.memory_size}
        errors = {"noise": self.noise_rows, "view_error": task.view_error_size}
        even, odd = self.sizes("action")
        return (
            Kernel.trace(act, {"mean_even": even, "mean_odd": odd, "exploration": engine.joints}),
            Kernel.trace(score, rows | {"effort": engine.joints}),
            Kernel.trace(observe, rows | errors),
        )
