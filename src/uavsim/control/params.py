"""The settings of path tracking and of spins on the spot."""

from typing import Any, Self

from pydantic import Field, model_validator

from uavsim.params import Params, bounded


def _tracking(key: str, default: float, least: float, most: float, description: str) -> Any:
    return bounded(default, f"tracking.{key}", least, most, description)


def _spin(key: str, default: float, least: float, most: float, description: str) -> Any:
    return bounded(default, f"spin.{key}", least, most, description)


class ControlParams(Params):
    """The gains, limits and tolerances of path tracking and of spins."""

    max_speed_mps: float = _tracking("max_speed_mps", 0.8, 0.02, 3, "No command is faster.")
    acceleration_mps2: float = _tracking(
        "acceleration_mps2", 0.4, 0.02, 5, "Of the reference speed: starting, braking, cornering."
    )
    max_acceleration_mps2: float = _tracking(
        "max_acceleration_mps2", 0.8, 0.02, 10, "The steepest ramp of the commanded speed."
    )
    planned_steering_rate_degps: float = _tracking(
        "planned_steering_rate_degps", 30, 1, 360, "What a generated path may ask of a wheel."
    )
    latency_s: float = _tracking(
        "latency_s", 0.08, 0, 1, "From a command to its effect. Curvature is read that far ahead."
    )

    max_distance_m: float = _tracking(
        "max_distance_m", 0.3, 0.005, 5, "Tracking fails farther than this from the path."
    )
    max_heading_error_deg: float = _tracking(
        "max_heading_error_deg", 30, 1, 80, "Tracking fails with the nose farther off than this."
    )
    release_distance_m: float = _tracking(
        "release_distance_m", 0.05, 0.001, 1, "A start from rest takes the speed found this far on."
    )
    approach_time_s: float = _tracking(
        "approach_time_s", 0.18, 0.02, 2, "The time constant of the last centimetres of braking."
    )
    creep_speed_mps: float = _tracking(
        "creep_speed_mps", 0.015, 0.002, 0.2, "The least reference speed before the end."
    )
    stopped_speed_mps: float = _tracking(
        "stopped_speed_mps", 0.01, 0.0005, 0.2, "Slower than this counts as standing still."
    )
    goal_distance_m: float = _tracking(
        "goal_distance_m", 0.03, 0.001, 1, "A stop farther than this from the end is a failure."
    )
    goal_heading_deg: float = _tracking(
        "goal_heading_deg", 2, 0.05, 45, "A stop with a larger heading error is a failure."
    )

    lateral_controller: str = Field(
        "stanley", alias="tracking.lateral_controller", description="A registered steering law."
    )
    lateral_gain_per_s: float = _tracking(
        "stanley.lateral_gain_per_s", 3, 0, 20, "Sideways speed per metre of lateral error."
    )
    softening_mps: float = _tracking(
        "stanley.softening_mps", 0.2, 0.01, 5, "Added to the speed that divides the lateral error."
    )
    heading_gain_per_m: float = _tracking(
        "stanley.heading_gain_per_m", 2.5, 0, 20, "Curvature per radian of heading error."
    )
    max_common_angle_deg: float = _tracking(
        "stanley.max_common_angle_deg", 25, 1, 60, "The steepest approach to the path."
    )
    use_reference_speed: bool = Field(
        False,
        alias="tracking.stanley.use_reference_speed",
        description="Divide the lateral error by the reference speed, not the measured one.",
    )

    speed_kp: float = _tracking("pid.kp", 0.2, 0, 5, "Proportional gain on the speed error.")
    speed_ki_per_s: float = _tracking("pid.ki_per_s", 0.1, 0, 10, "Integral gain.")
    speed_kd_s: float = _tracking("pid.kd_s", 0, 0, 1, "Derivative gain.")
    speed_deadband_mps: float = _tracking(
        "pid.deadband_mps", 0.005, 0, 0.2, "This much of the speed error is ignored."
    )
    max_integral_mps: float = _tracking(
        "pid.max_integral_mps", 0.02, 0, 1, "The most that the integral adds or takes away."
    )
    max_correction_share: float = _tracking(
        "pid.max_correction_share", 0.25, 0, 0.9, "The largest feedback, over the reference speed."
    )

    gcp_radius_m: float = _tracking(
        "gcp.radius_m", 1, 0.1, 5, "From the centre to the front and to the rear control point."
    )
    max_gcp_angle_deg: float = _tracking(
        "gcp.max_angle_deg", 65, 5, 80, "The limit of each control point's angle."
    )
    max_gcp_rate_degps: float = _tracking(
        "gcp.max_rate_degps", 60, 1, 720, "How fast each control point's angle may change."
    )

    spin_max_rate_degps: float = _spin("max_rate_degps", 20, 1, 180, "The top yaw rate.")
    spin_min_rate_degps: float = _spin(
        "min_rate_degps", 0.5, 0.05, 10, "The least yaw rate before the target."
    )
    spin_acceleration_degps2: float = _spin(
        "acceleration_degps2", 20, 1, 360, "The steepest ramp. Braking plans on three quarters."
    )
    spin_approach_time_s: float = _spin(
        "approach_time_s", 0.25, 0.02, 2, "The time constant of the last degrees of braking."
    )
    spin_tolerance_deg: float = _spin(
        "tolerance_deg", 0.15, 0.02, 10, "A spin ends at rest within this of its target."
    )
    spin_wheels_tolerance_deg: float = _spin(
        "wheels_tolerance_deg", 5, 0.05, 45, "A spin by the wheels that ends farther off fails."
    )
    spin_stopped_rate_degps: float = _spin(
        "stopped_rate_degps", 0.3, 0.02, 10, "Slower than this counts as standing still."
    )

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        for lesser, greater in (
            ("acceleration_mps2", "max_acceleration_mps2"),
            ("creep_speed_mps", "max_speed_mps"),
            ("planned_steering_rate_degps", "max_gcp_rate_degps"),
            ("spin_min_rate_degps", "spin_max_rate_degps"),
        ):
            if getattr(self, lesser) > getattr(self, greater):
                fields = type(self).model_fields
                raise ValueError(
                    f"{fields[lesser].alias}: should not be above {fields[greater].alias}, "
                    f"which is {getattr(self, greater):g}"
                )
        return self
