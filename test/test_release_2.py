"""What release 0.2 stored opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from release_2.survey import POLICIES, readers, robot_of

from ferris_bridge.api import Simulation
from ferris_bridge.check.golden import first_difference, read_samples
from ferris_bridge.core import load_robot, load_world
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.importers import open_policy
from ferris_bridge.monitor.store import BaselineStore
from ferris_bridge.sim.model import RobotModel
from ferris_bridge.train.plan import Plan
from ferris_bridge.train.run_folder import Run
from support import unpack_release
from support.log_commands import answer
from support.surveying import assert_holds

SURVEY = json.loads((Path(__file__).with_name("release_2") / "survey.json").read_text())


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("stored"), release=2)


@pytest.mark.parametrize("name", SURVEY)
def test_its_files_read_the_same(stored, name):
    assert_holds(SURVEY[name], readers(stored)[name](stored / name))


@pytest.mark.parametrize("name", ["ferris", "every_key", "ros2_control", "go2_bench", "g1_bench"])
def test_its_hardware_sections_are_accepted_by_their_drivers(stored, name):
    pytest.importorskip("rclpy")
    from ferris_bridge.hardware.registry import driver_class

    robot = load_robot(stored / f"robots/{name}.yaml")
    section = driver_class(robot.hardware).emulated(robot, robot.hardware)
    assert set(robot.hardware) <= set(section)
    driver_class(section).check(robot, section)


@pytest.mark.parametrize("name", POLICIES)
def test_its_policies_give_their_golden_samples(stored, name):
    robot = robot_of(stored / name)
    samples = read_samples(stored / name / "samples.json", robot)
    assert first_difference(samples, open_policy(stored / name, robot), robot) is None


@pytest.mark.parametrize("name", ["ferris", "g1"])
def test_its_baselines_still_belong_to_their_policies(stored, name):
    folder = stored / "policies" / name
    store = BaselineStore(robot_of(folder), open_policy(folder, robot_of(folder)))
    assert store.find().key == read_yaml(folder / "baseline.yaml")["key"] == store.key


@pytest.mark.parametrize(
    ("bag", "switches", "faults"),
    [
        ("switch", ["stairs"], []),
        ("fall", ["get_up", "default"], ["tilted by 1.16 rad, limit 1.00"]),
        ("g1", [], []),
    ],
)
def test_its_bags_replay_to_the_same_targets_and_faults(stored, bag, switches, faults):
    result = answer("replay", stored / "bags" / bag)
    assert (result["same"], result["exact_inputs"]) == (True, True)
    assert result["policy"]["compared_steps"] == result["steps"]
    assert result["shield"]["targets"]["compared_steps"] > 0.75 * result["steps"]
    assert [switch["policy"] for switch in result["switches"]] == switches
    assert [fault["reason"] for fault in result["shield"]["faults"]] == faults
    assert len(result["recorded_faults"]) == len(faults)


@pytest.mark.parametrize("name", ["bags/fall", "fault"])
def test_its_fall_is_reported(stored, tmp_path, name):
    (log,) = answer("report", stored / name, "-o", tmp_path / "fall.html")["logs"]
    assert "tilted by 1.16 rad" in log["findings"][0]["text"]


def test_its_adaptation_passes_the_check_in_its_own_twin(stored):
    folder = stored / "adaptation"
    options = "--robot", stored / "robots/ferris.yaml", "--world", folder / "twin.yaml"
    result = answer("check", "--policy", folder, *options, "--quick")
    assert (result["ok"], result["golden"]) == (True, "match")


@pytest.mark.parametrize(
    "world", ["identified/world.yaml", "identified/with_network.yaml", "worlds/every_key.yaml"]
)
def test_its_robot_walks_in_its_fitted_worlds_and_its_scene(stored, world):
    simulation = Simulation(str(stored / "robots/ferris.yaml"), world=str(stored / world))
    walk = simulation.run(1.0, command=(0.5, 0, 0))
    assert list(simulation.faults) == [None]
    assert walk.velocity[-20:, 0, 0].mean() > 0.25


def test_its_scene_fit_resumes_with_its_splats(stored):
    pytest.importorskip("numba")
    from ferris_bridge.scene.fit import photographs, run, trainer

    capture = photographs.read_photographs(photographs.find_poses(stored / "photos"), 320)
    fit = run.Run(stored / "scene_fit", capture, trainer.Plan(steps=40, splats=400))
    with np.load(stored / "scene_fit/checkpoint.npz") as file:
        saved = {name: file[name] for name in file if name != "identity"}
    state = fit.trainer.state()
    assert fit.trainer.step == 25
    assert all(np.array_equal(values, state[name]) for name, values in saved.items())
    fit.train()
    assert fit.trainer.step == 40


def read_checkpoint(folder):
    """The file's content, read without the product."""
    if (folder / "checkpoint.pt").exists():
        return pytest.importorskip("torch").load(folder / "checkpoint.pt", weights_only=True)
    with np.load(folder / "checkpoint.npz") as file:
        saved = json.loads(file["run"].item())
        saved["trainer"]["arrays"] = {name: file[name] for name in file if name != "run"}
    return saved


def arrays_in(state, where=""):
    """Each array and tensor, by its keys."""
    if not isinstance(state, dict):
        return {where: np.asarray(state)} if hasattr(state, "shape") else {}
    parts = (arrays_in(value, f"{where}/{key}") for key, value in state.items())
    return {name: values for part in parts for name, values in part.items()}


@pytest.mark.parametrize(
    ("name", "iteration"), [("shac", 3), ("stairs", 0), ("ppo", 7), ("get_up", 0)]
)
def test_its_training_runs_resume_with_their_weights(stored, tmp_path, name, iteration):
    folder = shutil.copytree(stored / "runs" / name, tmp_path / name)
    saved = read_checkpoint(folder)
    plan = Plan(**saved["plan"])
    own_files = name == "ppo"  # the others were begun with the shipped robot and ranges
    model = RobotModel(load_robot(stored / "robots/ferris.yaml" if own_files else "ferris"))
    world = load_world(stored / plan.ranges if own_files else plan.ranges, model.parts)
    run = Run(folder, plan, model, world, threads=1)
    assert (run.trainer.iteration, run.seconds) == (iteration, saved["seconds"])
    old = arrays_in(saved["trainer"])
    new = arrays_in(run.trainer.state())
    assert len(old) > 20
    assert all(np.array_equal(values, new[key]) for key, values in old.items())
    run.train(lambda figures: None)
    assert run.trainer.iteration == run.trainer.iterations > iteration
    assert all(np.isfinite(values).all() for values in arrays_in(run.trainer.state()).values())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("shac", "--steps 640"),
        ("ppo", "--steps 1536 --robot robots/ferris.yaml --ranges worlds/ranges.yaml"),
    ],
)
def test_the_command_that_began_a_run_resumes_it(stored, tmp_path, monkeypatch, name, options):
    folder = shutil.copytree(stored / "runs" / name, tmp_path / name)
    before = read_checkpoint(folder)["seconds"]
    monkeypatch.chdir(stored)
    shared = "--robots", 8, "--seed", 3, "--episodes", 1, "--threads", 1
    answer("train", "-o", folder, *options.split(), *shared)
    assert read_checkpoint(folder)["seconds"] > before
    assert open_policy(folder / "policy", load_robot("ferris")).contract.robot == "ferris"
