"""How a run ends, with a stand-in for the graph."""

from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")
from ferris_bridge.graph.supervisor import Supervisor
from ferris_bridge.ros.clock import Clock


class LateObserver:
    """Like the real one, it learns of a new mode only when it is polled."""

    def __init__(self):
        self.mode = self.true_mode = "passive"
        self.modes, self.reports, self.calls = [], {}, []
        self.clock = Clock(None)
        self.clients = SimpleNamespace(stop=SimpleNamespace(presses=0))

    def call(self, service, timeout_s):
        self.calls.append(service)
        if service == "walk":
            return "no targets"
        if service == "stand" or self.true_mode != "passive":
            self.true_mode = service
        return None

    def sleep(self, seconds):
        if self.mode == "sit":
            self.true_mode = "passive"

    def poll(self):
        self.mode = self.true_mode

    def awaits_hoist(self):
        return False

    def value(self, node, key):
        return None


def test_a_robot_that_has_only_just_begun_to_stand_sits_down_before_the_run_ends(ferris):
    observer = LateObserver()
    supervisor = Supervisor(
        SimpleNamespace(robot=ferris, lockstep=False, nodes=["shield"]),
        SimpleNamespace(processes={}, ended=dict, wind_down=lambda: None),
        observer,
        SimpleNamespace(urgent=False, asked_at=None),
    )
    supervisor.ready_s = 1.0
    supervisor.start_walking()
    supervisor.sit_down()
    assert (observer.calls, observer.true_mode) == (["stand", "walk", "sit"], "passive")
    assert supervisor.fault == "walk was refused: no targets"
