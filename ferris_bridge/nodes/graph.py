"""The one description of the graph, from which `ros2 launch` and `ferris run` both start it."""

from dataclasses import dataclass, field
from pathlib import Path

from ferris_bridge.core import shipped
from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.core.robot import Robot, load_robot
from ferris_bridge.logs import place

BACKENDS = ("sim", "hardware")
Parameters = dict[str, str | int | bool]


@dataclass(frozen=True)
class NodeKind:
    entry: str
    """`module:class` within this package."""
    priority: int = 0
    """Under SCHED_FIFO; 0 is an ordinary process. All stay below the kernel's interrupt threads."""


NODES = {
    "sim": NodeKind("sim:SimNode", 44),
    "hardware": NodeKind("hardware:HardwareNode", 46),
    "emulator": NodeKind("emulator:EmulatorNode", 44),
    "pd_controller": NodeKind("pd_controller:PdControllerNode", 45),
    "shield": NodeKind("shield:ShieldNode", 35),
    "policy": NodeKind("policy:PolicyNode", 30),
    "delay_monitor": NodeKind("delay_monitor:DelayMonitorNode"),
    "performance_monitor": NodeKind("performance_monitor:PerformanceMonitorNode"),
    # Its loop shares locks with its DDS threads, so it must not be starved. Its disk thread may be.
    "recorder": NodeKind("recorder:RecorderNode", 10),
    "adapter": NodeKind("adapter:AdapterNode"),
    "dashboard": NodeKind("dashboard:DashboardNode"),
}


@dataclass(frozen=True)
class Options:
    """What the user chooses, by the names of the launch arguments."""

    robot: str = "ferris"
    backend: str = "sim"
    policy: str | None = None
    world: str | None = None
    seed: int = 0
    namespace: str = ""
    record: str | None = None
    adapt: bool = False
    emulate: bool = False
    interface: str | None = None
    ui: bool = False
    ui_address: str | None = None


@dataclass(frozen=True)
class NodeSpec:
    name: str
    parameters: Parameters = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    robot: Robot
    nodes: list[NodeSpec]
    namespace: str = ""


def sit_down_time_s(robot: Robot) -> float:
    """The longest that a control node puts off leaving after Ctrl-C."""
    safety = robot.safety
    return safety.stop_s + safety.blend_s + safety.sit_s + 2.0


def checked_namespace(namespace: str) -> str:
    """Without slashes at its ends."""
    parts = list(filter(None, namespace.split("/")))
    if not all(part.isascii() and part.isidentifier() for part in parts):
        raise InputError(f"namespace: {namespace!r} may hold only letters, digits, _ and /")
    return "/".join(parts)


def describe(options: Options) -> Graph:
    """Checks every file and option, raising `InputError`, so that nothing starts on bad input."""
    from ferris_bridge.core.policy import Policy
    from ferris_bridge.importers import open_policy, robot_legs

    if options.backend not in BACKENDS:
        raise InputError(
            f"backend: no such backend {options.backend!r}; {suggest(options.backend, BACKENDS)}"
        )
    namespace = checked_namespace(options.namespace)
    robot = load_robot(options.robot)
    Policy(open_policy(options.policy, robot), robot, tunable=options.adapt)
    common: Parameters = {"robot": str(robot.path)}
    with_policy = {**common, "policy": _absolute(options.policy)}
    adapting = {**with_policy, "adapt": options.adapt}
    nodes = [
        *backend_nodes(options, robot),
        NodeSpec("pd_controller", common),
        NodeSpec("shield", adapting),
        NodeSpec("policy", adapting),
        NodeSpec("delay_monitor", common),
        NodeSpec("performance_monitor", adapting),
    ]
    real_hardware = options.backend == "hardware" and not options.emulate
    if options.adapt:
        robot_legs(robot)
        ask = real_hardware and not robot.safety.adapt_unattended
        nodes.append(NodeSpec("adapter", {**with_policy, "ask_operator": ask}))
    if record := place.choose(options.record, real_hardware):
        place.find_place(record)
        nodes.append(NodeSpec("recorder", {**with_policy, "record": record}))
    if options.ui or options.ui_address:
        from ferris_bridge.ui.dashboard.settings import dashboard_parameters

        nodes.append(NodeSpec("dashboard", with_policy | dashboard_parameters(options, robot)))
    return Graph(robot, nodes, namespace)


def backend_nodes(options: Options, robot: Robot) -> list[NodeSpec]:
    """The simulator, or the driver with any emulator."""
    if options.backend == "hardware":
        from ferris_bridge.nodes.hardware_graph import hardware_nodes

        return hardware_nodes(options, robot)
    if options.emulate or options.interface:
        option = "emulate" if options.emulate else "interface"
        raise InputError(f"{option}: needs the backend hardware")
    return [NodeSpec("sim", simulator_parameters(options, robot))]


def simulator_parameters(options: Options, robot: Robot) -> Parameters:
    """Checks the world against the robot."""
    from ferris_bridge.core.world import load_world
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.sim.simulator import Simulator

    model = RobotModel(robot)
    Simulator(model, load_world(options.world, model.parts))
    world = str(shipped.find(options.world, "world").absolute()) if options.world else ""
    return {"robot": str(robot.path), "world": world, "seed": options.seed}


def _absolute(name: str | None) -> str:
    """A path that holds from any folder; a shipped name stays as it is."""
    if not name:
        return ""
    path = Path(name).expanduser()
    return str(path.absolute()) if path.exists() else name
