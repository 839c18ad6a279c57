"""Identification from a walk, against worlds whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import parse_world
from ferris_bridge.identify.floating import compare_floating, fit_floating
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.log import Signal
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.sim.simulator import Simulator
from support.logged_loop import LoggedLoop
from support.public_policies import open_public
from support.robots import menagerie_go2

CHANGED = {
    "payload_kg": 3.0,
    "com_offset_m": [0.02, -0.01, 0],
    "motor_strength": {"RL_.*": 0.6},
    "action_delay_ms": 12,
    "sensor_delay_ms": 4,
    "joint_friction_nm": 0.5,
}
WALKING, STANDING, SLIPPING = range(3)


def record(model, world, seconds=2.0, slippery=0.2):
    simulator = Simulator(model, parse_world(world, model.parts), 3, seed=3, threads=1)
    loop = LoggedLoop(simulator, open_policy(None, model.robot))
    loop.start_walking()
    simulator.change(np.array([SLIPPING]), {"friction": np.array([[slippery]])})
    loop.run(0.5)
    loop.forget()
    for command in ([0.9, 0.3, 0.8], [-0.7, -0.3, 0.6], [1.0, 0.0, -0.9]):
        loop.command = np.array([command, [0, 0, 0], command])
        loop.run(seconds)
    return [loop.log(index) for index in range(3)]


@pytest.fixture(scope="module")
def logs(ferris_model):
    return record(ferris_model, CHANGED)


def without(log, *names):
    return replace(log, signals={k: v for k, v in log.signals.items() if k not in names})


def assert_found(fit, model):
    found = fit.world(model.parts).ranges
    assert found["payload_kg"].low == pytest.approx(3.0, abs=0.4)
    assert found["action_delay_ms"].low == pytest.approx(12, abs=2)
    legs = found["motor_strength"].low.reshape(4, 3).mean(1)
    assert legs == pytest.approx([1, 1, 0.6, 1], abs=0.05)
    assert found["com_offset_m"].low[:2] == pytest.approx([0.02, -0.01], abs=0.006)
    assert found["joint_friction_nm"].low.mean() == pytest.approx(0.5, abs=0.15)


def test_a_walk_gives_away_the_world_and_the_intervals_hold_it(logs, ferris_model):
    fit = fit_floating(ferris_model, [logs[WALKING]])
    assert_found(fit, ferris_model)
    for key in ("payload_kg", "action_delay_ms", "sensor_delay_ms"):
        estimate = fit.parameters[key]
        assert estimate.low <= CHANGED[key] <= estimate.high < 2 * CHANGED[key]
    assert {"friction", "terrain.angle_deg", "foot_softness"} <= set(fit.undetermined)
    found = fit.world(ferris_model.parts).ranges
    assert not {"encoder_offset_rad", "impratio", "rolling_friction_m"} & set(found)
    before, after = compare_floating(
        ferris_model, logs[WALKING], fit.world(ferris_model.parts)
    ).rmse_rad()
    assert after < before / 2


def test_a_slope_and_a_slipped_encoder_are_told_apart(ferris_model):
    slope = {"kind": "slope", "angle_deg": 8}
    world = {"terrain": slope, "encoder_offset_rad": {"FR_calf_joint": -0.15}}
    log = record(ferris_model, world, seconds=1.5)[WALKING]
    fit = fit_floating(ferris_model, [log])
    found = fit.world(ferris_model.parts)
    assert (found.terrain, found.highest("terrain.angle_deg")) == ("slope", pytest.approx(8, abs=1))
    offsets = dict(zip(log.joints, found.ranges["encoder_offset_rad"].low, strict=True))
    assert offsets.pop("FR_calf_joint") == pytest.approx(-0.15, abs=0.03)
    assert np.isnan(list(offsets.values())).all()
    before, after = compare_floating(ferris_model, log, found, fit.uphill_rad).rmse_rad()
    assert after < before / 2


def test_feet_that_creep_on_a_steep_slope_are_not_taken_for_another_contact(go2_model):
    world = {"payload_kg": 8, "terrain": {"kind": "slope", "angle_deg": 15}}
    simulator = Simulator(go2_model, parse_world(world, go2_model.parts), threads=1)
    loop = LoggedLoop(simulator, open_policy(None, go2_model.robot))
    loop.command = np.array([[0.5, 0.0, 0.3]])
    loop.start_walking()
    loop.run(3.0)
    loop.forget()
    loop.run(3.5)
    fit = fit_floating(go2_model, [loop.log(0)])
    assert {"friction", "impratio", "foot_softness"} <= set(fit.undetermined)


def test_a_residual_takes_up_a_steady_torque_that_the_model_lacks(ferris_model):
    log = record(ferris_model, {"residual_bias": {"F.*thigh.*": 1.5}}, seconds=1.2)[WALKING]
    plain, learned = (fit_floating(ferris_model, [log], residual) for residual in (False, True))
    without, with_it = (
        compare_floating(ferris_model, log, fit.world(ferris_model.parts)).rmse_rad()[1]
        for fit in (plain, learned)
    )
    assert with_it < 0.8 * without


def test_angles_and_an_imu_are_enough(logs, ferris_model):
    fit = fit_floating(ferris_model, [without(logs[WALKING], "effort", "velocity", "delay")])
    assert_found(fit, ferris_model)
    assert "sensor_delay_ms" not in fit.parameters


def test_a_log_at_500_hz_with_a_gap_and_flipped_quaternions_still_fits(logs, ferris_model):
    log = logs[WALKING]
    signals = dict(log.signals)
    for name in ("position", "velocity", "effort"):
        time, values = signals[name].time[::2], signals[name].values[::2]
        kept = (time < 3.0) | (time > 3.3)
        signals[name] = Signal(time[kept], values[kept])
    turn = signals["orientation"]
    signals["orientation"] = Signal(
        turn.time, turn.values * (-1) ** np.arange(len(turn.time))[:, None]
    )
    assert_found(fit_floating(ferris_model, [replace(log, signals=signals)]), ferris_model)


def test_slipping_feet_tell_the_friction(logs, ferris_model):
    fit = fit_floating(ferris_model, [logs[SLIPPING]])
    assert "friction" not in fit.undetermined
    assert fit.parameters["friction"].value == pytest.approx(0.2, abs=0.05)


def test_slip_on_another_contact_model_tells_the_friction_too(tmp_path, data, go2_model):
    theirs = RobotModel(load_robot(menagerie_go2(tmp_path, data)))
    fit = fit_floating(go2_model, [record(theirs, {}, slippery=0.28)[SLIPPING]])
    assert "friction" not in fit.undetermined
    assert fit.parameters["friction"].value == pytest.approx(0.28, abs=0.05)


def test_a_gait_that_drags_its_feet_is_not_taken_for_slippery_ground(tmp_path, data, go2_model):
    source = open_public("go2_unitree_rl_lab_hist", tmp_path, data, go2_model.robot)[1]
    world = parse_world({"action_delay_ms": 2, "sensor_delay_ms": 2}, go2_model.parts)
    loop = LoggedLoop(Simulator(go2_model, world, threads=1), source)
    loop.command = np.array([[0.5, 0.1, 0.5]])
    loop.start_walking()
    loop.run(1.5)
    loop.forget()
    loop.run(6.0)
    assert "friction" in fit_floating(go2_model, [loop.log(0)]).undetermined


def test_standing_still_cannot_tell_weight_from_weakness(logs, ferris_model):
    fit = fit_floating(ferris_model, [logs[STANDING]])
    assert ("payload_kg", "motor_strength") in fit.confounded
    assert {"joint_damping.FL_calf_joint", "friction"} <= set(fit.undetermined)
    assert fit.parameters["payload_kg"].low <= 3.0 <= fit.parameters["payload_kg"].high


def test_a_walk_on_another_contact_model_fits_too(tmp_path, data, go2_model):
    theirs = RobotModel(load_robot(menagerie_go2(tmp_path, data, nominal={"joint_damping": 0.1})))
    fit = fit_floating(go2_model, [record(theirs, CHANGED)[WALKING]])
    assert_found(fit, go2_model)
    found = fit.world(go2_model.parts)
    assert found.highest("impratio") > 10
    assert found.highest("rolling_friction_m") == pytest.approx(0.01, abs=0.004)


@pytest.mark.parametrize("name", ["acceleration", "orientation", "kp"])
def test_what_is_missing_is_named(logs, ferris_model, name):
    with pytest.raises(InputError, match=f"has no {name}"):
        fit_floating(ferris_model, [without(logs[WALKING], name)])


def test_a_robot_that_never_walks_is_refused(logs, ferris_model):
    with pytest.raises(InputError, match=r"only 0\.0 s are upright, in the mode walk"):
        fit_floating(ferris_model, [replace(logs[WALKING], modes=[(0.0, "stand")])])
