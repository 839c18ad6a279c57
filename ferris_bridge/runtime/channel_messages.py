"""How a channel's values are read from the user's messages."""

import importlib.util
import re
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.core.policy.contract import Channel


class ChannelMessages:
    """Raises `InputError` unless the type is installed, and its fields are numbers."""

    def __init__(self, name: str, channel: Channel) -> None:
        self.topic = channel.topic or f"inputs/{name}"
        self._fields = [attrgetter(field) for field in channel.fields]
        with schema.under("channels", name):
            if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", self.topic, re.ASCII):
                raise InputError(f"topic: {self.topic!r:.70} is not a valid name for a topic")
            self.type = _message_type(channel.type)
            try:
                self.values(self.type())
            except (AttributeError, TypeError, ValueError):
                raise InputError(
                    f"fields: {channel.type} has no numbers under {', '.join(channel.fields)}; "
                    f"its fields are {', '.join(self.type.get_fields_and_field_types())}"
                ) from None

    def values(self, message: object) -> Array:
        return np.concatenate([np.array(get(message), float, ndmin=1) for get in self._fields])


def _message_type(name: str) -> Any:
    if not (parts := re.fullmatch(r"([a-z][a-z0-9_]*)/(?:msg/)?([A-Z][A-Za-z0-9]*)", name)):
        raise InputError(f"type: expected one like geometry_msgs/msg/Twist, found {name!r:.70}")
    with suppress(AttributeError, ImportError, ValueError):
        if _holds_messages(parts[1]):
            return getattr(importlib.import_module(f"{parts[1]}.msg"), parts[2])
    raise InputError(f"type: {name} is not installed; source its workspace")


def _holds_messages(package: str) -> bool:
    """Without importing it: a contract must not run whichever installed module it names."""
    spec = importlib.util.find_spec(package)
    folders = spec.submodule_search_locations if spec else None
    return any(Path(folder, "msg", "__init__.py").is_file() for folder in folders or ())
