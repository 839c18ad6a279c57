"""A participant in the Go2's DDS domain, and the client that releases its built-in controller."""

import json
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from xml.sax.saxutils import quoteattr

from cyclonedds.core import (
    DDSException,
    InstanceState,
    ReadCondition,
    SampleState,
    ViewState,
    WaitSet,
)
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

from ferris_bridge.core import InputError
from ferris_bridge.hardware.clock import Clock
from ferris_bridge.hardware.go2 import idl
from ferris_bridge.hardware.go2.settings import LOOPBACK, Go2Settings

COMMANDS, STATES = "rt/lowcmd", "rt/lowstate"
REQUESTS, RESPONSES = "rt/api/motion_switcher/request", "rt/api/motion_switcher/response"
Messages = Mapping[str, tuple[Any, str]]
"""For each topic, its type and the hash that the robot has for it."""
MESSAGES: Messages = {
    COMMANDS: (idl.LowCmd, idl.ROBOTS_HASHES["LowCmd_"]),
    STATES: (idl.LowState, idl.ROBOTS_HASHES["LowState_"]),
}
# Versions 0.10 and 11 do not find each other on loopback with the default discovery.
_UNICAST = (
    "<General><AllowMulticast>false</AllowMulticast></General><Discovery>"
    "<ParticipantIndex>auto</ParticipantIndex>"
    '<Peers><Peer address="127.0.0.1"/></Peers></Discovery>'
)
_ANY = SampleState.Any | ViewState.Any | InstanceState.Any
CHECK, RELEASE = 1001, 1003
_RETRY_S = 0.3  # a request is lost while the two ends have not yet found each other
_TIMEOUT_S = 5.0


@cache
def _domain(number: int, config: str) -> Any:
    """A process can set a domain up only once, and must keep it."""
    return Domain(number, config)


class Reader:
    def __init__(self, participant: Any, topic: Any, depth: int) -> None:
        # Best effort, so that it matches any writer; and deaf to this participant's own.
        qos = Qos(
            Policy.Reliability.BestEffort,
            Policy.History.KeepLast(depth),
            Policy.IgnoreLocal.Participant,
        )
        self._reader, self._depth = DataReader(participant, topic, qos), depth
        self._wait_set, self._condition = WaitSet(participant), ReadCondition(self._reader, _ANY)
        self._wait_set.attach(self._condition)

    def take(self, wait_s: float = 0.0) -> list[Any]:
        if wait_s > 0:
            self._wait_set.wait(int(wait_s * 1e9))
        return [s for s in self._reader.take(self._depth) if s.sample_info.valid_data]


class Link:
    """A DDS participant on the robot's network."""

    def __init__(self, settings: Go2Settings, messages: Messages = MESSAGES) -> None:
        idl.check_hashes(messages.values())
        self._types = {name: kind for name, (kind, _) in messages.items()}
        self._types |= {REQUESTS: idl.Request, RESPONSES: idl.Response}
        interface = quoteattr(settings.interface or "")
        config = (
            f'<CycloneDDS><Domain Id="any"><General><Interfaces>'
            f"<NetworkInterface name={interface}/></Interfaces></General>"
            f"{_UNICAST if settings.interface == LOOPBACK else ''}"
            "</Domain></CycloneDDS>"
        )
        try:
            _domain(settings.domain, config)
            self._participant = DomainParticipant(settings.domain)
        except DDSException:
            raise InputError(
                f"cannot join DDS domain {settings.domain} on {settings.interface}; "
                "is it up, with an address such as 192.168.123.99/24?"
            ) from None
        self._topics: dict[str, Any] = {}

    def _topic(self, name: str) -> Any:
        if name not in self._topics:
            self._topics[name] = Topic(self._participant, name, self._types[name])
        return self._topics[name]

    def reader(self, name: str, depth: int = 1) -> Reader:
        return Reader(self._participant, self._topic(name), depth)

    def writer(self, name: str) -> Callable[[Any], None]:
        """Reliable, so that it matches any reader. It takes bytes, except for the switcher."""
        qos = Qos(Policy.Reliability.Reliable(1_000_000), Policy.History.KeepLast(1))
        writer, kind = DataWriter(self._participant, self._topic(name), qos), self._types[name]

        def write(message: Any) -> None:
            with suppress(DDSException):  # a lost frame; the silence that follows is the fault
                writer.write(kind.deserialize(message) if isinstance(message, bytes) else message)

        return write


class SwitcherError(Exception):
    """A failed call of the motion switcher."""


class Switcher:
    """A client of the Go2's motion switcher.

    Its calls are generators, to be advanced once per tick.
    """

    def __init__(self, connection: Link, clock: Clock) -> None:
        self._send, self._now = connection.writer(REQUESTS), clock.monotonic
        self._responses = connection.reader(RESPONSES, depth=8)

    def active_controller(self) -> Generator[None, None, str]:
        """Its name, which is empty once it has been released."""
        data = yield from self._call(CHECK)
        try:
            return str(json.loads(data)["name"])
        except (ValueError, KeyError, TypeError):
            raise SwitcherError(
                f"the motion switcher's answer is unreadable: {data!r:.60}"
            ) from None

    def release(self) -> Generator[None, None, str]:
        return self._call(RELEASE, retry_s=_TIMEOUT_S)

    def _call(self, api: int, retry_s: float = _RETRY_S) -> Generator[None, None, str]:
        began = send_at = self._now()
        identity = idl.Identity(int(began * 1e9), api)
        while (now := self._now()) - began < _TIMEOUT_S:
            if now >= send_at:
                send_at = now + retry_s
                self._send(idl.request(identity))
            yield
            for response in self._responses.take():
                if response.header.identity == identity:  # all clients share the topic
                    if code := response.header.status.code:
                        raise SwitcherError(f"the motion switcher refused with the code {code}")
                    return str(response.data)
        raise SwitcherError(
            "the motion switcher does not answer; update the firmware, "
            "or stop the built-in controller yourself and set `release: false`"
        )
