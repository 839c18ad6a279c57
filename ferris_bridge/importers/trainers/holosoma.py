"""The metadata that holosoma writes into its ONNX files. The terms are in its deployment's code."""

import json
from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.clips.in_network import has_clip
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export
from ferris_bridge.importers.files.keys import Keys, names
from ferris_bridge.importers.joints import ByJoint, by_pattern, in_order, own_names
from ferris_bridge.importers.trainers.presets import stock_settings

_RATE_HZ, _GAIT_PERIOD_S, _CLIP = 50.0, 1.0, (-100.0, 100.0)
_AXES = {"vx": "lin_vel_x", "vy": "lin_vel_y", "wz": "ang_vel_yaw"}


def recognises(export: Export) -> bool:
    return {"dof_names", "kp", "kd"} <= set(export.network.metadata)


def _decoded(key: str, value: str) -> Any:
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        if key in ("dof_names", "kp", "kd", "command_ranges"):
            raise InputError(f"{key}: expected JSON, found {value!r:.40}") from None
        return value


def read(path: Path, export: Export) -> Draft:
    metadata = export.network.metadata
    file = export.open(path, {key: _decoded(key, value) for key, value in sorted(metadata.items())})
    file.harmless("robot_urdf robot_urdf_path wandb_run_path iteration")
    joints = file.need("dof_names", lambda value: own_names(export.robot, names(value)))
    tracks = has_clip(export.network)
    draft: Draft = {"joints": joints, "rate_hz": _RATE_HZ}
    draft |= {key: file.need(key, in_order(joints)) for key in ("kp", "kd")}
    if stock := stock_settings("holosoma", joints):
        draft["default_pose"] = by_pattern(joints, schema.number)(stock["default_pose"])
    draft["action"] = {
        "scale": ByJoint.fromkeys(joints, 1.0 if tracks else 0.25),
        "clip": ByJoint.fromkeys(joints, _CLIP),
    }
    terms = _tracking_terms() if tracks else _walking_terms(export)
    draft["inputs"] = {ONLY_INPUT: {"terms": [{"scale": 1.0, "history": 1} | t for t in terms]}}
    if tracks:
        export.tracked.inside = {
            "outputs": {"orientation": "ref_quat_xyzw", "order": "xyzw"},
            "lag_steps": 1,  # each observation is made of the call before's outputs
        }
    draft |= _commands(file)
    export.assumed |= {"rate_hz", "default_pose", "action.*", "inputs.*"}
    export.note(
        "the metadata has only the joints, gains and command ranges; the rate, the terms, "
        f"{'the pose ' * bool(stock)}and the scales are those of holosoma's stock task"
    )
    return draft


def _commands(file: Keys) -> Draft:
    if "command_ranges" not in file:
        return {}
    ranges = file.section("command_ranges")
    ranges.harmless("heading")  # training turns it into a yaw rate
    return {"commands": {ours: ranges.need(key, schema.interval) for ours, key in _AXES.items()}}


def _walking_terms(export: Export) -> list[Draft]:
    """In the alphabetical order of holosoma's names, which splits the command and the clock."""
    with schema.under("--set period_s"):
        period_s = schema.positive(export.answers.pop("period_s", _GAIT_PERIOD_S))
    clock = {"period_s": period_s, "start_s": 1 / _RATE_HZ, "offsets": [0.0, 0.5]}
    clock |= {"zero_below": 0.0, "standing_phase": 0.5}
    return [
        {"term": "last_action"},
        {"term": "angular_velocity", "scale": 0.25},
        {"term": "command", "elements": [2]},
        {"term": "command", "elements": [0, 1]},
        {"term": "gait_clock", "params": dict(clock), "elements": [2, 3]},
        {"term": "joint_offset"},
        {"term": "joint_velocity", "scale": 0.05},
        {"term": "gravity"},
        {"term": "gait_clock", "params": dict(clock), "elements": [0, 1]},
    ]


def _tracking_terms() -> list[Draft]:
    sensed = "last_action", "angular_velocity", "joint_offset", "joint_velocity"
    return [{"term": term} for term in (*sensed, "motion_joints", "motion_attitude")]
