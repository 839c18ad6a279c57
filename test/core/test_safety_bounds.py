"""Safety keys outside their bounds: the file opens with a warning, and drives no real robot."""

import math

import pytest

from ferris_bridge.core import InputError, load_robot
from ferris_bridge.core.config.safety import PLAUSIBLE, Safety
from ferris_bridge.graph.description import describe
from ferris_bridge.graph.options import Options
from ferris_bridge.hardware.registry import checked_section
from support import ferris_command
from support.robots import robot_file

SLIPS = {"max_tilt_rad": 45, "timeout_s": 100}


def test_every_number_has_bounds_that_hold_its_default():
    numbers = {key for key, field in Safety.model_fields.items() if field.annotation is not bool}
    assert numbers - {"gamepad", "leaning_joints"} == set(PLAUSIBLE)
    assert Safety().implausible() == []


@pytest.mark.parametrize("key", PLAUSIBLE)
def test_just_inside_is_plausible_and_just_outside_is_not(key):
    for bound, outwards in zip(PLAUSIBLE[key], (-math.inf, math.inf), strict=True):
        assert not Safety().model_copy(update={key: bound}).implausible()
        (problem,) = (
            Safety().model_copy(update={key: math.nextafter(bound, outwards)}).implausible()
        )
        assert problem.startswith(f"safety.{key}: ")


def test_the_file_opens_with_one_warning_for_each_key(tmp_path, caplog):
    path = robot_file(tmp_path, safety=SLIPS)
    assert load_robot(path).safety == load_robot(path).safety == Safety(**SLIPS)
    timeout, tilt = caplog.messages
    assert "safety.timeout_s: 100" in timeout
    assert "safety.max_tilt_rad: 45" in tilt


@pytest.mark.parametrize("changes", [{}, {"hardware": {"driver": "external"}}])
def test_real_hardware_is_refused(tmp_path, changes):
    path = robot_file(tmp_path, safety=SLIPS, **changes)
    words = r"timeout_s: 100 is outside .* 0\.02 to 2; safety.max_tilt_rad: 45 .*real hardware"
    with pytest.raises(InputError, match=words):
        describe(Options(str(path), "hardware"))  # for launch, run and excite
    with pytest.raises(InputError, match=words):
        checked_section(load_robot(path))  # for the hardware node alone, and joints


def test_a_simulator_an_emulator_and_a_listener_are_not(tmp_path):
    path = robot_file(tmp_path, safety=SLIPS)
    assert describe(Options(str(path))).nodes[0].name == "sim"
    assert describe(Options(str(path), "hardware", emulate=True)).nodes[0].name == "hardware"
    assert checked_section(load_robot(path), listen_only=True)["driver"] == "can"


def test_a_command_warns_on_standard_error(tmp_path):
    robot = robot_file(tmp_path, safety=SLIPS)
    result = ferris_command("urdf", "--robot", robot, "-o", tmp_path / "robot.urdf")
    assert result.returncode == 0
    assert result.stderr.count("warning: ") == 2
