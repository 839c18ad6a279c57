"""The `config.yaml` of rl_sar and of quadruped_ros2_control, which grew out of it.

| Written for | Told by | Joint order | History |
| rl_sar 3 and later | `joint_mapping` | motors' numbers | as listed |
| rl_sar 2.3 to 2.5 | `state_mapping` | the same, and the controllers' names | as listed |
| rl_sar up to 2.2 | `rows`, no mapping | the controllers' names | the list reversed |
| quadruped_ros2_control | no top key | the controller's own file | the list reversed |
"""

from pathlib import Path
from typing import Any

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.deployers import rl_sar_joints
from ferris_bridge.importers.drafting import tracking
from ferris_bridge.importers.drafting.actions import check_driven
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export, translate
from ferris_bridge.importers.files.keys import (
    NO_BOUND,
    UNBOUNDED,
    Keys,
    flag,
    list_of,
    names,
    one_of,
    one_or_list,
    text,
    whole,
)
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, in_order, pick

_TERMS = {
    "lin_vel": "linear_velocity",
    "ang_vel": "angular_velocity",
    "ang_vel_body": "angular_velocity",
    "ang_vel_world": "angular_velocity",  # it names what the simulator sends, not what is fed
    "gravity_vec": "gravity",
    "commands": "command",
    "dof_pos": "joint_offset",
    "dof_vel": "joint_velocity",
    "actions": "last_action",
    "RoboMimic_Deploy/phase": "motion_progress",
    "g1_mimic_phase": "motion_progress",  # its former name
} | {f"whole_body_tracking/{name}": term for name, term in tracking.TERMS.items()}
_SCALES = {
    "linear_velocity": "lin_vel_scale",
    "angular_velocity": "ang_vel_scale",
    "command": "commands_scale",
    "joint_offset": "dof_pos_scale",
    "joint_velocity": "dof_vel_scale",
}
_BEFORE_2_1 = ["ang_vel", "gravity_vec", "commands", "dof_pos", "dof_vel", "actions"]
_SAME_RAD = 1e-3
# Standing up and torque limits come from the robot file, and sizes from the network.
# `framework` tells the runtime the order of a quaternion's parts, which never reach the network.
_HARMLESS = (
    "fixed_kp fixed_kd torque_limits num_observations num_of_dofs action_scale_wheel framework "
    f"rows cols joint_names joint_controller_names {' '.join(_SCALES.values())}"
)


def _body(path: Path, export: Export) -> Keys:
    file = export.open(path)
    if any(key in file for key in ("model_name", "rl_kp", "num_of_dofs", "fixed_kp")):
        return file
    if len(file.data) != 1 or not file.sections():
        raise InputError(
            f"{path}: expected one top key, such as go2/robot_lab, with all below it; found "
            f"{', '.join(map(str, file.data))}. Keep one, or {WRITE_A_CONTRACT}"
        )
    return file.section(next(iter(file.data)))


def read(path: Path, export: Export) -> Draft:
    file = _body(path, export)
    base, depth = Keys({}), max(file.dotted().count("/"), 1)  # the top key is its folder
    if bases := export.tree.around("rl_sar_base", depth) or export.tree.files_of("rl_sar_base"):
        base = _body(bases[0], export)
    for keys in (file, base):
        keys.harmless(_HARMLESS)
    base.harmless(" ".join(map(str, file.data)))  # config.yaml is laid over it

    def holder(key: str) -> Keys:
        return base if key not in file.data and key in base else file

    _check_robot(file, export)
    export.network_name = file.need("model_name", text)
    layout = rl_sar_joints.read(file, base, path, export)
    wheels = holder("wheel_indices").get("wheel_indices", lambda ids: pick(layout.joints, ids), [])
    with schema.under("wheel_indices"):
        check_driven(export.robot, layout.joints, wheels)
    draft = {"joints": layout.joints, **layout.settings}
    if "dt" in holder("dt"):
        period_s = holder("dt").need("dt", schema.positive)
        decimation = holder("decimation").need("decimation", schema.positive)
        draft["rate_hz"] = round(1.0 / (period_s * decimation), 6)
    holder("decimation").harmless("decimation")  # without `dt`, the rate is asked for

    def per_joint(key: str, default: float | None = None) -> ByJoint:
        parse = in_order(layout.listed)
        if default is not None and holder(key).get(key) in (None, []):
            return ByJoint(parse(default))
        return ByJoint(holder(key).need(key, parse))

    def limits(name: str) -> ByJoint:
        low, high = per_joint(f"{name}_lower", -NO_BOUND), per_joint(f"{name}_upper", NO_BOUND)
        with schema.under(*file.path, f"{name}_lower", f"{name}_upper"):
            return ByJoint({j: schema.interval([low[j], high[j]]) for j in layout.joints})

    if "default_dof_pos" in holder("default_dof_pos") or not layout.of_ros2_control:
        pose = per_joint("default_dof_pos")
        _check_same_pose(pose, draft.get("default_pose", pose), export)
        draft["default_pose"] = pose
    draft |= {"kp": per_joint("rl_kp"), "kd": per_joint("rl_kd")}
    scale = per_joint("action_scale")
    if not isinstance(holder("action_scale").get("action_scale"), list) and wheels:  # up to 2.3
        scale |= dict.fromkeys(wheels, file.need("action_scale_wheel", schema.number))
    draft["action"] = {
        "scale": _reduce_hips(file, scale, layout.joints, export),
        "clip": limits("clip_actions"),
        "target_clip": limits("joint_pos_limit"),
    }
    draft["inputs"] = {ONLY_INPUT: _observation(file, layout, export)}
    kinds = {term["term"] for term in draft["inputs"][ONLY_INPUT]["terms"]}
    if kinds & set(tracking.TERMS.values()):
        _read_motion(file, draft.get("rate_hz"), export)
    export.keys |= {
        "default_pose": (*file.path, "default_dof_pos"),
        "action.scale": (*file.path, "action_scale"),
        "terms": (*file.path, "observations"),
        "history.order": (*file.path, "observations_history"),
        "history.layout": (*file.path, "observations_history_priority"),
    }
    return draft


def _read_motion(file: Keys, rate_hz: float | None, export: Export) -> None:
    if "motion.rate_hz" not in export.answers:
        export.note(
            "as in rl_sar, the clip plays one frame for each step of the policy; "
            "--set motion.rate_hz gives the rate that it was recorded at"
        )
    tracked = export.tracked
    tracked.played = Path(Path(file.need("motion_file", text)).name)
    tracked.format = {"rate_hz": rate_hz}
    tracked.waist = file.get("waist_joint_indices", lambda ids: pick(export.motors, ids))


def _check_same_pose(own: ByJoint, controllers: ByJoint, export: Export) -> None:
    """quadruped_ros2_control now runs a policy on `stand_pos`, whatever its own file says."""
    differing = [joint for joint in own if abs(own[joint] - controllers[joint]) > _SAME_RAD]
    if differing and not export.settled("default_pose"):
        joint = differing[0]
        raise InputError(
            f"default_dof_pos gives {joint} {own[joint]:g}, but the controller's stand_pos gives "
            f"{controllers[joint]:g}; give the pose that it was trained with by --set default_pose"
        )


def _check_robot(file: Keys, export: Export) -> None:
    """The top key is ROBOT/POLICY, or up to 2.2 ROBOT_FRAMEWORK."""
    top, ours = file.dotted(), export.robot.name
    made_for = top.split("/")[0].removesuffix("_isaacgym").removesuffix("_isaacsim")
    export.names_robot = made_for != top
    if export.names_robot and made_for != ours and "robot" not in export.answers:
        raise InputError(
            f"{top}: this policy was made for {made_for}, not {ours}; use --robot "
            f"{made_for}, or if they are the same, `ferris import --set robot={ours}`"
        )


def _reduce_hips(file: Keys, scale: ByJoint, joints: list[str], export: Export) -> ByJoint:
    factor = file.get("hip_scale_reduction", schema.number, 1.0)
    hips = file.get("hip_scale_reduction_indices", lambda ids: pick(joints, ids), [])
    if factor != 1.0 and "hip_scale_reduction_indices" not in file:
        raise file.error("hip_scale_reduction_indices", "missing; hip_scale_reduction needs it")
    if factor != 1.0:
        export.note(
            f"hip_scale_reduction scales the targets of {', '.join(hips) or 'no joint'}; the "
            "policy sees its last action unreduced, as in training and rl_sar since 2.3"
        )
    return ByJoint({j: value * (factor if j in hips else 1.0) for j, value in scale.items()})


def _observation(file: Keys, layout: rl_sar_joints.Layout, export: Export) -> Draft:
    if "observations" not in file and "rows" in file:
        export.assumed.add("inputs.*.terms")
        export.note(f"observations is missing, so those of rl_sar 2.0 are taken: {_BEFORE_2_1}")
    given = _BEFORE_2_1 if "inputs.*.terms" in export.assumed else file.need("observations", names)
    if not given:
        raise file.error("observations", "expected at least one term")
    limit, ages = file.need("clip_obs", schema.positive), _ages(file, layout)
    terms = []
    for index, name in enumerate(given):
        with schema.under(*file.path, "observations"):
            kind = translate(name, _TERMS)
        term: Draft = {"term": kind, "scale": 1.0, "history": len(ages) or 1}
        if key := _SCALES.get(kind):
            export.keys[f"terms.{index}.scale"] = (*file.path, key)
            if key not in file:
                export.assumed.add(f"inputs.*.{kind}.scale")
            term["scale"] = file.get(key, one_or_list(schema.number))
            if term["scale"] is None:
                term["scale"] = export.ask(key, f"for {name}")
        terms.append(term | {"clip_before_scale": UNBOUNDED, "clip_after_scale": (-limit, limit)})
    if layout.of_ros2_control and "commands" in given:
        _compare_command_scales(file, export)
    key = "observations_history_priority"
    priority = file.get(key, one_of("time", "term"))
    if not ages:
        return {"terms": terms}
    if priority is None:
        export.assumed.add("inputs.*.history.layout")
        priority = export.answers.pop(key, None)
    if priority is None:
        priority = "time"
        export.note(f"{key} is missing, so it is time: the only layout before that key came")
    history: dict[str, Any] = {
        "layout": {"time": "by_frame", "term": "by_term"}.get(priority, priority),
        "order": "newest_first" if ages == sorted(ages) else "oldest_first",
        "fill": "zeros",
        "ages": None if sorted(ages) == list(range(len(ages))) else ages,
    }
    return {"terms": terms, "history": history}


def _ages(file: Keys, layout: rl_sar_joints.Layout) -> list[int]:
    """Of the frames, in the order in which the network gets them."""
    fixed = list(range(6)) if file.get("use_history", flag) else []  # rl_sar 2.0
    ages = file.get("observations_history", list_of(whole), fixed)
    if ages not in (sorted(ages), sorted(ages, reverse=True)):
        raise file.error("observations_history", "the ages must rise or fall throughout")
    return list(ages[::-1] if layout.reverses_history else ages)


def _compare_command_scales(file: Keys, export: Export) -> None:
    theirs = [file.data.get(f"{name}_vel_scale") for name in ("lin", "lin", "ang")]
    if None not in theirs and "commands_scale" in file and theirs != file.data["commands_scale"]:
        export.assumed.add("inputs.*.command.scale")
        export.note(
            f"commands_scale, {file.data['commands_scale']}, is used; quadruped_ros2_control "
            f"itself takes {theirs} from lin_vel_scale and ang_vel_scale"
        )
