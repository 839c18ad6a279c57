"""Which joints an rl_sar or quadruped_ros2_control policy drives; each release says it anew."""

from dataclasses import dataclass, field
from pathlib import Path

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.files.keys import Keys, list_of, names, one_of, text, whole
from ferris_bridge.importers.joints import answered_order, in_order, own_names, pick


@dataclass
class Layout:
    joints: list[str]
    """In the policy's order."""
    listed: list[str]
    """In the order of the file's arrays."""
    reverses_history: bool = False
    of_ros2_control: bool = False
    settings: Draft = field(default_factory=dict)


def read(file: Keys, base: Keys, path: Path, export: Export) -> Layout:
    for keys in (file, base):
        for key in ("joint_mapping", "state_mapping"):
            if key in keys:
                base.harmless("*_mapping")
                joints = _mapped(keys, key, file, base, export)
                return Layout(joints, joints)
    if not file.path and "dt" not in file:
        return _of_ros2_control(file, path, export)
    if "rows" not in file:
        raise file.error("joint_mapping", "missing; this key is required")
    listed = _names(file, export, answerable=True) or _ask_names(export, "in the arrays' order")
    joints = listed
    if file.need("framework", one_of("isaacgym", "isaacsim")) == "isaacsim":
        rows, columns = file.need("rows", whole), file.need("cols", whole)
        if rows * columns != len(listed):
            raise file.error("rows", f"rows × cols must be the number of joints, {len(listed)}")
        joints = [
            listed[row * columns + column] for column in range(columns) for row in range(rows)
        ]
    return Layout(joints, listed, reverses_history=True)


def _names(keys: Keys, export: Export, answerable: bool = False) -> list[str]:
    """From `joint_names`, or else the controllers, which are named after their joints."""
    if answerable and "joint_names" in export.answers:
        return _ask_names(export, "")
    key = "joint_names" if "joint_names" in keys else "joint_controller_names"
    given = [name.removesuffix("_controller") for name in keys.get(key, names, [])]
    with schema.under(*keys.path, key):
        return own_names(export.robot, given)


def _ask_names(export: Export, meaning: str) -> list[str]:
    export.assumed |= {"joints", "default_pose", "kp", "kd"}
    answer = export.ask("joint_names", meaning)
    with schema.under("--set joint_names"):
        return list(export.robot.joints) if answer is None else answered_order(answer, export.robot)


def _mapped(keys: Keys, key: str, file: Keys, base: Keys, export: Export) -> list[str]:
    """The policy's joint i is the motor with the number mapping[i]."""
    mapping = keys.need(key, list_of(whole))
    if key == "state_mapping":
        back = keys.get("command_mapping", list_of(whole))
        inverse = sorted(range(len(mapping)), key=mapping.__getitem__)
        if back is not None and back != inverse:
            raise keys.error(
                "command_mapping", f"{back} does not undo state_mapping, {mapping}; {inverse} would"
            )
    export.keys["joints"] = (*file.path, key)
    if "joint_names" in export.answers:
        own, motors = [], _ask_names(export, "")
    else:
        own, motors = _names(file, export), _names(base, export)
    if not (own or motors):
        motors = _ask_names(export, "the motors' order, as in base.yaml, which is not here")
    wired = motors or list(export.robot.motor_slots)
    with schema.under(*keys.path, key):
        if not own:
            export.motors = tuple(motors)
            return pick(motors, mapping)
        on_robot = pick(wired, mapping) if wired else None
        # Up to 3.0 a policy's own names are in its order; later ones are in the motors'.
        by_motor = pick(own, mapping)
    if on_robot in (own, by_motor):
        export.motors = tuple(wired)
        return list(on_robot or ())
    joints = own if key == "state_mapping" else by_motor
    export.motors = () if key == "state_mapping" else tuple(own)
    if on_robot and on_robot != joints[: len(on_robot)]:
        export.assumed.add("joints")
        place, ours, theirs = next(
            (i, a, b) for i, (a, b) in enumerate(zip(joints, on_robot, strict=False)) if a != b
        )
        export.note(
            f"the file's names make the policy's joint {place} {ours}, but {key} sends it to the "
            f"motor {theirs}. The names are used; if the numbers are right, the joints are "
            "swapped, and --set joint_names=motors mends it"
        )
    return joints


def _of_ros2_control(file: Keys, path: Path, export: Export) -> Layout:
    """The joints, pose and rate are parameters of the controller, in a file one folder up."""
    found: dict[Path, Draft] = {}
    for other in export.tree.around("ros2_control"):
        if other.name not in export.ignored:
            with schema.in_file(other):
                if settings := _controller(export.open(other), path.parent.name, export):
                    found[other] = settings
    for key in ("joints", "default_pose", "update_rate"):
        given = {other.name: settings.get(key) for other, settings in found.items()}
        if len({str(value) for value in given.values()}) > 1:
            both = ", but ".join(f"{name} gives {value}" for name, value in given.items())
            raise InputError(f"{key}: {both}; leave one out with --set ignore=FILE")
    settings = next(iter(found.values()), {})
    if "update_rate" in settings:
        decimation = file.need("decimation", schema.positive)
        settings["rate_hz"] = round(settings.pop("update_rate") / decimation, 6)
    joints = settings.pop("joints", None) or export.ask_joint_order(
        "This is quadruped_ros2_control's format, which keeps `joints`, `stand_pos` and "
        f"`update_rate` in a robot_control.yaml whose model_folder is {path.parent.name}"
    )
    joints = joints or list(export.robot.joints)
    return Layout(joints, joints, True, True, settings)


def _controller(file: Keys, folder: str, export: Export) -> Draft:
    file.harmless("*")  # other controllers
    if "rl_quadruped_controller" not in file:  # the controller manager only knows its type
        return {}
    given = file.section("rl_quadruped_controller").section("ros__parameters")
    if given.get("model_folder", text, "legged_gym") != folder:
        given.harmless("*")  # they are another policy's
        return {}
    given.harmless(  # lying down, standing up, and the names of ros2_control's interfaces
        "robot_pkg use_rl_thread use_sim_time down_pos stand_kp stand_kd *_interfaces *_name "
        "*_names command_prefix feet_force_threshold"
    )
    joints = given.need("joints", lambda value: own_names(export.robot, names(value)))
    found = {
        "joints": joints,
        "default_pose": given.get("stand_pos", in_order(joints)),
        "update_rate": given.get("update_rate", schema.positive),
    }
    return {key: value for key, value in found.items() if value}
