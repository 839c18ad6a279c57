"""Moves a clip's limbs out of each other, by the least change of its angles."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ferris_bridge.core import Array, Indices, InputError
from ferris_bridge.core.capsules import nearest_points
from ferris_bridge.importers.clips.mending.findings import Findings
from ferris_bridge.importers.clips.mending.joints import allowed_range
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.poses import Poses
from ferris_bridge.sim.shapes import shapes_of

# As shares of the standing height.
_GAP = 0.012
_HAND_GAP = 0.04  # a hand has fingers that no model shows, and they catch on what they pass
_WATCHED = 0.08
_NOTED = 0.006
_ROUNDS = 8
_SMOOTH_S = 0.05
_LONGEST_STEP_RAD = 0.15
_DAMPING_M2 = 1e-3
_MOSTLY_OVERLAPS = 0.3  # of the frames, after mending


def separated(poses: Poses, findings: Findings, strict: bool = True) -> Poses:
    """If `strict`, it raises `InputError` for limbs that mostly cannot be moved apart."""
    model = poses.model
    shapes = shapes_of(model)
    size_m = model.stand_height
    pairs = shapes.near_pairs(poses[::2].capsules, _WATCHED * size_m)
    if not len(pairs):
        return poses

    def overlaps(poses: Poses) -> tuple[Array, str]:
        depths = -shapes.gaps(poses.capsules, pairs)
        step, pair = np.unravel_index(depths.argmax(), depths.shape)
        names = [model.model.body(body).name for body in shapes.bodies[pairs[pair]]]
        worst = f"{' and '.join(names)} by {100 * depths.max():.0f} cm {findings.when(step)}"
        return np.asarray((depths > _NOTED * size_m).any(-1)), worst

    frames, worst = overlaps(poses)
    findings.add(frames, f"limbs overlap, {worst}", "they are moved apart")
    for _ in range(_ROUNDS):
        change = gaussian_filter1d(_change(poses, pairs), findings.steps(_SMOOTH_S), axis=0)
        angles = np.clip(poses.joint_position + change, *allowed_range(model.robot))
        poses = replace(poses, joint_position=angles)
    frames, worst = overlaps(poses)
    if strict and frames.mean() > _MOSTLY_OVERLAPS:
        raise InputError(
            f"in {frames.mean():.0%} of its frames limbs overlap, and cannot be moved apart: "
            f"{worst}. It may be for another robot, or have its joints in another order"
        )
    return poses


def _wanted_gaps_m(model: RobotModel, pairs: Indices) -> Array:
    """A hand is the last body of a limb that has no foot."""
    others = [*model.model.body_parentid, *(sole.body for sole in model.soles)]
    with_hand = ~np.isin(shapes_of(model).bodies[pairs], others).all(-1)
    return np.where(with_hand, _HAND_GAP, _GAP) * model.stand_height


def _change(poses: Poses, pairs: Indices) -> Array:
    """Of each frame's angles: for each pair that is too near, a step down its gap's gradient."""
    shapes = shapes_of(poses.model)
    capsules = poses.capsules
    lacking = _wanted_gaps_m(poses.model, pairs) - shapes.gaps(capsules, pairs)
    change = np.zeros_like(poses.joint_position)
    for pair, lacks in zip(pairs, lacking.T, strict=True):
        if not (near := lacks > 0).any():
            continue
        points = nearest_points(capsules.take(pair[0]), capsules.take(pair[1]))
        first, second = (
            poses.jacobian(body, point, near)[:, :3]
            for body, point in zip(shapes.bodies[pair], points, strict=True)
        )
        apart = (points[1] - points[0])[near]
        apart /= np.linalg.norm(apart, axis=-1, keepdims=True) + 1e-9
        slope = np.einsum("fi,fij->fj", apart, second - first)
        change[near] += slope * (lacks[near] / (np.sum(slope**2, -1) + _DAMPING_M2))[:, None]
    crowded = np.maximum((lacking > 0).sum(-1, keepdims=True), 1)
    return np.clip(change / np.sqrt(crowded), -_LONGEST_STEP_RAD, _LONGEST_STEP_RAD)
