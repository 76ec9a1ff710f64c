"""The small convolutional network that is trained, and the same network as an ONNX graph."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from uavsim.autopilot.actions import ACTION_NAMES
from uavsim.autopilot.metadata import METADATA_KEY
from uavsim.errors import UavsimError
from uavsim.extras import install_command
from uavsim.sim.records import Array
from uavsim.training.practice_scenes import FRAME_STACK, IMAGE_SIDE, SEEN_CHANNELS

try:
    import torch
    from torch import nn
except ImportError as error:
    raise UavsimError(f"Training needs PyTorch: {install_command('train')}") from error

__all__ = ["PolicyNetwork", "as_tensor", "export", "torch"]

# Channels in and out, and the kernel's side. Every stride is 2.
_LAYERS = ((len(SEEN_CHANNELS), 16, 4), (16, 32, 4), (32, 48, 3))
_FEATURES, _HIDDEN = 48 * 4 * 4, 128
_LEAST_CONTRAST = 6.0  # levels of 255; keeps the noise on a blank wall small
_NEAR_SHARE = 0.3  # 1.5 m. Farther echoes all count alike


class PolicyNetwork(nn.Module):  # type: ignore[misc]
    """The policy. Its last output is the expert's bearing, which only helps it to learn."""

    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv2d(*layer, 2, bias=False) for layer in _LAYERS)
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer[1]) for layer in _LAYERS)
        self.hidden = nn.Linear(_FEATURES + 1, _HIDDEN)
        self.head = nn.Linear(_HIDDEN, len(ACTION_NAMES) + 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: torch.Tensor, ranges: torch.Tensor) -> torch.Tensor:
        """`pictures` are NCHW, 0 to 255 and already halved in size."""
        values = pictures - pictures.mean((2, 3), keepdim=True)
        values = values / (values.abs().mean((1, 2, 3), keepdim=True) + _LEAST_CONTRAST)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            values = norm(convolution(values)).relu_()
        nearness = (_NEAR_SHARE - ranges).relu() * (4 / _NEAR_SHARE)
        return self.head(self.hidden(torch.cat([values.flatten(1), nearness], 1)).relu_())

    def logits(self, pictures: Array, ranges: Array) -> Array:
        """For NHWC pictures that are already halved in size."""
        self.eval()
        with torch.no_grad():
            outputs = self(as_tensor(pictures), torch.from_numpy(ranges))
        return np.asarray(outputs[:, : len(ACTION_NAMES)].numpy())


def as_tensor(pictures: Array) -> torch.Tensor:
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).float()


def export(network: PolicyNetwork, provenance: Mapping[str, object]) -> bytes:
    """An ONNX file with its metadata inside. Batch norms are folded into the convolutions."""
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def add(operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                kind = np.int64 if isinstance(value, tuple) else np.float32
                array = np.asarray(value.detach() if torch.is_tensor(value) else value, kind)
                weights.append(numpy_helper.from_array(array, f"weight_{len(weights)}"))
            names.append(value if isinstance(value, str) else weights[-1].name)
        name = name or f"{operator.lower()}_{len(nodes)}"
        nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    values = add("Gather", add("Transpose", "image", perm=[0, 3, 1, 2]), SEEN_CHANNELS, axis=1)
    values = add("AveragePool", values, kernel_shape=[2, 2], strides=[2, 2])
    values = add("Sub", values, add("ReduceMean", values, axes=[2, 3]))
    contrast = add("ReduceMean", add("Abs", values), axes=[1, 2, 3])
    values = add("Div", values, add("Add", contrast, _LEAST_CONTRAST))
    for convolution, norm in zip(network.convolutions, network.norms, strict=True):
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        kernel = convolution.weight * gain[:, None, None, None]
        bias = norm.bias - norm.running_mean * gain
        values = add("Relu", add("Conv", values, kernel, bias, strides=[2, 2]))
    newest = add("Gather", "ultrasonic", (FRAME_STACK - 1,), axis=1)
    nearness = add("Mul", add("Relu", add("Sub", _NEAR_SHARE, newest)), 4 / _NEAR_SHARE)
    values = add("Concat", add("Flatten", values), nearness, axis=1)
    values = add("Relu", add("Gemm", values, network.hidden.weight, network.hidden.bias, transB=1))
    head, count = network.head, len(ACTION_NAMES)
    add("Gemm", values, head.weight[:count], head.bias[:count], name="action_logits", transB=1)

    def port(name: str, *shape: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])

    inputs = [
        port("image", IMAGE_SIDE, IMAGE_SIDE, 3 * FRAME_STACK),
        port("ultrasonic", FRAME_STACK),
    ]
    graph = helper.make_graph(nodes, "policy", inputs, [port("action_logits", count)], weights)
    model = helper.make_model(
        graph, producer_name="uavsim", ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    )
    metadata = {
        "imageSize": IMAGE_SIDE,
        "frameStack": FRAME_STACK,
        "inputScale": "0-255",
        "actionSchema": {"type": "discrete-categorical", "actions": ACTION_NAMES},
        "compatibility": {
            "runtimeModes": ["unity-sim", "real-robot"],
            "vehicleIds": ["vehicle.ks0223.v1"],
            "robotKinds": ["ks0223"],
        },
        "training": provenance,
    }
    helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
