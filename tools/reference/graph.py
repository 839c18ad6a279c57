"""The pages of the ROS graph: topics, services, parameters and launch arguments."""

from collections.abc import Iterator

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from ferris_bridge.core.config.policies import SWITCH
from ferris_bridge.core.parameters import PARAMETERS
from ferris_bridge.nodes import emulator, sim
from ferris_bridge.ros import cameras, clock, topics
from ferris_bridge.ros.services import SERVICES
from reference.markdown import ROOT, constant, docstrings, literal, prose, table

_HEADER = "Topic", "Type", "QoS", "Content"
_INTERNAL = "Internal: "


def topics_and_services() -> Iterator[str]:
    yield prose(
        "The QoS is that of our own publishers. A camera's topics follow from "
        "[its keys](robot.md#cameras), and a channel's from [the contract](policy.md#channels). "
        "See docs/interface.md#topics."
    )
    rows = sorted(
        (f"`{topic.name}`", topic.type.__name__, _qos(topic), docstrings(module).get(name, ""))
        for module in (topics, cameras, clock, sim, emulator)
        for name, topic in vars(module).items()
        if isinstance(topic, topics.Topic)
    )
    yield table(_HEADER, (row for row in rows if not row[-1].startswith(_INTERNAL)))
    yield "## Services"
    yield "All have the type `std_srvs/Trigger`."
    services = [(f"`{name}`", *service) for name, service in SERVICES.items()]
    switch = f"`{SWITCH}NAME`", "shield", "Switches to the named policy."
    yield table(("Service", "Node", "Effect"), [*services, switch])
    yield "## Internal topics"
    yield "These may change in any release."
    internal = [
        (*row, text.removeprefix(_INTERNAL)) for *row, text in rows if text.startswith(_INTERNAL)
    ]
    yield table(_HEADER, ((*row, text[0].upper() + text[1:]) for *row, text in internal))


def parameters() -> Iterator[str]:
    yield prose("docs/integration.md#parameters says how to set them.")
    yield "## Launch arguments"
    arguments = constant(ROOT / "launch/ferris.launch.py", "ARGUMENTS")
    rows = ((f"`{name}`", literal(default), text) for name, (default, text) in arguments.items())
    yield table(("Argument", "Default", "Meaning"), rows)
    yield "## Parameters"
    yield "Besides these, `safety.KEY` overrides a robot file's [`safety`](robot.md#safety)."
    yield table(
        ("Parameter", "Nodes", "Default", "Meaning"),
        (
            (f"`{name}`", ", ".join(each.nodes) or "all", literal(each.default), each.description)
            for name, each in PARAMETERS.items()
        ),
    )


def _qos(topic: topics.Topic) -> str:
    if topic.offered.durability == DurabilityPolicy.TRANSIENT_LOCAL:
        return "latched"
    return "reliable" if topic.offered.reliability == ReliabilityPolicy.RELIABLE else "best effort"
