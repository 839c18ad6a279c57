"""A bag of ROS 2 or ROS 1: its files, its topics and their counts."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import zstandard

from ferris_bridge.core import InputError
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.logs.bags import storage
from ferris_bridge.logs.bags.roles import assign_roles
from ferris_bridge.logs.clock import Clock
from ferris_bridge.logs.payloads import messages as payloads
from ferris_bridge.logs.recorder.setup_files import read_recording
from ferris_bridge.logs.recorder.writer import METADATA_FILE, METADATA_KEY

_SUFFIXES = ".mcap", ".db3", ".zstd"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_FILES: dict[bytes, type[storage.File]] = {
    storage.MCAP_MAGIC: storage.McapFile,
    storage.SQLITE_MAGIC: storage.SqliteFile,
    storage.ROS1_MAGIC: storage.Ros1File,
}


def _start(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(len(storage.SQLITE_MAGIC))
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None


def is_bag(path: Path) -> bool:
    if path.is_dir() or path.name == METADATA_FILE or path.suffix.lower() in (*_SUFFIXES, ".bag"):
        return True
    return _start(path).startswith((*_FILES, _ZSTD_MAGIC))


def files_in(folder: Path, suffixes: Collection[str] = _SUFFIXES) -> list[Path]:
    """Numbered parts in order, and none of the hidden twins that macOS adds."""
    files = [f for f in folder.glob("[!.]*") if f.suffix.lower() in suffixes and f.is_file()]
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.name))


def _locate(path: Path) -> tuple[Path, list[Path]]:
    folder = path.parent if path.name == METADATA_FILE else path
    if not folder.is_dir():
        return path.parent, [path]
    if files := files_in(folder):
        return folder, files
    old = files_in(folder, [".bag"])
    if len({re.sub(r"_\d{1,4}$", "", file.stem) for file in old}) == 1:  # one, or its parts
        return folder, old
    inner = [child for child in sorted(folder.glob("*/")) if files_in(child)] + old
    if len(inner) == 1:
        return _locate(inner[0])
    if inner:
        raise InputError(f"{path}: holds {len(inner)} bags; name one, such as {inner[-1]}")
    raise InputError(f"{path}: holds no .mcap, .db3 or .bag file")


class Bag:
    """Of ROS 2 or ROS 1. From a bag's folder, its metadata.yaml, or one of its files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._time_zero_ns: int | None = None
        self.notes: list[str] = []
        self.counts: Counter[str] = Counter()
        """By topic, once `messages` has run to its end."""
        folder, paths = _locate(path)
        self.recording = read_recording(folder)
        self._files = [file for part in paths if (file := self._open(part, len(paths) > 1))]
        self.channels = {n: c for file in reversed(self._files) for n, c in file.channels.items()}
        self._declared: Counter[str] | None = None
        self._packed = False
        if (folder / METADATA_FILE).is_file():
            self._read_metadata(folder / METADATA_FILE, paths)
        if self._declared is None and all(file.declared is not None for file in self._files):
            self._declared = sum((Counter(file.declared) for file in self._files), Counter())
        if self.recording and not self.recording.facts["closed"]:
            self.notes.append("the recorder did not close this bag, so its end may be missing")
        if self.recording and not self.recording.facts["counts_transport_losses"]:
            self.notes.append("the recorder could not count the messages that never reached it")
        if self.recording and (lost := self.recording.facts["lost"]):
            each = ", ".join(f"{count} of {topic}" for topic, count in sorted(lost.items()))
            self.notes.append(f"the recorder lost messages: {each}")
        if self.recording and (thinned := self.recording.facts["thinned"]):
            self.notes.append(f"the recorder thinned {', '.join(sorted(thinned))}")

    def types(self) -> dict[str, str]:
        """Of each topic that is not known to be empty; with its encoding, if that is not ROS's."""
        return {
            topic: c.type if c.encoding in ("cdr", "ros1") else f"{c.type} in {c.encoding}"
            for topic, c in self.channels.items()
            if self._declared is None or self._declared.get(topic, 1)
        }

    def messages(self, topics: Collection[str]) -> Iterator[storage.Message]:
        """Those of `topics`, in CDR. All are counted, and compared with what the bag declares."""
        counts: dict[str, int] = dict.fromkeys(self.channels, 0)
        for file in self._files:
            for message in file.messages():
                topic = message[0]
                counts[topic] = counts.get(topic, 0) + 1
                if topic in topics:
                    data = _unpacked(message[2]) if self._packed else message[2]
                    yield topic, message[1], file.channels[topic].as_cdr(data), message[3]
        self.counts = Counter(counts)
        for topic in sorted({*counts, *self._declared}) if self._declared is not None else ():
            declared = (self._declared or Counter())[topic]
            if self.counts[topic] != declared:
                self.notes.append(
                    f"{topic} has {self.counts[topic]} messages, but the bag declares {declared}"
                )

    def origin_ns(self, topics: Mapping[str, str]) -> int:
        """What times count from: the first walk in a bag of this package, or else its start.

        `topics` is as in `ReadOptions`. The bag is read up to there, once.
        """
        if self._time_zero_ns is None:
            notes = len(self.notes)
            self._time_zero_ns = self._find_origin_ns(assign_roles(self.types(), topics, []))
            del self.notes[notes:]  # reading it whole gives them again
        return self._time_zero_ns

    def _find_origin_ns(self, roles: dict[str, str]) -> int:
        clock = Clock()
        first_ns = None
        for topic, arrival_ns, data, _ in self.messages(set(roles.values())):
            arrival_ns = clock.follow(arrival_ns)
            first_ns = first_ns or arrival_ns
            if not (self.recording and "mode" in roles):
                break
            with suppress(ValueError):
                if topic == roles["mode"] and payloads.decode(data, payloads.STRING).data == "walk":
                    return arrival_ns
        return first_ns or 0

    def _open(self, path: Path, others: bool) -> storage.File | None:
        start = _start(path)
        if start.startswith(_ZSTD_MAGIC):
            raise InputError(f"{path}: is compressed as a whole; unpack it with `zstd -d --rm`")
        for magic, kind in _FILES.items():
            if start.startswith(magic):
                return kind(path, self.notes)
        reason = "is neither MCAP nor SQLite nor a ROS 1 bag" if start else "is empty"
        if not others:
            raise InputError(f"{path}: {reason}")
        self.notes.append(f"{path.name} {reason}, and was left out")
        return None

    def _read_metadata(self, path: Path, read: list[Path]) -> None:
        try:
            information = read_yaml(path)[METADATA_KEY]
            listed = {
                Path(name).name.removesuffix(".zstd") for name in information["relative_file_paths"]
            }
            declared = Counter(
                {
                    str(entry["topic_metadata"]["name"]): int(entry["message_count"])
                    for entry in information["topics_with_message_count"]
                }
            )
            self._packed = str(information.get("compression_mode")).lower() == "message"
        except (ValueError, LookupError, TypeError, AttributeError):
            self.notes.append(f"{path.name} is damaged, and was not used")
            return
        names = {file.name for file in read}
        if read == [self.path] and listed != names:
            if self.path.name in listed:
                self.notes.append(f"this is one of the bag's {len(listed)} files")
            return
        self._declared = declared
        self.notes += [f"{name} is missing from the bag" for name in sorted(listed - names)]


def _unpacked(data: bytes) -> bytes:
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    except zstandard.ZstdError:
        return data  # which its reader will refuse and count
