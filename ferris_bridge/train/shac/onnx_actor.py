"""A policy that exists, ours or imported, whose own ONNX network acts in a window."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, InputError
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.policy import PolicySource
from ferris_bridge.core.policy.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.core.policy.network import Network, read_model
from ferris_bridge.diffsim.network import (
    DifferentiableNetwork,
    NotDifferentiable,
    Tape,
    TrainableNetwork,
)
from ferris_bridge.tasks.walk import ACTION_SCALE_RAD
from ferris_bridge.train.shac.network import Halves
from ferris_bridge.train.shac.optimizer import Learning
from ferris_bridge.train.shac.window import Window


def trainable(source: PolicySource) -> TrainableNetwork:
    try:
        return TrainableNetwork(read_model(source.network, None), Network(source.network).inputs)
    except NotDifferentiable as error:
        raise InputError(f"{source.network}: cannot be trained on, since {error}") from None


def bounded(values: Array) -> Array:
    """A robot that has fallen sinks through the ground, and its numbers may grow wild."""
    return np.fmin(np.fmax(values, -1e3), 1e3)


class OnnxFeed:
    """Feeds a network from a window's frames, and keeps its recurrent state.

    The task has no symmetry, so all is in the even parts. Arrays have a row for each robot.
    """

    def __init__(self, window: Window, network: DifferentiableNetwork) -> None:
        self._window = window
        self._network = network
        self._contract = contract = window.task.contract
        io = window.task.io
        self._rows: dict[str, Array] = {}
        """For each input, its elements' rows among the window's frames."""
        self._ages_s: dict[str, Array] = {}
        """Of the elements of those inputs whose history begins as zeros."""
        width = window.sizes("frame")[0]
        start = 0
        for name, observation in io.observations.items():
            age, place = np.divmod(observation.gather, observation.frame_width)
            self._rows[name] = (window.history - 1 - age) * width + start + place
            start += observation.frame_width
            if (history := contract.inputs[name].history) and history.fill == "zeros":
                self._ages_s[name] = (age - 0.5) * io.period_s
        self._state = {
            name: np.zeros((window.count, np.prod(network.shapes[name])), np.float32)
            for name in contract.state
        }
        self._d_state: dict[str, Array] = {}
        self._tapes: dict[int, Tape] = {}

    def forward(self, step: int, more_inputs: Mapping[str, Array] | None = None) -> Array:
        """Returns the actions."""
        window = self._window
        if step == 0:
            going_on = window.arrays["time"][0].T > 0
            self._state = {name: np.where(going_on, s, 0) for name, s in self._state.items()}
        frames = window.frames(step)[0]
        inputs = {
            name: bounded(frames[rows].T * self._exists(name, step))
            for name, rows in self._rows.items()
        }
        outputs, self._tapes[step] = self._network.forward(
            {**inputs, **self._state, **(more_inputs or {})}
        )
        self._state = {name: outputs[fed] for name, fed in self._contract.state.items()}
        return outputs[self._contract.action.output]

    def backward(self, step: int, d_actions: Array) -> dict[str, Array]:
        """Adds to the frames' gradient, and returns that of the network's inputs."""
        if step == self._window.steps - 1:
            self._d_state = {}
        fed_by = self._contract.state
        seeds = {fed_by[name]: d for name, d in self._d_state.items() if name in fed_by}
        seeds[self._contract.action.output] = d_actions
        self._d_state = d_inputs = self._network.backward(self._tapes[step], seeds)
        d_frames = self._window.frames(step, "d_")[0]
        for name, rows in self._rows.items():
            if name in d_inputs:
                d_frames[rows] += (d_inputs[name] * self._exists(name, step)).T
        return d_inputs

    def _exists(self, name: str, step: int) -> Array | float:
        """0 for the elements that are from before the episode, where those are zeros."""
        if name not in self._ages_s:
            return 1.0
        return self._ages_s[name] < self._window.arrays["time"][step].T


class OnnxActor:
    """Acts in a window and learns, as `Student` does.

    A weak pull towards the first network's actions keeps what the costs say nothing of.
    """

    def __init__(self, window: Window, source: PolicySource, anchor_weight: float) -> None:
        self._window = window
        self.network = trainable(source)
        self.networks: dict[str, Learning] = {"onnx": self.network}
        first = DifferentiableNetwork(read_model(source.network, None), self.network.shapes)
        self._learning = OnnxFeed(window, self.network)
        self._first = OnnxFeed(window, first)
        scale = window.task.io.scale / ACTION_SCALE_RAD
        self._anchor = 2 * anchor_weight * scale.astype(np.float32) ** 2
        self._departures: dict[int, Array] = {}

    def export(self, folder: Path, teacher: bool = False) -> None:
        assert not teacher
        write_atomically(folder / NETWORK_FILE, self.network.trained_model().SerializeToString())
        write_contract(folder / CONTRACT_FILE, self._window.task.contract)

    def forward(self, step: int) -> None:
        actions = self._learning.forward(step)
        self._departures[step] = actions - self._first.forward(step)
        self._window.arrays["mean_even"][step] = actions.T

    def backward(self, step: int, d_mean: Halves, alive: Array) -> None:
        pull = self._anchor * self._departures[step] * alive[:, None]
        self._learning.backward(step, d_mean[0].T + pull)

    def figures(self, samples: int) -> dict[str, float]:
        departure = np.median(np.sqrt(np.mean(np.square(list(self._departures.values())), -1)))
        return {"Policy/departure": float(departure)}
