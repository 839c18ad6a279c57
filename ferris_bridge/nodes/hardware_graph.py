"""The nodes of the backend `hardware`."""

from ferris_bridge.core import schema
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.robot import Robot
from ferris_bridge.nodes.graph import NodeSpec, Options

DRIVERS = ("external",)


def hardware_nodes(options: Options, robot: Robot) -> list[NodeSpec]:
    """The driver `external` is a node of the user's own that offers the backend's topics."""
    with schema.in_file(robot.path):
        if robot.hardware is None:
            raise InputError(
                f"hardware: missing, so {robot.name} has no driver; use the backend sim, "
                "or set {driver: external} and start a driver node of your own"
            )
        with schema.under("hardware"):
            driver = schema.check_keys(robot.hardware, ["driver"]).get("driver")
        if driver not in DRIVERS:
            raise InputError(f"hardware.driver: no driver {driver!r}; {suggest(driver, DRIVERS)}")
    if options.emulate:
        raise InputError(f"emulate: the driver {driver} has no emulator; use the backend sim")
    if options.world:
        raise InputError("world: real hardware takes no world file; leave the option out")
    return []
