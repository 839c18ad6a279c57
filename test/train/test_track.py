"""The task `track`, from clips to policies that MuJoCo and the shield judge."""

import numpy as np
import pytest
from PIL import Image

from ferris_bridge.check.clip_margins import clip_margins
from ferris_bridge.core import InputError, Sensors, rotations
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.policy import Policy
from ferris_bridge.importers import open_policy
from ferris_bridge.tasks.files import load_task, world_of
from ferris_bridge.train.plan import Plan
from ferris_bridge.train.shac.trainer import ShacTrainer
from support import ferris_json

CROUCH = {".*_thigh_joint": 1.05, ".*_calf_joint": -2.0}
BEG = {"F._thigh_joint": 1.2, "F._calf_joint": -2.3}


def write_clip(path, joints, **more):
    middle = {"after_s": 0.6, "joints": joints, **more}
    end = {"after_s": 0.6, "pose": "stand", "base_rad": [0, 0, 0]}
    write_yaml(path, {"format": 1, "keyframes": [{}, middle, end]})
    return str(path)


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    bow = write_clip(folder / "bow.yaml", BEG, base_rad=[0, 0.3, 0])
    return write_clip(folder / "crouch.yaml", CROUCH), bow


@pytest.fixture(scope="module")
def run(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("track")
    words = [
        "train",
        "--robot",
        "go2",
        "--task",
        "track",
        "--steps",
        "150000",
        "--robots",
        "32",
        "--episodes",
        "2",
        "-o",
        "run",
    ]
    summary = ferris_json(*words, "--clip", clips[0], "--clip", clips[1], cwd=folder)
    return folder / "run", summary


def test_two_clips_are_learnt_and_followed_between_two_walks(run):
    folder, summary = run
    nominal = summary["scores"]["student_nominal"]
    assert (nominal["success_rate"], nominal["joint_error_rad"] < 0.08) == (1.0, True)
    assert Image.open(folder / "film.gif").n_frames > 20
    card = read_yaml(folder / "policy/card.yaml")
    assert [each["file"] for each in card["task_definition"]["clip"]["files"]] == [
        "crouch.yaml",
        "bow.yaml",
    ]
    assert (folder / "policy/task/bow.yaml").is_file()


def test_each_clip_is_a_policy_that_eval_plays_whole(run):
    folder, summary = run
    words = ["eval", "--robot", "go2", "--episodes", "2", "--max-error", "0.08", "--policy"]
    score = ferris_json(*words, folder / "clips/bow")
    assert (score["task"], score["success_rate"], score["catches"]) == ("track", 1.0, 0)
    assert 2.0 < score["clip_s"] < 0.6 * summary["scores"]["student_nominal"]["clip_s"]


def test_margins_are_of_the_whole_clip(run, go2_model):
    source = open_policy(run[0] / "clips/crouch", go2_model.robot)
    walker = open_policy(None, go2_model.robot)
    levels = {"push_mps": (0.1, 6.0), "delay_ms": (10,)}
    margins, played = clip_margins(go2_model, source, walker, levels=levels)
    assert (margins, played.reached_end) == ({"push_mps": 0.1, "delay_ms": 10}, True)


def test_a_policy_that_stays_on_its_feet_does_not_read_its_arms(g1_model):
    joints = np.array(g1_model.robot.joints)
    seen = load_task("track", g1_model, clips=["g1_dance"]).definition.observations
    for term in "joint_offset", "joint_velocity":
        unread = {name.split("_")[1] for name in joints[np.array(seen[term].scale) == 0]}
        assert unread == {"shoulder", "elbow", "wrist"}
    assert load_task("lie_down", g1_model).definition.observations["joint_offset"].scale == 4.0


def test_the_readings_give_the_velocity_and_the_capture_point(go2_model, clips):
    task = load_task("track", go2_model, clips=clips)
    clip = {name: rows[:1] for name, rows in task.frames.columns.items()}
    pushed = clip | {"own_velocity": clip["own_velocity"] + [0.0, 0.2, 0.0]}
    still, moving = (
        task.io.observations["obs"].frame(task.on_clip(rows))[0] for rows in (clip, pushed)
    )
    pendulum_s = np.sqrt(go2_model.stand_height / 9.81)
    expected = [0.0, 3.0 * 0.2, 0.0, 10.0 * 0.2 * pendulum_s / go2_model.stand_height]
    assert task.balance_gains[0] @ (moving - still) == pytest.approx(expected, abs=0.01)


def test_the_exported_network_gives_the_targets_of_training(go2_model, clips, tmp_path):
    task = load_task("track", go2_model, clips=clips)
    trainer = ShacTrainer(Plan("go2", "r", 10**5, 0, 32, method="shac"), task, world_of(task))
    shard = trainer.shards[0]
    window = shard.window
    for part in shard.student.networks.values():
        part.parameters[:] = np.random.default_rng(0).normal(0, 0.05, part.parameters.shape)
    trainer.export(tmp_path)
    policy = Policy(open_policy(tmp_path, go2_model.robot), go2_model.robot, window.count)
    shard.episodes.begin_window(0.0)
    rollout = window.rollout
    window.arrays["reference"][:] = task.frames.table[: window.steps + 1, :, None]
    rollout.states[0] = window.engine.at_rest(rollout.world, go2_model.robot.stand_pose)
    rollout.states[0, 3:7] = np.eye(4, 1)
    first = np.tile(task.frames.columns["last_feedforward"][0], (window.count, 1))
    window.arrays["noise"][:] = 0.0
    window.arrays["exploration"][:] = 0.0
    rollout.world[:] = window.engine.world_rows(go2_model.nominal)
    window.begin(np.arange(window.count), first)
    for step in range(6):
        state = {
            k: rows.T.astype(float)
            for k, rows in window.engine.state.split(rollout.states[step]).items()
        }
        angles, gyro = state["joint_position"], state["angular_velocity"]
        sensors = Sensors(
            angles, state["joint_velocity"], 0 * angles, state["orientation"], gyro, gyro
        )
        sensors.linear_velocity = rotations.unrotate(state["orientation"], state["linear_velocity"])
        shard.student.forward(step)
        window.forward(step)
        assert policy.step(sensors, 0 * gyro) == pytest.approx(rollout.targets[step].T, abs=2e-4)


@pytest.mark.parametrize(
    ("name", "settings", "given", "words"),
    [
        ("track", [], 0, "give --clip FILE"),
        ("walk", [], 1, "follows none; give --task track"),
        ("track", ["commands.vx=[0, 1]"], 1, "commands: has no effect on track"),
        ("track", ["clip.settle_s=1"], 1, "is for get_up"),
        ("track", ["clip.start_s=5"], 1, "clip.start_s is 5, but the clip ends at 1.2"),
        ("track", ["clip.files=[nowhere.csv]"], 0, "no such clip file"),
        ("lie_down", [], 1, "go2 can `sit`"),
    ],
)
def test_what_cannot_be_learnt_is_named(go2_model, clips, name, settings, given, words):
    with pytest.raises(InputError, match=words):
        load_task(name, go2_model, settings, clips=clips[:given])


def test_only_a_clip_that_touches_the_floor_pays_for_more_contacts(g1_model):
    assert load_task("track", g1_model, ["clip.end_s=3"], clips=["g1_dance"]).ground_balls() == []
    lying = load_task("lie_down", g1_model)
    touching = {g1_model.model.geom(ball.geom).name for ball in lying.ground_balls()}
    assert {"chest", "pelvis"} < touching
    assert not lying.contract.delay_compensation
