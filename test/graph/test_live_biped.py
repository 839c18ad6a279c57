"""A biped from its hoist to a walk, and back after Ctrl-C."""

import signal

import pytest

pytest.importorskip("rclpy")

from bench.fixtures.interrupted_walk import interrupted_walk

pytestmark = pytest.mark.live


def test_it_walks_at_its_command_and_every_signal_of_a_terminal_ends_on_the_hoist():
    signals = signal.SIGTTOU, signal.SIGTTIN, signal.SIGQUIT, signal.SIGTSTP, signal.SIGINT
    options = ["--robot", "g1", "--cmd", "0.5", "0", "0", "--lockstep"]
    run = interrupted_walk(options, 3.5, "biped", signals)
    assert run["velocity"] == pytest.approx([0.5, 0, 0], abs=0.1)
    assert [entry["mode"] for entry in run["modes"]][-3:] == ["walk", "sit", "passive"]
    assert (run["status"], run["fault"], run["warnings"]) == (0, None, [])
    assert run["lowest_m"] > 0.7
