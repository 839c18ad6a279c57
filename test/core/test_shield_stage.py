"""The shield's stage by itself, with a stand-in for all around it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from ferris_bridge.core.control.handshake import (
    STAGE_SOURCES,
    Grant,
    StageReport,
    policy_digest,
    with_command,
)
from ferris_bridge.core.control.requests import Request
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.shield_loop import SensorSample, ShieldLoop, is_superseded
from ferris_bridge.core.control.shield_stage import ShieldStage
from ferris_bridge.core.control.tuning_server import TuningRequest
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy.tuning import Scales
from ferris_bridge.core.robot import Hoist
from ferris_bridge.core.shield.checks.publishers import Publisher
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.importers import open_policy
from support.snapshots import with_safety
from support.tiny_policies import at_rest, write_policy
from support.toy_robot import shield_of

STEP_S, TIMEOUT_S = 1 / 32, 1 / 8  # exact, and a step is due each time
OVERTAKEN = "it was sent before the last stop; call it again"
UNANSWERED = object()
TOPICS = "gains", "mode", "speed_scale", "tuning", "tuning_state", "controller", "selection"


class Rig:
    """The stage's publishers, its discovery, the policy, the sensors and the later stages."""

    def __init__(self, robot, source, await_recorder=False, others=None, backup=None):
        self.robot, self.now, self.sent, self.nodes = robot, 16.0, {}, {}
        for topic in TOPICS:
            setattr(self, f"send_{topic}", partial(self._keep, topic))
        self.warn = partial(self._keep, "warn")
        self.sources = {"default": source, **(others or {})}
        self.stage = ShieldStage(robot, self.sources, self, self, 7, await_recorder, backup)
        self.shield, self.digest = self.stage.shield, policy_digest(robot, source)
        self.policy, self.answering, self.reported = True, STAGE_SOURCES, {}
        self.joints_age_s = self.imu_age_s = self.imu_lag_s = 0.0

    def _keep(self, topic, value):
        self.sent.setdefault(topic, []).append(value)

    def send_targets(self, targets, permit):
        self.targets, self.permit = targets, permit
        return self.now

    def count_publishers(self, topic):
        return len(self.nodes.get(topic, ""))

    def publishers(self, topic):
        return [Publisher(node.encode(), node) for node in self.nodes.get(topic, "")]

    def sample(self):
        times = np.array([[self.now], [self.joints_age_s], [self.imu_age_s]])
        return SensorSample(at_rest(self.robot), *times, self.now, self.now - self.imu_lag_s)

    def offer(self, digest=None, age_s=0.0):
        digest, pose = self.digest if digest is None else digest, self.robot.stand_pose
        return self.stage.on_targets(self.now, pose, digest, self.now - age_s, self.now)

    def step(self, count=1):
        for _ in range(count):
            self.now += STEP_S
            if self.policy:
                self.offer()
            self.stage.run(self.now, self.sample())
            for source in self.answering:
                report = StageReport(source, self.now, *self.permit[:3], **self.reported)
                self.stage.on_stage_report(self.now, report)
            self.stage.update_alarms(self.now)
        return self

    def ask(self, *services, ago_s=0.0):
        """The answers so far; later ones replace `UNANSWERED`."""
        answers = [UNANSWERED] * len(services)
        requests = [
            Request(
                service, self.now + 1e-6 * (i + 1) - ago_s, lambda a, i=i: answers.__setitem__(i, a)
            )
            for i, service in enumerate(services)
        ]
        self.stage.on_requests(self.now, reversed(requests))
        return answers

    def walking(self):
        self.shield.modes.assume_standing()
        assert self.step().ask("walk") == [None]
        assert self.step().mode == "walk"
        return self

    @property
    def mode(self):
        return self.sent["mode"][-1]

    @property
    def code(self):
        return self.shield.faults[0] and self.shield.faults[0].code


@pytest.fixture(scope="session")
def new_rig(go2, tmp_path_factory):
    source = open_policy(write_policy(tmp_path_factory.mktemp("policy")), go2)

    def make(driver="go2", steps=1, await_recorder=False, **safety):
        robot = with_safety(go2, timeout_s=TIMEOUT_S, **safety)
        robot = replace(robot, hardware={"driver": driver})
        rig = Rig(robot, source, await_recorder)
        rig.answering = STAGE_SOURCES[: 1 if driver == "external" else 2]
        return rig.step(steps)

    return make


@pytest.fixture
def rig(new_rig):
    return new_rig()


def test_latched_topics_are_sent_when_they_change(new_rig, go2):
    rig = new_rig(steps=0)
    assert list(rig.sent) == ["tuning", "selection"]
    assert not rig.stage.ready(rig.now, 0.0)
    assert rig.stage.unready_because() is None
    rig.step(3)
    state = {"number": 0, "on_probation": False, "ended": None, "veto": None, "policy": "default"}
    damping = [0.0] * 12 + go2.damping.tolist()
    assert len(rig.sent.pop("tuning")) == 1
    assert rig.sent == {
        "gains": [damping], "mode": ["passive"], "speed_scale": [1.0], "tuning_state": [state],
        "controller": ["damping"], "selection": [Selection()],
    }  # fmt: skip
    assert (rig.targets, rig.permit.grant, rig.permit.sent_at) == (None, Grant.DAMP, rig.now)
    assert (rig.ask("stand"), rig.sent["mode"]) == ([None], ["passive", "stand"])
    assert rig.step().permit.grant is Grant.DRIVE
    assert rig.targets == pytest.approx(go2.stand_pose)
    assert np.frombuffer(rig.permit.gains).tolist() == rig.sent["gains"][-1]


def test_only_fresh_targets_of_the_shields_own_policy_count(rig):
    assert rig.offer(age_s=2 * TIMEOUT_S) is True
    heard_at, rig.now = rig.now, rig.now + STEP_S
    assert rig.offer(age_s=0.5) is False
    assert rig.stage.refused_targets == Fault(Code.STALE_TARGETS, value=0.5, limit=2 * TIMEOUT_S)
    assert rig.stage.unready_because() is None
    assert (rig.offer("policy:other"), rig.stage.loop.policy_at) == (False, heard_at)
    assert rig.stage.unready_because() == Alarm(Response.WARN, Fault(Code.OTHER_POLICY))
    assert (rig.offer(), rig.stage.refused_targets) == (True, None)


@pytest.mark.parametrize("frame_id", ["", "base_link"])
def test_targets_without_a_digest_are_refused_and_the_reason_gives_it(rig, frame_id):
    assert rig.offer(frame_id) is False
    reason = rig.stage.unready_because().fault
    assert reason.code is Code.NO_DIGEST
    assert rig.offer(str(reason).split()[-1]) is True


def test_targets_without_a_stamp_are_refused(rig):
    assert rig.offer(age_s=rig.now) is False
    assert rig.stage.refused_targets.code is Code.STALE_TARGETS


@pytest.mark.parametrize("walking", [True, False])
def test_refused_targets_are_the_reason_once_the_policy_has_been_silent(rig, walking):
    rig.walking() if walking else rig.ask("stand")
    rig.policy = False
    rig.offer("policy:other")
    assert rig.step(4).code is None
    assert rig.step().code is (Code.OTHER_POLICY if walking else None)
    assert not rig.shield.modes.uses_policy()[0]
    assert rig.ask("walk")[0].startswith("fault: " * walking + "policy/targets come from another")


def test_refused_targets_explain_no_other_answer(rig):
    rig.offer("policy:other")
    assert rig.ask("walk", "stand", "walk") == ["the mode is passive; call stand first", None, None]
    rig.shield.report([Alarm(Response.SIT, Fault(Code.REPORTED, detail="hot"))])
    assert rig.ask("stand") == ["hot"]
    rig.offer()
    assert rig.ask("walk") == ["hot"]


def test_a_stop_is_answered_once_it_is_confirmed_and_a_reset_waits_for_that(rig):
    answers = rig.walking().ask("estop", "estop", "reset", "stand")
    assert rig.mode == "fault"
    assert answers[:3] == [UNANSWERED, UNANSWERED, "an emergency stop is under way; call it again"]
    assert answers[3] == "fault: emergency stop; call reset first"
    rig.answering = ()
    assert (rig.step().targets, answers[0]) == (None, UNANSWERED)
    rig.answering = STAGE_SOURCES
    rig.step()
    assert answers[:2] == [None, None]
    assert (rig.ask("reset"), rig.mode, rig.step().permit.resets) == ([None], "passive", 1)


@pytest.mark.parametrize("last", ["rollback", "estop"])
def test_a_rise_waits_until_every_stage_has_heard_of_the_stop(rig, last):
    """One that had missed it would go on with the targets of the walk."""
    rig.walking().answering = STAGE_SOURCES[1:]
    rig.ask("estop")
    answers = rig.step().ask("reset", "stand", "walk", last)
    assert answers[:3] == [None, UNANSWERED, UNANSWERED]
    assert (answers[3] is UNANSWERED) == (last == "estop")
    rig.answering = STAGE_SOURCES
    rig.step().ask()
    refusal = "fault: emergency stop; call reset first" if last == "estop" else None
    assert answers[1:3] == [refusal, refusal]


def test_a_silent_policy_is_named_as_silent_and_a_missing_button_is_no_stop(new_rig):
    rig = new_rig().walking()
    rig.policy = False
    assert rig.step(5).code is Code.SILENT
    rig = new_rig(require_button=True)
    assert rig.ask("stand", ago_s=0.01)[0].startswith("no estop_button yet")


def test_requests_are_served_in_the_order_in_which_they_were_sent(rig):
    assert (rig.ask("sit", "stand"), rig.mode) == ([None, None], "stand")
    assert (rig.step().ask("stand", "sit"), rig.mode) == ([None, None], "sit")
    assert rig.ask("stand", ago_s=0.01) == [OVERTAKEN]
    rig.shield.report([Alarm(Response.WARN, Fault(Code.REPORTED))])
    assert rig.ask("stand", ago_s=0.01) == [OVERTAKEN]


@pytest.mark.parametrize("steps", [0, 1])
def test_a_reset_that_was_sent_before_a_fault_does_not_clear_it(rig, steps):
    rig.stage.on_fault_text("my backend broke")
    assert str(rig.shield.faults[0]) == "my backend broke"
    assert rig.step(steps).ask("reset", ago_s=0.001) == [OVERTAKEN]
    assert rig.step().ask("reset", ago_s=0.001) == [None]


def test_a_fault_found_in_a_step_dates_from_that_step(new_rig):
    rig = new_rig(ride_through_s=0)
    rig.walking().joints_age_s = 1.0
    assert rig.step().code is Code.SILENT
    assert rig.step(2).ask("reset", ago_s=STEP_S) == [None]


def test_a_stop_dates_from_when_it_was_sent_and_a_reset_is_no_stop(rig):
    rig.ask("estop", ago_s=0.5)
    assert rig.step().ask("reset", ago_s=0.25) == [None]
    assert rig.step().ask("stand", ago_s=0.25) == [None]


def test_only_a_timely_reset_of_a_passive_robot_is_passed_on(rig):
    rig.ask("sit")
    assert rig.step().permit.resets == 0
    assert (rig.ask("reset"), rig.step().permit.resets) == ([None], 1)
    rig.ask("estop")
    assert rig.step().ask("reset") == rig.ask("reset", ago_s=0.5) == [None]
    assert rig.step().ask("stand", "reset") == [None, None]
    assert rig.step().permit.resets == 2


def test_a_backends_report_counts_even_just_after_a_reset(rig):
    rig.ask("reset")
    rig.stage.on_fault_text("broken again")
    assert rig.code is Code.REPORTED


@pytest.mark.parametrize(("own", "limit"), [(None, 100), (0, 0), (50, 50)])
def test_no_policy_runs_without_a_delay_limit(rig, own, limit):
    source = rig.sources["default"]
    contract = source.contract.model_copy(update={"uncompensated_delay_ms": None})
    first, none = (
        replace(source, contract=contract.model_copy(update={"tolerated_delay_ms": ms}))
        for ms in (own, None)
    )
    shield = Rig(rig.robot, first, others={"other": none, "get_up": none}).step().shield
    assert [each.tolerated_delay_ms for each in shield.controllers] == [limit, 100, limit]
    plain_ms = 15 if own is None else None
    assert [each.uncompensated_delay_ms for each in shield.controllers] == [plain_ms, 15, plain_ms]
    assert shield.delay.tolerated_ms == limit


def test_a_stages_fault_is_an_emergency_stop(rig):
    rig.reported = {"fault": Fault(Code.GUARD_ENDED)}
    assert rig.step().code is Code.GUARD_ENDED


def test_the_wired_button_stops_at_once_and_names_itself_while_it_is_held(rig):
    rig.walking().stage.on_button(rig.now, True)
    assert rig.code is Code.BUTTON_PRESSED
    held = "emergency stop: the wired button is pressed"
    assert rig.step(3).ask("reset") == rig.ask("reset", ago_s=0.01) == [held]
    rig.stage.on_button(rig.now, False)
    assert rig.step().ask("reset", ago_s=1.5 * STEP_S) == [OVERTAKEN]
    assert rig.ask("reset") == [None]
    assert rig.step(7).code is None
    assert rig.step().code is Code.BUTTON_SILENT


def test_a_long_press_means_nothing_to_a_robot_without_a_hoist(rig):
    warnings = []
    rig.step().walking().warn = warnings.append
    rig.stage.on_gamepad(["hoisted"])
    assert (rig.step().mode, warnings) == ("walk", [])
    rig.stage.on_gamepad(["get_up"])
    rig.step()
    assert warnings[0].startswith("get_up was refused")


def test_the_gamepads_requests_are_served_in_the_next_step_and_once(rig):
    rig.stage.on_gamepad(["walk"])
    rig.stage.on_gamepad(["stand"])
    assert rig.step(2).mode == "stand"
    assert rig.sent["warn"] == ["walk was refused: the mode is passive; call stand first"]
    rig.stage.on_gamepad(["sit", "estop"])
    assert rig.step().code is Code.GAMEPAD_ESTOP


def test_on_the_way_out_it_sits_and_does_not_rise(rig):
    rig.walking().stage.shutting_down = True
    assert rig.step().mode == "sit"
    assert rig.ask("stand", "walk", "sit") == ["shutting down", "shutting down", None]


@pytest.mark.parametrize(
    ("request_", "grant", "code"),
    [("sit", Grant.HAND_OVER, None), ("stand", Grant.DAMP, Code.SHIELD_STOPPED)],
)
def test_a_shield_that_ends_hands_over_only_a_passive_robot(rig, go2, request_, grant, code):
    rig.ask(request_)
    rig.step().stage.close(rig.now + 0.001)
    assert (rig.targets, rig.permit.grant, rig.code) == (None, grant, code)
    assert (rig.permit.sent_at, rig.mode) == (rig.now + 0.001, "fault" if code else "passive")
    assert np.frombuffer(rig.permit.gains).tolist() == [0.0] * 12 + go2.damping.tolist()


def test_a_shield_that_ends_claims_no_stop_that_is_unconfirmed(rig):
    answers = rig.walking().ask("estop")
    rig.stage.close(rig.now)
    assert answers == ["the shield ended before the backend had confirmed the stop"]


def test_it_is_ready_with_sensors_policy_stages_and_recorder(new_rig):
    rig = new_rig(await_recorder=True)
    for digest, ready in ("policy:other", False), (rig.digest, True), ("policy:other", True):
        rig.stage.on_recorder(digest)
        assert rig.step().stage.ready(rig.now, TIMEOUT_S) is ready
    assert not rig.stage.ready(rig.now, TIMEOUT_S + 0.001)
    assert not rig.stage.ready(rig.now + TIMEOUT_S + 0.001, 0.0)
    rig.reported = {"blocker": Fault(Code.OTHER_ROBOT)}
    assert not rig.step().stage.ready(rig.now, 0.0)
    assert rig.stage.unready_because() == Alarm(Response.WARN, Fault(Code.OTHER_ROBOT))


def test_a_missing_recorder_forbids_standing(new_rig):
    rig = new_rig(await_recorder=True)
    assert rig.shield.alarm() == Alarm(Response.DAMP, Fault(Code.RECORDER_NOT_READY))


def test_a_backend_that_falls_silent_damps_a_powered_robot(rig):
    rig.walking().answering = ()
    assert rig.step(5).code is None
    assert rig.step().code is Code.STAGE_SILENT


@pytest.mark.parametrize(
    ("driver", "lag_s", "steps"),
    [("go2", TIMEOUT_S, None), ("go2", 0.126, 5), ("external", 1.0, None)],
)
def test_imu_readings_far_behind_the_joints_do_not_count(new_rig, driver, lag_s, steps):
    rig = new_rig(driver, ride_through_s=0).walking()
    rig.imu_lag_s = lag_s
    assert next((n for n in range(1, 8) if rig.step().code), None) == steps
    assert not steps or (rig.shield.faults[0].topic, rig.shield.faults[0].value) == (
        "imu/data",
        5 * STEP_S,
    )


@pytest.mark.parametrize(
    ("topic", "silence"),
    [
        ("policy/targets", {"policy": False}),
        ("joint_commands", {"answering": STAGE_SOURCES[1:]}),
        ("joint_states", {"joints_age_s": 0.126}),
        ("imu/data", {"imu_age_s": 0.126}),
    ],
)
@pytest.mark.parametrize("silent", [True, False])
def test_a_node_that_was_restarted_is_no_second_publisher(rig, topic, silence, silent):
    rig.nodes[topic], rig.reported = "a", {"foreign_states": True}
    rig.joints_age_s = rig.imu_age_s = TIMEOUT_S
    before = {key: getattr(rig, key) for key in silence}
    vars(rig).update(silence if silent else {})
    rig.step(5).nodes[topic] = "ab"
    vars(rig).update(before)
    alarm = rig.step(4).shield.alarm()
    assert (alarm and alarm.fault.topic) == (None if silent else topic)
    rig.nodes[topic] = "abc"
    assert rig.step(4).shield.alarm().fault.detail == ("b, c" if silent else "a, b, c")


@pytest.mark.parametrize(
    ("driver", "topic", "warns"),
    [("go2", "joint_states", False), ("go2", "mode", True), ("external", "joint_states", True)],
)
def test_only_our_own_backend_can_vouch_for_a_neighbour_on_joint_states(
    new_rig, driver, topic, warns
):
    rig = new_rig(driver)
    rig.nodes[topic] = "ab"
    assert bool(rig.step(4).shield.alarm()) == warns


def test_it_tells_what_slows_the_robot(rig):
    stage = rig.walking().stage
    assert stage.slowed_by() is None
    stage.policies.on_tuning_request(TuningRequest(advice="slow", reason="limping"))
    assert rig.step(5).sent["speed_scale"] == [1.0, 0.5]
    assert str(stage.slowed_by()) == "limping"
    assert rig.ask("rollback") == [None]
    for temperature_c, code in (75.0, Code.DRIVE_TEMPERATURE), (95.0, None):
        stage.health.drive(rig.now, "knee", temperature_c)
        rig.step()
        assert (stage.slowed_by() and stage.slowed_by().code) is code


def test_a_tuning_is_published_while_it_blends(rig):
    stiff = np.array(rig.sent["tuning"][0][1])
    stiff[rig.stage.policies.tuning.gate._layout.kp] = 2.0
    rig.stage.policies.on_tuning_request(TuningRequest(number=1, tuning=stiff.tolist()))
    assert rig.step(6).sent["tuning_state"][-1]["number"] == 1
    assert 1.0 < max(rig.sent["tuning"][-1][1]) < 1.1


def test_nothing_is_served_between_steps(rig):
    rig.stage.on_gamepad(["stand"])
    rig.stage.run(rig.now + 0.001, rig.sample())
    assert rig.mode == "passive"


@pytest.mark.parametrize("tolerance_s", [None, 0.002])
def test_the_loop_steps_on_targets_and_else_on_its_own_and_observes_in_between(go2, tolerance_s):
    shield, calls, early_s = shield_of(go2), [], tolerance_s or 0.0
    shield.delay.sent = lambda *arguments: calls.append(arguments) or 0.01
    shield.delay.observe = lambda stamp_s, *_: calls.append(stamp_s[0])
    shield.review = lambda: calls.append("review")
    loop = ShieldLoop(shield, lambda _: calls.append("send") or 5.0, *filter(None, [tolerance_s]))

    def run(now, released_s=np.nan):
        calls.clear()
        loop.run(now, SensorSample(at_rest(go2), np.array([now]), *np.zeros((2, 1)), released_s))
        return calls[1:] if calls[:1] == ["review"] else calls  # the step's own comes first

    assert (loop.wake_at, loop.wanted.tolist()) == (-early_s, [go2.stand_pose.tolist()])
    assert run(1.0) == ["send", "review"]
    assert (loop.ages.policy[0], loop.wake_at) == (np.inf, pytest.approx(1.02 - early_s))
    assert run(1.0199 - early_s) == []
    for now, released_s, backend_now_s in (1.01, np.nan, 1.01), (2.0, 2.5, 2.5):
        loop.offer(now, go2.rest_pose[None], np.array([0.9]))
        sent_s, stamp_s, targets, gains, backend_s = run(now, released_s)[-2]
        assert (gains.kp is loop.allowed.kp, gains.kd is loop.allowed.kd) == (True, True)
        assert (sent_s, stamp_s[0], backend_s[0]) == (5.0, 0.9, backend_now_s)
        assert (targets is loop.allowed.targets, loop.ages.policy[0]) == (True, 0.0)
    assert (loop.wake_at, run(2.0099 - early_s)) == (pytest.approx(2.01 - early_s), [])
    assert run(2.0101 - early_s) == [2.0101 - early_s]
    assert (loop.wake_at, run(2.02)) == (pytest.approx(2.03 - early_s), [])
    assert run(2.0301 - early_s) == ["send", "review"]


@pytest.fixture
def several(go2, tmp_path):
    """With the policies `stiff` and `get_up`, whose digests are in `digests`."""
    default, stiff, get_up = (
        open_policy(write_policy(tmp_path / str(kp), kp=kp), go2) for kp in (20, 40, 30)
    )
    robot = replace(with_safety(go2, timeout_s=TIMEOUT_S), hardware={"driver": "go2"})
    rig = Rig(robot, default, others={"stiff": stiff, "get_up": get_up})
    rig.digests = {name: policy_digest(robot, each, name) for name, each in rig.sources.items()}
    return rig.step()


def switch(rig, name):
    """Plays the part of the policy's node."""
    assert rig.step().sent["selection"][-1].preview == name
    pose, rig.digest = rig.robot.stand_pose, rig.digests[name]
    rig.stage.on_preview(rig.now, pose, "policy:other", pose)
    assert rig.stage.policies.selected != name
    rig.stage.on_preview(rig.now, pose, rig.digest, pose)
    rig.step()


def test_a_switch_reaches_the_topics_and_a_second_one_waits_for_it(several):
    rig = several.walking()
    answers = rig.ask("switch/stiff", "switch/default")
    switch(rig, "stiff")
    assert answers == [None, UNANSWERED]
    assert rig.sent["controller"] == ["damping", "stand", "default", "stiff"]
    walking = partial(Selection, has_legs=True)
    assert rig.sent["selection"] == [
        Selection(),
        walking(),
        walking(preview="stiff"),
        walking("stiff"),
    ]
    assert (rig.sent["tuning"][-1][0], rig.sent["tuning_state"][-1]["policy"]) == ("stiff", "stiff")
    assert rig.step(20).sent["gains"][-1][0] == 40
    rig.ask()
    switch(rig, "default")
    assert (answers, rig.sent["controller"][-1]) == ([None, None], "default")


def test_targets_of_a_policy_that_is_not_selected_have_the_selection_repeated(several):
    assert several.offer(several.digests["stiff"]) is False
    assert several.stage.refused_targets is None
    assert several.step(3).sent["selection"] == [Selection()] * 2


@pytest.mark.parametrize("button", ["next_policy", "previous_policy"])
def test_the_gamepad_switches_too(several, button):
    several.stage.on_gamepad([button])
    several.step(18)
    assert several.sent["warn"][0].startswith("switch/stiff was refused: stiff gives no targets")


def test_each_policy_keeps_its_own_scales_and_tuning(several):
    rig, policies = several.walking(), several.stage.policies
    assert policies.tuning.set_scales(rig.now, Scales(1.2, 1.0, 0.9)) is None
    assert rig.step(40).sent["selection"][-1].scales == {"default": Scales(1.2, 1.0, 0.9)}
    assert rig.sent["gains"][-1][0] == 24
    for name in "stiff", "unknown":
        policies.on_tuning_request(TuningRequest(policy=name, advice="slow", reason="limping"))
    assert rig.step(5).sent["speed_scale"] == [1.0]
    rig.ask("switch/stiff")
    switch(rig, "stiff")
    assert (rig.step(20).sent["gains"][-1][0], rig.sent["speed_scale"]) == (40, [1.0, 0.5])
    assert policies.tuning.wanted_scales == Scales()


def test_get_up_waits_for_the_stages_and_does_not_undo_a_later_stop(several):
    rig = several.walking()
    rig.answering = STAGE_SOURCES[1:]
    rig.shield.trip(Alarm(Response.DAMP, Fault(Code.TILT)))
    answers = rig.step().ask("get_up")
    assert answers == [UNANSWERED]
    rig.answering = STAGE_SOURCES
    rig.step().ask()
    assert (answers, rig.mode) == ([None], "get_up")
    rig.digest = rig.digests["get_up"]
    assert rig.step(2).ask("get_up") == [None]
    rig.shield.trip(Alarm(Response.DAMP, Fault(Code.OVERSPEED)))
    assert rig.step(2).ask("get_up", ago_s=2 * STEP_S) == [OVERTAKEN]
    rig.stage.shutting_down = True
    assert rig.ask("get_up") == ["shutting down"]


@pytest.mark.parametrize(
    ("stamp_s", "held_age_s", "ignored"),
    [(4.9, 0.069, True), (4.9, 0.07, False), (5.0, 0.0, False), (5.1, 0.0, False)],
)
def test_an_older_joint_state_counts_only_once_the_newest_has_aged(stamp_s, held_age_s, ignored):
    assert is_superseded(stamp_s, 5.0, held_age_s) == ignored


@pytest.mark.parametrize(("needed", "code"), [(True, Code.TILT), (False, None)])
def test_lying_is_no_warning_for_a_biped_without_a_hoist(rig, needed, code):
    rig = Rig(replace(rig.robot, hoist=Hoist(needed=needed)), rig.sources["default"])
    upright = rig.sample
    lying = replace(at_rest(rig.robot), orientation=np.array([[0.6, 0.0, -0.8, 0.0]]))
    rig.sample = lambda: replace(upright(), sensors=lying)
    warning = rig.step(4).stage.warning()
    assert (warning and warning.fault.code) is code


def test_targets_bring_the_command_that_they_follow_unless_it_cannot_be_meant(rig):
    assert rig.offer(with_command(rig.digest, np.array([0.1, -0.2, 0.3])))
    assert rig.shield.followed.tolist() == [[0.1, -0.2, 0.3]]
    unfinite = with_command(rig.digest, np.array([0.1, np.nan, 0.3]))
    for frame_id in rig.digest, f"{rig.digest} go", unfinite:
        assert rig.offer(frame_id)
        assert rig.shield.followed is None
