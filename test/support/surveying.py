"""Turns what a release reads from stored files into JSON, to compare it with a later release's."""

import dataclasses
import enum
from pathlib import Path

import numpy as np
import pytest

from ferris_bridge.core.policy import Policy
from ferris_bridge.core.signals import Sensors
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.reading import read_log


def plain(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, np.ndarray):
        return np.nan_to_num(value.astype(float), nan=-999).tolist()
    if isinstance(value, float) and np.isnan(value):
        return None
    return value.name if isinstance(value, Path) else value


def first_targets(folder, robot):
    pose, zero = robot.stand_pose[None], np.zeros((1, 3))
    sensors = Sensors(pose, 0 * pose, 0 * pose, np.eye(4)[:1], zero, zero)
    source = open_policy(folder, robot)
    policy = Policy(source, robot)
    targets = [policy.step(sensors, np.array([[0.5, 0.0, 0.2]])) for _ in range(3)]
    return {"contract": plain(source.contract), "targets": plain(targets)}


def log_of(bag):
    log = read_log(bag)
    sizes = {
        name: [
            len(signal.time),
            float(signal.time[-1]),
            float(np.nansum(signal.values, dtype=float)),
        ]
        for name, signal in log.signals.items()
    }
    return plain({"signals": sizes, "modes": log.modes, "faults": log.faults, "notes": log.notes})


def assert_holds(old, new, where=""):
    """All that is in `old` is in `new`, which may have further keys."""
    if isinstance(old, dict):
        assert set(old) <= set(new), where
        for key in old:
            assert_holds(old[key], new[key], f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{where}/{index}")
    else:
        assert new == (pytest.approx(old, abs=1e-5) if isinstance(old, float) else old), where
