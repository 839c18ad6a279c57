"""The nodes of the backend `hardware`."""

import json

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import Robot
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.registry import EXTERNAL, checked_section
from ferris_bridge.nodes.graph import NodeSpec, Options, checked_namespace, simulator_parameters


def hardware_nodes(options: Options, robot: Robot) -> list[NodeSpec]:
    if options.emulate and options.interface:
        raise InputError("interface: an emulator stays on loopback; leave the option out")
    section = checked_section(robot, options.interface, options.emulate)
    if options.world and not options.emulate:
        raise InputError("world: real hardware takes no world file; leave the option out")
    if section["driver"] == EXTERNAL:
        return []
    driver = NodeSpec("hardware", {"robot": str(robot.path), "hardware": json.dumps(section)})
    return [driver, emulator_node(options, robot, section)] if options.emulate else [driver]


def emulator_node(options: Options, robot: Robot, section: Section) -> NodeSpec:
    parameters = simulator_parameters(options, robot)
    return NodeSpec("emulator", {**parameters, "hardware": json.dumps(section)})


def bring_up_options(
    robot: Robot, interface: str | None, emulate: bool, world: str | None, namespace: str
) -> Options:
    """For a command that runs a driver by itself; checked as for the graph."""
    options = Options(
        world=world, namespace=checked_namespace(namespace), emulate=emulate, interface=interface
    )
    if not hardware_nodes(options, robot):
        raise InputError(f"{robot.path}: the driver {EXTERNAL} is not ours to try")
    return options
