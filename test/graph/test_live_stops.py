"""What an operator does to a running graph: the space bar, Ctrl-C, a second start and a kill."""

import json
import os
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from support import FERRIS, OWN_GROUP, ferris_json, wait_for
from support.robots import robot_file

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from ferris_bridge.graph.observer import Observer
from ferris_bridge.ros import topics

pytestmark = pytest.mark.live
BRISK = {"stand_s": 1.0, "sit_s": 0.8}
LOCKSTEP = "--lockstep", "--real-time-factor", "1"
LAUNCH = """
import sys, launch
service = launch.LaunchService()
arguments = [argument.split(":=") for argument in sys.argv[2:]]
include = launch.actions.IncludeLaunchDescription(sys.argv[1], launch_arguments=arguments)
service.include_launch_description(launch.LaunchDescription([include]))
sys.exit(service.run())
"""


@contextmanager
def started(command, **options):
    """In a process group of its own, of which nothing is left afterwards."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def complaining(observer):
    """Other programs report errors all the time, some of them under our names."""
    odd = [KeyValue(key=key, value="[" * 5000) for key in ("ready", "steps", "total_delay_ms")]
    errors = [
        DiagnosticStatus(level=DiagnosticStatus.ERROR, name=name, message="no lens", values=odd)
        for name in ("camera", "shield", "policy", "performance_monitor")
    ]
    publish, poll = observer.transport.publisher(topics.DIAGNOSTICS), observer.poll
    observer.poll = lambda: (publish(DiagnosticArray(status=errors)), poll())
    yield
    observer.poll = poll


def walk(observer):
    wait_for(observer, lambda: observer.call("stand", 20) is None)
    assert observer.call("walk", 20) is None
    wait_for(observer, lambda: observer.mode == "walk")


def modes(observer):
    return [mode for _, mode in observer.modes]


def test_space_always_stops_and_neither_strangers_nor_a_second_run_drop_the_robot(tmp_path):
    run = ["run", "--robot", robot_file(tmp_path, safety=BRISK), "--namespace", "keys", *LOCKSTEP]
    keys, terminal = os.openpty()
    termios.tcflow(terminal, termios.TCOOFF)  # all that the graph prints is stuck, as after Ctrl-S
    os.write(keys, b" ")
    command = ["setsid", "--ctty", *FERRIS, *run, "--json", "--cmd", "0", "0", "0"]
    with (
        started(command, stdin=terminal, stderr=terminal) as first,
        Observer("keys", "test") as observer,
        complaining(observer),
    ):

        def is_cleared():
            """A reset is refused until the later stages have confirmed the stop."""
            granted = observer.call("reset") is None
            return granted and observer.mode == "passive" and not observer.value("shield", "fault")

        def reset():
            wait_for(observer, lambda: observer.mode == "fault")
            wait_for(observer, lambda: observer.value("shield", "fault"))
            assert observer.value("shield", "fault")["code"] == "estop"
            wait_for(observer, is_cleared)

        wait_for(observer, lambda: observer.value("policy", "ready") and observer.can_call())
        reset()
        assert "stand" not in modes(observer)
        walk(observer)
        os.write(keys, b" ")
        reset()
        walk(observer)
        assert "already running" in ferris_json(*run, status=2)["error"]
        os.write(keys, b"\x03")
        wait_for(observer, lambda: first.poll() is not None)
        result = json.load(first.stdout)
    assert [entry["mode"] for entry in result["modes"]][-3:] == ["walk", "sit", "passive"]
    assert result["fault"].startswith("emergency stop")
    assert result["ready_s"]
    assert "no lens" not in str(result)
    os.close(keys)
    os.close(terminal)


def test_a_run_starts_right_after_one_that_was_killed(tmp_path):
    run = ["run", "--robot", robot_file(tmp_path, safety=BRISK), "--namespace", "again", *LOCKSTEP]
    run += "--cmd", "0", "0", "0"
    with (
        started(
            [*FERRIS, *run], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **OWN_GROUP
        ) as first,
        Observer("again", "test") as observer,
    ):
        wait_for(observer, lambda: observer.mode == "walk")
        first.kill()
        first.stderr.close()  # as when `ros2 launch` has died
        second = ferris_json(*run, "--duration", 0.5)
        assert second["fault"] is None
        announced = [entry["mode"] for entry in second["modes"]]
        assert announced == ["passive", "stand", "walk", "sit", "passive"]
        observer.poll()
        assert modes(observer)[modes(observer).index("walk") :][:3] == ["walk", "sit", "passive"]


def test_the_robot_sits_down_and_nothing_is_left_when_launch_alone_is_terminated(tmp_path):
    pytest.importorskip("launch_ros", reason="needs launch and launch_ros from a ROS 2 install")
    file, robot = (
        Path(__file__).parents[2] / "launch/ferris.launch.py",
        robot_file(tmp_path, safety=BRISK),
    )
    command = [
        sys.executable,
        "-c",
        LAUNCH,
        file,
        f"robot:={robot}",
        "namespace:=launched",
        "use_sim_time:=true",
    ]
    with (
        started(command, stdin=subprocess.DEVNULL, **OWN_GROUP) as launch,
        Observer("launched", "test") as observer,
    ):
        wait_for(observer, lambda: observer.value("shield", "ready") and observer.can_call())
        walk(observer)
        second = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert (second.returncode, "already running" in second.stdout) == (1, True)
        nodes = psutil.Process(launch.pid).children()
        launch.terminate()
        assert psutil.wait_procs(nodes, timeout=30)[1] == []
        observer.poll()
        assert modes(observer)[-3:] == ["walk", "sit", "passive"]
