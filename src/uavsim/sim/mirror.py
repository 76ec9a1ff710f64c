"""How a real car stands and looks, for the vehicle that mirrors it."""

from typing import NamedTuple

from uavsim.geometry.pose import Pose, Vector

TWIN_ID = "vehicle.twin.v1"
REAR_AXLE_M = -1.34  # ahead of the body's middle

HEAD_OFF, LOW_BEAM, HIGH_BEAM = range(3)
TURN_LEFT, TURN_RIGHT = 1, 2  # bits: both are the hazard lights


def middle_of(rear_axle: Pose) -> Pose:
    """The pose of the body's middle, from the rear axle's, which the twin protocol gives."""
    return rear_axle.shifted(-REAR_AXLE_M, 0.0)


class Lamps(NamedTuple):
    """Which of a car's lights are on."""

    head: int = HEAD_OFF
    turn: int = 0
    brake: bool = False
    reverse: bool = False
    fog: bool = False


class Mirror(NamedTuple):
    """A real car's pose and looks. They hold until the next one: nothing is extrapolated."""

    pose: Pose = Pose()  # the ground below the rear axle's middle, with the body's tilt
    velocity_mps: Vector = (0.0, 0.0, 0.0)  # of that point, in the world frame
    yaw_rate_radps: float = 0.0
    # Rolled forward so far: front left, front right, rear left, rear right.
    wheel_angles_rad: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    steer_rad: float = 0.0  # of the front wheels, positive to the left
    lamps: Lamps = Lamps()
    wiper: int = 0  # off, slow or fast
    elapsed_s: float = 0.0  # the data's own time, which indicators and wipers keep

    def at_rest(self) -> "Mirror":
        """The same pose and looks, with no velocity."""
        return self._replace(velocity_mps=(0.0, 0.0, 0.0), yaw_rate_radps=0.0)
