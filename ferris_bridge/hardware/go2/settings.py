"""The robot file's `hardware` for a Go2, and keeping the ROS graph away from the robot's DDS."""

import os
import random
import socket
from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field

from ferris_bridge.core import InputError, schema, suggest
from ferris_bridge.core.config.unitree import UnitreeModel
from ferris_bridge.runtime import discovery

LOOPBACK = "lo"
_SPARE_DOMAINS = range(215, 232)  # their ports lie between the ephemeral range and 65535
_DDS_FILES = "CYCLONEDDS_URI", *discovery.PROFILE_VARIABLES


def _name_or_table(value: object) -> object:
    return value if value is None or isinstance(value, str) else UnitreeModel.parse(value)


class Go2Settings(schema.Section):
    driver: str
    """`go2` or `unitree_hg`."""
    model: Annotated[str | UnitreeModel | None, BeforeValidator(_name_or_table)] = None
    """A robot of the shipped table, or a row of such a table. By default, the joints decide. See
    docs/hardware-unitree.md."""
    interface: str | None = None
    """The network interface that the robot is wired to. Also `--interface` and `interface:=`."""
    domain: int = Field(default=0, ge=0, le=232)
    """The robot's DDS domain."""
    release: bool = True
    """Whether to release the built-in controller. Set false where there is no motion switcher, as
    on a Go2 before firmware 1.0.24."""


def check_link(settings: Go2Settings, environment: Mapping[str, str]) -> None:
    names, interface = [name for _, name in socket.if_nameindex()], settings.interface
    with schema.under("interface"):
        if interface is None:
            raise InputError(
                "missing, and there is no default; name the one that the robot is wired to, "
                f"here or with --interface or interface:= (this machine has {', '.join(names)})"
            )
        if interface not in names:
            raise InputError(f"this machine has no {interface!r}; {suggest(interface, names)}")
    if (environment.get("ROS_DOMAIN_ID", "").strip().lstrip("0") or "0") == str(settings.domain):
        raise InputError(
            f"the ROS graph would share the robot's DDS domain {settings.domain}; "
            f"export ROS_DOMAIN_ID={settings.domain % 100 + 1} wherever the graph is used"
        )
    if interface == LOOPBACK:
        return
    if discovery.uses_zenoh(environment):
        if problem := discovery.exposed(environment):
            raise InputError(f"the ROS graph would be open on the robot's {interface}: {problem}")
        return
    cyclone = discovery.cyclone_settings(environment.get("CYCLONEDDS_URI", ""))
    if any(f"{quote}{interface}{quote}" in cyclone for quote in "\"'"):
        raise InputError(f"CYCLONEDDS_URI puts the ROS graph on the robot's {interface}; unset it")
    if not discovery.stays_local(environment) and not any(map(environment.get, _DDS_FILES)):
        raise InputError(
            f"the ROS graph is open on every interface, {interface} included; "
            f"bind it to another one with {_DDS_FILES[0]} or {_DDS_FILES[1]}"
        )


def spare_domain() -> int:
    """One that no participant on this machine is using."""
    for domain in random.sample(_SPARE_DOMAINS, len(_SPARE_DOMAINS)):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", 7410 + 250 * domain))  # of its first participant
            except OSError:
                continue
        if str(domain) != os.environ.get("ROS_DOMAIN_ID"):
            return domain
    raise InputError("no DDS domain is free for an emulator; end some that are running")
