"""`ferris identify`, against simulated robots whose truth is known."""

import copy

import numpy as np
import onnx
import pytest
import typer
from typer.testing import CliRunner

from ferris_bridge.cli.identify import Command
from ferris_bridge.core.config.yaml_files import write_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.world import World, load_world, parse_world
from ferris_bridge.identify import inputs
from ferris_bridge.identify.advice import judge
from ferris_bridge.identify.fixed import compare_fixed, fit_fixed
from ferris_bridge.identify.fixed.gauss_newton import correlated_samples
from ferris_bridge.identify.gap import measure_gap
from ferris_bridge.identify.network import Samples
from ferris_bridge.identify.outputs import summary, write_files
from ferris_bridge.identify.result import Estimate, Fit
from ferris_bridge.identify.tracks import find_tracks, hold_back
from ferris_bridge.identify.workflow import identify
from ferris_bridge.identify.world_files import training_ranges, write_world
from ferris_bridge.importers import open_policy
from ferris_bridge.logs.log import Signal
from ferris_bridge.logs.reading import read_log
from ferris_bridge.sim.drive import ActuatorNet
from support import write_linear_net
from support.bench_robot import JOINTS, bench_robot, write_table
from support.hung_logs import LaggingDrive, hung_log
from support.log_commands import answer, say
from support.simulated_bag import walk_messages, write_bag

TRUTH = {
    "armature": {"shoulder": 0.03, "elbow": 0.004, "tail.1": 0.02},
    "joint_damping": {"shoulder": 0.4, "elbow": 0.05, "tail.1": 0.2},
    "joint_friction_nm": {"shoulder": 0.6, "elbow": 0.2, "tail.1": 0.05},
    "backlash_rad": {"shoulder": 0.02, "elbow": 0.0, "tail.1": 0.01},
    "encoder_offset_rad": {"shoulder": 0.06, "elbow": -0.04, "tail.1": 0.0},
    "action_delay_ms": 23,
}
ANGLES = {"target": "q_des", "position": "q"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return bench_robot(tmp_path_factory.mktemp("robot"))


@pytest.fixture(scope="module")
def log(model):
    return hung_log(model, parse_world(TRUTH, model.parts), 8)[0]


@pytest.fixture
def hasty(monkeypatch):
    """For tests that are not about the search or the number of episodes."""
    monkeypatch.setattr("ferris_bridge.identify.fixed.GENERATIONS", 6)
    monkeypatch.setattr("ferris_bridge.identify.network._STEPS", 2500)
    monkeypatch.setattr("ferris_bridge.identify.advice.EPISODES", 2)
    monkeypatch.setattr("ferris_bridge.identify.advice.DURATION_S", 2.5)


def command(model, *more):
    return "identify", "--robot", model.robot.path, "--base", "fixed", "--threads", 1, *more


def test_a_world_is_recovered_from_a_table_in_degrees_with_a_gap_and_no_gains(model, log, tmp_path):
    rows = np.r_[700:3000, 3300:8500]
    table = write_table(tmp_path / "<b>.csv", log, ANGLES, rows, 180 / np.pi)
    out = tmp_path / "out"
    # Four seconds from the middle of a long signal give the discriminator a steady verdict.
    other, _ = hung_log(model, parse_world(TRUTH, model.parts), 20, seed=1)
    validation = write_table(tmp_path / "other.csv", other, ANGLES, np.r_[8600:12600], 180 / np.pi)
    options = "--degrees", "--kp", 30, "--kd", "1.5,1.5,1.5", "-o", out
    result = answer(*command(model, table, *options, "--validate", validation))
    world, ranges = (load_world(out / name, model.parts) for name in ("world.yaml", "ranges.yaml"))
    tolerances = {"armature": 0.004, "joint_damping": 0.03, "joint_friction_nm": 0.06}
    tolerances |= {"backlash_rad": 0.003, "encoder_offset_rad": 0.02}
    held = 0
    for key, tolerance in tolerances.items():
        true = np.array(list(TRUTH[key].values()))
        given = ~np.isnan(world.ranges[key].low)
        # Gravity barely loads the elbow, so its offset may be left undetermined.
        assert given.all() or (key, given.tolist()) == ("encoder_offset_rad", [True, False, True])
        assert world.ranges[key].low[given] == pytest.approx(true[given], abs=tolerance), key
        assert (ranges.ranges[key].low <= true)[given].all()
        assert (true <= ranges.ranges[key].high)[given].all()
        for joint, is_given in zip(JOINTS, given, strict=True):
            found = result["parameters"][f"{key}.{joint}"]
            assert found["high"] - found["low"] < 7 * tolerance or not is_given
            held += found["low"] <= TRUTH[key][joint] <= found["high"]
    assert held >= 12
    assert result["parameters"]["action_delay_ms"]["value"] == 23
    (row,) = result["validation"]
    assert row["rmse_rad"] < 0.004 < 0.02 < row["rmse_before_rad"]
    assert "1 gap" in " ".join(result["notes"])
    assert result["gap"]["after"] < 0.3 < 0.8 < result["gap"]["before"]
    assert result["residual"] is None
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;.csv" in page
    assert "<b>" not in page
    with pytest.raises(InputError, match="exists already"):
        say(*command(model, table, "-o", out))


def test_the_gap_is_small_within_one_world_and_names_the_joint_that_differs(model, log):
    def gap(**changes):
        world = parse_world(TRUTH | changes, model.parts)
        return measure_gap([compare_fixed(model, log, world)], [log])

    same, other = gap(), gap(joint_friction_nm=TRUTH["joint_friction_nm"] | {"elbow": 0.8})
    assert same.after < 0.1 < 0.4 < other.after
    assert (same.signals, next(iter(other.signals)).split()[0]) == ({}, "elbow")


@pytest.mark.usefixtures("hasty")
def test_a_residual_is_kept_only_where_the_parameters_fall_short(model, log, tmp_path):
    def fitted(recording, **options):
        outcome = identify(model, "fixed", [recording], [], None, tmp_path, threads=1, **options)
        write_files(outcome, model.robot.walk_gains, tmp_path)
        return summary(outcome), load_world(tmp_path / "world.yaml", model.parts).ranges

    plain, ranges = fitted(log, residual=True)
    assert "held back" in " ".join(plain["notes"])
    assert not plain["residual"]["kept"]
    assert "residual_angle" not in ranges
    sprung = parse_world(TRUTH | {"residual_angle": {"elbow": -4.0}}, model.parts)
    found, ranges = fitted(hung_log(model, sprung, 6)[0], residual=True, gap_term=True)
    trial = found["residual"]
    assert trial["kept"]
    assert trial["rmse_rad"] < 0.6 * trial["rmse_without_rad"]
    assert ranges["residual_angle"].low[1] < -1.0
    assert found["gap"]["after"] <= trial["gap"] == found["gap_term"]["gap_without"]


def test_the_replay_moves_as_the_simulator_did(model):
    world = parse_world(TRUTH | {"noise_scale": 0, "motor_strength": 0.8}, model.parts)
    comparison = compare_fixed(model, hung_log(model, world, 4)[0], world)
    assert comparison.time[-1] > 4
    assert np.abs(comparison.after - comparison.recorded)[comparison.time > 2.5].max() < 1e-4


@pytest.mark.usefixtures("hasty")
def test_a_joint_that_does_not_move_is_undetermined(model, log):
    still = copy.deepcopy(log)
    for name in ("position", "target"):
        still.signals[name].values[:, 2] = 0.0
    fit = fit_fixed(model, [hold_back(still)[0][1]], threads=1)
    assert {"armature.tail.1", "joint_friction_nm.tail.1"} <= set(fit.undetermined)
    assert "armature.shoulder" not in fit.undetermined
    assert fit.parameters["armature.tail.1"].value == 0.01
    assert np.isnan(fit.world(model.parts).ranges["armature"].low[2])


def test_correlated_residuals_count_as_fewer():
    white = np.random.default_rng(0).standard_normal((40, 400, 12))
    assert correlated_samples(white) < 3
    assert correlated_samples(np.repeat(white[:, ::20], 20, 1)) == pytest.approx(24, rel=0.25)


@pytest.mark.usefixtures("hasty")
def test_the_network_halves_the_torque_error_and_takes_over_the_lag(model, tmp_path):
    world = parse_world({"action_delay_ms": 5}, model.parts)
    lagging, _ = hung_log(model, world, 8, drive=LaggingDrive(model.robot, 0.008, 3.0))
    outcome = identify(model, "fixed", [lagging], [], None, tmp_path, actuator_net=True, threads=1)
    write_files(outcome, model.robot.walk_gains, tmp_path)
    assert "actuator network is not in the MJCF" in outcome.notes[-1]
    (score,) = outcome.trial.scores
    assert score.network_nm < score.delayed_pd_nm / 2
    assert outcome.trial.rmse_rad < outcome.trial.parametric_rmse_rad
    for name in ("ranges.yaml", "world.yaml"):
        written = load_world(tmp_path / name, model.parts)
        assert written.actuator_net == tmp_path / "actuator_net.onnx"
    assert written.ranges["action_delay_ms"].low[0] == pytest.approx(6, abs=2)


def test_the_delayed_pd_and_the_base_of_a_real_chirp(go2_model, data):
    real = read_log(data / "logs/go2_chirp/chirp_9hz_kp25_kd5.csv.gz", go2_model.robot)
    error, delay_ms = Samples(go2_model.robot, [real], stale=False).delayed_pd()
    assert (error, delay_ms) == (pytest.approx(0.37, abs=0.02), pytest.approx(8, abs=1))
    assert inputs.find_base(go2_model, [real], None) == "fixed"


@pytest.mark.usefixtures("hasty")
def test_a_walk_is_fitted_with_a_floating_base_and_refused_with_a_fixed_one(ferris, tmp_path):
    write_yaml(tmp_path / "world.yaml", {"payload_kg": 2})
    messages = walk_messages(ferris, open_policy(None, ferris), 8, tmp_path / "world.yaml")
    bag = write_bag(tmp_path / "bag", ferris, messages)
    with pytest.raises(InputError, match=r"carry \d+% of the robot's weight"):
        say("identify", bag, "--base", "fixed", "-o", tmp_path / "out")
    result = answer("identify", bag, "-o", tmp_path / "out")
    assert result["base"] == "floating"
    assert result["parameters"]["payload_kg"]["value"] == pytest.approx(2, abs=0.5)
    assert result["advice"]["action"] == "deploy"


@pytest.mark.parametrize(
    ("signals", "rows", "options", "reason"),
    [
        (ANGLES, slice(None), [], "give --kp and --kd"),
        (ANGLES, slice(None), ["--kp", "1,2", "--kd", 1], "or 3 of them"),
        (ANGLES, slice(None), ["--kp", 0, "--kd", 1], "a kp above zero"),
        ({"position": "q"}, slice(None), ["--kp", 30, "--kd", 1], "has no target"),
        (ANGLES, slice(None, None, 100), ["--kp", 30, "--kd", 1], "10 joint states a second"),
        (ANGLES, slice(2000, 3000), ["--kp", 30, "--kd", 1], "too few to hold a part back"),
        (ANGLES, slice(None), ["--kp", 30, "--kd", 1, "--actuator-net"], "speeds and torques"),
    ],
)
def test_a_log_that_cannot_be_fitted_is_named(model, log, tmp_path, signals, rows, options, reason):
    table = write_table(tmp_path / "log.csv", log, signals, rows)
    with pytest.raises(InputError, match=reason):
        say(*command(model, table, *options, "-o", tmp_path / "out"))
    assert list(tmp_path.iterdir()) == [table]


def test_a_log_without_motion_is_named(model, log):
    still = copy.deepcopy(log)
    still.signals["target"].values[:] = 0.0
    with pytest.raises(InputError, match="no joint moves with its target"):
        fit_fixed(model, [still])


def test_held_back_samples_are_not_fitted_and_damping_parts_a_log(log):
    fitted, held = hold_back(log)
    times = [part.need("position").time for part in (fitted[0], held, fitted[1])]
    assert np.array_equal(np.concatenate(times), log.need("position").time)
    damped, target = copy.deepcopy(log), log.need("target")
    damped.signals["target"] = Signal(
        target.time, np.where(np.abs(target.time[:, None] - 4) < 0.5, np.nan, target.values)
    )
    first, second = find_tracks(damped)
    assert (first.end, second.begin) == pytest.approx((3.5, 4.5), abs=0.003)
    assert len(find_tracks(hold_back(damped)[1])) == 1


def test_validate_takes_every_log_up_to_the_next_option():
    app = typer.Typer()

    @app.command(cls=Command)
    def echo(logs: list[str], validate: list[str] | None = None, o: str = ""):
        print(*logs, "|", *validate)

    words = "a b --validate c d --o x --validate=e f --validate g --o y h"
    assert CliRunner().invoke(app, words).stdout == "a b h | c d e f g\n"


def test_ranges_follow_the_uncertainty_and_keep_the_defaults_elsewhere(ferris_model, tmp_path):
    def ranges(half, **options):
        found = {"payload_kg": Estimate(5, 5 - half, 5 + half), "friction": Estimate(1, 0, 2)}
        found["motor_strength.FL_hip_joint"] = Estimate(0.5, 0.45, 0.55)
        world = training_ranges(Fit(found, ["friction"]), ferris_model, **options)
        write_world(tmp_path / "ranges.yaml", world, ferris_model.parts)
        return load_world(tmp_path / "ranges.yaml", ferris_model.parts)

    def ends(world, key, index=0):
        return world.ranges[key].low[index], world.ranges[key].high[index]

    sure, unsure, default = ranges(0.1), ranges(1.0), load_world("ranges", ferris_model.parts)
    assert (ends(sure, "payload_kg"), ends(unsure, "payload_kg")) == ((4.5, 5.5), (2.7, 7.3))
    assert ends(sure, "motor_strength") == (0.34, 0.66)
    for key, index in (("friction", 0), ("motor_strength", 1), ("terrain.height_m", 0)):
        assert ends(sure, key, index) == ends(default, key, index)
    assert (sure.terrain, sure.events[0].push_mps.high[0]) == ("rough", 0.5)
    assert ends(ranges(0.1, others=0.5), "kp_scale") == (0.85, 1.15)
    write_world(tmp_path / "hung.yaml", World(fixed_base=True), ferris_model.parts)
    assert load_world(tmp_path / "hung.yaml", ferris_model.parts).fixed_base


@pytest.mark.parametrize(
    ("success", "error", "action"),
    [(1, 0.06, "deploy"), (1, 0.12, "adapt"), (0.9, 0.05, "adapt"), (0.4, 0.05, "retrain"),
     (1, 0.6, "retrain"), (0, None, "retrain")],
)  # fmt: skip
def test_the_advice_follows_the_scores(success, error, action):
    nominal = {"success_rate": 1.0, "tracking_error": 0.05}
    assert judge(nominal, {"success_rate": success, "tracking_error": error})[0] == action


def test_a_network_names_the_ages_of_its_history(tmp_path):
    def loaded(ages):
        network = onnx.load(write_linear_net(tmp_path / "net.onnx", [0, 1, 0, 0]))
        onnx.helper.set_model_props(network, {"ages_ms": ages})
        onnx.save(network, tmp_path / "net.onnx")
        return ActuatorNet(tmp_path / "net.onnx", (1, 1), 0.001)

    drive, one = loaded("0, 3"), np.ones((1, 1))
    assert [drive.torque(one, one, one)[0, 0] for _ in range(5)] == [0, 0, 0, 1, 1]
    with pytest.raises(InputError, match="ages_ms: expected whole numbers"):
        loaded("0,-3")
