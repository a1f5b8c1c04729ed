"""A policy as ONNX, and its guide."""
