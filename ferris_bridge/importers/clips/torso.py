"""The torso, whose attitude a tracking policy follows, and the joints that lead to it."""

from typing import Any

import numpy as np

from ferris_bridge.core import InputError, Robot, suggest
from ferris_bridge.importers.joints import model_of


def usual_torso(robot: Robot) -> str:
    """The last body that both arms hang from."""
    from ferris_bridge.sim.model import joints_above, read_legs

    robot_model = model_of(robot)
    model, legs = robot_model.model, np.concatenate(read_legs(robot_model).chains())
    upper = [name for index, name in enumerate(robot.joints) if index not in legs]
    chains = [joints_above(robot_model, model.joint(name).bodyid[0]) for name in upper]
    ends = [c for c in chains if not any(len(o) > len(c) and o[: len(c)] == c for o in chains)]
    chain = [joint for joint in (ends or [[]])[0] if all(joint in end for end in ends)]
    return str(model.body(model.jnt_bodyid[chain[-1]]).name) if chain else robot_model.base


def waist_to(robot: Robot, body: str | None) -> list[dict[str, Any]]:
    """A contract's `motion.waist`. None stands for the usual torso."""
    from ferris_bridge.sim.model import joints_above

    robot_model, body = model_of(robot), body or usual_torso(robot)
    model, data = robot_model.model, robot_model.posed(0 * robot.stand_pose)
    if body not in robot_model.bodies:
        raise InputError(f"{robot.name} has no body {body}; {suggest(body, robot_model.bodies)}")
    if abs(data.body(body).xquat[0]) < 1.0 - 1e-6:
        raise InputError(f"{body} is turned against the base with every joint at zero")
    return [
        {"joint": model.joint(joint).name, "axis": (data.xaxis[joint].round(6) + 0.0).tolist()}
        for joint in joints_above(robot_model, model.body(body).id)
    ]


def torso_origin_m(robot: Robot, body: str) -> list[float]:
    """A contract's `motion.torso_m`."""
    robot_model = model_of(robot)
    data = robot_model.posed(0 * robot.stand_pose)
    offset = data.body(body).xpos - data.body(robot_model.base).xpos
    return list((offset.round(4) + 0.0).tolist())
