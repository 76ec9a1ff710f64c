"""What a dashboard needs of the live twin, whether that is in this process or in the graph."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:  # the graph's front end starts without them
    from uavsim.twin.messages import FrameRecord, Status
    from uavsim.twin_service.service import TwinService


class Gauges(NamedTuple):
    seq: int
    elapsed_s: float
    east_m: float
    north_m: float
    speed_kmh: float
    engine_rpm: float
    gear: int
    steering_wheel_deg: float  # positive to the right
    turn: int  # 1 left, 2 right, 3 both
    braking: bool
    gps_deg: tuple[float, float] | None  # latitude and longitude

    @classmethod
    def of(cls, frame: "FrameRecord") -> "Gauges":
        shown, gps = frame.visual, frame.gps
        return cls(
            frame.seq, frame.elapsed, frame.pos.x, frame.pos.z,
            shown.speedometer, shown.tachometer, shown.gear, shown.steer_wheel,
            shown.lights.turn, shown.lights.brake, (gps.lat, gps.lng) if gps.valid else None,
        )  # fmt: skip


class Lesson(NamedTuple):
    score: int
    mistake_count: int
    mistakes: tuple[tuple[float, str], ...]  # the latest, each with its time
    not_judged: tuple[str, ...]


class TwinState(NamedTuple):
    state: str
    record_id: str  # blank unless it is recording
    recorded_s: float
    lost_frames: int
    error: str
    lesson: Lesson | None

    @property
    def is_busy(self) -> bool:
        return self.state in ("running", "paused", "playback")

    @classmethod
    def of(cls, status: "Status") -> "TwinState":
        recording, lesson = status.recording, None
        if live := status.lesson:
            mistakes = tuple((one.elapsed, one.text) for one in live.mistakes)
            lesson = Lesson(live.score, live.mistake_count, mistakes, live.not_judged)
        return cls(
            status.state,
            recording.record_id if recording.is_recording else "",
            recording.duration,
            status.connection.data_loss_count,
            status.error.message,
            lesson,
        )


class TwinView(NamedTuple):
    state: TwinState
    gauges: Gauges | None
    port: int
    driver: str = ""  # no topic carries it


class TwinWatch(Protocol):
    def view(self) -> TwinView | None:
        """None while no twin runs."""

    async def finish(self) -> None:
        """End the twin's run or playback."""


class LocalWatch:
    def __init__(self, twin: "TwinService") -> None:
        self._twin = twin

    async def finish(self) -> None:
        self._twin.finish()

    def view(self) -> TwinView:
        twin = self._twin
        status = twin.status
        gauges = Gauges.of(twin.frame) if twin.frame else None
        driver = twin.init.driver.name if twin.init and not status.playback else ""
        return TwinView(TwinState.of(status), gauges, twin.port, driver)
