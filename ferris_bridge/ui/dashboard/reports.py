"""A node's report on `diagnostics`. None is taken on trust."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class NodeReport:
    """`at` is on the dashboard's clock, `stamp_s` on the node's, and `values` are as published."""

    at: float
    level: str
    message: str
    values: dict[str, str]
    stamp_s: float = 0.0

    def value(self, key: str) -> Any:
        """None if it is missing, or no JSON."""
        try:
            return json.loads(self.values[key])
        except (KeyError, ValueError):
            return None


def finite(value: object, digits: int = 3) -> float | None:
    """What JSON can carry."""
    if isinstance(value, int | float) and -1e300 < value < 1e300:
        return round(value, digits)
    return None


def within(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
