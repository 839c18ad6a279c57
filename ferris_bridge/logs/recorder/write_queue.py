"""Keeps the disk away from whoever receives the messages, and counts those that are lost."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ferris_bridge.logs.recorder.writer import BagWriter, Received

COMMIT_PERIOD_S = 0.25
CAPACITY_BYTES = 64_000_000  # about 40 s of a quadruped's graph
_OVERHEAD_BYTES = 200  # Python's, for each message


class WriteQueue:
    """A bounded queue, and a thread that empties it into `writer`. `add` never waits for the disk:
    what does not fit is counted as lost.
    """

    def __init__(self, writer: BagWriter, capacity_bytes: int = CAPACITY_BYTES) -> None:
        self.writer, self._capacity = writer, capacity_bytes
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._batch: list[Received] = []
        self._size = self._lost_before_writer = 0
        self._lost: Counter[str] = Counter()
        self._thread = threading.Thread(target=self._run, name="disk", daemon=True)
        self._full = False
        self._thread.start()

    @property
    def lost(self) -> int:
        """Of all that were published while the recorder listened."""
        return self._lost_before_writer + self.writer.dropped

    @property
    def problem(self) -> str | None:
        if not self._thread.is_alive() and not self._closing.is_set():
            return "the recorder's writer has failed"
        return self.writer.problem or ("the disk is too slow" if self._full else None)

    def add(self, batch: Sequence[Received], missed: Mapping[str, int]) -> None:
        """`missed` counts, by topic, the messages that were published but not received."""
        size = sum(len(message.data) for message in batch) + _OVERHEAD_BYTES * len(batch)
        lost = Counter(missed)
        with self._lock:
            self._full = self._size + size > self._capacity
            if self._full:
                lost.update(message.topic for message in batch)
            else:
                self._batch += batch
                self._size += size
            self._lost += lost
        self._lost_before_writer += lost.total()

    def close(self, timeout_s: float) -> bool:
        """Whether all was written in time."""
        self._closing.set()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(COMMIT_PERIOD_S)
            with self._lock:
                batch, lost, size = self._batch, self._lost, self._size
                self._batch, self._lost = [], Counter()
            self.writer.write(batch, lost)
            with self._lock:
                self._size -= size
        self.writer.close()


class SequenceGapCounter:
    """Counts the messages that were lost on one topic.

    Each publisher numbers its messages, so a gap is a loss.
    """

    def __init__(self, publishers: Callable[[], int]) -> None:
        self._publishers = publishers
        self._last: dict[bytes | None, int] = {}
        self.unnumbered = False
        """Whether a message came without a number, as all do on Humble."""

    def missed_before(self, info: Mapping[str, Any] | None) -> int:
        """`info` is rclpy's, for the message that was just taken."""
        number = info.get("publication_sequence_number") if info else None
        if not info or not number:
            self.unnumbered = True
            return 0
        gid = info.get("publisher_gid")
        publisher = gid["data"] if gid else None
        last, self._last[publisher] = self._last.get(publisher, number), number
        if number <= last + 1:
            return 0
        if publisher is None and self._publishers() != 1:  # Jazzy does not say whose number it is
            return 0
        return int(number - last - 1)
