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


class TwinState(NamedTuple):
    state: str
    record_id: str  # blank unless it is recording
    recorded_s: float
    lost_frames: int
    error: str

    @classmethod
    def of(cls, status: "Status") -> "TwinState":
        recording = status.recording
        return cls(
            status.state,
            recording.record_id if recording.is_recording else "",
            recording.duration,
            status.connection.data_loss_count,
            status.error.message,
        )


class TwinView(NamedTuple):
    state: TwinState
    gauges: Gauges | None
    driver: str = ""  # no topic carries these two
    port: int | None = None


class TwinWatch(Protocol):
    def view(self) -> TwinView | None:
        """None while no twin runs."""


class LocalWatch:
    def __init__(self, twin: "TwinService") -> None:
        self._twin = twin

    def view(self) -> TwinView:
        twin = self._twin
        status = twin.status
        gauges = Gauges.of(twin.frame) if twin.frame else None
        driver = twin.init.driver.name if twin.init and not status.playback else ""
        return TwinView(TwinState.of(status), gauges, driver, twin.port)
