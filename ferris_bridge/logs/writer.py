"""Writes a rosbag2 folder."""

import json
import math
import os
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.files import write_atomically
from ferris_bridge.logs.mcap_part import McapPart, Received
from ferris_bridge.logs.place import Place, Room
from ferris_bridge.logs.setup_files import Setup

METADATA_FILE, METADATA_KEY = "metadata.yaml", "rosbag2_bagfile_information"
PART_BYTES = 64_000_000  # a part's index is held in memory until the part ends
SYNC_PERIOD_S = 2.0
RETRY_S = 5.0
_CLOCK_STEP_NS = 100_000_000
_METADATA_VERSION = 5  # Humble's, which the later distributions read too
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class BagWriter:
    """No trouble with the disk is raised: it shows in `problem`, and the messages in `lost`."""

    def __init__(self, place: Place, setup: Setup) -> None:
        self.folder, self._setup, self.room = place.folder, setup, Room(place)
        self.problem: str | None = None
        self.written = self.dropped = 0
        self.lost: Counter[str] = Counter()
        """By topic: those dropped here, and those that never got here."""
        self.counts_transport_losses = True
        self._part: McapPart | None = None
        self._files: list[dict[str, Any]] = []
        self._counts: Counter[tuple[str, str]] = Counter()
        self._span_ns: list[int] = []
        self._begun = False
        self._noted: dict[str, Any] = {}
        self._next_try = self._next_sync = -math.inf

    def write(self, batch: Sequence[Received], lost: Mapping[str, int] | None = None) -> None:
        """`lost` counts, by topic, the messages that never got here."""
        self.lost.update(lost or {})
        if not batch:
            return
        now, before = time.monotonic(), self.written
        if now >= self._next_try:
            try:
                self._store(batch, now)
                self.problem = None
            except (OSError, InputError) as error:
                self.problem = getattr(error, "strerror", None) or str(error)
                self._next_try = now + RETRY_S
                self._end_part()
        if self.written == before:
            self.dropped += len(batch)
            self.lost.update(message.topic for message in batch)

    def close(self) -> None:
        self._end_part(finish=True)
        if self._begun:
            with suppress(InputError):
                self._note(closed=True)
            with suppress(InputError):
                write_atomically(self.folder / METADATA_FILE, self._metadata())

    def _store(self, batch: Sequence[Received], now: float) -> None:
        if not self._begun:
            self.room.claim(self._setup.size)
            self._setup.write(self.folder)
            self._begun = True
        if self._part and batch[-1].arrival_ns < self._part.last_ns - _CLOCK_STEP_NS:
            self._end_part(finish=True)  # the clock was set back, and a part's times only rise
        if self._part is None:
            self._note(closed=False)
            path = self.folder / f"{self.folder.name}_{len(self._files)}.mcap"
            self._part = McapPart(path, json.dumps(self._setup.facts), self.room.claim)
        part = self._part
        part.commit(batch)
        self.written += len(batch)
        # Not through `write_atomically`, which would wait for the disk at every commit.
        scratch = self.folder / f".{METADATA_FILE}.partial"
        try:
            scratch.write_bytes(self._metadata())
            os.replace(scratch, self.folder / METADATA_FILE)
        finally:
            scratch.unlink(missing_ok=True)
        if part.size >= PART_BYTES:
            self._end_part(finish=True)
        elif now >= self._next_sync:
            self._next_sync = now + SYNC_PERIOD_S
            part.sync()
            self._note(closed=False)

    def _end_part(self, finish: bool = False) -> None:
        part, self._part = self._part, None
        if part is None:
            return
        if finish:
            part.finish()
        else:
            part.abandon()
        if part.counts:
            self._files.append(_file_entry(part))
            self._counts += part.counts
            self._span_ns += part.first_ns, part.last_ns

    def _note(self, closed: bool) -> None:
        progress = {
            "closed": closed,
            "lost": dict(self.lost),
            "counts_transport_losses": self.counts_transport_losses,
        }
        if progress != self._noted:
            self._setup.write_facts(self.folder, progress)
            self._noted = progress

    def _metadata(self) -> bytes:
        files, counts, span = self._files, self._counts, self._span_ns
        if part := self._part:
            files, counts = [*files, _file_entry(part)], counts + part.counts
            span = [*span, part.first_ns, part.last_ns]
        common = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        information = {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            **_extent(min(span, default=0), max(span, default=0), counts.total()),
            "topics_with_message_count": [
                {"topic_metadata": {"name": name, "type": kind, **common}, "message_count": count}
                for (name, kind), count in sorted(counts.items())
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file["path"] for file in files],
            "files": files,
        }
        return str(yaml.dump({METADATA_KEY: information}, Dumper=_DUMPER, sort_keys=False)).encode()


def _extent(first_ns: int, last_ns: int, count: int) -> dict[str, Any]:
    return {
        "duration": {"nanoseconds": last_ns - first_ns},
        "starting_time": {"nanoseconds_since_epoch": first_ns},
        "message_count": count,
    }


def _file_entry(part: McapPart) -> dict[str, Any]:
    return {"path": part.path.name, **_extent(part.first_ns, part.last_ns, part.counts.total())}
