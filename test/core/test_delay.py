"""The delay meter on made-up reports, and the estimator in the loop and on real logs."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.control.modes import Mode
from ferris_bridge.core.effect import EffectEstimator, estimate_delay
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.signals import Sensors
from ferris_bridge.core.timing.delay import DelayMeter
from ferris_bridge.core.timing.statistics import Durations
from ferris_bridge.core.world import World, load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.sim.loop import ClosedLoop
from ferris_bridge.sim.simulator import Simulator
from support.real_logs import Table, torque_delay_s
from support.toy_robot import Toy

EPOCH = 1.8e9


def measure(offset=lambda step: 0.0, effect_s=0.0105, timed=True, skipped=(), dropped=()):
    """Processing takes 4 ms, each way 1, inference 2, the shield 0.5 and the PD controller 0.5."""
    meter = DelayMeter()
    for step in sorted(set(range(1000)) - set(skipped)):
        stamp, ahead = EPOCH + 0.02 * step, offset(step)
        released = stamp + 0.004 if timed else math.nan
        if step not in dropped:
            meter.applied(stamp, stamp + 0.009)
            meter.shielded(stamp, stamp + 0.008, stamp + 0.0085, effect_s)
        meter.inferred(stamp, released, stamp + 0.005 + ahead, stamp + 0.007 + ahead)
    return meter


@pytest.mark.parametrize(
    "offset", [lambda step: 0.0, lambda step: 0.03, lambda step: -3600.0, lambda step: step // 400]
)
def test_each_stage_is_timed_whatever_the_policys_clock_says(offset):
    meter = measure(offset)
    expected = {
        "sensor_processing": 4,
        "sensor_transmission": 1,
        "sensor": 5,
        "inference": 2,
        "action_transmission": 2,
        "effect": 10,
        "action": 12,
        "total": 19,
    }
    for figure in ("p50", "p99", "worst"):
        found = {name: row[figure] for name, row in meter.summary_ms().items()}
        assert found == pytest.approx(expected, rel=0.01)
    assert meter.clock_offset_s == pytest.approx(offset(999), abs=1e-4)
    assert meter.summary_ms()["total"]["effect"] == "estimated"


def test_what_cannot_be_known_is_not_made_up():
    summary = measure(effect_s=math.nan, timed=False).summary_ms()
    assert summary["effect"]["p50"] is summary["sensor_processing"]["p50"] is None
    assert summary["total"]["effect"] == "unestimated"
    assert summary["total"]["p50"] == pytest.approx(9, rel=0.01)
    assert all(row["p50"] is row["loss"] is None for row in DelayMeter().summary_ms().values())


@pytest.mark.parametrize("loss", [0.0, 0.05, 0.3, 0.6])
def test_loss_is_counted_in_each_stage_without_knowing_its_rate(loss):
    meter, rng = (
        measure(skipped=range(5, 1000, 10), dropped=range(2, 1000, 20)),
        np.random.default_rng(0),
    )
    stamps = EPOCH + 0.002 * np.arange(10000) + rng.normal(0, 5e-5, 10000)
    kept = rng.random(10000) >= loss
    for stamp in stamps[kept]:
        meter.state(stamp)
    found = [
        meter.summary_ms()[name]["loss"] for name in ("sensor", "inference", "action", "total")
    ]
    assert found == pytest.approx([1 - kept.mean(), 0.1, 0.055, 0.15], abs=0.012)


def test_the_histogram_agrees_with_numpy():
    values, durations = np.random.default_rng(0).lognormal(-5, 0.7, 5000), Durations()
    for value in values:
        durations.add(value)
    expected = 1e3 * np.array([*np.percentile(values, [50, 99, 100]), values.std()])
    assert list(durations.summary_ms().values()) == pytest.approx(expected, rel=0.015)


def test_injected_delays_are_found_in_worlds_that_the_estimator_does_not_know(ferris, ferris_model):
    sensor, action = np.array([[0, 30, 0, 7, 15, 22], [0, 0, 30, 19, 4, 11]], float)
    world = load_world("ranges", ferris_model.parts)
    simulator = Simulator(ferris_model, world, 6, seed=7, threads=1, longest_delay_ms=30)
    loop = ClosedLoop(simulator, open_policy(None, ferris))
    loop.command[:, 0] = 0.4
    loop.start_walking()
    changes = {"sensor_delay_ms": sensor, "action_delay_ms": action, "jitter_ms": 0 * action}
    simulator.change(np.arange(6), {key: values[:, None] for key, values in changes.items()})
    loop.run(2.5)
    assert loop.shield.delay.effect_s * 1e3 == pytest.approx(action, abs=2)
    assert loop.shield.delay.total_s * 1e3 == pytest.approx(sensor + action, abs=2)


def test_the_shield_warns_near_the_tolerated_delay_and_beyond_it_slows_and_sits(
    ferris, ferris_model
):
    source = open_policy(None, ferris)
    source = replace(source, contract=source.contract.model_copy(update={"tolerated_delay_ms": 20}))
    simulator = Simulator(ferris_model, World(), 3, threads=1, longest_delay_ms=25)
    loop = ClosedLoop(simulator, source)
    shield, loop.command[:, 0] = loop.shield, 0.8
    loop.start_walking()
    simulator.change(np.arange(3), {"action_delay_ms": np.array([[13.0], [18.0], [25.0]])})
    loop.run(2.0)
    assert shield.alarm(0) is None
    assert str(shield.alarm(1)).startswith("the delay is 1")
    assert str(shield.alarm(2)).startswith("slowed: the delay is 2")
    start = simulator.physics.base_position[:, 0].copy()
    loop.run(0.5)
    assert (simulator.physics.base_position[:, 0] - start) / 0.5 == pytest.approx(
        [0.8, 0.8, 0.4], abs=0.15
    )
    loop.run(2.0)
    assert shield.modes.mode.tolist() == [Mode.WALK, Mode.WALK, Mode.SIT]
    assert str(shield.faults[2]).endswith("the policy tolerates 20")
    assert np.isnan(shield.delay.effect_s).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("age_s", "offset_s", "mode"),
    [
        (0.05, 0, Mode.SIT),
        (1.5, 0, Mode.SIT),
        (0.001, EPOCH, Mode.WALK),
        (0.001, -0.5, Mode.WALK),
        (0.05, 3600, Mode.SIT),
    ],
)
def test_old_readings_count_as_delay_on_any_clock(ferris, age_s, offset_s, mode):
    toy = Toy(ferris, tolerated_delay_ms=20)
    for _ in range(130):
        toy.run(0.02)
        now = np.array([EPOCH + 10 + toy.now - offset_s])
        toy.shield.delay.sent(
            EPOCH + 10 + toy.now, now - age_s, toy.allowed.targets, ferris.walk_gains, now
        )
    assert toy.mode == mode
    assert mode == Mode.SIT or "stamped by another clock" in toy.warning


def test_no_estimate_from_still_targets_or_from_torque_that_is_missing_or_unrelated(ferris):
    estimator, rng = (
        EffectEstimator(ferris.limits, ferris.walk_gains, 0.02, 4),
        np.random.default_rng(0),
    )
    zero, before = np.zeros((4, 12)), np.zeros((4, 12))
    for step in range(150):
        targets, phase_s = rng.normal(0, 0.1, (4, 12)), rng.uniform(0, 0.02)
        targets[1] = 0.1
        estimator.sent(0.02 * step, targets)
        effort = ferris.walk_gains.kp * (targets if phase_s > 0.008 else before)
        effort[2], effort[3], before = 0.0, rng.normal(0, 3, 12), targets
        sensors = Sensors(zero, zero, effort, *np.zeros((3, 4, 3)))
        estimator.observe(np.full(4, 0.02 * step + phase_s), sensors, np.full(4, step > 10))
    assert estimator.estimate_s() == pytest.approx([0.008, *3 * [np.nan]], abs=0.001, nan_ok=True)


def test_a_log_with_holes_is_used_and_a_misshapen_or_short_one_is_not():
    times = np.arange(500)[:, None] * 0.002
    command, reported = np.sin(30 * times**2), np.sin(30 * (times - 0.013) ** 2)
    reported[::17] = np.nan
    assert estimate_delay(times[:, 0], command, reported) == pytest.approx(0.013, abs=5e-4)
    assert estimate_delay(times[:80, 0], command[:80], reported[:80]) is None
    with pytest.raises(InputError, match="a time for each row"):
        estimate_delay(times[1:, 0], command, reported)
    with pytest.raises(InputError, match="backwards"):
        estimate_delay(-times[:, 0], command, reported)


@pytest.mark.parametrize(
    "name", ["2hz_kp25_kd3", "9hz_kp25_kd1.25", "9hz_kp25_kd2", "9hz_kp25_kd5"]
)
def test_a_real_go2_has_eight_to_ten_milliseconds(data, name):
    delay_s = torque_delay_s(Table(data / f"logs/go2_chirp/chirp_{name}.csv.gz"))
    assert 8.0 <= round(delay_s * 1e3, 1) <= 10.0


@pytest.mark.parametrize("name", ["143339", "143524"])
def test_a_log_that_shows_no_clean_delay_is_unestimated(data, name):
    assert torque_delay_s(Table(data / f"logs/ak80_pendulum/run_{name}.csv.gz")) is None


@pytest.mark.parametrize(("old_s", "new_s"), [(0.004, 0.09), (0.06, 0.01)])
def test_a_new_delay_shows_within_half_a_second(ferris, old_s, new_s):
    estimator, rng = (
        EffectEstimator(ferris.limits, ferris.walk_gains, 0.02, 1),
        np.random.default_rng(0),
    )
    zero, targets, estimates = np.zeros((1, 12)), rng.normal(0, 0.1, (175, 1, 12)), []
    for step in range(175):
        estimator.sent(0.02 * step, targets[step])
        at_s = 0.02 * (step + step * 0.618 % 1)
        in_force = max(int((at_s - (old_s if step < 150 else new_s)) / 0.02), 0)
        effort = ferris.walk_gains.kp * targets[in_force] + rng.normal(0, 0.3, 12)
        sensors = Sensors(zero, zero, effort, *np.zeros((3, 1, 3)))
        estimator.observe(np.full(1, at_s), sensors, np.full(1, step > 10))
        estimates.append(estimator.estimate_s()[0])
    assert estimates[60:150] == pytest.approx([old_s] * 90, abs=0.002)
    assert estimates[-1] == pytest.approx(new_s, abs=0.003)


def test_the_cameras_segments_appear_only_with_frames():
    meter = measure()
    assert not any(name.startswith("camera") for name in meter.summary_ms())
    for frame in sorted(set(range(100)) - {40, 70}):
        taken = EPOCH + frame / 15
        meter.sighted(taken, taken + 0.05, taken + 0.07)
    summary = meter.summary_ms()
    medians = [summary[name]["p50"] for name in ("camera", "camera_processing", "camera_total")]
    assert medians == pytest.approx([50, 20, 70], rel=0.03)
    assert summary["camera_total"]["loss"] == pytest.approx(0.02, abs=0.005)
