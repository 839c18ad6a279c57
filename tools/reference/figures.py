"""The page of figures, from the results that bench/run.py has stored."""

import json
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any

from ferris_bridge.core import schema
from ferris_bridge.core.parameters import flatten
from reference.markdown import ROOT, table

_NEWEST_FORMAT = 1


def figures() -> Iterator[str]:
    yield "Each was measured by the command under its heading, and is stored in `bench/results`."
    for file in sorted((ROOT / "bench/results").glob("*.json")):
        result = json.loads(file.read_text(encoding="utf-8"))
        with schema.in_file(file):
            schema.check_format(result, _NEWEST_FORMAT)
        yield from describe(file.stem, result)


def describe(name: str, result: dict[str, Any]) -> Iterator[str]:
    naming = ["--name", name] * (name != result["benchmark"])
    words = [*naming, result["benchmark"], *result["arguments"]]
    quoted = (f'"{word}"' if word.startswith("$") else shlex.quote(word) for word in words)
    machine = result["machine"]
    yield f"## {name}"
    yield f"    python bench/run.py {' '.join(quoted)}"
    yield result["method"]
    yield _show(result["figures"])
    yield (
        f"{'It missed a target. ' * result['missed_a_target']}"
        f"Measured on {result['date']} at {result['revision']}, in {result['seconds']} s, "
        f"on {machine['cores']} cores ({machine['processor']}), "
        f"with Python {machine['python']} and MuJoCo {machine['mujoco']}."
    )


def _show(figures: Any) -> str:
    """Parts that share their keys stand side by side."""
    if isinstance(figures, list):
        figures = {str(number): part for number, part in enumerate(figures, 1)}
    if not isinstance(figures, dict):
        return textwrap.indent(str(figures), "    ")
    columns = {"Value": flatten(figures)}
    if all(isinstance(part, dict) for part in figures.values()):
        parts = {name: flatten(part) for name, part in figures.items()}
        if len({tuple(part) for part in parts.values()}) == 1:
            columns = parts
    keys = next(iter(columns.values()))
    rows = ((f"`{key}`", *(_cell(column[key]) for column in columns.values())) for key in keys)
    return table(("Figure", *columns), rows)


def _cell(value: Any) -> str:
    if value in (None, ""):
        return "none"
    return (
        f"{value:.6g}"
        if isinstance(value, float)
        else f"`{value}`"
        if isinstance(value, str | list)
        else json.dumps(value)
    )
