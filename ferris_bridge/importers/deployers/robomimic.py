"""The policies of RoboMimic_Deploy: each has a folder with `config/NAME.yaml` and `model/`.

The order of the terms and the rate are in each policy's script, and not in its file.
"""

from pathlib import Path

from ferris_bridge.core import schema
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
    return draft | (_mimic if key == "dof23_index" else _walking)(file, len(joints), export)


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


def _mimic(file: Keys, joints: int, export: Export) -> Draft:
    """ASAP's observation: its terms by the alphabet, with their history among them."""
    frames = file.need("history_length", whole)
    _check_size(file, (frames + 1) * (7 + 3 * joints))
    export.tracked.duration_s = file.need("motion_length", schema.positive)
    if frames < 2:
        raise file.error("history_length", f"is {frames}, and the stock scripts have several")
    terms = _terms(file, _BEFORE_HISTORY)
    terms += _terms(file, f"{_BEFORE_HISTORY} {_AFTER_HISTORY}", frames)
    terms += _terms(file, _AFTER_HISTORY)
    ages = list(range(1, frames + 1))
    history = {"layout": "by_term", "order": "newest_first", "fill": "zeros", "ages": ages}
    export.note(
        "the history begins with the step before, as in most of its scripts; for one like "
        f"Dance.py, --set inputs.{export.only_input()[0]}.history.ages=null"
    )
    return {"inputs": {ONLY_INPUT: {"terms": terms, "history": history}}}
