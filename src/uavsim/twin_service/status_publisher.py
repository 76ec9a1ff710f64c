"""The twin's Status: what it says, when it goes out, and who hears it and the frames."""

import logging
import time
from collections.abc import Callable

from uavsim.errors import describe
from uavsim.twin.codec import encode
from uavsim.twin.faults import Code
from uavsim.twin.messages import Fault, FrameRecord, Performance, SceneStatus, Status
from uavsim.twin_service.active_controller import ActiveController
from uavsim.twin_service.effects import Effects
from uavsim.twin_service.throttles import QuietLog

Listener = Callable[[Status | FrameRecord], None]

# The lasting fault that a status shows is the first of these.
_BY_WEIGHT = (
    *(Code.SCENE, Code.EMERGENCY_STOP, Code.RECORDING, Code.SLOW_CONTROLLER),
    *(Code.ABANDONED, Code.SILENT_LINK, Code.SPAWN_POINT, Code.SENSORS, Code.RULES),
    *(Code.OTHER_SCENE, Code.NO_GPS),
)

_log = logging.getLogger("uavsim.twin")


class StatusPublisher:
    def __init__(self, effects: Effects, controller: ActiveController) -> None:
        self.listeners: list[Listener] = []
        self.announced_s = 0.0
        self._effects, self._controller = effects, controller
        self._announced: object = None
        self._was_recording, self._mistakes = False, 0
        self._physics_ms = 0.0
        self._failures = QuietLog()

    def note_physics(self, spent_ms: float) -> None:
        self._physics_ms += (spent_ms - self._physics_ms) * (0.05 if self._physics_ms else 1)

    def status(self, passing: Fault | None = None) -> Status:
        machine, recorder = self._effects.machine, self._effects.recorder
        init, scene = self._effects.shown
        video, judge = recorder.video_progress, self._effects.judge
        return Status(
            ts=round(time.time() * 1000),
            state=machine.state,
            scene=SceneStatus(
                loaded=scene is not None and machine.state not in ("loading", "error"),
                scene_id=init.scene.scene_id if init else "",
                spawn_point_found=scene is not None and scene.spawn_found,
            ),
            recording=recorder.status(),
            performance=Performance(
                fps=round(video.fps),
                render_time=round(video.render_ms, 3),
                physics_time=round(self._physics_ms, 3),
                encode_time=round(video.encode_ms, 3),
            ),
            connection=machine.sequencer.connection(),
            error=passing or self._lasting_fault(),
            playback=machine.cursor.status() if machine.cursor else None,
            lesson=judge.status() if judge and not machine.cursor else None,
        )

    def announce(self, passing: Fault | None = None) -> None:
        status = self.status()
        if (summary := (status.state, status.error.code)) != self._announced:
            _log.info("%s%s", status.state, status.error.message and f": {status.error.message}")
        self._announced, self.announced_s = summary, time.monotonic()
        self._was_recording, self._mistakes = status.recording.is_recording, self._mistake_count()
        self.publish(status.model_copy(update={"error": passing}) if passing else status)

    def announce_changes(self) -> None:
        summary = self._effects.machine.state, self._lasting_fault().code
        news = summary, self._effects.recorder.is_recording, self._mistake_count()
        if news != (self._announced, self._was_recording, self._mistakes):
            self.announce()

    def _mistake_count(self) -> int:
        return len(self._effects.judge.mistakes) if self._effects.judge else 0

    def encoded(self, message: Status | FrameRecord) -> bytes:
        """A strictly typed controller may refuse a field that it did not ask for."""
        init = self._effects.init
        if isinstance(message, Status) and not (init and init.session.report_lesson):
            message = message.model_copy(update={"lesson": None})
        return encode(message)

    def publish(self, message: Status | FrameRecord) -> None:
        self._controller.send(self.encoded(message))
        for listener in self.listeners:
            try:
                listener(message)
            except Exception as error:
                self._failures.warn(f"a listener failed: {describe(error)}")

    def _lasting_fault(self) -> Fault:
        lasting, dropped = self._effects.machine.conditions, self._controller.dropped
        others = {
            Code.SCENE: self._effects.world.error,
            Code.RECORDING: self._effects.recorder.error,
            Code.SLOW_CONTROLLER: f"{dropped} replies were not taken in time" if dropped else "",
        }
        for code in _BY_WEIGHT:
            if message := lasting.get(code) or others.get(code):
                return code.fault(message)
        return Fault()
