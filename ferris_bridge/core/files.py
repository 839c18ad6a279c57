"""Reading YAML as people save it, and writing files atomically."""

import codecs
import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import yaml

from ferris_bridge.core.errors import InputError

MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 32
MAX_YAML_VALUES = 100_000  # counted with aliases expanded


class Loader(yaml.SafeLoader):
    """YAML 1.2 scalars (`1e-3` is a number, `010` is ten, `no` is text) and no duplicate keys."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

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


class _Dumper(yaml.SafeDumper):
    """Quotes whatever either YAML 1.1 or `Loader` would read as something other than text."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}.items():
    for _class in (Loader, _Dumper):
        _class.add_implicit_resolver(
            f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None
        )
Loader.add_constructor(
    "tag:yaml.org,2002:int", lambda _, node: int(node.value, 16 if "x" in node.value else 10)
)


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, UTF-16 with its byte-order mark, or failing those Windows-1252."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 1024} KiB")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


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


def write_yaml(path: Path, data: dict[str, Any], comment: str = "") -> None:
    text = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=96
    )
    write_atomically(path, (f"# {comment}\n{text}" if comment else text).encode())


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """After a crash `path` holds either its old content or all of the new."""
    scratch = _scratch_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(scratch, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def unused_path(path: Path) -> Path:
    """`path`, or else the first of `path-2`, `path-3` and so on that is not there yet."""
    numbered = (path.with_name(f"{path.name}-{n}") for n in itertools.count(2))
    return next(p for p in itertools.chain([path], numbered) if not os.path.lexists(p))


def check_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: exists already; choose another name or remove it")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` when the block succeeds. Never overwrites."""
    check_new_folder(path)
    scratch = _scratch_beside(path.absolute())
    try:
        scratch.mkdir(parents=True)
        yield scratch
        os.replace(scratch, path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
