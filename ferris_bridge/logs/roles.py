"""Which of a bag's topics stands for which of the graph's."""

from collections.abc import Mapping

from ferris_bridge.core.errors import InputError, suggest
from ferris_bridge.logs import messages
from ferris_bridge.logs.bag import Bag

_TWISTS = messages.TWIST, messages.TWIST_STAMPED
ROLES = {
    "joint_states": (messages.JOINT_STATE,),
    "imu/data": (messages.IMU,),
    "joint_targets": (messages.JOINT_STATE, messages.NUMBERS),
    "policy/targets": (messages.JOINT_STATE,),
    "policy/steps": (messages.NUMBERS,),
    "policy/tunings": (messages.NUMBERS,),
    "joint_commands": (messages.JOINT_STATE,),
    "joint_gains": (messages.NUMBERS,),
    "cmd_vel": _TWISTS,
    "cmd_vel_stamped": _TWISTS,
    "odom": (messages.ODOMETRY,),
    "mode": (messages.STRING,),
    "diagnostics": (messages.DIAGNOSTICS,),
}
_ON_REQUEST = "joint_commands"  # at 1 kHz, and it follows from the states, targets and gains
_KNOWN_BY_TYPE = "joint_states", "imu/data"


def assign_roles(bag: Bag, chosen: Mapping[str, str]) -> dict[str, str]:
    """The user's choice; else the topic of that name, in any namespace; else the only one of
    that type. An empty choice leaves the role out.
    """
    by_name = {topic.strip("/"): topic for topic in bag.channels}
    roles: dict[str, str] = {}
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(f"--topic: no such role {role!r}; {suggest(role, ROLES)}")
        if not name:
            continue
        if (topic := by_name.get(name.strip("/"))) is None:
            raise InputError(f"{bag.path}: has no topic {name}; {suggest(name, bag.channels)}")
        if not _fits(bag, topic, role):
            channel = bag.channels[topic]
            raise InputError(
                f"{bag.path}: {topic} is {channel.type} in {channel.encoding}, "
                f"but {role} takes {' or '.join(ROLES[role])} in cdr"
            )
        roles[role] = topic
    for role in (role for role in ROLES if role not in (*chosen, _ON_REQUEST)):
        free = [t for t in sorted(bag.channels) if _fits(bag, t, role) and t not in roles.values()]
        found = [topic for topic in free if _is_named(topic, role)]
        if "joint_states" in roles:  # several robots: keep to the one whose joints are read
            home = roles["joint_states"].strip("/").removesuffix("joint_states")
            found = [topic for topic in found if topic.strip("/") == home + role] or found
        if not found and role in _KNOWN_BY_TYPE:
            found = [topic for topic in free if not any(_is_named(topic, r) for r in ROLES)]
            if len(found) == 1:
                bag.notes.append(f"{found[0]} is taken for {role}")
        if len(found) > 1:
            raise InputError(
                f"{bag.path}: {' and '.join(found)} could each be {role}; "
                f"choose with --topic {role}={found[0]}"
            )
        if found:
            roles[role] = found[0]
    return roles


def _is_named(topic: str, role: str) -> bool:
    name = f"/{topic}"
    return name.endswith(f"/{role}") and not name.endswith(f"/teleop/{role}")


def _fits(bag: Bag, topic: str, role: str) -> bool:
    channel = bag.channels[topic]
    return channel.type in ROLES[role] and channel.encoding == "cdr"
