"""`ferris identify` on logs in which the robot changes or falls, or that lack something."""

from dataclasses import replace

import numpy as np
import pytest

from ferris_bridge.core.errors import InputError
from ferris_bridge.core.world import load_world, parse_world
from ferris_bridge.identify import workflow
from ferris_bridge.identify.changes.signals import find_steps
from ferris_bridge.identify.parts import split_at_changes
from ferris_bridge.identify.result import Comparison, Estimate, Fit
from ferris_bridge.identify.review import review
from ferris_bridge.logs.export import write_table
from ferris_bridge.logs.reading import read_log
from support.hung_logs import hung_log
from support.log_commands import answer, say
from support.planted_causes import Planted, record_walk
from support.walkers import open_walker

ONWARDS = 0.6, 0.0, 0.3


@pytest.fixture(autouse=True)
def few_episodes(monkeypatch):
    monkeypatch.setattr("ferris_bridge.identify.advice.EPISODES", 2)
    monkeypatch.setattr("ferris_bridge.identify.advice.DURATION_S", 2.5)


def walk(folder, seconds, *causes, **world):
    walker = open_walker("go2", folder, None)
    record_walk(folder / "walk", walker, causes, seconds, world=world, command=ONWARDS)
    return folder / "walk"


def setting(at_s, **values):
    return Planted("", at_s, {"set": values})


def shove(at_s):
    return Planted("", at_s, {"push_mps": [0, 7, 1]})


@pytest.fixture(scope="module")
def loaded_walk(tmp_path_factory):
    return walk(tmp_path_factory.mktemp("loaded"), 6.0, payload_kg=3)


@pytest.mark.parametrize("key", ["action_delay_ms", "sensor_delay_ms"])
def test_a_delay_that_began_before_a_fall_is_fitted_on_each_side(tmp_path, go2_model, key):
    delays = {"action_delay_ms": 3, "sensor_delay_ms": 8}
    bag = walk(tmp_path, 7.0, setting(4.5, **{key: 90}), shove(5.6), **delays)
    result = answer("identify", bag, "-o", tmp_path / "fit")
    assert result["advice"]["action"] != "deploy"
    assert any(incident["fell"] for incident in result["incidents"])
    assert result["changes"][0]["key"] == key
    assert result["changes"][0]["at_s"] == pytest.approx(4.7, abs=0.3)
    for name, truth in ("world_part1.yaml", delays), ("world.yaml", delays | {key: 90}):
        world = load_world(tmp_path / "fit" / name, go2_model.parts)
        assert {each: world.highest(each) for each in delays} == pytest.approx(truth, abs=3)


def test_a_payload_and_weak_damping_are_fitted_from_when_they_began(tmp_path):
    bag = walk(tmp_path, 10.5, setting(4.0, payload_kg=4, kd_scale={"FL_.*": 0.3}))
    result = answer("identify", bag, "-o", tmp_path / "fit")
    before, after = (part["parameters"] for part in result["parts"])
    assert [part["fitted"] for part in result["parts"]] == [True, True]
    assert after == result["parameters"]
    assert [each["payload_kg"]["value"] for each in (before, after)] == pytest.approx(
        [0, 4], abs=0.6
    )
    assert after["kd_scale.FL_calf_joint"]["value"] == pytest.approx(0.3, abs=0.1)
    assert not any(name.startswith(("kd_scale.R", "kp_scale")) for name in (*before, *after))


def test_after_a_fall_that_the_fit_cannot_explain_it_is_not_to_be_deployed(tmp_path):
    said = say("identify", walk(tmp_path, 7.0, shove(6.0)), "-o", tmp_path / "fit")
    assert said.startswith("It fell at 6.")
    assert all(words in said for words in ("A push at 6.0 s", "Do not deploy yet", "ferris report"))
    assert '<div class="card ">' not in (tmp_path / "fit/report.html").read_text()  # none is green


def test_a_fall_that_leaves_too_little_to_fit_is_named_first(tmp_path):
    with pytest.raises(InputError, match=r"^It fell at [12]\..*(too few|needs 3 s)"):
        say("identify", walk(tmp_path, 2.5, shove(1.5)), "-o", tmp_path / "fit")


@pytest.mark.parametrize("nominal", [False, True])
def test_a_fit_that_is_worse_than_the_model_is_never_written(
    loaded_walk, tmp_path, monkeypatch, go2_model, nominal
):
    wrong = Fit({"action_delay_ms": Estimate(60, 59, 61)})
    monkeypatch.setattr(workflow, "fit_floating", lambda *_: wrong)
    monkeypatch.setattr("ferris_bridge.identify.outcome._EXPLAINED", 1.0 if nominal else 0.0)
    result = answer("identify", loaded_walk, "-o", tmp_path / "fit", status=0 if nominal else 1)
    if nominal:  # the model was good enough, and stays
        assert not load_world(tmp_path / "fit/world.yaml", go2_model.parts).ranges
    else:
        assert (result["ok"], result["advice"]["action"]) == (False, None)
        assert result["files"] == ["report.html"]


def table_of(bag, path, *left_out):
    log = read_log(bag)
    signals = {name: signal for name, signal in log.signals.items() if name not in left_out}
    write_table(replace(log, signals=signals), path, rate_hz=500)
    return path


@pytest.mark.parametrize("left_out", [("target", "policy_target", "kp", "kd"), ("kp", "kd")])
def test_a_walk_is_fitted_by_its_torques_alone(loaded_walk, tmp_path, left_out):
    table = table_of(loaded_walk, tmp_path / "walk.csv", *left_out)
    result = answer("identify", table, "--robot", "go2", "-o", tmp_path / "fit")
    assert (result["base"], "action_delay_ms" in result["undetermined"]) == ("floating", True)
    assert result["parameters"]["payload_kg"]["value"] == pytest.approx(3, abs=0.5)
    assert result["validation"][0]["rmse_rad"] < result["validation"][0]["rmse_before_rad"]
    with pytest.raises(InputError, match=r"no kp .*no kd .*give --kp and --kd"):
        say("identify", table, "--robot", "go2", "--base", "fixed", "-o", tmp_path / "hung")


def test_a_table_without_modes_is_used_only_while_the_robot_is_up(tmp_path):
    log = read_log(walk(tmp_path, 7.0, setting(4.5, action_delay_ms=70), shove(5.8)))
    write_table(replace(log, modes=[]), tmp_path / "walk.csv", rate_hz=500)
    result = answer("identify", tmp_path / "walk.csv", "--robot", "go2", "-o", tmp_path / "fit")
    assert any(incident["fell"] for incident in result["incidents"])
    assert result["advice"]["action"] != "deploy"
    assert result["parameters"]["action_delay_ms"]["value"] == pytest.approx(70, abs=4)


def test_all_that_a_log_lacks_is_named_at_once(loaded_walk, tmp_path):
    lacking = "target", "kd", "effort", "angular_velocity", "acceleration"
    table = table_of(loaded_walk, tmp_path / "walk.csv", *lacking)
    with pytest.raises(InputError) as error:
        say("identify", table, "--robot", "go2", "-o", tmp_path / "fit")
    assert all(name in str(error.value) for name in ("q_des_", "--kd", "tau_", "gyro_x", "acc_x"))


def test_a_hung_log_is_parted_where_its_delay_changes(go2_model):
    events = [{"at_s": 3, "set": {"action_delay_ms": 40}}]
    log = hung_log(go2_model, parse_world({"events": events}, go2_model.parts), 6)[0]
    _, after = split_at_changes([review(log, go2_model, "fixed")])
    (change,) = after.changes
    assert (change.key, change.after) == ("action_delay_ms", pytest.approx(40, abs=3))


def test_a_step_must_last_unless_the_log_ends_with_it():
    time, values = np.arange(20.0) / 4, np.zeros(20)
    values[[5, 6]] = 50
    values[[2, 9]] = np.nan
    assert find_steps(time, values, 12, 3) == []
    values[-1] = 50
    (step,) = find_steps(time, values, 12, 3)
    assert (step.at_s, step.before, step.after) == (4.625, 0, 50)


def test_a_plotted_comparison_never_runs_backwards():
    time = np.concatenate([start + np.arange(5.0) for start in (0, 2, 4, 6, 9)])
    angles = np.where(np.arange(25) % 5, 1.0, np.nan)[:, None]
    shown = Comparison(None, time, angles, angles, angles).without_overlaps()
    assert (np.diff(shown.time).min(), shown.time[-1]) == (0, 13)
