"""NVIDIA's LEAPP bundles, whose models go from raw state to joint targets by themselves."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ferris_bridge.core import InputError, schema
from ferris_bridge.core.arrays import Array
from ferris_bridge.core.policy.network import Network
from ferris_bridge.importers.drafting.export import Draft, Export
from ferris_bridge.importers.drafting.terms import command_ranges
from ferris_bridge.importers.files.keys import UNBOUNDED, Keys, names, text
from ferris_bridge.importers.files.tree import WRITE_A_CONTRACT
from ferris_bridge.importers.joints import ByJoint, own_names
from ferris_bridge.importers.leapp.bundle import Bundle
from ferris_bridge.importers.leapp.graph import Port
from ferris_bridge.importers.trainers.isaaclab import IsaacEnv

_KINDS = {
    "state/joint/position": ("joint_position", "joint_pos"),
    "state/joint/velocity": ("joint_velocity", "joint_vel"),
    "state/body/angular_velocity": ("angular_velocity", "(root_(link_|com_)?)?ang_vel_b"),
    "state/body/linear_velocity": ("linear_velocity", "root_(link_|com_)?lin_vel_b"),
    "state/body/linear_acceleration": ("acceleration", "lin_acc_b"),
    "state/body/rotation": ("orientation", "(root_(link_)?)?quat_w"),
    "state/vector3d": ("gravity", "projected_gravity_b"),
    "command/body/velocity": ("command", ".*"),
}
"""Our term for each, and the properties in Isaac Lab for which that holds."""
_OUTPUTS = {"target/joint/position": "actions", "kp": "kp", "kd": "kd"}
_WRITES = (
    r"write:\w+:(set_joint_position_target|write_joint_(stiffness|damping)_to_sim)(_index|_mask)?"
)
_AXES = r"|\w*x,\w*y,\w*(z|yaw|yaw_rate)"


def read(path: Path, export: Export) -> Draft:
    file = export.open(path)
    file.harmless("system?information")
    bundle = Bundle(path, file, export)
    outputs = _outputs(bundle)
    joints = _joints(bundle.outputs[outputs["actions"]], export)
    own = [key.rpartition("/")[2] for key in bundle.inputs]
    unique = len(set(own) | set(outputs)) == len(own) + len(outputs)
    inputs = dict(
        zip(bundle.inputs, own if unique else [f"{n}_{i}" for i, n in enumerate(own)], strict=True)
    )
    terms = {inputs[key]: _term(port, export) for key, port in bundle.inputs.items()}
    export.network = network = Network(bundle.join(inputs, outputs))
    draft = {
        "joints": joints,
        "inputs": {name: {"terms": [term]} for name, term in terms.items()},
        "state": bundle.state,
        "action": {
            "output": "actions",
            "scale": ByJoint.fromkeys(joints, 1.0),
            "offset": ByJoint.fromkeys(joints, 0.0),
        },
    }
    configs = file.section("pipeline").section("configs")
    if "frequency" in configs:
        draft["rate_hz"] = round(configs.need("frequency", schema.positive), 6)
    if not export.companion("isaaclab"):  # it is inside the model; ours is only checked
        export.assumed.add("default_pose")
        draft["default_pose"] = ByJoint(
            zip(export.robot.joints, export.robot.stand_pose.tolist(), strict=True)
        )
    _note_heading(network, terms, export)
    return draft | _gains(network, {k: bundle.outputs[v] for k, v in outputs.items()}, export)


def read_env(path: Path, export: Export) -> Draft:
    """The run's env.yaml adds command ranges. What it says of terms is inside the model."""
    env = IsaacEnv(path, export)
    env.file.harmless("*")
    if env.is_direct:
        pose = zip(export.robot.joints, export.robot.stand_pose.tolist(), strict=True)
        export.assumed.add("default_pose")
        return {"default_pose": ByJoint(pose)}
    for name, kind in export.imus:
        env.check_imu(name, kind)
    return env.settings() | command_ranges(env.file.section("commands"), set())


def _outputs(bundle: Bundle) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, port in bundle.outputs.items():
        port.keys.part_of = f"the output {key}"
        kind, writes = port.keys.get("kind", text), port.keys.get("isaaclab_connection", text, "")
        if kind is None and not writes:
            port.keys.harmless("element_names")  # for the user's own plots
        elif kind not in _OUTPUTS or _OUTPUTS[kind] in found:
            raise port.keys.error(
                "kind", f"{kind}: only one set of joint positions, with kp and kd, is driven"
            )
        elif writes and not re.fullmatch(_WRITES, writes):
            raise port.keys.error("isaaclab_connection", f"{writes} is no joint position or gain")
        else:
            found[_OUTPUTS[kind]] = key
    if "actions" not in found:
        raise InputError(
            "pipeline.outputs: none has the kind target/joint/position; annotate it so, "
            f"or {WRITE_A_CONTRACT}"
        )
    return found


def _elements(port: Port) -> list[str]:
    """The names along the last axis; there is one list for each axis that has any."""
    if [port.size] != port.shape[-1:]:
        raise port.keys.error("shape", f"{port.shape}: only one robot's present values are given")

    def last_axis(value: Any) -> list[str]:
        found = names(
            value[-1]
            if isinstance(value, list) and value and not isinstance(value[-1], str)
            else value
        )
        if len(found) != port.size:
            raise InputError(f"expected {port.size} names, found {len(found)}")
        return found

    return list(port.keys.get("element_names", last_axis, []))


def _joints(port: Port, export: Export) -> list[str]:
    if given := _elements(port):
        with schema.under(*port.keys.path, "element_names"):
            return own_names(export.robot, given)
    if export.native_order is None:
        why = f"{port.keys.need('name')} has no element_names"
        export.native_order = export.ask_joint_order(why) or list(export.robot.joints)
    return export.native_order


def _kind(keys: Keys, export: Export) -> str:
    name, kind = keys.need("name"), keys.get("kind", text)
    if kind not in _KINDS:
        raise keys.error(
            "kind",
            f"the input {name} is {kind or 'of no stated kind'}, which the robot cannot give; "
            f"it gives {', '.join(_KINDS)}",
        )
    term, properties = _KINDS[kind]
    if (source := keys.get("isaaclab_connection", text)) is None:
        if term == "gravity" and "grav" not in name:
            raise keys.error("name", f"{name}: the only vector3d that the robot gives is gravity")
        if term.endswith(("r_velocity", "acceleration", "gravity")):
            if re.search("_w$|world", name):
                raise keys.error("name", f"{name} is in the world's frame, and not in the base's")
            export.note(f"the input {name} is taken to be the base's, in its own frame")
        return term
    wanted = "command:.+" if term == "command" else f"state:([^:]+):{properties}"
    if not (found := re.fullmatch(wanted, source)):
        raise keys.error("isaaclab_connection", f"{source} is not what the robot senses as {kind}")
    if term != "command" and not re.search(":(root_|joint_)|robot:", source):
        export.imus.append((found[1], term))
        export.note(f"{source}: this sensor is taken to be aligned with the robot's base")
    elif term != "command" and found[1] != "robot":
        raise keys.error("isaaclab_connection", f"{found[1]} is not the robot, and is not sensed")
    return term


def _term(port: Port, export: Export) -> Draft:
    port.keys.part_of = f"the input {port.keys.need('name')}"
    kind, params = _kind(port.keys, export), dict[str, Any]()
    if kind.startswith("joint_"):
        params["joints"] = _joints(port, export)
    elif kind == "orientation":
        order = "".join(name[-1:] for name in _elements(port)) or export.ask(
            "quaternion", f"wxyz or xyzw, for {port.keys.need('name')}; Isaac Lab 3.0 has xyzw"
        )
        if order not in ("wxyz", "xyzw", None):
            raise port.keys.error("element_names", f"expected wxyz or xyzw, found {order}")
        params["order"] = order
    elif not re.fullmatch(_AXES, ",".join(axes := _elements(port))):
        raise port.keys.error("element_names", f"expected x, y and z in turn, found {axes}")
    return {"term": kind, "params": params, "scale": 1.0, "history": 1} | dict.fromkeys(
        ("clip_before_scale", "clip_after_scale"), UNBOUNDED
    )


def _probe(network: Network, seed: int) -> dict[str, Array]:
    rng = np.random.default_rng(seed)
    return {n: rng.uniform(0, 0.3, shape).astype(np.float32) for n, shape in network.inputs.items()}


def _gains(network: Network, outputs: dict[str, Port], export: Export) -> Draft:
    first, second = (network.run(_probe(network, seed)) for seed in (0, 1))
    gains: Draft = {}
    for key in (key for key in ("kp", "kd") if key in outputs):
        if not np.array_equal(first[key], second[key]):
            raise outputs[key].keys.error("kind", f"{key} changes from step to step; ours is fixed")
        values = [float(f"{value:.7g}") for value in first[key][0]]
        gains[key] = ByJoint(zip(_joints(outputs[key], export), values, strict=False))
    for joint in [joint for joint, kp in gains.get("kp", {}).items() if not kp]:
        for by_joint in gains.values():  # an actuator network has none
            by_joint.pop(joint, None)
    return gains


def _note_heading(network: Network, terms: Draft, export: Export) -> None:
    """Isaac Lab passes the orientation in order to work out gravity, which has no heading."""
    for name, term in terms.items():
        if term["term"] == "orientation" and (order := term["params"]["order"]):
            probe, targets = _probe(network, 0), []
            for w, z in ((1.0, 0.0), (0.6, 0.8)):
                probe[name] = np.array([[{"w": w, "z": z}.get(part, 0) for part in order]], "f4")
                targets.append(network.run(probe)["actions"])
            if not np.allclose(targets[0], targets[1], atol=1e-3):
                export.note(
                    f"the targets depend on the heading in {name}, which on a robot starts "
                    "anywhere and drifts"
                )
