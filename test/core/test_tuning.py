"""Tunings: what they do to a policy, what a file may hold, and the shield's gate."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.control.tuning_server import BLEND_S, LEASE_S, TuningGate
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.faults import Code, Fault
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.contract import CONTRACT_FILE, Latent
from ferris_bridge.core.policy.tuning import TuningLayout
from ferris_bridge.core.shield.trips import Alarm, Response
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.world import World
from ferris_bridge.importers import open_policy, write_policy
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator


@pytest.fixture(scope="module")
def source(ferris):
    return open_policy(None, ferris)


@pytest.fixture(scope="module")
def layout(source, ferris):
    return TuningLayout(source.contract, ferris)


def tuning(layout, **parts):
    row = layout.neutral.copy()
    for name, value in parts.items():
        row[getattr(layout, name)] = value
    return row


def first_targets(source, robot, row=None, command=(0.4, 0.0, 0.0)):
    policy = Policy(source, robot, tunable=row is not None)
    if row is not None:
        policy.io.tunings = row[None]
    pose, zero = robot.stand_pose[None], np.zeros((1, 3))
    sensors = Sensors(pose, 0 * pose, 0 * pose, np.array([[1.0, 0, 0, 0]]), zero, zero)
    return policy.step(sensors, np.array([command]))[0]


def test_each_part_of_a_tuning_has_its_effect(source, ferris, layout):
    plain = first_targets(source, ferris)
    assert first_targets(source, ferris, layout.neutral) == pytest.approx(plain, abs=1e-6)
    shifted = first_targets(source, ferris, tuning(layout, offset=0.05))
    assert shifted == pytest.approx(plain + 0.05, abs=1e-6)
    mapped = tuning(layout, gain=1.5 * np.eye(3).ravel(), bias=[0.0, 0.1, 0.0])
    told = first_targets(source, ferris, command=(0.6, 0.1, 0.0))
    assert first_targets(source, ferris, mapped) == pytest.approx(told, abs=1e-6)
    assert np.abs(first_targets(source, ferris, tuning(layout, latent=1.0)) - plain).max() > 0.01


def test_a_zero_command_stays_zero(source, ferris, layout):
    biased = tuning(layout, gain=0.5, bias=0.3)
    assert first_targets(source, ferris, biased, (0, 0, 0)) == pytest.approx(
        first_targets(source, ferris, command=(0, 0, 0)), abs=1e-6
    )


def with_residual(layout, spread, row=None):
    weights = np.random.default_rng(1).normal(0, spread, layout.network.size)
    return layout.rounded(np.append(layout.neutral if row is None else row, weights))


def test_a_residual_network_and_an_offset_together_keep_the_offset_s_bound(source, ferris, layout):
    plain, most = first_targets(source, ferris, command=(0, 0, 0)), ferris.safety.tuning_offset_rad
    idle = first_targets(source, ferris, layout.padded(layout.neutral), (0, 0, 0))
    assert idle == pytest.approx(plain, abs=1e-6)
    wild = with_residual(layout, 5.0, tuning(layout, offset=0.8 * most))
    moved = first_targets(source, ferris, wild, (0, 0, 0)) - plain
    assert (moved.max(), moved.min()) == pytest.approx((most, -0.2 * most), abs=1e-3)
    wild[-1] = 11
    assert layout.refusal(wild) == "residual is 11, allowed -10 to 10"


def test_a_residual_network_blends_in_and_out_again(layout):
    gate, row = TuningGate(layout), with_residual(layout, 0.1)
    gate.offer(0.0, 1, row, keep=False, veto=None)
    gate.step(BLEND_S / 2, None)
    assert gate.active[layout.residual] == pytest.approx(row[layout.residual] / 2)
    gate.roll_back(BLEND_S / 2, "a test")
    gate.step(BLEND_S, None)
    assert gate.active[layout.residual] == pytest.approx(row[layout.residual] / 4)
    gate.step(2 * BLEND_S, None)
    assert np.array_equal(gate.active, layout.neutral)


@pytest.mark.parametrize("residual", [False, True])
def test_a_stored_tuning_acts_as_the_live_one_did(source, ferris, layout, tmp_path, residual):
    row = layout.rounded(np.random.default_rng(0).uniform(layout.low, layout.high))
    row = with_residual(layout, 0.1, row) if residual else row
    write_policy(replace(source, contract=layout.contract_with(row)), tmp_path)
    stored = open_policy(tmp_path, ferris)
    assert first_targets(stored, ferris) == pytest.approx(first_targets(source, ferris, row))
    assert Policy(stored, ferris).io.gains.kp == pytest.approx(
        ferris.walk_gains.kp * row[layout.kp]
    )


@pytest.mark.parametrize(
    ("section", "words"),
    [
        (
            {"tuning": {"residual": {"format": 1, "hidden": [[0.0]], "output": []}}},
            "residual.hidden: needs 16 rows of 45",
        ),
        ({"tuning": {"kp_scale": 3}}, "kp_scale is 3, allowed 0.4 to 2.5"),
        ({"tuning": {"joint_offset_rad": {"knee": 0.1}}}, "tuning.joint_offset_rad"),
        ({"tuning": {"latent_shift": [1]}}, "a number for each of latent.elements"),
        ({"tuning": {"command_bias": [0, 0]}}, "command_bias"),
        ({"latent": {"output": "estimat", "elements": [0]}}, "did you mean estimate"),
        ({"latent": {"output": "estimate", "elements": [99]}}, "has only 0 to 32"),
    ],
)
def test_a_wrong_tuning_is_refused_by_its_key(source, ferris, tmp_path, section, words):
    write_policy(source, tmp_path)
    write_yaml(tmp_path / CONTRACT_FILE, read_yaml(tmp_path / CONTRACT_FILE) | section)
    with pytest.raises(InputError, match=words):
        Policy(open_policy(tmp_path, ferris), ferris)


def test_a_latent_that_nothing_reads_is_refused(source, ferris):
    contract = source.contract.model_copy(update={"latent": Latent(output="actions", elements=[0])})
    with pytest.raises(InputError, match="depends on 'actions'"):
        Policy(replace(source, contract=contract), ferris, tunable=True)


def test_the_stiffest_tuning_widens_no_limit(source, ferris_model, layout):
    loop = ClosedLoop(Simulator(ferris_model, World(), 2, threads=1), source, tunable=True)
    loop.command[:] = 1.0, 0.0, 0.0
    loop.start_walking()
    loop.run(0.6)
    loop.tune(np.array([layout.neutral, layout.high]))
    limits = ferris_model.robot.limits
    for _ in range(40):
        loop.run(0.02)
        assert (loop.allowed.targets >= limits.lower).all()
        assert (loop.allowed.targets <= limits.upper).all()
        if loop.shield.modes.uses_policy().all():
            assert loop.allowed.kp[1] == pytest.approx(2.5 * loop.allowed.kp[0])
    assert loop.shield.veto(0) is None
    warm = Fault(Code.DRIVE_TEMPERATURE, "FL_hip_joint", 75, 70)
    loop.shield.report([Alarm(Response.SLOW, warm)])
    assert loop.shield.veto(0) == warm


def run_gate(gate, begin, end, offer=None, trouble=None):
    seen = []
    for now in np.arange(begin, end, 0.02):
        if offer:
            gate.offer(now, *offer, None)
        gate.step(now, trouble)
        seen.append(gate.active)
    return np.array(seen)


def test_a_tuning_is_blended_in_kept_and_rolled_back(layout):
    gate, stiff = TuningGate(layout), tuning(layout, kp=2.0)
    seen = run_gate(gate, 0, 5, (7, stiff, False))
    assert np.abs(np.diff(seen, axis=0)).max() <= 0.0201 / BLEND_S
    assert (seen[-1] == stiff).all()
    assert gate.on_probation
    gate.offer(5, 7, stiff, True, None)
    assert (run_gate(gate, 5, 15, trouble="heat") == stiff).all()
    assert gate.roll_back(15, "asked") is None
    assert (run_gate(gate, 15, 18, (7, stiff, True))[-1] == layout.neutral).all()
    assert gate.ended == (7, "rolled back: asked")
    assert "nothing to roll back" in gate.roll_back(18, "asked")


@pytest.mark.parametrize(("trouble", "words"), [(None, "fell silent"), ("a fault", "a fault")])
def test_probation_ends_without_the_adapter_or_with_trouble(layout, trouble, words):
    gate = TuningGate(layout)
    run_gate(gate, 0, 1, (1, tuning(layout, kp=2.0), False))
    assert (run_gate(gate, 1, 1.1 + LEASE_S + BLEND_S, trouble=trouble)[-1] == layout.neutral).all()
    assert words in gate.ended[1]
    gate.offer(9, 2, tuning(layout, kp=2.0), False, None)
    gate.step(9.1, trouble)
    assert gate.on_probation == (trouble is None)


def test_the_gate_refuses_what_the_robot_file_or_the_shield_forbids(layout):
    gate, fine = TuningGate(layout), tuning(layout, kp=2.5)
    offers = [
        (tuning(layout, kp=2.51), None, "kp_scale is 2.51"),
        (tuning(layout, offset=np.nan), None, "joint_offset_rad is nan"),
        (fine[:-1], None, "numbers, not"),
        (fine, "a drive is warm", "a drive is warm"),
    ]
    for number, (row, veto, words) in enumerate(offers, 1):
        gate.offer(0, number, row, True, veto)
        assert not gate.step(0.1, None)
        assert words in gate.ended[1]
    gate.offer(0, 5, fine, True, None)
    assert (gate.number, gate.on_probation) == (5, True)
    gate.offer(0, 6, fine, False, None)
    assert gate.ended == (6, "refused: another tuning is on probation")
