"""Tables and links, and the descriptions that stand in the source."""

import ast
import inspect
import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]


def prose(text: str) -> str:
    """On one line, with `docs/PAGE.md#heading` as a link."""

    def link(match: re.Match[str]) -> str:
        return f"[{match[1]}](../{match[1]}{match[2] or ''})"

    return re.sub(r"docs/([\w-]+\.md)(#[\w-]+)?", link, " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The last cell of a row is its description, which none may lack."""
    lines = [f"| {' | '.join(header)} |", "|" + "---|" * len(header)]
    for *cells, description in rows:
        if not description:
            raise ValueError(f"{cells[0]} has no description; give it one where it is defined")
        cells.append(prose(description).removesuffix("."))
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def literal(value: Any) -> str:
    """As a YAML file would have it. Empty for no value."""
    if value in (None, "", [], {}, ()):
        return ""
    return f"`{_plain(value)}`"


def _plain(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_plain, value))}]"
    if isinstance(value, float):
        return f"{value:.12g}"
    return json.dumps(value) if isinstance(value, bool) else str(value)


def bounds(low: float | None, high: float | None) -> str:
    """To follow the name of a kind of value."""
    if low is not None and high is not None:
        return f" from {low:.12g} to {high:.12g}"
    if low is not None:
        return f" from {low:.12g}"
    return "" if high is None else f" up to {high:.12g}"


@cache
def docstrings(owner: Any) -> dict[str, str]:
    """The strings that follow the assignments of a module, or of a class and its bases."""
    found: dict[str, str] = {}
    for base in getattr(owner, "__bases__", ()):
        if base.__module__.startswith("ferris_bridge."):
            found |= docstrings(base)
    body = _tree(inspect.getfile(owner)).body
    if inspect.isclass(owner):
        classes = (each for each in body if isinstance(each, ast.ClassDef))
        body = next((each.body for each in classes if each.name == owner.__name__), [])
    for pair in pairwise(body):
        match pair:
            case (
                ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]),
                ast.Expr(ast.Constant(str(text))),
            ):
                found[name] = text
    return found


def constant(path: Path, name: str) -> Any:
    """A literal of a file that need not be importable."""
    assignments = (each for each in _tree(str(path)).body if isinstance(each, ast.Assign))
    return next(ast.literal_eval(a.value) for a in assignments if ast.unparse(a.targets[0]) == name)


@cache
def _tree(path: str) -> ast.Module:
    return ast.parse(Path(path).read_text(encoding="utf-8"))
