"""The gradient of a tuning through a policy and the physics, against finite differences."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ferris_bridge.core.policy.contract import Action, History, Input, Term
from ferris_bridge.core.world import parse_world
from ferris_bridge.diffsim import closed_loop
from ferris_bridge.diffsim.closed_loop import DifferentiableLoop
from ferris_bridge.diffsim.network import NotDifferentiable
from ferris_bridge.importers import open_policy

COUNT, STEPS = 8, 6
COMMANDS = np.random.default_rng(0).uniform(-0.4, 0.4, (COUNT, 3))


def recurrent(shipped, folder):
    """A random GRU on a history, with its joints in another order and its actions blended."""
    rng, joints = np.random.default_rng(1), shipped.contract.joints[::-1]
    names = "gravity", "command", "joint_offset", "joint_velocity", "last_action"
    terms = [Term(term=name, scale=0.1 if "velocity" in name else 2.0) for name in names]
    history = History(length=2, layout="by_term", order="oldest_first", fill="zeros")
    weights = {"w": (1, 24, 84), "r": (1, 24, 8), "out": (8, 12)}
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
        for side in ((("obs", 84), ("h", 8)), (("actions", 12), ("next", 8)))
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
    changes["action"] = Action(output="actions", scale=0.2, blend=0.7)
    contract = shipped.contract.model_copy(update=changes)
    return replace(shipped, contract=contract, network=folder / "policy.onnx")


@pytest.mark.parametrize("kind", ["shipped", "recurrent"])
def test_each_part_of_a_tuning_gets_its_gradient(ferris_model, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(closed_loop, "clip_grad_norm", lambda *_: None)
    source = open_policy(None, ferris_model.robot)
    source = recurrent(source, tmp_path) if kind == "recurrent" else source
    rng = np.random.default_rng(2)
    loop = DifferentiableLoop(ferris_model, source, COUNT, STEPS, 0.0, rng)
    world = parse_world({"noise_scale": 0, "action_delay_ms": 7}, ferris_model.parts)
    loop.reset(np.arange(COUNT), world.draw(ferris_model.nominal, rng, COUNT))
    loop.rollout.states[0][2] += 0.5  # in the air, where finite differences are exact enough
    layout, weights = loop.policy.io.layout, rng.standard_normal(loop.arrays["sensed"][1:].shape)
    tuning = np.append(layout.neutral, rng.normal(0, 0.01, layout.network.size))
    monkeypatch.setattr(loop, "_projection", lambda wanted, *_: wanted)

    def loss(row):
        loop.policy.reset()
        loop.forward(row, COMMANDS)
        return np.vdot(weights, loop.arrays["sensed"][1:])

    loss(tuning)
    loop.arrays["d_sensed"][1:] = weights
    gradient = loop.backward(l2_penalty=0.0, decay=1.0).copy()
    names = "offset", "kp", "kd", "gain", "bias", "residual"
    for name in [*names, "latent"] if kind == "shipped" else names:
        way, part = np.zeros_like(tuning), getattr(layout, name)
        way[part] = gradient[part] / np.linalg.norm(gradient[part]) * 1e-3
        assert (loss(tuning + way) - loss(tuning - way)) / 2 == pytest.approx(
            gradient @ way, rel=0.05
        )


def test_a_term_without_a_gradient_is_named(ferris_model):
    source = open_policy(None, ferris_model.robot)
    spec = source.contract.inputs["obs"]
    terms = [Term(term="acceleration"), *spec.terms[1:]]
    inputs = {"obs": spec.model_copy(update={"terms": terms})}
    other = replace(source, contract=source.contract.model_copy(update={"inputs": inputs}))
    with pytest.raises(NotDifferentiable, match="its term acceleration"):
        DifferentiableLoop(ferris_model, other, COUNT, STEPS, 0.0, np.random.default_rng(0))
