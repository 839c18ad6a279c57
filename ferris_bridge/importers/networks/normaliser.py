"""What a network's weights have kept of its training."""

from pathlib import Path

from ferris_bridge.core import Array


def input_mean(network: Path, name: str) -> Array | None:
    """The constant that the network takes off that input first, if there is one."""
    import onnx  # slow to import

    graph = onnx.load(network).graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Sub" and node.input[0] == name and node.input[1] in constants:
            return onnx.numpy_helper.to_array(constants[node.input[1]]).astype(float).ravel()
    return None


def weight_names(network: Path) -> list[str]:
    import onnx  # slow to import

    return [
        tensor.name for tensor in onnx.load(network, load_external_data=False).graph.initializer
    ]
