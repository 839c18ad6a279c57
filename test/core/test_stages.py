"""Each stage by itself: the handshake, the edges of its limits, and a simulator without one."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.control.backend_stage import BackendStage
from ferris_bridge.core.control.downstream import Downstream
from ferris_bridge.core.control.handshake import Grant, Permit, StageReport, robot_digest
from ferris_bridge.core.control.pd_stage import PdStage
from ferris_bridge.core.control.requests import StopBarrier
from ferris_bridge.core.control.unshielded_stage import UnshieldedStage
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.parameters import PARAMETERS
from ferris_bridge.core.shield.trips import Alarm, Response
from support.snapshots import one, with_safety

GAINS, ZERO, NAN = np.ones(24), np.zeros(12), np.full(12, np.nan)
STAGES = pytest.mark.parametrize("kind", [PdStage, BackendStage])


def permit(robot, now, grant=Grant.DRIVE, session=1, resets=0, echo=None, gains=GAINS):
    echoes = (now if echo is None else echo,) * 2
    return Permit(session, now, resets, grant, robot_digest(robot), echoes, gains.tobytes())


def make(kind, robot):
    reports = []
    stage = kind(robot, "stage", reports.append)
    stage.reports = reports
    return stage


def answer(backend, now, stamp, torque=ZERO, position=ZERO):
    backend.on_command(now, stamp, torque, position, ZERO if torque is not None else None)


def test_the_messages_survive_their_encoding(go2):
    sent = permit(go2, 12.5, echo=-np.inf, session=2**64 - 1, resets=3)
    assert Permit.decode(sent.encode()) == sent
    assert Permit.decode(sent.encode()).grant is Grant.DRIVE
    assert Permit.decode(sent._replace(grant=9).encode()) is None
    assert len(sent.encode()) == len(Permit.blank(12))
    fault = Fault(Code.TILT, value=1.2, limit=1.0, stage="sim")
    report = StageReport("joint_commands", 1.5, 2**64 - 1, 0.5, 2, True, fault, None)
    assert StageReport.decode(report.encode()) == report


@pytest.mark.parametrize("text", ["", "base_link", "permit:00", "[]", "[1e999, 1, 1e999]", "{"])
def test_other_text_is_neither_permit_nor_report(text):
    assert Permit.decode(text) is StageReport.decode(text) is None


@STAGES
@pytest.mark.parametrize(("echo", "believed"), [(9.801, True), (9.799, False), (10.001, False)])
def test_a_permit_counts_only_with_a_recent_echo(go2, kind, echo, believed):
    stage = make(kind, go2)
    assert stage.on_permit(10.0, permit(go2, 10.0, echo=echo)) == stage.permits(10.0) == believed


@pytest.mark.parametrize(("echo", "until"), [(10.0, 10.1), (9.85, 10.05)])
def test_a_permit_runs_out_with_the_time_out_or_with_its_echo(go2, echo, until):
    stage = make(PdStage, go2)
    stage.on_permit(10.0, permit(go2, 10.0, echo=echo))
    assert stage.permits(until - 0.001)
    assert not stage.permits(until + 0.001)
    assert str(stage.reports[-1].fault) == "stage: no joint_targets for 100 ms"


@STAGES
def test_an_older_permit_or_a_second_shields_does_not_lift_a_stop(go2, kind):
    stage = make(kind, go2)
    assert stage.on_permit(10.0, permit(go2, 10.0, Grant.DAMP))
    assert not stage.on_permit(10.01, permit(go2, 9.99))
    assert not stage.on_permit(10.01, permit(go2, 10.0))
    assert not stage.on_permit(10.09, permit(go2, 10.09, session=2))
    assert not stage.on_permit(10.09, None)
    stage.mode = "passive"
    assert not stage.permits(10.09)


@STAGES
@pytest.mark.parametrize("last", [Grant.DAMP, Grant.HAND_OVER])
def test_a_new_shield_needs_a_reset_unless_the_old_one_left_in_order(go2, kind, last):
    stage = make(kind, go2)
    stage.on_permit(10.0, permit(go2, 10.0, last))
    assert stage.on_permit(11.0, permit(go2, 11.0, session=2, resets=5))
    assert stage.permits(11.0) == (last is Grant.HAND_OVER)
    stage.on_permit(11.02, permit(go2, 11.02, session=2, resets=6))
    assert stage.permits(11.02)


@STAGES
def test_a_stage_with_another_robot_file_says_so_and_does_not_drive(go2, ferris, kind):
    stage = make(kind, ferris)
    stage.on_permit(10.0, permit(go2, 10.0))
    assert (stage.permits(10.0), stage.gains) == (False, None)
    assert stage.blocker(10.0).code is Code.OTHER_ROBOT
    assert robot_digest(go2) != robot_digest(
        replace(go2, safety=ferris.safety.model_copy(update={"sit_s": 3}))
    )


@STAGES
@pytest.mark.parametrize(
    "gains", [np.ones(23), *(np.r_[GAINS[1:], x] for x in (-1, np.nan, np.inf))]
)
def test_unusable_gains_are_a_fault(go2, kind, gains):
    stage = make(kind, go2)
    stage.on_permit(10.0, permit(go2, 10.0, gains=gains))
    assert stage.fault.code is Code.INVALID_GAINS


@STAGES
@pytest.mark.parametrize(("mode", "latches"), [("walk", True), ("", True), ("passive", False)])
def test_a_stage_that_is_ended_while_it_drives_leaves_a_fault(go2, kind, mode, latches):
    stage = make(kind, go2)
    stage.on_permit(10.0, permit(go2, 10.0))
    stage.mode = mode
    stage.close(10.01)
    assert [r.fault.code for r in stage.reports] == [Code.STAGE_STOPPED] * latches


@STAGES
def test_an_unreadable_message_is_a_fault_only_while_driving(go2, kind):
    stage = make(kind, go2)
    stage.on_unusable(10.0, "it is cut short")
    assert stage.fault is None
    stage.on_permit(10.0, permit(go2, 10.0))
    stage.on_unusable(10.0, "it is cut short")
    assert stage.fault.code is Code.UNUSABLE_MESSAGE


def test_the_pd_controller_computes_nothing_from_targets_that_are_not_finite(go2):
    stage = make(PdStage, go2)
    stage.on_permit(10.0, permit(go2, 10.0))
    stage.on_targets(10.0, NAN)
    assert (stage.command(10.0, ZERO, ZERO), stage.fault.code) == (None, Code.MESSAGE_NOT_FINITE)


@pytest.mark.parametrize(
    ("stamp", "now", "obeyed"), [(7, 10.099, True), (7, 10.101, False), (8, 10.001, False)]
)
def test_the_backend_obeys_only_an_answer_to_a_recent_state(go2, stamp, now, obeyed):
    backend = make(BackendStage, go2)
    backend.on_state(10.0, 7)
    backend.on_permit(now, permit(go2, now))
    answer(backend, now, stamp)
    assert (backend.output(now) is not None) == obeyed
    backend.report(now)
    assert backend.reports[-1].foreign_states != obeyed


def test_a_state_is_answered_once_and_never_after_a_newer_one(go2):
    backend = make(BackendStage, go2)
    backend.on_permit(10.0, permit(go2, 10.0))
    for stamp in 1, 2:
        backend.on_state(10.0, stamp)
    for stamp, torque in (2, 5.0), (2, 6.0), (1, 7.0):
        answer(backend, 10.001, stamp, ZERO + torque)
    assert backend.output(10.001)[0].torque[0] == 5.0


def test_commands_with_wrong_stamps_are_named_as_the_cause(go2):
    backend = make(BackendStage, go2)
    for now in np.arange(10.0, 10.13, 0.02):
        backend.on_permit(now, permit(go2, now))
        answer(backend, now, 0)
        assert backend.output(now) is None
    assert backend.fault.code is Code.STALE_COMMANDS


@pytest.mark.parametrize(
    ("torque", "position", "code"),
    [(NAN, ZERO, Code.MESSAGE_NOT_FINITE), (ZERO, NAN, Code.MESSAGE_NOT_FINITE)],
)
def test_a_malformed_command_is_a_fault(go2, torque, position, code):
    backend = make(BackendStage, go2)
    backend.on_permit(10.0, permit(go2, 10.0))
    backend.on_state(10.0, 1)
    answer(backend, 10.0, 1, torque, position)
    assert (backend.output(10.0), backend.fault.code) == (None, code)


def obeys(backend, now, torque=ZERO):
    backend.on_state(now, 1)
    answer(backend, now, 1, torque)
    return backend.output(now) is not None


@pytest.mark.parametrize("mode", ["", "passive", "walk"])
def test_a_backend_that_is_started_alone_obeys_no_command(go2, mode):
    backend = make(BackendStage, go2)
    backend.mode, backend.gains = mode, go2.stand_gains
    assert not backend.on_permit(10.0, None)
    assert not obeys(backend, 10.0)


def test_a_pd_controller_that_is_started_alone_follows_no_targets(go2):
    stage = make(PdStage, go2)
    stage.gains = go2.stand_gains
    assert not stage.on_permit(10.0, None)
    stage.on_targets(10.0, ZERO + 2)
    assert stage.command(10.0, ZERO, ZERO) is None
    stage.on_permit(10.0, permit(go2, 10.0))
    assert stage.command(10.0, ZERO, ZERO).torque[0] == 2.0


def test_a_permit_without_gains_moves_nothing(go2):
    controller = make(PdStage, go2)
    backend = make(BackendStage, go2)
    for stage in controller, backend:
        assert stage.on_permit(10.0, permit(go2, 10.0, gains=np.zeros(0)))
    assert controller.command(10.0, ZERO + 1, ZERO) is None
    assert not obeys(backend, 10.0)


def test_only_a_simulator_can_be_told_to_do_without_a_shield():
    assert PARAMETERS["require_shield"][::2] == (True, ("sim",))


def test_an_unshielded_simulator_obeys_while_it_has_gains_and_good_commands(go2):
    backend = make(UnshieldedStage, go2)
    assert not obeys(backend, 10.0)
    backend.on_gains(10.0, GAINS)
    assert obeys(backend, 10.01)
    answer(backend, 10.02, 99)  # a stray command ends no other
    assert backend.output(10.02)
    backend.on_state(10.05, 2)
    answer(backend, 10.05, 2, None, None)  # after damping, silence is no fault
    assert (backend.output(11.0), backend.fault) == (None, None)
    assert obeys(backend, 11.0)
    assert (backend.output(11.2), backend.fault) == (None, None)  # it has stalled itself
    assert (backend.output(11.401), backend.fault.code) == (None, Code.TIMED_OUT)
    assert obeys(backend, 11.402)
    assert not obeys(backend, 11.41, NAN)
    assert obeys(backend, 11.42)
    backend.on_gains(11.43, -GAINS)
    assert (obeys(backend, 11.43), backend.fault.code) == (False, Code.INVALID_GAINS)


def test_an_unshielded_simulator_answers_no_shield(go2):
    backend = make(UnshieldedStage, go2)
    assert backend.on_permit(10.0, permit(go2, 10.0)) is False
    backend.report(10.0)
    assert (backend.reports[-1].session, backend.gains) == (0, None)


@pytest.mark.parametrize(
    ("driver", "last"), [("go2", "joint_commands"), ("external", "joint_targets")]
)
def test_a_stop_is_confirmed_by_the_last_stage_or_by_its_permit_running_out(go2, driver, last):
    shield = Downstream(replace(go2, hardware={"driver": driver}), session=1)
    shield.permit(10.0, Grant.DRIVE, GAINS)
    shield.permit(10.02, Grant.DAMP, GAINS)
    for source, session, echo in (last, 1, 10.0), (last, 2, 10.02), ("other", 1, 10.02):
        shield.on_report(10.03, StageReport(source, 5.0, session, echo, 0))
    assert [shield.has_stopped(now) for now in (10.03, 10.199, 10.201)] == [False, False, True]
    shield.on_report(10.04, StageReport(last, 5.1, 1, 10.02, 0))
    assert shield.has_stopped(10.04)


def test_a_fault_from_before_a_reset_does_not_come_back(go2):
    shield, fault = Downstream(go2, session=1), Fault(Code.STAGE_STOPPED)
    assert (
        shield.on_report(10.0, StageReport("joint_targets", 1.0, 1, 9.99, 0, fault=fault)) == fault
    )
    shield.resets += 1
    assert (
        shield.on_report(10.1, StageReport("joint_targets", 1.1, 1, 10.0, 0, fault=fault)) is None
    )


def test_a_client_whose_clock_is_behind_is_refused_for_five_seconds_at_most():
    barrier = StopBarrier()
    barrier.on_stop(10.0, "estop", 10.0)
    assert "sent before" in barrier.refusal(14.9, "reset", -3600.0)
    assert barrier.refusal(15.1, "reset", -3600.0) is barrier.refusal(10.1, "reset", 10.001) is None
    assert barrier.refusal(10.1, "sit", 9.0) is None


@pytest.fixture
def exact(go2):
    """With a time-out that a test can stand right on."""
    return with_safety(go2, timeout_s=0.125)


@STAGES
def test_a_time_out_is_over_only_after_its_last_moment(exact, kind):
    stage = make(kind, exact)
    assert stage.on_permit(16.0, permit(exact, 16.0, echo=15.75))
    assert stage.on_permit(16.001, permit(exact, 16.001, Grant.DAMP))
    assert stage.on_permit(17.0, permit(exact, 17.0))
    assert not stage.on_permit(17.125, permit(exact, 17.125, session=2))
    assert (stage.permits(17.125), stage.permits(17.126)) == (True, False)


@STAGES
def test_damping_never_runs_out_and_ends_without_a_fault(go2, kind):
    stage = make(kind, go2)
    stage.on_permit(10.0, permit(go2, 10.0, Grant.DAMP))
    assert not stage.permits(99.0)
    stage.close(99.0)
    assert stage.fault is None


@STAGES
def test_the_first_fault_stays_and_is_reported_at_once(go2, kind):
    stage, first = make(kind, go2), Fault(Code.GUARD_ENDED)
    stage.on_permit(10.0, permit(go2, 10.0, resets=3))
    stage.trip(10.01, first)
    stage.trip(10.02, Fault(Code.GUARD_SILENT))
    stage.on_permit(11.0, permit(go2, 11.0, session=2))
    assert stage.fault == first
    (report,) = stage.reports
    assert report[:7] == (stage.source, 10.01, 1, 10.0, 3, False, replace(first, stage="stage"))


@STAGES
def test_a_stage_reports_after_each_permit_and_otherwise_every_40_ms(go2, kind):
    stage = make(kind, go2)
    for now in 10.0, 10.039, 10.041, 10.05, 10.05, 10.06:
        stage.on_permit(now, permit(go2, now) if now == 10.05 else None)
        stage.report(now)
    assert [report[1:5] for report in stage.reports] == [
        (10.0, 0, 0.0, 0),
        (10.041, 0, 0.0, 0),
        (10.05, 1, 10.05, 0),
    ]


def test_a_stage_is_ready_with_gains_and_while_it_hears_its_input(exact):
    stage, unready = make(PdStage, exact), Code.STAGE_NOT_READY
    stage.on_permit(15.0, permit(exact, 15.0))
    assert stage.blocker(15.0).code is unready
    stage.on_targets(16.0, None)
    assert (stage.blocker(16.125), stage.blocker(16.126).code) == (None, unready)
    stage = make(PdStage, exact)
    stage.on_targets(16.0, None)
    assert stage.blocker(16.0).code is unready


@STAGES
def test_gains_of_zero_are_usable_and_unchanged_ones_are_not_unpacked_again(go2, kind):
    stage, values = make(kind, go2), np.arange(24.0)
    stage.on_permit(10.0, permit(go2, 10.0, gains=values))
    gains = stage.gains
    stage.on_permit(10.02, permit(go2, 10.02, gains=values))
    assert stage.gains is gains
    assert [*gains.kp, *gains.kd] == values.tolist()


@STAGES
def test_behind_a_shield_a_played_mode_stops_nothing(go2, kind):
    stage = make(kind, go2)
    stage.on_permit(10.0, permit(go2, 10.0))
    stage.mode = "fault"
    assert stage.permits(10.0)


def test_the_pd_controller_drives_by_the_permit_and_stops_by_either_message(go2):
    stage = make(PdStage, go2)
    stage.on_permit(10.0, permit(go2, 10.0, Grant.DAMP))
    assert (stage.on_targets(10.0, ZERO), stage.permits(10.0)) == (True, False)
    stage.on_permit(10.02, permit(go2, 10.02))
    assert (stage.on_targets(10.02, None), stage.permits(10.02)) == (False, False)
    assert stage.fault is None
    assert stage.on_targets(10.02, one(3, np.inf)) is False
    assert stage.fault.code is Code.MESSAGE_NOT_FINITE


def test_the_pd_controller_reports_foreign_states_for_two_seconds(go2):
    stage = make(PdStage, go2)
    stage.on_permit(10.0, permit(go2, 10.0))
    stage.on_unusable_state(10.0)
    for now in 11.9, 12.0:
        stage.report(now)
    assert [report.foreign_states for report in stage.reports] == [True, False]


@pytest.mark.parametrize("given", list(itertools.product([ZERO, None], repeat=3))[1:])
def test_a_command_has_all_three_arrays_or_asks_for_damping(go2, given):
    backend = make(BackendStage, go2)
    backend.on_permit(10.0, permit(go2, 10.0))
    for stamp, arrays in enumerate([(ZERO,) * 3, given]):
        backend.on_state(10.0, stamp)
        backend.on_command(10.0, stamp, *arrays)
    incomplete = Fault(Code.INCOMPLETE_COMMAND) if any(a is not None for a in given) else None
    assert (backend.output(10.0), backend.fault) == (None, incomplete)
    assert backend.permits(10.0) == (not incomplete)


def test_the_backend_keeps_the_states_of_one_time_out_though_a_stamp_may_repeat(exact):
    backend = make(BackendStage, exact)
    backend.on_permit(16.1, permit(exact, 16.1))
    for now, stamp in (15.8, 1), (15.81, 2), (15.9, 1), (16.0, 3), (16.125, 4):
        backend.on_state(now, stamp)
        assert stamp != 3 or list(backend._unanswered) == [1, 3]
    answer(backend, 16.125, 3)
    assert backend.output(16.125)


@pytest.mark.parametrize(
    ("ignored_s", "code"),
    [(None, Code.TIMED_OUT), (0.051, Code.TIMED_OUT), (0.049, Code.STALE_COMMANDS)],
)
def test_wrong_stamps_are_the_cause_only_if_they_are_recent(go2, ignored_s, code):
    backend = make(BackendStage, go2)
    for now in 10.0, 10.05:
        backend.on_permit(now, permit(go2, now))
    if ignored_s:
        answer(backend, 10.11 - ignored_s, 0)
    assert (backend.permits(10.11), backend.fault.code) == (False, code)


def echoes(shield):
    return shield.permit(0.0, Grant.DAMP, GAINS).echoes


def test_the_shield_echoes_the_newest_report_and_a_strangers_only_in_a_silence(exact):
    shield, source = Downstream(replace(exact, hardware=None), session=1), "joint_targets"
    for now, sent_at, session, echo, echoed in [
        (16.0, 5.0, 0, 0.0, 5.0),
        (16.0, 5.2, 1, 16.0, 5.2),
        (16.0, 9.0, 2, 16.0, 5.2),
        (16.0, 5.1, 1, 16.0, 5.2),
        (16.0, 5.4, 1, 15.9, 5.2),
        (16.1, 5.3, 1, 16.0, 5.3),  # the same echo again proves nothing new
        (16.126, 9.0, 2, 16.0, 9.0),
    ]:
        shield.on_report(now, StageReport(source, sent_at, session, echo, 0))
        assert echoes(shield) == (echoed, -np.inf)
    twice = StageReport(source, 5.3, 1, 16.0, 0, fault=Fault(Code.GUARD_ENDED))
    assert shield.on_report(16.2, twice) == twice.fault


def test_a_stage_answers_while_its_echo_is_new_and_recent(exact):
    shield, source = Downstream(exact, session=1), "joint_targets"
    shield.permit(16.0, Grant.DRIVE, GAINS)
    assert not shield.answers(16.0, source)
    assert not shield.meets_foreign_states()
    shield.on_report(16.1875, StageReport(source, 5.0, 1, 16.0, 0, foreign_states=True))
    assert [shield.answers(now, source) for now in (16.25, 16.251)] == [True, False]
    assert [shield.has_stopped(now) for now in (16.25, 16.251)] == [False, True]
    assert shield.meets_foreign_states()


@pytest.mark.parametrize("powered", [False, True])
def test_each_stage_must_answer_before_a_rise_and_the_last_one_after(go2, powered):
    shield = Downstream(go2, session=1)
    shield.on_report(5.0, StageReport("joint_targets", 5.0, 1, 5.0, 0))
    stages = {"joint_targets": "pd_controller", "joint_commands": "the backend"}
    unready = [Fault(Code.STAGE_NOT_READY, topic=t, detail=name) for t, name in stages.items()]
    faults = [Fault(Code.STAGE_SILENT, limit=0.1, detail="the backend")] if powered else unready
    assert list(shield.alarms(10.0, powered, grace_s=0.0)) == [
        Alarm(Response.DAMP, f) for f in faults
    ]
    shield.on_report(10.0, StageReport("joint_commands", 5.0, 1, 10.0, 0))
    assert len(list(shield.alarms(10.0, powered, grace_s=0.0))) == (not powered)


def test_a_request_that_was_sent_together_with_a_stop_loses():
    barrier = StopBarrier()
    barrier.on_stop(10.0, "sit", 10.0)
    assert barrier.refusal(15.0, "stand", 10.0)


def test_after_a_reset_a_backend_awaits_commands_anew_although_it_saw_no_damping(go2):
    backend = make(BackendStage, go2)
    for now in np.arange(10.0, 10.15, 0.02):
        backend.on_permit(now, permit(go2, now))
        backend.permits(now)
    assert backend.fault.code is Code.TIMED_OUT
    backend.on_permit(10.16, permit(go2, 10.16, resets=1))
    assert (backend.permits(10.16), backend.fault) == (True, None)
