"""What `ferris import` measures for a contract's `tolerated_delay_ms`."""

from dataclasses import replace

from ferris_bridge.check.margins import delay_keys, with_measured_delay
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.model import RobotModel
from support.walkers import open_walker


def test_a_given_delay_is_kept(ferris_model):
    source = open_policy(None, ferris_model.robot)
    assert with_measured_delay(ferris_model, source) is source


def test_a_policy_that_falls_gets_a_note_and_no_delay(ferris_model):
    source = open_policy(None, ferris_model.robot)
    limp = source.contract.model_copy(update={"tolerated_delay_ms": None, "kp": 0.1})
    measured = with_measured_delay(ferris_model, replace(source, contract=limp))
    assert measured.contract.tolerated_delay_ms is None
    assert "was not measured" in measured.notes[-1]


def test_a_policy_that_sees_can_be_imported_before_the_robot_has_a_camera(ferris):
    source = open_policy(ferris.policy_path.with_name("ferris_stairs"), ferris)
    contract = source.contract.model_copy(update={"tolerated_delay_ms": None})
    blind = RobotModel(replace(ferris, cameras={}))
    measured = with_measured_delay(blind, replace(source, contract=contract))
    assert "was not measured" in measured.notes[-1]


def test_a_policy_with_stiff_held_joints_gains_from_compensation(data, tmp_path):
    walker = open_walker("g1_rl_gym_lstm12", tmp_path, data)
    contract = with_measured_delay(walker.model, walker.source).contract
    assert contract.delay_compensation
    assert contract.tolerated_delay_ms >= 80 > contract.uncompensated_delay_ms >= 30


def test_a_policy_that_compensation_harms_goes_without():
    keys = delay_keys(compensated_ms=15, unaided_ms=40)
    assert (keys["delay_compensation"], keys["tolerated_delay_ms"]) == (False, 40)
