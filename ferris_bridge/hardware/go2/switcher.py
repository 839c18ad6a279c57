"""Asking the Go2's motion switcher to release the built-in controller."""

import json
import time
from collections.abc import Generator

from ferris_bridge.hardware.go2 import idl, link

CHECK, RELEASE = 1001, 1003
_RETRY_S = 0.3  # a request is lost while the two ends have not yet found each other
_TIMEOUT_S = 5.0


class SwitcherError(Exception):
    """With the remedy."""


class Switcher:
    """Its calls are generators, to be advanced once per tick."""

    def __init__(self, connection: link.Link) -> None:
        self._send = connection.writer(link.REQUESTS)
        self._responses = connection.reader(link.RESPONSES, depth=8)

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
        identity, began, send_at = idl.Identity(time.monotonic_ns(), api), time.monotonic(), 0.0
        while (now := time.monotonic()) - began < _TIMEOUT_S:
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
