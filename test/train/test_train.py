"""The training pipeline, run for seconds."""

import numpy as np
import pytest

from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.robot import load_robot
from ferris_bridge.core.world import World, load_world
from ferris_bridge.importers import open_policy
from ferris_bridge.tasks.files import load_task
from ferris_bridge.train.curriculum import STAGES, Curriculum
from ferris_bridge.train.plan import Plan
from support import ferris_json
from support.robots import menagerie_go1

pytest.importorskip("rsl_rl")
import torch

from ferris_bridge.train import run_folder
from ferris_bridge.train.ppo.trainer import PpoTrainer

PLAN = Plan("ferris", "ranges", steps=8 * 24 * 6, robots=8)


@pytest.fixture(scope="module")
def ranges(ferris_model):
    return load_world("ranges", ferris_model.parts)


@pytest.fixture(scope="module")
def walk(ferris_model):
    return load_task("walk", ferris_model)


def finished(trainer):
    while trainer.iteration < trainer.iterations:
        trainer.iterate()
    return trainer


@pytest.fixture(scope="module")
def trained(walk, ranges):
    return finished(PpoTrainer(PLAN, walk, ranges, threads=1))


def test_a_seed_gives_the_same_rollouts_at_any_thread_count(trained, walk, ranges):
    again = finished(PpoTrainer(PLAN, walk, ranges, threads=2))
    other = finished(PpoTrainer(Plan(**vars(PLAN) | {"seed": 1}), walk, ranges))
    first, second, third = (t.env.get_observations()["history"] for t in (trained, again, other))
    assert torch.equal(first, second)
    assert not torch.equal(first, third)


def test_the_exported_student_does_what_was_trained(trained, ferris, tmp_path):
    trained.export(tmp_path)
    obs = trained.env.get_observations().clone()
    with torch.no_grad():
        obs["privileged"] = trained.estimator(obs["history"])
        expected = trained.actor(obs).numpy()
    network = Policy(open_policy(tmp_path, ferris), ferris).network
    assert network.run({"obs": obs["history"].numpy()})["actions"] == pytest.approx(
        expected, abs=1e-5
    )
    assert np.abs(expected).max() > 1e-3


def test_a_teacher_is_refused_outside_scoring(trained, ferris, tmp_path):
    trained.export(tmp_path, teacher=True)
    with pytest.raises(InputError, match="reads the simulator's truth"):
        open_policy(tmp_path, ferris)


def test_the_student_is_exactly_symmetric(trained, ferris, walk, tmp_path):
    trained.export(tmp_path)
    network = Policy(open_policy(tmp_path, ferris), ferris, 8).network
    obs = trained.env.get_observations()["history"].numpy()
    mirrored = walk.mirrors["frame"](obs.reshape(8, 10, -1)).reshape(8, -1).astype(np.float32)
    action, other = (network.run({"obs": each})["actions"] for each in (obs, mirrored))
    assert other == pytest.approx(walk.mirrors["action"](action), abs=1e-6)


def test_getting_up_is_trained_from_falls(go2_model, tmp_path):
    plan = Plan("go2", "ranges", steps=8 * 24 * 3, robots=8, task="get_up")
    run = run_folder.Run(tmp_path, plan, go2_model, load_world("ranges", go2_model.parts), 1)
    figures = run.trainer.iterate()
    assert figures["Cost/upright"] > 0.4
    assert np.isfinite(list(figures.values())).all()


def test_the_curriculum_advances_above_80_percent_and_then_widens_what_succeeds(
    ferris_model, walk, ranges
):
    rng, everyone = np.random.default_rng(0), np.arange(1000)
    curriculum = Curriculum(walk, ranges, len(everyone), rng)

    def episodes(succeeds):
        values = ranges.draw(ferris_model.nominal, rng, len(everyone))
        curriculum.edit(everyone, values)
        curriculum.record(curriculum.at_edge, succeeds(values))
        return values

    easiest = episodes(lambda _: everyone < 800)
    assert curriculum.stage == 0
    assert easiest["payload_kg"].max() <= STAGES[0] * 3
    for stage in (1, 2, 3, 3):
        values = episodes(lambda _: everyone < 810)
        assert curriculum.stage == stage
    assert 2.9 < values["payload_kg"].max() <= 3
    for _ in range(20):
        values = episodes(lambda values: values["payload_kg"][:, 0] < 5)
    assert curriculum.widened()["payload_kg"] == pytest.approx(5.4)  # the first edge that fails
    assert values["action_delay_ms"].max() == 50


def test_hardening_pushes_about_half_of_the_robots_hard_from_either_side(ferris_model, ranges):
    walk = load_task("walk", ferris_model, ["shoves={mps: [1.1, 2], from_any_side: false}"])
    curriculum, ids = (
        Curriculum(walk, ranges, 400, np.random.default_rng(0)),
        np.arange(400),
    )
    curriculum.hardening = True
    curriculum.edit(ids, ranges.draw(ferris_model.nominal, np.random.default_rng(0), 400))
    sideways = curriculum.draw_pushes(ids)[:, 1]
    assert 0.2 < (sideways > 1).mean() < 0.35
    assert 0.2 < (sideways < -1).mean() < 0.35
    assert np.abs(sideways[~curriculum.hardened]).max() < 0.2
    assert list(Plan("ferris", None, harden=1).iterations().items())[-1] == ("harden", 1)


def test_shoves_may_come_from_any_side_and_find_the_robot_at_rest(ferris_model, ranges):
    shoves = "shoves={mps: [3, 3], from_any_side: true, at_rest_share: 1}"
    rng = np.random.default_rng(0)
    curriculum = Curriculum(load_task("walk", ferris_model, [shoves]), ranges, 400, rng)
    curriculum.hardening = True
    ids = np.arange(400)
    curriculum.edit(ids, ranges.draw(ferris_model.nominal, rng, 400))
    pushes = curriculum.draw_pushes(ids)[curriculum.hardened]
    assert np.linalg.norm(pushes, axis=1) == pytest.approx(3)
    assert 0.35 < (np.abs(pushes[:, 0]) > np.abs(pushes[:, 1])).mean() < 0.65
    moving = curriculum.draw_commands(ids).any(1)
    assert (moving[curriculum.hardened].sum(), moving[~curriculum.hardened].mean() > 0.7) == (
        0,
        True,
    )


def test_nothing_is_pushed_or_widened_without_ranges(ferris_model, walk):
    rng = np.random.default_rng(0)
    curriculum = Curriculum(walk, World(), 4, rng)
    curriculum.edit(np.arange(4), World().draw(ferris_model.nominal, rng, 4))
    assert not curriculum.draw_pushes(np.arange(4)).any()
    assert curriculum.widened() == {}


def test_a_run_that_was_cut_off_resumes_from_its_checkpoint(
    ferris_model, ranges, tmp_path, monkeypatch
):
    monkeypatch.setattr(run_folder, "CHECKPOINT_PERIOD_S", 0.0)
    run = run_folder.Run(tmp_path, PLAN, ferris_model, ranges, 1)

    def cut_off(_):
        if run.trainer.iteration == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.train(cut_off)
    resumed, iterations = run_folder.Run(tmp_path, PLAN, ferris_model, ranges, 1), []
    for part in ("actor", "teacher", "estimator"):
        before, after = (getattr(r.trainer, part).parameters() for r in (run, resumed))
        assert all(map(torch.equal, before, after))
    resumed.train(lambda _: iterations.append(resumed.trainer.iteration))
    assert iterations == [6, 7]
    with pytest.raises(InputError, match="the ranges have changed"):
        run_folder.Run(tmp_path, PLAN, ferris_model, World(), 1)
    with pytest.raises(InputError, match="holds a run with seed 0, not 1"):
        run_folder.Run(tmp_path, Plan(**vars(PLAN) | {"seed": 1}), ferris_model, ranges, 1)


@pytest.mark.parametrize(
    ("name", "message"), [("notes.txt", "not a training run"), ("checkpoint.pt", "damaged")]
)
def test_a_folder_that_holds_something_else_is_left_alone(name, message, ferris_model, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=message):
        run_folder.Run(tmp_path, PLAN, ferris_model, World(), 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_command_trains_a_users_quadruped_to_a_policy_folder(data, tmp_path):
    robot = menagerie_go1(tmp_path, data)
    options = "--steps", 600, "--robots", 8, "--episodes", 1, "--seed", 3, "--method", "ppo"
    options += ("--no-film",)
    result = ferris_json("train", "--robot", robot, *options, cwd=tmp_path)
    folder = tmp_path / "runs/go1"
    card = read_yaml(folder / "policy/card.yaml")
    assert card["scores"] == result["scores"]
    assert set(card["scores"]) == {"student_nominal", "student_ranges", "teacher_ranges"}
    assert (card["seed"], card["ranges"]["friction"]) == (3, {"min": 0.1, "max": 1.2})
    assert open_policy(folder / "policy", load_robot(robot)).contract.robot == "go1"
    assert list((folder / "tensorboard").glob("events.*"))
