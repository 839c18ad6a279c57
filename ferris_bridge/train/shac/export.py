"""A trained student, and its teacher, as ONNX policies."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy.linalg import block_diag

from ferris_bridge.core import Array
from ferris_bridge.core.config.files import write_atomically
from ferris_bridge.core.policy.contract import CONTRACT_FILE, NETWORK_FILE, write_contract
from ferris_bridge.train.shac.network import Halves, Network
from ferris_bridge.train.shac.student import Student
from ferris_bridge.train.shac.window import Window
from ferris_bridge.train.student_contract import RECENT_FRAMES, VIEW_INPUT, teacher_contract


class _Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(
        self, op: str, *inputs: str | Array | list[int], name: str = "", **attributes: int
    ) -> str:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                array = np.array(given, np.int64 if isinstance(given, list) else np.float32)
                given = f"constant_{len(self._constants)}"
                self._constants.append(numpy_helper.from_array(array, given))
            names.append(given)
        name = name or f"{op.lower()}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, names, [name], **attributes))  # type: ignore[arg-type]
        return name

    def network(self, network: Network, x: str, inputs: Halves, outputs: Halves, name: str) -> str:
        """As a plain network averaged with its mirror image, which fine-tuning can read back."""
        from_even, from_odd, between, to_even, to_odd, *biases = network.weights
        even, odd = from_even @ inputs[0], from_odd @ inputs[1]
        x = self.add(
            "Gemm", x, np.vstack([even + odd, even - odd]), np.tile(biases[0][:, 0], 2), transB=1
        )
        x = self.add("HardSwish", self.add("Reshape", x, [-1, len(even)]))
        x = self.add("HardSwish", self.add("Gemm", x, between, biases[1][:, 0], transB=1))
        last = 2 * (outputs[0].T @ to_even + outputs[1].T @ to_odd)
        x = self.add("Gemm", x, last, outputs[0].T @ biases[2][:, 0], transB=1)
        mirror = (outputs[0].T @ outputs[0] - outputs[1].T @ outputs[1]).round()
        x = self.add("Reshape", x, [-1, 2 * len(last)])
        return self.add("MatMul", x, np.vstack([np.eye(len(last)), mirror]) / 2, name=name)

    def write(self, path: Path, inputs: dict[str, int], outputs: dict[str, int]) -> None:
        given, results = (
            [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["robots", width])
                for name, width in end.items()
            ]
            for end in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "policy", given, results, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        write_atomically(path, model.SerializeToString())


def export(window: Window, student: Student, folder: Path, teacher: bool = False) -> None:
    """Writes the network and the contract."""

    def frames(count: int) -> Halves:
        """From a contract's history, which has the newest frame first, to a window's."""
        even, odd = (np.kron(np.eye(count)[::-1], basis) for basis in window.bases["frame"])
        return even, odd

    graph, privileged, contract = _Graph(), window.bases["privileged"], window.task.contract
    history, recent = frames(window.history), frames(RECENT_FRAMES)
    inputs, outputs = {"obs": history[0].shape[1]}, {"actions": len(contract.joints)}
    if teacher:
        told, contract = "privileged", teacher_contract(contract)
        inputs[told] = privileged[0].shape[1]
    else:
        told = graph.network(student.estimator, "obs", history, privileged, "estimate")
        outputs[told] = privileged[0].shape[1]
    parts = {graph.add("Slice", "obs", [0], [recent[0].shape[1]], [1]): recent, told: privileged}
    if view := window.bases.get("view"):
        parts[VIEW_INPUT], inputs[VIEW_INPUT] = view, view[0].shape[1]
    seen = graph.add("Concat", *parts, axis=1)
    even, odd = (block_diag(*bases) for bases in zip(*parts.values(), strict=True))
    graph.network(student.actor, seen, (even, odd), window.bases["action"], "actions")
    graph.write(folder / NETWORK_FILE, inputs, outputs)
    write_contract(folder / CONTRACT_FILE, contract)
