"""Builds one network input from terms, scales, clips and history."""

import numpy as np

from ferris_bridge.core import schema
from ferris_bridge.core.arrays import Array, Indices, Mask
from ferris_bridge.core.contract import History, Input, Term
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.terms import TermInputs, find_term

_NO_HISTORY = History(length=1, layout="by_frame", order="oldest_first", fill="zeros")
_UNBOUNDED = (-np.inf, np.inf)


class _BoundTerm:
    def __init__(self, term: Term, example: TermInputs) -> None:
        with schema.under("term"):
            self.kind = find_term(term.term)
        with schema.under("params"):
            self.params = self.kind.params.parse(term.params)
            shape = np.shape(self.kind.compute(example, self.params))
        if len(shape) != 2 or shape[0] != len(example.command):
            raise InputError(f"term: {term.term} must give (robots, width), and gives {shape}")
        self.width = shape[-1]
        with schema.under("scale"):
            scales = term.scale if isinstance(term.scale, list) else [term.scale] * self.width
            if len(scales) != self.width:
                raise InputError(f"expected one number or {self.width}, found {len(scales)}")
            self.scale = np.array([schema.number(scale) for scale in scales])


class Observation:
    """One input of a network, for a batch of robots."""

    def __init__(self, spec: Input, example: TermInputs) -> None:
        """`example` gives the shapes; its values do not matter."""
        history = spec.history or _NO_HISTORY
        self._terms = []
        for index, term in enumerate(spec.terms):
            with schema.under("terms", index):
                if term.history and (spec.history is None or history.layout != "by_term"):
                    raise InputError("a term's own history needs `history` with layout by_term")
                self._terms.append(_BoundTerm(term, example))
        widths = [term.width for term in self._terms]
        self._scale = np.concatenate([term.scale for term in self._terms])
        self._before = np.repeat(
            [t.clip_before_scale or _UNBOUNDED for t in spec.terms], widths, 0
        ).T
        self._after = np.repeat([t.clip_after_scale or _UNBOUNDED for t in spec.terms], widths, 0).T
        self._copies = history.fill == "copies"
        self.needs_linear_velocity = any(t.kind.needs_linear_velocity for t in self._terms)

        if history.ages is not None and len(history.ages) != history.length:
            raise InputError(f"history.ages: expected {history.length} ages, one per frame")
        shared = history.ages or range(history.length)
        ages = [range(term.history) if term.history else shared for term in spec.terms]
        blocks = [(term, age) for term, own in enumerate(ages) for age in own]
        sign = -1 if history.order == "oldest_first" else 1
        if history.layout == "by_term":
            blocks.sort(key=lambda block: (block[0], sign * block[1]))
        else:
            blocks.sort(key=lambda block: (sign * block[1], block[0]))
        starts = np.cumsum([0, *widths])
        self.frame_width = int(starts[-1])
        self._gather: Indices = np.concatenate(
            [age * self.frame_width + np.arange(starts[t], starts[t + 1]) for t, age in blocks]
        )
        self.labels = [
            (spec.terms[term].term, age, i) for term, age in blocks for i in range(widths[term])
        ]
        """For each element of the input: its term, its age in steps, and its index in the term."""
        self.size = len(self._gather)
        depth = 1 + max(age for _, age in blocks)
        self._frames = np.zeros((len(example.command), depth, self.frame_width), np.float32)

    def update(self, inputs: TermInputs, first: Mask) -> Array:
        """Adds a frame and returns the input. History starts anew for the robots in `first`."""
        frame = np.concatenate([t.kind.compute(inputs, t.params) for t in self._terms], -1)
        frame = np.minimum(np.maximum(frame, self._before[0]), self._before[1]) * self._scale
        frame = np.minimum(np.maximum(frame, self._after[0]), self._after[1])
        frames = self._frames
        frames[:, 1:] = frames[:, :-1]
        if first.any():
            frames[first] = frame[first, None] if self._copies else 0.0
        frames[:, 0] = frame
        return frames.reshape(len(frames), -1).take(self._gather, axis=1)
