"""A fit as the files that `run`, `eval` and `train` take."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import World, load_world
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.world import FORMAT, PARAMETERS, Parts, Range
from ferris_bridge.identify.result import SLOPE, Fit
from ferris_bridge.sim.model import RobotModel

_WIDENING = 2.0  # an interval misses one time in ten, and knows nothing of what the model lacks
_DRIFT = 0.1  # of the default range, either way: a robot warms up and wears


def training_ranges(fit: Fit, model: RobotModel, others: float = 1.0) -> World:
    """Ranges around the fit, as wide as its uncertainty asks for.

    What the fit did not determine keeps the default ranges, so that the policy stays robust to
    it. `others` below 1 shrinks those, and the default terrain and pushes, towards nominal.
    """
    default = load_world("ranges", model.parts)
    best, bounds = fit.world(model.parts).ranges, fit.world(model.parts, uncertain=True).ranges
    ranges = {
        key: Range(
            *(model.nominal[key][0] * (1 - others) + end * others for end in (r.low, r.high))
        )
        for key, r in default.ranges.items()
    }
    for key, interval in bounds.items():
        if key == SLOPE:  # the robot will meet level ground too
            ranges[key] = Range(ranges[key].low, np.maximum(ranges[key].high, interval.high))
            continue
        value, parameter, usual = best[key].low, PARAMETERS[key], default.ranges.get(key)
        drift = _DRIFT * (usual.high - usual.low) if usual else 0.0
        low = value - _WIDENING * (value - interval.low) - drift
        high = value + _WIDENING * (interval.high - value) + drift
        if key in ranges:
            low = np.where(np.isnan(value), ranges[key].low, low)
            high = np.where(np.isnan(value), ranges[key].high, high)
        ranges[key] = Range(*np.clip([low, high], parameter.low, parameter.high))
    events = tuple(
        replace(event, push_mps=Range(event.push_mps.low * others, event.push_mps.high * others))
        for event in default.events
    )
    return replace(default, ranges=ranges, events=events)


def write_world(path: Path, world: World, parts: Parts, comment: str = "") -> None:
    """The file that `load_world` reads back as `world`, to five digits."""
    data: dict[str, Any] = {"format": FORMAT, **_entries(world.ranges, parts)}
    if network := world.actuator_net:
        beside = network.absolute().parent == path.absolute().parent
        data["actuator_net"] = network.name if beside else os.path.abspath(network)
    if world.scene:
        data["scene"] = str(world.scene)
    for each in world.objects:
        drawn = {"position_m": _numbers(each.position_m), "color": _numbers(each.color)}
        data.setdefault("objects", []).append(
            {"shape": each.shape, "size_m": [*each.size_m], **drawn}
        )
    if world.fixed_base:
        data["fixed_base"] = True
    if world.terrain != "flat":
        sizes = {k: r for k, r in world.ranges.items() if k.startswith("terrain.")}
        data["terrain"] = {"kind": world.terrain}
        data["terrain"] |= {k.partition(".")[2]: _numbers(r)[0] for k, r in sizes.items()}
    for event in world.events:
        entry = {"at_s": _numbers(event.at_s)[0], "push_mps": _numbers(event.push_mps)}
        changes = {"set": _entries(event.changes, parts)} if event.changes else {}
        data.setdefault("events", []).append(entry | changes)
    write_yaml(path, data, comment)


def _entries(ranges: Mapping[str, Range], parts: Parts) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, parameter in PARAMETERS.items():
        if key not in ranges:
            continue
        numbers = _numbers(ranges[key])
        if parameter.shape == "vector":
            defaults = np.broadcast_to(parameter.default, 3).tolist()
            entries[key] = [d if n is None else n for n, d in zip(numbers, defaults, strict=True)]
        elif any(number != numbers[0] for number in numbers):
            names = parts.joints if parameter.shape == "joint" else parts.bodies
            pairs = zip(map(re.escape, names), numbers, strict=True)
            entries[key] = {name: number for name, number in pairs if number is not None}
        elif numbers[0] is not None:
            entries[key] = numbers[0]
    return entries


def _numbers(bounds: Range) -> list[Any]:
    """For each element a number, a range, or None where it is not set."""
    lows, highs = ([float(f"{end:.5g}") for end in ends] for ends in (bounds.low, bounds.high))
    return [
        None if np.isnan(low) else low if low == high else {"min": low, "max": high}
        for low, high in zip(lows, highs, strict=True)
    ]
