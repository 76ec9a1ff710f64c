"""The twin protocol's five messages. Fields keep the wire's units and axes.

In Python the names are snake_case (`frame.wheels.steer_angle`); on the wire they are camelCase.
A `null` is the same as leaving a field out, and unknown fields pass.
"""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from uavsim.twin.fields import (
    NUMBER,
    Color,
    Count,
    Milliseconds,
    Part,
    Reading,
    Received,
    Resolution,
    Rounded,
    Text,
    choice,
)

State = Literal["loading", "ready", "running", "paused", "stopped", "playback", "error"]
Action = Literal["start", "stop", "pause", "resume", "reset", "emergency_stop", "finish"]
ModeType = Literal["realtime", "playback", "standby"]
PlaybackAction = Literal["play", "pause", "seek", "setSpeed"]
ViewMode = Literal["driver", "chase"]
Weather = Literal["sunny", "rain", "fog", "night"]

COARSEST_FIX_M = 50.0
_LENGTH_M, _REAR_OVERHANG_M = 4.6, 0.96


class Session(Received):
    session_id: Text = ""
    task_id: Text = ""
    task_name: Text = ""
    create_time: Text = ""
    sync_timestamp: Milliseconds | None = None
    report_lesson: bool | None = None  # our addition: statuses then carry `lesson`


class Driver(Received):
    driver_id: Text = ""
    name: Text = ""
    department: Text = ""
    level: Text = ""
    avatar: str = ""  # kept, and never fetched


class Vehicle(Received):
    vehicle_id: Text = ""
    model: Text = ""
    plate_no: Text = ""
    color: Color = "#FFFFFF"
    color_name: Text = ""


class Scene(Received):
    scene_id: Text = ""
    scene_name: Text = ""
    scene_file: Text = "CityRoad"
    weather: Annotated[Weather, choice(Weather)] = "sunny"
    spawn_point: Text = ""
    has_gps_mapping: bool = False


class RecordingConfig(Received):
    enabled: bool = False
    record_id: Text = ""
    frame_rate: float = Field(default=50, gt=0, le=1000)
    video_frame_rate: float = Field(default=30, ge=1, le=120)
    video_resolution: Resolution = "1280x720"

    @property
    def video_size(self) -> tuple[int, int]:
        width, height = self.video_resolution.split("x")
        return int(width), int(height)


class VehicleParams(Received):
    wheel_radius: float = Field(default=0.32, ge=0.01, le=3)  # m
    steering_ratio: float = Field(default=15.5, ge=0.1, le=100)
    wheelbase: float = Field(default=2.68, ge=0.05, le=20)  # m
    # Our additions to the protocol. Lengths are in metres.
    speed_scale: float = Field(default=1.0, ge=0.5, le=2)
    steer_offset: float = Field(default=0.0, ge=-90, le=90)  # degrees of the steering wheel
    understeer: float = Field(default=0.0, ge=0, le=20)  # degrees of the front wheels per g
    length: float = Field(default=_LENGTH_M, ge=0.1, le=30)
    width: float = Field(default=1.8, ge=0.1, le=5)
    rear_overhang: float = Field(default=_REAR_OVERHANG_M, ge=0, le=10)
    gps_accuracy: float = Field(default=2.5, ge=0.001, le=COARSEST_FIX_M)  # of a fix without one
    gps_forward: float | None = Field(default=None, ge=-10, le=20)  # of the rear axle
    gps_right: float = Field(default=0.0, ge=-2, le=2)
    gps_delay: float | None = Field(default=None, ge=0, le=2)  # s; None is learned

    @model_validator(mode="after")
    def _has_its_axles_inside(self) -> Self:
        is_default = (self.length, self.rear_overhang) == (_LENGTH_M, _REAR_OVERHANG_M)
        if not is_default and self.rear_overhang + self.wheelbase > self.length:
            raise ValueError("rearOverhang and wheelbase together are more than length")
        return self


class InitConfig(Received):
    msg_type: Literal["init"] = "init"
    timestamp: Milliseconds = 0
    session: Session = Session()
    driver: Driver = Driver()
    vehicle: Vehicle = Vehicle()
    scene: Scene = Scene()
    recording: RecordingConfig = RecordingConfig()
    vehicle_params: VehicleParams = VehicleParams()

    def to_json(self) -> dict[str, Any]:
        """With only those of our additions that were given."""
        own = self.vehicle_params
        given = own.model_fields_set | {"wheel_radius", "steering_ratio", "wheelbase"}
        vehicle = own.model_dump(by_alias=True, include=given, exclude_none=True)
        return super().to_json() | {"vehicleParams": vehicle}


class Mode(Received):
    type: Annotated[ModeType, choice(ModeType)] | None = None
    playback_id: Text | None = None


class PlaybackControl(Received):
    action: Annotated[PlaybackAction, choice(PlaybackAction)] | None = None
    seek_frame: int | None = None  # counted from 0
    seek_time: float | None = None  # s after the first frame
    play_speed: float | None = None


class CameraRequest(Received):
    view_mode: Annotated[ViewMode, choice(ViewMode)] | None = None
    fov: float | None = Field(default=None, ge=10, le=150)  # degrees, vertical


class Ui(Received):
    show_dashboard: bool | None = None
    show_telemetry: bool | None = None
    show_trajectory: bool | None = None
    show_minimap: bool | None = None


class Command(Received):
    msg_type: Literal["command"] = "command"
    timestamp: Milliseconds = 0
    seq_id: Count | None = None
    action: Annotated[Action, choice(Action)] | None = None
    mode: Mode | None = None
    playback: PlaybackControl | None = None
    camera: CameraRequest | None = None
    ui: Ui | None = None


class View(NamedTuple):
    """What the video shows."""

    view_mode: ViewMode = "chase"
    fov: float = 60.0
    show_dashboard: bool = True
    show_telemetry: bool = True
    show_trajectory: bool = False
    show_minimap: bool = True

    def updated(self, command: Command) -> "View":
        changes: dict[str, Any] = {}
        for part in filter(None, (command.camera, command.ui)):
            changes |= part.model_dump(exclude_none=True)
        return self._replace(**changes)


class WheelRpm(Received):
    fl: Reading | None = None
    fr: Reading | None = None
    rl: Reading | None = None
    rr: Reading | None = None


class Engine(Received):
    rpm: Reading = 0.0
    torque: Reading = 0.0  # N·m


class Imu(Received):
    """Accelerations in m/s² (ax forward, ay up, az right) and turn rates in rad/s."""

    ax: Reading | None = None
    ay: Reading | None = None
    az: Reading | None = None
    gx: Reading | None = None
    gy: Reading | None = None
    gz: Reading | None = None


class ShownLights(Received):
    head: int = Field(default=0, ge=0, le=2)  # off, dipped, full
    turn: int = Field(default=0, ge=0, le=3)  # off, left, right, hazard
    brake: bool = False
    reverse: bool = False


class Lights(ShownLights):
    fog: bool = False


class Misc(Received):
    horn: bool = False
    wiper: int = Field(default=0, ge=0, le=2)
    seatbelt: bool = True


class Fix(Received):
    """Our addition to the protocol: where the GNSS antenna is on WGS 84."""

    lat: Annotated[float, Field(ge=-90, le=90), NUMBER]
    lng: Annotated[float, Field(ge=-180, le=180), NUMBER]
    accuracy: Annotated[float, Field(ge=0, le=1e10), NUMBER] | None = None  # sigma in m; 0 is None

    @property
    def is_usable(self) -> bool:
        """Receivers that see no satellites report a huge error, or the open sea at 0° N, 0° E."""
        return max(abs(self.lat), abs(self.lng)) > 3 and (self.accuracy or 0.0) <= COARSEST_FIX_M


def _unless_void(gps: Any) -> Any:
    is_void = isinstance(gps, dict) and (
        gps.get("valid") in (False, "false") or all(gps.get(key) is None for key in ("lat", "lng"))
    )
    return None if is_void else gps


class DriveData(Received):
    msg_type: Literal["drive"] = "drive"
    ts: Milliseconds
    seq: Count
    speed: Annotated[float, Field(ge=-1000, le=1000), NUMBER]  # km/h; the gear gives the direction
    steer: Annotated[float, Field(ge=-3600, le=3600), NUMBER]  # degrees of the wheel, right
    wheel_rpm: WheelRpm | None = None
    throttle: Reading = 0.0
    brake: Reading = 0.0
    handbrake: Reading = 0.0
    gear: Annotated[int, Field(ge=-1, le=99), NUMBER] = 0
    engine: Engine | None = None
    imu: Imu | None = None
    lights: Lights = Lights()
    misc: Misc = Misc()
    gps: Annotated[Fix | None, BeforeValidator(_unless_void)] = None


class Position(Part):
    x: float = 0.0  # east
    y: float = 0.0  # up
    z: float = 0.0  # north


class Rotation(Position):
    w: float = 1.0


class Euler(Part):
    pitch: float = 0.0  # degrees, nose up
    yaw: float = 0.0  # clockwise from north
    roll: float = 0.0  # right side down


class Velocity(Position):
    speed: float = 0.0  # km/h, while x, y and z are m/s


class Wheel(Part):
    rot: float = 0.0  # degrees in all
    susp: float = 0.0  # m of compression


class Wheels(Part):
    steer_angle: float = 0.0  # degrees of the front wheels, right
    fl: Wheel = Wheel()
    fr: Wheel = Wheel()
    rl: Wheel = Wheel()
    rr: Wheel = Wheel()


class Visual(Part):
    gear: int = 0
    steer_wheel: float = 0.0
    speedometer: float = 0.0
    tachometer: int = 0
    lights: ShownLights = ShownLights()


class Gps(Part):
    valid: bool = False
    lat: float = 0.0
    lng: float = 0.0
    alt: float = 0.0
    heading: float = 0.0
    accuracy: float | None = None  # sigma in m of the body's corners, once there has been a fix


class FrameRecord(Part):
    """`pos` is the middle of the rear axle, one wheel radius above the ground."""

    msg_type: Literal["frame"] = "frame"
    ts: Milliseconds
    seq: Count
    elapsed: float = 0.0
    pos: Position = Position()
    rot: Rotation = Rotation()
    euler: Euler = Euler()
    vel: Velocity = Velocity()
    wheels: Wheels = Wheels()
    visual: Visual = Visual()
    gps: Gps = Gps()
    scene_file: str | None = None  # if fixes have put the car in another scene than `init` named


class SceneStatus(Part):
    loaded: bool = False
    scene_id: str = ""
    spawn_point_found: bool = False


class RecordingStatus(Part):
    is_recording: bool = False
    record_id: str = ""
    frame_count: int = 0
    duration: float = 0.0  # s


class Performance(Part):
    fps: Rounded = 0
    render_time: float = 0.0  # ms
    physics_time: float = 0.0
    encode_time: float = 0.0


class Connection(Part):
    last_drive_data_seq: int = 0
    last_drive_data_time: Milliseconds = 0
    data_loss_count: int = 0


class Fault(Part):
    code: int = 0
    message: str = ""


class PlaybackStatus(Part):
    """Our addition to the protocol, present in playback only."""

    playback_id: str = ""
    playing: bool = False
    frame: int = 0  # the next to go out
    frame_count: int = 0
    play_speed: float = 1.0


class Mistake(Part):
    elapsed: float = 0.0  # s, when it began
    kind: str = ""  # the name of its rule
    text: str = ""
    points: int = 0
    x: float = 0.0
    z: float = 0.0


class LessonStatus(Part):
    """Our addition to the protocol, from a run's start until the next `init` or playback."""

    score: int = 0
    mistake_count: int = 0
    mistakes: tuple[Mistake, ...] = ()  # the latest
    not_judged: tuple[str, ...] = ()


class Status(Part):
    """From a controller, it is a query."""

    msg_type: Literal["status"] = "status"
    ts: Milliseconds = 0
    state: State = "stopped"
    scene: SceneStatus = SceneStatus()
    recording: RecordingStatus = RecordingStatus()
    performance: Performance = Performance()
    connection: Connection = Connection()
    error: Fault = Fault()
    playback: PlaybackStatus | None = None
    lesson: LessonStatus | None = None
