"""The `motion` of a tracking policy's contract, from what its export has."""

from dataclasses import replace
from pathlib import Path

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.policy.contract import ClipFormat
from ferris_bridge.importers import clips
from ferris_bridge.importers.clips import in_network
from ferris_bridge.importers.clips.conventions import Interpreter
from ferris_bridge.importers.clips.torso import torso_origin_m, usual_torso, waist_to
from ferris_bridge.importers.drafting.export import Draft, Export

OF_TORSO = {
    "motion_anchor_ori_b": "motion_attitude",
    "motion_ref_ori_b": "motion_attitude",
    "motion_anchor_pos_b": "motion_position",
    "motion_ref_pos_b": "motion_position",
}
TERMS = {"motion_command": "motion_joints", **OF_TORSO}
"""BeyondMimic's names, which those who deploy its policies keep."""


def name_torso(export: Export, body: str | None) -> None:
    """Takes a file's word for the clip's anchor."""
    known = export.tracked.torso
    if known and body and known != body and "torso" not in export.answers:
        raise InputError(
            f"the anchor is {body}, but another file of the export gives {known}; use the files "
            "of one run, or --set torso=BODY"
        )
    export.tracked.torso = known or body


def motion(terms: set[str], joints: list[str], rate_hz: float | None, export: Export) -> Draft:
    """Empty unless one of the `terms` follows a motion."""
    if not terms & set(TERMS.values()):
        return _timed(export, rate_hz) if "motion_progress" in terms else {}
    torso, waist = _torso(export)
    links: Draft = {"waist": waist}
    if follows_path := "motion_position" in terms:
        links["torso_m"] = torso_origin_m(export.robot, torso)
        export.note(
            "it reads its distance from the clip's path, which the state estimator reckons from "
            "the hand-over on. That drifts, so leave it more room than the clip takes"
        )
    has_own = in_network.has_clip(export.network)
    named = "motion.file" in export.answers or _find(export.tracked.played, export)
    if has_own and not named:
        inside = _inside(export, torso, joints)
        inside["outputs"] |= {"position": "body_pos_w"} if follows_path else {}
        return inside | links
    native = export.native_order or joints
    if native != joints and sorted(native) == sorted(joints) and "motion_joints" in terms:
        raise InputError(
            "the action has the joints in another order than the clip, which is not read"
        )
    index = {"frame_input": in_network.FRAME_INPUT} if has_own else {}
    return {"file": _file(export), **links, **index, **export.tracked.format}


def _timed(export: Export, rate_hz: float | None) -> Draft:
    """For a policy that has learnt its motion by heart, and is told only how far it is."""
    duration_s = export.tracked.duration_s
    if "duration_s" in export.answers or not duration_s:
        duration_s = export.ask("duration_s", "how long the motion lasts")
    with schema.under("--set duration_s"):
        return {"frames": duration_s and rate_hz and round(schema.positive(duration_s) * rate_hz)}


def _torso(export: Export) -> tuple[str, list[Draft]]:
    """The clip's anchor, and the contract's `waist`."""
    given = export.answers.pop("torso", None) or export.tracked.torso
    torso = str(given or usual_torso(export.robot))
    try:
        links = waist_to(export.robot, torso)
    except InputError as error:
        raise InputError(f"{error}; name the clip's anchor body with --set torso=BODY") from None
    joints = [link["joint"] for link in links]
    if export.tracked.waist not in (None, joints):
        raise InputError(
            f"waist_joint_indices: gives {export.tracked.waist}, but the torso is beyond {joints}; "
            "use --set torso"
        )
    if not given:
        export.note(
            f"the clip's attitude is taken as that of {torso}, the body beyond "
            f"{', '.join(joints) or 'no joint'}; --set torso=BODY changes that"
        )
    return torso, links


def _find(named: Path | None, export: Export) -> Path | None:
    """The clip that a file names, there or near the export, in that form or the other."""
    if named is None or (named.is_absolute() and named.is_file()):
        return named
    near = export.tree.with_suffix(clips.SUFFIXES)
    found = [file for file in near if file.name == named.name]
    found = found or [file for file in near if file.stem == named.stem]
    return found[0] if len(found) == 1 else None


def _file(export: Export) -> str:
    played, trained_on = export.tracked.played, export.tracked.trained_on
    near = export.tree.with_suffix(clips.SUFFIXES)
    file = _find(played or trained_on, export)
    if not (file or played) and len(near) == 1:
        file = near[0]
    if file and "motion.file" not in export.answers:
        if (named := played or trained_on) and named.name != file.name:
            export.note(f"{named.name} is not here, so the clip is taken from {file.name}")
        return str(file)
    named = played or trained_on
    which = f"{named.name} is not here" if named else f"{len(near)} are here"
    answer = export.ask("motion.file", f"the clip, a .csv or .npz file; {which}")
    return str(Path(str(answer)).expanduser().absolute())


def _inside(export: Export, torso: str, joints: list[str]) -> Draft:
    frames = export.answers.pop("motion.frames", None)
    frames = frames or in_network.frames_inside(export.network, "joint_pos")
    if export.tracked.format.keys() & {"start_s", "end_s"}:
        export.note("the deployer's clip is not here, so all of the one in the network is played")
    outputs = {"joint_position": "joint_pos", "joint_velocity": "joint_vel"}
    own = export.tracked.inside or {"outputs": _orientation(export, torso, joints, frames)}
    return own | {
        "frames": frames or export.ask("motion.frames", "the length of the clip in the network"),
        "frame_input": in_network.FRAME_INPUT,
        "outputs": outputs | own["outputs"],
    }


def _orientation(export: Export, torso: str, joints: list[str], frames: object) -> Draft:
    """As BeyondMimic and mjlab export it, with every tracked body's quaternion in one output."""
    with schema.under("--set motion.frames"):
        opening = in_network.opening_of(export.network, int(schema.number(frames or 2, 2)))
    bodies, anchor = export.tracked.bodies or [], export.tracked.torso or torso
    body = 0
    if "motion.outputs.body" in export.answers or (not bodies and opening.quaternions.shape[1] > 1):
        body = export.ask("motion.outputs.body", f"which quaternion of body_quat_w is {anchor}'s")
    elif bodies and anchor not in bodies:
        raise InputError(f"body_names: has no {anchor}; name the anchor with --set torso=BODY")
    elif bodies:
        body = bodies.index(anchor)
    order = export.answers.pop("motion.quaternion", None)
    with schema.in_file(f"the clip in {export.network.path.name}"):
        order = export.answers.get("motion.outputs.order", order)
        stated = ClipFormat.parse({"quaternion": order, "joints": export.native_order or joints})
        opening = replace(opening, body_names=bodies)
        reader = Interpreter(opening, export.robot, stated, "motion")
        order = reader.quaternion_order(reader.joints(None)[1])
    for note in reader.notes:
        export.note(f"the clip in {export.network.path.name}: {note}")
    return {"orientation": "body_quat_w", "order": order, "body": body}


def rate_inside(export: Export) -> float | None:
    """Training plays a frame for each step, so the policy's rate is that of its clip."""
    frames = in_network.frames_inside(export.network, "joint_pos")
    return in_network.opening_of(export.network, frames).implied_rate_hz() if frames else None
