"""A policy that sees is slowed, stopped or not started when its view is old."""

import math
from dataclasses import replace

import numpy as np
import pytest
from test_shield_stage import Rig

from ferris_bridge.core.config.safety import Safety
from ferris_bridge.core.control.controllers import Controller
from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.switching import Switcher
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.shield.checks.sight import (
    SightCheck,
    Sighting,
    decode_sightings,
    encode_sightings,
)
from ferris_bridge.core.shield.trips import Response
from ferris_bridge.importers import open_policy
from support.tiny_policies import write_policy
from support.toy_robot import Toy

STALE, FROZEN = Fault(Code.VIEW_STALE, topic="lens"), Fault(Code.VIEW_FROZEN, topic="lens")
LIMITS = Safety(camera_slow_s=0.25, camera_stop_s=1.0)


def responses(check, now, policies=(1, 1), in_charge=(True, True)):
    """For each robot."""
    trips = list(check.trips(now, np.array(policies), np.array(in_charge)))
    return [[trip.response for trip in trips if trip.which[index]] for index in range(2)]


@pytest.mark.parametrize(
    ("age_s", "expected"),
    [
        (-0.25, []),
        (0.25, []),
        (0.26, [Response.SLOW]),
        (1.0, [Response.SLOW]),
        (1.01, [Response.SLOW, Response.SIT]),
        (-0.26, [Response.SLOW, Response.SIT]),
        (math.nan, [Response.SLOW, Response.SIT]),
    ],
)
def test_just_inside_and_outside_each_limit(age_s, expected):
    check = SightCheck(LIMITS, [False, True], 2)
    check.report(8.0, 1, 0, Sighting(0.0, STALE))
    check.report(8.0, 1, 1, Sighting(age_s, STALE))
    assert responses(check, 8.0) == [[], expected]
    assert (check.fault(8.0, 1, 1) is None) == (not expected)


def test_a_view_from_the_future_ages_from_now():
    check = SightCheck(LIMITS, [False, True], 2)
    check.report(8.0, 1, 0, Sighting(-0.2, STALE))
    assert check.fault(8.25, 1, 0) is None
    assert check.fault(8.5, 1, 0) == replace(STALE, value=0.5, limit=0.25)


def test_only_a_policy_that_sees_and_has_the_legs_is_judged():
    check = SightCheck(LIMITS, [False, True], 2)
    check.report(8.0, 0, 0, Sighting(5.0, STALE))
    assert responses(check, 8.0, (0, 1), (True, False)) == [[], []]
    assert str(check.fault(8.0, 1, 1)) == "no policy/sight yet"
    check.report(8.0, 1, 1, Sighting(math.inf, FROZEN))
    assert check.fault(8.0, 1, 1).code is Code.VIEW_FROZEN
    check.waive()
    assert (responses(check, 8.0), check.fault(8.0, 1, 1)) == ([[], []], None)


def test_it_may_stand_unseeing_but_not_walk_and_once_reports_cease_it_slows_and_sits(ferris):
    toy = Toy(ferris, Mode.STAND, sees=True)
    assert (toy.shield.stand(), toy.shield.walk()) == (None, "no policy/sight yet")
    toy.shield.sight.report(toy.now, 0, 0, Sighting(0.05, STALE))
    assert toy.shield.walk() is None
    toy.run(0.34)
    assert (toy.mode, toy.shield.speed_scale[0]) == (Mode.WALK, 1.0)
    toy.run(0.6)
    assert (toy.mode, toy.shield.speed_scale[0]) == (Mode.WALK, 0.5)
    assert toy.warning == "slowed: the newest view from lens is 990 ms old, limit 400"
    toy.run(0.02)
    assert toy.mode is Mode.SIT
    assert toy.fault == "the newest view from lens is 1010 ms old, limit 1000"


def test_a_switch_waits_for_the_newcomers_view(ferris):
    toy = Toy(ferris, others=[Controller("stairs", ferris, ferris.walk_gains, 0.02, sees=True)])
    switcher, answers, pose = Switcher(toy.shield), [], ferris.stand_pose[None]
    for age_s, selected in (2.0, 0), (0.1, 1):
        switcher.request(toy.now, "stairs", answers.append)
        toy.shield.sight.report(toy.now, 1, 0, Sighting(age_s, FROZEN))
        switcher.on_preview(toy.now, 1, pose, pose)
        assert switcher.selected[0] == selected
        switcher.update(toy.now + 1.0)
    assert answers[0] == str(FROZEN)


def test_the_stage_takes_reports_by_the_policys_name(go2, tmp_path):
    scan = [{"term": "height_scan", "params": {"fastest": "x"}}]
    rig = Rig(go2, open_policy(write_policy(tmp_path, 187, terms=scan), go2))
    rig.stage.on_sightings(rig.now, {"other": Sighting(0.0, STALE)})
    assert rig.shield.sight.fault(rig.now, 0, 0).code is Code.NEVER_HEARD
    rig.stage.on_sightings(rig.now, {"default": Sighting(0.0, STALE)})
    assert rig.walking().code is None


def test_reports_survive_the_wire_and_other_texts_count_as_none():
    sent = {"default": Sighting(0.125, STALE), "stairs": Sighting(math.inf, FROZEN)}
    assert repr(decode_sightings(encode_sightings(sent))) == repr(sent)
    assert "Infinity" not in encode_sightings(sent)  # which is no JSON
    for text in "", "[1]", '{"a": 1}', '{"a": {"age_s": 0, "cause": 3}}', '{"a": {"cause": {}}}':
        assert decode_sightings(text) == {}


def test_a_robot_that_lies_may_select_a_policy_whose_camera_is_not_up_yet(ferris):
    toy = Toy(
        ferris, Mode.PASSIVE, others=[Controller("stairs", ferris, ferris.walk_gains, sees=True)]
    )
    switcher, pose = Switcher(toy.shield), ferris.stand_pose[None]
    switcher.request(toy.now, "stairs", print)
    switcher.on_preview(toy.now, 1, pose, pose)
    assert switcher.selected.tolist() == [1]
