"""What a parking robot's chassis, its estimator and the fleet's coordinator tell each other.

Times are on the robot's own steady clock, which no other robot shares.
"""

from array import array
from typing import TYPE_CHECKING, NamedTuple, Protocol

from uavsim.geometry.planar import Pose2D, Twist2D

if TYPE_CHECKING:
    Ranges = array[float]
else:
    Ranges = array  # of float32, as a ROS message holds them

CONTROL_PERIOD_S = 0.02
ROUNDING_S = 1e-6  # added to a deadline, so that a clock's offset cannot move it by a cycle
OUTAGE_S = 0.25  # without a cycle, a simulation's node was away; in lockstep none ever is
EMERGENCY_STOPPED = "emergency stop"  # the refusal of a chassis that the simulator's stop disabled

# The modes of a command, in the order that a motion goes through them.
STOP, ALIGN, MOVE = range(3)


class ChassisCommand(NamedTuple):
    """What a chassis is told to do in one control cycle.

    `ALIGN` stops, turns the wheels to suit `twist_in_body`, and activates the frame `beta_rad`.

    `MOVE` then drives `twist_in_body` in that frame. A spin on the spot needs `beta_rad` = 0.
    """

    mode: int = STOP
    beta_rad: float = 0.0
    twist_in_body: Twist2D = Twist2D()
    clamp: bool | None = None  # None leaves the arms as they are
    number: int = 0  # of the motion; the chassis echoes it, so that old feedback is told from new
    wheels_only: bool = False  # during this spin the estimator leaves Detour alone


class ChassisFeedback(NamedTuple):
    """What a chassis reports of its wheels, its clamp and the last command."""

    time_s: float = 0.0
    wheel_angles_rad: tuple[float, ...] = ()
    wheel_speeds_mps: tuple[float, ...] = ()  # by the nominal wheel radius
    twist_in_body: Twist2D = Twist2D()  # the least-squares fit of those
    beta_rad: float = 0.0  # the active motion frame
    aligned: bool = False  # still and ready for the last `ALIGN`, or moving after it
    refusal: str = ""  # why the last command was not carried out
    clamp_position: float = 0.0  # 0 open, 1 closed
    number: int = 0  # these two echo the last command
    wheels_only: bool = False
    disabled: bool = False  # the drives need an enable


class DetourReading(NamedTuple):
    """An answer of Detour's `/getPos`, in its own units."""

    x_mm: float
    y_mm: float
    th_deg: float
    tick: int  # .NET ticks of Detour's wall clock when it committed the pose
    l_step: int = 0
    error: str = ""


class RangeScan(NamedTuple):
    """One sweep of a robot's level scanner. A beam with no return is infinite, a bad one NaN."""

    age_s: float
    pose_in_body: Pose2D  # of the scanner
    first_angle_rad: float
    step_rad: float  # negative if the beams go clockwise, seen from above
    ranges_m: Ranges


class RobotShape(NamedTuple):
    """What a coordinator has to know of a robot's build."""

    length_m: float = 1.6
    width_m: float = 1.0
    reach_m: float = 0.7  # from its middle to its farthest wheel
    arm_reach_m: float = 0.05  # how far ahead or behind its middle a tyre's may be when it clamps
    steering_stop_rad: float = 2.356  # to either side
    steering_rate_radps: float = 1.571
    top_speed_mps: float = 1.2  # of a wheel


class MemberSensors(NamedTuple):
    """What an estimator gets in one cycle."""

    chassis: ChassisFeedback
    detour: DetourReading | None  # the same reading again until there is a new one
    link_up: bool = True  # in simulation: whether the coordinator hears this robot
    has_scanner: bool = False
    scan: RangeScan | None = None  # only in the cycle that first has it


class _VehicleState(NamedTuple):
    sample_time_s: float = 0.0
    pose_in_world: Pose2D = Pose2D()
    twist_in_body: Twist2D = Twist2D()
    has_valid_velocity: bool = False


class VehicleState(_VehicleState):
    """The pose in the task's continuous world frame. Without a valid velocity, that is zero."""

    __slots__ = ()

    def __new__(
        cls,
        sample_time_s: float = 0.0,
        pose_in_world: Pose2D = Pose2D(),
        twist_in_body: Twist2D = Twist2D(),
        has_valid_velocity: bool = False,
    ) -> "VehicleState":
        twist = twist_in_body if has_valid_velocity else Twist2D()
        return super().__new__(cls, sample_time_s, pose_in_world, twist, has_valid_velocity)

    @property
    def twist_in_world(self) -> Twist2D:
        return self.twist_in_body.rotated(self.pose_in_world.yaw_rad)


class VehicleStateProvider(Protocol):
    """Where a controller gets the vehicle's state."""

    def try_get_state(self) -> VehicleState | None:
        """The present state, or None while it is not known."""


class EstimatorDiagnostics(NamedTuple):
    """The innovations and the source interval change only with a new Detour frame."""

    status: str = "initialising"
    unavailable_reason: str = ""
    candidate_reason: str = ""
    detour_tick_raw: int = 0
    l_step: int = 0
    data_age_s: float = 0.0
    source_interval_s: float = 0.0
    prediction_time_s: float = 0.0
    position_innovation_m: float = 0.0
    allowed_position_innovation_m: float = 0.0
    heading_innovation_rad: float = 0.0
    allowed_heading_innovation_rad: float = 0.0
    control_from_detour: Pose2D = Pose2D()
    wheel_scale: float = 1.0  # the learned true radius over the nominal one
    pose_in_detour: Pose2D = Pose2D()  # by Detour's last frames, with no jump absorbed
    slip_m: float = 0.0  # wheel travel that Detour did not see, until the pose is found again
    may_be_slipping: bool = False  # the newest frames look like slip, but could still be a jump
    detour_latency_s: float = 0.0  # the learned age of a pose in the cycle that first sees it


class MemberState(NamedTuple):
    """What an estimator says in one cycle, whether or not it knows where the robot is."""

    state: VehicleState
    pose_valid: bool  # position and heading
    heading_valid: bool
    wheel_twist_in_body: Twist2D | None  # filtered, and independent of Detour
    chassis: ChassisFeedback
    diagnostics: EstimatorDiagnostics
    has_scanner: bool = False
    scan: RangeScan | None = None  # passed on from its sensors
