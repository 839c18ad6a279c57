"""`policy/views`: what each step of a policy was shown, so that it can be run again exactly."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from ferris_bridge.core import Array, InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.views import View
from ferris_bridge.logs.bags.bag import Bag
from ferris_bridge.logs.payloads import messages
from ferris_bridge.runtime.sight_messages import VIEWS_FORMAT

_TYPE = "std_msgs/msg/Float32MultiArray"
_LOOK_AHEAD = 128


class RecordedViews:
    """Shows a bag's views to policies again, step by step, in constant memory."""

    def __init__(self, bag: Bag | None, home: str, recorded: Mapping[str, list[View]]) -> None:
        """`home` is the graph's namespace. `recorded` has the views of each policy that ran."""
        self._recorded, topic = recorded, f"{home}/policy/views"
        self._rows = _rows(bag, topic) if bag and topic in bag.channels else iter(())
        self._ahead: dict[tuple[int, int], Array] = {}

    def take_over(self, name: str, policy: Policy) -> None:
        """From the cameras and the encoder of a policy that is to be replayed as `name`."""
        policy.encoder = None
        if not set(policy.io.views) <= set(self._recorded.get(name, ())):
            raise InputError(
                f"{policy.source.origin}: it reads a scan or an image that the recording lacks; "
                "only a bag of a policy with the same such terms has them"
            )

    def show(self, name: str, policy: Policy, number: int, stamp_ns: int) -> bool:
        """Whether the recording has all that this step needs."""
        if not policy.io.views:
            return True
        ahead, key = self._ahead, (number, stamp_ns)
        while key not in ahead and len(ahead) < _LOOK_AHEAD and (entry := next(self._rows, None)):
            ahead[entry[0]] = entry[1]
        for earlier in list(ahead)[: list(ahead).index(key) if key in ahead else 0]:
            del ahead[earlier]
        if key not in ahead:
            for passed in [each for each in ahead if each[1] < stamp_ns]:
                del ahead[passed]
            return False
        views, row = self._recorded[name], ahead.pop(key)
        ends = np.cumsum([len(view.blank()) for view in views])
        if len(row) == ends[-1]:
            for view, values in zip(views, np.split(row, ends[:-1]), strict=True):
                policy.show(view, values[None])
        return bool(len(row) == ends[-1])


def _rows(bag: Bag, topic: str) -> Iterator[tuple[tuple[int, int], Array]]:
    for _, _, data, _ in bag.messages([topic]):
        with suppress(LookupError, TypeError, ValueError):
            message = messages.decode(data, _TYPE)
            if (head := json.loads(message.layout.dim[0].label))["format"] == VIEWS_FORMAT:
                yield (int(head["step"]), int(head["stamp_ns"])), message.data
