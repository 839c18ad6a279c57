"""The `env.yaml` that mjlab dumps into a run's folder."""

from pathlib import Path

from ferris_bridge.core import schema
from ferris_bridge.importers.drafting import tracking, views
from ferris_bridge.importers.drafting.completion import STILL_BELOW
from ferris_bridge.importers.drafting.export import Draft, Export, translate
from ferris_bridge.importers.drafting.metadata import USUAL_NAMES
from ferris_bridge.importers.drafting.terms import (
    FUNCTIONS,
    is_base_sensor,
    note_own_code,
    short_name,
)
from ferris_bridge.importers.files.keys import Keys, flag, text
from ferris_bridge.importers.joints import ByJoint, by_pattern
from ferris_bridge.importers.trainers.manager_env import ManagerEnv

_SENSORS = {
    "builtin_sensor": ["angular_velocity", "linear_velocity", "acceleration"],
    "projected_gravity_from_sensor": ["gravity"],
}


class _MjlabEnv(ManagerEnv):
    functions = FUNCTIONS | views.MJLAB_FUNCTIONS | tracking.OF_TORSO | {"phase": "gait_clock"}
    order_hint = "mjlab takes it from the MJCF; it is usually depth_first"

    def read(self) -> Draft:
        draft: Draft = {
            "rate_hz": self.rate_hz(self.file.section("sim").section("mujoco", True), "timestep")
        }
        action = next(iter(self.actions.values())) if "actions" in self.file else None
        if action:
            self.robot_name = action.get(
                "entity_name", text, action.get("asset_name", text, "robot")
            )
        entities = self.file.section("scene").section("entities")
        entities.harmless("*")
        if action and entities.data and self.robot_name not in entities:
            raise action.error("entity_name", f"the scene has no {self.robot_name}")
        if self.robot_name in entities:
            draft |= self._robot(entities.section(self.robot_name))
        if action:
            draft |= self.joined_actions(self._driven, draft.get("default_pose"))
        else:
            draft["joints"] = self.native_order
        return draft | {"inputs": self.observation()} | self.commands() | self.pose_noise()

    def _robot(self, robot: Keys) -> Draft:
        robot.harmless(  # the model
            "spec_fn sort_actuators lights cameras textures materials meshes geoms collisions "
            "sensors debug_vis"
        )
        articulation = robot.section("articulation")
        articulation.harmless("soft_joint_pos_limit_factor")
        actuators = articulation.section("actuators")
        older = any("joint_names_expr" in a for a in actuators.sections().values())
        draft = self.gains(actuators, "joint_names_expr" if older else "target_names_expr")
        if "init_state" in robot and (pose := self.start(robot).get("joint_pos", self._pose)):
            draft["default_pose"] = pose  # without it, the model's keyframe
            self.note_unmatched(robot.section("init_state"), "joint_pos", self.joints)
        return draft

    def _pose(self, value: object) -> ByJoint:
        """The first pattern that fits the start of a name counts."""
        if isinstance(value, dict):
            value = {f"(?:{pattern}).*": value[pattern] for pattern in reversed(value)}
        return ByJoint(by_pattern(self.joints, schema.number, 0.0)(value))

    def _driven(self, action: Keys) -> list[str]:
        """The dump does not tell velocities from positions. The wheels' actuators do."""
        key = "entity_name" if "entity_name" in action else "asset_name"
        if action.get(key, text, "robot") != self.robot_name:
            raise action.error(key, f"another action drives {self.robot_name}")
        if action.get("transmission_type") not in (None, "joint", ["joint"]):
            raise action.error("transmission_type", "only joints are driven")
        if "use_default_offset" not in action:  # the dump does not name the action's class
            raise action.error("use_default_offset", "missing, so this is no JointPositionAction")
        if action.get("preserve_order", flag):
            self.export.note(
                f"{action.dotted('preserve_order')}: mjlab drives joints in the model's order "
                "regardless, and so that is used"
            )
        return self.select(action, "actuator_names", preserve_order=False)

    def terms_of(self, group: Keys) -> Keys:
        return group.section("terms") if "terms" in group else group

    def term(self, name: str, term: Keys) -> Draft:
        given = term.section("params")
        given.harmless("biased")  # adds the encoder's error, which a real one has anyway
        if "func" not in term:
            with schema.under(*term.path):
                kind = translate(str(name), USUAL_NAMES)
            return {"term": kind, "params": self.params(kind, given)}
        if sensors := _SENSORS.get(short_name(term.need("func", text))):
            term.part_of = term.need("func")
            return {"term": self._sensed(given, sensors), "params": {}}
        if self.functions.get(short_name(term.need("func"))) == "depth_image":
            term.part_of = term.need("func")
            note_own_code(term, "func", self.export)
            params, factor = views.mjlab_image(self.file.section("scene"), given, self.export)
            return {"term": "depth_image", "params": params, "factor": factor}
        return super().term(name, term)

    def _sensed(self, given: Keys, sensors: list[str]) -> str:
        sensor = given.need("sensor_name", text)
        for kind in sensors:
            if is_base_sensor(sensor, kind, self.robot_name):
                if kind == "linear_velocity":
                    self.export.note(
                        f"{sensor} is taken at the base's origin; if its site in the MJCF is "
                        "elsewhere, give the term that place as `at_m`"
                    )
                return kind
        raise given.error("sensor_name", f"{sensor} is not known as a sensor of the base's IMU")

    def params(self, kind: str, given: Keys) -> Draft:
        if kind == "height_scan":
            return views.mjlab_scan(self.file.section("scene"), given)
        params = super().params(kind, given)
        return params | {"zero_below": STILL_BELOW} if kind == "gait_clock" else params


def read(path: Path, export: Export) -> Draft:
    return _MjlabEnv(path, export).read()
