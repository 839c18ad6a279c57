"""The folder that the shield writes at a fault, as a log of the seconds before it."""

import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import Fault, InputError, Robot, load_robot, schema
from ferris_bridge.core.config.files import read_text
from ferris_bridge.core.xacro_files import refuse_xacro
from ferris_bridge.logs.log import (
    BODY_SIGNALS,
    JOINT_SIGNALS,
    Log,
    ShieldState,
    Signal,
    match_joints,
)
from ferris_bridge.migrations import fault_texts

FORMAT = 1
_FACTS, _STEPS = "fault.json", "steps.npz"
_MAX_FACTS_BYTES = 1 << 20
_ARRAYS = {"target": "targets", "policy_target": "policy_targets", "delay": "delay_s"}
_AGES = {"joints_age_s": list(JOINT_SIGNALS), "imu_age_s": list(BODY_SIGNALS)}
_SENT = "target", "policy_target", "kp", "kd", "delay"


class _Facts(schema.Section):
    """The keys that are read."""

    fault: str
    robot: str
    joints: list[str]
    modes: list[str]
    policy: str = ""
    robot_file: str = ""
    cause: Any = None
    safety: dict[str, Any] = {}


@dataclass(frozen=True)
class FaultFolder:
    folder: Path
    facts: _Facts

    def robot(self) -> Robot:
        """From its file if that is still there, or else by its name; with the limits of then."""
        for name in filter(None, [self.facts.robot_file, self.facts.robot]):
            try:
                robot = load_robot(name)
                refuse_xacro(robot, "a fault folder")
            except InputError:
                continue
            if robot.joints == tuple(self.facts.joints):
                safety, then = robot.safety.model_dump(), self.facts.safety
                with schema.in_file(self.folder / _FACTS):
                    kept = {key: then.get(key, value) for key, value in safety.items()}
                    return replace(robot, safety=type(robot.safety).parse(kept))
        raise InputError(f"{self.folder}: is from the robot {self.facts.robot}; give its --robot")

    def log(self, robot: Robot | None) -> Log:
        facts, path = self.facts, self.folder / _STEPS
        log = Log(self.folder, robot.joints if robot else tuple(facts.joints))
        try:
            order = [facts.joints.index(name) for name in match_joints(log.joints, facts.joints)]
        except InputError as error:
            raise InputError(f"{self.folder}: {error}") from None
        try:
            with np.load(path) as file:
                self._fill(log, dict(file), order)
        except (
            OSError,
            ValueError,
            LookupError,
            EOFError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{path}: cannot read it: {reason}") from None
        return log

    def _fill(self, log: Log, steps: dict[str, Any], order: list[int]) -> None:
        time = steps["time_s"] - steps["time_s"][0]
        for ages, names in _AGES.items():
            for name in (name for name in names if _ARRAYS.get(name, name) in steps):
                values = steps[_ARRAYS.get(name, name)].astype(float).reshape(len(time), -1)
                values = values[:, order] if name in JOINT_SIGNALS else values
                if name == "target":
                    values[steps["damp"] > 0] = np.nan
                rows = np.isfinite(values).any(-1) | (name == "target")
                if name not in _SENT:  # a step without a new reading repeats the last
                    rows = steps[ages] <= np.diff(time, prepend=time[0] - 1) + 0.05
                if rows.any() and not np.isnan(values[rows]).all():
                    log.signals[name] = Signal(time[rows], values[rows])
        modes = steps["mode"].astype(int)
        for row in np.flatnonzero(np.diff(modes, prepend=-1)).tolist():
            log.modes.append((float(time[row]), self.facts.modes[modes[row]]))
        text, fault = self.facts.fault, Fault.from_json(self.facts.cause)
        log.faults.append((float(time[-1]), text))
        if steps.get("caught", [False])[-1]:
            log.shield.append((float(time[-1]), ShieldState(caught=True)))
        log.fault_data.append(fault or fault_texts.upgrade("shield", text)[1])


def find_fault_folder(path: Path) -> FaultFolder | None:
    """From the folder, one of its two files, or the folder around it. None for anything else."""
    folder = path.parent if path.name in (_FACTS, _STEPS) else path
    if not (folder / _FACTS).is_file():
        inner = sorted(file.parent for file in folder.glob(f"[!.]*/{_FACTS}"))
        if not inner or any(folder.glob("*.mcap")) or any(folder.glob("*/*.mcap")):
            return None
        if len(inner) > 1:
            raise InputError(f"{path}: holds {len(inner)} faults; name one, such as {inner[-1]}")
        folder = inner[0]
    try:
        facts = dict(json.loads(read_text(folder / _FACTS, _MAX_FACTS_BYTES)))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{folder / _FACTS}: is damaged") from None
    with schema.in_file(folder / _FACTS):
        schema.check_format(facts, FORMAT)
        return FaultFolder(
            folder, _Facts.parse({k: facts[k] for k in _Facts.model_fields if k in facts})
        )
