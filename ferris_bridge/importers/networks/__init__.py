"""Converting TorchScript networks to ONNX."""
