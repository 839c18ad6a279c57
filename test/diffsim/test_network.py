"""ONNX networks in NumPy, against onnxruntime and finite differences."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from ferris_bridge.core.policy.network import Network
from ferris_bridge.diffsim.network import DifferentiableNetwork, NotDifferentiable

RNG = np.random.default_rng(0)
PIECEWISE = "Elu", "Selu", "Relu", "LeakyRelu", "HardSwish", "Abs"
node = helper.make_node


def normal(*shape):
    return (RNG.standard_normal(shape) * 0.5).astype(np.float32)


def saved(folder, nodes, inputs, outputs, opset=20, **constants):
    given, made = (
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in side.items()]
        for side in (inputs, outputs)
    )
    stored = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "made up", given, made, stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)
    onnx.save(model, folder / "policy.onnx")
    return folder / "policy.onnx"


def check(path):
    reference = Network(path)
    network = DifferentiableNetwork(onnx.load(path), reference.inputs)
    inputs = {name: normal(3, np.prod(shape)) for name, shape in reference.inputs.items()}
    outputs, tape = network.forward(inputs)
    for name, wanted in reference.run(inputs).items():
        assert outputs[name].dtype == np.float32
        assert outputs[name] == pytest.approx(wanted, abs=2e-4, rel=1e-4)
    weights = {name: normal(*values.shape) for name, values in outputs.items()}
    gradient = network.backward(tape, weights)
    # Mostly along the gradient, since single precision cannot resolve a slope near zero.
    way = {name: np.sign(gradient[name]) / 2 + normal(*inputs[name].shape) / 2 for name in inputs}

    def loss(step):
        moved = reference.run({name: inputs[name] + step * way[name] for name in inputs})
        return sum(np.vdot(weights[name], moved[name].astype(float)) for name in moved)

    slope = sum(np.vdot(way[name], gradient[name]) for name in inputs)
    assert slope == pytest.approx((loss(1e-3) - loss(-1e-3)) / 2e-3, rel=0.02, abs=2e-3)


@pytest.mark.parametrize(
    "op", [*PIECEWISE, "Tanh", "Sigmoid", "Softsign", "Softplus", "Gelu", "Erf"]
)
def test_activations(op, tmp_path):
    nodes = [node("Gemm", ["x", "w", "b"], ["a"], transB=1), node(op, ["a"], ["y"])]
    check(saved(tmp_path, nodes, {"x": [1, 5]}, {"y": [1, 7]}, w=4 * normal(7, 5), b=normal(7)))


def test_an_encoder_whose_normalised_output_joins_the_newest_frame(tmp_path):
    nodes = [
        node("Clip", ["x", "low", "high"], ["clipped"]),
        node("Reshape", ["clipped", "frames"], ["history"]),
        node("MatMul", ["history", "w"], ["encoded"]),
        node("LayerNormalization", ["encoded", "scale"], ["normal"]),
        node("Transpose", ["normal"], ["turned"], perm=[0, 2, 1]),
        node("Flatten", ["turned"], ["latent"]),
        node("ReduceL2", ["latent", "one"], ["length"]),
        node("Shape", ["latent"], ["shape"]),
        node("Expand", ["length", "shape"], ["lengths"]),
        node("Div", ["latent", "lengths"], ["unit"]),
        node("Slice", ["x", "zero", "four", "one"], ["newest"]),
        node("Concat", ["newest", "fixed", "unit"], ["y"], axis=1),
    ]
    whole = {"frames": [1, 3, 4], "zero": [0], "one": [1], "four": [4]}
    ends = {"low": np.float32(-0.6), "high": np.float32(0.6)}
    real = {"w": normal(4, 5), "scale": normal(5), "fixed": normal(1, 2)}
    check(saved(tmp_path, nodes, {"x": [1, 12]}, {"y": [1, 21]}, **whole, **ends, **real))


def test_a_state_that_is_written_in_place(tmp_path):
    """As PyTorch exports `self.state[:] = new`."""
    nodes = [
        node("Tanh", ["x"], ["new"]),
        node("ScatterND", ["state", "row", "new"], ["written"]),
        node("Concat", ["written", "written"], ["y"], axis=1),
    ]
    check(saved(tmp_path, nodes, {"x": [1, 4], "state": [2, 4]}, {"y": [2, 8]}, row=[[1]]))


@pytest.mark.parametrize(
    ("op", "gates", "options"), [("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {})]
)
def test_recurrent_layers(op, gates, options, tmp_path):
    state = dict.fromkeys("hc"[: gates - 2], (1, 1, 6))
    after = {f"{name}_out": shape for name, shape in state.items()}
    nodes = [node(op, ["x", "w", "r", "b", "", *state], ["y", *after], hidden_size=6, **options)]
    weights = {"w": normal(1, 6 * gates, 4), "r": normal(1, 6 * gates, 6)}
    ends = {"x": [1, 1, 4], **state}, {"y": [1, 1, 1, 6], **after}
    check(saved(tmp_path, nodes, *ends, b=normal(1, 12 * gates), **weights))


@pytest.mark.parametrize(
    "name", ["g1_holosoma_sorted", "g1_rl_gym_lstm12", "go1_playground_linvel"]
)
def test_public_networks(name, data):
    check(data / "policies" / name / "policy.onnx")


def test_the_shipped_network(ferris):
    check(ferris.policy_path / "policy.onnx")


def test_an_unknown_operation_is_named(tmp_path):
    path = saved(tmp_path, [node("Softmax", ["x"], ["y"])], {"x": [1, 5]}, {"y": [1, 5]})
    with pytest.raises(NotDifferentiable, match="Softmax"):
        DifferentiableNetwork(onnx.load(path), {"x": (1, 5)})
