"""Finds a table's header, and picks one column for each signal and joint."""

import re
import shlex
from dataclasses import replace

from ferris_bridge.core import InputError
from ferris_bridge.logs.options import ReadOptions
from ferris_bridge.logs.tables import columns as names
from ferris_bridge.logs.tables.columns import MODE, OTHER, OURS, TIME, Column
from ferris_bridge.logs.tables.field_columns import JOINT_NAME, field_columns, find_topics

_SHOWN = 8
_ROLES = {"position": "joint_states", "orientation": "imu/data", "command": "cmd_vel"}


class Header:
    """The rules by which `read_table` reads a log."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.optional = names.by_place(options.columns)

    def merit(self, cells: list[str]) -> tuple[bool, int]:
        """Whether this row is surely the header, and how many of its cells mean something."""
        found = {i: column for i, cell in enumerate(cells) if (column := names.parse_column(cell))}
        if not self.optional:
            found |= names.map_columns(cells, self._options.columns)
        fields = {index for topic in find_topics(cells).values() for index in topic.columns}
        times = {index for index, column in found.items() if column.signal == TIME}
        known = {*found, *fields}
        return bool(times and known - times), len(known)

    def kinds(self, header: list[str]) -> dict[int, type]:
        """The columns to read, by their place, each as float or as str."""
        columns = self.columns(header, [])
        return {i: str if c.signal in (MODE, JOINT_NAME) else float for i, c in columns.items()}

    def columns(self, header: list[str], notes: list[str]) -> dict[int, Column]:
        """The user's pairs outrank our names, which outrank messages' fields and other names."""
        options = self._options
        mapped = names.map_columns(header, options.columns, strict=True)
        free = ["" if index in mapped else name for index, name in enumerate(header)]
        named = {i: column for i, name in enumerate(free) if (column := names.parse_column(name))}
        # Where the user has mapped a signal, it does not matter that several topics could give it.
        filled = {
            _ROLES[column.signal]: "" for column in mapped.values() if column.signal in _ROLES
        }
        try:
            fields = field_columns(free, options.topics, notes)
        except InputError:
            fields = field_columns(free, filled | dict(options.topics), notes)
        columns: dict[int, Column] = {}
        for group in (
            {i: c for i, c in named.items() if c.source == OURS and i not in fields},
            fields,
            {i: c for i, c in named.items() if c.source == OTHER},
        ):
            taken = {column.signal for column in columns.values()}
            columns |= {i: column for i, column in group.items() if column.signal not in taken}
        dropped = names.left_out(options.columns) | {(c.signal, c.key) for c in mapped.values()}
        columns = mapped | {
            index: column
            for index, column in columns.items()
            if not {(column.signal, column.key), (column.signal, "*")} & dropped
        }
        if any(name.lower().startswith("field.") for name in header):  # rostopic's time is in ns
            columns |= {
                i: replace(c, unit="ns") for i, c in columns.items() if c == Column(TIME, TIME)
            }
        self._check(header, columns)
        return dict(sorted(columns.items()))

    def _check(self, header: list[str], columns: dict[int, Column]) -> None:
        places: dict[tuple[str, str], int] = {}
        for index, column in sorted(columns.items()):
            if (first := places.setdefault((column.signal, column.key), index)) != index:
                raise InputError(
                    f"the columns {header[first]} and {header[index]} mean the same; "
                    "choose one with --column"
                )
        if not set(places) - {(TIME, TIME)}:
            shown = ", ".join(name[:40] for name in header[:_SHOWN]) + ", …" * (
                len(header) > _SHOWN
            )
            raise InputError(
                "is no bag, and has no header row with columns like t and q_FL_hip"
                + f"; map its own ({shown}) with --column, as in --column 'q_*=angle_*'"
                * any(header)
            )
        if (TIME, TIME) not in places and not self._options.rate_hz:
            likely = next((n for n in header if re.search("time|stamp|sec", n, re.I)), "NAME")
            raise InputError(
                "has no time column; give the rows a second with --rate, or name the column with "
                f"--column {shlex.quote(f't={likely}')}"
            )
