"""python survey.py FOLDER: what this release reads from the stored files, and what it offers."""

import dataclasses
import importlib
import inspect
import json
import sys
from pathlib import Path

import numpy as np
import typer

from ferris_bridge.cli.main import app
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.world import load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.reading import read_log
from ferris_bridge.monitor.baseline import read_baseline
from ferris_bridge.ros import topics
from ferris_bridge.sim.model import RobotModel

# The names in the docs, and the types in their signatures.
PUBLIC = {
    "core.errors": "InputError",
    "core.robot": "load_robot Robot Gains Limits",
    "core.config.safety": "Safety",
    "core.world": "load_world World Parts Range Event",
    "core.signals": "Sensors JointCommand",
    "core.policy": "Policy PolicySource",
    "core.policy.contract": "Contract",
    "core.terms": "TermKind TermInputs",
    "core.schema": "Section",
    "core.estimator": "StateEstimator",
    "core.legs": "Legs",
    "core.effect": "estimate_delay",
    "importers": "open_policy",
    "check.preflight": "check_policy Report Finding",
    "check.verdict": "Verdict",
    "check.golden": "record_samples",
    "check.margins": "tolerated_delay_ms measure_margins",
    "hardware.driver": "Driver Damper DriveStatus Battery Gamepad",
    "hardware.emulator": "Emulator",
    "ros.transport": "Transport Inbox",
    "ros.topics": "Topic",
    "logs.reading": "read_log",
    "logs.log": "Log Signal",
    "identify.floating": "fit_floating",
    "identify.result": "Fit Estimate",
    "sim.model": "RobotModel",
    "sim.evaluate": "evaluate Episodes",
}


def plain(value):
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, np.ndarray):
        return np.nan_to_num(value.astype(float), nan=-999).tolist()
    return value.name if isinstance(value, Path) else value


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return {
        p.name: {
            "place": None if p.kind is p.KEYWORD_ONLY else place,
            "required": p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL),
        }
        for place, p in enumerate(listed)
    }


def signatures():
    found = {}
    for module, names in PUBLIC.items():
        for name in names.split():
            thing = getattr(importlib.import_module(f"ferris_bridge.{module}"), name)
            if hasattr(thing, "model_fields"):
                found[f"{module}.{name}"] = {key: {} for key in thing.model_fields}
            elif name not in ("InputError", "Damper"):
                found[f"{module}.{name}"] = parameters(thing)
            for key, member in vars(thing).items() if inspect.isclass(thing) else ():
                member = getattr(member, "__func__", member)
                if not key.startswith("_") and inspect.isfunction(member):
                    found[f"{module}.{name}.{key}"] = parameters(member)
    return found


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


def survey(folder):
    robots = {path.stem: load_robot(path) for path in sorted(folder.glob("config/robots/*.yaml"))}
    ferris = robots["ferris"]
    worlds = [*sorted(folder.glob("config/worlds/*.yaml")), folder / "adaptation/twin.yaml"]
    baselines = "baseline.yaml", "models/ferris/baseline.yaml"
    commands = typer.main.get_command(app).commands
    return {
        "robots": plain(robots),
        "worlds": {path.stem: plain(load_world(path, RobotModel(ferris).parts)) for path in worlds},
        "policies": {n: first_targets(folder / n, ferris) for n in ("models/ferris", "adaptation")},
        "baselines": {name: plain(read_baseline(folder / name)) for name in baselines},
        "bags": {name: log_of(folder / name) for name in ("healthy", "fall")},
        "commands": {
            name: {flag: True for option in command.params for flag in option.opts}
            for name, command in commands.items()
        },
        "topics": {topic.name: topic.type.__name__ for topic in topics.every_topic()},
        "signatures": signatures(),
    }


if __name__ == "__main__":
    print(json.dumps(survey(Path(sys.argv[1]))))
