"""What the `env.yaml` of Isaac Lab and of mjlab have in common: managers made of terms."""

from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.drafting import tracking
from ferris_bridge.importers.drafting.actions import action_terms, joined, refuse_wheel_angles
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export, translate
from ferris_bridge.importers.drafting.terms import (
    command_ranges,
    note_own_code,
    processing,
    short_name,
    stacked,
)
from ferris_bridge.importers.files.keys import (
    UNBOUNDED,
    Keys,
    bounds,
    flag,
    names,
    one_of,
    text,
    whole,
)
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, another_robot, by_number, by_pattern, matching

# What was rewarded, randomised and shown, and how the run was managed.
_TRAINING = (
    "rewards terminations events metrics recorders video_recorders viewer seed log_dir xr "
    "episode_length_s is_finite_horizon auto_reset scale_rewards_by_dt compute_final_obs "
    "*rerender* wait_for_textures ui_window_class_type *teleop* export_io_descriptors"
)
# How the simulator moved the joints; the robot file has the real limits.
_ACTUATOR_PHYSICS = (
    "*effort* *velocity_limit* armature *friction* viscous_damping *delay* transmission_type "
    "joint_parameter_lookup X1 X2 Y1 Y2 Fs Fd Va"
)
WITHOUT_WHEELS = "joint_pos_rel_without_wheel"
"""robot_lab's term, which reads zero for the wheels, as every term here does."""
_PD_ACTUATORS = {"DCMotor"} | {
    f"{kind}Actuator" for kind in ("Implicit", "IdealPD", "DelayedPD", "RemotizedPD", "Unitree")
}


class ManagerEnv:
    """A subclass names its trainer's functions and finds the robot and the action in the file."""

    functions: ClassVar[dict[str, str]]
    order_hint = ""

    def __init__(self, path: Path, export: Export) -> None:
        self.file = file = export.open(path)
        self.export, self.joints = export, list(export.robot.joints)
        self.is_first = path == export.origin
        self.observed: set[str] = set()
        """The commands that terms read."""
        self.robot_name = "robot"
        self._tracks = False
        self._driven_by: dict[str, list[str]] = {}
        file.harmless(_TRAINING)
        file.section("scene").harmless("*")  # terrain, lights, and sensors that no term reads
        file.section("sim").harmless("*")  # physics and rendering

    @cached_property
    def native_order(self) -> list[str]:
        export = self.export
        export.assumed.add("joints")
        if export.native_order and not ("joints" in export.answers and self.is_first):
            return export.native_order
        return export.ask_joint_order(self.order_hint) or self.joints

    def hits(self, pattern: str, joints: list[str]) -> list[str]:
        if found := matching(pattern, joints):
            return found
        raise another_robot(self.export.robot, pattern)

    def note_unmatched(self, keys: Keys, key: str, joints: list[str]) -> None:
        """The trainer would have refused such a pattern, so its robot had other joints."""
        patterns = keys.data.get(key)
        for pattern in patterns if isinstance(patterns, dict | list) else ():
            with schema.under(*keys.path, key):
                if not matching(pattern, joints):
                    self.export.note(f"{keys.dotted(key)}: {pattern} matches no joint here")

    def by_joint(
        self, keys: Keys, key: str, joints: list[str], parse: Any, otherwise: Any = None
    ) -> ByJoint:
        found = keys.get(key, by_pattern(joints, parse, otherwise))
        self.note_unmatched(keys, key, joints)
        return ByJoint(
            dict.fromkeys(joints if otherwise is not None else (), otherwise)
            if found is None
            else found
        )

    def select(self, keys: Keys, key: str, preserve_order: bool) -> list[str]:
        patterns = keys.get(key, names, [".*"])
        with schema.under(*keys.path, key):
            hits = [self.hits(pattern, self.joints) for pattern in patterns]
            if preserve_order and all(len(found) == 1 for found in hits):
                return [found[0] for found in hits]
        chosen = [joint for pattern in patterns for joint in matching(pattern, self.native_order)]
        return chosen if preserve_order else [j for j in self.native_order if j in chosen]

    @cached_property
    def actions(self) -> dict[str, Keys]:
        actions = action_terms(self.file.section("actions", required=True), self.export.robot)
        for action in actions.values():
            action.harmless("debug_vis")
        return actions

    def joined_actions(self, driven: Callable[[Keys], list[str]], pose: ByJoint | None) -> Draft:
        """`driven` gives a term's joints."""
        self._driven_by = {name: driven(action) for name, action in self.actions.items()}
        if pose:  # a velocity's default offset is the default velocity
            pose = ByJoint(pose | dict.fromkeys(self.export.robot.wheels, 0.0))
        return joined(
            [
                (own, self.action(self.actions[name], own, pose))
                for name, own in self._driven_by.items()
            ]
        )

    def action(self, action: Keys, joints: list[str], pose: ByJoint | None) -> Draft:
        found = {"scale": self.by_joint(action, "scale", joints, schema.number, 1.0)}
        found["target_clip"] = self.by_joint(action, "clip", joints, bounds, UNBOUNDED)
        offset = self.by_joint(action, "offset", joints, schema.number, 0.0)
        if not action.get("use_default_offset", flag, True):
            return found | {"offset": offset}
        if any(offset.values()):
            self.export.note(f"{action.dotted('offset')} had no effect, with use_default_offset")
        return found | ({"offset": ByJoint({j: pose[j] for j in joints})} if pose else {})

    def start(self, robot: Keys) -> Keys:
        start = robot.section("init_state", required=True)
        start.harmless("pos rot lin_vel ang_vel")
        if any(self.by_joint(start, "joint_vel", self.joints, schema.number).values()):
            raise start.error("joint_vel", "velocities are measured from 0 here; these are not 0")
        return start

    def gains(self, actuators: Keys, joints_key: str) -> Draft:
        gains = {"kp": ByJoint(), "kd": ByJoint()}
        for actuator in actuators.sections().values():
            actuator.harmless(_ACTUATOR_PHYSICS)
            if "network_file" in actuator or "ActuatorNet" in actuator.get("class_type", str, ""):
                actuator.harmless("*")  # a network ignores the gains in its config
                continue
            note_own_code(actuator, "class_type", self.export)
            if short_name(name := actuator.get("class_type", text, "DCMotor")) not in _PD_ACTUATORS:
                self.export.note(f"{actuator.dotted('class_type')}: {name} is taken for a PD law")
            self.note_unmatched(actuator, joints_key, self.joints)
            own = [j for p in actuator.need(joints_key, names) for j in matching(p, self.joints)]
            kp = self.by_joint(actuator, "stiffness", own, schema.non_negative)
            kd = self.by_joint(actuator, "damping", own, schema.non_negative)
            gains["kp"] |= {joint: value for joint, value in kp.items() if value}
            gains["kd"] |= {joint: value for joint, value in kd.items() if kp.get(joint) != 0}
            for wheel in set(own) & set(self.export.robot.wheels) & set(kd):
                gains["kp"][wheel] = kp.get(wheel, 0.0)  # a velocity actuator has no stiffness
                gains["kd"][wheel] = kd[wheel]
        return gains

    def rate_hz(self, sim: Keys, key: str) -> float:
        sim.harmless("*")
        period_s = sim.need(key, schema.positive) * self.file.need("decimation", schema.positive)
        return round(1.0 / period_s, 6)

    def commands(self) -> Draft:
        """Call it after `observation`."""
        curriculum = self.file.section("curriculum")
        for name in curriculum.data:
            params = str(curriculum.get(name))
            if any(word in params for word in ("velocity_stages", "'commands.", "'actions.")):
                self.export.note(
                    f"curriculum.{name} changed commands or actions as training went on; "
                    "the values that it began with are used"
                )
        commands = self.file.section("commands")
        if not self._tracks:
            return command_ranges(commands, self.observed)
        commands.harmless("*")
        return command_ranges(commands, self.observed) if self.observed else {}

    def pose_noise(self) -> Draft:
        """BeyondMimic's start-up event, which Unitree's mimic tasks have too."""
        events = self.file.get("events")
        for event in (
            Keys(events, ("events",)).sections().values() if isinstance(events, dict) else ()
        ):
            if short_name(event.get("func", str, "")) == "randomize_joint_default_pos":
                params = event.section("params")
                operation = params.get("operation", text)
                if operation in ("add", "scale") and "pos_distribution_params" in params:
                    return {
                        "pose_noise": (operation, *params.need("pos_distribution_params", bounds))
                    }
        return {}

    def _read_clip_command(self, given: Keys) -> bool:
        """Whether the command that a term's parameters name is a clip."""
        commands = self.file.section("commands")
        name = given.get("command_name", text)
        command = commands.data.get(name)
        if not (isinstance(command, dict) and command.keys() & {"motion_file", "anchor_body_name"}):
            return False
        keys, tracked = commands.section(name), self.export.tracked
        keys.harmless("*")  # where in the clip training began, and how it was displayed
        with schema.under(*keys.path, "anchor_body_name"):
            tracking.name_torso(self.export, keys.get("anchor_body_name", text))
        tracked.bodies = tracked.bodies or keys.get("body_names", names)
        if file := keys.get("motion_file", text):
            tracked.trained_on = Path(file)
        return True

    def terms_of(self, group: Keys) -> Keys:
        return group

    def observation(self) -> Draft:
        observations = self.file.section("observations", required=True)
        observations.harmless("*")  # the critic's and the teacher's
        usual = [name for name in ("policy", "actor") if name in observations][:1]
        terms: list[Draft] = []
        by_frame: list[bool] = []
        groups = [observations.section(n, True) for n in self.export.groups or usual or ["policy"]]
        images: Draft = {}
        for group in groups:
            group.part_of = "the observation"
            group.harmless("enable_corruption nan_*")
            if not group.get("concatenate_terms", flag, True):
                raise group.error("concatenate_terms", f"false is not read; {WRITE_A_CONTRACT}")
            shared, flat = group.get("history_length", whole), True
            if shared is not None:
                flat = group.get("flatten_history_dim", flag, True)
            group.harmless("flatten_history_dim")
            by_time = group.get("history_order", one_of("term", "time")) == "time" and bool(shared)
            own = self.terms_of(group).sections()
            if (key := group.path[-1]) != groups[0].path[-1] and self._are_images(own.values()):
                images[key] = self._images(group, own, shared)
                continue
            for name, term in own.items():
                if self.is_first:
                    self.export.keys[f"terms.{len(terms)}.scale"] = (*term.path, "scale")
                    self.export.keys["terms"] = group.path
                terms.append(self._made(name, term))
                own_flat = term.get("flatten_history_dim", flag, True)
                if shared is not None:
                    terms[-1]["history"] = shared or 1
                by_frame.append(by_time or not (own_flat if shared is None else flat))
            last = (-1, 1) if any(by_frame) and not by_time else (-1, 0)
            if group.get("concatenate_dim", schema.number, -1) not in last:
                raise group.error("concatenate_dim", "only the last dimension, -1, is read")
        with schema.under(*groups[0].path):
            if len(groups) - len(images) > 1 and any(by_frame):
                raise InputError(f"several groups of whole frames are not read; {WRITE_A_CONTRACT}")
            return {ONLY_INPUT: stacked(terms, by_frame), **images}

    def _are_images(self, terms: Collection[Keys]) -> bool:
        kinds = {self.functions.get(short_name(str(term.data.get("func")))) for term in terms}
        return kinds == {"depth_image"}

    def _images(self, group: Keys, own: dict[str, Keys], frames: int | None) -> Draft:
        """rsl_rl exports each group of images as an input of the group's name."""
        group.harmless("concatenate_dim")
        if len(own) > 1:
            raise group.error(
                list(own)[1], f"a second image in a group is not read; {WRITE_A_CONTRACT}"
            )
        ((name, term),) = own.items()
        made = self._made(name, term)
        self.export.images.append(group.path[-1])
        return stacked([made if frames is None else made | {"history": frames or 1}], [False])

    def _made(self, name: str, term: Keys) -> Draft:
        """A `factor` is applied by the function itself, before the manager's clip and scale."""
        made: Draft = {"name": name} | self.term(name, term) | processing(term, self.export)
        if (factor := made.pop("factor", None)) is not None:
            made["scale"] = (np.array(made["scale"]) * factor).tolist()
            if made["clip_before_scale"] != UNBOUNDED:
                made["clip_before_scale"] = tuple(end / factor for end in made["clip_before_scale"])
        return made

    def term(self, name: str, term: Keys) -> Draft:
        """The kind and parameters of a term, which are told by its function and not its name."""
        term.part_of = function = term.need("func", text)
        with schema.under(*term.path, "func"):
            kind = translate(short_name(function), self.functions)
        if short_name(function) not in self.functions:
            return {"term": kind, "params": term.get("params", default={})}
        note_own_code(term, "func", self.export)
        if kind in ("command", "motion_attitude", "motion_position"):
            is_clip = self._read_clip_command(term.section("params"))
            if is_clip or kind != "command":
                self._tracks = True
                return {"term": "motion_joints" if kind == "command" else kind, "params": {}}
        given = term.section("params")
        made: Draft = {"term": kind, "params": self.params(kind, given)}
        if short_name(function) == WITHOUT_WHEELS:
            wheels = given.section("wheel_asset_cfg")
            wheels.harmless("name *_names *_ids preserve_order")
            zeroed = self.select(wheels, "joint_names", preserve_order=True)
            if set(zeroed) != set(self.export.robot.wheels):
                raise wheels.error("joint_names", f"{zeroed} are not the robot file's `wheels`")
        elif kind in ("joint_offset", "joint_position"):
            with schema.under(*term.path):
                refuse_wheel_angles(self.export.robot, made["params"]["joints"])
        if kind == "last_action" and len(self._driven_by) > 1:
            made |= self._of_one_action(given)
        return made

    def _of_one_action(self, given: Keys) -> Draft:
        if (name := given.get("action_name", one_of(*self._driven_by))) is None:
            return {}
        every = [joint for own in self._driven_by.values() for joint in own]
        return {"elements": [every.index(joint) for joint in self._driven_by[name]]}

    def params(self, kind: str, given: Keys) -> Draft:
        if kind in ("command", "gait_clock") and "command_name" in given:
            self.observed.add(given.need("command_name", text))
        if kind == "gait_clock":
            return {"period_s": given.need("period", schema.positive), "zero_below": 0.0}
        if kind == "last_action":
            given.harmless("action_name")
        if kind in ("command", "last_action"):
            return {}
        asset = given.section("asset_cfg")
        asset.harmless("*_names *_ids preserve_order")  # the stock functions select only joints
        if (name := asset.get("name", text, self.robot_name)) != self.robot_name:
            raise asset.error("name", f"{name} is not the robot, and cannot be sensed")
        return {"joints": self._seen(asset)} if kind.startswith("joint_") else {}

    def _seen(self, asset: Keys) -> list[str]:
        named = self.select(asset, "joint_names", asset.get("preserve_order", flag, False))
        if asset.get("joint_ids") in (None, [None] * 3):
            return named
        numbered = asset.need("joint_ids", lambda ids: by_number(self.native_order, ids))
        if "joint_names" in asset and named != numbered and not self.export.waits_for("joints"):
            raise asset.error(
                "joint_ids", f"in this joint order they are {numbered}, but joint_names has {named}"
            )
        return list(numbered)
