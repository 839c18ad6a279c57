"""The policy of a task that follows clips: one network, and offsets along the clips."""

from pathlib import Path

import numpy as np

from ferris_bridge.core import Array, Indices
from ferris_bridge.diffsim.kernel import zeros
from ferris_bridge.tasks.track.task import Track
from ferris_bridge.train.follower_file import write_follower
from ferris_bridge.train.shac.network import Halves, Network
from ferris_bridge.train.shac.optimizer import Learning
from ferris_bridge.train.shac.window import Window

_FRAMES_PER_KNOT = 5


class Offsets:
    """Of the action, interpolated between knots. So what can be learnt grows with a clip."""

    def __init__(self, frames: int, joints: int) -> None:
        knots = frames // _FRAMES_PER_KNOT + 2
        self.parameters, self.gradient = zeros(2, knots * joints)
        self.weights = [self.parameters.reshape(knots, joints)]
        self.gradients = [self.gradient.reshape(knots, joints)]

    def at(self, frames: Indices) -> Array:
        knots, shares = _about(frames)
        return np.asarray((self.weights[0][knots] * shares).sum(0))

    def learn(self, frames: Indices, gradient: Array) -> None:
        """`gradient` has a row for each of `frames`."""
        knots, shares = _about(frames)
        joints = gradient.shape[-1]
        places = knots[..., None] * joints + np.arange(joints)
        np.add.at(self.gradient, places.ravel(), (gradient * shares).ravel())


def _about(frames: Indices) -> tuple[Indices, Array]:
    """The knots before and after each frame, and their shares."""
    before, past = np.divmod(frames, _FRAMES_PER_KNOT)
    share = (past / _FRAMES_PER_KNOT).astype(np.float32)[..., None]
    return np.stack([before, before + 1]), np.stack([1 - share, share])


class Follower:
    """Acts in a window and learns, as `Student` does. Its task has no symmetry.

    The network reads the observed frames, the figures of `Track.balance_gains`, and the cues.
    """

    def __init__(self, window: Window, task: Track, rng: np.random.Generator) -> None:
        self._window = window
        self._task = task
        self._cues = task.frames.layout.rows["cues"]
        self._width = window.sizes("frame")[0]
        self._sensed = self._width * window.history
        self._varied = self._sensed + task.balance_gains.shape[1]
        inputs = self._varied + self._cues.stop - self._cues.start, 0
        hidden = task.actor_units
        outputs = window.sizes("action")
        self.actor = Network(inputs, hidden, outputs, 0.05, rng, window.count, window.steps)
        self._offsets = Offsets(len(task.frames.table), outputs[0])
        self.networks: dict[str, Learning] = {"actor": self.actor, "offsets": self._offsets}

    def export(self, folder: Path, teacher: bool = False) -> None:
        assert not teacher
        self.export_part(folder, None)

    def export_part(self, folder: Path, frames: range | None) -> None:
        """As a policy that plays only these frames, or all."""
        inputs = np.eye(self.actor.weights[0].shape[1])
        layers = self.actor.plain_layers((inputs, inputs[:0]), self._window.bases["action"])
        offsets = self._offsets.at(np.arange(len(self._task.frames.table)))
        write_follower(folder, self._task, layers, offsets, frames)

    def figures(self, samples: int) -> dict[str, float]:
        return {}

    def forward(self, step: int) -> None:
        window = self._window
        reference = window.arrays["reference"]
        if not step:
            self._frames = reference[:-1, self._task.frames.layout.rows["frame"].start].astype(int)
            self._gains = self._task.balance_gains[self._frames]
            self._added = self._offsets.at(self._frames).swapaxes(1, 2)
        frames, nothing = window.frames(step)
        figures = self._gains[step] @ frames[-self._width :].T[..., None]
        seen = np.concatenate([frames, figures[..., 0].T, reference[step, self._cues]])
        output = self.actor.forward(seen, nothing, step)[0]
        window.arrays["mean_even"][step] = output + self._added[step]

    def backward(self, step: int, d_mean: Halves, alive: Array) -> None:
        window = self._window
        self.actor.backward(*d_mean, step)
        if not step:  # the last to be taken, and its frames lead nowhere
            self._offsets.learn(self._frames, window.arrays["d_mean_even"][:-1].swapaxes(1, 2))
            return
        d_seen = self.actor.d_input(0)
        d_frames = window.frames(step, "d_")[0]
        d_frames += d_seen[: self._sensed]
        d_figures = d_seen[self._sensed : self._varied].T[:, None]
        d_frames[-self._width :] += (d_figures @ self._gains[step])[:, 0].T
