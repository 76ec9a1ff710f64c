"""The settings of a parking robot's state estimator."""

from typing import Any

from uavsim.params import Params, bounded

LONGEST_LATENCY_S = 1.0


def _key(name: str, default: float, least: float, most: float, description: str) -> Any:
    return bounded(default, f"estimation.{name}", least, most, description)


class EstimationParams(Params):
    """The noise levels, gates and time limits of the state estimator."""

    detour_latency_s: float = _key(
        "detour_latency_s",
        0.08,
        0,
        LONGEST_LATENCY_S,
        "Age of a pose in the cycle that first sees it, as a first guess.",
    )
    latency_error_s: float = _key(
        "latency_error_s", 0.05, 0, 0.1, "How far off that may be (1 sigma). The rest is learned."
    )
    detour_noise_m: float = _key(
        "detour_noise_m", 0.005, 0.0001, 0.5, "Noise of Detour's position (1 sigma, each axis)."
    )
    detour_noise_deg: float = _key(
        "detour_noise_deg", 0.1, 0.001, 10, "Noise of Detour's heading (1 sigma)."
    )
    detour_correlation_s: float = _key(
        "detour_correlation_s",
        5,
        0,
        600,
        "Correlation time of that noise. How much of it is white is learned; 0 says all.",
    )
    wheel_scale: float = _key(
        "wheel_scale", 1, 0.8, 1.2, "True over nominal wheel radius, as an earlier run learned it."
    )
    wheel_radius_error: float = _key(
        "wheel_radius_error", 0.01, 0, 0.1, "How far off that may be (1 sigma)."
    )
    wheel_drift_m: float = _key(
        "wheel_drift_m", 0.001, 0, 0.1, "Random position error of the wheels after 1 m or 1 rad."
    )
    wheel_drift_deg: float = _key(
        "wheel_drift_deg", 0.05, 0, 10, "Random heading error of the wheels after 1 m or 1 rad."
    )
    clamp_drag_m: float = _key(
        "clamp_drag_m", 0.0008, 0, 0.1, "How far a clamped car drags the robot in 1 s (1 sigma)."
    )
    detour_linear_filter_s: float = _key(
        "detour_linear_filter_s", 0.15, 0, 5, "Time constant of Detour's linear velocity."
    )
    detour_angular_filter_s: float = _key(
        "detour_angular_filter_s", 0.20, 0, 5, "Time constant of Detour's angular velocity."
    )
    wheel_filter_s: float = _key(
        "wheel_filter_s", 0.10, 0, 5, "Time constant of the wheels' twist."
    )
    startup_frames: int = _key(
        "startup_frames", 15, 1, 1000, "Frames to average before the first valid pose."
    )
    resume_frames: int = _key(
        "resume_frames", 3, 1, 100, "Agreeing frames in a row that end a loss or a recovery."
    )
    stale_after_s: float = _key(
        "stale_after_s", 0.45, 0.05, 5, "Without a new frame for this long, the state is lost."
    )
    max_speed_mps: float = _key(
        "max_speed_mps", 1.5, 0.01, 20, "Faster motion between frames is implausible."
    )
    max_yaw_rate_radps: float = _key(
        "max_yaw_rate_radps", 1.5, 0.01, 20, "Faster turning between frames is implausible."
    )
    position_innovation_m: float = _key(
        "position_innovation_m", 0.025, 0.001, 1, "Allowed distance of a frame from the prediction."
    )
    heading_innovation_deg: float = _key(
        "heading_innovation_deg", 0.6, 0.01, 45, "Allowed angle of a frame from the prediction."
    )
    heading_allowance: float = _key(
        "heading_allowance", 0.5, 0, 10, "Share of |yaw rate| × frame interval allowed on top."
    )
    candidate_window_s: float = _key(
        "candidate_window_s", 0.60, 0.05, 5, "How long the wheels stand in for a doubted Detour."
    )
    jump_frames: int = _key("jump_frames", 4, 2, 100, "Consistent frames that confirm a jump.")
    max_jump_m: float = _key("max_jump_m", 0.15, 0, 2, "The longest jump that is absorbed.")
    max_jump_deg: float = _key("max_jump_deg", 5, 0, 45, "The widest jump that is absorbed.")
    max_offset_m: float = _key(
        "max_offset_m", 0.5, 0, 100, "How far absorbed jumps may part the pose from Detour's."
    )
    max_slip_deg: float = _key(
        "max_slip_deg",
        10,
        0,
        90,
        "Heading error that is put down to slip after a wheels-only spin.",
    )
    max_slip_m: float = _key(
        "max_slip_m",
        0.025,
        0.001,
        1,
        "Wheel travel that Detour may miss before a robot is blocked.",
    )
    max_slip_share: float = _key(
        "max_slip_share", 0.08, 0, 0.9, "Share of the wheels' travel that it may miss on top."
    )
    standstill_mps: float = _key(
        "standstill_mps", 0.005, 0.0001, 0.1, "Below this speed the wheels stand still."
    )
    standstill_radps: float = _key(
        "standstill_radps", 0.005, 0.0001, 0.1, "Below this yaw rate the wheels stand still."
    )
    standstill_s: float = _key(
        "standstill_s", 0.15, 0, 5, "Still wheels for this long confirm a standstill."
    )
    spin_radps: float = _key("spin_radps", 0.03, 0.001, 1, "The yaw rate at which a spin begins.")
    spin_radius_m: float = _key(
        "spin_radius_m", 0.1, 0.001, 1, "A turn about a centre this near is a spin on the spot."
    )

    def as_words(self) -> str:
        """Those that were given, as KEY=VALUE with spaces between."""
        given = self.model_dump(by_alias=True, exclude_unset=True)
        return " ".join(f"{key}={value}" for key, value in given.items())
