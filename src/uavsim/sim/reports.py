"""What the simulator says about a vehicle."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.control.messages import MemberSensors
from uavsim.geometry.pose import Pose, Vector
from uavsim.sim.command import Values
from uavsim.sim.config import NO_SETTINGS, Settings
from uavsim.sim.records import BODY, Record


def _fields(first: str, last: str) -> slice:
    names = BODY.names or ()
    return slice(names.index(first), names.index(last) + 1)


# Reading a whole record is several times quicker than reading its fields by name.
_POSE = _fields("x_m", "roll_rad")
_VELOCITY = _fields("east_mps", "up_mps")
_SPIN = _fields("spin_x_radps", "spin_z_radps")


class VehicleState(NamedTuple):
    """A vehicle's true pose and velocity at one tick, with its telemetry."""

    tick: int  # of the episode, in the vehicle's own world
    pose: Pose
    velocity_mps: Vector  # in the world frame
    spin_radps: Vector  # in the body frame
    telemetry: Values

    @classmethod
    def of(cls, body: Record, tick: int, telemetry: Values) -> "VehicleState":
        """The state in a `BODY` record."""
        fields = body.item()
        return cls(tick, Pose(*fields[_POSE]), fields[_VELOCITY], fields[_SPIN], telemetry)

    @property
    def speed_mps(self) -> float:
        """The horizontal speed."""
        return math.hypot(self.velocity_mps[0], self.velocity_mps[1])


class CameraView(NamedTuple):
    """Where a pinhole camera was, as it truly is mounted, when a frame was sampled."""

    pose: Pose  # in the world: x along the optical axis, y left, z up
    focal_px: float
    pan_rad: float  # of its servos, which the pose includes; to the left
    tilt_rad: float  # downwards


class Frame(NamedTuple):
    """A camera's picture, top row first."""

    number: int  # rises for as long as the runtime runs
    tick: int
    width: int
    height: int
    format: str
    data: bytes
    view: CameraView | None = None  # with `camera.info`


def pose_of(body: Record) -> Pose:
    """The pose in a `BODY` record."""
    return Pose(*body.item()[_POSE])


class Scan(NamedTuple):
    """A lidar's sweep from right to left. A beam with no return reads `max_m`."""

    tick: int
    first_angle_rad: float
    step_rad: float
    max_m: float
    ranges_m: tuple[float, ...]


class Percepts(NamedTuple):
    """The bulky readings, of those sensors that are fitted."""

    frame: Frame | None = None
    depth: Frame | None = None  # DEPTH32F: little-endian float32 metres along the optical axis
    segmentation: Frame | None = None  # LABEL8: one byte of `Label` a pixel
    scan: Scan | None = None
    member: MemberSensors | None = None  # a parking robot's wheels and Detour
    instances: Frame | None = None  # INSTANCE32: one little-endian int32 id a pixel


class AgentReport(NamedTuple):
    """One agent's part of a `StepReport`. The reward is its progress along the route."""

    agent_id: str
    vehicle_id: str
    state: VehicleState
    reward_m: float = 0.0
    done: bool = False
    percepts: Percepts | None = None
    instance_id: int = 0  # of its pixels in an instances frame


class StepReport(NamedTuple):
    """The answer to a reset or a step. `info` and `model_frame` are the active agent's."""

    agents: tuple[AgentReport, ...]
    active: int
    info: Values
    model_frame: Frame | None = None
    episode: int = 0


class Snapshot(NamedTuple):
    """A saved scene, as the bytes that a restore takes."""

    data: bytes


class Status(NamedTuple):
    """What a runtime has loaded, and whether it is playing."""

    vehicle_count: int  # in the catalog
    track_count: int
    playing: bool
    emergency_stop: bool
    episode: int = 0  # 0 before the first reset
    tick: int = 0
    track_id: str = ""
    primary: int = 0
    agent_ids: tuple[str, ...] = ()
    vehicle_ids: tuple[str, ...] = ()
    plugin_count: int = 0  # vehicles and tracks that are not built in
    broken_plugins: Settings = NO_SETTINGS  # the reason for each, by its id
    automation_held: bool = False  # since an emergency stop, until Play or a step
    taken_ids: tuple[str, ...] = ()  # the agents that a person has taken from their automation
    last_tick: int = 0  # at which playing pauses by itself; 0 if it never does


def list_keys(keys: Iterable[str]) -> str:
    """The text of `info`'s `unknown_keys`."""
    return ", ".join(dict.fromkeys(keys))
