"""Calls Trigger services without waiting for them."""

from collections.abc import Iterator, Sequence
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

_PATIENCE_S = 3.0


class Caller:
    """Its clients are on a node of their own, so that its executor takes from no inbox."""

    def __init__(self, owner: Node, services: Sequence[str]) -> None:
        self._node = rclpy.create_node(
            f"_{owner.get_name()}_calls",
            context=owner.context,
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
            enable_rosout=False,
        )
        self._clients = {
            name: self._node.create_client(Trigger, owner.resolve_service_name(name))
            for name in services
        }
        self._executor = SingleThreadedExecutor(context=owner.context)
        self._executor.add_node(self._node)
        self._pending: list[tuple[str, float, Any]] = []

    def offered(self) -> list[str]:
        return [name for name, client in self._clients.items() if client.service_is_ready()]

    def call(self, service: str, now: float) -> None:
        self._pending.append((service, now, self._clients[service].call_async(Trigger.Request())))

    def answers(self, now: float) -> Iterator[tuple[str, bool, str]]:
        """The service, whether it was granted, and its message."""
        for _ in self._pending:
            self._executor.spin_once(timeout_sec=0.0)
        for entry in list(self._pending):
            service, asked_at, future = entry
            if future.done():
                self._pending.remove(entry)
                yield service, future.result().success, future.result().message
            elif now - asked_at > _PATIENCE_S:
                self._pending.remove(entry)
                self._clients[service].remove_pending_request(future)
                yield service, False, f"no answer within {_PATIENCE_S:g} s"

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
