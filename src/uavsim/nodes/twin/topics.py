"""The twin protocol's frames and statuses as typed topics."""

import math
from typing import Any

from rclpy.node import Node
from uavsim_msgs import msg

from uavsim.nodes.convert import to_message
from uavsim.nodes.outlet import Outlet
from uavsim.nodes.shell import LATCHED
from uavsim.twin.messages import FrameRecord, LessonStatus, Status
from uavsim.twin.mirroring import mirror_of


def _status_message(status: Status, port: int) -> Any:
    scene, recording, timing, link = (
        status.scene, status.recording, status.performance, status.connection,
    )  # fmt: skip
    lesson = status.lesson or LessonStatus(score=-1)
    return msg.TwinStatus(
        ts_ms=round(status.ts),
        state=status.state,
        scene_loaded=scene.loaded,
        scene_id=scene.scene_id,
        spawn_point_found=scene.spawn_point_found,
        is_recording=recording.is_recording,
        record_id=recording.record_id,
        recorded_frames=recording.frame_count,
        recorded_s=recording.duration,
        fps=float(timing.fps),
        render_ms=timing.render_time,
        physics_ms=timing.physics_time,
        encode_ms=timing.encode_time,
        last_drive_seq=link.last_drive_data_seq,
        last_drive_ts_ms=round(link.last_drive_data_time),
        lost_frames=min(link.data_loss_count, 2**63 - 1),
        error_code=status.error.code,
        error_message=status.error.message,
        lesson_score=lesson.score,
        mistake_count=lesson.mistake_count,
        mistake_times_s=[one.elapsed for one in lesson.mistakes],
        mistake_kinds=[one.kind for one in lesson.mistakes],
        mistake_texts=[one.text for one in lesson.mistakes],
        not_judged=list(lesson.not_judged),
        port=port,
    )


class TwinTopics:
    def __init__(self, node: Node, port: int) -> None:
        self._port = port
        self._frames = Outlet(node, msg.TwinFrame, "twin_link/frames", 100)
        self._statuses = Outlet(node, msg.TwinStatus, "twin_link/status", LATCHED)

    def publish(self, message: Status | FrameRecord) -> None:
        if isinstance(message, Status):
            self._statuses.publish(_status_message(message, self._port))
        elif self._frames.is_heard:
            self._frames.publish(self._frame_message(message))

    def _frame_message(self, frame: FrameRecord) -> Any:
        wheels, visual, gps = frame.wheels, frame.visual, frame.gps
        return msg.TwinFrame(
            ts_ms=round(frame.ts),
            seq=frame.seq,
            mirror=to_message(mirror_of(frame), msg.Mirror),
            suspension_m=[wheel.susp for wheel in (wheels.fl, wheels.fr, wheels.rl, wheels.rr)],
            gear=visual.gear,
            steering_wheel_rad=-math.radians(visual.steer_wheel),
            speedometer_mps=visual.speedometer / 3.6,
            engine_rpm=float(visual.tachometer),
            gps_valid=gps.valid,
            latitude_deg=gps.lat,
            longitude_deg=gps.lng,
            altitude_m=gps.alt,
            heading_deg=gps.heading,
            accuracy_m=gps.accuracy or 0.0,
        )
