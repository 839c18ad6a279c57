"""Commands, the gamepad, the stop button, the keyboard, and what drives and battery report."""

import numpy as np
import pytest

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.operators import Operators, StopButton
from ferris_bridge.core.faults import Code
from ferris_bridge.core.policy.contract import Commands
from ferris_bridge.core.shield.checks.health import HealthCheck
from ferris_bridge.core.shield.trips import Response

A, B, X, Y, DEAD_MAN = 0, 1, 2, 3, 9


@pytest.fixture
def operators():
    return Operators(Safety(stick_speed_mps=2), Commands(vx=(-0.5, 1.5)))


def press(operators, now, *held, axes=(0.0, 0.0, 0.0)):
    return operators.gamepad(now, axes, [int(index in held) for index in range(15)])


def responses(alarms):
    return [alarm.response for alarm in alarms]


def test_the_gamepad_outranks_teleop_which_outranks_cmd_vel_and_silence_is_zero(operators):
    arbiter = operators.arbiter
    press(operators, 0.0, DEAD_MAN, axes=(1.0, -7.0, 0.5))
    arbiter.offer("teleop", 0.2, 0.2, 0, 0)
    arbiter.offer("cmd_vel", 0.4, 0.3, 0, 0)
    assert arbiter.command(0.4).tolist() == [-0.5, 0.5, 0.5]
    assert [arbiter.command(now)[0] for now in (0.51, 0.71, 0.91)] == [0.2, 0.3, 0.0]
    arbiter.offer("cmd_vel", 1.0, 1.0, np.nan, 0)
    assert not arbiter.command(1.0).any()


def test_sticks_count_only_under_the_dead_man_button(operators):
    speeds = []
    for held in ((), (DEAD_MAN,), ()):
        press(operators, 0.0, *held, axes=(0.0, 1.0, 0.0))
        speeds.append(operators.arbiter.command(0.0)[0])
    assert speeds == [0.0, 1.5, 0.0]


@pytest.mark.parametrize("side", [1, -1])
def test_a_full_stick_asks_for_a_walking_pace_however_fast_the_policy_is(side):
    operators = Operators(Safety(), Commands(vx=(-3, 3), vy=(-2, 2), wz=(-2, 2)))
    press(operators, 0.0, Safety().gamepad.enable, axes=(side, side, side))
    assert operators.arbiter.newest()[1].tolist() == [1.2 * side, 1.2 * side, 2 * side]


def test_buttons_ask_once_a_stop_wins_and_only_stopping_needs_no_dead_man(operators):
    presses = [
        (A,),
        (X,),
        (DEAD_MAN, A),
        (DEAD_MAN, A),
        (DEAD_MAN, X),
        (Y,),
        (DEAD_MAN, A, B),
        (B,),
    ]
    asked = [press(operators, 0.0, *held) for held in presses]
    assert asked == [None, None, "stand", None, "walk", "sit", "estop", "estop"]


def test_a_gamepad_of_another_layout_can_stop_but_not_drive(operators):
    assert operators.gamepad(0.0, [1.0], [0, 1]) == "estop"
    assert operators.gamepad(0.0, [1.0], [0] * 9 + [1]) is None
    assert not operators.arbiter.command(0.0).any()
    assert "another layout" in next(operators.alarms(0.0, Mode.WALK)).fault.code.template


def test_a_lost_gamepad_stops_and_then_sits_the_robot_whoever_else_speaks(operators):
    def at(now, mode=Mode.WALK):
        return responses(operators.alarms(now, mode))

    assert at(100.0) == []
    press(operators, 100.0, DEAD_MAN, axes=(0.0, 1.0, 0.0))
    assert [at(100.4), at(100.6), at(105.1)] == [[], [Response.WARN], [Response.SIT]]
    operators.arbiter.offer("cmd_vel", 105.2, 0, 0, 0)
    assert at(105.2) == [Response.SIT]
    assert at(111.0, Mode.FAULT) == at(112.0, Mode.STAND) == []


def test_a_button_stops_when_pressed_or_silent_and_may_be_required():
    assert responses(StopButton(Safety(require_button=True)).alarms(0.0)) == [Response.DAMP]
    button = StopButton(Safety())
    assert responses(button.alarms(9.0)) == []
    button.on_message(10.0, False)
    assert responses(button.alarms(10.25)) == []
    assert responses(button.alarms(10.26)) == [Response.ESTOP]
    button.on_message(11.0, True)
    assert responses(button.alarms(11.0)) == [Response.ESTOP]


@pytest.mark.parametrize(
    ("part", "report", "response"),
    [
        ("drive", {"temperature_c": 69.9}, None),
        ("drive", {"temperature_c": 70.0}, Response.SLOW),
        ("drive", {"temperature_c": 80.0}, Response.SIT),
        ("drive", {"warning": "packets lost"}, Response.WARN),
        ("drive", {"fault": "encoder", "temperature_c": 90.0}, Response.DAMP),
        ("battery", {"charge": 0.21, "voltage": 24.1}, None),
        ("battery", {"charge": np.nan}, None),
        ("battery", {"charge": 0.2}, Response.SLOW),
        ("battery", {"charge": 0.1}, Response.SIT),
        ("battery", {"charge": np.nan, "voltage": 23.9}, Response.SIT),
        ("battery", {"charge": 1.0, "fault": "overheat"}, Response.SIT),
    ],
)
def test_each_report_gets_its_response_and_holds_in_silence(part, report, response):
    health = HealthCheck(Safety(battery_empty_v=24))
    getattr(health, part)(0.0, **report | ({"name": "knee"} if part == "drive" else {}))
    assert responses(health.alarms(1.0)) == ([] if response is None else [response])
    assert responses(health.alarms(9.0)) == [response or Response.WARN]


def told(alarms):
    return [(alarm.response, alarm.fault.code) for alarm in alarms]


@pytest.mark.parametrize(
    ("axes", "buttons", "fits"),
    [(3, 10, True), (2, 10, False), (3, 9, False), (6, 14, True), (7, 14, False), (7, 15, True)],
)
def test_the_layout_needs_its_axes_and_buttons_and_is_not_that_of_joy_node(
    operators, axes, buttons, fits
):
    operators.gamepad(0.0, [0.0] * axes, [0] * buttons)
    warnings = [] if fits else [(Response.WARN, Code.GAMEPAD_LAYOUT)]
    assert told(operators.alarms(0.0, Mode.WALK)) == warnings


def test_the_robot_file_may_give_another_layout():
    layout = {"enable": 4, "estop": 10, "wz": 3, "vy": 7, "get_up": 5}
    operators = Operators(Safety(gamepad=layout), Commands(vy=(-1, 1), wz=(-1, 1)))
    axes = [0, 0, 1, 0.5, 0, 1, 0, -0.25]

    def pressing(*held, buttons=11):
        return operators.gamepad(0.0, axes, [int(i in held) for i in range(buttons)])

    assert [pressing(4, 1), pressing(4, 5), pressing(4, 10)] == [None, "get_up", "estop"]
    assert operators.arbiter.command(0.0).tolist() == [0, -0.25, 0.5]
    assert pressing(4, 0, buttons=10) is None
    assert told(operators.alarms(0.0, Mode.WALK)) == [(Response.WARN, Code.GAMEPAD_LAYOUT)]


def test_a_gamepad_takes_the_command_only_from_the_press_of_the_dead_man_to_its_release(operators):
    operators.arbiter.offer("cmd_vel", 0.0, 0.3, 0.2, 0.1)
    commands = []
    for held, stick in ((), 1.0), ((DEAD_MAN,), 0.5), ((DEAD_MAN,), 7.0), ((), 1.0):
        press(operators, 0.5, *held, axes=(0.0, stick, 0.0))
        commands.append(operators.arbiter.command(0.5).tolist())
    assert commands == [[0.3, 0.2, 0.1], [0.75, 0, 0], [1.5, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("vx", "mode", "warns"),
    [(0.3, Mode.WALK, True), (0.3, Mode.STAND, False), (0, Mode.WALK, False)],
)
def test_an_operator_who_falls_silent_in_mid_walk_is_a_warning(operators, vx, mode, warns):
    assert operators.arbiter.newest()[1].tolist() == [0, 0, 0]
    operators.arbiter.offer("teleop", 9.0, np.nan, 0, 0)
    assert operators.arbiter.command(9.0).tolist() == [0, 0, 0]
    operators.arbiter.offer("cmd_vel", 10.0, vx, 0, 0)
    assert told(operators.alarms(10.5, mode)) == []
    assert told(operators.alarms(10.51, mode)) == [(Response.WARN, Code.OPERATOR_SILENT)] * warns


@pytest.mark.parametrize("down", [Mode.PASSIVE, Mode.FAULT])
def test_a_silent_gamepad_is_forgotten_only_while_the_robot_is_down(operators, down):
    press(operators, 10.0)
    assert told(operators.alarms(10.5, down)) == told(operators.alarms(10.5, Mode.STAND)) == []
    for now in 10.51, 15.0:
        assert told(operators.alarms(now, Mode.STAND)) == [(Response.WARN, Code.GAMEPAD_SILENT)]
    assert told(operators.alarms(10.51, down)) == told(operators.alarms(99.0, Mode.STAND)) == []


def test_a_robot_that_is_down_needs_no_operator():
    operators = Operators(Safety(operator_timeout_s=0.2), Commands())
    press(operators, 10.0)
    assert told(operators.alarms(10.3, Mode.PASSIVE)) == []


@pytest.mark.parametrize(
    ("button", "service"), [(11, "get_up"), (14, "next_policy"), (13, "previous_policy")]
)
def test_the_cross_gets_up_and_switches_only_under_the_dead_man_button(operators, button, service):
    presses = [(button,), (DEAD_MAN,), (DEAD_MAN, button), (DEAD_MAN, button)]
    assert [press(operators, 0.0, *held) for held in presses] == [None, None, service, None]


def test_a_worlds_script_ranks_between_teleop_and_cmd_vel(operators):
    arbiter = operators.arbiter
    for source, now in ("teleop", 0.1), ("script", 0.2), ("cmd_vel", 0.3):
        arbiter.offer(source, now, now, 0, 0)
    assert [arbiter.command(now)[0] for now in (0.3, 0.65, 0.75)] == [0.1, 0.2, 0.3]


def test_a_camera_policy_ranks_last(operators):
    operators.arbiter.offer("cmd_vel", 0.0, 0, 0, 0)
    operators.arbiter.offer("camera", 0.3, 0.4, 0, 0)
    assert [operators.arbiter.command(now)[0] for now in (0.4, 0.6, 0.9)] == [0, 0.4, 0]


def words_of_the_hoist(operators, times, *held):
    return [now for now in times if press(operators, now, *held) == "hoisted"]


def test_the_gamepad_says_hoisted_once_after_two_seconds_of_holding(operators):
    up, times = Safety().gamepad.get_up, np.arange(0, 6, 0.125)
    assert words_of_the_hoist(operators, times, up) == []
    assert words_of_the_hoist(operators, 6 + times, DEAD_MAN) == []
    assert words_of_the_hoist(operators, 12 + times, DEAD_MAN, up) == [14]


def test_letting_go_just_as_the_two_seconds_end_says_nothing(operators):
    up = Safety().gamepad.get_up
    assert words_of_the_hoist(operators, np.arange(0, 2, 0.125), DEAD_MAN, up) == []
    assert press(operators, 2.0, DEAD_MAN) is None


def test_neither_taps_nor_a_press_across_a_silence_say_hoisted(operators):
    up, gap_s = Safety().gamepad.get_up, Safety().command_timeout_s
    for began in 0, 2, 4:
        assert words_of_the_hoist(operators, began + np.arange(0, 1.8, 0.125), DEAD_MAN, up) == []
        assert press(operators, began + 1.875, DEAD_MAN) is None
    assert words_of_the_hoist(operators, np.arange(10, 20, 1.25 * gap_s), DEAD_MAN, up) == []
    assert words_of_the_hoist(operators, np.arange(30, 40, gap_s), DEAD_MAN, up) == [32]
