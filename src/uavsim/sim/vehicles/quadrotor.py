"""A quadrotor that is flown by velocity, by body rates or rotor by rotor."""

import functools
import math

from uavsim.errors import InputError
from uavsim.geometry.pose import Vector
from uavsim.params import Params
from uavsim.sim.command import Command
from uavsim.sim.descriptors import (
    MOTIONS,
    Agility,
    BodyShape,
    CameraMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import clamp, scale
from uavsim.sim.listing import ActuatorDescriptor
from uavsim.sim.records import (
    BRAKE,
    FORWARD_MPS,
    GRAVITY_MPS2,
    LEFT_MPS,
    STEER,
    THROTTLE,
    TICK_S,
    UP_MPS,
    YAW_RATE_RADPS,
    Array,
    Record,
    record,
)
from uavsim.sim.vehicles.aircraft import (
    FLIGHT_KEYS,
    FLIGHT_SENSORS,
    PITCH_STICK,
    STICK_CHANNELS,
    THRUST_STICK,
    YAW_STICK,
    flight_agility,
    flight_readings,
    stick,
)
from uavsim.sim.vehicles.airframe import (
    AIRFRAME_INTEGERS,
    AIRFRAME_PARAMS,
    ROTOR_NAMES,
    ROTOR_OFFSET_M,
    Rotors,
    attitude_of,
    begin_tick,
    couplings,
    fly,
    is_supported,
)
from uavsim.sim.vehicles.common import DAMPING_SPREAD, GAIN_SPREAD, MASS_SPREAD, motor_factors
from uavsim.sim.vehicles.flight_control import (
    CONTROL_FLAGS,
    CONTROL_STATE,
    follow,
    hold_rates,
    let_go,
    spin_gain_per_s,
)
from uavsim.sim.vehicles.looks.drones import draw_quadrotor
from uavsim.sim.vehicles.quadrotor_params import QuadrotorParams
from uavsim.sim.vehicles.resizing import resized
from uavsim.sim.vehicles.wind import WIND_PARAMS, WIND_STATE, blow

_ROTOR_KEYS = tuple(f"rotor.{name}_norm" for name in ROTOR_NAMES)
_ROTOR_FIELDS = tuple(f"{name}_mps2" for name in ROTOR_NAMES)  # thrust, or in params the most
_RATE_KEYS = tuple(f"body_rate.{name}_norm" for name in ("thrust", "roll", "pitch", "yaw"))
_CHANNELS = (
    *STICK_CHANNELS,
    ActuatorDescriptor("drone.roll_norm", "drone.roll"),
    *(ActuatorDescriptor(key, "rotor.thrust", min=0.0) for key in _ROTOR_KEYS),
    ActuatorDescriptor(_RATE_KEYS[0], "body_rate.thrust", min=0.0),
    *(ActuatorDescriptor(key, key.removesuffix("_norm")) for key in _RATE_KEYS[1:]),
)
_ROLL_STICK, _FIRST_ROTOR = THRUST_STICK + 1, THRUST_STICK + 2
_THRUST = _FIRST_ROTOR + len(_ROTOR_KEYS)  # the three rates follow


@device
def _asked(command: Array, params: Record) -> tuple[Vector, float]:
    """The velocity ahead, left and up, and the yaw rate, within the limits."""
    top_mps, climb_mps = params.top_speed_mps, params.top_climb_mps
    turn_radps = params.top_yaw_rate_radps
    if math.isnan(command[FORWARD_MPS]):
        forward_mps = stick(command, PITCH_STICK, command[THROTTLE]) * top_mps
        left_mps = -stick(command, _ROLL_STICK, 0.0) * top_mps
        up_mps = stick(command, THRUST_STICK, 0.0) * climb_mps
        yaw_rate_radps = -stick(command, YAW_STICK, command[STEER]) * turn_radps
    else:
        forward_mps, left_mps = command[FORWARD_MPS], command[LEFT_MPS]
        up_mps = clamp(command[UP_MPS], -climb_mps, climb_mps)
        yaw_rate_radps = clamp(command[YAW_RATE_RADPS], -turn_radps, turn_radps)
    excess = max(math.hypot(forward_mps, left_mps) / top_mps, 1.0)
    released = 1.0 - command[BRAKE]
    level_mps = (forward_mps / excess, left_mps / excess, up_mps)
    return scale(level_mps, released), yaw_rate_radps * released


@device
def _by_rates(
    body: Record, command: Array, state: Record, params: Record, wind_mps: Vector
) -> Rotors:
    wanted_radps = (
        command[_THRUST + 1] * params.full_tilt_rate_radps,
        command[_THRUST + 2] * params.full_tilt_rate_radps,
        command[_THRUST + 3] * params.full_yaw_rate_radps,
    )
    lift_mps2 = command[_THRUST] * 4.0 * params.weakest_mps2
    return hold_rates(body, state, params, lift_mps2, wanted_radps, wind_mps)


@kernel
def _advance_quadrotors(
    members: Array,
    states: Array,
    figures: Array,
    bodies: Array,
    crashes: Array,
    commands: Array,
    moving: Array,
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if not moving[index]:
            continue
        body, command, state, params = bodies[index], commands[index], states[slot], figures[slot]
        wind_mps = blow(body.noise_key, state, params)
        state.supported = is_supported(body)
        is_direct = math.isnan(command[FORWARD_MPS]) and command[BRAKE] == 0.0
        wanted, by_rates = (0.0, 0.0, 0.0, 0.0), False
        if crashes[index].crashed:
            let_go(state)
        elif is_direct and not math.isnan(command[_FIRST_ROTOR]):
            let_go(state)
            wanted = (
                command[_FIRST_ROTOR] * params.front_left_mps2,
                command[_FIRST_ROTOR + 1] * params.front_right_mps2,
                command[_FIRST_ROTOR + 2] * params.rear_left_mps2,
                command[_FIRST_ROTOR + 3] * params.rear_right_mps2,
            )
        elif is_direct and not math.isnan(command[_THRUST]):
            let_go(state)
            by_rates = True
        else:
            level_mps, yaw_rate_radps = _asked(command, params)
            wanted = follow(body, state, params, level_mps, yaw_rate_radps, wind_mps)
        begin_tick(body)
        attitude = attitude_of(body)
        for _ in range(params.substeps):
            if by_rates:
                wanted = _by_rates(body, command, state, params, wind_mps)
            attitude = fly(body, state, params, wanted, wind_mps, attitude)


@functools.lru_cache(maxsize=256)
def _scaled(vehicle: VehicleDescriptor, factor: float) -> VehicleDescriptor:
    length_m, width_m, height_m = vehicle.body[:3]
    return resized(vehicle, (factor * length_m, factor * width_m, factor * height_m))


class Quadrotor(VehicleModel):
    """A quadrotor's dynamics. It starts in a hover, or on the ground with its rotors off."""

    settable_motions = MOTIONS
    state_type = record(
        f"{' '.join(_ROTOR_FIELDS)} {WIND_STATE} {CONTROL_STATE}",
        f"supported wind_tick {CONTROL_FLAGS}",
    )
    param_type = record(
        f"""
        {" ".join(_ROTOR_FIELDS)} weakest_mps2 {AIRFRAME_PARAMS} spin_gain_per_s
        top_speed_mps top_climb_mps top_yaw_rate_radps tilt_tangent
        full_tilt_rate_radps full_yaw_rate_radps scale {WIND_PARAMS}
        """,
        AIRFRAME_INTEGERS,
    )
    telemetry_keys = (*FLIGHT_KEYS, *_ROTOR_KEYS, "drone.landed", "drone.crashed")

    @classmethod
    def as_built(cls, vehicle: VehicleDescriptor, params: Params) -> VehicleDescriptor:
        assert isinstance(params, QuadrotorParams)
        return _scaled(vehicle, params.scale) if params.arm_m else vehicle

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, QuadrotorParams)
        *gains, mass, drag = motor_factors(setup, *[GAIN_SPREAD] * 4, MASS_SPREAD, DAMPING_SPREAD)
        frame = figures.frame
        mass_kg, substeps = frame.mass_kg * mass, figures.substeps or frame.usual_substeps
        most_mps2 = [frame.most_thrust_n * gain / mass_kg for gain in gains]
        self.params[slot] = (
            *most_mps2,
            min(most_mps2),
            TICK_S / substeps,
            figures.rotor_lag_s,
            math.exp(-TICK_S / substeps / figures.rotor_lag_s),
            *frame.responses_per_m,
            *frame.gyration_m,
            *couplings(frame.gyration_m),
            figures.spin_damping_per_s,
            frame.linear_drag_kgps * drag / mass_kg,
            frame.square_drag_kgpm * drag / mass_kg,
            ROTOR_OFFSET_M * frame.scale,
            figures.edgewise_drag_kgps * drag / mass_kg,
            figures.axial_drag_kgps * drag / mass_kg,
            spin_gain_per_s(figures.rotor_lag_s),
            figures.top_speed_mps,
            figures.top_climb_mps,
            math.radians(figures.top_yaw_rate_degps),
            math.tan(math.radians(figures.top_tilt_deg)),
            math.radians(figures.full_tilt_rate_degps),
            math.radians(figures.full_yaw_rate_degps),
            frame.scale,
            *figures.wind_row(),
            substeps,
            figures.speed_lags,
            figures.edgewise_drag_kgps + figures.axial_drag_kgps > 0,
        )
        limits = (figures.crash_mps, math.radians(figures.crash_tilt_deg))
        self.crashes[self.members[slot]] = (*limits, False)
        state = self.state[slot]
        state["supported"] = landed = body["z_m"] <= 0.0
        for name in _ROTOR_FIELDS:
            state[name] = 0.0 if landed else min(GRAVITY_MPS2 / 4, *most_mps2)

    def encode(self, command: Command) -> list[float]:
        for keys, others in ((_ROTOR_KEYS, "rotors"), (_RATE_KEYS, "body_rate channels")):
            missing = [key for key in keys if key not in command.extensions]
            if 0 < len(missing) < len(keys):
                problem = f"is required along with the other {others}"
                raise InputError(f"{missing[0]}: {problem}", missing[0])
        return super().encode(command)

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        own = (self.members, self.state, self.params)
        self._shortcuts[_advance_quadrotors](*own, bodies, self.crashes, commands, moving)

    def agility(self, slot: int) -> Agility:
        return flight_agility(self.descriptor.agility, self.params[slot])

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        state, params = self.state[slot], self.params[slot]
        shares = [float(state[name] / params[name]) for name in _ROTOR_FIELDS]
        airspeed_mps = math.hypot(
            *(body[f"{way}_mps"] - state[f"wind_{way}_mps"] for way in ("east", "north", "up"))
        )
        load = sum(share**1.5 for share in shares) / len(shares)  # by momentum theory
        flags = (state["supported"], self.crashes["crashed"][self.members[slot]])
        readings = flight_readings(body, airspeed_mps, load, float(params["scale"]))
        values = (*readings, *shares, *("true" if flag else "false" for flag in flags))
        return dict(zip(self.telemetry_keys, values, strict=True))


QUADROTOR = VehicleDescriptor(
    id="vehicle.quadrotor.v1",
    display_name="Quadrotor",
    description="A rigid body with gravity, rotor lag, drag and wind. An all-zero command hovers.",
    device_type="drone_quadcopter",
    model=Quadrotor,
    params=QuadrotorParams,
    body=BodyShape(length_m=0.36, width_m=0.36, height_m=0.12, flies=True),
    agility=Agility(**Quadrotor.rated_figures(QuadrotorParams.model_construct()), speed_lag_s=0.4),
    camera=CameraMount(ahead_m=0.09, up_m=0.05, pitch_down_deg=5.0, vertical_fov_deg=78.0),
    sensors=FLIGHT_SENSORS,
    channels=_CHANNELS,
    action_types={"body_rates": _RATE_KEYS, "rotors": _ROTOR_KEYS},
    action_scales={"body_rates": ("body_rate.roll_pitch_degps", "body_rate.yaw_degps")},
    rgb=(0.95, 0.42, 0.10),
    shape=draw_quadrotor,
)
