"""Switching between policies: the preview, the blend, and each policy's own limits."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.config.policies import PolicyEntry
from ferris_bridge.core.control.controllers import Controller, with_envelope
from ferris_bridge.core.control.gain_limits import GainLimits
from ferris_bridge.core.control.modes import Mode, ModeMachine
from ferris_bridge.core.control.selection import Selection
from ferris_bridge.core.control.switching import NOBODY, Switcher
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.pd import delay_margin_s
from ferris_bridge.core.policy.tuning import Scales
from ferris_bridge.core.robot import Gains
from support.snapshots import one
from support.toy_robot import Toy, shield_of

STIFF = Gains(np.full(12, 50.0), np.full(12, 2.0))


def controllers(robot, period_s=0.02, tolerated_ms=None, **envelope):
    robot = replace(robot, policies={"stiff": PolicyEntry("", envelope)})
    return [
        Controller("stiff", with_envelope(robot, "stiff"), STIFF, period_s, tolerated_ms),
        Controller("get_up", with_envelope(robot, "get_up"), robot.walk_gains, 0.02),
        Controller("third", robot, robot.walk_gains, 0.02),
    ]


class Turns(Toy):
    def __init__(self, robot, mode=Mode.WALK, **options):
        super().__init__(robot, mode, others=controllers(robot, **options))
        self.switcher, self.answers = Switcher(self.shield), []

    def ask(self, name="stiff"):
        self.switcher.request(self.now, name, self.answers.append)
        return self.answers

    def preview(self, jump=0.0, policy=1):
        pose = self.robot.stand_pose[None]
        self.switcher.on_preview(self.now, policy, pose + jump, pose)

    def after(self, seconds):
        self.switcher.update(self.now + seconds)
        return self.answers

    def switch(self, name="stiff", policy=1):
        self.ask(name)
        self.preview(policy=policy)
        assert self.switcher.on_targets(self.now, policy)[0]
        assert self.after(0.0).pop() is None
        return self


def test_a_switch_is_previewed_then_selected_and_answered_once_its_targets_come(ferris):
    toy = Turns(ferris)
    switcher, shield = toy.switcher, toy.shield
    assert (toy.ask(), switcher.candidate[0], switcher.busy()) == ([], 1, True)
    assert not switcher.on_targets(toy.now, 1)[0]
    toy.preview(policy=3)
    assert (toy.after(0.1), switcher.wanted()[0]) == ([], 0)
    toy.preview()
    assert (toy.after(0.1), switcher.wanted()[0], switcher.candidate[0]) == ([], 1, NOBODY)
    assert (switcher.on_targets(toy.now, 0)[0], shield.in_charge()) == (True, "default")
    assert (switcher.on_targets(toy.now, 1)[0], shield.in_charge()) == (True, "stiff")
    assert not switcher.on_targets(toy.now, 0)[0]
    assert (toy.after(0.0), switcher.busy(), switcher.selected[0]) == ([None], False, 1)


def test_the_difference_fades_while_the_legs_step_on(ferris):
    toy = Turns(ferris)
    toy.switch().policy = lambda now: ferris.stand_pose + 0.3 + 0.5 * (now - began)
    began = toy.now
    rows = toy.run(0.3)
    progress = np.minimum(np.arange(1, 16) / 10, 1.0)
    left = 1 - progress**3 * (10 - 15 * progress + 6 * progress**2)
    ramp = 0.3 + 0.01 * np.arange(1, 16)
    assert rows[:, 0, 0] == pytest.approx(ramp - 0.31 * left)
    assert rows[:, 1, 0] == pytest.approx(50 - 23 * left)
    assert rows[:, 2, 0] == pytest.approx(2.0 - 1.2 * left)


def test_a_switch_back_within_the_blend_does_not_jump(ferris):
    toy = Turns(ferris).switch()
    rows = np.concatenate([toy.run(0.1), toy.switch("default", 0).run(0.3)])
    assert np.abs(np.diff(rows[:, 1, 0])).max() < 4.3
    assert rows[-1, 1].tolist() == ferris.walk_gains.kp.tolist()


def test_a_switch_while_standing_changes_nothing_until_the_walk(ferris):
    toy = Turns(ferris, Mode.STAND).switch()
    assert (toy.run(0.04)[:, 1] == ferris.stand_gains.kp).all()
    assert (toy.shield.in_charge(), toy.shield.walk()) == ("stand", None)
    assert toy.run(0.7)[-1, 2].tolist() == STIFF.kd.tolist()


@pytest.mark.parametrize("mode", [Mode.WALK, Mode.STAND, Mode.PASSIVE])
@pytest.mark.parametrize("jump", [0.5, -0.5001])
def test_a_jump_is_judged_by_the_newcomers_limit_and_only_on_its_feet(ferris, mode, jump):
    toy = Turns(replace(ferris, stand_pose=ferris.stand_pose.round(0) / 2), mode, handover_rad=0.5)
    toy.ask()
    toy.preview(one(4, jump))
    refused = jump < 0 and mode is not Mode.PASSIVE
    assert toy.switcher.selected[0] == (not refused)
    if refused:
        assert toy.after(0.439) == []
        (reason,) = toy.after(0.441)
        assert "would jump: FR_thigh_joint by 0.5 rad, limit 0.5" in reason
        assert (toy.switcher.candidate[0], toy.mode) == (NOBODY, mode)


def test_it_waits_for_a_better_moment_of_the_stride(ferris):
    toy = Turns(ferris)
    toy.ask()
    toy.preview(2.0)
    toy.preview(0.1)
    assert toy.switcher.selected[0] == 1


@pytest.mark.parametrize(
    ("jump", "within_s", "reason"),
    [
        (None, 0.44, "stiff gives no targets; start the policy's node with the same policies"),
        (np.nan, 0.44, str(Fault(Code.NO_TARGETS))),
        (0.0, 0.2, "stiff was selected, but its targets did not come"),
    ],
)
def test_a_newcomer_that_fails_leaves_the_policy_before(ferris, jump, within_s, reason):
    toy = Turns(ferris).switch("third", 3)
    toy.now = 0.0
    toy.ask()
    if jump is not None:
        toy.preview(jump)
    assert toy.after(within_s) == []
    assert toy.after(within_s + 1e-3) == [reason]
    assert (toy.switcher.wanted()[0], toy.shield.in_charge()) == (3, "third")


def test_some_requests_are_answered_at_once(ferris):
    toy = Turns(ferris)
    assert toy.ask("default").pop() is None
    assert toy.ask("get_up").pop().startswith("no walking policy is named 'get_up'")
    assert "did you mean stiff" in toy.ask("stif").pop()
    toy.shield.gain_limits = GainLimits(kp=[49.0] * 12)
    assert toy.ask().pop() == "FL_hip_joint is given kp 50, and its drive ends at 49"
    assert toy.ask("third") == []
    assert toy.ask("default").pop() == "another switch is under way"


def test_no_policy_takes_over_a_halt(ferris):
    toy = Turns(ferris)
    toy.ask()
    toy.shield.stand()
    toy.preview()
    assert toy.after(1.0).pop() == toy.ask().pop() == "the robot is coming to a halt"
    toy = Turns(ferris, Mode.PASSIVE)
    toy.shield.get_up()
    assert (toy.ask().pop(), toy.switcher.wanted()[0]) == ("the robot is getting up", 2)


def test_the_neighbours_go_round_and_leave_out_get_up(ferris):
    toy = Turns(ferris)
    assert [toy.switcher.neighbour(step) for step in (1, -1, 3)] == ["stiff", "third", "default"]
    assert toy.switch().switcher.neighbour(1) == "third"


def test_an_envelope_holds_only_while_its_policy_has_the_legs(ferris):
    tilted = [np.cos(0.16), np.sin(0.16), 0, 0]
    for mode, switched, code in [
        (Mode.WALK, True, Code.TILT), (Mode.WALK, False, None), (Mode.STAND, True, None),
    ]:  # fmt: skip
        toy = Turns(ferris, mode, max_tilt_rad=0.3)
        if switched:
            toy.switch()
        toy.set("orientation", slice(None), tilted)
        toy.run(0.04)
        assert (toy.shield.faults[0] and toy.shield.faults[0].code) is code


@pytest.mark.parametrize(("share", "code"), [(0.3, Code.COLLAPSED), (0.5, None)])
def test_a_policy_may_have_its_own_collapse_share(ferris, share, code):
    toy = Turns(ferris, collapse_share=share).switch()
    toy.policy = lambda now: ferris.stand_pose + 0.4 * (ferris.rest_pose - ferris.stand_pose)
    toy.run(1.0)
    assert (toy.shield.faults[0] and toy.shield.faults[0].code) is code


def test_walk_is_judged_by_the_selected_policy(ferris):
    toy = Turns(ferris, Mode.STAND, handover_rad=0.2).switch()
    toy.policy = lambda now: ferris.stand_pose + 0.3
    toy.run(0.02)
    assert toy.shield.walk_blocker().code is Code.HANDOVER_JUMP
    toy.policy = lambda now: ferris.stand_pose
    toy.run(0.02)
    toy.shield.gain_limits = GainLimits(kd=[1.5] * 12)
    assert toy.shield.walk() == "FL_hip_joint is given kd 2, and its drive ends at 1.5"


@pytest.mark.parametrize(("period_s", "share"), [(0.01, 0.5), (0.04, 1.0)])
def test_the_rate_and_the_tolerated_delay_go_with_the_policy(ferris, period_s, share):
    toy = Turns(ferris, period_s=period_s, tolerated_ms=30)
    shield, stride = toy.shield, toy.shield.projection.stride
    assert (shield.delay.period_s, shield.delay.tolerated_ms[0]) == (min(period_s, 0.02), np.inf)
    toy.switch()
    assert (shield.delay.period_s, shield.delay.tolerated_ms[0]) == (period_s, 30)
    assert shield.projection.stride == pytest.approx(share * stride)
    assert shield._policy._stride is shield.projection.stride


def test_each_robot_of_a_batch_has_its_own_policy(ferris):
    shield = shield_of(ferris, 2, others=controllers(ferris, 0.04))
    switcher, answers, pose = Switcher(shield), [], np.tile(ferris.stand_pose, (2, 1))
    switcher.request(0.0, "stiff", answers.append, 1)
    assert (switcher.busy(0), switcher.busy(1)) == (False, True)
    switcher.on_preview(0.0, 1, pose + np.array([[np.nan], [0.0]]), pose)
    assert switcher.on_targets(0.0, 1).tolist() == [False, True]
    assert shield.modes._walking[:, 1, 0].tolist() == [27, 50]
    assert shield.delay.period_s == 0.02


@pytest.mark.parametrize(
    "selection", [Selection(), Selection("a", "b", {"a": Scales(1.5, 0.5, 0.9)}, ("camera",))]
)
def test_a_selection_survives_its_topic(selection):
    assert Selection.decode(selection.encode()) == selection


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '{"policy": 1, "preview": 0, "scales": {"a": 1}}']
)
def test_other_text_on_that_topic_is_no_selection(text):
    assert Selection.decode(text) is None


@pytest.mark.parametrize(("share", "refused"), [(0.699, False), (0.701, True)])
def test_gains_must_be_stable_behind_a_hosts_delay(ferris, share, refused):
    inertia, gains = (
        0.02 - one(5, 0.01),
        Gains(STIFF.kp * one(0, 0.0, 1.0), STIFF.kd * one(0, 0, 1)),
    )
    margin_s = delay_margin_s(STIFF, inertia)[5]
    limits = GainLimits(inertia=inertia.tolist(), delay_s=share * margin_s)
    reason = limits.refusal(ferris.joints, gains)
    assert bool(reason) == refused
    assert not refused or reason.startswith(
        f"the loop's delay is {share * margin_s * 1e3:.1f} ms, and FR_calf_joint with kp 50 and "
        f"kd 2 allows {0.7 * margin_s * 1e3:.1f};"
    )
    assert GainLimits(kp=[50.0] * 12, kd=[2.0] * 12).refusal(ferris.joints, STIFF) is None


def test_a_fault_within_the_blend_leaves_nothing_but_damping(ferris):
    toy = Turns(ferris).switch()
    toy.run(0.04)
    toy.shield.estop()
    assert toy.run(0.02)[0, 1:].tolist() == [[0.0] * 12, ferris.damping.tolist()]


def test_the_blends_of_a_batch_begin_at_their_own_times(ferris):
    modes, pose = ModeMachine(ferris, STIFF, 3), np.tile(ferris.stand_pose, (3, 1))
    modes.assume_standing()
    modes.mode[:] = Mode.WALK
    for now in 0.0, 1.0:
        modes.update(now, pose, pose)
    for index in 0, 1:
        modes.switch(1.0, np.arange(3) == index)
    modes.update(1.02, pose, pose + 0.5)
    assert (modes.setpoint[:, 0] - pose)[:, 0] == pytest.approx([0, 0, 0.5], abs=0.01)


def test_a_tolerated_delay_holds_at_once_and_is_the_default_policys_unless_told(ferris):
    shield = Turns(ferris).shield
    shield.set_tolerated_delay(12.0)
    assert shield.delay.tolerated_ms[0] == 12


def test_a_preview_is_named_by_text():
    assert Selection.decode(Selection("a", 7).encode()).preview == "7"
    for flags in (True, False), (False, True):
        sent = Selection(has_legs=flags[0], driveable=flags[1])
        assert Selection.decode(sent.encode()) == sent
