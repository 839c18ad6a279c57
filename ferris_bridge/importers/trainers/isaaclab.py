"""The `env.yaml` that Isaac Lab dumps for a manager-based environment."""

from pathlib import Path

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.drafting import tracking, views
from ferris_bridge.importers.drafting.actions import check_driven, is_velocity_action
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.drafting.terms import (
    FUNCTIONS,
    IMU_FUNCTIONS,
    note_own_code,
    short_name,
)
from ferris_bridge.importers.files.keys import Keys, flag, list_of, names, text
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, by_pattern, named_order, own_names
from ferris_bridge.importers.trainers.manager_env import WITHOUT_WHEELS, ManagerEnv

_VECTOR = list_of(schema.number)


class IsaacEnv(ManagerEnv):
    functions = FUNCTIONS | IMU_FUNCTIONS | views.ISAAC_FUNCTIONS | tracking.OF_TORSO
    functions |= {WITHOUT_WHEELS: "joint_offset"}

    def __init__(self, path: Path, export: Export) -> None:
        super().__init__(path, export)
        self.is_direct = not isinstance(self.file.data.get("observations"), dict)
        if self.is_direct:
            self.file.harmless("*")
        physics = str(self.file.section("sim").data.get("physics"))
        usual = "Newton it is usually depth_first" if "newton" in physics.lower() else ""
        self.order_hint = (
            f"Isaac Lab takes it from the USD; on {usual or 'PhysX it is usually breadth_first'}"
        )

    def robot(self) -> Keys:
        return self.file.section("scene", required=True).section(self.robot_name, required=True)

    def settings(self) -> Draft:
        """The rate, the default pose and the gains."""
        robot = self.robot()
        robot.harmless(  # the model, and where it stands in the scene
            "class_type *prim_path spawn collision_group *debug* soft_joint_pos_limit_factor "
            "body_ordering cloning_contexts disable_shape_checks"
        )
        self._check_motor_names(robot)
        return {
            "rate_hz": self.rate_hz(self.file.section("sim", required=True), "dt"),
            "default_pose": self.start(robot).need("joint_pos", self._pose),
            **self.gains(robot.section("actuators", required=True), "joint_names_expr"),
        }

    def _pose(self, value: object) -> ByJoint:
        for pattern in value if isinstance(value, dict) else ():
            with schema.under(pattern):
                self.hits(pattern, self.joints)
        return ByJoint(by_pattern(self.joints, schema.number, 0.0)(value))

    def _check_motor_names(self, robot: Keys) -> None:
        """unitree_rl_lab numbers the motors by this list, in which "" is an empty place."""
        given, ours = robot.get("joint_sdk_names", names), self.export.robot.motor_slots
        if given and ours and self.export.motors:
            with schema.under(*robot.path, "joint_sdk_names"):
                for name, motor in zip(given, ours, strict=False):
                    if name and own_names(self.export.robot, [name]) != [motor]:
                        raise InputError(f"{given}, but the robot's motor_order is {list(ours)}")

    def read(self) -> Draft:
        note_own_code(self.file, "class_type", self.export)
        action, *_ = self.actions.values()
        self.robot_name = action.get("asset_name", text, "robot")
        if self.robot_name not in self.file.section("scene") and "asset_name" in action:
            raise action.error("asset_name", f"the scene has no {self.robot_name}")
        draft = self.settings()
        self._apply_joint_ordering()
        draft |= self.joined_actions(self._driven, draft["default_pose"])
        draft["inputs"] = self.observation()
        if self.is_first:
            self.export.keys |= {
                "default_pose": (*self.robot().path, "init_state", "joint_pos"),
                "action.scale": (*action.path, "scale"),
            }
        return draft | self.commands() | self.pose_noise()

    def _apply_joint_ordering(self) -> None:
        """Since Isaac Lab 3.0 the robot's config may fix the order."""
        robot, export = self.robot(), self.export
        ordering = robot.get("joint_ordering")
        if isinstance(ordering, list):
            self.native_order = robot.need(
                "joint_ordering", lambda value: own_names(export.robot, names(value))
            )
        elif ordering:
            usual = {"physx": "breadth_first", "mjwarp": "depth_first"}.get(str(ordering))
            self.order_hint = f"joint_ordering is {ordering}, which follows the USD"
            self.order_hint += f" and is usually {usual}" if usual else ""
            if not usual or self.native_order != named_order(usual, export.robot):
                export.note(f"{self.order_hint}; the order used is {', '.join(self.native_order)}")

    def _driven(self, action: Keys) -> list[str]:
        rolls = is_velocity_action(action, "class_type", self.export)
        if action.get("asset_name", text, "robot") != self.robot_name:
            raise action.error("asset_name", f"another action drives {self.robot_name}")
        joints = self._in_order(action)
        with schema.under(*action.path):
            check_driven(self.export.robot, joints, joints * rolls)
        return joints

    def _in_order(self, action: Keys) -> list[str]:
        export, preserve_order = self.export, action.get("preserve_order", flag, False)
        if "preserve_order" in export.answers:
            with schema.under("--set preserve_order"):
                preserve_order = flag(export.answers.pop("preserve_order"))
            export.assumed.add("joints")
            return self.select(action, "joint_names", preserve_order)
        joints = self.select(action, "joint_names", preserve_order)
        old = action.need("class_type").startswith("omni.isaac.")
        if old and preserve_order and len(joints) == len(self.joints):
            export.assumed.add("joints")
            export.note(
                f"{action.dotted('preserve_order')}: the listed order is used, but this run is "
                "from before Isaac Lab 2.0, when an action on every joint could ignore it and take "
                "the simulator's order; if `ferris check` fails, import with --set "
                "preserve_order=false"
            )
        return joints

    def term(self, name: str, term: Keys) -> Draft:
        function = term.need("func", text)
        if short_name(function) not in IMU_FUNCTIONS:
            return super().term(name, term)
        term.part_of, kind = function, IMU_FUNCTIONS[short_name(function)]
        note_own_code(term, "func", self.export)
        asset = term.section("params").section("asset_cfg")
        asset.harmless("*_names *_ids preserve_order")
        self.check_imu(asset.get("name", text, short_name(function)[:3]), kind)
        return {"term": kind, "params": {}}

    def params(self, kind: str, given: Keys) -> Draft:
        scene = self.file.section("scene")
        if kind == "height_scan":
            rate_hz = self.rate_hz(self.file.section("sim"), "dt")
            return views.isaac_scan(scene, given, rate_hz, self.export)
        if kind == "depth_image":
            return views.isaac_image(scene, given, self.export)
        return super().params(kind, given)

    def check_imu(self, name: str, kind: str) -> None:
        """Our terms are in the base's frame."""
        imu = self.file.section("scene").section(name)
        imu.harmless("class_type debug_vis visualizer_cfg history_length cloning_contexts")
        offset = imu.section("offset")
        rotation = offset.get("rot", _VECTOR)
        if rotation is not None:
            # Isaac Lab 3.0 renamed sim.physx to sim.physics, and went from wxyz to xyzw.
            sim, start = self.file.section("sim").data, self.robot().section("init_state").data
            xyzw = "physics" in sim or ("physx" not in sim and start.get("rot") == [0, 0, 0, 1])
            if len(rotation) != 4 or np.abs(rotation[:3] if xyzw else rotation[1:]).max() > 1e-3:
                raise offset.error(
                    "rot",
                    f"{rotation} ({'xyzw' if xyzw else 'wxyz'}) turns the IMU against the base, "
                    "in whose frame the robot reports; add a term that turns it, or train without",
                )
        position, bias = offset.get("pos", _VECTOR, []), imu.get("gravity_bias", _VECTOR)
        if kind == "acceleration":
            if bias is not None and (
                len(bias) != 3 or not np.allclose(bias, [0, 0, 9.81], atol=0.1)
            ):
                raise imu.error("gravity_bias", f"{bias}, but an accelerometer reads 9.81 at rest")
            if any(position):
                self.export.note(f"{offset.dotted('pos')}: the robot's IMU should be at {position}")
        period_s = imu.get("update_period", schema.non_negative, 0.0)
        if period_s * self.rate_hz(self.file.section("sim"), "dt") > 1.001:
            self.export.note(f"{imu.dotted('update_period')}: here the IMU is read at every step")
        link = imu.get("prim_path", text, "").rpartition("/")[2]
        place = f"its prim_path, {link}," if link else "it"
        self.export.note(f"{imu.dotted()}: {place} is taken to be aligned with the robot's base")


def read(path: Path, export: Export) -> Draft:
    env = IsaacEnv(path, export)
    if not env.is_direct:
        return env.read()
    if env.is_first:
        raise InputError(
            "observations: missing, as in the dump of a direct env, whose observation is built in "
            f"code; {WRITE_A_CONTRACT}"
        )
    export.note(f"{path.name} is not compared: a direct env builds its observation in code")
    return {}
