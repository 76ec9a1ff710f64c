"""The live twin, as the topics of `twin_link` show it."""

import math
import time
from typing import Any

from std_srvs.srv import Trigger
from uavsim_msgs import msg

from uavsim.nodes.bridge.graph_link import DISCOVERY_S, GraphLink
from uavsim.nodes.shell import LATCHED, NEWEST
from uavsim.twin_service.watch import Gauges, Lesson, TwinState, TwinView

_SILENCE_S = 5.0  # a status comes each second


class GraphWatch:
    """It listens only while somebody looks, since frames cost the twin time."""

    def __init__(self, link: GraphLink) -> None:
        self._link, self._node = link, link.node
        self._finish = link.node.create_client(Trigger, "twin_link/finish")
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
        mistakes = tuple(zip(status.mistake_times_s, status.mistake_texts, strict=True))
        lesson = Lesson(
            status.lesson_score, status.mistake_count, mistakes, tuple(status.not_judged)
        )
        state = TwinState(
            status.state, record_id, status.recorded_s, status.lost_frames, status.error_message,
            lesson if lesson.score >= 0 else None,
        )  # fmt: skip
        return TwinView(state, _gauges(self._frame) if self._frame else None, status.port)

    async def finish(self) -> None:
        await self._link.until(self._finish.service_is_ready, "twin_link", DISCOVERY_S)
        reply = self._finish.call_async(Trigger.Request())
        try:
            await self._link.until(reply.done, "twin_link", DISCOVERY_S)
        finally:
            reply.cancel()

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
