"""Contracts for trainers that export a network and nothing else."""

from collections.abc import Collection

from ferris_bridge.core import InputError, schema, suggest
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.importers.deployers import falcon, homie
from ferris_bridge.importers.drafting.completion import complete
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.joints import own_names
from ferris_bridge.importers.trainers import beyondmimic

_LEGGED_GYM_SCALES = {
    "linear_velocity": 2.0,
    "angular_velocity": 0.25,
    "gravity": 1.0,
    "command": [2.0, 2.0, 0.25],
    "joint_offset": 1.0,
    "joint_velocity": 0.05,
    "last_action": 1.0,
}
_LEGGED_GYM_CLIP = [-100.0, 100.0]
_LEGGED_GYM_POINTS = 187
_OVERSHOOT_RAD = 1.5
_GO1_IMU_SITE_M = [-0.01592, -0.06659, -0.00617]


def stock_settings(trainer: str, joints: Collection[str]) -> Draft | None:
    """Those of `config/presets` that the trainer has for a robot with these joints."""
    known = {name.removesuffix("_joint") for name in joints}
    for path in sorted((shipped.CONFIG / "presets").glob(f"{trainer}_*.yaml")):
        settings = read_yaml(path)
        if {name.removesuffix("_joint") for name in settings["joints"]} == known:
            return settings
    return None


def _unitree_joints(export: Export, legs: str) -> list[str]:
    joints = [f"{leg}_{part}_joint" for leg in legs.split() for part in ("hip", "thigh", "calf")]
    if "joints" in export.answers:
        return export.ask_joint_order("") or joints
    return own_names(export.robot, joints)


def _legged_gym_base(export: Export, joints: list[str] | None) -> Draft:
    name, size = export.only_input()
    scales = dict(_LEGGED_GYM_SCALES)
    rest = size - 3 * len(joints) if joints else 0
    if rest in (9, 9 + _LEGGED_GYM_POINTS):
        del scales["linear_velocity"]
        export.notes.append(f"the network takes {size} values, so linear velocity is left out")
    terms: list[Draft] = [
        {"term": t, "scale": s, "clip_after_scale": _LEGGED_GYM_CLIP} for t, s in scales.items()
    ]
    if scans := rest - _LEGGED_GYM_POINTS in (9, 12):
        params = {"fastest": "y", "yaw": "twist", "offset_m": 0.5}
        terms.append(
            {
                "term": "height_scan",
                "params": params,
                "clip_before_scale": [-1.0, 1.0],
                "scale": 5.0,
            }
        )
        export.note(f"the last {_LEGGED_GYM_POINTS} inputs are taken for the stock height scan")
        export.note(
            "legged_gym's climbers aim far beyond the joints' ranges to get torque, so the "
            f"contract has `overshoot_rad: {_OVERSHOOT_RAD}`; 0 keeps every target within its range"
        )
    return {
        "joints": joints,
        "commands": {"vx": [-1.0, 1.0], "vy": [-1.0, 1.0], "wz": [-1.0, 1.0]},
        "inputs": {name: {"terms": terms}},
    } | ({"overshoot_rad": _OVERSHOOT_RAD} if scans else {})


def _legged_gym(export: Export) -> Draft:
    joints = export.ask_joint_order("Isaac Gym's is usually depth_first")
    return _legged_gym_base(export, joints) | {
        "rate_hz": export.ask("rate_hz", "1 / (sim.dt × control.decimation); 50 unless changed"),
        "default_pose": export.ask("default_pose", "init_state.default_joint_angles"),
        "kp": export.ask("kp", "control.stiffness"),
        "kd": export.ask("kd", "control.damping"),
        "action": {
            "scale": export.ask("action.scale", "control.action_scale"),
            "clip": _LEGGED_GYM_CLIP,
        },
    }


def _legged_gym_go2(export: Export) -> Draft:
    hips = {".L_hip_joint": 0.1, ".R_hip_joint": -0.1}
    return _legged_gym_base(export, _unitree_joints(export, "FL FR RL RR")) | {
        "robot": "go2",
        "rate_hz": 50.0,
        "default_pose": hips
        | {"F._thigh_joint": 0.8, "R._thigh_joint": 1.0, ".*_calf_joint": -1.5},
        "kp": 20.0,
        "kd": 0.5,
        "action": {"scale": 0.25, "clip": _LEGGED_GYM_CLIP},
    }


def _legged_gym_go1(export: Export) -> Draft:
    export.note(
        "the preset holds the pose, gains and scale that Go1 tasks keep from the stock A1's"
    )
    return _legged_gym_go2(export) | {"robot": export.robot.name}


def _playground(export: Export) -> Draft:
    if stock := stock_settings("playground", export.robot.joints):
        export.note("the preset holds the pose, gains and scale of Playground's joystick task")
        for key in "default_pose", "kp", "kd":
            stock[key] = schema.per_joint(stock[key], stock["joints"]).tolist()
        stock["joints"] = own_names(export.robot, stock["joints"])
        stock["inputs"] = {export.only_input()[0]: {"terms": stock.pop("terms")}}
        return stock
    rest = (
        "angular_velocity",
        "gravity",
        "joint_offset",
        "joint_velocity",
        "last_action",
        "command",
    )
    terms = [{"term": "linear_velocity", "params": {"at_m": _GO1_IMU_SITE_M}}]
    hips = {".L_hip_joint": -0.1, ".R_hip_joint": 0.1}
    export.notes.append("the preset holds the pose, gains and scale of Playground's Go1 joystick")
    return {
        "rate_hz": 50.0,
        "joints": _unitree_joints(export, "FR FL RR RL"),
        "default_pose": hips | {".*_thigh_joint": 0.9, ".*_calf_joint": -1.8},
        "kp": 35.0,
        "kd": 0.5,
        "commands": {"vx": [-1.5, 1.5], "vy": [-0.8, 0.8], "wz": [-1.2, 1.2]},
        "inputs": {export.only_input()[0]: {"terms": [*terms, *({"term": t} for t in rest)]}},
        "action": {"scale": 0.5},
    }


def _homie(export: Export) -> Draft:
    export.note(
        "the preset holds the gains and scales that HOMIE deploys its released network with"
    )
    return complete(homie.read(shipped.CONFIG / "presets/homie.yaml", export), export)


def _falcon(export: Export) -> Draft:
    export.note(
        "the terms, gains and pose are those that FALCON deploys its released network with; "
        "if you changed them in training, import the deployer's YAML file"
    )
    return complete(falcon.read(shipped.CONFIG / "presets/falcon.yaml", export), export)


PRESETS = {
    "playground": _playground,
    "legged_gym": _legged_gym,
    "legged_gym_go2": _legged_gym_go2,
    "legged_gym_go1": _legged_gym_go1,
    "homie": _homie,
    "falcon": _falcon,
    "beyondmimic": lambda export: complete(beyondmimic.read(export), export),
}
_TELLING = {"falcon": falcon.recognises, "beyondmimic": beyondmimic.recognises}
"""The presets whose networks have tensors like no others."""


def check_name(preset: str) -> None:
    if preset not in PRESETS:
        raise InputError(f"--preset: no preset {preset!r}; {suggest(preset, PRESETS)}")


def read(preset: str, export: Export) -> Draft:
    return PRESETS[preset](export)


def for_bare_network(export: Export) -> str:
    """The preset that its tensors tell. Raises if they tell none."""
    for preset, recognises in _TELLING.items():
        if recognises(export):
            return preset
    likely = "; its output is named as playground's are"
    hint = likely if "continuous_actions" in export.network.outputs else ""
    if others := [file.name for file in export.tree.files_of(None)]:
        hint += f". Of no format that is read: {', '.join(others[:6])}"
    raise InputError(
        "nothing here says what this network's inputs are; put the trainer's deploy.yaml, "
        "config.yaml or env.yaml or a contract.yaml beside it, or run `ferris import` with "
        f"--preset {', '.join(PRESETS)}, or with --template to begin a contract{hint}"
    )
