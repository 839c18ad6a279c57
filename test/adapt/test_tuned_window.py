"""A tuning in the differentiable loop: it acts as on a robot, and its gradient is the true one."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ferris_bridge.adapt import descent
from ferris_bridge.core import Sensors, World
from ferris_bridge.core.policy import Policy
from ferris_bridge.core.policy.contract import Action, History, Input, Term
from ferris_bridge.core.world import parse_world
from ferris_bridge.diffsim.network import NotDifferentiable
from ferris_bridge.importers import open_policy
from ferris_bridge.tasks.stored import policy_task

COSTS = "tracking", "task", "falling", "load", "residual"


def recurrent(shipped, folder):
    """A random GRU on a history, the estimated velocity and a clock that restarts.

    Its joints are in another order, and its actions are relative and blended.
    """
    rng, joints = np.random.default_rng(1), shipped.contract.joints[::-1]
    names = "gravity", "command", "joint_offset", "joint_velocity", "last_action"
    terms = [Term(term=name, scale=0.1 if "velocity" in name else 2.0) for name in names]
    clock = {"period_s": 0.5, "standing_phase": 0.25}
    terms += [Term(term="linear_velocity"), Term(term="gait_clock", params=clock)]
    history = History(length=2, layout="by_term", order="oldest_first", fill="zeros")
    weights = {"w": (1, 24, 94), "r": (1, 24, 8), "out": (8, 12)}
    stored = [
        numpy_helper.from_array(rng.normal(0, 0.25, s).astype("f"), n) for n, s in weights.items()
    ]
    options = {"hidden_size": 8, "linear_before_reset": 1}
    nodes = [
        helper.make_node("GRU", ["obs", "w", "r", "", "", "h"], ["", "next"], **options),
        helper.make_node("MatMul", ["next", "out"], ["actions"]),
    ]
    given, made = (
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 1, w]) for n, w in side]
        for side in ((("obs", 94), ("h", 8)), (("actions", 12), ("next", 8)))
    )
    graph = helper.make_graph(nodes, "made up", given, made, stored)
    opset = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opset, ir_version=8), folder / "policy.onnx")
    changes = {
        "joints": joints,
        "default_pose": shipped.contract.default_pose[::-1],
        "latent": None,
    }
    changes |= {"inputs": {"obs": Input(terms=terms, history=history)}, "state": {"h": "next"}}
    changes["action"] = Action(output="actions", scale=0.2, blend=0.7, relative=True)
    contract = shipped.contract.model_copy(update=changes)
    return replace(
        shipped, contract=contract, network=folder / "policy.onnx", origin=folder / "contract.yaml"
    )


@pytest.fixture(params=["shipped", "recurrent"])
def source(request, ferris, tmp_path):
    shipped = open_policy(None, ferris)
    return recurrent(shipped, tmp_path) if request.param == "recurrent" else shipped


def searching(model, source, world):
    """From a tuning of which every part does something."""
    rng = np.random.default_rng(2)
    task = policy_task(source, model)
    tuning = task.io.layout.padded(task.io.layout.neutral)
    return descent.Descent(task, source, world, tuning + rng.normal(0, 0.02, tuning.shape), rng)


def test_the_window_gives_the_targets_that_a_robot_would(ferris_model, source, monkeypatch):
    monkeypatch.setattr(descent, "WINDOW_S", 0.12)
    search = searching(ferris_model, source, World())
    window = search.window
    arrays = window.arrays
    policy = Policy(source, ferris_model.robot, window.count, tunable=True)
    policy.io.tunings = np.tile(search.tuning, (window.count, 1))
    for _ in range(5):
        last_effort = window.rollout.efforts[-1].copy()
        last_acceleration = arrays["acceleration"][-2].copy()
        search._episodes.begin_window(0.0)
        search.forward()
        efforts = [last_effort, *window.rollout.efforts]
        accelerations = [last_acceleration, *arrays["acceleration"]]
        for step in range(window.steps):
            read = {name: array[step].T for name, array in arrays.items()}
            sensors = Sensors(
                read["read_position"], read["read_velocity"], efforts[step].T,
                read["read_orientation"], read["read_gyro"], accelerations[step].T,
            )  # fmt: skip
            wanted = window.rollout.targets[step].T + read["moved"]
            assert policy.step(sensors, read["commands"]) == pytest.approx(wanted, abs=1e-3)
        search._episodes.end_window(np.zeros(window.count, bool))


def test_each_part_of_a_tuning_gets_its_gradient(ferris_model, source, monkeypatch):
    monkeypatch.setattr(descent, "clip_grad_norm", lambda *_: None)
    monkeypatch.setattr(descent, "WINDOW_S", 0.12)
    world = parse_world({"noise_scale": 0, "action_delay_ms": 7}, ferris_model.parts)
    search = searching(ferris_model, source, world)
    window = search.window
    monkeypatch.setattr(window, "_projection", lambda wanted, *_: wanted)
    monkeypatch.setattr(window, "_estimator", None)
    search._episodes.begin_window(0.0)
    window.rollout.states[0][2] += 0.5  # in the air, where finite differences are exact enough
    start = search.tuning.copy()
    # A history that is filled with copies counts as the past, through which no gradient goes.
    fresh = np.arange(window.count if source.contract.state else 0)

    def loss(tuning):
        search.tuning[:] = tuning
        window.begin(fresh)
        search.forward()
        return sum(window.arrays[name][:-1].sum(dtype=float) for name in COSTS)

    loss(start)
    for name in COSTS:
        window.arrays[f"d_{name}"][:-1] = 1.0
    gradient = search.backward(decay=1.0)
    names = ["offset", "kp", "kd", "gain", "bias", "residual"]
    for name in names + ["latent"] * bool(source.contract.latent):
        part = getattr(window.task.io.layout, name)
        way = np.zeros_like(start)
        way[part] = gradient[part] / np.linalg.norm(gradient[part]) * 1e-3
        found = (loss(start + way) - loss(start - way)) / 2
        assert found == pytest.approx(gradient @ way, rel=0.05), name


def test_a_term_without_a_gradient_is_named(ferris_model):
    source = open_policy(None, ferris_model.robot)
    spec = source.contract.inputs["obs"]
    terms = [Term(term="acceleration"), *spec.terms[1:]]
    inputs = {"obs": spec.model_copy(update={"terms": terms})}
    other = replace(source, contract=source.contract.model_copy(update={"inputs": inputs}))
    with pytest.raises(NotDifferentiable, match="its term acceleration"):
        searching(ferris_model, other, World())
