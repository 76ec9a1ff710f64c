"""Driving by an ONNX policy: its models, their registry, and the safety filter."""
