"""The open tabs' requests and commands, passed from the server's thread to the node."""

import math
import threading
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ferris_bridge.ros.services import SERVICES

Command = tuple[float, float, float]
ZERO: Command = (0.0, 0.0, 0.0)
DRIVE_S = 0.5
REQUEST_S = 2.0
_WATCHING_S = 3.0
_Share = Annotated[float, Field(ge=-1, le=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Change(_Strict):
    """Of the simulated world, of one of the policy's scales, or of an external joint's angle."""

    key: str
    value: float


class _Message(_Strict):
    seen: float
    """The server's time in the last answer that the tab got."""
    drive: tuple[_Share, _Share, _Share] | None = None
    call: str | None = None
    change: Change | None = None


class ClientSessions:
    """The dashboard's open tabs.

    A message ages from the answer that it follows, so one that was held up moves nothing.

    `reach` has the lowest and highest vx, vy and wz that a tab may ask for.
    """

    def __init__(
        self,
        introduction: dict[str, Any],
        reach: list[tuple[float, float]],
        services: Collection[str] = SERVICES,
    ) -> None:
        self.introduction, self.reach, self.services = introduction, reach, services
        self.state = "null"
        """JSON, which the node replaces."""
        self.wake = threading.Event()
        self._lock = threading.Lock()
        self._heard_at: dict[object, float] = {}
        self._requests: list[str | Change] = []
        self._driver: object = None
        self._command, self._driven_until = ZERO, -math.inf

    def on_message(self, tab: object, text: str | bytes, now: float) -> str | None:
        """Returns why a press in it was dropped. Raises ValueError unless it is the page's."""
        message = _Message.model_validate_json(text)
        if message.call is not None and message.call not in self.services:
            raise ValueError("no such service")
        age_s = now - message.seen if message.seen <= now else math.inf
        presses = [press for press in (message.call, message.change) if press]
        dropped = None
        with self._lock:
            self._heard_at[tab] = now
            if message.call == "estop":
                self._requests = ["estop"]
            elif presses and age_s > REQUEST_S:
                dropped = f"It came over {REQUEST_S:g} s late."
            elif presses and "estop" in self._requests:
                dropped = "It came together with STOP."
            else:
                self._requests += presses
            if self._requests:
                self.wake.set()
            if tab is self._driver or now > self._driven_until:  # the first to drive keeps it
                self._drive(tab, message.drive if age_s <= DRIVE_S else None, message.seen)
        return dropped

    def leave(self, tab: object) -> None:
        with self._lock:
            self._heard_at.pop(tab, None)
            if tab is self._driver:
                self._drive(tab, None, 0.0)

    def watched(self, now: float) -> bool:
        with self._lock:
            return any(now - at <= _WATCHING_S for at in self._heard_at.values())

    def take_requests(self) -> list[str | Change]:
        with self._lock:
            self.wake.clear()
            requests, self._requests = self._requests, []
        return requests

    def command(self, now: float) -> Command | None:
        """None while nobody drives."""
        with self._lock:
            return self._command if now <= self._driven_until else None

    def is_driven_by_another(self, tab: object, now: float) -> bool:
        with self._lock:
            return now <= self._driven_until and tab is not self._driver

    def _drive(self, tab: object, shares: Command | None, seen: float) -> None:
        if shares is None:
            self._driver, self._driven_until = None, -math.inf
            return
        vx, vy, wz = (
            share * abs(high if share > 0 else low)
            for share, (low, high) in zip(shares, self.reach, strict=True)
        )
        self._driver, self._command, self._driven_until = tab, (vx, vy, wz), seen + DRIVE_S
