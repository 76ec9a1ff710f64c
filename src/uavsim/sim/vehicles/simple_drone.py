"""A drone without gravity, tilt or sideways motion, which flies where its sticks point."""

import math

from pydantic import Field

from uavsim.params import Params, bounded
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.kernels.jit import device, kernel
from uavsim.sim.kernels.vectors import approach, clamp
from uavsim.sim.physics.drive import drive
from uavsim.sim.records import (
    BRAKE,
    FORWARD_MPS,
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
from uavsim.sim.vehicles.common import GAIN_SPREAD, MASS_SPREAD, motor_factors
from uavsim.sim.vehicles.looks.drones import draw_ducted_drone

LEAST_ALTITUDE_M = 0.35
_HOVER_LOAD, _STICK_LOAD = 0.25, 0.25  # shares of full power: to hang still, and for a full stick


class SimpleDroneParams(Params):
    top_speed_mps: float = bounded(4.0, "drone.max_speed_mps", 0.01, 100, "Ahead.")
    accel_mps2: float = bounded(4.2, "drone.accel_mps2", 0.01, 1e4, "Change of that speed.")
    top_climb_mps: float = bounded(2.5, "drone.max_climb_mps", 0.01, 100, "Up or down.")
    climb_accel_mps2: float = bounded(3.2, "drone.climb_accel_mps2", 0.01, 1e4, "Change of climb.")
    top_yaw_rate_degps: float = bounded(
        110.0, "drone.max_yaw_rate_degps", 1, 2000, "Reached at once."
    )
    brake_climbs: bool = Field(
        False,
        alias="drone.brake_climbs",
        description="For clients that send the climb as `brake`: 0 sinks, 0.5 hovers, 1 climbs.",
    )


@device
def _sticks(command: Array, params: Record) -> tuple[float, float, float]:
    """Pitch, yaw and thrust."""
    released = 1.0 - command[BRAKE]
    if math.isnan(command[FORWARD_MPS]):
        thrust = 0.0
        if params.brake_climbs:
            released, thrust = 1.0, 2.0 * command[BRAKE] - 1.0
        return (
            0.0 + released * stick(command, PITCH_STICK, command[THROTTLE]),
            0.0 + released * stick(command, YAW_STICK, command[STEER]),
            0.0 + released * stick(command, THRUST_STICK, thrust),
        )
    # A twist is held by feedback, so the motors' gains drop out.
    return (
        released * clamp(command[FORWARD_MPS] / params.top_speed_mps, -1.0, 1.0),
        0.0 - released * clamp(command[YAW_RATE_RADPS] / params.top_yaw_rate_radps, -1.0, 1.0),
        released * clamp(command[UP_MPS] / params.top_climb_mps, -1.0, 1.0),
    )


@kernel
def _advance_drones(
    members: Array, states: Array, figures: Array, bodies: Array, commands: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        index = members[slot]
        if not moving[index]:
            continue
        body, state, params = bodies[index], states[slot], figures[slot]
        state.pitch, state.yaw, state.thrust = _sticks(commands[index], params)
        forward_mps = approach(
            body.cos_yaw * body.east_mps + body.sin_yaw * body.north_mps,
            state.pitch * params.top_speed_mps,
            params.accel_mps2 * TICK_S,
        )
        up_mps = approach(
            body.up_mps, state.thrust * params.top_climb_mps, params.climb_accel_mps2 * TICK_S
        )
        up_mps = max(up_mps, (LEAST_ALTITUDE_M - body.z_m) / TICK_S)
        drive(body, forward_mps, 0.0, up_mps, 0.0 - state.yaw * params.top_yaw_rate_radps)


class SimpleDrone(VehicleModel):
    """Speed and climb ramp linearly to what the sticks ask."""

    settable_motions = ("forward", "up")
    state_type = record("pitch yaw thrust")
    param_type = record(
        "top_speed_mps top_climb_mps top_yaw_rate_radps accel_mps2 climb_accel_mps2", "brake_climbs"
    )
    telemetry_keys = (
        *FLIGHT_KEYS,
        *(f"drone.cmd.{name}_norm" for name in ("pitch", "yaw", "thrust")),
    )

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, SimpleDroneParams)
        ahead, climb, turn, mass = motor_factors(setup, *[GAIN_SPREAD] * 3, MASS_SPREAD)
        self.params[slot] = (
            figures.top_speed_mps * ahead,
            figures.top_climb_mps * climb,
            math.radians(figures.top_yaw_rate_degps) * turn,
            figures.accel_mps2 / mass,
            figures.climb_accel_mps2 / mass,
            figures.brake_climbs,
        )

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        advance = self._shortcuts[_advance_drones]
        advance(self.members, self.state, self.params, bodies, commands, moving)

    def agility(self, slot: int) -> Agility:
        return flight_agility(self.descriptor.agility, self.params[slot])

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        sticks = self.state[slot].item()
        load = _HOVER_LOAD + _STICK_LOAD * sum(map(abs, sticks))
        airspeed_mps = math.hypot(body["east_mps"], body["north_mps"], body["up_mps"])
        values = (*flight_readings(body, airspeed_mps, load), *sticks)
        return dict(zip(self.telemetry_keys, values, strict=True))


SIMPLE_DRONE = VehicleDescriptor(
    id="vehicle.drone.simple.v1",
    display_name="Simple Drone",
    description="A kinematic drone. Throttle flies ahead and steer turns; at zero it hovers.",
    device_type="drone_quadcopter",
    model=SimpleDrone,
    params=SimpleDroneParams,
    body=BodyShape(
        length_m=0.4, width_m=0.4, height_m=0.4, flies=True, least_altitude_m=LEAST_ALTITUDE_M
    ),
    agility=Agility(**SimpleDrone.rated_figures(SimpleDroneParams.model_construct())),
    camera=CameraMount(ahead_m=0.15, up_m=0.03, pitch_down_deg=10.0, vertical_fov_deg=78.0),
    sensors=FLIGHT_SENSORS,
    channels=STICK_CHANNELS,
    rgb=(0.10, 0.66, 0.70),
    shape=draw_ducted_drone,
)
