"""Each step goes to the monitor of the policy that took it."""

import numpy as np

from ferris_bridge.core.policy.tuning import Scales
from ferris_bridge.logs.payloads.settings import Settings
from ferris_bridge.monitor.following import PolicyMonitors
from ferris_bridge.monitor.readings import Readings


class Listener:
    def __init__(self, name, heard):
        self.name, self.heard = name, heard

    def update(self, readings):
        self.heard.append((self.name, readings.time_s[readings.walking].tolist()))
        return [self.name]

    def interrupt(self):
        self.heard.append((self.name, "interrupt"))

    def reanchor(self):
        self.heard.append((self.name, "reanchor"))


def follow(changes, *batches):
    """Step n is at n / 2 seconds."""
    heard = []
    monitors = PolicyMonitors(lambda name: Listener(name, heard))
    for settings in changes:
        monitors.on_settings(settings)
    for numbers in map(np.array, batches):
        rest = [np.zeros((1, len(numbers)))] * 9
        monitors.update(Readings(numbers[None] / 2, numbers[None] > 0, *rest), numbers)
    return heard


def test_a_switch_splits_the_steps_and_its_first_second_is_not_judged():
    changes = Settings(step=1), Settings(step=3, policy="b"), Settings(step=99)
    assert follow(changes, [1, 2, 3, 4], [5, 6]) == [
        ("default", [0.5, 1.0]), ("b", "interrupt"), ("b", []), ("b", [2.5, 3.0]),
    ]  # fmt: skip


def test_getting_up_is_nobodys_gait():
    changes = Settings(step=2, policy="get_up"), Settings(step=4)
    assert follow(changes, [1, 2, 3], [4, 5, 6]) == [
        ("default", [0.5]), ("default", "interrupt"), ("default", [3.0]),
    ]  # fmt: skip


def test_only_a_change_of_a_policys_own_settings_reanchors_it():
    first = Settings(step=1, tuning=[1.0], channels={"height": [0.3]})
    for change, reanchors in [
        ({}, False), ({"scales": Scales(1.1)}, True), ({"tuning": [2.0]}, True),
        ({"channels": {"height": [0.2]}}, True), ({"policy": "b", "tuning": [2.0]}, False),
    ]:  # fmt: skip
        heard = follow([first, first.model_copy(update={"step": 2, **change})], [1, 2, 3])
        assert any(what == "reanchor" for _, what in heard) == reanchors, change


def test_a_restarted_node_counts_anew():
    changes = Settings(step=500, policy="a"), Settings(step=1, policy="b")
    assert follow(changes, [1, 2, 3])[-1] == ("b", [1.5])
