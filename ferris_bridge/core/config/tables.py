"""Rows of numbers from a text table, as programs and spreadsheets save them."""

import csv
import gzip
import io
import itertools
import math
import re
import zlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.config.files import encoding_of
from ferris_bridge.core.errors import InputError

_SEPARATORS = ",", ";", "\t", "|", " "
_MOST_TITLE_ROWS = 200
_LONGEST_LINE = 1 << 20
_BLANKS = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_PLAIN = str.maketrans({"−": "-", "\u2013": "-", "'": "", "\u00a0": "", "\u202f": "", '"': ""})
_INVISIBLE = re.compile("[\ufeff\u200b\x1a\0]")
_NUMBER = re.compile(r"[-+−.,\deE ]*\d")
_COMMENT = re.compile(r"\s*#(?!#+$|N/A$|[A-Z/0]+[!?]$)")  # but not a spreadsheet's #DIV/0!


@contextmanager
def _lines(path: Path) -> Iterator[Iterator[str]]:
    try:
        data = path.read_bytes()
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise InputError("is a workbook or an archive; save the table as CSV")
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        with io.TextIOWrapper(io.BytesIO(data), encoding_of(data), "replace") as text:
            lines = iter(lambda: text.readline(_LONGEST_LINE), "")
            yield (_INVISIBLE.sub("", line) for line in lines)
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def _split(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return (line.split() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


@dataclass
class Table:
    header: list[str]
    numbers: dict[int, Array] = field(default_factory=dict)
    """By the column's place in `header`. An empty cell is NaN."""
    texts: dict[int, list[str]] = field(default_factory=dict)
    lines: Sequence[int] = ()
    """Where in the file each row is."""
    notes: list[str] = field(default_factory=list)


class HeaderRules(Protocol):
    optional: bool
    """Whether the table may have no header."""

    def merit(self, cells: list[str]) -> tuple[bool, int]: ...

    def kinds(self, header: list[str]) -> dict[int, type]: ...


def read_table(path: Path, rules: HeaderRules) -> Table:
    """The header is the first row that surely is one, or else the likeliest."""
    with _lines(path) as lines:
        top: list[str] = []
        best: tuple[tuple[int, int, int], int, str, list[str]] = (0, 0, 0), 0, ",", [""]
        for line in itertools.islice(lines, _MOST_TITLE_ROWS):
            top.append(line)
            for separator in _SEPARATORS:
                row = next(_split(iter([line.lstrip("#% ")]), separator), [])
                cells = [cell.strip() for cell in row]
                numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
                words = sum(map(bool, cells)) - numbers
                if rules.optional and numbers > words:
                    candidate = (0, numbers, 0), len(top) - 1, separator, [""] * len(cells)
                elif words > numbers and not rules.optional:
                    candidate = (*rules.merit(cells), words), len(top), separator, cells
                else:
                    continue
                best = max(best, candidate, key=lambda entry: entry[0])
            if best[0][0] or (rules.optional and len(best[3]) > 1):
                break
        _, above, separator, header = best
        if rules.optional:
            header = [f"#{place}" for place in range(1, len(header) + 1)]
        rows = _split(itertools.chain(top[above:], lines), separator)
        return _Body(header, rules.kinds(header)).read(rows, above)


class _Body:
    def __init__(self, header: list[str], kinds: dict[int, type]) -> None:
        self._header, self._width = header, max(i for i, name in enumerate(header) if name) + 1
        self._numeric = [index for index, kind in kinds.items() if kind is float]
        self._table = Table(list(header))
        self._table.texts = {index: [] for index, kind in kinds.items() if kind is str}
        self._marks: dict[str, int] = {}

    def read(self, rows: Iterator[list[str]], above: int) -> Table:
        table, numeric, width = self._table, self._numeric, self._width
        values, lines, short = array("d"), array("q"), None
        for count, row in enumerate(rows, 1):
            line = above + getattr(rows, "line_num", count)
            if not "".join(row).strip() or _COMMENT.match(row[0]):
                continue
            if short or "".join(row[len(self._header) :]).strip():
                line, cells = short or (line, len(row))
                raise InputError(f"line {line}: has {cells} cells, but the header has {width}")
            if len(row) < width:
                short = line, len(row)
                continue
            cells_read = [row[i] or "nan" for i in numeric]
            try:
                numbers = list(map(float, cells_read))
                if "." not in self._marks and "." in "".join(cells_read):
                    self._mark(".", line)
            except ValueError:
                if self._is_heading(row, first=not lines):
                    continue
                numbers = [self._number(row[i], line, i) for i in numeric]
            values.extend(numbers)
            lines.append(line)
            for index, texts in table.texts.items():
                texts.append(row[index].strip())
        if short:
            table.notes.append(f"the last line, {short[0]}, is no whole row and was left out")
        columns = np.frombuffer(values).reshape(len(lines), len(numeric)).T
        table.numbers, table.lines = dict(zip(numeric, columns, strict=True)), lines
        return table

    def _is_heading(self, row: list[str], first: bool) -> bool:
        """The header again, or a row of units below it, which then join the names."""
        cells = [cell.strip() for cell in row[: self._width]]
        if cells == self._header[: self._width]:
            return True
        numeric = [cells[index] for index in self._numeric]
        if not first or not any(numeric) or any(_NUMBER.fullmatch(cell) for cell in numeric):
            return False
        for index, cell in enumerate(cells):
            if cell.strip("[]()-"):
                self._table.header[index] += f" [{cell.strip('[]()')}]"
        return True

    def _number(self, cell: str, line: int, column: int) -> float:
        text = cell.strip().lstrip("=").translate(_PLAIN)
        if text.lower() in _BLANKS:
            return math.nan
        mark = "," if text.rfind(",") > text.rfind(".") else "."
        try:
            value = float(text.replace("." if mark == "," else ",", "").replace(",", "."))
        except ValueError:
            raise InputError(
                f"line {line}: {self._header[column]}: expected a number, found {cell[:40]!r}"
            ) from None
        if mark in text:
            self._mark(mark, line)
        return value

    def _mark(self, mark: str, line: int) -> None:
        self._marks.setdefault(mark, line)
        if len(self._marks) > 1:
            raise InputError(
                f"line {self._marks['.']} has a decimal point and line {self._marks[',']} a comma; "
                "use one of them, and no thousands separator"
            )
