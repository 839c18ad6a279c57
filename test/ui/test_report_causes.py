"""Which cause a report names first, what it marks as following, and what the shield did."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core import Code, Fault
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.export import write_table
from ferris_bridge.logs.log import Log, Signal
from ferris_bridge.logs.noise import measure_noise
from ferris_bridge.logs.payloads import messages
from ferris_bridge.logs.recorder.writer import Received
from ferris_bridge.logs.repeats import without_repeats
from ferris_bridge.ui.report.analysis import analyse
from ferris_bridge.ui.report.recording import open_input
from support.planted_causes import Planted, record_walk, trigger_message
from support.simulated_bag import EPOCH_NS, shield_report, walk_messages, write_bag
from support.walkers import open_walker

LEG = "RL_hip_joint", "RL_thigh_joint", "RL_calf_joint"


def examined(path, robot=None):
    return analyse([open_input(path, robot)]).runs[0]


def planted(folder, seconds, *events, command=(0.8, 0.0, 0.5)):
    causes = [Planted("", at_s, event) for at_s, event in events]
    record_walk(folder / "walk", open_walker("go2", folder, None), causes, seconds, command=command)
    return examined(folder / "walk")


@pytest.mark.parametrize(
    ("event", "kind", "joints"),
    [
        ({"set": {"payload_kg": 5}}, "payload", ()),
        ({"set": {"motor_strength": {"RL_.*": 0.55}}}, "weak_motor", LEG),
        ({"set": {"joint_friction_nm": {"RL_.*": 2}}}, "joint_friction", LEG),
        ({"set": {"encoder_offset_rad": {"RL_calf_joint": 0.2}}}, "encoder", LEG[2:]),
        ({"set": {"friction": 0.06}}, "slippery", ()),
        ({"push_mps": [1.5, 0, 0]}, "push", ()),
    ],
)
def test_a_physical_cause_is_named_and_timed_and_no_other(tmp_path, event, kind, joints):
    (cause,) = [f for f in planted(tmp_path, 4.5, (2.0, event)).findings if f.is_cause]
    assert (cause.kind, cause.joints, cause.at_s) == (kind, joints, pytest.approx(2.0, abs=0.4))


def test_the_earlier_of_two_causes_comes_first(tmp_path):
    events = (1.5, {"set": {"payload_kg": 5}}), (3.0, {"set": {"action_delay_ms": 45}})
    run = planted(tmp_path, 5.0, *events)
    assert [finding.kind for finding in run.findings if finding.is_cause] == ["payload", "delay"]
    assert "First cause: a payload; Also: too much delay" in run.headline


def test_what_a_delay_shakes_is_not_blamed(tmp_path, go2):
    source = open_policy(None, go2)
    delays = {"tolerated_delay_ms": None, "uncompensated_delay_ms": None}
    source = replace(source, contract=source.contract.model_copy(update=delays))
    (tmp_path / "world.yaml").write_text("events: [{at_s: 1.5, set: {action_delay_ms: 140}}]")
    batch = walk_messages(go2, source, 5.0, tmp_path / "world.yaml", command=(1, 0, 0))
    batch.append(trigger_message(5.1, "distribution_shift", "the feet slip by 40 cm/s", 1.7))
    batch.sort(key=lambda received: received.arrival_ns)
    run = examined(write_bag(tmp_path / "bag", go2, batch, source))
    assert [finding.kind for finding in run.findings if finding.is_cause] == ["delay"]
    assert all(finding.follows == ("delay",) for finding in run.findings if not finding.is_cause)
    assert "slip" not in " ".join(finding.text for finding in run.findings)


def test_bursts_of_motion_are_no_noise():
    rng, time = np.random.default_rng(0), np.arange(250) / 250
    noise = rng.normal(0, [0.02, 0.2, 0.02], (250, 3))
    shaking = 3 * np.sin(2 * np.pi * 9 * time) + rng.normal(0, 1, 250) * (time % 0.25 < 0.1)
    found = measure_noise("velocity", Signal(time, noise + shaking[:, None]))
    assert found[0] < 0.05 < 0.15 < found[1] < 0.35


def test_a_trunk_that_rattles_as_it_is_thrown_about_has_no_noisy_gyro():
    rng, time = np.random.default_rng(0), np.arange(250) / 250
    rattle, swing = rng.normal(0, 0.14, (250, 3)), np.sin(2 * np.pi * 3 * time)[:, None]
    walking, thrown = (
        measure_noise("angular_velocity", Signal(time, rattle + size * swing)) for size in (0.3, 2)
    )
    assert (walking.max() > 0.1, (thrown > 0.1).any()) == (True, False)


def held_table(path, robot, true_hz, logged_hz):
    """Speeds with 1.5 rad/s of noise, from a logger that polls the newest reading."""
    rng, time = np.random.default_rng(0), np.arange(0, 4, 1 / true_hz)
    angles = robot.stand_pose + 0.2 * np.sin(12 * time[:, None] + np.arange(12))
    speeds = np.gradient(angles, time, axis=0) + rng.normal(0, 1.5, angles.shape)
    polled = np.arange(1e-5, 4, 1 / logged_hz)
    readings = {"position": angles, "velocity": speeds}
    signals = {k: Signal(polled, Signal(time, v).at(polled)) for k, v in readings.items()}
    write_table(Log(path, robot.joints, signals), path)
    return examined(path, "go2")


@pytest.mark.parametrize(("true_hz", "logged_hz"), [(250, 1000), (400, 1000), (420, 500)])
def test_repeated_rows_hide_no_noise(tmp_path, go2, true_hz, logged_hz):
    run = held_table(tmp_path / "held.csv", go2, true_hz, logged_hz)
    assert run.verdicts["noise"].found
    assert run.measures.usual("noise_velocity").mean() == pytest.approx(1.5, rel=0.15)
    assert f"true rate is {true_hz} Hz" in " ".join(run.recording.log.notes)


def test_noise_is_not_checked_below_a_true_rate_of_200_hz(tmp_path, go2):
    run = held_table(tmp_path / "held.csv", go2, 100, 1000)
    (unchecked,) = [entry for entry in run.unchecked if entry.kind == "noise"]
    assert (run.verdicts["noise"].found, "100 readings a second" in unchecked.why) == (None, True)


def test_a_column_without_values_hides_no_repeats():
    angles = np.repeat(np.random.default_rng(0).normal(size=(100, 12)), 4, 0)
    angles[:, 3] = np.nan
    log = Log(None, signals={"position": Signal(np.arange(400) / 1000, angles)})
    assert len(without_repeats(log).need("position").time) == 100


def test_still_or_frozen_encoders_are_not_taken_for_repeats():
    rng, time = np.random.default_rng(0), np.arange(1000) / 500
    ticking = np.cumsum(rng.random((1000, 12)) < 0.02, 0) * 1e-4
    frozen = rng.normal(size=(1000, 12))
    frozen[300:700] = frozen[300]
    for angles in ticking, frozen:
        log = without_repeats(Log(None, signals={"position": Signal(time, angles)}))
        assert (len(log.need("position").time), log.notes) == (1000, [])


@pytest.fixture(scope="module")
def walk(go2):
    batch = walk_messages(go2, open_policy(None, go2), 2.0)
    return [received for received in batch if received.topic != "/diagnostics"]


def with_reports(folder, robot, walk, *reports):
    times = [EPOCH_NS + round((0.7 + 0.4 * index) * 1e9) for index in range(len(reports))]
    said = [
        Received(at, at, "/diagnostics", messages.DIAGNOSTICS, report)
        for at, report in zip(times, reports, strict=True)
    ]
    batch = sorted(walk + said, key=lambda received: received.arrival_ns)
    return examined(write_bag(folder / "bag", robot, batch))


def test_a_catch_a_halt_and_ride_throughs_lead_the_report(tmp_path, go2, walk):
    run = with_reports(
        tmp_path,
        go2,
        walk,
        shield_report(None, str(Fault(Code.RODE_THROUGH, detail="a stall")), ride_throughs=2),
        shield_report(
            None, str(Fault(Code.CANNOT_SIT, extra=(21, 4))), halted=True, ride_throughs=2
        ),
        shield_report(Fault(Code.NO_TARGETS), caught=True, halted=True, ride_throughs=2),
    )
    assert run.headline == (
        "The backup caught it at 1.3 s; It ended halted, from 0.9 s on; "
        "It rode through 2 upsets, the first at 0.5 s."
    )
    assert "slopes by 21°" in run.findings[1].text
    assert "a stall" in run.findings[2].text


def test_a_report_tells_when_a_delay_was_compensated(tmp_path, go2, walk):
    reports = (shield_report(total_delay_ms=60, delay_compensated=on) for on in (True, False))
    (finding,) = with_reports(tmp_path, go2, walk, *reports).findings
    assert "It was compensated from 0.5 s on, but not after 0.9 s." in finding.text
