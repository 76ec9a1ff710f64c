"""What a link has received, and how its three channels are. `*_s` times are `time.monotonic`."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

# What changed: `connection`, `latest_jpeg`, `sensors`, `telemetry` or `incoming` of the link.
# `loss` tells that the camera or the add-on has died.
Event = Literal["connection", "frame", "sensors", "telemetry", "incoming", "loss"]


class ConnectionStatus(NamedTuple):
    target_host: str
    target_port: int
    desired_connection: bool = False
    tcp_connected: bool = False
    latency_ms: float | None = None  # of the last connection's handshake
    last_error: str | None = None
    last_tcp_message_at: datetime | None = None


class CameraStatus(NamedTuple):
    udp_listen_port: int
    udp_listener_enabled: bool = False
    has_frame: bool = False
    last_frame_at: datetime | None = None
    source: str | None = None
    frames_received: int = 0
    bytes_received: int = 0
    datagrams_refused: int = 0
    last_error: str | None = None


class SensorStatus(NamedTuple):
    endpoint_url: str
    poll_interval_ms: int
    enabled: bool = False
    has_telemetry: bool = False
    last_telemetry_at: datetime | None = None
    last_success_at: datetime | None = None
    last_error: str | None = None
    consecutive_failures: int = 0


class Jpeg(NamedTuple):
    data: bytes
    width: int
    height: int
    at: datetime
    received_s: float


class Telemetry(NamedTuple):
    nested: dict[str, Any]
    raw_json: str
    at: datetime
    received_s: float  # when this sample was first seen


class Loss(NamedTuple):
    number: int = 0  # rises each time that the link, the camera or the add-on dies
    reason: str = ""


class Sensed(NamedTuple):
    values: dict[str, float]
    age_s: float  # infinite before the first sample
