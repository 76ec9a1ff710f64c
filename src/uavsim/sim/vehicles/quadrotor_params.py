"""A quadrotor's settings, and the figures that follow from them."""

import math
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from uavsim.errors import InputError
from uavsim.geometry.pose import Vector
from uavsim.params import bounded
from uavsim.sim.records import GRAVITY_MPS2
from uavsim.sim.vehicles.airframe import ROTOR_OFFSET_M
from uavsim.sim.vehicles.wind import WindParams

MOST_SUBSTEPS = 20
_GYRATION_M = (0.07, 0.07, 0.095)
_INERTIA_KEYS = tuple(f"airframe.inertia_{axes}_kgm2" for axes in ("xx", "yy", "zz"))
_DRAG_KEYS = ("rotor.edgewise_drag_kgps", "rotor.axial_drag_kgps")
_QUICKEST_DRAG_S = 0.04  # rotor drag that stopped a motion sooner would outrun the tick
_GYRATION_ARMS = (0.1, 2.0)  # beyond these an inertia is in the wrong unit, or of another frame
_FLATTEST = 1.1  # no body's moment exceeds the sum of its other two; measured ones do, slightly
_RESPONSE_A_SUBSTEP_PER_M = 20.0  # a little over that of the default frame


class Frame(NamedTuple):
    """The figures whose defaults are those of the default frame, scaled to the arm."""

    scale: float
    mass_kg: float
    most_thrust_n: float
    torque_ratio_m: float
    linear_drag_kgps: float
    square_drag_kgpm: float
    gyration_m: Vector  # about the forward, left and up axes

    @property
    def responses_per_m(self) -> Vector:
        """Angular acceleration for each m/s² by which one pair of rotors outpulls the other."""
        (x, y, z), offset_m = self.gyration_m, ROTOR_OFFSET_M * self.scale
        return offset_m / x**2, offset_m / y**2, self.torque_ratio_m / z**2

    @property
    def usual_substeps(self) -> int:
        """The more readily it turns, the finer."""
        return min(math.ceil(max(self.responses_per_m) / _RESPONSE_A_SUBSTEP_PER_M), MOST_SUBSTEPS)


class QuadrotorParams(WindParams):
    top_speed_mps: float = bounded(5.0, "drone.max_speed_mps", 0.01, 100, "Level.")
    top_climb_mps: float = bounded(2.5, "drone.max_climb_mps", 0.01, 100, "Up or down.")
    top_yaw_rate_degps: float = bounded(120.0, "drone.max_yaw_rate_degps", 1, 360, "At full steer.")
    top_tilt_deg: float = bounded(
        35.0, "drone.max_tilt_deg", 1, 60, "The most that the velocity loop asks for."
    )
    full_tilt_rate_degps: float = bounded(
        360.0, "body_rate.roll_pitch_degps", 1, 2000, "What a roll or pitch rate of 1 stands for."
    )
    full_yaw_rate_degps: float = bounded(
        180.0, "body_rate.yaw_degps", 1, 2000, "What a yaw rate of 1 stands for."
    )
    arm_m: float | None = bounded(
        None,
        "airframe.arm_m",
        0.02,
        1,
        "From the middle to a rotor's axis. By default 0.134. The body scales with it.",
    )
    mass_kg: float | None = bounded(
        None, "airframe.mass_kg", 0.002, 500, "By default 0.8, scaled with the arm cubed."
    )
    roll_inertia_kgm2: float | None = bounded(
        None, _INERTIA_KEYS[0], 1e-9, 1000, "For roll. By default mass × (0.52 × arm)²."
    )
    pitch_inertia_kgm2: float | None = bounded(
        None, _INERTIA_KEYS[1], 1e-9, 1000, "For pitch. By default as for roll."
    )
    yaw_inertia_kgm2: float | None = bounded(
        None, _INERTIA_KEYS[2], 1e-9, 1000, "For yaw. By default 0.92 × the sum of the other two."
    )
    linear_drag_kgps: float | None = bounded(
        None,
        "airframe.linear_drag_kgps",
        0,
        10,
        "Newtons for each m/s of airspeed. By default 0.1, scaled with the arm squared.",
    )
    square_drag_kgpm: float | None = bounded(
        None,
        "airframe.square_drag_kgpm",
        0,
        2,
        "Newtons for each (m/s)² of airspeed. By default 0.02, scaled with the arm squared.",
    )
    spin_damping_per_s: float = bounded(
        1.0, "airframe.spin_damping_per_s", 0, 100, "The rate at which the air slows a spin."
    )
    substeps: int | None = bounded(
        None,
        "airframe.substeps",
        1,
        MOST_SUBSTEPS,
        "In each 0.01 s tick. By default 1, and more for a frame that turns more readily.",
    )
    most_thrust_n: float | None = bounded(
        None,
        "rotor.max_thrust_n",
        0.005,
        5000,
        "Of each rotor. By default 5, scaled with the arm cubed.",
    )
    torque_ratio_m: float | None = bounded(
        None,
        "rotor.torque_ratio_m",
        0.0005,
        0.5,
        "A rotor's torque over its thrust. By default 0.016, scaled with the arm.",
    )
    rotor_lag_s: float = bounded(0.04, "rotor.lag_s", 0.001, 0.2, "A rotor's time constant.")
    speed_lags: bool = Field(
        False,
        alias="rotor.lag_on_speed",
        description="What lags is a rotor's speed, whose square is the thrust, not the thrust.",
    )
    edgewise_drag_kgps: float = bounded(
        0.0, _DRAG_KEYS[0], 0, 10, "Newtons for each m/s of air across a rotor at full speed."
    )
    axial_drag_kgps: float = bounded(
        0.0, _DRAG_KEYS[1], 0, 10, "The same along its axis. Both fall with the rotor's speed."
    )
    crash_mps: float = bounded(
        3.0, "crash.speed_mps", 0.01, 1000, "A faster hit, across the surface, is a crash."
    )
    crash_tilt_deg: float = bounded(
        60.0, "crash.tilt_deg", 1, 180, "Touching down at a greater tilt is a crash."
    )

    @property
    def scale(self) -> float:
        """Its size beside the default frame's."""
        return self.arm_m / math.hypot(ROTOR_OFFSET_M, ROTOR_OFFSET_M) if self.arm_m else 1.0

    @property
    def frame(self) -> Frame:
        scale = self.scale
        mass_kg = self.mass_kg or 0.8 * scale**3

        def gyration_m(inertia_kgm2: float | None, otherwise_m: float) -> float:
            return math.sqrt(inertia_kgm2 / mass_kg) if inertia_kgm2 else otherwise_m

        roll_m = gyration_m(
            self.roll_inertia_kgm2 or self.pitch_inertia_kgm2, _GYRATION_M[0] * scale
        )
        pitch_m = gyration_m(self.pitch_inertia_kgm2, roll_m)
        wider = math.hypot(roll_m, pitch_m) / math.hypot(*_GYRATION_M[:2])
        return Frame(
            scale,
            mass_kg,
            self.most_thrust_n or 5.0 * scale**3,
            self.torque_ratio_m or 0.016 * scale,
            0.1 * scale**2 if self.linear_drag_kgps is None else self.linear_drag_kgps,
            0.02 * scale**2 if self.square_drag_kgpm is None else self.square_drag_kgpm,
            (roll_m, pitch_m, gyration_m(self.yaw_inertia_kgm2, _GYRATION_M[2] * wider)),
        )

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        frame = self.frame
        # The default frame may be overloaded on purpose. In another, that is a forgotten figure.
        weight_n = frame.mass_kg * GRAVITY_MPS2
        if self.arm_m and 4 * frame.most_thrust_n <= weight_n:
            key = "rotor.max_thrust_n" if self.most_thrust_n else "airframe.mass_kg"
            raise InputError(
                f"four rotors of {frame.most_thrust_n:.3g} N cannot lift {frame.mass_kg:.3g} kg. "
                f"Raise rotor.max_thrust_n above {weight_n / 4:.3g}, or lower airframe.mass_kg",
                key,
            )
        arm_m = math.hypot(ROTOR_OFFSET_M, ROTOR_OFFSET_M) * frame.scale
        least, most = (frame.mass_kg * (share * arm_m) ** 2 for share in _GYRATION_ARMS)
        inertias = [frame.mass_kg * gyration_m**2 for gyration_m in frame.gyration_m]
        given = (self.roll_inertia_kgm2, self.pitch_inertia_kgm2, self.yaw_inertia_kgm2)
        for key, inertia in zip(_INERTIA_KEYS, given, strict=True):
            if inertia and not least <= inertia <= most:
                frame_text = f"{frame.mass_kg:.3g} kg on arms of {arm_m:.3g} m"
                problem = f"should be {least:.3g} to {most:.3g} for {frame_text}, not {inertia:g}"
                raise InputError(problem, key)
        for key, inertia in zip(_INERTIA_KEYS, inertias, strict=True):
            if inertia > _FLATTEST * (others := sum(inertias) - inertia):
                problem = (
                    f"no rigid body has {inertia:.3g} when its other two add up to {others:.3g}"
                )
                raise InputError(problem, key)
        most = min(frame.mass_kg, min(inertias) / arm_m**2) / 4 / _QUICKEST_DRAG_S
        for key, drag in zip(
            _DRAG_KEYS, (self.edgewise_drag_kgps, self.axial_drag_kgps), strict=True
        ):
            if drag > most:
                raise InputError(f"should be at most {most:.3g} for this frame, not {drag:g}", key)
        return self
