"""The mistakes that people make in a contract, their fixes, and the lines that those change."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

import numpy as np

from ferris_bridge.core import Legs, Robot, schema
from ferris_bridge.core.config.yaml_files import inline_yaml, line_of
from ferris_bridge.core.policy import Contract, PolicySource
from ferris_bridge.core.policy.contract import Input, contract_data
from ferris_bridge.importers.clips.embedding import came_from_a_file
from ferris_bridge.importers.joints import usual_orders
from ferris_bridge.importers.settings import set_key
from ferris_bridge.importers.symmetry import is_symmetric

_USUAL_SCALES: dict[str, tuple[Any, ...]] = {
    "linear_velocity": (2.0, 1.0),
    "angular_velocity": (0.25, 0.2, 0.5, 1.0),
    "command": ([2.0, 2.0, 0.25], 1.0),
    "height_scan": (1.0, 5.0, 0.2),
    "joint_velocity": (0.05, 0.1, 0.15, 0.2, 1.0),
}
_OTHER_SCALES = (0.1, 0.25, 0.5, 2.0, 3.0, 5.0)
_ACTION_SCALES = (0.25, 0.5, 0.125, 0.35, 1.0)
_USUAL_TERM_ORDERS = (
    "linear_velocity angular_velocity gravity command joint_offset joint_velocity last_action",
    "linear_velocity angular_velocity gravity joint_offset joint_velocity last_action command",
    "command linear_velocity angular_velocity gravity joint_offset joint_velocity last_action",
    "gravity command joint_offset joint_velocity last_action linear_velocity angular_velocity",
)
_PER_JOINT = ("default_pose", "action.offset", "action.scale", "action.clip", "action.target_clip")


@dataclass(frozen=True)
class Fix:
    """A change of the contract that would undo one known mistake."""

    kind: str
    condition: str
    """Completes "walks if ..."."""
    changes: dict[str, Any]
    """New values for the contract's dotted keys."""
    tunes: bool = False
    """Whether it can also make a correct policy track better, so that this alone proves nothing."""
    rare: bool = False

    @property
    def mild(self) -> bool:
        """Whether a correct policy may well walk with it, unlike with its legs in another order."""
        return self.rare or self.kind in ("scale", "hip_sign", "history_order")

    def apply(self, contract: Contract) -> Contract:
        data = deepcopy(contract_data(contract))
        for key, value in self.changes.items():
            set_key(data, key, deepcopy(value))
        return Contract.parse(data)


def known_fixes(contract: Contract, robot: Robot, legs: Legs | None) -> Iterator[Fix]:
    """Some may change nothing, or not suit the robot."""
    chains = [[robot.joints[i] for i in chain] for chain in legs.chains()] if legs else []
    data = contract_data(contract)
    for name, spec in contract.inputs.items():
        yield from _history(f"inputs.{name}", spec)
        yield from _scales(f"inputs.{name}", spec)
        yield from _term_orders(f"inputs.{name}", data["inputs"][name]["terms"])
    yield from scan_fixes(contract)
    yield from _clip_fixes(contract)
    yield from _gain_orders(contract, robot)
    for scale in _ACTION_SCALES:
        yield Fix("scale", f"the action's scale is {scale:g}", {"action.scale": scale}, tunes=True)
    for scale in (0.25, 0.5):
        hips = {chain[0] for chain in chains}
        halved = [scale / 2 if joint in hips else scale for joint in contract.joints]
        words = f"the action's scale is {scale:g}, and half that at the hips"
        yield Fix("scale", words, {"action.scale": halved}, tunes=True, rare=True)
    yield from _hip_signs(contract, {chain[0] for chain in chains})
    for kind, words, order, rare in _joint_orders(contract.joints, robot, chains, legs):
        if sorted(order) == sorted(contract.joints) and order != contract.joints:
            for changes in _reordered(contract, order):
                yield Fix(kind, words, changes, rare=rare)


def scan_fixes(contract: Contract) -> Iterator[Fix]:
    """The other order of its height scans, the other sign, and both."""
    groups = {
        "inputs": contract.inputs,
        "encoder.inputs": contract.encoder and contract.encoder.inputs,
    }
    order, sign, axis = {}, {}, ""
    for group, inputs in groups.items():
        for name, spec in (inputs or {}).items():
            for index, term in enumerate(spec.terms):
                if term.term == "height_scan":
                    axis = "y" if term.params.get("fastest") == "x" else "x"
                    order[f"{group}.{name}.terms.{index}.params.fastest"] = axis
                    sign[f"{group}.{name}.terms.{index}.scale"] = np.negative(term.scale).tolist()
    if order:
        yield Fix("scan_order", f"{axis} runs fastest in the scan", order)
        yield Fix("scan_sign", "the scan has the other sign", sign)
        words = f"the scan has the other sign, and {axis} runs fastest"
        yield Fix("scan_order_and_sign", words, order | sign, rare=True)


def _clip_fixes(contract: Contract) -> Iterator[Fix]:
    """For a clip that the exporter put into the network. `misread_clips` has those for a file."""
    outputs = contract.motion and contract.motion.outputs
    if outputs and not came_from_a_file(outputs):
        order = "xyzw" if outputs.order == "wxyz" else "wxyz"
        words = f"the clip's quaternions are {order}"
        yield Fix("clip_quaternion", words, {"motion.outputs.order": order})


def _gain_orders(contract: Contract, robot: Robot) -> Iterator[Fix]:
    """If left and right differ, each order in which they would not."""
    gains = {key: values for key in ("kp", "kd") if (values := _listed(contract, key))}
    if "kp" not in gains or is_symmetric(dict(zip(contract.joints, gains["kp"], strict=True))):
        return
    for name, order in usual_orders(robot).items():
        listed = [joint for joint in order if joint in contract.joints]
        if is_symmetric(dict(zip(listed, gains["kp"], strict=True))):
            places = [listed.index(joint) for joint in contract.joints]
            moved = {key: [values[place] for place in places] for key, values in gains.items()}
            yield Fix("gain_order", f"the gains were listed in the order {name}", moved)


def _history(key: str, spec: Input) -> Iterator[Fix]:
    if spec.history is None or spec.history.length == 1:
        return
    order = "newest_first" if spec.history.order == "oldest_first" else "oldest_first"
    layout = "by_term" if spec.history.layout == "by_frame" else "by_frame"
    reverse, other_layout = {f"{key}.history.order": order}, {f"{key}.history.layout": layout}
    when, how = order.replace("_", " "), f"laid out {layout.replace('_', ' ')}"
    yield Fix("history_order", f"history is {when}", reverse)
    yield Fix("history_layout", f"history is {how}", other_layout)
    yield Fix("history_layout", f"history is {how} and {when}", other_layout | reverse)


def _scales(key: str, spec: Input) -> Iterator[Fix]:
    for index, term in enumerate(spec.terms):
        name, path = term.term, f"{key}.terms.{index}.scale"
        now = np.array(term.scale, float)
        if name == "gravity":
            yield Fix("gravity_sign", "gravity has the other sign", {path: (-now).tolist()})
            if now.ndim and len(set(np.sign(now))) > 1:
                yield Fix("gravity_sign", "gravity keeps its sign", {path: abs(now).tolist()})
        usual = _USUAL_SCALES.get(name, (1.0,))
        missing = (now == 1).all() and name not in ("angular_velocity", "joint_velocity")
        for scale in [*usual, *(s for s in _OTHER_SCALES if missing and s not in usual)]:
            tunes = name not in ("angular_velocity", "joint_velocity") or (now != 1).any()
            words = f"the scale of {name} is {scale}"
            yield Fix("scale", words, {path: scale}, bool(tunes), scale not in usual)


def _term_orders(key: str, terms: list[dict[str, Any]]) -> Iterator[Fix]:
    names, places = [term["term"] for term in terms], range(len(terms))

    def fix(order: list[int], rare: bool = False) -> Fix:
        words = f"the term order is {', '.join(names[i] for i in order)}"
        return Fix("term_order", words, {f"{key}.terms": [terms[i] for i in order]}, rare=rare)

    for usual in map(str.split, _USUAL_TERM_ORDERS):
        known = iter(
            sorted((i for i in places if names[i] in usual), key=lambda i: usual.index(names[i]))
        )
        yield fix([next(known) if names[i] in usual else i for i in places])
    for a, b in combinations(places, 2):
        yield fix([{a: b, b: a}.get(i, i) for i in places], rare=True)
    for moved, to in permutations(places, 2):
        others = [i for i in places if i != moved]
        yield fix([*others[:to], moved, *others[to:]], rare=True)


def _value(contract: Contract, key: str) -> Any:
    return getattr(contract.action if "." in key else contract, key.split(".")[-1])


def _listed(contract: Contract, key: str) -> list[Any] | None:
    """A per-joint key as a list in the order of `joints`; None if all joints share its value."""
    value = _value(contract, key)
    if value is None:
        return None
    parse = schema.interval if "clip" in key else schema.number
    values = schema.per_joint(value, contract.joints, parse)
    return None if (values == values[0]).all() else list(values.tolist())


def _hip_signs(contract: Contract, hips: set[str]) -> Iterator[Fix]:
    flipped = {
        key: [-v if j in hips and v else v for j, v in zip(contract.joints, values, strict=True)]
        for key in ("default_pose", "action.offset")
        if (values := _listed(contract, key))
    }
    words = "the hips' default angles have the other sign"
    yield Fix("hip_sign", words, flipped)
    if len(flipped) == 2:
        for key, values in flipped.items():
            yield Fix("hip_sign", f"{words} in {key}", {key: values})


def _joint_orders(
    joints: list[str], robot: Robot, chains: list[list[str]], legs: Legs | None
) -> Iterator[tuple[str, str, list[str], bool]]:
    def named(order: list[str], rare: bool = False) -> tuple[str, str, list[str], bool]:
        order = [joint for joint in order if joint in joints]
        return "joint_order", f"the joint order is {', '.join(order)}", order, rare

    if legs:
        feet = legs.solve(robot.stand_pose[None])[0][0]
        across = np.linalg.norm(feet[:, None] - feet * [1, -1, 1], axis=-1).argmin(-1)
        twin = {
            joint: other
            for chain, leg in zip(chains, across, strict=True)
            for joint, other in zip(chain, chains[leg], strict=False)
        }
        yield "left_right", "left and right are swapped", [twin.get(j, j) for j in joints], False
    yield from map(named, usual_orders(robot).values())
    yield named(sorted(joints), rare=True)
    usual = [sorted(chains), sorted(chains, key=lambda chain: robot.joints.index(chain[0]))]
    arranged = permutations(chains) if len(chains) <= 4 else [*usual, usual[0][::-1]]
    for each in map(list, arranged):
        yield named([joint for chain in each for joint in chain], each not in usual)
        yield named([j for level in zip(*each, strict=False) for j in level], each not in usual)
    if len(joints) <= 16:
        for a, b in combinations(joints, 2):
            yield named([{a: b, b: a}.get(joint, joint) for joint in joints], rare=True)


def _reordered(contract: Contract, order: list[str]) -> Iterator[dict[str, Any]]:
    """A wrong order may have taken with it no per-joint values, the gains alone, or all."""
    keys = ("kp", "kd", *_PER_JOINT)
    listed = {key: values for key in keys if (values := _listed(contract, key))}
    for follow in ((), ("kp", "kd"), keys):
        changes: dict[str, Any] = {"joints": order}
        for key, values in listed.items():
            moved = [values[contract.joints.index(joint)] for joint in order]
            wanted = moved if key in follow else values
            if wanted != (moved if isinstance(_value(contract, key), dict) else values):
                changes[key] = wanted
        yield changes


def describe_changes(fix: Fix, source: PolicySource) -> list[dict[str, Any]]:
    """For each key of the contract: its new `value`, its `file` and `line`, and `text` to show."""
    changes, wanted = [], dict(fix.changes)
    if source.kind == "unitree":  # its gains go by motor, and it repeats the pose as the offset
        if "joints" in wanted:
            wanted = {key: value for key, value in wanted.items() if key not in ("kp", "kd")}
        if "default_pose" in wanted and source.contract.action.offset is None:
            wanted["action.offset"] = wanted["default_pose"]
    for key, value in wanted.items():
        setting = f"{key}: {inline_yaml(value)}"
        if key.endswith(".terms"):
            setting = f"{key}: in the order {', '.join(term['term'] for term in value)}"
        if source.kind == "contract":
            line = line_of(source.origin, key.split("."))
        else:
            own = key.split(".", 2)[-1] if key.startswith("inputs.") else key
            theirs = source.origin_keys.get(own) if len(source.contract.inputs) == 1 else None
            line = line_of(source.origin, theirs) if theirs else None
            if theirs and key == "joints" and set(value) <= set(source.origin_motors):
                setting = f"{theirs[-1]}: {[source.origin_motors.index(joint) for joint in value]}"
            elif theirs:
                setting = f"{'.'.join(theirs)}, so that the contract has {setting}"
            else:
                setting = f"`ferris import` it with --set '{key}={inline_yaml(value)}'"
        where = f"{source.origin} line {line}" if line else str(source.origin)
        location = {"file": str(source.origin), "line": line}
        changes.append({"key": key, "value": value, **location, "text": f"{where}: {setting}"})
    return changes
