"""A biped from its hoist to a walk, and back after Ctrl-C."""

import signal

import pytest

from support import PATIENT, wait_for
from support.terminal import on_terminal

pytest.importorskip("rclpy")

from ferris_bridge.core import load_robot
from ferris_bridge.core.robot import write_robot
from ferris_bridge.graph.description import Graph, bring_up_options, emulator_node
from ferris_bridge.graph.launcher import Launcher
from ferris_bridge.graph.observer import Observer
from ferris_bridge.hardware.registry import checked_section
from support.interrupted_walk import interrupted_walk
from support.robots import robot_file

pytestmark = pytest.mark.live


def test_it_walks_at_its_command_and_every_signal_of_a_terminal_ends_on_the_hoist():
    signals = signal.SIGTTOU, signal.SIGTTIN, signal.SIGQUIT, signal.SIGTSTP, signal.SIGINT
    options = ["--robot", "g1", "--cmd", "0.5", "0", "0", "--lockstep"]
    run = interrupted_walk(options, 3.5, "biped", signals)
    assert run["velocity"] == pytest.approx([0.5, 0, 0], abs=0.1)
    assert [entry["mode"] for entry in run["modes"]][-3:] == ["walk", "sit", "passive"]
    assert (run["status"], run["fault"], run["warnings"]) == (0, None, [])
    assert run["lowest_m"] > 0.7


def test_in_a_terminal_only_h_and_yes_make_it_go_limp(tmp_path):
    pytest.importorskip("cyclonedds")
    robot = load_robot(robot_file(tmp_path, "g1", safety=PATIENT))
    section = checked_section(robot, emulate=True)
    write_robot(robot, tmp_path / "emulated.yaml", hardware=section)
    emulator = emulator_node(bring_up_options(robot, None, True, None, "limp"), robot, section)
    emulator.parameters["attended"] = False
    run = ["run", "--robot", tmp_path / "emulated.yaml", "--backend", "hardware", "--record", "off"]
    with (
        Launcher(Graph(robot, [emulator], "limp")),
        Observer("limp", "test") as observer,
        on_terminal(*run, "--namespace", "limp") as (process, press),
    ):
        next(line for line in process.stderr if "waiting for the hoist" in line)
        wait_for(observer, observer.awaits_hoist)
        press(b"\x1b[Hhelp\nh")
        next(line for line in process.stderr if "type yes" in line)
        observer.sleep(1.0)
        observer.poll()
        assert observer.awaits_hoist()
        press(b"hyes\n")
        wait_for(observer, lambda: not observer.awaits_hoist())
        press(b"\x1c")  # SIGQUIT
        process.stderr.read()
    assert process.returncode >= 0
