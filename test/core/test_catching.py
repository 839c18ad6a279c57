"""The backup takes the legs from a policy that is silent, wild or about to cause a fall."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from test_getting_up import Faller
from test_shield_stage import STEP_S, Rig

from ferris_bridge.core.control.backup import Backup
from ferris_bridge.core.control.controllers import Controller
from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.core.control.modes import Mode, Phase
from ferris_bridge.core.control.shield_loop import SensorSample, ShieldLoop
from ferris_bridge.core.control.switching import Switcher
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import Hoist
from ferris_bridge.core.shield.trips import Alarm, InputAges, Response
from ferris_bridge.core.signals import Sensors
from ferris_bridge.importers import open_policy
from support.snapshots import forecast_of, one, with_safety
from support.tiny_policies import at_rest, write_policy
from support.toy_robot import Toy, shield_of

YES, NO = np.ones(1, bool), np.zeros(1, bool)
WILD = Fault(Code.REPORTED, detail="wild")
PER_COMMAND = 0.01 * 0.25
"""How far the backup's targets lie from standing, for each unit of its command."""
CREEP = 0.15


@pytest.fixture(scope="module")
def source(go2, tmp_path_factory):
    return open_policy(write_policy(tmp_path_factory.mktemp("backup"), kp=44, kd=0.7), go2)


@pytest.fixture
def toy(go2, source):
    return Toy(go2, backup=source)


def offset(toy, seconds=0.02):
    """Of the last targets, in units of the backup's command."""
    return (toy.run(seconds)[-1, 0, 0] - toy.robot.stand_pose[0]) / PER_COMMAND


@pytest.mark.parametrize("response", [Response.CATCH, Response.CATCH_OR_DAMP])
def test_a_catch_is_at_once_and_the_robot_steps_halts_and_lies_down(toy, response):
    shield = toy.shield
    toy.policy = lambda now: toy.robot.stand_pose + 0.05
    assert (shield.caught[0], shield.catches[0], shield.policy_runs()[0]) == (False, 0, True)
    toy.run(0.1)
    shield.trip(Alarm(response, WILD))
    assert (toy.mode, toy.fault, shield.in_charge()) == (Mode.SIT, "wild", "backup")
    assert offset(toy) == pytest.approx(CREEP, abs=1e-3)
    assert (toy.allowed.kp[0, 0], toy.allowed.kd[0, 0]) == (44, 0.7)
    assert offset(toy, 0.96) == pytest.approx(CREEP, abs=1e-3)
    assert offset(toy, 0.06) == pytest.approx(0.0, abs=1e-3)
    toy.run(toy.robot.safety.stop_s - 0.1)
    assert (shield.in_charge(), shield.policy_runs()[0]) == ("backup", False)
    toy.run(0.1)
    assert shield.in_charge() == "sit"
    toy.run(3.0)
    assert (toy.mode, shield.catches[0]) == (Mode.FAULT, 1)
    assert shield.reset() is shield.stand() is shield.walk() is None
    assert toy.run(3.0)[-1, 1].tolist() == toy.robot.walk_gains.kp.tolist()
    assert shield.in_charge() == "default"


def test_the_policy_that_was_caught_can_do_no_more_harm(toy):
    toy.policy = lambda now: np.full(12, np.nan)
    toy.run(0.02)
    assert (toy.shield.in_charge(), toy.shield.faults[0].code) == ("backup", Code.TARGET_NOT_FINITE)
    toy.shield.trip(Alarm(Response.CATCH, WILD))
    assert offset(toy, 0.5) == pytest.approx(CREEP, abs=1e-3)
    assert toy.shield.catches[0] == 1


@pytest.mark.parametrize(
    ("response", "in_charge"),
    [
        (Response.SIT, "backup"),
        (Response.SIT_UNAIDED, "sit"),
        (Response.CATCH_OR_DAMP, "damping"),
        (Response.DAMP, "damping"),
        (Response.ESTOP, "damping"),
    ],
)
def test_what_takes_the_legs_from_the_backup(toy, response, in_charge):
    toy.shield.trip(Alarm(Response.CATCH, WILD))
    toy.shield.trip(Alarm(response, WILD))
    assert toy.shield.in_charge() == in_charge


@pytest.mark.parametrize(
    ("response", "in_charge"), [(Response.CATCH, "sit"), (Response.CATCH_OR_DAMP, "damping")]
)
def test_a_robot_that_no_policy_moves_is_not_caught(go2, source, response, in_charge):
    toy = Toy(go2, Mode.STAND, backup=source)
    toy.shield.trip(Alarm(response, WILD))
    assert (toy.shield.in_charge(), toy.shield.caught[0]) == (in_charge, False)


def test_a_robot_that_gets_up_is_not_caught(toy):
    toy.shield.modes.phase[:] = Phase.GET_UP
    toy.shield.trip(Alarm(Response.CATCH, WILD))
    assert not toy.shield.caught[0]


def test_a_catch_cuts_a_blend_or_a_switch_short(go2, source):
    toy = Toy(go2, Mode.STAND, backup=source)
    toy.shield.walk()
    toy.run(0.06)
    toy.shield.change_policy(toy.now, 0, YES)
    toy.shield.trip(Alarm(Response.CATCH, WILD))
    assert toy.run(0.02)[0, 1, 0] == 44


@pytest.mark.parametrize(("hoist", "in_charge"), [(None, "sit"), (Hoist(), "damping")])
def test_a_backup_that_fails_loses_the_legs_as_a_policy_without_one_would(
    go2, source, hoist, in_charge
):
    toy = Toy(replace(go2, hoist=hoist), backup=source)
    toy.shield.catcher.backup.policy.step = lambda *_, **__: np.full((1, 12), np.nan)
    toy.shield.trip(Alarm(Response.CATCH, WILD))
    assert np.isfinite(toy.run(0.02)).all()
    assert toy.shield.in_charge() == in_charge


def test_a_biped_stays_on_its_backup_until_it_hangs(go2, source):
    toy = Toy(replace(go2, hoist=Hoist()), backup=source)
    toy.ages["policy"] = 1.0
    toy.run(5.0)
    assert (toy.mode, toy.shield.in_charge()) == (Mode.SIT, "backup")
    assert toy.shield.hoisted() is None
    assert toy.mode is Mode.FAULT


@pytest.mark.parametrize(("lost", "in_charge"), [("encoder", "backup"), ("joints", "damping")])
def test_the_backup_gets_a_robot_down_that_has_lost_a_sensor(toy, lost, in_charge):
    if lost == "encoder":
        toy.set("position", 3, np.nan)
        toy.ages["joints"] = 0.1
    else:
        toy.ages["joints"] = 0.101
    toy.run(0.4)
    assert toy.shield.in_charge() == in_charge


def test_the_backup_is_not_blamed_for_the_policys_time_at_a_stop(toy):
    toy.spoil = lambda sensors: sensors.position.__setitem__((0, 3), toy.rng.normal(1.06, 1e-3))
    toy.run(0.34)
    assert (toy.shield.in_charge(), toy.shield.faults[0].code) == ("backup", Code.HARD_STOP)
    toy.run(0.2)
    assert toy.shield.in_charge() == "damping"


@pytest.mark.parametrize(("blocked_at_rad", "in_charge"), [(0.0, "backup"), (-0.7, "damping")])
def test_a_joint_at_full_torque_is_damped_only_if_the_backup_strains_it_too(
    go2, source, blocked_at_rad, in_charge
):
    toy = Toy(with_safety(go2, catch_factor=100), backup=source)
    angle = go2.stand_pose[1] + blocked_at_rad
    toy.policy = lambda now: go2.stand_pose + one(1, 1.5)
    toy.spoil = lambda sensors: sensors.position.__setitem__((0, 1), toy.rng.normal(angle, 0.03))
    while not toy.fault and toy.now < 20:
        toy.run(0.02)
    assert (toy.shield.faults[0].code, toy.shield.catches[0]) == (Code.JOINT_BLOCKED, 1)
    toy.run(0.06)
    assert toy.shield.in_charge() == in_charge


def test_gains_of_the_backup_that_the_driver_would_refuse_forbid_walking(go2, source):
    toy = Toy(go2, Mode.STAND, backup=source)
    toy.shield.gain_limits = GainLimits(kp=[43.0] * 12)
    assert toy.shield.walk().startswith("the backup: ")


@pytest.mark.parametrize(
    ("factor", "risk", "caught"), [(1, 1.15, False), (1, 1.16, True), (2, 2.3, False)]
)
def test_a_fresh_forecast_of_a_fall_is_a_catch(go2, source, factor, risk, caught):
    toy = Toy(with_safety(go2, catch_factor=factor), backup=source)
    toy.shield.forecasts.offer(toy.now - 0.02, forecast_of(go2, risk=risk))
    toy.run(0.02)
    assert (toy.fault, toy.shield.forecast) == (None, None)
    toy.shield.forecasts.offer(toy.now, forecast_of(go2, risk=risk))
    toy.run(0.02)
    assert toy.shield.faults[0] == (Fault(Code.FALL_FORECAST) if caught else None)
    assert toy.shield.caught[0] == caught


@pytest.mark.parametrize(
    ("traits", "factors"),
    [
        ({}, (2.0, 2.0)),
        ({"sees": True}, (3.0, 6.0)),
        ({"motion_s": 5.0}, (3.0, 6.0)),
        ({"has_channels": True}, (2.0, 6.0)),
    ],
)
def test_a_policy_that_rightly_moves_boldly_is_given_more_room(go2, traits, factors):
    robot = with_safety(go2, catch_factor=2)
    biped = Controller("a", replace(robot, hoist=Hoist()), go2.walk_gains, **traits)
    assert biped.catch_factors == factors
    assert replace(biped, robot=robot).catch_factors == pytest.approx(1.15 * np.array(factors))


def leap(toy, by_rad):
    toy.policy = lambda now: toy.robot.stand_pose + by_rad
    toy.run(0.02)
    return toy.shield.faults[0] and toy.shield.faults[0].code


@pytest.mark.parametrize(
    "excuse", ["", "switch", "stand-in", "compensation", "command", "command in sit", "slowed"]
)
def test_targets_may_leap_only_for_a_reason_that_the_shield_knows(toy, go2, excuse):
    shield = toy.shield
    if excuse == "switch":
        shield.change_policy(toy.now, 0, YES)
    elif excuse == "stand-in":
        toy.set("velocity", 0, np.nan)
    elif excuse == "compensation":
        shield.forecasts.offer(toy.now, forecast_of(go2, compensates=True))
    elif excuse == "command in sit":
        shield.sit()
    elif excuse == "slowed":
        shield.trip(Alarm(Response.SLOW, WILD))
        toy.run(0.02)
    shield.command[0, 0] = 0.12 * (excuse in ("command", "command in sit", "slowed"))
    caught = excuse in ("", "command in sit", "slowed")
    assert leap(toy, 0.22) == (Code.TARGETS_LEAP if caught else None)


@pytest.mark.parametrize(("heard", "followed"), [(0.0, 0.12), (0.12, 0.0)])
def test_a_leap_is_judged_by_the_command_that_the_policy_followed(toy, heard, followed):
    toy.shield.command[0, 0] = heard
    toy.shield.followed = np.array([[followed, 0.0, 0.0]])
    assert leap(toy, 0.22) == (None if followed else Code.TARGETS_LEAP)


def test_steady_compensation_excuses_no_leap(toy, go2):
    for by_rad in [0.0] * 20 + [0.2]:
        toy.shield.forecasts.offer(toy.now, forecast_of(go2, compensates=True))
        code = leap(toy, by_rad)
    assert (code, toy.shield.delay.compensated[0]) == (Code.TARGETS_LEAP, True)


@pytest.mark.parametrize(("age_s", "code"), [(0.0, Code.TARGETS_FROZEN), (0.01, None)])
def test_only_new_targets_can_repeat(toy, age_s, code):
    toy.shield.command[0, 0] = 0.5
    toy.trot(0.05)
    toy.run(0.5)
    toy.ages["policy"] = age_s
    with np.errstate(all="raise"):
        assert [leap(toy, 0.0) for _ in range(6)][-1] == code


def test_the_backup_steps_at_its_own_rate_and_at_once_for_a_catch(go2, source):
    backup, sensors, command = Backup(source, go2, 1), at_rest(go2), np.zeros((1, 3))
    assert backup.targets.tolist() == [go2.stand_pose.tolist()]

    def steps(now):
        backup.act(now, sensors, command, YES, None)
        return backup.policy.io.steps[0]

    assert [steps(now) for now in (1.0, 1.013, 1.015, 1.028)] == [1, 1, 2, 2]
    backup.catch()
    assert steps(1.028) == 3


def test_the_backup_steps_for_a_second_after_a_catch_or_a_command(go2, source):
    backup, sensors = Backup(source, go2, 1), at_rest(go2)

    def act(now, vx=0.0, caught=YES):
        stepping = backup.act(now, sensors, np.array([[vx, 0.0, 0.0]]), caught, None)
        return stepping[0], pytest.approx(backup.targets[0, 0] / PER_COMMAND, abs=1e-4)

    assert act(1.0, caught=NO) == (False, CREEP)
    assert [act(now) for now in (2.0, 2.98, 3.0)] == [(True, CREEP), (True, CREEP), (False, 0.0)]
    assert [act(4.0, 0.5), act(4.98), act(5.0)] == [(True, 0.5), (True, CREEP), (False, 0.0)]
    backup.watch(6.0, sensors, backup.targets, YES, YES)
    assert act(7.0) == (False, 0.0)
    backup.watch(8.0, sensors, backup.targets, YES, NO)
    assert act(9.0) == (True, CREEP)


def test_a_waiting_backup_takes_the_targets_that_were_sent_for_its_own(go2, source):
    backup, sensors = Backup(source, go2, 1), at_rest(go2)
    io, sent = backup.policy.io, go2.stand_pose[None] + 0.5
    for now in 1.0, 1.005, 1.02:
        backup.watch(now, sensors, sent, YES, NO)
    assert (io.steps[0], io.last_action[0, 0]) == (2, pytest.approx(2.0))
    assert backup.policy.inputs["obs"][0] == pytest.approx([0, 0, CREEP])
    backup.watch(1.04, sensors, sent + 1, YES, YES)
    assert io.last_action[0, 0] == pytest.approx(2.0)
    backup.watch(1.06, sensors, sent, NO, NO)
    assert (io.steps[0], io.last_action[0, 0]) == (0, 0.0)
    backup.watch(1.061, sensors, sent, YES, NO)
    assert io.steps[0] == 1


def test_the_backup_watches_a_batch_of_which_one_robot_walks(go2, source):
    backup, walking = Backup(source, go2, 2), np.array([False, True])
    backup.watch(1.0, at_rest(go2, 2), backup.targets, walking, np.zeros(2, bool))
    assert backup.policy.io.steps.tolist() == [0, 1]


def test_a_policy_may_go_without_the_forecast(go2, tmp_path):
    forecast, shown = forecast_of(go2, compensates=True), []
    Sensors.from_rows(forecast.change).angular_velocity[:] = 1.0
    for wanted in True, False:
        terms = [{"term": "angular_velocity"}]
        folder = write_policy(tmp_path / str(wanted), terms=terms, delay_compensation=wanted)
        policy = Policy(open_policy(folder, go2), go2)
        policy.step(at_rest(go2), np.zeros((1, 3)), forecast=forecast)
        shown.append(policy.inputs["obs"][0, 0])
    assert shown == [1.0, 0.0]


def test_the_shield_keeps_its_backup_up_to_date(toy):
    toy.policy = lambda now: toy.robot.stand_pose + 0.05
    toy.run(0.1)
    assert toy.shield.catcher.backup.policy.io.last_action[0] == pytest.approx(np.full(12, 0.2))


@pytest.fixture
def rig(go2, source, tmp_path):
    robot = replace(with_safety(go2, timeout_s=0.125), hardware={"driver": "go2"})
    return Rig(robot, open_policy(write_policy(tmp_path), go2), backup=source).step().walking()


def test_the_stage_tells_of_a_catch_and_is_ready_without_its_policy(rig):
    assert rig.sent["selection"][-1].has_legs
    rig.policy = False
    assert rig.step(6).code is Code.SILENT
    assert (rig.sent["controller"][-1], rig.sent["gains"][-1][0]) == ("backup", 44)
    assert (rig.sent["selection"][-1].has_legs, rig.stage.ready(rig.now, 0.0)) == (False, True)
    rig.now += 0.001
    rig.offer()
    assert not rig.stage.loop.step_due(rig.now)  # the backup keeps its own time


def test_refused_targets_are_caught_under_their_own_name(rig):
    rig.digest = "policy:0123456789abcdef"
    assert (rig.step(6).code, rig.sent["controller"][-1]) == (Code.OTHER_POLICY, "backup")


def test_each_step_is_reported_to_the_forecast(rig):
    loop = rig.stage.loop
    rig.shield.delay.assume(np.array([0.03]))
    rig.stage.operators.arbiter.offer("cmd_vel", rig.now, 0.5, 0.0, 0.0)
    rig.imu_age_s = 0.05
    report = rig.step().stage.loop.report()
    assert (report.now, report.period_s, report.delay_s[0]) == (rig.now, 0.02, 0.03)
    assert report.reading.tolist() == at_rest(rig.robot).as_rows().tolist()
    assert (report.missing.sum(), report.walking[0], report.caught[0]) == (10, True, False)
    assert report.targets is loop.allowed.targets
    assert rig.shield.command.tolist() == [[0.5, 0, 0]]
    rig.shield.delay.period_s = 0.01
    assert loop.report().period_s == 0.01


def test_no_delay_is_measured_from_stand_ins(rig):
    sent, observed = [], []
    rig.shield.delay.sent = lambda *_: sent.append(rig.now) or STEP_S / 2
    rig.shield.delay.observe = lambda _, __, sound: observed.append(sound[0])
    rig.step()
    rig.joints_age_s = 0.05
    rig.step()
    rig.stage.loop._observe_at = rig.now
    rig.step()
    assert (len(sent), observed) == (1, [True, True, False])


class Three:
    """Three robots that walk, with a backup."""

    def __init__(self, robot, source):
        self.shield, self.now = shield_of(robot, 3, backup=source), 0.0
        self.sensors, self.ages = at_rest(robot, 3), InputAges(*np.zeros((3, 3)))
        self.shield.modes.assume_standing()
        self.shield.modes.mode[:] = Mode.WALK
        self.run(30)

    def run(self, steps=1):
        shield = self.shield
        for _ in range(steps):
            self.now += 0.02
            self.allowed = shield.step(self.now, self.sensors, self.sensors.position, self.ages)
        return [shield.in_charge(index) for index in range(3)]

    def trip(self, response, index):
        self.shield.trip(Alarm(response, WILD), index)
        return [self.shield.in_charge(index) for index in range(3)]


def test_each_robot_of_a_batch_is_caught_and_cleared_by_itself(go2, source):
    three = Three(go2, source)
    assert three.trip(Response.CATCH, 0) == three.run() == ["backup", "default", "default"]
    assert three.allowed.targets[:, 0] == pytest.approx([PER_COMMAND * CREEP, 0, 0], abs=1e-6)
    assert three.trip(Response.CATCH_OR_DAMP, 1) == ["backup", "backup", "default"]
    assert three.trip(Response.DAMP, 2) == ["backup", "backup", "damping"]
    assert three.trip(Response.ESTOP, 0)[0] == "damping"
    assert three.shield.reset(0) is None
    assert three.shield.caught.tolist() == [False, True, False]
    assert [three.shield.mode(index).label for index in range(3)] == ["passive", "sit", "fault"]


def test_a_backups_own_trips_count_only_where_it_has_the_legs(go2, source):
    three = Three(go2, source)
    (
        three.trip(Response.CATCH, 0),
        three.trip(Response.CATCH, 1),
        three.trip(Response.SIT_UNAIDED, 1),
    )
    backup, tripped = three.shield.catcher.backup, []
    backup.policy.step = lambda *_, **__: np.full((3, 12), np.nan)
    three.shield.recovery.on_fault = lambda index, *_: tripped.append(index)
    assert (three.run(), tripped) == (["sit", "sit", "default"], [0])


def test_only_a_halt_is_prolonged_and_only_a_catch_hurries_the_backup(go2, source):
    three = Three(go2, source)
    io = three.shield.catcher.backup.policy.io
    three.shield.review()
    three.trip(Response.CATCH, 0)
    for response, hurried in (None, 1), (Response.CATCH, 0):
        if response:
            three.trip(response, 0)
        steps, three.now = io.steps[0], three.now - 0.019
        three.run()
        assert io.steps[0] - steps == hurried
    three.trip(Response.SIT_UNAIDED, 0)
    three.run(10)
    assert three.shield.modes.phase[0] != Phase.CROUCH


def test_one_biped_of_a_batch_loses_its_backup_and_the_others_keep_what_they_have(go2, source):
    three = Three(replace(go2, hoist=Hoist()), source)
    abandoned = []
    abandon = three.shield.fallback.abandon
    three.shield.fallback.abandon = lambda which, *more: (
        abandoned.append(which.tolist()) or abandon(which, *more)
    )
    three.trip(Response.CATCH, 0), three.trip(Response.CATCH, 1)
    assert three.trip(Response.SIT_UNAIDED, 0) == ["damping", "backup", "default"]
    assert (three.shield.mode(0), np.any(abandoned)) == (Mode.FAULT, False)


def test_one_blind_robot_of_a_batch_gives_no_evidence_and_the_others_do(go2, source):
    three, seen = Three(go2, source), []
    shield = three.shield
    shield._checks.append(SimpleNamespace(review=lambda step: seen.append(step.ages.joints) or ()))
    shield.delay.sent = lambda *_: seen.append("sent") or 0.0
    shield.delay.observe = lambda _, __, sound: seen.append(sound)
    three.trip(Response.CATCH, 2), three.run(), shield.review(), seen.clear()
    three.sensors.velocity[1, 0] = np.nan
    sample = SensorSample(three.sensors, np.zeros(3), np.array([0.05, 0.0, 0.0]), np.zeros(3))
    loop = ShieldLoop(shield, lambda _: 0.0)
    loop.offer(three.now, three.sensors.position, np.zeros(3))
    loop.run(three.now, sample), seen.clear()
    loop.offer(three.now + 0.001, three.sensors.position, np.zeros(3))
    assert [loop.run(three.now + 0.001, sample), loop.run(three.now + 0.002, sample)] == [
        True,
        False,
    ]
    sent, ages_s, sound = seen[-3:]
    assert (sent, ages_s.tolist(), sound.tolist()) == ("sent", [np.inf, 0, 0], [False, False, True])
    loop.run(three.now + 0.2, sample)
    assert shield.sensors.ride_through.causes[2].code is Code.STALLED


def test_a_robot_that_gets_up_has_no_backup_to_go_on_with(ferris):
    toy = Faller(ferris, Mode.PASSIVE)
    toy.shield = shield_of(ferris, 1, toy.shield.controllers[1:], open_policy(None, ferris))
    toy.switcher = Switcher(toy.shield)
    assert toy.roll(3.0).shield.get_up() is None
    toy.run(0.2)
    toy.spoil = lambda sensors: sensors.orientation.fill(0.0)
    toy.run(0.36)
    assert toy.mode is Mode.FAULT
