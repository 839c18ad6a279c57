"""The shield and the delay monitor in the real graph. Drives and operators are mock publishers."""

import json
import multiprocessing
import os
import re
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from support import BACKEND_LOST, PATIENT
from support.namespaces import NEEDS, can_make_hosts, second_namespace
from support.robots import robot_file

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import BatteryState, Joy
from std_msgs.msg import Bool

from ferris_bridge.ros import topics
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live
BRISK = {"stand_s": 0.8, "sit_s": 0.5, "stop_s": 0.2}


def graph(folder, world=None, **safety):
    write_yaml(folder / "world.yaml", world or {})
    robot = robot_file(folder, safety=PATIENT | BRISK | safety)
    return describe(Options(str(robot), world=str(folder / "world.yaml")))


def keep_sending(rig, topic, message):
    publish = rig.observer.transport.publisher(topic)
    rig.each_poll = lambda: publish(message)
    return message


def pad(*held, forward=0.0):
    return Joy(axes=[0.0, forward, 0.0, 0.0], buttons=[int(i in held) for i in range(15)])


def test_operators_drives_and_rivals_reach_the_shield(tmp_path, monkeypatch):
    monkeypatch.setenv("FERRIS_FAULTS", str(tmp_path / "faults"))
    with live_rig(in_lockstep(robot=str(robot_file(tmp_path, safety=BRISK)))) as rig:
        observer = rig.observer

        def commanded(vx):
            rig.expect(lambda: observer.value("policy", "command")[0] == pytest.approx(vx))

        def faults_with(words):
            rig.expect(lambda: words in (rig.fault or ""))

        rig.command = (0.2, 0, 0)
        joy = keep_sending(rig, topics.JOY, pad(9, 0, forward=0.25))
        rig.expect(lambda: observer.mode == "stand")
        joy.buttons = pad(9, 2).buttons
        rig.expect(lambda: observer.mode == "walk")
        commanded(0.3)

        send_joy = rig.each_poll
        battery = keep_sending(rig, topics.BATTERY, BatteryState(percentage=0.15))
        send_battery = rig.each_poll
        rig.each_poll = lambda: (send_joy(), send_battery())
        commanded(0.15)
        assert observer.reports["shield"].message == "slowed: the battery is at 15%, limit 20%"
        battery.percentage = 0.9
        rig.run(0.2)

        drive = DiagnosticStatus(
            name="RL_calf_joint", values=[KeyValue(key="temperature_c", value="85")]
        )
        keep_sending(rig, topics.DRIVE_STATUS, DiagnosticArray(status=[drive]))
        faults_with("RL_calf_joint is at 85 °C, limit 80")
        rig.reset()
        assert [mode for _, mode in observer.modes][-4:] == ["walk", "sit", "fault", "passive"]
        (dump,) = (tmp_path / "faults").iterdir()
        assert {path.stat().st_mode & 0o077 for path in (dump, *dump.iterdir())} == {0}
        assert "RL_calf_joint" in json.loads((dump / "fault.json").read_text())["fault"]
        assert np.ptp(np.load(dump / "steps.npz")["position"], axis=0).max() > 0.5
        assert "85 °C" in observer.call("stand")

        drive.values[0].value = "40"
        rig.expect(lambda: observer.call("stand") is None)
        drive.level, drive.message = DiagnosticStatus.ERROR, "over-current"
        faults_with("RL_calf_joint reports a fault: over-current")
        drive.level = DiagnosticStatus.OK
        rig.reset()

        rig.expect(lambda: observer.call("stand") is None)
        rival = observer.node.create_publisher(topics.JOINT_COMMANDS.type, "joint_commands", 1)
        faults_with("joint_commands has 2 publishers, limit 1: pd_controller, rig")
        observer.node.destroy_publisher(rival)
        rig.reset()

        joy = keep_sending(rig, topics.JOY, pad(1))
        faults_with("emergency stop from the gamepad")
        keep_sending(rig, topics.ESTOP_BUTTON, Bool(data=False))
        rig.run(0.5)
        rig.reset()
        rig.each_poll = lambda: None
        faults_with("no estop_button for")
        assert "estop_button" in observer.call("reset")


def test_a_frozen_monitor_changes_nothing_and_a_frozen_control_node_stops_the_robot(tmp_path):
    with live_rig(graph(tmp_path, timeout_s=0.5)) as rig:
        processes, observer = rig.launcher.processes, rig.observer
        processes["pd_controller"].send_signal(signal.SIGSTOP)
        rig.expect(lambda: not observer.value("shield", "ready"))
        assert "pd_controller does not hear joint_targets" in observer.call("stand", 20)
        rig.revive("pd_controller", killed=False)
        rig.walk()
        processes["delay_monitor"].send_signal(signal.SIGSTOP)
        for name in ("policy", "shield", "pd_controller", "sim"):
            rig.stall(name, 0.03)
        assert not rig.run(1.5, lambda: rig.fault or observer.mode != "walk")

        for name, cause in (
            ("policy", "no policy/targets for"),
            ("shield", "no joint_targets for"),
            ("pd_controller", "no joint_commands for"),
            ("sim", BACKEND_LOST),
        ):
            processes[name].send_signal(signal.SIGSTOP)
            rig.expect(lambda: rig.fault)
            assert re.search(cause, rig.fault)
            rig.revive(name, killed=False)
            rig.reset()
            assert observer.call("stand") is None
            assert not rig.run(0.3, lambda: rig.fault)


def walk_on_two_hosts(folder, world, pid):
    remote = {"policy": [sys.executable, Path(__file__).with_name("second_host.py"), pid, "-3.7"]}
    with live_rig(graph(folder, world), remote) as rig:
        policy = rig.launcher.processes["policy"]
        assert os.readlink(f"/proc/{policy.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        rig.command = (0.5, 0, 0)
        rig.walk()
        rig.run(3.0)
        rig.expect(lambda: rig.observer.value("delay_monitor", "delay_ms")["effect"]["p50"])
        return rig.observer.reports["delay_monitor"].values


@pytest.mark.flaky(reruns=1)
def test_the_delays_stay_right_with_the_policy_on_a_second_host_and_clock(tmp_path, monkeypatch):
    world = {"sensor_delay_ms": 8, "action_delay_ms": 15, "packet_loss": 0.1}
    if not can_make_hosts():
        pytest.skip(NEEDS)
    with second_namespace() as pid:
        monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
        monkeypatch.setenv("ROS_LOCALHOST_ONLY", "0")
        monkeypatch.setenv("FERRIS_OPEN_GRAPH", "1")
        monkeypatch.setenv(
            "FASTDDS_BUILTIN_TRANSPORTS", "UDPv4"
        )  # shared memory would bypass the wire
        # In a new process, since Fast DDS lists the network interfaces only once.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            values = pool.submit(walk_on_two_hosts, tmp_path, world, pid).result()
    delays = values["delay_ms"]
    print(json.dumps(values), file=sys.stderr)
    # The upper bounds leave room for a busy machine; bench/live_delays.py gives the accuracy.
    assert values["policy_clock_offset_ms"] == pytest.approx(-3700, abs=20)
    assert 7 < delays["sensor"]["p50"] < 40
    assert 14 < delays["action"]["p50"] < 50
    assert 23 < delays["total"]["p50"] < 80
    assert delays["sensor"]["loss"] > 0.05
