"""Opening an ONNX file that may refer to nothing outside itself."""

import os
from pathlib import Path
from typing import Any

from uavsim.errors import InputError

LARGEST_MODEL_BYTES = 2**31  # protobuf's own limit


def reason_of(error: Exception) -> str:
    """A message of onnxruntime's on one line."""
    return " ".join(str(error).split())[:600] or type(error).__name__


def open_session(path: Path) -> Any:
    """An onnxruntime session on one thread, which gives the same output for the same input."""
    # Otherwise onnxruntime stores an id for this device and reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    try:
        if path.stat().st_size > LARGEST_MODEL_BYTES:
            raise InputError("The model is larger than the limit of 2 GiB.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from None
    _refuse_external_data(content)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.use_deterministic_compute = True
    options.log_severity_level = 4  # failures come back as exceptions
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's errors have no root of their own
        raise InputError(f"onnxruntime cannot load the model: {reason_of(error)}") from None


def _refuse_external_data(content: bytes) -> None:
    """Tensors also sit in attributes, subgraphs and functions, so every message is visited."""
    import onnx

    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        raise InputError(f"The file is not an ONNX model: {reason_of(error)}") from None
    if not model.HasField("graph"):
        raise InputError("The file is not an ONNX model: it holds no graph.")
    waiting: list[Any] = [model]
    while waiting:
        message = waiting.pop()
        if not isinstance(message, onnx.TensorProto):
            for field, value in message.ListFields():
                if field.message_type:
                    waiting.extend([value] if hasattr(value, "ListFields") else value)
        elif message.external_data or message.data_location == onnx.TensorProto.EXTERNAL:
            raise InputError(
                "The model refers to external data. Export it as one file "
                "(`external_data=False` in torch.onnx.export)."
            )
