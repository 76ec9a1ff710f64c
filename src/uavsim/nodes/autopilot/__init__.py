"""The node that runs ONNX policies."""
