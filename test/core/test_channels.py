"""Inputs beyond the velocity command, picked elements, held joints and relative actions."""

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy.contract import Contract
from ferris_bridge.core.policy.io import PolicyIO
from ferris_bridge.core.terms import TERMS, TermKind
from support.tiny_policies import BY_LEG, at_rest, contract

HEIGHT = {"height": {"default": 0.3, "range": [0.2, 0.35], "timeout_s": 0.25}}
TOPIC = [{"term": "topic", "params": {"name": "height"}}]


def made(robot, count=1, **keys):
    return PolicyIO(Contract.parse(contract(**keys)), robot, count)


def observed(io, robot, command=(0, 0, 0)):
    count = len(io.steps)
    return io.observe(at_rest(robot, count), np.tile(command, (count, 1)))["obs"].ravel().tolist()


def test_a_channel_is_clipped_and_falls_back_to_its_default_after_its_time_out(go2):
    io, seen = made(go2, terms=TOPIC, channels=HEIGHT), []
    for now, value in (0.0, None), (1.0, 0.25), (1.25, None), (1.26, None), (2.0, 9), (2.1, -9):
        if value is not None:
            io.channels.offer(now, "height", [value])
        io.channels.expire(now)
        seen += observed(io, go2)
    assert seen == pytest.approx([0.3, 0.25, 0.25, 0.3, 0.35, 0.2])


def test_each_element_and_each_robot_may_have_its_own(go2):
    channels = {"height": {"default": [0.3, 2], "range": [[0.2, 0.35], [1, 3]]}}
    io = made(go2, 2, terms=TOPIC, channels=channels)
    io.channels.set("height", [[0, 0], [9, 9]])
    io.channels.expire(100.0)
    assert observed(io, go2) == pytest.approx([0.2, 1, 0.35, 3])


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("height", [np.nan], "not finite"),
        ("height", [], "expected 1 values, found 0"),
        ("height", [0.2, 0.2], "expected 1 values, found 2"),
        ("hight", [0.2], "did you mean height"),
    ],
)
def test_values_that_cannot_be_used_change_nothing(go2, name, values, words):
    io = made(go2, terms=TOPIC, channels=HEIGHT)
    with pytest.raises(InputError, match=words):
        io.channels.offer(0.0, name, values)
    assert observed(io, go2) == pytest.approx([0.3])


def test_a_plug_in_term_reads_channels(go2, monkeypatch):
    monkeypatch.setitem(TERMS, "twice", TermKind(lambda x, _: 2 * x.channels["height"]))
    assert observed(made(go2, terms=[{"term": "twice"}], channels=HEIGHT), go2) == [np.float32(0.6)]
    with pytest.raises(InputError, match="twice reads 'height'; declare it in `channels`"):
        made(go2, terms=[{"term": "twice"}])


def test_a_term_gives_the_picked_elements_in_their_order(go2):
    io = made(go2, terms=[{"term": "command", "elements": [2, 0], "scale": [10, 1]}])
    assert observed(io, go2, (1, 2, 3)) == [30, 1]


def test_held_joints_get_the_contracts_pose_and_gains_or_else_those_of_standing(go2):
    held = {"pose": {"RR_calf_joint": -2.0}, "kp": 11}
    io = made(go2, joints=BY_LEG[:9], held=held)
    assert io.targets(np.zeros((1, 9)))[0, 9:].tolist() == [0, 0.8, -2.0]
    assert (io.gains.kp[8:].tolist(), io.gains.kd[8:].tolist()) == (
        [20, 11, 11, 11],
        [0.5, 3, 3, 3],
    )


def test_a_relative_action_starts_from_the_present_angles(go2):
    io = made(go2, action={"output": "actions", "scale": 0.5, "relative": True})
    io.observe(at_rest(go2, position=go2.rest_pose), np.zeros((1, 3)))
    assert io.targets(np.ones((1, 12)))[0] == pytest.approx(go2.rest_pose + 0.5)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"terms": TOPIC}, "no channel 'height'; add one"),
        ({"channels": {"a b": HEIGHT["height"]}}, "cannot be a name"),
        ({"channels": {"a": {"default": 1, "range": [2, 3]}}}, "1 is outside the range 2 to 3"),
        ({"channels": {"a": {"default": 1, "range": [[0, 1], [0, 1]]}}}, "or 1 of them"),
        ({"channels": {"a": {"default": 1}}}, "range"),
        ({"terms": [{"term": "command", "elements": [3]}]}, "command has only 0 to 2"),
        ({"held": {"kp": 5}}, "none is held"),
        ({"joints": BY_LEG[:9], "held": {"kp": {"FL.*": 5}}}, "held.kp"),
        ({"joints": BY_LEG[:9], "held": {"pose": 0}}, "RR_calf_joint: 0 is outside"),
        ({"action": {"output": "a", "scale": 1, "relative": True, "offset": 0}}, "no effect"),
    ],
)
def test_a_wrong_contract_names_the_key(go2, keys, words):
    with pytest.raises(InputError, match=words):
        made(go2, **keys)
