"""An operator's way into the graph: clients of its services, and a publisher of commands."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import rclpy
from geometry_msgs.msg import Twist, Vector3
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from ferris_bridge.core.control.requests import RISING
from ferris_bridge.ros import topics
from ferris_bridge.ros.clock import Clock
from ferris_bridge.ros.transport import Transport

_TIMEOUT_S = 3.0
_ZEROS_S = 0.3  # repeated, since the topic is read best effort
_REPEAT_S, _SPIN_S = 0.5, 0.02
_CALLBACKS = 4  # an answer may wait behind late ones to earlier calls
_HELD_BACK = *RISING, "reset"
SET_PARAMETERS = "shield/set_parameters"
_UNANSWERED = "the emergency stop has not been answered yet"


def _own_node(owner: Node, purpose: str) -> tuple[Node, SingleThreadedExecutor]:
    """For clients, so that their executor takes from none of the owner's inboxes."""
    node = rclpy.create_node(
        f"_{owner.get_name()}_{purpose}",
        context=owner.context,
        namespace=owner.get_namespace(),
        use_global_arguments=False,
        start_parameter_services=False,
        enable_rosout=False,
    )
    executor = SingleThreadedExecutor(context=owner.context)
    executor.add_node(node)
    return node, executor


class StopClient:
    """Calls `estop` from a thread of its own, again and again, until the shield has answered.

    So a stop waits for nothing that its owner does, and is not lost on a shield that is starting.
    """

    def __init__(self, owner: Node) -> None:
        self._node, self._executor = _own_node(owner, "stop")
        self._client = self._node.create_client(Trigger, owner.resolve_service_name("estop"))
        self.presses = self._answered = 0
        self.answer = False, ""
        """The last one: whether it was granted, and its message."""
        self._wake, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="stop", daemon=True)
        self._thread.start()

    def press(self) -> None:
        """From any thread."""
        self.presses += 1
        self._wake.set()

    @property
    def pending(self) -> bool:
        return self._answered != self.presses

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_node()

    def _run(self) -> None:
        while not self._closing:
            self._wake.wait()
            self._wake.clear()
            while self.pending and not self._closing:
                self._deliver(self.presses)

    def _deliver(self, press: int) -> None:
        """An answer to any of the repeats will do, however late. A new press starts anew."""
        calls, due = [], 0.0
        while press == self.presses and not self._closing:
            if time.monotonic() >= due and self._client.service_is_ready():
                due = time.monotonic() + _REPEAT_S
                calls.append(self._client.call_async(Trigger.Request()))
            self._executor.spin_once(timeout_sec=_SPIN_S)
            if response := next((call.result() for call in calls if call.done()), None):
                self.answer, self._answered = (response.success, response.message), press
                break
        for call in calls:
            self._client.remove_pending_request(call)


def _request(values: dict[str, float]) -> Any:
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return SetParameters.Request(parameters=parameters) if values else Trigger.Request()


def _answer(response: Any) -> tuple[bool, str]:
    if isinstance(response, Trigger.Response):
        return response.success, response.message
    refusals = [result.reason for result in response.results if not result.successful]
    return not refusals, "; ".join(refusals)


class TriggerClients:
    """Clients of Trigger services, and of `SET_PARAMETERS`.

    While `stop` is pending, none may move the robot.
    """

    def __init__(self, owner: Node, services: Sequence[str]) -> None:
        self._node, self._executor = _own_node(owner, "calls")
        self._owner, self._clients = owner, dict[str, Any]()
        self.add(*services)
        self.stop = StopClient(owner)
        self._pending: list[tuple[str, float, Any]] = []
        self._held_back: list[str] = []
        self._told_presses, self._unanswered_since = 0, math.inf

    def add(self, *services: str) -> None:
        for name in services:
            if name not in self._clients:
                kind = SetParameters if name == SET_PARAMETERS else Trigger
                resolved = self._owner.resolve_service_name(name)
                self._clients[name] = self._node.create_client(kind, resolved)

    def offered(self) -> list[str]:
        return [name for name, client in self._clients.items() if client.service_is_ready()]

    def call(
        self, service: str, timeout_s: float, clock: Clock | None = None, **values: float
    ) -> tuple[bool, str] | None:
        """Whether it was granted, and its message; None without an answer in time.

        `values` are for `SET_PARAMETERS`.
        """
        self.add(service)
        client = self._clients[service]
        if not client.wait_for_service(timeout_s):  # a request before that would be lost
            return None
        if service in _HELD_BACK and self.stop.pending:
            return False, _UNANSWERED
        future = client.call_async(_request(values))
        if clock and clock.simulated:  # the answer comes only while time passes
            sleep, deadline = clock.waiter(), clock.now() + timeout_s
            while not future.done() and clock.now() < deadline:
                sleep(_SPIN_S)
                for _ in range(_CALLBACKS):
                    self._executor.spin_once(timeout_sec=0.0)
        else:
            self._executor.spin_until_future_complete(future, timeout_s)
        if not future.done():
            client.remove_pending_request(future)
            return None
        return _answer(future.result())

    def call_async(self, service: str, now: float, **values: float) -> None:
        """The answer comes from `answers`."""
        if service == "estop":
            self.stop.press()
        elif service in _HELD_BACK and self.stop.pending:
            self._held_back.append(service)
        else:
            future = self._clients[service].call_async(_request(values))
            self._pending.append((service, now, future))

    def answers(self, now: float) -> Iterator[tuple[str, bool, str]]:
        """The service, whether it was granted, and its message."""
        for _ in self._pending:
            self._executor.spin_once(timeout_sec=0.0)
        for entry in list(self._pending):
            service, asked_at, future = entry
            if future.done():
                self._pending.remove(entry)
                yield service, *_answer(future.result())
            elif now - asked_at > _TIMEOUT_S:
                self._pending.remove(entry)
                self._clients[service].remove_pending_request(future)
                yield service, False, f"no answer within {_TIMEOUT_S:g} s"
        while self._held_back:
            yield self._held_back.pop(0), False, _UNANSWERED
        presses = self.stop.presses
        if self.stop.pending:
            self._unanswered_since = min(self._unanswered_since, now)
            if now - self._unanswered_since > 2 * _REPEAT_S:
                yield "estop", False, "no answer yet; still trying"
        elif presses != self._told_presses:
            self._told_presses, self._unanswered_since = presses, math.inf
            yield "estop", *self.stop.answer

    def close(self) -> None:
        self.stop.close()
        self._executor.shutdown()
        self._node.destroy_node()


class TeleopPublisher:
    """Says zero when the operator lets go, and then nothing, so that `cmd_vel` can be resumed."""

    def __init__(self, transport: Transport) -> None:
        self._publish = transport.publisher(topics.TELEOP)
        self._released_at = -math.inf

    def send(self, now: float, command: Sequence[float] | None) -> None:
        self._released_at = math.inf if command else min(self._released_at, now)
        if now - self._released_at <= _ZEROS_S:
            vx, vy, wz = map(float, command or (0, 0, 0))
            self._publish(Twist(linear=Vector3(x=vx, y=vy), angular=Vector3(z=wz)))
