"""The files that bags keep messages in. Damage ends in a note, not an error."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from mcap import records
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk
from rosbags import rosbag1

from ferris_bridge.core import InputError
from ferris_bridge.logs.bags import unitree
from ferris_bridge.logs.payloads import messages

MCAP_MAGIC, SQLITE_MAGIC, ROS1_MAGIC = b"\x89MCAP0\r\n", b"SQLite format 3\0", b"#ROSBAG"
_LARGEST_RECORD = 1 << 30
_MESSAGE_HEAD = 22  # channel, sequence and two times
_DAMAGE = Exception  # the library and its two decompressors have no common base for their errors

Message = tuple[str, int, bytes, int]
"""The topic, the time of arrival in nanoseconds, the bytes, and the time of publishing."""


@dataclass(frozen=True)
class Channel:
    type: str
    encoding: str
    definition: str = ""
    """In the .msg format, where the file has it."""

    def store(self) -> Any:
        """The types that decode its messages. Raises ValueError if there are none."""
        if self.encoding not in ("cdr", "ros1"):
            raise ValueError(f"cannot decode {self.type} in {self.encoding}")
        if text := self.definition or unitree.definition(self.type):
            return messages.store_for(self.type, text, self.encoding == "ros1")
        if self.type not in messages.typestore().types:
            raise ValueError(f"cannot decode {self.type}, which the bag does not define")
        return messages.typestore()

    def as_cdr(self, data: bytes) -> bytes:
        if self.encoding == "ros1":
            with suppress(_DAMAGE):  # which its reader will refuse and count
                return bytes(self.store().ros1_to_cdr(data, self.type))
        return data


class McapFile:
    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path, self._notes = path, notes
        self.channels: dict[str, Channel] = {}
        self.declared: dict[str, int] | None = None
        summary = None
        with suppress(_DAMAGE), open(path, "rb") as file:
            summary = SeekingReader(file, record_size_limit=_LARGEST_RECORD).get_summary()
        if not (summary and summary.channels and summary.schemas):
            for _ in self._walk([]):
                pass
            return
        for channel in summary.channels.values():
            self._add(channel, summary.schemas)
        if summary.statistics:
            self.declared = dict.fromkeys(self.channels, 0)
            for key, channel in summary.channels.items():
                self.declared[channel.topic] += summary.statistics.channel_message_counts.get(
                    key, 0
                )

    def messages(self) -> Iterator[Message]:
        """In the file's order, so no index is needed."""
        return self._walk(self._notes)

    def _add(self, channel: records.Channel, schemas: dict[int, records.Schema]) -> None:
        schema = schemas.get(channel.schema_id)
        is_msg = schema and schema.encoding in ("ros2msg", "ros1msg")
        text = schema.data.decode(errors="replace") if schema and is_msg else ""
        kind = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", schema.name) if schema else ""
        self.channels.setdefault(channel.topic, Channel(kind, channel.message_encoding, text))

    def _walk(self, notes: list[str]) -> Iterator[Message]:
        schemas: dict[int, records.Schema] = {}
        topics: dict[int, str] = {}
        for group in self._groups(notes):
            for record in group:
                if type(record) is records.Message:
                    if topic := topics.get(record.channel_id):
                        yield topic, record.log_time, record.data, record.publish_time
                elif isinstance(record, records.Schema):
                    schemas[record.id] = record
                elif isinstance(record, records.Channel):
                    topics[record.id] = record.topic
                    self._add(record, schemas)

    def _groups(self, notes: list[str]) -> Iterator[list[Any]]:
        damaged = 0
        try:
            with open(self.path, "rb") as file:
                reader = StreamReader(file, emit_chunks=True, record_size_limit=_LARGEST_RECORD)
                for record in reader.records:
                    if isinstance(record, records.Chunk):
                        inner = _unpack(record)
                        damaged += inner is None and bool(file.peek(1))
                        yield inner or []
                    elif file.peek(1) or _is_whole(record, file):
                        yield [record]
        except _DAMAGE:
            notes.append(f"{self.path.name} is cut off or damaged; it was read up to there")
        if damaged:
            notes.append(f"{self.path.name}: damaged chunks were left out: {damaged}")


def _is_whole(last: object, file: BinaryIO) -> bool:
    """The library gives the file's last message even if only a part of it is there."""
    if not isinstance(last, records.Message):
        return False
    length = _MESSAGE_HEAD + len(last.data)
    declared = os.pread(file.fileno(), 8, file.tell() - length - 8)
    return int.from_bytes(declared, "little") == length


def _unpack(chunk: records.Chunk) -> list[Any] | None:
    with suppress(_DAMAGE):
        if chunk.uncompressed_size <= _LARGEST_RECORD:
            return breakup_chunk(chunk, validate_crc=True)
    return None


class SqliteFile:
    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path, self._notes = path, notes
        self.declared: dict[str, int] | None = None
        definitions = dict(
            self._rows(
                "SELECT topic_type, encoded_message_definition FROM message_definitions "
                "WHERE encoding = 'ros2msg'",
                [],  # older bags have no such table
            )
        )
        rows = list(self._rows("SELECT id, name, type, serialization_format FROM topics", notes))
        self._topics = {key: str(name) for key, name, _, _ in rows}
        self.channels = {
            str(name): Channel(str(kind), encoding, definitions.get(kind, ""))
            for _, name, kind, encoding in rows
        }

    def messages(self) -> Iterator[Message]:
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        for key, arrival_ns, data in self._rows(query, self._notes):
            if key in self._topics:
                yield self._topics[key], arrival_ns, data, arrival_ns

    def _rows(self, query: str, notes: list[str]) -> Iterator[Any]:
        # A killed recorder leaves messages in the write-ahead log, which `immutable` skips.
        unmerged = self.path.with_name(f"{self.path.name}-wal").exists()
        address = f"{self.path.absolute().as_uri()}?{'mode=ro' if unmerged else 'immutable=1'}"
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                yield from database.execute(query)
        except sqlite3.Error as error:
            notes.append(f"{self.path.name} was not read to its end: {error}")


class Ros1File:
    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path, self._notes = path, notes
        self.channels: dict[str, Channel] = {}
        self.declared: dict[str, int] = {}
        try:
            with rosbag1.Reader(path) as reader:
                for link in reader.connections:
                    text = getattr(link.msgdef, "data", link.msgdef)
                    self.channels.setdefault(link.topic, Channel(link.msgtype, "ros1", str(text)))
                    self.declared[link.topic] = self.declared.get(link.topic, 0) + link.msgcount
        except _DAMAGE as error:
            raise InputError(
                f"{path}: cannot read this ROS 1 bag: {str(error).rstrip('.')}. "
                "If its recorder was cut off, run `rosbag reindex` on it"
            ) from None

    def messages(self) -> Iterator[Message]:
        try:
            with rosbag1.Reader(self.path) as reader:
                for link, arrival_ns, data in reader.messages():
                    yield link.topic, arrival_ns, data, arrival_ns
        except _DAMAGE:
            self._notes.append(f"{self.path.name} is damaged; it was read up to there")


File = McapFile | SqliteFile | Ros1File
