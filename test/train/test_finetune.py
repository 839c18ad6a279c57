"""Training on from a policy that exists: `--from`, and fine-tuning for some minutes."""

import itertools
import shlex
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper

from ferris_bridge.check.golden import SAMPLES_FILE, first_difference, read_samples
from ferris_bridge.core import InputError, Sensors, World
from ferris_bridge.core.config.yaml_files import read_yaml, write_yaml
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.onnx_graph import onnx_model
from ferris_bridge.core.world import parse_world
from ferris_bridge.diffsim.dynamics import State
from ferris_bridge.importers import open_policy
from ferris_bridge.migrations.finetuning import find_former_finetuning
from ferris_bridge.sim.evaluate import evaluate
from ferris_bridge.tasks.continuing import continued_task
from ferris_bridge.tasks.files import file_content, load_task
from ferris_bridge.tasks.stored import copy_stored_task, policy_task
from ferris_bridge.train import finetune as tuning
from ferris_bridge.train.plan import HORIZON, Plan
from ferris_bridge.train.shac.trainer import ShacTrainer
from support import ferris_json
from support.public_policies import open_public
from support.tiny_policies import write_policy


@pytest.fixture(autouse=True)
def _few_robots(monkeypatch):
    monkeypatch.setattr(tuning, "ROBOTS", 8)


def ticking(seconds):
    return itertools.count(0.0, seconds).__next__


def trainer_from(source, model, iterations=1, robots=8):
    plan = Plan("go2", None, HORIZON * robots * iterations, robots=robots, method="shac")
    return ShacTrainer(plan, continued_task(source, model), World(), start=source)


@pytest.fixture(params=["ours", "go2_unitree_rl_lab_hist", "go2_rlsar_mlp"])
def source(request, go2, tmp_path):
    if request.param == "ours":
        return open_policy(None, go2)
    return open_public(request.param, tmp_path, request.getfixturevalue("data"), go2)[1]


def roll_out(trainer, steps=HORIZON):
    for step in range(steps):
        trainer.shards[0].student.forward(step)
        trainer.shards[0].window.forward(step)


def test_the_deployed_policy_does_what_was_trained_on(source, go2_model, tmp_path):
    trainer = trainer_from(source, go2_model)
    window = trainer.shards[0].window
    parameters = trainer.shards[0].student.network.parameters
    parameters += np.random.default_rng(0).normal(0, 0.003, len(parameters))
    trainer.shards[0].episodes.begin_window(0.0)
    window.arrays["noise"][:] = 0.0
    window.begin(np.arange(window.count))
    roll_out(trainer)
    trainer.export(tmp_path / "on")
    robot = go2_model.robot
    policies = [
        Policy(each, robot, window.count) for each in (open_policy(tmp_path / "on", robot), source)
    ]
    for step in range(HORIZON):
        state = State(**window.engine.state.split(window.rollout.states[step].astype(float)))
        angles = state.joint_position
        spin = state.angular_velocity
        readings = angles, state.joint_velocity, 0 * angles, state.orientation, spin, 0 * spin
        seen = Sensors(*(rows.T for rows in readings)), window.arrays["commands"][step].T
        targets, before = (policy.step(*seen) for policy in policies)
        assert targets == pytest.approx(window.rollout.targets[step].T, abs=1e-3)
    assert np.abs(targets - before).max() > 0.005
    assert policies[0].contract.inputs == source.contract.inputs


def test_the_gradient_of_its_weights_agrees_with_finite_differences(source, go2_model):
    trainer = trainer_from(source, go2_model)
    window = trainer.shards[0].window
    network = trainer.shards[0].student.network
    trainer.shards[0].episodes.begin_window(0.05)
    roll_out(trainer)
    window.clear_gradients()
    window.arrays["d_cost"][:3] = 1.0
    for step in reversed(range(HORIZON)):
        window.backward(step)
        trainer.shards[0].student.backward(
            step, window.halves("d_mean", step), np.zeros(window.count)
        )
    length = np.linalg.norm(network.gradient)
    before = network.parameters.copy()
    costs = []
    for sign in 1, -1:
        network.parameters[:] = before + sign * 3e-4 * network.gradient / length
        roll_out(trainer, 3)
        costs.append(window.arrays["cost"][:3].sum(dtype=float))
    assert (costs[0] - costs[1]) / 6e-4 == pytest.approx(length, rel=0.02)


def test_an_imported_policy_learns_to_follow_more_closely(go2_model, data, tmp_path):
    robot, source = open_public("go2_mjlab_extdata", tmp_path, data, go2_model.robot)
    trainer = trainer_from(source, go2_model, iterations=200, robots=16)
    while trainer.iteration < trainer.iterations:
        trainer.iterate()
    trainer.export(tmp_path / "on")
    before, after = (
        evaluate(go2_model, each, World(), episodes=4, duration_s=3, threads=1).summary()
        for each in (source, open_policy(tmp_path / "on", robot))
    )
    assert after["success_rate"] == 1
    assert after["lin_error"] < 0.7 * before["lin_error"]


def test_a_run_that_is_cut_off_resumes_and_leaves_one_whole_folder(go2_model, tmp_path):
    robot = go2_model.robot
    folder = tmp_path / "tuned"
    student = open_policy(None, robot)
    arguments = go2_model, student, parse_world({"payload_kg": 12}, go2_model.parts), folder
    shares = []

    def cut_off(share):
        shares.append(share)
        if len(shares) == 21:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tuning.finetune(*arguments, minutes=20, on_progress=cut_off, clock=ticking(31))
    assert not folder.exists()
    shares = []
    tuning.finetune(*arguments, minutes=20, on_progress=shares.append, clock=ticking(31))
    assert (shares[0], sum(shares)) == pytest.approx((20 * 31 / 1200, 1))
    assert list(tmp_path.iterdir()) == [folder]

    tuned = open_policy(folder, robot)
    card = read_yaml(folder / "card.yaml")
    assert tuned.contract == student.contract
    assert first_difference(read_samples(folder / SAMPLES_FILE, robot), tuned, robot) is None
    assert card["steps"] == {"finetune": 39 * 8 * HORIZON}
    assert card["ranges"]["payload_kg"]["max"] == [12]
    obs = {"obs": np.zeros((2, 490), np.float32)}
    after, before = (
        Policy(each, robot, 2).network.run(obs)["actions"] for each in (tuned, student)
    )
    assert 1e-4 < np.abs(after - before).max() < 1
    with pytest.raises(InputError, match="exists already"):
        tuning.finetune(*arguments, minutes=1)


@pytest.mark.parametrize(
    ("policy", "options", "error"),
    [
        ("go2_stairs", {}, "since it sees"),
        ("go2_get_up", {}, "its actions are relative"),
        (None, {"name": "stairs"}, "only at walking"),
        (None, {"name": "height"}, "commands.height: the policy has no input for it"),
        (None, {"settings": ["history=4"]}, "history: a policy that is trained on keeps its own"),
        ("tiny", {"settings": ["costs.foot_height=3"]}, "a gait clock that the policy lacks"),
    ],
)
def test_what_cannot_be_trained_on_is_refused(go2_model, tmp_path, policy, options, error):
    path = write_policy(tmp_path / "tiny") if policy == "tiny" else policy
    with pytest.raises(InputError, match=error):
        continued_task(open_policy(path, go2_model.robot), go2_model, **options)


def test_a_new_period_and_new_commands_reach_the_contract(go2_model):
    task = continued_task(
        open_policy(None, go2_model.robot), go2_model, "bound", ["commands.vx=[-1, 1.5]"]
    )
    assert task.contract.inputs["obs"].terms[-1].params["period_s"] == task.gait.period_s == 0.32
    assert task.contract.commands.vx == (-1.0, 1.5)


def test_a_cards_task_is_taken_up_but_its_code_never_runs(go2_model, tmp_path):
    folder = shutil.copytree(go2_model.robot.policy_path, tmp_path / "policy")
    (folder / "task").mkdir(exist_ok=True)
    for place in folder, folder / "task":
        (place / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ncost = abs")
    definition = file_content(load_task("pace", go2_model).definition)
    definition["costs"]["own.py:cost"] = 1.0
    write_yaml(folder / "card.yaml", {"task_definition": definition})
    source = open_policy(folder, go2_model.robot)
    with pytest.raises(InputError, match="name its task file with --task"):
        continued_task(source, go2_model)
    with pytest.raises(InputError, match="name its task file with --task"):
        tuning.task_for(source, go2_model)
    task = policy_task(source, go2_model)
    assert task.gait.offsets.tolist() == [0, 0.5, 0, 0.5]
    assert "own.py:cost" not in task.cost_names
    assert not (tmp_path / "ran").exists()


def test_a_named_tasks_own_costs_are_trained_on_and_kept(go2_model, tmp_path):
    (tmp_path / "own.py").write_text("def cost(state):\n    return state.height")
    write_yaml(tmp_path / "own.yaml", {"extends": "walk", "costs": {"own.py:cost": 1}})
    source = open_policy(None, go2_model.robot)
    task = tuning.task_for(source, go2_model, str(tmp_path / "own.yaml"))
    folder = tmp_path / "tuned"
    tuning.finetune(go2_model, source, World(), folder, minutes=1, task=task, clock=ticking(31))
    (tmp_path / "adapted").mkdir()
    copy_stored_task(open_policy(folder, go2_model.robot), tmp_path / "adapted")
    assert "own.py:cost" in load_task(tmp_path / "adapted/task/own.yaml", go2_model).cost_names


def test_a_finetuning_of_release_0_2_goes_on_from_its_weights(go2_model, ferris, tmp_path):
    torch = pytest.importorskip("torch")
    source = open_policy(None, go2_model.robot)
    graph = onnx.load(source.network).graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    layers = [node.input[1:] for node in graph.node if node.op_type == "Gemm"]
    state = {"estimator": {}, "actor": {"distribution.std_param": torch.ones(12)}}
    for index, names in enumerate(layers):
        for part, name in zip(("weight", "bias"), names, strict=True):
            values = stored[name] if index % 3 else np.split(stored[name], 2)[0]
            key = f"{'mlp.' * (index > 2)}network.{index % 3 * 2}.{part}"
            halved = torch.tensor(values * (0.5 if index == 5 else 1))
            state["actor" if index > 2 else "estimator"][key] = halved
    path = tmp_path / ".out.0123456789ab.finetuned.ba9876543210.checkpoint"
    torch.save({"format": 1, "done": 0.6, "trainer": state}, path)
    assert find_former_finetuning(tmp_path / "out", open_policy(None, ferris).network, "") is None
    assert find_former_finetuning(tmp_path / "other", source.network, "") is None
    former = find_former_finetuning(tmp_path / "out", source.network, "")
    shares = []
    folder = tmp_path / "tuned"
    options = {"former": former, "on_progress": shares.append, "clock": ticking(31)}
    tuning.finetune(go2_model, source, World(), folder, minutes=2, **options)
    obs = np.random.default_rng(0).normal(0, 0.3, (2, stored[layers[0][0]].shape[1]))
    after, before = (
        Policy(each, go2_model.robot, 2).network.run({"obs": obs.astype("f")})["actions"]
        for each in (open_policy(folder, go2_model.robot), source)
    )
    assert after == pytest.approx(before / 2, abs=1e-4)  # so far only the critic has learnt
    assert (shares[0], list(tmp_path.iterdir())) == (0.6, [folder])


def test_a_policy_without_its_card_keeps_its_gait_and_its_commands(go2_model, tmp_path):
    task = load_task("height", go2_model, ["gait.offsets=pace"])
    ShacTrainer(Plan("go2", None, robots=8, method="shac"), task, World()).export(tmp_path)
    continued = continued_task(open_policy(tmp_path, go2_model.robot), go2_model)
    weights = continued.definition.costs
    assert weights["foot_height"] == weights["slip"] == 0 < min(weights["skid"], weights["height"])
    assert continued.commands.channels["height"].range == [0.2, 0.32]
    assert continued.contract == task.contract


def test_a_recurrent_policy_carries_its_state_from_window_to_window(go2_model, tmp_path):
    robot = go2_model.robot
    rng = np.random.default_rng(0)
    nodes = [
        helper.make_node("Gemm", ["obs", "reading"], ["read"]),
        helper.make_node("Add", ["read", "memory"], ["sum"]),
        helper.make_node("Tanh", ["sum"], ["next_memory"]),
        helper.make_node("MatMul", ["next_memory", "acting"], ["actions"]),
    ]
    weights = {"reading": rng.normal(0, 0.1, (3, 4)), "acting": rng.normal(0, 0.1, (4, 12))}
    ends = {"obs": 3, "memory": 4}, {"actions": 12, "next_memory": 4}
    onnx.save(onnx_model(nodes, *ends, weights), tmp_path / "policy.onnx")
    contract = read_yaml(robot.policy_path / "contract.yaml") | {"latent": None}
    contract |= {"inputs": {"obs": {"terms": [{"term": "command"}]}}}
    write_yaml(tmp_path / "contract.yaml", contract | {"state": {"memory": "next_memory"}})
    source = open_policy(tmp_path, robot)
    trainer = trainer_from(source, go2_model)
    window = trainer.shards[0].window
    policy = Policy(source, robot, window.count)
    sensors = policy.io.example.sensors
    for _ in range(2):
        trainer.shards[0].episodes.begin_window(0.0)
        roll_out(trainer)
        for step in range(HORIZON):
            targets = policy.step(sensors, window.arrays["commands"][step].T)
            assert targets == pytest.approx(window.rollout.targets[step].T, abs=1e-5)
        trainer.shards[0].episodes.end_window(np.zeros(window.count, bool))
    trainer.shards[0].student.network.parameters *= 2
    trainer.export(tmp_path / "on")
    trained = Policy(open_policy(tmp_path / "on", robot), robot, window.count)
    policy.reset()
    command = np.full((window.count, 3), 0.3)
    after, before = (each.step(sensors, command) - robot.stand_pose for each in (trained, policy))
    assert after == pytest.approx(4 * before, rel=0.05, abs=1e-4)


def test_the_command_scores_the_start_too_and_its_card_repeats_it(tmp_path):
    options = (
        "--steps",
        8 * HORIZON * 40,
        "--robots",
        8,
        "--ranges",
        "none",
        "--set",
        "costs.power=1",
    )
    brief = "--episodes", 1, "--no-film"
    first = ferris_json("train", "--robot", "go2", "--from", "go2", *options, *brief, cwd=tmp_path)
    assert (list(first["scores"]), first.get("teacher")) == (
        ["student_nominal", "start_nominal"],
        None,
    )
    assert first["scores"]["student_nominal"] != first["scores"]["start_nominal"]
    again = ferris_json(*shlex.split(first["command"])[1:], *brief, cwd=tmp_path)
    assert again == first
