"""What release 0.1 stored opens whole."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from release_1.survey import survey

from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.control.shield import Shield
from ferris_bridge.core.faults import Code
from ferris_bridge.core.shield.sensor_watch import limit_trips
from ferris_bridge.core.world import load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.monitor.store import BaselineStore
from support import PATIENT, ferris_json, unpack_release
from support.log_commands import answer, say
from support.robots import robot_file
from support.surveying import assert_holds

RELEASE = Path(__file__).with_name("release_1")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("stored"))


def test_its_files_read_the_same(stored):
    assert_holds(json.loads((RELEASE / "survey.json").read_text()), survey(stored))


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
        return limit_trips(patient, *arguments)

    monkeypatch.setattr(sys.modules[Shield.__module__], "limit_trips", without_tilt)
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
