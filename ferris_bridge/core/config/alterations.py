"""What a robot file changes in its model: joints that are locked or removed, and links' masses."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ferris_bridge.core.schema import Section


def _at_zero(value: object) -> object:
    names = isinstance(value, list) and all(isinstance(name, str) for name in value)
    return dict.fromkeys(value, 0.0) if isinstance(value, list) and names else value


class Alterations(Section):
    locked_joints: Annotated[dict[str, float], BeforeValidator(_at_zero)] = {}
    """Each is fixed at its angle. A list of names locks them at 0."""
    removed_joints: list[str] = []
    """Each is cut off with all the links beyond it. List the joints beyond it too."""
    link_mass_kg: dict[str, Annotated[float, Field(gt=0)]] = {}
    """By the link's name. Its inertia is scaled with its mass."""

    @classmethod
    def of(cls, data: dict[str, Any]) -> "Alterations":
        """Of a robot file's content."""
        return cls.parse({key: data[key] for key in cls.model_fields if data.get(key) is not None})

    @property
    def gone(self) -> list[str]:
        """The joints that the robot no longer has."""
        return [*self.locked_joints, *self.removed_joints]


def without_joints(value: Any, gone: Collection[str], kept: Sequence[str]) -> Any:
    """Nested maps without the keys, names or patterns, that stand for `gone` joints alone."""
    if not isinstance(value, dict):
        return value
    return {
        key: without_joints(entry, gone, kept)
        for key, entry in value.items()
        if _matches(key, kept) or not _matches(key, gone)
    }


def _matches(pattern: object, names: Collection[str]) -> bool:
    with suppress(re.error):  # which is reported where the value is read
        return any(re.fullmatch(str(pattern), name) for name in names)
    return False
