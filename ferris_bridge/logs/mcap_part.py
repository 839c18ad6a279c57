"""One MCAP file of a bag, which is whole after every commit."""

import io
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer

from ferris_bridge.logs import messages


class Received(NamedTuple):
    """Sorts by time. Both times are nanoseconds on the wall clock."""

    arrival_ns: int
    departure_ns: int
    topic: str
    type: str
    data: bytes


def _ending() -> bytes:
    builder = RecordBuilder()
    DataEnd(0).write(builder)
    Footer(summary_start=0, summary_offset_start=0, summary_crc=0).write(builder)
    return builder.end() + MCAP0_MAGIC


_ENDING = _ending()
"""Ends a file that has no index. Most readers refuse one that just stops."""


class _Pending(io.BytesIO):
    """What the library has written since the last commit, which begins at `offset` in the file."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()


class McapPart:
    """Each commit writes over the ending and puts a new one behind its messages, so `kill -9`
    leaves a file that any reader opens. After an OSError the part is good only for `abandon`.
    """

    def __init__(self, path: Path, facts: str, claim: Callable[[int], None]) -> None:
        """`claim` is asked before each write, with its size. The first commit creates the file."""
        self.path, self._claim = path, claim
        self.counts: Counter[tuple[str, str]] = Counter()
        """By topic and type, of what is in the file."""
        self.first_ns = self.last_ns = 0
        self._file: int | None = None
        self._pending = _Pending()
        self._writer = Writer(self._pending)
        self._writer.start("ros2")
        self._writer.add_metadata("ferris", {"recording": facts})
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    @property
    def size(self) -> int:
        return self._pending.offset

    def commit(self, batch: Iterable[Received]) -> None:
        batch = sorted(batch, key=lambda message: message.arrival_ns)
        last_ns = self.last_ns
        for arrival_ns, departure_ns, topic, kind, data in batch:
            last_ns = max(arrival_ns, last_ns)  # without an index, rosbags demands this order
            channel = self._channels.get(topic) or self._register(topic, kind)
            self._writer.add_message(channel, last_ns, data, departure_ns)
        self._writer.flush()
        self._write(_ENDING)
        self.counts.update(message[2:4] for message in batch)
        self.first_ns, self.last_ns = self.first_ns or batch[0].arrival_ns, last_ns

    def sync(self) -> None:
        if self._file is not None:
            os.fsync(self._file)

    def finish(self) -> None:
        """Adds the index, if there is room for it."""
        with suppress(OSError):
            self._writer.finish()
            self._write(b"")
            self.sync()
        self.abandon()

    def abandon(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with suppress(OSError):
                os.close(file)
                if not self.size:
                    self.path.unlink()

    def _register(self, topic: str, kind: str) -> int:
        if kind not in self._schemas:
            text = messages.definition(kind).encode()
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", text)
        self._channels[topic] = self._writer.register_channel(
            topic, "cdr", self._schemas[kind], {"offered_qos_profiles": ""}
        )
        return self._channels[topic]

    def _write(self, ending: bytes) -> None:
        pending = self._pending
        new = pending.getvalue()
        self._claim(len(new) + len(ending) * (self._file is None))
        if self._file is None:
            self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        data, done = new + ending, 0
        try:
            while done < len(data):
                done += os.pwrite(self._file, data[done:], pending.offset + done)
        except OSError:
            with suppress(OSError):  # the old ending's blocks are there even on a full disk
                os.ftruncate(self._file, pending.offset + len(_ENDING))
                os.pwrite(self._file, _ENDING, pending.offset)
            raise
        pending.offset += len(new)
        pending.seek(0)
        pending.truncate()
