"""The simulator's events, as the node `sim` publishes them and as a report lists them."""

import json
import math
from contextlib import suppress
from typing import Any

import numpy as np

from ferris_bridge.core.world import Event, Range


def event_text(event: Event) -> str:
    """JSON with the keys of a world file's event. A value that is drawn is {low, high}."""

    def values(bounds: Range) -> Any:
        low, high = (
            [value if math.isfinite(value) else None for value in side.tolist()]
            for side in (bounds.low, bounds.high)
        )
        is_vector = bounds is event.push_mps or bounds is event.command
        if len(set(low)) == len(set(high)) == 1 and not is_vector:
            low, high = low[0], high[0]  # type: ignore[assignment]
        return low if low == high else {"low": low, "high": high}

    data = {"set": {key: values(bounds) for key, bounds in event.changes.items()}}
    if np.any([event.push_mps.low, event.push_mps.high]):
        data["push_mps"] = values(event.push_mps)
    if event.command:
        data["command"] = values(event.command)
    return json.dumps({key: value for key, value in data.items() if value})


def describe_event(text: str) -> str:
    """Of that JSON. What someone typed into `sim/event` in another form stays as it is."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        data = json.loads(text)
        pairs = {**data.pop("set", {}), **data}
        text = "; ".join(f"{key} {_words(value)}" for key, value in pairs.items())
    return text[:300] or "no change"


def _words(value: Any) -> str:
    if isinstance(value, dict) and set(value) == {"low", "high"}:
        return f"{_words(value['low'])} to {_words(value['high'])}"
    if isinstance(value, list):
        return f"[{', '.join(map(_words, value))}]"
    return "-" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
