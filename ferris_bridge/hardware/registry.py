"""Finds the driver that a robot file names, among ours and those of other packages."""

import importlib.util
from importlib.metadata import EntryPoint, entry_points

from ferris_bridge.core import InputError, Robot, schema, suggest
from ferris_bridge.core.robot import EXTERNAL_DRIVER
from ferris_bridge.hardware.driver import Driver, Section

GROUP = "ferris_bridge.drivers"
_OURS = {
    "go2": "Go2Driver",
    "unitree_hg": "HgDriver",
    "can": "CanDriver",
    "ros2_control": "Ros2ControlDriver",
}


def driver_class(section: Section) -> type[Driver]:
    known = {entry.name: entry for entry in entry_points(group=GROUP)}
    for name, attribute in _OURS.items():
        known[name] = EntryPoint(name, f"{__package__}.{name}.driver:{attribute}", GROUP)
    name = str(section.get("driver"))
    with schema.under("driver"):
        if name == EXTERNAL_DRIVER:
            raise InputError("external stands for a node of your own, which this cannot use")
        if name not in known:
            raise InputError(f"no driver {name!r}; {suggest(name, [*known, EXTERNAL_DRIVER])}")
        try:
            found = known[name].load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"cannot load {known[name].value}: {error}") from None
        if not (isinstance(found, type) and issubclass(found, Driver)):
            raise InputError(f"{known[name].value} does not derive from Driver")
        for module, extra in found.requires.items():
            if importlib.util.find_spec(module) is None:
                raise InputError(f"{name} needs {module}; install the extra `{extra}`")
    return found


def checked_section(
    robot: Robot, interface: str | None = None, emulate: bool = False, listen_only: bool = False
) -> Section:
    """The robot file's `hardware` with the user's options applied.

    Every way to real hardware leads through here, so this refuses implausible safety keys.
    """
    if (problems := robot.implausible()) and not (emulate or listen_only):
        raise InputError(f"{robot.path}: {'; '.join(problems)}; correct it to drive real hardware")
    with schema.in_file(robot.path), schema.under("hardware"):
        if robot.hardware is None:
            raise InputError(
                f"missing, so {robot.name} has no driver; use the backend sim, "
                f"or set `driver` to one of {', '.join([*_OURS, EXTERNAL_DRIVER])}"
            )
        section: Section = robot.hardware | ({"interface": interface} if interface else {})
        if section.get("driver") == EXTERNAL_DRIVER and not emulate:
            return schema.check_keys(section, ["driver"])
        kind = driver_class(section)
        if emulate:
            section = kind.emulated(robot, section)
        kind.check(robot, section)
    return section
