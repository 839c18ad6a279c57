"""A G1's tracking network that was exported with its clip, but without its metadata."""

from math import prod

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy.contract import ClipFormat
from ferris_bridge.importers.clips import in_network
from ferris_bridge.importers.clips.conventions import Interpreter
from ferris_bridge.importers.drafting import tracking
from ferris_bridge.importers.drafting.export import ONLY_INPUT, Draft, Export
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, by_pattern, named_order
from ferris_bridge.importers.networks.normaliser import input_mean
from ferris_bridge.importers.trained_pose import nearest_pose, stock_poses

_JOINTS = 29
_WIDTHS = {
    "motion_joints": 2 * _JOINTS,
    "motion_position": 3,
    "motion_attitude": 6,
    "linear_velocity": 3,
    "angular_velocity": 3,
    "joint_offset": _JOINTS,
    "joint_velocity": _JOINTS,
    "last_action": _JOINTS,
}
_SENSED = {k: n for k, n in _WIDTHS.items() if k not in ("motion_position", "linear_velocity")}
_LAYOUTS = {sum(widths.values()): widths for widths in (_WIDTHS, _SENSED)}
"""The stock task's terms by their size, with state estimation and without."""


def _stock() -> Draft:
    return read_yaml(shipped.CONFIG / "presets/beyondmimic_g1.yaml")


def recognises(export: Export) -> bool:
    network = export.network
    return (
        in_network.has_clip(network)
        and len(export.robot.joints) == prod(network.outputs["joint_pos"]) == _JOINTS
        and prod(network.inputs.get("obs", ())) in _LAYOUTS
        and prod(network.outputs.get("body_quat_w", ())) == 4 * _stock()["body_count"]
    )


def read(export: Export) -> Draft:
    if not recognises(export):
        raise InputError(
            f"its tensors are not those of the stock task for a G1 with {_JOINTS} joints; "
            f"{WRITE_A_CONTRACT}"
        )
    stock = _stock()
    export.note(
        "it has no metadata, so the terms, the gains and the action's scale are taken from "
        "BeyondMimic's stock task, whose tensors it has; compare them with your training"
    )
    joints = _joints(export)
    values = {
        key: by_pattern(joints, schema.number)(stock[key])
        for key in ("default_pose", "kp", "kd", "scale")
    }
    widths = _LAYOUTS[prod(export.network.inputs["obs"])]
    export.answers.setdefault("motion.outputs.body", stock["torso_place"])
    return {
        "joints": joints,
        "rate_hz": tracking.rate_inside(export),
        "default_pose": _pose(export, values["default_pose"], widths),
        "kp": values["kp"],
        "kd": values["kd"],
        "action": {"scale": values["scale"]},
        "inputs": {
            ONLY_INPUT: {"terms": [{"term": t, "scale": 1.0, "history": 1} for t in widths]}
        },
    }


def _joints(export: Export) -> list[str]:
    """The clip has them in the policy's order, which is Isaac Lab's or MuJoCo's."""
    if "joints" in export.answers:
        return export.ask_joint_order("") or []
    frames = in_network.frames_inside(export.network, "joint_pos")
    opening = in_network.opening_of(export.network, frames or 2)
    reader = Interpreter(opening, export.robot, ClipFormat(), "motion")
    return list(reader.joints(named_order("breadth_first", export.robot))[0])


def _pose(export: Export, stock: ByJoint, widths: dict[str, int]) -> ByJoint | None:
    """The stock one, unless the normaliser remembers another. None if that is no known pose."""
    mean = input_mean(export.network.path, "obs")
    if mean is None or not mean.any():
        return stock
    joints = list(stock)
    parts = dict(zip(widths, np.split(mean, np.cumsum(list(widths.values()))), strict=False))
    known = {"the stock one": np.array(list(stock.values())), "zero": np.zeros(len(joints))}
    found = nearest_pose(
        parts["motion_joints"][:_JOINTS] - parts["joint_offset"], known | stock_poses(joints)
    )
    if found is None:
        export.note("by its normaliser, it was not trained with the stock default pose")
        return None
    export.note(f"by its normaliser, its default pose is {found[0]}")
    return ByJoint(zip(joints, found[1].tolist(), strict=True))
