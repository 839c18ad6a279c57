"""Tables of keys, from the pydantic models that validate a file."""

from collections.abc import Iterator, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ferris_bridge.core import schema
from reference.markdown import anchor, bounds, docstrings, literal, prose, table

HEADER = "Key", "Value", "Default", "Meaning"
_KINDS = {str: "text", bool: "true or false", int: "whole number", float: "number", Any: ""}
Row = tuple[str, str, str, str]


class Sections:
    """Those of one page. Each model gets one table, under the first key that has it."""

    def __init__(self, notes: Mapping[str, str] | None = None) -> None:
        """`notes` follow the descriptions of the keys that they name, with dots."""
        self._notes = notes or {}
        self._headings: dict[type[BaseModel], str] = {}
        self._waiting: list[tuple[type[BaseModel], str]] = []

    def rows(self, model: type[BaseModel], path: str = "") -> Iterator[Row]:
        for key, field in model.model_fields.items():
            dotted = f"{path}.{key}".removeprefix(".")
            kind = self._kind(field.annotation, field.metadata, dotted)
            is_section = isinstance(field.default, BaseModel)
            default = (
                "required" if field.is_required() else "" if is_section else literal(field.default)
            )
            description = docstrings(model).get(key, "")
            if description and dotted in self._notes:
                description += f" {self._notes[dotted]}"
            yield f"`{key}`", kind, default, description

    def link(self, model: type[BaseModel], path: str) -> str:
        if model not in self._headings:
            self._headings[model] = f"`{path}`"
            self._waiting.append((model, path))
        return f"[keys](#{anchor(self._headings[model])})"

    def nested(self, level: int = 2) -> Iterator[str]:
        """The tables of all that has been linked to, each followed by those within it."""
        waiting, self._waiting = self._waiting, []
        for model, path in waiting:
            yield f"{'#' * level} {self._headings[model]}"
            if model.__doc__:
                yield prose(model.__doc__)
            yield table(HEADER, self.rows(model, path))
            yield from self.nested(level)

    def whole(self, model: type[BaseModel], level: int = 2) -> list[str]:
        return [table(HEADER, self.rows(model)), *self.nested(level)]

    def _kind(self, annotation: Any, metadata: Sequence[Any], path: str) -> str:
        origin = get_origin(annotation)
        parts = get_args(annotation)
        if origin is Annotated:
            return self._kind(parts[0], [*parts[1:], *metadata], path)
        if origin in (Union, UnionType):
            kinds = (self._kind(part, metadata, path) for part in parts if part is not NoneType)
            return " or ".join(kinds)
        if origin is Literal:
            return ", ".join(map(literal, parts))
        limits = _limits(metadata)
        if origin is tuple:
            return (
                "`[lowest, highest]`"
                if schema.interval in limits.values()
                else f"list of {len(parts)}"
            )
        if origin in (list, dict):
            return self._collection(origin, parts[-1], limits, path)
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return self.link(annotation, path)
        kind = _KINDS.get(annotation, "")
        if limits.get("func") is schema.positive or limits.get("gt") == 0:
            kind = f"positive {kind}"
        low = 0 if limits.get("func") is schema.non_negative else limits.get("ge")
        below = f", below {limits['lt']:g}" if "lt" in limits else ""
        return kind + bounds(low, limits.get("le")) + below

    def _collection(self, origin: type, entry: Any, limits: dict[str, Any], path: str) -> str:
        text = "list" if origin is list else "map"
        if most := limits.get("max_length"):
            text += f" of {most}" if limits.get("min_length") == most else f" of up to {most}"
        kind = self._kind(entry, [], path)
        return f"{text}, each with {kind}" if kind.startswith("[keys]") else text


def _limits(metadata: Sequence[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for each in metadata:
        if isinstance(each, FieldInfo):
            found |= _limits(each.metadata)
        names = "ge", "gt", "le", "lt", "min_length", "max_length", "func"
        found |= {name: getattr(each, name) for name in names if hasattr(each, name)}
    return found
