"""The YAML file of FALCON's deployer, for a policy that drives a humanoid's legs and arms."""

from pathlib import Path

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export, translate
from ferris_bridge.importers.files.keys import Keys, names, text, whole
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, in_order, motor_slots, pick
from ferris_bridge.importers.networks.normaliser import weight_names

INPUT = "actor_obs"
_RATE_HZ = 50.0
_ACTION_SCALE = 0.25
_LOWEST_M = 0.5  # it squats deeper, which the shield takes for a collapse
_WAIST_RAD = 0.5
_RELEASED_SHAPES = (1, 575), (1, 29)
_ACTORS = "actors.lower_body.", "actors.upper_body."
_TERMS = {
    "actions": "last_action",
    "base_ang_vel": "angular_velocity",
    "base_lin_vel": "linear_velocity",
    "command_ang_vel": "command",
    "command_lin_vel": "command",
    "command_stand": "is_commanded",
    "command_base_height": "topic",
    "command_waist_dofs": "topic",
    "dof_pos": "joint_offset",
    "dof_vel": "joint_velocity",
    "projected_gravity": "gravity",
    "ref_upper_dof_pos": "constant",
}
_ELEMENTS = {"command_lin_vel": [0, 1], "command_ang_vel": [2]}


def recognises(export: Export) -> bool:
    """Whether a bare network has the released one's tensors, and its two actors."""
    network = export.network
    if (network.inputs.get(INPUT), network.outputs.get("action")) != _RELEASED_SHAPES:
        return False
    weights = weight_names(network.path)
    return all(any(name.startswith(actor) for name in weights) for actor in _ACTORS)


def read(path: Path, export: Export) -> Draft:
    file = export.open(path)
    file.harmless("[A-Z]* dof_names* *_link_name motor_*_list obs_dims *_upper_body_*")
    motors = motor_slots(export.robot)
    joints = pick(motors, file.get("JOINT2MOTOR", default=list(range(len(motors)))))
    if named := file.get("model_path", text):
        export.tree.add_from_above(named)
        export.network_name = named
    if (count := export.network.outputs[export.output()][-1]) != len(joints):
        raise InputError(
            f"its network gives {count} actions for {len(joints)} joints, and only FALCON's "
            f"whole-body policies are read; {WRITE_A_CONTRACT}"
        )
    pose = file.need("DEFAULT_DOF_ANGLES", in_order(joints))
    arms = joints[len(joints) - file.need("NUM_UPPER_BODY_JOINTS", whole) :]
    height_m = file.need("DESIRED_BASE_HEIGHT", schema.positive)
    channels = {
        "height": {"default": [height_m], "range": [min(_LOWEST_M, height_m), height_m]},
        "waist": {"default": [0.0] * 3, "range": [-_WAIST_RAD, _WAIST_RAD]},
    }
    terms = _terms(file, [pose[joint] for joint in arms])
    used = {term["params"].get("name") for term in terms}
    export.motors = motors
    export.keys["default_pose"] = ("DEFAULT_DOF_ANGLES",)
    export.assumed |= {"rate_hz", "action.scale", "inputs.*.history.*"}
    export.note(
        f"{_RATE_HZ:g} Hz and the action's scale of {_ACTION_SCALE} are those of FALCON's script. "
        "The arms keep their default pose, and it steps only while it is commanded"
    )
    history = {"layout": "by_frame", "order": "oldest_first", "fill": "zeros"}
    return {
        "joints": joints,
        "rate_hz": _RATE_HZ,
        "default_pose": pose,
        "kp": file.need("JOINT_KP", in_order(joints)),
        "kd": file.need("JOINT_KD", in_order(joints)),
        "channels": {name: channel for name, channel in channels.items() if name in used},
        "action": {"scale": ByJoint.fromkeys(joints, _ACTION_SCALE)},
        "inputs": {ONLY_INPUT: {"terms": terms, "history": history}},
    }


def _terms(file: Keys, arms_pose: list[float]) -> list[Draft]:
    """The script sorts them by name."""
    listed = file.section("obs_dict", required=True).need(INPUT, names)
    frames = file.section("history_length_dict", required=True).need(INPUT, whole)
    scales = file.section("obs_scales")
    scales.harmless("*")
    params: dict[str, Draft] = {
        "command_base_height": {"name": "height"},
        "command_waist_dofs": {"name": "waist"},
        "ref_upper_dof_pos": {"value": arms_pose},
    }
    with schema.under("obs_dict", INPUT):
        kinds = {name: translate(name, _TERMS) for name in sorted(listed)}
    return [
        {
            "term": kind,
            "params": params.get(name, {}),
            "elements": _ELEMENTS.get(name),
            "scale": scales.get(name, schema.number, 1.0),
            "history": frames,
        }
        for name, kind in kinds.items()
    ]
