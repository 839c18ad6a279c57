"""Each driver against its emulator in this process, with a robot that holds a pose."""

import socket
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.signals import Sensors
from ferris_bridge.hardware import guard
from ferris_bridge.hardware.registry import checked_section, driver_class
from support import PATIENT
from support.robots import robot_file

pytest.importorskip("rclpy")
pytest.importorskip("can")
from ferris_bridge.graph.observer import Observer
from support.link_faults import behind_ros2_control

pytestmark = pytest.mark.live


@pytest.fixture
def transport():
    with Observer("start_up") as observer:
        yield observer.transport


@contextmanager
def linked(robot, transport, pose, firmware=(), listen_only=False):
    section = checked_section(robot, emulate=True)
    kind = driver_class(section)
    emulator = kind.emulator()(robot, {**section, **dict(firmware)}, transport)
    driver = kind(robot, section, transport, listen_only)
    level = np.array([[1.0, 0, 0, 0]]), np.zeros((1, 3)), np.array([[0, 0, 9.81]])
    sensors = Sensors(pose[None].copy(), 0 * pose[None], 0 * pose[None], *level)
    ticks = iter(range(10**9))

    def until(done):
        deadline = time.monotonic() + 30
        while not done():
            assert time.monotonic() < deadline, (driver.busy, driver.problem)
            for _ in range(2):
                emulator.serve(0.0)
                emulator.report(next(ticks), sensors, True)
            driver.receive()
            if driver.holds_link:
                driver.damp()

    try:
        yield driver, emulator, until, sensors
    finally:
        driver.close()
        emulator.close()


def can_robot(folder, ferris, protocol="damiao", interface="socketcan"):
    buses = [bus | {"interface": interface} for bus in ferris.hardware["buses"]]
    hardware = ferris.hardware | {"protocol": protocol, "buses": buses, "rate_hz": 500}
    return load_robot(robot_file(folder, hardware=hardware, safety=PATIENT))


@pytest.mark.parametrize(
    ("protocol", "interface", "timeout_s"),
    [("damiao", "slcan", 4.0), ("robstride", "socketcan", 4.0), ("cubemars", "socketcan", 0.0)],
)
def test_can_drives_get_their_time_out_and_are_enabled_into_damping(
    tmp_path, ferris, transport, protocol, interface, timeout_s
):
    robot = can_robot(tmp_path, ferris, protocol, interface)
    with linked(robot, transport, ferris.stand_pose) as (driver, emulator, until, _):
        until(lambda: emulator.damps() and driver.stamp_ns)
        assert driver.joints[0] == pytest.approx(ferris.stand_pose, abs=1e-3)
        assert emulator.held[4] == pytest.approx(ferris.damping, abs=0.01)
        assert [(d.enabled, d.timeout_s) for d in emulator.drives] == [(True, timeout_s)] * 12
        assert not emulator.violations


def test_can_drives_stay_disabled_in_an_impossible_pose(tmp_path, ferris, transport):
    pose = ferris.rest_pose + 2 * np.pi * np.eye(12)[4]
    with linked(can_robot(tmp_path, ferris), transport, pose) as (driver, emulator, until, _):
        until(lambda: driver.problem)
        assert "FR_thigh_joint reads 7.64 rad" in driver.problem
        assert not any(drive.enabled for drive in emulator.drives)


def test_a_range_that_the_drive_does_not_share_is_refused(tmp_path, ferris, transport):
    firmware = {"ranges": ferris.hardware["ranges"] | {"torque_nm": 54}}
    robot = can_robot(tmp_path, ferris)
    with linked(robot, transport, ferris.rest_pose, firmware) as (driver, emulator, until, _):
        until(lambda: driver.problem)
        assert "holds 54 for ranges.torque_nm, not 40" in driver.problem
        assert not any(drive.enabled for drive in emulator.drives)


def test_listening_changes_nothing_in_the_drives(tmp_path, ferris, transport):
    robot = can_robot(tmp_path, ferris, "robstride")
    with linked(robot, transport, ferris.rest_pose, listen_only=True) as (
        driver,
        emulator,
        until,
        _,
    ):
        until(lambda: driver.stamp_ns)
        assert not any(drive.enabled or drive.timeout_s for drive in emulator.drives)


def test_a_standing_go2_keeps_its_controller_and_a_rival_keeps_the_driver_quiet(
    tmp_path, transport
):
    pytest.importorskip("cyclonedds")
    robot = load_robot(robot_file(tmp_path, "go2", safety=PATIENT))
    with linked(robot, transport, robot.stand_pose) as (driver, emulator, until, sensors):
        until(lambda: "lay it down with the remote" in (driver.problem or ""))
        assert emulator.held[3].all()
        emulator.inject("rival")
        sensors.position[:] = robot.rest_pose
        until(lambda: "another controller" in (driver.problem or ""))
        assert (emulator.held.any(), emulator.commands) == (False, 0)
        emulator.inject("none")
        until(emulator.damps)
        assert not emulator.violations


def test_ros2_control_refuses_gains_that_its_delay_would_shake(tmp_path, ferris, transport):
    changes = behind_ros2_control(ferris)
    changes["hardware"]["drive_delay_ms"] = 20
    robot = load_robot(robot_file(tmp_path, safety=PATIENT, **changes))
    with linked(robot, transport, ferris.rest_pose) as (driver, emulator, until, _):
        until(lambda: "the loop's delay" in (driver.problem or ""))
        assert (driver.holds_link, emulator.commands) == (False, 0)


@pytest.mark.parametrize(("beats", "damps"), [(b"01", True), (b"10", False)])
def test_the_guard_damps_only_for_a_driver_that_held_the_link(monkeypatch, beats, damps):
    monkeypatch.setattr("ferris_bridge.core.control.guard.SINK_S", 0.5)
    damped = threading.Event()
    damper = type("Damper", (), {"period_s": 0.002, "damp": lambda self: damped.set()})()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.send(beats)
        ours.shutdown(socket.SHUT_WR)
        guard.watch(theirs, damper, Safety(timeout_s=60.0))
    assert damped.is_set() == damps
