"""The steps that a biped's operator is offered."""

from contextlib import closing
from dataclasses import replace
from itertools import product

import pytest

from ferris_bridge.core.robot import load_robot
from ferris_bridge.sim.attendant import RopeState
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.ui.dashboard.guide import Guide, Situation
from support.served_robot import ServedRobot, report
from support.serving import say, serving, show

MODES = None, "passive", "stand", "walk", "sit", "get_up", "fault"
FLAGS = "balances", "faulted", "needs_reset", "finishing", "driver_awaits_hoist", "down"
HOLDING = RopeState.RAISED, RopeState.LOWERING, RopeState.TAUT


def test_in_no_situation_is_a_step_offered_that_would_drop_the_robot(g1):
    guide = Guide(g1, gets_up=True, lies_down=True)
    for mode, rope, *flags in product(MODES, [None, *RopeState], *[(False, True)] * len(FLAGS)):
        now = Situation(mode, rope=rope, **dict(zip(FLAGS, flags, strict=True)))
        step = guide.step(now)
        if step.offers("sim/release"):
            assert now.balances
            assert mode in ("stand", "walk")
        if step.offers("hoisted") or step.offers("hardware/hoisted"):
            assert rope in HOLDING or (rope is None and "it falls" in step.text)
        if step.offers("stand") and mode == "passive":
            assert not now.down
            assert rope in (None, *HOLDING)
        if step.offers("walk") and not now.balances:
            assert rope not in (RopeState.RAISED, RopeState.LOWERING)
        assert not (step.offers("get_up") and now.needs_reset)
        assert not (step.drives and rope in HOLDING)


def test_a_fallen_biped_is_told_from_one_that_lay_down(g1):
    guide = Guide(g1, gets_up=True, lies_down=True)
    fell = Situation("fault", faulted=True, down=True)
    assert (guide.has_fallen(fell), guide.step(fell).next) == (True, "get_up")
    assert guide.step(replace(fell, needs_reset=True)).next == "reset"
    assert not guide.has_fallen(Situation("walk"))
    assert not guide.has_fallen(Situation("sit", finishing=True, down=True))
    assert not guide.has_fallen(fell)
    without = Guide(g1, gets_up=False, lies_down=False)
    assert without.step(Situation("passive", rope=RopeState.SLACK, down=True)).next == "sim/hoist"


@pytest.mark.waits
def test_a_press_from_a_page_that_is_behind_does_not_drop_the_robot(g1):
    with serving(g1) as dashboard:
        posing = report(0.0, mode="stand", controller="stand")
        show(dashboard, [], shield=posing, sim=report(0.0, rope="taut"))
        for service in "sim/release", "hoisted", "walk":
            say(dashboard.sessions, 0.0, call=service)
        assert list(dashboard.requests(0.0)) == ["walk"]
        assert "not safe now" in show(dashboard, [])["answer"][2]


def test_without_a_hoist_the_steps_lead_from_the_floor_to_a_walk(tmp_path):
    file = tmp_path / "floor.yaml"
    file.write_text("{format: 1, extends: g1, hoist: {needed: false}}")
    with closing(ServedRobot(RobotModel(load_robot(file)), simulated=False)) as robot:
        for service in "get_up", "walk", "lie_down":
            robot.run(0.3)
            robot.run_until(lambda: robot.state["step"]["next"])
            state = robot.state
            assert (state["step"]["next"], state["step"]["rope"]) == (service, "")
            assert (state["way_out"], state["notices"]) == (None, [])
            say(robot.dashboard.sessions, 0.0, call=service)
