"""A second network, too slow for the policy's step, whose newest output the policy reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, prod
from pathlib import Path
from typing import Protocol

import numpy as np

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.contract import EncoderSection
from ferris_bridge.core.policy.io import Observation, PolicyIO
from ferris_bridge.core.policy.network import Network
from ferris_bridge.core.terms import TermInputs
from ferris_bridge.core.views import Encoding, Views

Tensors = dict[str, Array]


class Job(Protocol):
    """As `concurrent.futures.Future`."""

    def done(self) -> bool: ...

    def result(self) -> Tensors: ...


class _Done:
    def __init__(self, work: Callable[[], Tensors]) -> None:
        self._result = work()

    def done(self) -> bool:
        return True

    def result(self) -> Tensors:
        return self._result


@dataclass
class _Run:
    job: Job
    usable_from: int
    seen_s: Array


class Encoder:
    """Starts the network at its own rate, and hands each result to the policy's views.

    It runs on through a hand-over, which clears only its history and its recurrent state.
    """

    def __init__(self, section: EncoderSection, path: Path, io: PolicyIO) -> None:
        count, self._section, self._io = len(io.steps), section, io
        self.network = Network(path, count > 1)
        self.submit: Callable[[Callable[[], Tensors]], Job] = _Done
        """Runs the network at once. In real time, put an executor's `submit` here."""
        self.views: Views = {}
        """Those that it reads."""
        self.observations = {}
        for name, spec in section.inputs.items():
            with schema.under("inputs", name):
                self.observations[name] = Observation(spec, replace(io.example, views=self.views))
        self.network.check({n: each.size for n, each in self.observations.items()}, section.state)
        self._target = Encoding(size=self.network.size_of("output", section.output, "outputs"))
        if [view for view in io.views if isinstance(view, Encoding)] != [self._target]:
            raise InputError(
                f"output: {section.output} has {self._target.size} values, so the policy's inputs "
                f"need {{term: encoder, params: {{size: {self._target.size}}}}}"
            )
        if any(isinstance(view, Encoding) for view in self.views):
            raise InputError("inputs: an encoder cannot read its own output; use `state`")
        steps = 1 / (section.rate_hz * io.period_s)
        if steps < 0.99 or abs(steps - round(steps)) > 0.01:
            raise InputError(f"rate_hz: must divide the policy's {1 / io.period_s:g} evenly")
        self._every, self._latency = (
            round(steps),
            ceil(section.delay_ms * 1e-3 / io.period_s - 1e-9),
        )
        if self._latency > self._every:
            raise InputError(f"delay_ms: may be its period, {1e3 / section.rate_hz:g}, at most")
        self._state = {
            name: np.zeros((count, prod(self.network.inputs[name])), np.float32)
            for name in section.state
        }
        self._cleared = np.ones(count, bool)
        self._run: _Run | None = None
        self._step = self._start_at = 0
        self.shown_s: Array = np.full(count, -np.inf)
        """Whoever fills `views` notes here when they were seen."""
        self.seen_s = self.shown_s.copy()
        """The same for the output that the policy has now."""
        self.inputs: Tensors = {}
        """What the network was last given."""

    def reset(self, which: Mask | Indices | slice) -> None:
        self._cleared[which] = True

    def step(self, inputs: TermInputs) -> None:
        """Call it at each step of the policy, before that reads its views. It never waits."""
        self._collect()
        if self._run is None and self._step >= self._start_at:
            self._start_at = self._step + self._every
            own, first = replace(inputs, views=self.views), self._cleared
            self.inputs = {
                name: each.update(own, first) for name, each in self.observations.items()
            }
            self.inputs |= {name: np.where(first[:, None], 0, s) for name, s in self._state.items()}
            self._cleared = np.zeros_like(first)
            job = self.submit(partial(self.network.run, self.inputs))
            self._run = _Run(job, self._step + self._latency, self.shown_s.copy())
            self._collect()
        self._step += 1

    def _collect(self) -> None:
        run = self._run
        if run and self._step >= run.usable_from and run.job.done():
            outputs, self._run, self.seen_s = run.job.result(), None, run.seen_s
            self._state = {name: outputs[fed] for name, fed in self._section.state.items()}
            self._io.views[self._target] = outputs[self._section.output].astype(np.float32)
