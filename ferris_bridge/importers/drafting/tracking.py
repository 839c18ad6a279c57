"""The `motion` of a tracking policy's contract, from what its export has."""

from pathlib import Path

from ferris_bridge.core import InputError, schema
from ferris_bridge.importers.clips import embedding as clips
from ferris_bridge.importers.drafting.export import Draft, Export

TERMS = {
    "motion_command": "motion_joints",
    "motion_anchor_ori_b": "motion_attitude",
    "motion_ref_ori_b": "motion_attitude",
}
"""BeyondMimic's names, which those who deploy its policies keep."""
FRAME_INPUT = "time_step"


def has_clip_inside(export: Export) -> bool:
    network = export.network
    return FRAME_INPUT in network.inputs and {"joint_pos", "joint_vel"} <= set(network.outputs)


def inside(export: Export, orientation: Draft, torso: str | None = None) -> Draft:
    """`orientation` has the keys of `outputs` that tell where the torso's quaternion is."""
    export.indices.append(FRAME_INPUT)
    frames = export.answers.pop("motion.frames", None)
    frames = frames or clips.frames_inside(export.network, "joint_pos")
    return {
        "frames": frames or export.ask("motion.frames", "the length of the clip in the network"),
        "frame_input": FRAME_INPUT,
        "outputs": {"joint_position": "joint_pos", "joint_velocity": "joint_vel", **orientation},
        "waist": waist(export, torso),
    }


def beside(export: Export, name: str | None = None, rate_hz: float | None = None) -> Draft:
    """A clip's file, by `name`, or else the only one near the export."""
    found = [file for file in export.tree.with_suffix(clips.SUFFIXES) if name in (None, file.name)]
    if "motion.file" in export.answers or len(found) != 1:
        which = f"{name} is not here" if name else f"{len(found)} are here"
        answer = export.ask("motion.file", f"the clip, a .csv or .npz file; {which}")
        file = str(Path(str(answer)).expanduser().absolute())
    else:
        file = str(found[0])
    if "motion.rate_hz" in export.answers or not (rate_hz or file.lower().endswith(".npz")):
        rate_hz = export.ask("motion.rate_hz", "the frames a second of the clip's file")
    return {"file": file, "rate_hz": rate_hz, "waist": waist(export)}


def timed(export: Export, rate_hz: float | None) -> Draft:
    """For a policy that has learnt its motion by heart, and is told only how far it is."""
    duration_s = export.ask("duration_s", "how long the motion lasts")
    with schema.under("--set duration_s"):
        return {"frames": duration_s and rate_hz and round(schema.positive(duration_s) * rate_hz)}


def waist(export: Export, torso: str | None = None) -> list[Draft]:
    asked = export.answers.pop("torso", None)
    try:
        links = clips.waist_to(export.robot, asked or torso)
    except InputError as error:
        raise InputError(f"{error}; name the clip's anchor body with --set torso=BODY") from None
    if not (asked or torso):
        joints = ", ".join(link["joint"] for link in links) or "no joint"
        export.note(
            f"the clip's attitude is taken as that of the body beyond {joints}; "
            "--set torso=BODY changes that"
        )
    return links
