"""Reading and writing YAML 1.2, with limits on what a file may make the parser do."""

import re
from pathlib import Path
from typing import Any

import yaml
import yamlcore

from ferris_bridge.core.config.files import read_text, write_atomically
from ferris_bridge.core.errors import InputError

MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 100_000  # counted with aliases expanded


class Loader(yaml.SafeLoader):
    """YAML 1.2's core schema (`1e-3` is a number, `010` is ten, `no` is text), with merge keys."""

    yaml_implicit_resolvers = yamlcore.CoreLoader.yaml_implicit_resolvers | {
        "<": yaml.SafeLoader.yaml_implicit_resolvers["<"]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = (
                        f"{key.value}: duplicate key, first on line {seen[key.value]}; keep one"
                    )
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen[key.value] = key.start_mark.line + 1
        return super().construct_mapping(node, deep)


class OnePerLine(dict[str, Any]):
    """A mapping that is written with a line for each key, however short it is."""


class _Dumper(yaml.SafeDumper, yamlcore.CommonResolver):
    """Quotes whatever YAML 1.1 or 1.2 would read as something other than text."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


Loader.add_constructor("tag:yaml.org,2002:int", yamlcore.CoreLoader.construct_yaml_int_core)
_Dumper.init_resolvers("core")
_Dumper.add_representer(
    OnePerLine, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, False)
)


def read_yaml(path: Path, loader: type[yaml.SafeLoader] = Loader) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty mapping."""
    text = read_text(path, MAX_YAML_BYTES).replace("\u00a0", " ").rstrip("\x1a")
    text = re.sub(r"(?<![ \t])[ \t]+(?=\r?$)", "", text, flags=re.MULTILINE)
    try:
        _check_size(text, loader)
        data = yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        where = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{path}:{where} {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not YAML text: {str(error).splitlines()[0]}") from None
    if data is None:
        return {}
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of `key: value`, found {str(data)[:40]!r}")
    return data


def _check_size(text: str, loader: type[yaml.SafeLoader]) -> None:
    """Refuses deep nesting and alias bombs from the event stream, before anything is built."""
    total = 0
    anchored: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = total - before
        elif isinstance(event, yaml.AliasEvent):
            inside_itself = any(anchor == event.anchor for anchor, _ in opened)
            total += MAX_YAML_VALUES if inside_itself else anchored.get(event.anchor, 0)
        total += 1
        if len(opened) > MAX_YAML_DEPTH or total > MAX_YAML_VALUES:
            problem = f"beyond the limit of {MAX_YAML_DEPTH} levels or {MAX_YAML_VALUES} values"
            raise yaml.MarkedYAMLError(problem=problem)


def yaml_text(data: dict[str, Any], comment: str = "") -> str:
    text = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=96
    )
    return f"# {comment}\n{text}" if comment else text


def write_yaml(path: Path, data: dict[str, Any], comment: str = "") -> None:
    write_atomically(path, yaml_text(data, comment).encode())
