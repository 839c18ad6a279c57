"""A link with delay, jitter and loss, for a batch of robots."""

import numpy as np

from ferris_bridge.core import Array, Indices, Mask

_DRAWN_AT_ONCE = 512  # messages; for a few robots the cost is in the calls, not the numbers


class Link:
    """A simulated link with delay, jitter and loss.

    Carries one message per tick at most. A message that was overtaken is dropped.

    A batch of messages is (fields, robots, width), so that each field is one block of memory.
    """

    def __init__(
        self,
        shape: tuple[int, int, int],
        timestep: float,
        longest_s: float,
        rng: np.random.Generator,
    ) -> None:
        self._timestep, self._rng, count = timestep, rng, shape[1]
        self._slots = round(longest_s / timestep) + 2
        self._rows = np.arange(count)
        self._messages = np.zeros((shape[0], self._slots, *shape[1:]))
        self._due = np.full((self._slots, count), -1)
        self._draws, self._drawn = np.zeros((0, 2, count)), 0
        self._fates: tuple[Indices, Mask] | None = None
        self._delay, self._jitter, self._loss = np.zeros((3, count))
        self._perfect = True
        self._all, self._none = np.ones(count, bool), np.zeros(count, bool)
        self._arrived = self._none
        self.value = np.zeros(shape)
        """The newest message that has arrived."""
        self.sent_tick = np.zeros(count, dtype=int)
        """When that message was sent."""
        self.arrival_tick = np.zeros(count, dtype=int)

    def configure(self, delay_ms: Array, jitter_ms: Array, loss: Array) -> None:
        self._delay = delay_ms[:, 0] * 1e-3 / self._timestep
        self._jitter = jitter_ms[:, 0] * 1e-3 / self._timestep
        self._loss, self._fates = loss[:, 0].copy(), None
        self._perfect = not (self._delay.any() or self._jitter.any() or self._loss.any())
        if self._perfect:
            self._due[:] = -1

    def reset(self, ids: Indices, tick: int, message: Array) -> None:
        """Drops what is under way, as if `message` had just arrived."""
        self._due[:, ids] = -1
        self.value[:, ids] = message
        self.sent_tick[ids] = self.arrival_tick[ids] = tick

    def send(self, tick: int, message: Array) -> None:
        if self._perfect:
            self.value[:] = message
            self.sent_tick[:] = self.arrival_tick[:] = tick
            self._arrived = self._all
            return
        slot = tick % self._slots
        self._messages[:, slot] = message
        self._due.put(self._next_places() + slot * len(self._rows), tick, "wrap")

    def _next_places(self) -> Indices:
        """For each message that is not lost, its flat index in `_due` if this were slot 0."""
        count = len(self._rows)
        if self._drawn == len(self._draws):
            self._draws = self._rng.random((max(_DRAWN_AT_ONCE // count, 1), 2, count))
            self._drawn, self._fates = 0, None
        if self._fates is None:
            late = (self._delay + self._jitter * self._draws[:, 0] + 0.5).astype(int)
            places = np.minimum(late, self._slots - 1) * count + self._rows
            self._fates = places, self._draws[:, 1] >= self._loss
        (places, kept), index = self._fates, self._drawn
        self._drawn += 1
        return places[index][kept[index]]

    def receive(self, tick: int) -> Mask:
        """Updates `value`, and tells for which robots it is new. Call it on every tick."""
        if self._perfect:
            arrived, self._arrived = self._arrived, self._none
            return arrived
        due = self._due[tick % self._slots]
        arrived = due >= self.sent_tick
        (rows,) = arrived.nonzero()
        if len(rows) == len(due):
            self._take(due, self._rows, self.value)
            self.sent_tick[:], self.arrival_tick[:] = due, tick
        elif len(rows):
            sent = due[rows]
            self.value[:, rows] = self._take(sent, rows)
            self.sent_tick[rows], self.arrival_tick[rows] = sent, tick
        due.fill(-1)
        return arrived

    def _take(self, sent: Indices, rows: Indices, out: Array | None = None) -> Array:
        fields, slots, count, width = self._messages.shape
        places = sent % slots * count + rows
        return self._messages.reshape(fields, -1, width).take(places, 1, out, "clip")
