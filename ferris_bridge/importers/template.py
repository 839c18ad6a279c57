"""A commented contract to fill in, for a network whose export is of no format that is read."""

from math import prod
from pathlib import Path
from textwrap import fill

from ferris_bridge.core import Robot
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.config.yaml_files import inline_yaml
from ferris_bridge.core.policy.contract import CONTRACT_FILE, FORMAT, NETWORK_FILE
from ferris_bridge.importers import copy_network
from ferris_bridge.importers.drafting.export import Export
from ferris_bridge.importers.files.tree import ExportFiles
from ferris_bridge.importers.joints import named_order

_TERMS = {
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


def write_template(path: Path, network: Path | None, robot: Robot, folder: Path) -> None:
    """Writes the export's network into `folder`, with a contract that is refused until filled."""
    export = Export(ExportFiles(path, network), robot, {})
    copy_network(export.network.path, folder / NETWORK_FILE)
    outputs = export.network.outputs
    actions = [name for name in outputs if name not in export.state.values()] or list(outputs)
    output = "actions" if "actions" in actions else actions[0]
    count = prod(outputs[output])
    lines = [
        "# Fill in each ... from the training code, and then run `ferris check` on this folder.",
        "# docs/policies.md has every key. A value for each joint is one number, a list in the",
        "# order of `joints`, or a map of patterns such as {.*knee.*: 0.5, .*hip.*: 0}.",
        f"format: {FORMAT}",
        f"robot: {inline_yaml(robot.name)}",
        "rate_hz: ...  # 1 / (time step x decimation); 50 in most tasks",
        f"joints: ...  # the {count} that it drives, in the network's order. The usual orders:",
        *_orders(robot),
        "default_pose: ...  # rad, for each joint",
        "kp: ...  # the stiffness in training, for each joint",
        "kd: ...  # the damping",
        "commands: {vx: [-1, 1], vy: [-0.5, 0.5], wz: [-1, 1]}  # keep within the trained ranges",
        "inputs:",
    ]
    for name, shape in export.network.inputs.items():
        lines += [] if name in export.state else _input(name, prod(shape), count)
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
    write_atomically(folder / CONTRACT_FILE, "\n".join([*lines, ""]).encode())


def _orders(robot: Robot) -> list[str]:
    users = {"breadth_first": "Isaac Lab on PhysX", "depth_first": "Isaac Gym and MuJoCo"}
    users |= {"motors": "the maker's SDK"} if robot.motor_order else {}
    listed = (f"{user}: {inline_yaml(named_order(name, robot))}" for name, user in users.items())
    return [fill(line, 100, initial_indent="#   ", subsequent_indent="#     ") for line in listed]


def _input(name: str, size: int, joints: int) -> list[str]:
    """Proposes the usual terms, and whichever others make up the input's size."""
    widths = {term: joints if term.startswith(("joint", "last")) else 3 for term in _TERMS}
    widths["gait_clock"] = 2
    extras = (), ("linear_velocity",), ("gait_clock",), ("linear_velocity", "gait_clock")
    sets = {sum(widths[term] for term in _USUAL + more): _USUAL + more for more in extras}
    frame = next((width for width in sets if size % width == 0), min(sets))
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
        mark = "" if term in sets[frame] else "# "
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
