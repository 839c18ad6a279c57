"""The two promises: programs written against a release keep working, and what it stored opens."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from log_commands import answer, say
from release_1.my_robot import ENTRY_POINTS
from support import PATIENT, ferris_json, unpack_release

from bench.fixtures.robots import robot_file
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.control.shield import Shield
from ferris_bridge.core.faults import Code
from ferris_bridge.core.shield.checks import sensors
from ferris_bridge.core.world import load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.monitor.store import BaselineStore

RELEASE = Path(__file__).with_name("release_1")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("stored"))


@pytest.fixture(scope="module")
def users_environment(tmp_path_factory):
    """One in which the user's package is installed."""
    package = tmp_path_factory.mktemp("site") / "my_robot-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: my_robot\nVersion: 1\n")
    (package / "entry_points.txt").write_text(ENTRY_POINTS)
    paths = package.parent, RELEASE, *filter(None, [os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


def assert_holds(old, new, where=""):
    """All that is in `old` is in `new`, which may have further keys."""
    if isinstance(old, dict):
        assert set(old) <= set(new), where
        for key in old:
            assert_holds(old[key], new[key], f"{where}/{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{where}/{index}")
    else:
        assert new == (pytest.approx(old, abs=1e-5) if isinstance(old, float) else old), where


def test_its_files_read_the_same_and_its_commands_topics_and_signatures_stay(stored):
    pytest.importorskip("rclpy")
    from release_1.survey import survey

    old, new = json.loads((RELEASE / "survey.json").read_text()), survey(stored)
    assert_holds(old, new)
    for name, parameters in old["signatures"].items():
        added = {key: p for key, p in new["signatures"][name].items() if key not in parameters}
        assert not any(parameter.get("required") for parameter in added.values()), name


def test_a_users_program_and_term_run(stored, users_environment):
    command = [sys.executable, RELEASE / "program.py", stored]
    result = subprocess.run(command, env=users_environment, capture_output=True, text=True)
    assert result.stdout == "done\n", result.stderr


@pytest.mark.live
@pytest.mark.flaky(reruns=1)
def test_a_users_driver_stands_the_robot_up(tmp_path, users_environment, monkeypatch):
    from bench.fixtures.rig import live_rig
    from ferris_bridge.graph.description import describe
    from ferris_bridge.graph.options import Options

    robot = robot_file(tmp_path, hardware={"driver": "my_robot", "port": 7}, safety=PATIENT)
    monkeypatch.setenv("PYTHONPATH", users_environment["PYTHONPATH"])
    for path in users_environment["PYTHONPATH"].split(os.pathsep):
        monkeypatch.syspath_prepend(path)
    with live_rig(describe(Options(str(robot), "hardware", record=str(tmp_path / "bag")))) as rig:
        assert rig.observer.call("stand", 10) is None
        rig.run(3.0)
        assert (rig.observer.mode, rig.fault) == ("stand", None)
        assert rig.observer.value("hardware", "battery")["charge"] == 0.9
    assert ferris_json("export", tmp_path / "bag")["topics"]["/joy"]["messages"] > 10


@pytest.mark.parametrize(("bag", "faults"), [("healthy", []), ("fall", ["tilted by 1.19 rad"])])
def test_its_bags_replay_to_the_same_targets_and_faults(stored, bag, faults):
    result = answer("replay", stored / bag)
    assert result["policy"]["compared_steps"] == result["steps"]
    assert result["shield"]["targets"]["compared_steps"] > 0.75 * result["steps"]
    assert [fault["reason"].split(",")[0] for fault in result["shield"]["faults"]] == faults
    assert len(result["recorded_faults"]) == len(faults)


def test_a_replay_notices_a_trip_that_was_deleted(stored, monkeypatch):
    def without_tilt(robot, *arguments):
        patient = replace(robot, safety=robot.safety.model_copy(update={"max_tilt_rad": 9}))
        return sensors.sensor_trips(patient, *arguments)

    monkeypatch.setattr(sys.modules[Shield.__module__], "sensor_trips", without_tilt)
    result = answer("replay", stored / "fall", status=1)
    assert (result["policy"]["same"], result["shield"]["same_faults"]) == (True, False)
    assert "does not trip at 5.46 s any more: tilted" in say("replay", stored / "fall", status=1)


@pytest.mark.parametrize(
    "change", [{"stand_s": 1.35}, {"sit_s": 0.95}, {"blend_s": 0.6}, {"max_power_w": 100}]
)
def test_a_replay_notices_other_targets_from_the_shield(stored, change):
    data, path = read_yaml(stored / "healthy/ferris/robot.yaml"), stored / "healthy/ferris/new.yaml"
    write_yaml(path, data | {"safety": data["safety"] | change})
    result = answer("replay", stored / "healthy", "--robot", path, status=1)
    assert (result["policy"]["same"], result["shield"]["targets"]["same"]) == (True, False)


def test_its_bag_is_reported_and_its_baselines_still_belong_to_their_policy(
    stored, ferris, tmp_path
):
    (log,) = answer("report", stored / "fall", "-o", tmp_path / "fall.html")["logs"]
    assert "tilted by 1.19 rad" in log["findings"][0]["text"]
    store = BaselineStore(ferris, open_policy(stored / "models/ferris", ferris))
    assert store.find().key == read_yaml(stored / "baseline.yaml")["key"] == store.key


def test_its_adaptation_passes_the_check_in_its_own_twin(stored):
    folder = stored / "adaptation"
    result = answer("check", "--policy", folder, "--world", folder / "twin.yaml", "--quick")
    assert (result["ok"], result["golden"]) == (True, "match")
    assert json.loads((folder / "evidence.json").read_text())["accepted"]


@pytest.mark.live
@pytest.mark.flaky(reruns=1)
def test_a_new_fault_folder_has_all_that_the_old_one_has(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("FERRIS_FAULTS", str(tmp_path / "faults"))
    write_yaml(tmp_path / "push.yaml", {"events": [{"at_s": 0.5, "push_mps": [0, 6, 2]}]})
    options = "--robot", robot_file(tmp_path, safety=PATIENT), "--world", tmp_path / "push.yaml"
    bag = tmp_path / "bag"
    ferris_json("run", *options, "--cmd", 0.5, 0, 0, "--duration", 2, "--record", bag, status=1)
    folders = stored / "fault", *(tmp_path / "faults").iterdir()
    old, new = (json.loads((folder / "fault.json").read_text()) for folder in folders)
    assert set(old) <= set(new)
    assert (new["format"], new["modes"][:5]) == (old["format"], old["modes"])
    assert new["cause"]["code"].upper() in Code.__members__
    old, new = (np.load(folder / "steps.npz") for folder in folders)
    assert all(new[name].shape[1:] == old[name].shape[1:] for name in old)
    assert len(answer("replay", bag)["shield"]["faults"]) == 1


def test_its_training_run_resumes_with_its_weights(stored, ferris_model):
    torch = pytest.importorskip("torch")
    from ferris_bridge.train.plan import Plan
    from ferris_bridge.train.run_folder import Run

    saved = torch.load(stored / "training/checkpoint.pt", weights_only=True)
    world = load_world(stored / "config/worlds/ranges.yaml", ferris_model.parts)
    run = Run(stored / "training", Plan(**saved["plan"]), ferris_model, world, threads=1)
    assert (run.trainer.iteration, run.seconds) == (run.trainer.iterations, saved["seconds"])

    def tensors(state):
        if isinstance(state, dict):
            return [tensor for key in sorted(state, key=str) for tensor in tensors(state[key])]
        return [state] if torch.is_tensor(state) and state.is_floating_point() else []

    pairs = list(zip(tensors(saved["trainer"]), tensors(run.trainer.state()), strict=True))
    assert len(pairs) > 20
    assert all(torch.equal(*pair) for pair in pairs)
