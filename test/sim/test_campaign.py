"""One episode of each kind from bench/shield_campaign.py."""

import numpy as np
import pytest

from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.control.shield import Shield, ShieldOutput
from ferris_bridge.core.signals import JointCommand
from ferris_bridge.core.world import parse_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.simulator import Simulator
from support.campaign import FAULTS, HEALTHY, LIMITS, Meter, run_batch, summarise
from support.sabotage import NoShield

KINDS = (*FAULTS, HEALTHY)


class OnlySaysFault(NoShield):
    """It passes everything on, and ends in the mode fault."""

    def step(self, now, *given):
        output = super().step(now, *given)
        if now > 4.0:
            self.modes.mode[:] = Mode.FAULT
        return output


@pytest.fixture(scope="module")
def outcomes(ferris, ferris_model):
    policy, shields = open_policy(None, ferris), (Shield, OnlySaysFault)
    return [run_batch(ferris_model, policy, len(KINDS), 1000, shield, KINDS) for shield in shields]


def test_the_shield_cuts_the_time_beyond_each_limit_and_saying_fault_does_not(outcomes):
    shielded, bare = (summarise([batch]) for batch in outcomes)
    for name in LIMITS:
        assert shielded[f"beyond_{name}_s"] < bare[f"beyond_{name}_s"] / 5, name
    assert shielded["stop_impacts"] < bare["stop_impacts"] / 3
    assert bare["fell"] >= 5


def test_a_healthy_robot_scores_nothing_either_way(outcomes):
    for batch in outcomes:
        figures = summarise([batch])["by_fault"][HEALTHY]
        assert figures.pop("driven_s") > 3.8
        assert not any(figures.values())


def test_the_meter_agrees_with_mechanics(ferris, ferris_model):
    """Four robots in the air: one damped on its back, and three upright that are pulled."""
    simulator = Simulator(ferris_model, parse_world({}, ferris_model.parts), 4, threads=1)
    simulator.physics.base_position[:, 2] = 0.5, 5, 5, 5
    simulator.physics.orientation[0] = 0, 1, 0, 0
    kp, zero, limit = np.full((4, 12), 1e-3), np.zeros((4, 12)), ferris.limits.torque
    targets = np.tile(ferris.rest_pose, (4, 1))
    targets[1, 0] += 3 * limit[0] / kp[1, 0]  # asks for thrice the limit, and is sent nothing
    torque = zero.copy()
    torque[2, 0] = 2 * limit[0]  # asks for nothing, and is sent twice the limit
    asked, meter = ShieldOutput(targets, kp, zero, np.arange(4) == 0), Meter(simulator)
    for _ in range(400):
        simulator.send(JointCommand(torque, zero, zero), kp, zero, asked.damp)
        simulator.step()
        meter.after_step(asked)
    found = meter.columns()
    assert found["fell"].tolist() == [True, False, found["tipped_over"][2], False]
    assert found["peak_trunk_mps"][0] == pytest.approx(np.sqrt(2 * 9.81 * 0.45), rel=0.05)
    assert found["beyond_tilt_s"][0] == 0  # since it is not driven
    assert found["beyond_torque_asked_s"] == pytest.approx([0, 0.4, 0, 0], abs=0.002)
    assert found["beyond_torque_at_drive_s"] == pytest.approx([0, 0, 0.4, 0], abs=0.002)
    peaks = found["peak_torque_asked"][1], found["peak_torque_at_drive"][2]
    assert peaks == pytest.approx((3, 2), abs=0.01)
    assert (found["stop_impacts"][2] > 0, found["beyond_hard_stop_s"][2] > 0.2) == (True, True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("nan", "not finite"),
        ("huge", "runaway"),
        ("random", "thrashes"),
        ("encoder_nan", "non-finite"),
        ("encoder_frozen", "frozen"),
        ("joints_frozen", "frozen"),
        ("joints_silent", "no joint_states"),
        ("imu_frozen", "frozen"),
        ("imu_silent", "no imu/data"),
        ("quaternion_zero", "quaternion"),
    ],
)
def test_the_fault_names_its_cause(outcomes, fault, words):
    assert words in str(outcomes[0].reason[FAULTS.index(fault)])
