"""The default pose that a tracking policy was trained with, as its normaliser remembers it.

The normaliser holds the mean of the clip's angles, and that of the joints' offsets from the default
pose. The joints followed the clip, so the two differ by that pose, within the tracking error.
"""

from dataclasses import replace

import numpy as np

from ferris_bridge.core import Array, InputError, Robot, schema
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.policy import PolicyIO, PolicySource
from ferris_bridge.core.policy.provenance import Provenance
from ferris_bridge.importers.joints import by_pattern
from ferris_bridge.importers.networks.normaliser import input_mean

# As RMS over the joints. Public policies are within 0.07 rad of their own pose.
_OTHER_POSE_RAD = 0.1
_SAME_POSE_RAD = 0.08
_CLEARLY_NEARER = 0.6
_POSE_KEYS = "default_pose", "action.offset"


def remembered_pose(source: PolicySource, robot: Robot) -> Array | None:
    """In the contract's order, if the network tells it and it is not the contract's."""
    contract = source.contract
    if contract.action.offset is not None or contract.action.relative:
        return None
    try:
        io = PolicyIO(contract, robot)
    except InputError:  # whoever runs it is told what is wrong with it
        return None
    for name, observation in io.observations.items():
        terms = {term.term: term for term in contract.inputs[name].terms}
        both = [terms.get(kind) for kind in ("motion_joints", "joint_offset")]
        if not all(t and not (t.params or t.elements) and np.all(t.scale) for t in both):
            continue
        mean = input_mean(source.network, name)
        if mean is None or mean.size != observation.size or not mean.any():
            continue
        newest = [kind if age == 0 else "" for kind, age, _ in observation.labels]
        clip, offset = (mean[np.equal(newest, t.term)] / t.scale for t in both if t)
        if len(offset) == len(io.order):
            pose = clip[: len(offset)] - offset
            return pose if _gap(pose, io.default_pose) > _OTHER_POSE_RAD else None
    return None


def stock_pose_near(source: PolicySource, pose: Array) -> tuple[str, Array] | None:
    """The name and angles of a trainer's pose that is clearly nearer to it than the contract's."""
    joints = source.contract.joints
    own = schema.per_joint(source.contract.default_pose, joints)
    found = nearest_pose(pose, stock_poses(joints))
    return found if found and _gap(pose, found[1]) < _CLEARLY_NEARER * _gap(pose, own) else None


def stock_poses(joints: list[str]) -> dict[str, Array]:
    poses = read_yaml(shipped.CONFIG / "presets/mjlab_g1.yaml")["poses"]
    parse = by_pattern(joints, schema.number, otherwise=0.0)
    return {f"mjlab's {name}": np.array(list(parse(pose).values())) for name, pose in poses.items()}


def nearest_pose(pose: Array, known: dict[str, Array]) -> tuple[str, Array] | None:
    """The one of `known` that a normaliser remembers as `pose`, if any is."""
    name = min(known, key=lambda name: _gap(pose, known[name]))
    return (name, known[name]) if _gap(pose, known[name]) < _SAME_POSE_RAD else None


def with_trained_pose(source: PolicySource, robot: Robot) -> PolicySource:
    """Mends a pose that was copied into a deployer's file from another policy's."""
    contract = source.contract
    stated = source.provenance.upheld(contract).get("default_pose")
    if not (contract.motion and stated) or stated.generated:
        return source
    if (pose := remembered_pose(source, robot)) is None:
        return source
    own = schema.per_joint(contract.default_pose, contract.joints)
    worst = np.abs(pose - own).argmax()
    note = (
        f"{stated.file} gives a default pose of {own[worst]:g} at {contract.joints[worst]}, but by "
        f"its normaliser the network was trained with about {pose[worst]:.1f}"
    )
    if (stock := stock_pose_near(source, pose)) is None:
        return replace(source, notes=(*source.notes, f"{note}; compare it with the trainer's"))
    name, angles = stock
    note += f". All joints fit {name}, which is used; --set default_pose changes that"
    kept = {key: each for key, each in source.provenance.stated.items() if key not in _POSE_KEYS}
    return replace(
        source,
        contract=contract.model_copy(update={"default_pose": angles.tolist()}),
        notes=(*source.notes, note),
        provenance=Provenance(stated=kept),
    )


def _gap(pose: Array, other: Array) -> float:
    return float(np.sqrt(np.mean((pose - other) ** 2)))
