"""The live twin, as the topics of `twin_link` show it."""

import math
import time
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.nodes.shell import LATCHED, NEWEST
from uavsim.twin_service.watch import Gauges, TwinState, TwinView

_SILENCE_S = 5.0  # a status comes each second


class GraphWatch:
    """It listens only while somebody looks, since frames cost the twin time."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscriptions: list[Any] = []
        self._status: Any = None
        self._frame: Any = None
        self._heard_s = self._asked_s = 0.0

    def view(self) -> TwinView | None:
        self._asked_s = time.monotonic()
        if not self._subscriptions:
            subscribe = self._node.create_subscription
            self._subscriptions = [
                subscribe(msg.TwinStatus, "twin_link/status", self._take_status, LATCHED),
                subscribe(msg.TwinFrame, "twin_link/frames", self._take_frame, NEWEST),
            ]
        if (status := self._status) is None or self._asked_s - self._heard_s > _SILENCE_S:
            return None
        record_id = status.record_id if status.is_recording else ""
        state = TwinState(
            status.state, record_id, status.recorded_s, status.lost_frames, status.error_message
        )
        return TwinView(state, _gauges(self._frame) if self._frame else None)

    def _take_status(self, status: Any) -> None:
        self._status, self._heard_s = status, time.monotonic()
        if not status.scene_loaded:
            self._frame = None
        if self._heard_s - self._asked_s > _SILENCE_S:
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop())
            self._status = self._frame = None

    def _take_frame(self, frame: Any) -> None:
        self._frame = frame


def _gauges(frame: Any) -> Gauges:
    mirror = frame.mirror
    return Gauges(
        frame.seq, mirror.elapsed_s, mirror.pose.x_m, mirror.pose.y_m,
        frame.speedometer_mps * 3.6, frame.engine_rpm, frame.gear,
        -math.degrees(frame.steering_wheel_rad), mirror.lamps.turn, mirror.lamps.brake,
        (frame.latitude_deg, frame.longitude_deg) if frame.gps_valid else None,
    )  # fmt: skip
