"""The policies of RoboMimic_Deploy: each has a folder with `config/NAME.yaml` and `model/`.

The order of the terms and the rate are in each policy's script, and not in its file. The script
is never run: its text is searched for the two things in which the stock ones differ.
"""

import re
from pathlib import Path

from ferris_bridge.core import schema
from ferris_bridge.core.config.files import read_text
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export
from ferris_bridge.importers.files.keys import Keys, one_or_list, text, whole
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, in_order, motor_slots, pick

_RATE_HZ = 50.0
_SCALES = {
    "angular_velocity": "ang_vel_scale",
    "command": "cmd_scale",
    "joint_offset": "dof_pos_scale",
    "joint_velocity": "dof_vel_scale",
}
_WALKING = "angular_velocity gravity command joint_offset joint_velocity last_action"
_BEFORE_HISTORY = "last_action angular_velocity joint_offset joint_velocity"
_AFTER_HISTORY = "gravity motion_progress"
_AXES = {"vx": "lin_vel_x", "vy": "lin_vel_y", "wz": "ang_vel_z"}
_MOST_SCRIPT_BYTES = 1 << 20
_HISTORY_ADVANCES = re.compile(r"(?m)^\s*self\.ang_vel_buf\s*=\s*np\.concatenate")
_HISTORY_IS_READ = re.compile(r"(?m)^\s*mimic_history_obs_buf\s*=")
_ACTION_CLIP = re.compile(
    r"(?m)^\s*self\.action\s*=\s*np\.clip\(self\.action,\s*-(\d+\.?\d*),\s*\1\s*\)"
)


def read(path: Path, export: Export) -> Draft:
    file, motors = export.open(path), motor_slots(export.robot)
    # Torque limits come from the robot file, and the upper body is held still.
    file.harmless("tau_limit cmd_init total_time upper_* joint2motor_idx")
    export.network_name = file.need("onnx_path" if "onnx_path" in file else "policy_path", text)
    key = next(
        filter(file.__contains__, ["dof23_index", "lower_body_motor_idx"]), "joint2motor_idx"
    )
    joints = file.need(key, lambda numbers: pick(motors, numbers))
    if (count := file.need("num_actions", whole)) != len(joints):
        raise file.error("num_actions", f"is {count}, but {key} has {len(joints)} motors")
    listed = joints if key == "joint2motor_idx" else motors
    keys = {"pose": "default_angles", "kp": "kps", "kd": "kds"}
    values = {ours: file.need(theirs, in_order(listed)) for ours, theirs in keys.items()}
    draft: Draft = {
        "joints": joints,
        "rate_hz": _RATE_HZ,
        "default_pose": values["pose"],
        "kp": values["kp"],
        "kd": values["kd"],
        "action": {"scale": file.need("action_scale", in_order(joints))},
    }
    if held := [motor for motor in listed if motor and motor not in joints]:
        draft["held"] = {k: ByJoint({j: by[j] for j in held}) for k, by in values.items()}
    export.motors = motors
    export.keys |= {"joints": (key,), "default_pose": ("default_angles",)}
    export.keys["action.scale"] = ("action_scale",)
    export.assumed |= {"rate_hz", "inputs.*.terms", "inputs.*.history*"}
    export.note(
        f"the order of the terms and {_RATE_HZ:g} Hz are those of RoboMimic_Deploy's scripts"
    )
    script = path.parent.with_name(f"{path.stem}.py")
    code = read_text(script, _MOST_SCRIPT_BYTES) if script.is_file() else ""
    if clip := _ACTION_CLIP.search(code):
        draft["action"]["clip"] = ByJoint(dict.fromkeys(joints, (-float(clip[1]), float(clip[1]))))
    if key != "dof23_index":
        return draft | _walking(file, len(joints), export)
    return draft | _mimic(file, len(joints), _history_is_current(code, script, export), export)


def _history_is_current(code: str, script: Path, export: Export) -> bool:
    """Whether a skill's history begins with the current step, and not with the one before."""
    advances = _HISTORY_ADVANCES.search(code)
    is_read = _HISTORY_IS_READ.search(code)
    if advances and is_read:
        return advances.start() < is_read.start()
    export.note(
        f"no stock {script.name} is here, so the history is taken to begin with the step before; "
        f"for one like Dance.py, --set inputs.{export.only_input()[0]}.history.ages=null"
    )
    return False


def _terms(file: Keys, kinds: str, frames: int = 1) -> list[Draft]:
    scales = {kind: file.get(key, one_or_list(schema.number), 1.0) for kind, key in _SCALES.items()}
    return [{"term": k, "scale": scales.get(k, 1.0), "history": frames} for k in kinds.split()]


def _check_size(file: Keys, size: int) -> None:
    if (stated := file.need("num_obs", whole)) != size:
        raise file.error(
            "num_obs", f"is {stated}, but the stock script makes {size}; {WRITE_A_CONTRACT}"
        )


def _walking(file: Keys, joints: int, export: Export) -> Draft:
    terms = _terms(file, _WALKING)
    if period_s := file.get("period", schema.positive):
        clock = {"period_s": period_s, "zero_below": 0.0}
        terms.append({"term": "gait_clock", "params": clock, "scale": 1.0, "history": 1})
    _check_size(file, 9 + 3 * joints + 2 * bool(period_s))
    ranges = file.section("cmd_range")
    if not ranges.data:
        export.note("there is no cmd_range, so as in its script the command is always zero")
    commands = {ours: ranges.get(key, schema.interval, (0.0, 0.0)) for ours, key in _AXES.items()}
    return {"inputs": {ONLY_INPUT: {"terms": terms}}, "commands": commands}


def _mimic(file: Keys, joints: int, is_current: bool, export: Export) -> Draft:
    """ASAP's observation: its terms by the alphabet, with their history among them."""
    frames = file.need("history_length", whole)
    _check_size(file, (frames + 1) * (7 + 3 * joints))
    length_s = export.tracked.duration_s = file.need("motion_length", schema.positive)
    if frames < 2:
        raise file.error("history_length", f"is {frames}, and the stock scripts have several")
    terms = _terms(file, _BEFORE_HISTORY)
    terms += _terms(file, f"{_BEFORE_HISTORY} {_AFTER_HISTORY}", frames)
    terms += _terms(file, _AFTER_HISTORY)
    for term in terms:
        if term["term"] == "motion_progress":  # theirs ends between two steps, and networks notice
            term["scale"] = round(length_s * _RATE_HZ) / _RATE_HZ / length_s
    ages = None if is_current else list(range(1, frames + 1))
    history = {"layout": "by_term", "order": "newest_first", "fill": "zeros", "ages": ages}
    return {"inputs": {ONLY_INPUT: {"terms": terms, "history": history}}}
