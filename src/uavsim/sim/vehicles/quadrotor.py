"""A quadrotor that is flown by velocity or rotor by rotor: its figures, commands and telemetry."""

import math

from uavsim.errors import InputError
from uavsim.geometry.pose import Vector
from uavsim.params import bounded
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
from uavsim.sim.vehicles.airframe import ROTOR_NAMES, fly, is_supported
from uavsim.sim.vehicles.common import DAMPING_SPREAD, GAIN_SPREAD, MASS_SPREAD, motor_factors
from uavsim.sim.vehicles.flight_control import (
    CONTROL_FLAGS,
    CONTROL_STATE,
    follow,
    let_go,
    spin_gain_per_s,
)
from uavsim.sim.vehicles.looks.drones import draw_quadrotor
from uavsim.sim.vehicles.wind import WIND_PARAMS, WIND_STATE, WindParams, blow

_ROTOR_KEYS = tuple(f"rotor.{name}_norm" for name in ROTOR_NAMES)
_ROTOR_FIELDS = tuple(f"{name}_mps2" for name in ROTOR_NAMES)  # thrust, or in params the most
_CHANNELS = (
    *STICK_CHANNELS,
    ActuatorDescriptor("drone.roll_norm", "drone.roll"),
    *(ActuatorDescriptor(key, "rotor.thrust", min=0.0) for key in _ROTOR_KEYS),
)
_ROLL_STICK, _FIRST_ROTOR = THRUST_STICK + 1, THRUST_STICK + 2


class QuadrotorParams(WindParams):
    top_speed_mps: float = bounded(5.0, "drone.max_speed_mps", 0.01, 100, "Level.")
    top_climb_mps: float = bounded(2.5, "drone.max_climb_mps", 0.01, 100, "Up or down.")
    top_yaw_rate_degps: float = bounded(120.0, "drone.max_yaw_rate_degps", 1, 360, "At full steer.")
    top_tilt_deg: float = bounded(
        35.0, "drone.max_tilt_deg", 1, 60, "The most that the velocity loop asks for."
    )
    mass_kg: float = bounded(0.8, "airframe.mass_kg", 0.1, 50, "Inertia grows with it.")
    linear_drag_kgps: float = bounded(
        0.1, "airframe.linear_drag_kgps", 0, 5, "Newtons for each m/s of airspeed."
    )
    square_drag_kgpm: float = bounded(
        0.02, "airframe.square_drag_kgpm", 0, 1, "Newtons for each (m/s)² of airspeed."
    )
    most_thrust_n: float = bounded(5.0, "rotor.max_thrust_n", 0.1, 500, "Of each rotor.")
    rotor_lag_s: float = bounded(0.04, "rotor.lag_s", 0.001, 0.2, "The thrust's time constant.")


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


@kernel
def _advance_quadrotors(
    members: Array, states: Array, figures: Array, bodies: Array, commands: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if not moving[index]:
            continue
        body, command, state, params = bodies[index], commands[index], states[slot], figures[slot]
        wind_mps = blow(body.noise_key, state, params)
        state.supported = is_supported(body)
        by_rotor = math.isnan(command[FORWARD_MPS]) and not math.isnan(command[_FIRST_ROTOR])
        if by_rotor and command[BRAKE] == 0.0:
            let_go(state)
            wanted = (
                command[_FIRST_ROTOR] * params.front_left_mps2,
                command[_FIRST_ROTOR + 1] * params.front_right_mps2,
                command[_FIRST_ROTOR + 2] * params.rear_left_mps2,
                command[_FIRST_ROTOR + 3] * params.rear_right_mps2,
            )
        else:
            level_mps, yaw_rate_radps = _asked(command, params)
            wanted = follow(body, state, params, level_mps, yaw_rate_radps, wind_mps)
        fly(body, state, params, wanted, wind_mps)


class Quadrotor(VehicleModel):
    """A quadrotor's dynamics. It starts in a hover, or on the ground with its rotors off."""

    settable_motions = MOTIONS
    state_type = record(
        f"{' '.join(_ROTOR_FIELDS)} {WIND_STATE} {CONTROL_STATE}",
        f"supported wind_tick {CONTROL_FLAGS}",
    )
    param_type = record(f"""
        {" ".join(_ROTOR_FIELDS)} weakest_mps2 rotor_lag_s rotor_memory spin_gain_per_s
        top_speed_mps top_climb_mps top_yaw_rate_radps tilt_tangent
        linear_drag_per_s square_drag_per_m {WIND_PARAMS}
    """)
    telemetry_keys = (*FLIGHT_KEYS, *_ROTOR_KEYS, "drone.landed")

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, QuadrotorParams)
        *gains, mass, drag = motor_factors(setup, *[GAIN_SPREAD] * 4, MASS_SPREAD, DAMPING_SPREAD)
        mass_kg = figures.mass_kg * mass
        most_mps2 = [figures.most_thrust_n * gain / mass_kg for gain in gains]
        self.params[slot] = (
            *most_mps2,
            min(most_mps2),
            figures.rotor_lag_s,
            math.exp(-TICK_S / figures.rotor_lag_s),
            spin_gain_per_s(figures.rotor_lag_s),
            figures.top_speed_mps,
            figures.top_climb_mps,
            math.radians(figures.top_yaw_rate_degps),
            math.tan(math.radians(figures.top_tilt_deg)),
            figures.linear_drag_kgps * drag / mass_kg,
            figures.square_drag_kgpm * drag / mass_kg,
            *figures.wind_row(),
        )
        state = self.state[slot]
        state["supported"] = landed = body["z_m"] <= 0.0
        for name in _ROTOR_FIELDS:
            state[name] = 0.0 if landed else min(GRAVITY_MPS2 / 4, *most_mps2)

    def encode(self, command: Command) -> list[float]:
        missing = [key for key in _ROTOR_KEYS if key not in command.extensions]
        if 0 < len(missing) < len(_ROTOR_KEYS):
            raise InputError(f"{missing[0]}: is required along with the other rotors", missing[0])
        return super().encode(command)

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        _advance_quadrotors(self.members, self.state, self.params, bodies, commands, moving)

    def agility(self, slot: int) -> Agility:
        return flight_agility(self.descriptor.agility, self.params[slot])

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        state, params = self.state[slot], self.params[slot]
        shares = [float(state[name] / params[name]) for name in _ROTOR_FIELDS]
        airspeed_mps = math.hypot(
            *(body[f"{way}_mps"] - state[f"wind_{way}_mps"] for way in ("east", "north", "up"))
        )
        load = sum(share**1.5 for share in shares) / len(shares)  # by momentum theory
        landed = "true" if state["supported"] else "false"
        readings = flight_readings(body, airspeed_mps, load)
        values: tuple[float | str, ...] = (*readings, *shares, landed)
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
    rgb=(0.95, 0.42, 0.10),
    shape=draw_quadrotor,
)
