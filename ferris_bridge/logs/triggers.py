"""What the performance monitor noticed during a recording."""

import json
from contextlib import suppress
from typing import NamedTuple

from ferris_bridge.logs import messages
from ferris_bridge.logs.bag import Bag


class Change(NamedTuple):
    at_s: float
    """From the bag's first joint state."""
    kind: str
    evidence: str


def read_changes(bag: Bag) -> list[Change]:
    """The triggers that no operator raised. Text that is no trigger is passed over."""
    triggers = [
        topic
        for topic, channel in bag.channels.items()
        if topic.endswith("/triggers") and channel.type == messages.STRING
    ]
    if not triggers:
        return []
    states = [topic for topic in bag.channels if topic.endswith("/joint_states")]
    first_ns, changes = next(iter(bag.messages(states)), ("", 0, b""))[1], []
    for _, arrival_ns, data in bag.messages(triggers):
        with suppress(ValueError, TypeError, KeyError):
            trigger = json.loads(messages.decode(data, messages.STRING).data)
            if trigger["kind"] != "operator":
                at_s = (arrival_ns - first_ns) * 1e-9
                changes.append(Change(at_s, str(trigger["kind"]), str(trigger["evidence"])))
    return changes
