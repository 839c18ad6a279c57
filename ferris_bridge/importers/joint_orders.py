"""The joint orders that simulators give a robot, for exports that do not record theirs."""

from ferris_bridge.core import schema
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.robot import Robot
from ferris_bridge.importers.export import Export

NAMES = ("breadth_first", "depth_first", "robot", "motors")


def named_order(name: str, robot: Robot) -> list[str]:
    """The first two walk the kinematic tree, taking branches in the order of their names."""
    if name not in NAMES:
        raise InputError(f"no order {name!r}; list the joints, or {suggest(name, NAMES)}")
    if name == "motors" and robot.motor_order is None:
        raise InputError(f"{robot.name} has no motor_order; list the joints")
    if name in ("robot", "motors"):
        return list((name == "motors" and robot.motor_order) or robot.joints)
    from ferris_bridge.sim.legs import joints_above
    from ferris_bridge.sim.model import RobotModel

    robot_model = RobotModel(robot)
    model, paths = robot_model.model, {}
    for joint in robot.joints:
        chain = [
            model.joint(i).name for i in joints_above(robot_model, model.joint(joint).bodyid[0])
        ]
        paths[joint] = chain[: chain.index(joint) + 1]
    return sorted(paths, key=lambda j: (len(paths[j]) * (name == "breadth_first"), paths[j]))


def ask_joint_order(export: Export, why: str) -> list[str] | None:
    answer = export.ask("joints", f"the joint order: names, or one of {', '.join(NAMES)}. {why}")
    if answer is None:
        return None
    with schema.under("--set joints"):
        if not isinstance(answer, list):
            return named_order(str(answer), export.robot)
        export.robot.indices(answer)
    return answer
