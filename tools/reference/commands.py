"""The page of the commands, from the same definitions as `--help`."""

import inspect
from collections.abc import Iterator
from enum import EnumMeta
from typing import get_args

import typer
from typer.models import ArgumentInfo, ParamMeta
from typer.utils import get_params_from_function

from ferris_bridge.cli.main import app
from reference.markdown import bounds, literal, prose, table

_EXAMPLE = "Example: "


def commands() -> Iterator[str]:
    yield prose("docs/interface.md#commands has the exit status, and the keys of `--json`.")
    yield from _describe("ferris", app)


def _describe(name: str, group: typer.Typer) -> Iterator[str]:
    for command in group.registered_commands:
        yield f"## `{name} {command.name or command.callback.__name__}`"
        for paragraph in map(prose, inspect.getdoc(command.callback).split("\n\n")):
            is_example = paragraph.startswith(_EXAMPLE)
            yield f"    {paragraph.removeprefix(_EXAMPLE)}" if is_example else paragraph
        parameters = get_params_from_function(command.callback).values()
        rows = (_row(each) for each in parameters if not each.default.hidden)
        yield table(("Option", "Value", "Default", "Meaning"), rows)
    for inner in group.registered_groups:
        yield from _describe(f"{name} {inner.name}", inner.typer_instance)


def _row(parameter: ParamMeta) -> tuple[str, str, str, str]:
    info = parameter.default
    if isinstance(info, ArgumentInfo):
        names = [info.metavar or parameter.name.upper()]
        value = ""
    else:
        names = info.param_decls or [f"--{parameter.name.replace('_', '-')}"]
        value = literal(info.metavar)
    for kind in get_args(parameter.annotation) or [parameter.annotation]:
        if isinstance(kind, EnumMeta):
            value = ", ".join(literal(choice.value) for choice in kind)
    default = getattr(info.default, "value", info.default)
    shown = "required" if default is ... else "" if default is False else literal(default)
    value = (value + bounds(info.min, info.max)).strip()
    return ", ".join(map(literal, names)), value, shown, info.help
