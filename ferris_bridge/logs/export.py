"""Logs and single topics as CSV."""

import csv
import dataclasses
import gzip
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ferris_bridge.core import InputError, suggest
from ferris_bridge.core.config.files import replacing
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.log import BODY_SIGNALS, JOINT_SIGNALS, Log
from ferris_bridge.logs.payloads import messages

_BLOCK_ROWS = 5000
_MOST_COLUMNS = 10_000


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path}: exists already; choose another name or remove it")


@contextmanager
def _new_file(path: Path) -> Iterator[TextIO]:
    """It appears whole or not at all, gzipped if its name ends in .gz."""
    refuse_existing(path)
    with replacing(path) as raw:
        packed = gzip.GzipFile("", "wb", 3, raw) if path.suffix.lower() == ".gz" else None
        text = io.TextIOWrapper(packed or raw, "utf-8", "replace", newline="")
        yield text
        text.detach()
        if packed:
            packed.close()


def _as_text(text: str) -> str:
    """Keeps a spreadsheet from taking it for a formula."""
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) else text


def write_table(
    log: Log,
    path: Path,
    rate_hz: float | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> int:
    """A row for each joint state, with the newest value of all else. Returns their number."""
    names = [name for name in (*JOINT_SIGNALS, *BODY_SIGNALS) if name in log.signals]
    lead = log.signals.get("position") or max(log.signals.values(), key=lambda s: len(s.time))
    times = lead.time
    if rate_hz:  # the first sample in each period
        times = times[np.unique(np.floor((times - times[0]) * rate_hz + 1e-6), True)[1]]
    stems = [re.sub(r"[^\w./-]", "_", joint.removesuffix("_joint")) for joint in log.joints]
    header = ["t"]
    for name in names:
        header += BODY_SIGNALS.get(name) or [f"{JOINT_SIGNALS[name]}_{stem}" for stem in stems]
    form = ",".join(["%.6f", *["%.8g"] * (len(header) - 1)])
    with _new_file(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header + ["mode"] * bool(log.modes))
        for start in range(0, len(times), _BLOCK_ROWS):
            block = times[start : start + _BLOCK_ROWS]
            rows = np.column_stack([block, *(log.signals[name].at(block) for name in names)])
            for row, mode in zip(rows.tolist(), log.mode_at(block).tolist(), strict=True):
                file.write((form % tuple(row)).replace("nan", ""))
                writer.writerow(["", _as_text(mode)] if log.modes else [])
            on_progress(len(block) / len(times))
    return len(times)


def write_topic(bag: Bag, name: str, path: Path) -> int:
    """Every field of one topic, of any type that the bag or ROS defines. Returns the rows."""
    topic = next((t for t in bag.channels if t.strip("/") == name.strip("/")), None)
    if topic is None:
        raise InputError(f"{bag.path}: has no topic {name}; {suggest(name, bag.channels)}")
    channel = bag.channels[topic]
    try:
        store = channel.store()
    except ValueError as error:
        raise InputError(f"{bag.path}: {topic}: {error}") from None

    def rows() -> Iterator[dict[str, Any]]:
        for _, arrival_ns, data, _ in bag.messages([topic]):
            try:
                message = messages.decode(data, channel.type, store)
            except ValueError as error:
                guess = "" if channel.definition else " as Humble defines it; the bag does not say"
                raise InputError(f"{bag.path}: {topic}: {error}{guess}") from None
            yield {"arrival.ns": arrival_ns, **dict(_fields(message, ""))}

    header: dict[str, None] = {"arrival.ns": None}
    count = 0
    for row in rows():  # arrays may grow, so the columns are known only after one pass
        header |= dict.fromkeys(row)
        count += 1
        if len(header) > _MOST_COLUMNS:
            raise InputError(f"{bag.path}: {topic} needs more than {_MOST_COLUMNS} columns")
    with _new_file(path) as file:
        writer = csv.DictWriter(file, list(header), lineterminator="\r\n")
        writer.writeheader()
        writer.writerows(rows())
    return count


def _fields(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            if field.default is dataclasses.MISSING:  # the others are constants
                yield from _fields(getattr(value, field.name), f"{name}.{field.name}".lstrip("."))
    elif isinstance(value, list | np.ndarray):
        for index, item in enumerate(value[: _MOST_COLUMNS + 1]):
            yield from _fields(item, f"{name}.{index}")
    else:
        yield name, _as_text(value) if isinstance(value, str) else value
