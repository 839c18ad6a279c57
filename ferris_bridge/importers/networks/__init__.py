"""Networks that are made from an export's own: converted to ONNX, or extended, and cached."""
