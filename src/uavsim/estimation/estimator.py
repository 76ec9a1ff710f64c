"""One robot's state estimator: sensors in, a state and its validity out."""

from uavsim.control.messages import OUTAGE_S, MemberSensors, MemberState
from uavsim.estimation.detour_provider import DetourVehicleStateProvider
from uavsim.estimation.odometry import WheelOdometry
from uavsim.estimation.params import EstimationParams
from uavsim.estimation.wheel_provider import WheelFeedbackVehicleStateProvider
from uavsim.files.object_state import Json, load_state, save_state

_STORED_CLASSES = ("uavsim.estimation", "uavsim.control.messages", "uavsim.geometry")


class StateEstimator:
    """Fuses the poses of the Detour localiser with wheel feedback, for one robot."""

    def __init__(self, params: EstimationParams) -> None:
        self._params, self._was_heard = params, True
        self._odometry = WheelOdometry(params)
        self.detour = DetourVehicleStateProvider(params, self._odometry)
        self.provider = WheelFeedbackVehicleStateProvider(params, self._odometry, self.detour)
        self._in_absolute_spin = False

    def update(self, sensors: MemberSensors) -> MemberState:
        """One control cycle. Without `pose_valid`, the pose is the wheels' prediction."""
        if self._odometry.falls_silent(sensors.chassis):
            self.detour.doubt_wheels("the wheels did not report their braking")
        self.provider.update(sensors.chassis)
        if self.provider.usable:
            self._follow(sensors)
        diagnostics = self.detour.diagnostics()
        if not self.provider.usable:
            diagnostics = diagnostics._replace(
                status="unavailable", unavailable_reason="the wheel feedback is out of range"
            )
        state = self.provider.try_get_state()
        wheels = self.provider.try_get_wheel_twist()
        return MemberState(
            state or self.provider.state_at(self.detour.predicted_pose()),
            pose_valid=state is not None,
            heading_valid=state is not None or self.provider.try_get_heading_rad() is not None,
            wheel_twist_in_body=wheels[0] if wheels else None,
            chassis=sensors.chassis,
            diagnostics=diagnostics,
            has_scanner=sensors.has_scanner,
            scan=sensors.scan,
        )

    def forgive_outage(self, sensors: MemberSensors, *, silence_is_outage: bool) -> None:
        """In the simulator, before `update`. What no wheel reported is no jump of Detour."""
        is_back = silence_is_outage and sensors.link_up and not self._was_heard
        self._was_heard = sensors.link_up
        if is_back or abs(sensors.chassis.time_s - self._odometry.chassis_time_s) > OUTAGE_S:
            self.reinitialise()

    def reinitialise(self) -> None:
        """For an operator: accept where Detour now says the robot is. The pose may jump."""
        self.detour.reinitialise()

    def save(self) -> Json:
        """All that it has learned and remembers, for a snapshot."""
        return save_state(self, {"params": self._params}, _STORED_CLASSES)

    def load(self, saved: Json) -> None:
        """Take up what `save` returned, in a new estimator with the same parameters."""
        load_state(self, saved, {"params": self._params}, _STORED_CLASSES)

    def _follow(self, sensors: MemberSensors) -> None:
        if sensors.chassis.wheels_only:
            self._in_absolute_spin = False
            self.detour.coast()
            return
        if self._in_absolute_spin and not self._odometry.spinning:
            self.provider.begin_post_rotation_position_recovery()
        # A wheels-only spin may run out after its flag has dropped, and needs no recovery either.
        self._in_absolute_spin = self._odometry.spinning and not self.detour.may_have_slipped
        self.detour.update(sensors.detour)
