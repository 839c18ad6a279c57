"""The one description of the graph, from which `ros2 launch` and `ferris run` both start it."""

import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ferris_bridge.core import InputError, Robot, load_robot, schema, suggest
from ferris_bridge.core.config.policies import DEFAULT, format_named, parse_named
from ferris_bridge.core.frames import Frames
from ferris_bridge.core.parameters import PARAMETERS, is_read_by, unknown, with_safety
from ferris_bridge.core.policy.tuning import Scales, scales_refusal
from ferris_bridge.core.robot import EXTERNAL_DRIVER
from ferris_bridge.core.timing.lockstep import NEEDS_REAL_TIME, OPERATOR, SERVER
from ferris_bridge.core.world import find_world, load_world
from ferris_bridge.graph.options import Options, checked_namespace
from ferris_bridge.graph.parameters import Source, for_node, read_parameters, with_parameters
from ferris_bridge.hardware.driver import Section
from ferris_bridge.hardware.registry import checked_section
from ferris_bridge.logs.recorder import location
from ferris_bridge.runtime import discovery, http_endpoint

if TYPE_CHECKING:
    from ferris_bridge.core.policy import Policy

BACKENDS = ("sim", "hardware")
Parameters = dict[str, str | float | bool]


@dataclass(frozen=True)
class NodeSpec:
    name: str
    parameters: Parameters = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    robot: Robot
    nodes: list[NodeSpec]
    namespace: str = ""
    notes: tuple[str, ...] = ()
    """What the user should know about how the policies were read."""
    lockstep: bool = False
    """Whether the simulator waits for the `Observer` too."""
    frames: Frames | None = None


def describe(options: Options, operated: bool = False, sources: Iterable[Source] = ()) -> Graph:
    """Checks every file and option, raising `InputError`, so that nothing starts on bad input.

    If the graph is `operated`, a simulator in lockstep waits for an `Observer` too.
    `sources` are parameters from the launch file that includes ours.
    """
    from ferris_bridge.core.policy import Policy
    from ferris_bridge.importers import open_policies, robot_legs
    from ferris_bridge.importers.backup import external_names
    from ferris_bridge.runtime.channel_messages import ChannelMessages

    if options.backend not in BACKENDS:
        raise InputError(
            f"backend: no such backend {options.backend!r}; {suggest(options.backend, BACKENDS)}"
        )
    namespace, given = checked_namespace(options.namespace), read_parameters(options, sources)
    options = with_parameters(options, given)
    robot = with_safety(load_robot(options.robot), given)
    if refusal := scales_refusal(robot, Scales(*(given.get(key, 1.0) for key in Scales._fields))):
        raise InputError(f"parameter {refusal}")
    frames = Frames.read(lambda name: given.get(name, PARAMETERS[name].default))
    with schema.under("policies"):
        added = {
            name: _absolute(path) for name, path in parse_named([options.policies or ""]).items()
        }
    policies = open_policies(robot, options.policy, added)
    built = {name: Policy(each, robot, tunable=options.adapt) for name, each in policies.items()}
    for source in policies.values():
        with schema.in_file(source.origin):
            for name, channel in source.contract.channels.items():
                ChannelMessages(name, channel)
    common: Parameters = {"robot": str(robot.path)}
    with_policy = {**common, "policy": _absolute(options.policy), "policies": format_named(added)}
    adapting = {**with_policy, "adapt": options.adapt}
    real_hardware = options.backend == "hardware" and not options.emulate
    record = location.choose(options.record, real_hardware)
    nodes = [
        *backend_nodes(options, robot),
        NodeSpec("pd_controller", common),
        NodeSpec("shield", {**adapting, "await_recorder": bool(record)}),
        NodeSpec("policy", adapting),
        NodeSpec("delay_monitor", common),
        NodeSpec("performance_monitor", adapting),
    ]
    forecast, of_safeguards = _forecast_node(robot, given)
    nodes += forecast
    if external := " ".join(external_names(each.contract for each in policies.values())):
        nodes = _with_parameter(nodes, "external_joints", external)
    scene = _scene_of(options, robot)
    discovery.check_discovery(os.environ, real_hardware)
    if options.adapt:
        robot_legs(robot)
        ask = real_hardware and not robot.safety.adapt_unattended
        nodes.append(NodeSpec("adapter", {**with_policy, "ask_operator": ask}))
    recorder, of_recording = _recorder_node(options, record, real_hardware, with_policy)
    nodes += recorder
    if options.ui or options.ui_address:
        address = options.ui_address or ""
        required = options.backend == "hardware"
        with http_endpoint.listen(address) as listener:
            # The node finds it again, so no file carries it.
            http_endpoint.token_for(listener, required)
        served: Parameters = {"address": address, "require_token": required}
        drawn: Parameters = _world_parameters(options) if options.world else {}
        nodes.append(NodeSpec("dashboard", {**with_policy, **served, **drawn}))
    cameras = _asked_cameras(robot, options, scene)
    if options.camera_policy:
        from ferris_bridge.core.policy.camera_policy import CameraPolicy

        steering = CameraPolicy(options.camera_policy, robot)
        cameras.append(steering.contract.image.camera)
        folder = str(steering.folder.absolute())
        nodes.append(NodeSpec("camera_policy", {**common, "camera_policy": folder}))
    if cameras or options.elevation_map or any(each.contract.sees for each in built.values()):
        nodes = _with_sight(nodes, robot, built, options, cameras)
    notes = tuple(
        note if name == DEFAULT else f"{name}: {note}"
        for name, source in policies.items()
        for note in source.notes
    )
    notes += of_safeguards + of_recording
    nodes = [NodeSpec(spec.name, spec.parameters | for_node(given, spec.name)) for spec in nodes]
    for warning in unknown(given):
        logging.getLogger(__name__).warning(f"warning: {warning}")
    lockstep = operated and options.use_sim_time and options.backend == "sim"
    return Graph(robot, _with_time(nodes, options, operated), namespace, notes, lockstep, frames)


def _recorder_node(
    options: Options, record: str | None, real_hardware: bool, with_policy: Parameters
) -> tuple[list[NodeSpec], tuple[str, ...]]:
    """The node, if there is to be a bag, and what the user should know about the room for it."""
    from ferris_bridge.logs.recorder.setup_files import checked_note

    if not record:
        if options.note or options.record_topics:
            option = "note" if options.note else "record_topics"
            raise InputError(f"{option}: needs a bag; give --record auto, or record:=auto")
        return [], ()
    parameters: Parameters = {
        "record": record,
        "record_topics": ",".join(location.further_topics(options.record_topics or "")),
        "note": checked_note(options.note or ""),
        "require_recording": real_hardware,
    }
    notes = location.check_room(location.find_location(record), required=real_hardware)
    return [NodeSpec("recorder", with_policy | parameters)], notes


def _forecast_node(
    robot: Robot, given: Mapping[str, Any]
) -> tuple[list[NodeSpec], tuple[str, ...]]:
    """The node, if it has anything to do, and what the user should know about doing without."""
    from ferris_bridge.forecast.safeguards import open_safeguards
    from ferris_bridge.sim.model import RobotModel

    safeguards = open_safeguards(RobotModel(robot), given.get("delay_compensation", True))
    nodes = [NodeSpec("forecast", {"robot": str(robot.path)})] if safeguards.forecaster else []
    return nodes, safeguards.notes


def _scene_of(options: Options, robot: Robot) -> Path | None:
    if not options.world:
        return None
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.sim.rays import check_extra

    scene = load_world(options.world, RobotModel(robot).parts).scene
    if scene and any(camera.has_images for camera in robot.cameras.values()):
        check_extra()
    return scene


def _asked_cameras(robot: Robot, options: Options, scene: Path | None) -> list[str]:
    """In a scene, the colour cameras run unasked."""
    names = [name.strip() for name in (options.use_cameras or "").split(",") if name.strip()]
    for name in names:
        if name not in robot.cameras:
            others = suggest(name, robot.cameras) if robot.cameras else "the robot file has none"
            raise InputError(f"use_cameras (--camera): no camera {name!r}; {others}")
    return names + [name for name, each in robot.cameras.items() if scene and each.kind == "color"]


def _with_sight(
    nodes: list[NodeSpec],
    robot: Robot,
    policies: Mapping[str, "Policy"],
    options: Options,
    asked: list[str],
) -> list[NodeSpec]:
    """Tells the nodes which cameras run, and adds the elevation map if it is needed."""
    from ferris_bridge.perception.body import RobotBody
    from ferris_bridge.perception.sight import Needs
    from ferris_bridge.sim.model import RobotModel

    needs, model = Needs(robot, policies, options.elevation_map), RobotModel(robot)
    needs.check(RobotBody(robot, model.model, model.base))
    mapping: Parameters = {"robot": str(robot.path), "map_size_m": needs.map_size_m}
    for name in needs.mapped:
        if robot.cameras[name].kind == "go2_height_map" and options.backend == "hardware":
            if (robot.hardware or {}).get("driver") != "go2":
                raise InputError(f"{robot.path}: cameras.{name}.kind: needs the driver go2")
            mapping["hardware"] = nodes[0].parameters["hardware"]
    nodes = _with_parameter(nodes, "cameras", ",".join(dict.fromkeys([*needs.cameras, *asked])))
    return nodes + [NodeSpec("elevation_map", mapping)] * needs.mapping


def _with_parameter(nodes: list[NodeSpec], name: str, value: str) -> list[NodeSpec]:
    """For the nodes that read it."""
    given: Parameters = {name: value}
    return [
        NodeSpec(spec.name, spec.parameters | given) if is_read_by(name, spec.name) else spec
        for spec in nodes
    ]


def _with_time(nodes: list[NodeSpec], options: Options, operated: bool) -> list[NodeSpec]:
    names, speed = [spec.name for spec in nodes], options.real_time_factor
    if speed and not (options.use_sim_time and SERVER in names):
        raise InputError("real_time_factor: needs the simulator in lockstep, with use_sim_time")
    if not speed >= 0:
        raise InputError(f"real_time_factor: expected a number that is 0 or more, found {speed}")
    if not options.use_sim_time:
        return nodes
    if "hardware" in names:
        raise InputError(NEEDS_REAL_TIME)
    timing: Parameters = {"use_sim_time": True}
    if SERVER in names:
        members = [name for name in names if name not in (SERVER, "dashboard")]
        timing["lockstep"] = ",".join(members + [OPERATOR] * operated)
    pace: dict[str, Parameters] = {SERVER: {"real_time_factor": float(speed)}}
    return [NodeSpec(n.name, n.parameters | timing | pace.get(n.name, {})) for n in nodes]


def backend_nodes(options: Options, robot: Robot) -> list[NodeSpec]:
    """The simulator, or the driver with any emulator."""
    if options.backend == "hardware":
        return hardware_nodes(options, robot)
    if options.emulate or options.interface:
        option = "emulate" if options.emulate else "interface"
        raise InputError(f"{option}: needs the backend hardware")
    return [NodeSpec("sim", simulator_parameters(options, robot))]


def simulator_parameters(options: Options, robot: Robot) -> Parameters:
    """Checks the world against the robot."""
    from ferris_bridge.sim.cameras import check_mounts
    from ferris_bridge.sim.model import RobotModel
    from ferris_bridge.sim.simulator import Simulator

    model = RobotModel(robot)
    check_mounts(model)
    Simulator(model, load_world(options.world, model.parts))
    return {"robot": str(robot.path), **_world_parameters(options)}


def _world_parameters(options: Options) -> Parameters:
    world = str(find_world(options.world).absolute()) if options.world else ""
    return {"world": world, "seed": options.seed}


def _absolute(name: str | None) -> str:
    """A path that holds from any folder; a shipped name stays as it is."""
    if not name:
        return ""
    path = Path(name).expanduser()
    return str(path.absolute()) if path.exists() else name


def hardware_nodes(options: Options, robot: Robot, listen_only: bool = False) -> list[NodeSpec]:
    if options.emulate and options.interface:
        raise InputError("interface: an emulator stays on loopback; leave the option out")
    section = checked_section(robot, options.interface, options.emulate, listen_only)
    if options.world and not options.emulate:
        raise InputError("world: real hardware takes no world file; leave the option out")
    if section["driver"] == EXTERNAL_DRIVER:
        return []
    driver = NodeSpec("hardware", {"robot": str(robot.path), "hardware": json.dumps(section)})
    if not options.emulate:
        return [driver]
    emulator = emulator_node(options, robot, section)
    emulator.parameters["attended"] = True
    return [driver, emulator]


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
    if not hardware_nodes(options, robot, listen_only=True):  # opening the link checks the rest
        raise InputError(f"{robot.path}: the driver {EXTERNAL_DRIVER} is not ours to try")
    return options
