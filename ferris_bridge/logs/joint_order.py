"""Which joint each number means, in a recording that does not name them."""

import re

from ferris_bridge.core import InputError, Robot
from ferris_bridge.importers.joints import ORDERS, named_order
from ferris_bridge.logs.log import joint_key, match_joints

UNUSED = "-"
HINT = f"give --joint-order: {', '.join(ORDERS)}, or the joints' names with commas between"
_NUMBERED = re.compile(r"(?:joint|motor|j|m)?_?(\d{1,3})")


def number_of(joint: str) -> int | None:
    """Of a name like 3, joint_3 or motor3."""
    found = _NUMBERED.fullmatch(joint_key(joint))
    return int(found[1]) if found else None


def parse_order(text: str, robot: Robot | None) -> list[str]:
    """The joint of each number from the first on; `UNUSED` where a number is none."""
    words = re.split(r"[\s,]+", re.sub(r"""[\[\]"']""", " ", text).strip(", "))
    numbered = all(word.isdecimal() or word == UNUSED for word in words)
    if robot is None:
        if numbered or text in ORDERS:
            raise InputError(f"--joint-order: {text} needs --robot")
        if len(named := [word for word in words if word != UNUSED]) > len(set(named)):
            raise InputError("--joint-order: names a joint twice")
        return words
    try:
        if text == "motors" and robot.empty_slots:
            return [joint or UNUSED for joint in robot.motor_slots]
        if text in ORDERS:
            return named_order(text, robot)
        if numbered:
            motors = {str(slot): name for slot, name in enumerate(named_order("motors", robot))}
            words = [motors.get(word, word) for word in words]
        spelt = dict(zip(match_joints(robot.joints, words), robot.joints, strict=True))
    except InputError as error:
        raise InputError(f"--joint-order: {error}") from None
    return [spelt.get(word, UNUSED) for word in words]


def default_order(robot: Robot) -> tuple[list[str], str]:
    """With the words for it."""
    name = "motor_order" if robot.motor_order else "order of joints"
    return list(robot.motor_order or robot.joints), f"{robot.name}'s {name}"
