"""An event for a simulator that is running."""

from collections.abc import Mapping
from typing import Any

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config.yaml_files import parse_yaml
from ferris_bridge.core.world import PARAMETERS, Event, Parts, parse_world

LONGEST_DELAY_MS = PARAMETERS["action_delay_ms"].high + PARAMETERS["jitter_ms"].high
"""A simulator that takes events needs room for any that is valid."""
_LONGEST_TEXT = 2000  # it is parsed between two steps


def parse_event(text: str, parts: Parts) -> Event:
    """From YAML or JSON, as in a world file but without `at_s`."""
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"an event may have {_LONGEST_TEXT} characters; found {len(text)}")
    try:
        data = parse_yaml(text)
    except InputError:
        data = None
    if not isinstance(data, dict) or not data:
        raise InputError(f"expected an event such as {{push_mps: [0, 1, 0]}}; found {text!r:.40}")
    return event_from(data, parts)


def event_from(data: Mapping[str, Any], parts: Parts) -> Event:
    schema.check_keys(data, ["set", "push_mps", "command"])
    if not data:
        raise InputError("an event needs set, push_mps or command")
    try:
        return parse_world({"events": [{"at_s": 0, **data}]}, parts).events[0]
    except schema.KeyedError as error:
        raise schema.KeyedError(error.keys[2:], error.problem) from None
