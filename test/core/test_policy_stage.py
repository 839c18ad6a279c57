"""The policy's stage, and the shield's end of adaptation, by themselves."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.policy_stage import PolicyStage
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.tuning_server import TuningRequest, TuningServer
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.io import PolicyIO
from ferris_bridge.core.policy.tuning import Scales, scales_refusal
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.importers import open_policy
from support.snapshots import with_safety
from support.tiny_policies import at_rest, write_policy
from support.toy_robot import Toy


@pytest.fixture(scope="session")
def source(go2, tmp_path_factory):
    return open_policy(write_policy(tmp_path_factory.mktemp("policy")), go2)


@pytest.fixture
def stage(go2, source):
    return PolicyStage(go2, {"default": Policy(source, go2, tunable=True)}, 10.0)


def test_late_steps_are_skipped_and_counted_once_the_policy_has_run(stage, go2):
    seen = [(pytest.approx(stage.due), stage.steps, stage.missed_steps)]
    for now, age_s in (10.07, 0.401), (10.05, 0.4), (10.101, 0.0), (10.165, 0.0):
        assert (stage.step(now, at_rest(go2), age_s) is None) == (age_s > 0.4)
        seen.append((pytest.approx(stage.due), stage.steps, stage.missed_steps))
    assert seen == [(10.02, 0, 0), (10.08, 0, 0), (10.1, 1, 0), (10.12, 2, 0), (10.18, 3, 2)]


@pytest.mark.parametrize(("mode", "offset"), [("walk", 0.01), ("stand", 0.0), ("unknown", 0.0)])
def test_the_policy_gets_the_command_only_while_walking(stage, go2, mode, offset):
    assert stage.mode is Mode.PASSIVE
    stage.on_mode(mode)
    assert stage.mode.label == mode.replace("unknown", "passive")
    stage.operators.arbiter.offer("cmd_vel", 10.0, 4.0, 0.0, 0.0)
    assert stage.step(10.02, at_rest(go2), 0.0) == pytest.approx(
        go2.stand_pose + offset, abs=0.11e-2
    )


@pytest.mark.parametrize(("scale", "vx"), [(1.0, 9), (0.5, 4.5), (1.01, 0), (-0.1, 0), (np.nan, 0)])
def test_the_speed_scale_acts_on_the_clipped_command_and_a_wrong_one_stops(stage, scale, vx):
    stage.operators.arbiter.offer("cmd_vel", 10.0, 30.0, 0.0, 0.0)
    assert stage.command(10.0)[0] == 9
    stage.on_speed_scale(scale)
    assert stage.command(10.0)[0] == vx


def test_the_policy_takes_only_a_tuning_within_bounds(stage):
    layout = stage.policy.io.layout
    assert (stage.on_tuning(layout.high), stage.on_tuning(2 * layout.high)) == (True, False)
    assert stage.policy.io.tunings.tolist() == [layout.high.tolist()]


WIDE_SCALES = {"least_scale": 0.4, "most_gain_scale": 2.5, "most_action_scale": 1.5}


class Adapter:
    def __init__(self, robot, source, tolerated_ms=None):
        contract = source.contract
        self.toy = Toy(replace(robot), Mode.STAND, tolerated_delay_ms=tolerated_ms)
        self.shield, io = self.toy.shield, PolicyIO(contract, robot)
        self.server, self.stiff = TuningServer(self.shield, io), io.layout.neutral.copy()
        self.stiff[io.layout.kp] = 2.0

    def send(self, now, **request):
        self.server.on_request(TuningRequest(**request))
        self.server.step(now)
        return self.server.state()

    def active(self, now):
        self.server.step(now)
        return self.server.gate.active.max()

    def offer(self, now, number=1, **keys):
        return self.send(now, number=number, tuning=self.stiff.tolist(), **keys)


def test_a_tuning_reaches_the_shields_gains_over_two_seconds(go2, source):
    adapter = Adapter(go2, source)
    server, shield = adapter.server, adapter.shield
    assert server.state() == {"number": 0, "on_probation": False, "ended": None, "veto": None}
    assert adapter.active(0.0) == 1.0
    assert adapter.offer(0.099)["number"] == 0
    server.step(0.1)
    assert server.state() == {"number": 1, "on_probation": True, "ended": None, "veto": None}
    assert [adapter.active(now) for now in (1.1, 2.1, 2.2)] == [1.5, 2.0, 2.0]
    shield.walk()
    assert adapter.toy.run(0.5)[-1, 1].tolist() == [40.0] * 12


@pytest.mark.parametrize(
    ("own", "asked", "in_force"),
    [(30, 20, 20), (30, 40, 30), (None, 20, 20), (None, None, None), (0, None, 0)],
)
def test_a_tuning_can_only_lower_the_tolerated_delay_and_while_it_holds(
    go2, source, own, asked, in_force
):
    adapter = Adapter(go2, source, own)
    adapter.offer(0.0, tolerated_delay_ms=asked)
    assert adapter.shield.delay.tolerated_ms == (np.inf if in_force is None else in_force)
    assert adapter.send(1.0, number=2, withdraw="worse")["number"] == 1
    assert adapter.send(2.0, number=1)["number"] == 1
    assert adapter.send(2.5, number=1, withdraw="worse")["ended"] == (1, "rolled back: worse")
    assert adapter.shield.delay.tolerated_ms == (np.inf if own is None else own)


def test_a_probation_lasts_three_seconds_from_the_last_offer_and_blends_back(go2, source):
    adapter = Adapter(go2, source)
    adapter.offer(0.0)
    assert adapter.send(3.0)["on_probation"]
    adapter.offer(3.25)
    assert [adapter.send(now)["on_probation"] for now in (6.25, 6.5)] == [True, False]
    assert adapter.active(7.0) == 1.75
    assert adapter.offer(8.0)["number"] == 0
    adapter.offer(9.0, 2)
    assert adapter.offer(9.5, 2, keep=True)["on_probation"] is False
    assert adapter.offer(10.0, 2)["on_probation"] is False
    assert adapter.server.roll_back(11.0) is None
    assert adapter.server.state()["ended"] == (2, "rolled back: the operator asked")
    assert "nothing to roll back" in adapter.server.roll_back(11.0)


def test_what_slows_the_robot_vetoes_a_tuning(go2, source):
    adapter = Adapter(go2, source)
    adapter.shield.report([Alarm(Response.SLOW, Fault(Code.REPORTED, detail="warm"))])
    state = {"number": 0, "on_probation": False, "ended": (1, "refused: warm"), "veto": "warm"}
    assert adapter.offer(0.0) == state


@pytest.mark.parametrize(
    ("advice", "mode", "scale"),
    [("slow", Mode.STAND, 0.5), ("sit", Mode.SIT, 0.5), ("none", Mode.STAND, 1.0)],
)
def test_the_adapters_advice_holds_until_it_is_lifted(go2, source, advice, mode, scale):
    adapter = Adapter(go2, source)
    adapter.send(0.0, advice=advice, reason="limping")
    assert adapter.toy.fault == ("limping" if advice == "sit" else None)
    adapter.send(1.0)
    assert bool(adapter.server.slowing) == (scale < 1)
    adapter.toy.run(0.02)
    assert (adapter.toy.mode, adapter.shield.speed_scale[0]) == (mode, scale)
    assert (adapter.server.roll_back(1.0) is None) == (scale < 1)
    assert adapter.server.slowing is None


def test_the_operators_scales_blend_in_over_a_second_and_veto_adaptation(go2, source):
    adapter = Adapter(with_safety(go2, **WIDE_SCALES), source)
    server, wanted = adapter.server, Scales(1.5, 0.5, 0.8)
    assert server.set_scales(1.0, wanted) is server.set_scales(1.25, wanted) is None
    server.step(1.5)
    assert server.scales == pytest.approx(Scales(1.25, 0.75, 0.9))
    assert adapter.shield.controllers[0].gains.kp[0] == 25
    assert adapter.offer(2.0)["ended"][1].startswith("refused: the operator has scaled")
    gains = adapter.shield.controllers[0].gains
    assert (server.scales, gains.kp[0], gains.kd[0]) == (wanted, 30, 0.25)
    server.set_scales(3.0, Scales())
    server.step(3.25)
    assert (server.scales.kp_scale, server.state()["veto"]) == (1.375, None)
    server.step(4.0, selected=False)
    assert (server.scales, server.state()["veto"]) == (Scales(), "another policy runs")


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("kp_scale", 0.9, 1.25), ("kd_scale", 0.9, 1.25), ("action_scale", 0.9, 1.1)],
)
def test_by_default_only_scales_that_were_tried_are_allowed(go2, source, name, low, high):
    server = Adapter(go2, source).server
    values = low - 0.01, low, high, high + 0.01
    allowed = [server.set_scales(0.0, Scales(**{name: value})) is None for value in values]
    assert allowed == [False, True, True, False]


def test_a_biped_is_made_softer_only_if_its_robot_file_says_so(g1):
    softer = Scales(action_scale=0.95)
    assert "allowed 1 to 1.1" in scales_refusal(g1, softer)
    assert scales_refusal(with_safety(g1, least_scale=0.9), softer) is None


def test_scales_keep_within_the_robot_files_bounds_and_the_drives(go2, source):
    adapter = Adapter(with_safety(go2, **WIDE_SCALES), source)
    server = adapter.server
    assert (
        server.set_scales(0.0, Scales(action_scale=1.6))
        == "action_scale is 1.6, allowed 0.4 to 1.5 by the robot's `safety`"
    )
    assert server.set_scales(0.0, Scales(kd_scale=np.nan)).startswith("kd_scale is nan")
    adapter.shield.gain_limits = GainLimits(kp=[25.0] * 12)
    assert server.set_scales(0.0, Scales(1.5)).endswith("its drive ends at 25")
    assert adapter.offer(0.0)["ended"][1].endswith("its drive ends at 25")
    assert adapter.send(0.5, number=2, tuning=[1.0])["ended"][1].endswith("numbers, not 1")
    adapter.shield.gain_limits = GainLimits()
    adapter.offer(1.0, 3)
    assert server.set_scales(1.0, Scales(1.5)).startswith("kp_scale is 3")
    assert server.wanted_scales == Scales()


@pytest.fixture
def several(go2, tmp_path):
    """Each policy's action is a hundredth of its input: the command, a height, or its steps."""
    height = {"height": {"default": 4.0, "range": [0, 9], "timeout_s": 0.05}}
    topic = [{"term": "topic", "params": {"name": "height"}}]
    steps = [{"term": "leg_phase", "params": {"period_s": 1.0, "offsets": [0]}, "scale": 50}]
    tall = {"terms": topic, "channels": height, "rate_hz": 25, "commands": {"vx": [-2, 2]}}
    folders = {
        "default": write_policy(tmp_path / "a"),
        "tall": write_policy(tmp_path / "b", 1, **tall),
        "get_up": write_policy(tmp_path / "c", 1, terms=steps),
    }  # fmt: skip
    policies = {name: Policy(open_policy(each, go2), go2) for name, each in folders.items()}
    stage = PolicyStage(with_safety(go2, **WIDE_SCALES), policies, 10.0)
    stage.on_mode("walk")
    return stage


def action(stage, robot):
    return round(float(stage.step(stage.due, at_rest(robot), 0.0)[0]) * 400, 3)


def test_the_selected_policy_steps_at_its_rate_with_its_ranges_scales_and_channels(several, go2):
    several.operators.arbiter.offer("cmd_vel", 10.0, 7.0, 0.0, 0.0)
    assert action(several, go2) == 7
    several.on_selection(Selection("tall", scales={"tall": Scales(action_scale=0.5)}))
    assert (action(several, go2), several.due) == (2, pytest.approx(10.08))
    assert (several.name, several.scales.action_scale, several.command(10.0)[0]) == ("tall", 0.5, 2)
    assert several.operators._reach[0].tolist() == [1.2, 1.2]
    several.on_channel(10.08, "tall", "height", [6.0])
    assert [action(several, go2) for _ in range(3)] == [3, 3, 2]


@pytest.mark.parametrize(
    "selection", [Selection("unknown"), Selection("tall", scales={"tall": Scales(action_scale=9)})]
)
def test_a_selection_that_cannot_be_the_shields_is_ignored(several, go2, selection):
    several.on_selection(selection)
    action(several, go2)
    assert several.name == "default"
    assert not several.on_tuning(several.policy.io.layout.neutral, "unknown")


def test_the_get_up_policy_runs_in_its_mode_and_starts_anew_each_time(several, stage, go2):
    seen = []
    for mode in "get_up", "get_up", "get_up", "walk", "get_up":
        several.on_mode(mode)
        seen.append(action(several, go2))
    assert seen == [0, 1, 2, 0, 0]
    stage.on_mode("get_up")
    assert (action(stage, go2), stage.name) == (0, "default")


def test_a_preview_is_always_a_first_step_with_that_policys_own_ranges(several, go2):
    assert several.look_ahead(10.0, at_rest(go2)) is None
    several.on_selection(Selection(preview="get_up"))
    for _ in range(3):
        name, targets = several.look_ahead(10.0, at_rest(go2))
        assert (name, targets[0]) == ("get_up", 0)
    several.on_selection(Selection(preview="default"))
    assert several.look_ahead(10.0, at_rest(go2)) is None
    several.operators.arbiter.offer("cmd_vel", 10.0, 7.0, 0.0, 0.0)
    assert several.command(10.0, "tall")[0] == 2


def test_an_idle_policys_estimator_keeps_up(several, go2):
    calls, sensors = [], at_rest(go2)
    for name in "default", "tall":
        several.policies[name].estimator = SimpleNamespace(
            update=lambda *given: calls.append(given)
        )
    several.look_ahead(10.0, sensors)
    assert calls == [(sensors, 0.02)]


def test_scales_begin_as_trained_and_a_late_step_does_not_overshoot_them(go2, source, stage):
    server = TuningServer(Toy(go2).shield, PolicyIO(source.contract, go2))
    assert stage.scales == server.scales == Scales()
    server.set_scales(0.0, Scales(kp_scale=1.2))
    server.step(1.5)
    assert server.scales == Scales(kp_scale=1.2)
