"""The robot file's `hardware`, and the sums that the drivers rest on."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ferris_bridge.bring_up.doctor import accepts, check_imu, check_pose
from ferris_bridge.bring_up.joints import expected_motion
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.pd import delay_margin_s, limited_again, torque_now
from ferris_bridge.core.robot import Gains, load_robot
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.hardware.imu import ImuSettings, mounting_matrix
from ferris_bridge.hardware.registry import checked_section, driver_class
from support import ferris_command
from support.robots import robot_file

pytest.importorskip("can")


def one_bus(ferris, **changes):
    motors = {joint: number + 1 for number, joint in enumerate(ferris.joints)}
    return [{"interface": "socketcan", "channel": "can0", "motors": motors | changes}]


def ranges(ferris, **changes):
    return {"ranges": ferris.hardware["ranges"] | changes}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda r: {"driver": "cna"}, "hardware.driver: no driver 'cna'; did you mean can"),
        (lambda r: {"protocol": "damio"}, "did you mean damiao"),
        (lambda r: {"buses": one_bus(r)}, "load can0 to 324%, limit 97%; lower rate_hz to 299"),
        (lambda r: {"buses": one_bus(r, RR_calf_joint=1)}, "the id 1 is listed twice"),
        (lambda r: {"buses": one_bus(r, RR_calf_joint=16)}, "RR_calf_joint: 16 is out of range"),
        (lambda r: {"buses": one_bus(r, FL_knee=13)}, "no joint FL_knee"),
        (lambda r: {"buses": r.hardware["buses"][:3]}, "no motor for RR_hip_joint"),
        (lambda r: {"sign": 0}, "hardware.sign: expected 1 or -1"),
        (lambda r: {"ratio": {"FL.*": 1}}, "ratio: no value for FR_hip_joint"),
        (lambda r: ranges(r, torque_nm=10), "reaches 10 at the joint, but the limits need 20"),
        (lambda r: ranges(r, kd=2), "FL_hip_joint is given kd 2.5, and its drive ends at 2"),
        (lambda r: {"imu": {"topic": "my imu"}}, "imu.topic"),
    ],
)
def test_a_wrong_can_section_is_refused_by_its_key(tmp_path, ferris, change, words):
    robot = load_robot(robot_file(tmp_path, hardware=ferris.hardware | change(ferris)))
    with pytest.raises(InputError, match=words):
        checked_section(robot)


def test_ros2_control_needs_a_time_out_and_a_file_with_a_watchdog_stays_valid(tmp_path, ferris):
    section = {"driver": "ros2_control", "commands": "/c", "states": "/s", "rate_hz": 500}
    section |= {"joints": list(ferris.joints), "imu": {"topic": "/imu"}}
    for key in "command_timeout_ms", "watchdog_ms":
        assert checked_section(load_robot(robot_file(tmp_path, hardware=section | {key: 50})))
    with pytest.raises(InputError, match=r"command_timeout_ms: missing: .* for ever"):
        checked_section(load_robot(robot_file(tmp_path, hardware=section)))


def test_a_go2_is_not_started_without_a_named_interface():
    pytest.importorskip("cyclonedds")
    result = ferris_command("run", "--robot", "go2", "--backend", "hardware")
    assert result.returncode == 2
    assert "hardware.interface: missing, and there is no default" in result.stderr


def test_emulation_points_away_from_everything_that_is_real(tmp_path, ferris):
    pytest.importorskip("cyclonedds")
    go2 = load_robot(robot_file(tmp_path, "go2", hardware={"driver": "go2", "interface": "eth0"}))
    section = checked_section(go2, emulate=True)
    assert section["interface"] == "lo"
    assert section["domain"] > 200
    section = checked_section(ferris, emulate=True)
    assert {bus["interface"] for bus in section["buses"]} == {"emulated"}
    assert section["imu"]["topic"] == "emulator/imu"


def test_a_package_can_bring_its_own_driver(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from ferris_bridge.hardware.can.driver import CanDriver\nclass Mine(CanDriver): pass\n"
    )
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(
        "[ferris_bridge.drivers]\nmine = mine:Mine\nwrong = os:getcwd\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert driver_class({"driver": "mine"}).__name__ == "Mine"
    with pytest.raises(InputError, match="does not derive from Driver"):
        driver_class({"driver": "wrong"})


def test_the_backend_limits_the_drives_correction_and_leaves_the_rest_alone():
    gains, limit = Gains(np.full(2, 50.0), np.full(2, 2.0)), np.full(2, 20.0)
    command = JointCommand(np.array([19.0, 5.0]), np.zeros(2), np.zeros(2))
    now = np.full(2, -0.1), np.full(2, -1.0)
    assert torque_now(limited_again(command, gains, *now, limit), gains, *now).tolist() == [20, 12]


@pytest.mark.parametrize(("share", "grows"), [(0.9, False), (1.1, True)])
def test_the_delay_margin_is_where_a_simulated_loop_starts_to_grow(share, grows):
    kp, kd, inertia, dt = 50.0, 1.5, 0.02, 2e-5
    steps = round(share * delay_margin_s(Gains(np.array(kp), np.array(kd)), inertia) / dt)
    position, velocity, torques, trace = 0.1, 0.0, [0.0] * steps, []
    for step in range(50_000):
        torques.append(-kp * position - kd * velocity)
        velocity += torques[step] / inertia * dt
        position += velocity * dt
        trace.append(abs(position))
    assert (max(trace[-10_000:]) > 0.1) == grows


def test_a_mounted_imu_is_turned_into_the_bases_axes():
    base, mounting = (
        Rotation.from_rotvec([0.2, -0.4, 1.0]),
        Rotation.from_euler("xyz", [170, 20, 90], degrees=True),
    )
    spin, force = np.array([1.0, 2.0, 3.0]), np.array([0.5, -1.0, 9.0])
    reading = [np.roll((base * mounting).as_quat(), 1), *mounting.inv().apply([spin, force])]
    settings = ImuSettings(topic="imu", mounting_rpy_deg=[170, 20, 90])
    turned = mounting_matrix(settings) @ np.concatenate(reading)
    assert abs(turned[:4] @ np.roll(base.as_quat(), 1)) == pytest.approx(1)
    assert turned[4:] == pytest.approx([*spin, *force])


@pytest.mark.parametrize(
    ("reading", "failed"),
    [
        ([1, 0, 0, 0, 0, 0, 0, 0, 0, 9.8], []),
        ([1, 0, 0, 0, 0, 0, 0, 0, 0, 1.0], ["IMU units"]),
        ([1, 0, 0, 0, 0, 0, 0, 0, 0, -9.8], ["IMU frame"]),
        ([0, 1, 0, 0, 0, 0, 0, 0, 0, -9.8], ["IMU mounting"]),
    ],
)
def test_the_doctor_tells_an_imus_ills_apart(reading, failed):
    assert [f.check for f in check_imu(np.array([reading], float), True) if not f.ok] == failed


@pytest.mark.parametrize(("name", "own"), [("ferris", True), ("go2", False), ("g1", False)])
def test_the_doctor_advises_only_keys_that_the_driver_takes(name, own):
    pytest.importorskip("cyclonedds")
    robot = load_robot(name)
    section = checked_section(robot, emulate=True)
    driver = SimpleNamespace(robot=robot, section=section, check=driver_class(section).check)
    assert accepts(driver, {})
    assert (
        accepts(driver, {"rate_hz": 400.0})
        == accepts(driver, {"imu": section.get("imu", {})})
        == own
    )
    upside_down = np.array([[0, 1, 0, 0, 0, 0, 0, 0, 0, -9.8]])
    assert ("mounting_rpy_deg" in [*check_imu(upside_down, own)][-1].remedy) == own


def test_the_doctor_names_a_joint_that_woke_up_a_turn_away(ferris):
    assert check_pose(ferris, ferris.rest_pose).ok
    assert (
        "FR_hip_joint reads 6.28"
        in check_pose(ferris, ferris.rest_pose + 6.28 * np.eye(12)[3]).found
    )


def test_the_guided_test_says_which_way_the_foot_should_go(ferris, ferris_model):
    assert "to the left" in expected_motion(ferris_model, 0, ferris.stand_pose)
    assert "backward" in expected_motion(ferris_model, 1, ferris.stand_pose)
