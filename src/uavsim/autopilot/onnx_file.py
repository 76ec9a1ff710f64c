"""Opening an ONNX file, whose external data may lie only in its own folder."""

import contextlib
import mmap
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uavsim.errors import InputError, quoted

LARGEST_MODEL_BYTES = 2**31  # protobuf's own limit
_TOO_LARGE = "The model is larger than the limit of 2 GiB."
_EXTERNAL_KEY = b"location"  # under which a tensor names its file


def reason_of(error: Exception) -> str:
    """A message of onnxruntime's on one line."""
    return " ".join(str(error).split())[:600] or type(error).__name__


def open_session(path: Path) -> Any:
    """An onnxruntime session on one thread, which gives the same output for the same input."""
    # Otherwise onnxruntime stores an id for this device and reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    # The package onnx costs 20 MB, so it reads only what may have external data or is refused.
    content = _content_of(path)
    if _EXTERNAL_KEY in content:
        content = _whole(content, path.parent) or content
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
        _whole(content, path.parent)
        raise InputError(f"onnxruntime cannot load the model: {reason_of(error)}") from None


@contextlib.contextmanager
def as_one_file(path: Path) -> Iterator[Path]:
    """The model itself or, if it has external data, a copy of the same name that holds them."""
    try:
        content = _whole(_content_of(path), path.parent) if _may_name_files(path) else None
    except (_NoModelError, OSError):
        content = None  # whoever takes the file says so
    if content is None:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, path.name)).write_bytes(content)
        yield copy


class _NoModelError(InputError):
    pass


def _may_name_files(path: Path) -> bool:
    """A model without external data need not be read whole."""
    if not path.stat().st_size:  # which cannot be mapped
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(_EXTERNAL_KEY) >= 0


def _content_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_MODEL_BYTES:
            raise _NoModelError(_TOO_LARGE)
        return path.read_bytes()
    except OSError as error:
        raise _NoModelError(f"The model {path} cannot be read: {error.strerror}.") from None


def _whole(content: bytes, folder: Path) -> bytes | None:
    """The model with its external data inside, or None if it has none."""
    import onnx
    from onnx.external_data_helper import load_external_data_for_tensor

    size = len(content)
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        is_zip = content.startswith(b"PK")  # as PyTorch and Stable-Baselines3 save
        reason = "it is a checkpoint. Use `export_policy` first." if is_zip else reason_of(error)
        raise _NoModelError(f"The file is not an ONNX model: {reason}") from None
    if not model.HasField("graph"):
        raise _NoModelError("The file is not an ONNX model: it holds no graph.")
    tensors = list(_external_tensors(model))
    for tensor in tensors:
        location = next((one.value for one in tensor.external_data if one.key == "location"), "")
        try:
            # It refuses a path that leaves the folder, and a link.
            load_external_data_for_tensor(tensor, str(folder))
        except Exception:
            raise InputError(
                f"The model's external data {quoted(location)} is not a whole, plain file beside "
                "it. `rusim model install` and `SimClient.upload_model` send the two as one."
            ) from None
        if (size := size + len(tensor.raw_data)) > LARGEST_MODEL_BYTES:
            raise InputError(_TOO_LARGE)
    return bytes(model.SerializeToString()) if tensors else None


def _external_tensors(model: Any) -> Iterator[Any]:
    """Tensors also sit in attributes, subgraphs and functions, so every message is visited."""
    import onnx

    waiting: list[Any] = [model]
    while waiting:
        message = waiting.pop()
        if not isinstance(message, onnx.TensorProto):
            for field, value in message.ListFields():
                if field.message_type:
                    waiting.extend([value] if hasattr(value, "ListFields") else value)
        elif message.external_data or message.data_location == onnx.TensorProto.EXTERNAL:
            yield message
