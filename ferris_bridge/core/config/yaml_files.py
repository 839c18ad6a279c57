"""Reading and writing YAML 1.2, with limits on what a file may make the parser do."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.resolver import VersionedResolver

from ferris_bridge.core.config.files import read_text, write_atomically
from ferris_bridge.core.errors import InputError

MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 100_000  # counted with aliases expanded
_TAG = "tag:yaml.org,2002:"


class _Constructor(SafeConstructor):
    """Builds the core schema's values: `1e-3` is a number, `010` is ten, and `no` is text."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """The library also takes dates and digits such as `2026_03` for values; they are names."""
        kind = str(node.tag).removeprefix(_TAG)
        if kind in ("timestamp", "value") or (kind in ("int", "float") and "_" in node.value):
            return node.value
        return super().construct_object(node, deep)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """The library's own check passes a duplicate in a mapping that has a merge key."""
        seen: dict[str, int] = {}
        for key, _ in node.value if isinstance(node, MappingNode) else ():
            if isinstance(key, ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = (
                        f"{key.value}: duplicate key, first on line {seen[key.value]}; keep one"
                    )
                    raise MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


class _InertConstructor(_Constructor):
    """Reads what Python's tags hold as plain data, and calls nothing."""

    def construct_inert(self, tag: str, node: Node) -> Any:
        if isinstance(node, SequenceNode):
            return self.construct_sequence(node, deep=True)
        if isinstance(node, MappingNode):
            return self.construct_mapping(node, deep=True)
        return tag.removeprefix("name:") if tag.startswith("name:") else node.value


_InertConstructor.add_multi_constructor(f"{_TAG}python/", _InertConstructor.construct_inert)


class OnePerLine(dict[str, Any]):
    """A mapping that is written with a line for each key, however short it is."""


class _Dumper(yaml.SafeDumper):
    """Quotes whatever YAML 1.1 or 1.2 would read as something other than text."""

    _newer = VersionedResolver()

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        if tag == f"{_TAG}str":
            return str(self._newer.resolve(ScalarNode, value, implicit))
        return tag


_Dumper.add_representer(
    OnePerLine, lambda dumper, data: dumper.represent_mapping(f"{_TAG}map", data, False)
)


def _parser(python_tags: bool = False) -> YAML:
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _InertConstructor if python_tags else _Constructor
    parser.composer.warn_double_anchors = False
    return parser


def parse_yaml(text: str, python_tags: bool = False) -> Any:
    """The value that `text` holds. With `python_tags`, what those tag is read as plain data."""
    try:
        _check_size(text)
        return _parser(python_tags).load(text)
    except MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{where}{error.problem}{hint}") from None
    # The library asserts a known %YAML version, and looks up or hashes what a tag or key holds.
    except (YAMLError, ValueError, AssertionError, LookupError, TypeError) as error:
        raise InputError(f"not YAML text: {str(error).splitlines()[0]}") from None


def read_yaml(path: Path, python_tags: bool = False) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty mapping."""
    text = _tidy_text(path)
    try:
        data = parse_yaml(text, python_tags)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if data is None:
        return {}
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of `key: value`, found {str(data)[:40]!r}")
    return data


def _tidy_text(path: Path) -> str:
    """Without what editors leave in it. A `%YAML 1.1` would make `010` eight, so it is blanked."""
    text = read_text(path, MAX_YAML_BYTES).replace("\u00a0", " ").rstrip("\x1a")
    return re.sub(r"(?<![ \t])[ \t]+(?=\r?$)|^%YAML 1\.1", "", text, flags=re.MULTILINE)


def _check_size(text: str) -> None:
    """Refuses deep nesting and alias bombs from the event stream, before anything is built."""
    total = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in _parser().parse(text):
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = total - before
        elif isinstance(event, events.AliasEvent):
            inside_itself = any(anchor == event.anchor for anchor, _ in opened)
            total += MAX_YAML_VALUES if inside_itself else anchored.get(event.anchor, 0)
        total += 1
        if len(opened) > MAX_YAML_DEPTH or total > MAX_YAML_VALUES:
            problem = f"beyond the limit of {MAX_YAML_DEPTH} levels or {MAX_YAML_VALUES} values"
            raise MarkedYAMLError(problem=problem)


def line_of(path: Path, keys: Sequence[str]) -> int | None:
    """The line of a key, or if it is left out, of the nearest one above it."""
    try:
        node = _parser().compose(_tidy_text(path))
    except YAMLError:
        return None
    line = None
    for key in keys:
        if isinstance(node, MappingNode):
            entries = {name.value: (name, value) for name, value in node.value}
        elif isinstance(node, SequenceNode):
            entries = {str(index): (value, value) for index, value in enumerate(node.value)}
        else:
            break
        if key not in entries:
            break
        name, node = entries[key]
        line = name.start_mark.line + 1
    return line


def inline_yaml(value: Any) -> str:
    """On one line, as `--set` takes it."""
    text = yaml.dump([value], Dumper=_Dumper, default_flow_style=True, width=1e9, sort_keys=False)
    return text[1:-2]


def yaml_text(data: dict[str, Any], comment: str = "") -> str:
    text = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=96
    )
    return f"# {comment}\n{text}" if comment else text


def write_yaml(path: Path, data: dict[str, Any], comment: str = "") -> None:
    write_atomically(path, yaml_text(data, comment).encode())
