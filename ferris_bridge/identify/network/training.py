"""A small network from a drive's history to its torque, trained with NumPy alone."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from ferris_bridge.core.arrays import Array
from ferris_bridge.core.files import write_atomically
from ferris_bridge.identify.network.samples import AGES_S
from ferris_bridge.identify.onnx_graph import onnx_model
from ferris_bridge.sim.actuator_net import AGES_KEY

# The position error enters through the ideal torque alone. With one set of gains the two cannot
# be told apart, and a network that leant on the error would be wrong at any other gains.
_USED = slice(len(AGES_S), None)
_HIDDEN = 32
_STEPS, _BATCH, _RATE, _DECAY = 6000, 256, 4e-3, 0.02


def linear_part(rows: Array, torque: Array) -> Array:
    """The least-squares weights, one for each of a row's values."""
    weights = np.zeros(rows.shape[-1])
    inputs = rows[..., _USED].reshape(torque.size, -1)
    weights[_USED] = np.linalg.lstsq(inputs.T @ inputs, torque.ravel() @ inputs, rcond=1e-9)[0]
    return weights


def train(rows: Array, torque: Array, path: Path) -> None:
    """Writes a linear filter plus two softsign layers, which learn what the filter leaves.

    There is no bias, so the drive is the same both ways and gives no torque at rest.
    """
    linear = linear_part(rows, torque)
    rows = rows.reshape(torque.size, -1)
    left = torque.ravel() - rows @ linear
    scale = max(float(left.std()), 1e-6)
    # Whitened, since what matters are the small differences between the ages.
    powers, axes = np.linalg.eigh(rows[:, _USED].T @ rows[:, _USED] / len(rows))
    whitening = np.zeros((rows.shape[1], len(powers)))
    whitening[_USED] = axes / np.sqrt(powers + 1e-3 * powers.max() + 1e-12)
    first, second, last, direct = _descend(
        (rows @ whitening).astype(np.float32), (left / scale).astype(np.float32)[:, None]
    )
    matrices = {
        "first": whitening @ first,
        "second": second,
        "last": last * scale,
        "linear": linear[:, None] + whitening @ direct * scale,
    }
    write_atomically(path, _as_onnx(matrices).SerializeToString())


def _descend(inputs: Array, wanted: Array) -> list[Array]:
    """Adam with weight decay, on the squared error."""
    rng, width = np.random.default_rng(0), inputs.shape[1]
    shapes = (width, _HIDDEN), (_HIDDEN, _HIDDEN), (_HIDDEN, 1), (width, 1)
    weights = [
        (rng.standard_normal(s) / np.sqrt(s[0]) * (s[1] > 1)).astype(np.float32) for s in shapes
    ]
    means, squares = [0 * w for w in weights], [0 * w for w in weights]
    first, second, last, direct = weights
    for step in range(1, _STEPS + 1):
        batch = rng.integers(len(inputs), size=_BATCH)
        given = inputs[batch]
        lower = given @ first
        lower *= (lower_fade := 1 / (1 + np.abs(lower)))
        upper = lower @ second
        upper *= (upper_fade := 1 / (1 + np.abs(upper)))
        error = (upper @ last + given @ direct - wanted[batch]) / _BATCH
        upper_error = error * last.T * upper_fade**2
        lower_error = upper_error @ second.T * lower_fade**2
        slopes = given.T @ lower_error, lower.T @ upper_error, upper.T @ error, given.T @ error
        rate = _RATE * min(step / 100, 1 - step / _STEPS)
        for weight, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            weight -= rate * (mean / (np.sqrt(square) + 1e-8) + _DECAY * weight)
    return weights


def _as_onnx(matrices: dict[str, Array]) -> onnx.ModelProto:
    nodes = [
        helper.make_node("MatMul", ["rows", "first"], ["a"]),
        helper.make_node("Softsign", ["a"], ["lower"]),
        helper.make_node("MatMul", ["lower", "second"], ["b"]),
        helper.make_node("Softsign", ["b"], ["upper"]),
        helper.make_node("MatMul", ["upper", "last"], ["learned"]),
        helper.make_node("MatMul", ["rows", "linear"], ["filtered"]),
        helper.make_node("Add", ["learned", "filtered"], ["torque"]),
    ]
    model = onnx_model(nodes, {"rows": len(matrices["first"])}, {"torque": 1}, matrices)
    helper.set_model_props(model, {AGES_KEY: ",".join(f"{age * 1e3:.0f}" for age in AGES_S)})
    return model
