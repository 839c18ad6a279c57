"""The `policies` section of a robot file, and the names that a policy may have."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ferris_bridge.core import schema
from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.errors import InputError

DEFAULT, GET_UP = "default", "get_up"
LIE_DOWN = "lie_down"
NOT_SELECTABLE = GET_UP, LIE_DOWN
"""These run when their own service is called."""
BACKUP = "backup"
"""What is in charge after a catch."""
SWITCH = "switch/"
"""With a policy's name after it, the service that selects it."""
RAMPS = "damping", "stand", "sit"
"""What is in charge while no policy is."""
ENVELOPE_KEYS = (
    "max_tilt_rad",
    "catch_factor",
    "collapse_share",
    "overspeed_factor",
    "handover_rad",
    "leaning_joints",
)
"""The `safety` keys that a policy may have its own values for."""


class _Entry(schema.Section):
    path: str = Field(min_length=1)
    """A policy folder or an export."""
    safety: dict[str, Any] = {}
    """Its own `max_tilt_rad`, `catch_factor`, `collapse_share`, `overspeed_factor`, `handover_rad`
    or `leaning_joints`. They override the shield's while it is in control."""


def long_form(entry: object) -> object:
    return {"path": entry} if isinstance(entry, str) else entry


PoliciesSection = dict[str, Annotated[_Entry, BeforeValidator(long_form)]]


@dataclass(frozen=True)
class PolicyEntry:
    path: Path
    safety: dict[str, Any]
    """Its own values of `ENVELOPE_KEYS`."""

    def as_data(self, path: object) -> dict[str, Any]:
        """As a robot file holds it."""
        return {"path": str(path), **({"safety": self.safety} if self.safety else {})}


def check_policy_name(name: str) -> None:
    schema.check_name(name)
    if name == DEFAULT:
        raise InputError(f"{name} is the policy that `policy` or --policy gives; use another name")
    if name in RAMPS:
        raise InputError(f"{name} is the name of one of the shield's motions; use another")


def resolve_policies(section: PoliciesSection, folder: Path) -> dict[str, PolicyEntry]:
    entries = {}
    for name, entry in section.items():
        with schema.under("policies", name):
            check_policy_name(name)
            with schema.under("safety"):
                parsed = Safety.parse(schema.check_keys(entry.safety, ENVELOPE_KEYS))
        path = (folder / Path(entry.path).expanduser()).resolve()
        entries[name] = PolicyEntry(path, parsed.model_dump(include=set(entry.safety)))
    return entries


def parse_named(items: Iterable[str]) -> dict[str, str]:
    """From `NAME=PATH`, or several of those with commas between them."""
    named: dict[str, str] = {}
    for item in items:
        for part in filter(None, re.split(r",\s*(?=[^=,/]*=|$)", item.strip())):
            name, _, path = part.partition("=")
            if not path:
                raise InputError(f"expected NAME=PATH, found {part!r:.60}")
            check_policy_name(name)
            schema.check_unique([*named, name])
            named[name] = path
    return named


def format_named(named: Mapping[str, str]) -> str:
    return ",".join(f"{name}={path}" for name, path in named.items())
