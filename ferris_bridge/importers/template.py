"""A commented contract to fill in, for a network whose export is of no format that is read."""

from math import prod
from pathlib import Path
from textwrap import fill

from ferris_bridge.core import InputError, Robot
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.config.yaml_files import inline_yaml
from ferris_bridge.core.policy.contract import CONTRACT_FILE, FORMAT, NETWORK_FILE
from ferris_bridge.importers import copy_network
from ferris_bridge.importers.clips import SUFFIXES, in_network
from ferris_bridge.importers.clips.recording import MAX_CLIP_BYTES
from ferris_bridge.importers.clips.torso import waist_to
from ferris_bridge.importers.drafting.export import Export
from ferris_bridge.importers.files.tree import ExportFiles
from ferris_bridge.importers.joints import named_order

_TERMS = {
    "motion_joints": "the clip's joint positions and velocities",
    "motion_position": "the way to the clip's torso, from the state estimator",
    "motion_attitude": "the clip's torso, as seen from the robot's",
    "linear_velocity": "the base's, from the state estimator",
    "angular_velocity": "the gyro; often scaled by 0.25 or 0.2",
    "gravity": "(0, 0, -1) when level",
    "command": "vx, vy, wz; legged_gym scales it by [2, 2, 0.25]",
    "joint_offset": "the angles less default_pose",
    "joint_velocity": "often scaled by 0.05",
    "last_action": "the network's previous output",
    "gait_clock": "a sine and a cosine; add params: {period_s: 0.8}",
}
_USUAL = "angular_velocity", "gravity", "command", "joint_offset", "joint_velocity", "last_action"
_TRACKING = "motion_joints", "motion_attitude", "angular_velocity", *_USUAL[3:]


def write_template(path: Path, network: Path | None, robot: Robot, folder: Path) -> None:
    """Writes the export's network into `folder`, with a contract that is refused until filled."""
    export = Export(ExportFiles(path, network), robot, {})
    outputs = export.network.outputs
    actions = [name for name in outputs if name not in export.state.values()] or list(outputs)
    output = "actions" if "actions" in actions else actions[0]
    count = prod(outputs[output])
    if count > len(robot.joints):
        raise InputError(
            f"{export.network.path}: gives {count} values as {output}, but {robot.name} has "
            f"{len(robot.joints)} joints; is it for another robot?"
        )
    has_clip = in_network.has_clip(export.network)
    sizes = {
        name: prod(shape)
        for name, shape in export.network.inputs.items()
        if name not in export.state and not (has_clip and name == in_network.FRAME_INPUT)
    }
    guesses = {name: _guess(size, count) for name, size in sizes.items()}
    lines = [
        "# Fill in each ... from the training code, and then run `ferris check` on this folder.",
        "# docs/policies.md has every key. A value for each joint is one number, a list in the",
        "# order of `joints`, or a map of patterns such as {.*: 0, .*knee.*: 0.5}; the last wins.",
        f"format: {FORMAT}",
        f"robot: {inline_yaml(robot.name)}",
        "rate_hz: ...  # 1 / (time step x decimation); 50 in most tasks",
        f"joints: ...  # the {count} that it drives, in the network's order. Usual lists:",
        *_orders(robot),
        "default_pose: ...  # rad, for each joint",
        "kp: ...  # the stiffness in training, for each joint",
        "kd: ...  # the damping",
        "commands: {vx: [-1, 1], vy: [-0.5, 0.5], wz: [-1, 1]}  # keep within the trained ranges",
        "inputs:",
    ]
    for name, size in sizes.items():
        lines += _input(name, size, count, guesses[name])
    if any("motion_joints" in terms for terms in guesses.values()):
        lines += _motion(export, has_clip, folder)
    if export.state:
        lines.append(
            f"state: {inline_yaml(export.state)}  # each input, and the output that feeds it"
        )
    lines += [
        "action:  # target = default_pose + scale x output",
        f"  output: {inline_yaml(output)}  # of {inline_yaml(list(outputs))}",
        "  scale: ...  # for each joint; often 0.25",
        "  # clip: [-100, 100]  # if training clipped the output",
    ]
    copy_network(export.network.path, folder / NETWORK_FILE)
    write_atomically(folder / CONTRACT_FILE, "\n".join([*lines, ""]).encode())


def _orders(robot: Robot) -> list[str]:
    users = {"breadth_first": "Isaac Lab on PhysX", "depth_first": "Isaac Gym, MuJoCo"}
    users |= {"motors": "the maker's SDK"} if robot.motor_order else {}
    by_list: dict[str, list[str]] = {}
    for name, user in users.items():
        by_list.setdefault(inline_yaml(named_order(name, robot)), []).append(user)
    listed = (f"{', '.join(theirs)}: {joints}" for joints, theirs in by_list.items())
    return [fill(line, 100, initial_indent="#   ", subsequent_indent="#     ") for line in listed]


def _motion(export: Export, has_clip: bool, folder: Path) -> list[str]:
    """The only clip near the export is copied into `folder`."""
    lines = ["motion:  # docs/motion.md has every key"]
    if has_clip:
        frames = in_network.frames_inside(export.network, "joint_pos")
        lines += [
            f"  frames: {frames or '...'}  # the length of the clip in the network",
            f"  frame_input: {in_network.FRAME_INPUT}",
            "  outputs: {joint_position: joint_pos, joint_velocity: joint_vel,",
            "    orientation: body_quat_w, order: wxyz, body: ...}  # the torso's number, from 0",
        ]
    else:
        near = export.tree.with_suffix(SUFFIXES)
        file = "..."
        if len(near) == 1 and near[0].stat().st_size <= MAX_CLIP_BYTES:
            write_atomically(folder / near[0].name, near[0].read_bytes())
            file = inline_yaml(near[0].name)
        lines += [
            f"  file: {file}  # the clip, a .csv or .npz file in this folder",
            "  # rate_hz: 30  # its frames a second, if it does not say",
        ]
    waist = waist_to(export.robot, None)
    lines.append(f"  waist:{'' if waist else ' []'}  # the joints from the base to the torso")
    return lines + [f"  - {inline_yaml(link)}" for link in waist]


def _widths(joints: int) -> dict[str, int]:
    widths = {term: joints if term.startswith(("joint", "last")) else 3 for term in _TERMS}
    return widths | {"gait_clock": 2, "motion_joints": 2 * joints, "motion_attitude": 6}


def _guess(size: int, joints: int) -> tuple[str, ...]:
    """The usual terms for walking or for tracking, with whichever others make up `size`."""
    widths = _widths(joints)
    extras = (), ("linear_velocity",), ("gait_clock",), ("linear_velocity", "gait_clock")
    sets = [_USUAL + more for more in extras]
    sets += [_TRACKING + more for more in ((), ("linear_velocity",), ("gravity",))]
    return next(
        (terms for terms in sets if size % sum(map(widths.__getitem__, terms)) == 0), _USUAL
    )


def _input(name: str, size: int, joints: int, terms: tuple[str, ...]) -> list[str]:
    widths = _widths(joints)
    frame = sum(widths[term] for term in terms)
    fits = (
        f"{size // frame} x the {frame} below"
        if size % frame == 0
        else f"and those below make {frame}"
    )
    lines = [
        f"  {inline_yaml(name)}:  # it takes {size} values, {fits}",
        "    terms:  # a guess: put them in the order in which training joined them",
    ]
    for term, meaning in _TERMS.items():
        mark = "" if term in terms else "# "
        lines.append(f"    {mark}- {{term: {term}, scale: ...}}  # {widths[term]}: {meaning}")
    mark = "" if size > frame and size % frame == 0 else "# "
    history = [
        "history:",
        f"  length: {max(size // frame, 1)}",
        "  layout: ...  # by_term, as in Isaac Lab, or by_frame",
        "  order: ...  # oldest_first or newest_first",
        "  fill: ...  # before the first step: zeros, or copies of it",
    ]
    return lines + [f"    {mark}{line}" for line in history]
