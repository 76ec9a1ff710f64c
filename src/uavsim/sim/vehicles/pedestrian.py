"""A person on foot, who waits rather than walks into a vehicle."""

import math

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
from uavsim.sim.kernels.vectors import clamp
from uavsim.sim.physics.broad_phase import gather_peers
from uavsim.sim.physics.drive import drive
from uavsim.sim.physics.motion import turn_strides
from uavsim.sim.physics.prisms import Prism, overlap, sweep
from uavsim.sim.records import (
    BRAKE,
    FORWARD_MPS,
    LEFT_MPS,
    STEER,
    THROTTLE,
    TICK_S,
    YAW_RATE_RADPS,
    Array,
    Record,
    record,
)
from uavsim.sim.state import State
from uavsim.sim.vehicles.common import MASS_SPREAD, SPEEDOMETER, motor_factors
from uavsim.sim.vehicles.looks.person import draw_person

_AGILITY = Agility(top_speed_mps=2.0, top_yaw_rate_radps=3.0, accel_mps2=3.0, brake_mps2=3.0)
_TOP_YAW_RATE_RADPS = _AGILITY.top_yaw_rate_radps
_KEEP_CLEAR_M = 0.1  # in the direction of travel: enough to turn round on the spot
_BRUSH_M = 0.001  # a turn that comes this near counts as touching


class PedestrianParams(Params):
    top_speed_mps: float = bounded(
        _AGILITY.top_speed_mps, "drive.max_speed_mps", 0.01, 12, "In any direction."
    )
    accel_mps2: float = bounded(_AGILITY.accel_mps2, "drive.accel_mps2", 0.01, 1e4, "Slowing too.")


@device
def _step(body: Record, figures: Record, command: Array) -> None:
    forward_mps, left_mps = command[THROTTLE] * figures.top_speed_mps, 0.0
    yaw_rate_radps = -command[STEER] * _TOP_YAW_RATE_RADPS
    if not math.isnan(command[FORWARD_MPS]):
        forward_mps, left_mps = command[FORWARD_MPS], command[LEFT_MPS]
        yaw_rate_radps = clamp(command[YAW_RATE_RADPS], -_TOP_YAW_RATE_RADPS, _TOP_YAW_RATE_RADPS)
    free = 1.0 - command[BRAKE]
    share = free / max(math.hypot(forward_mps, left_mps) / figures.top_speed_mps, 1.0)
    forward_mps, left_mps = share * forward_mps, share * left_mps
    excess_forward_mps = body.cos_yaw * body.east_mps + body.sin_yaw * body.north_mps - forward_mps
    excess_left_mps = body.cos_yaw * body.north_mps - body.sin_yaw * body.east_mps - left_mps
    excess_mps = math.hypot(excess_forward_mps, excess_left_mps)
    kept = 1.0 - figures.stride_mps / max(excess_mps, figures.stride_mps)
    forward_mps += kept * excess_forward_mps
    left_mps += kept * excess_left_mps
    drive(body, forward_mps, left_mps, 0.0, free * yaw_rate_radps)


@kernel
def _walk(members: Array, figures: Array, bodies: Array, commands: Array, moving: Array) -> None:
    for slot in range(len(members)):
        own = members[slot]
        if moving[own]:
            _step(bodies[own], figures[slot], commands[own])


@device
def _give_way(body: Record, near: Array, count: int) -> None:
    """Give up the step, or the turn, that would end against one of the vehicles in `near`."""
    step_m = math.hypot(body.move_x_m, body.move_y_m)
    stretch = 1.0 + _KEEP_CLEAR_M / max(step_m, 1e-9)
    way_m = (stretch * body.move_x_m, stretch * body.move_y_m, 0.0)
    here = Prism(
        body.x_m, body.y_m, body.cos_yaw, body.sin_yaw,
        body.half_length_m, body.half_width_m, 0.0, body.height_m,
    )  # fmt: skip
    for number in range(count):
        if sweep(here, way_m, near[number])[0] <= 1.0:
            body.move_x_m, body.move_y_m, body.east_mps, body.north_mps = 0.0, 0.0, 0.0, 0.0
    strides = turn_strides(body)
    for stride in range(1, strides + 1):  # a corner may meet another on its way, and end clear
        yaw_rad = body.yaw_rad + body.move_yaw_rad * (stride / strides)
        margin_m = _BRUSH_M if stride == strides else 0.0
        turned = Prism(
            body.x_m + body.move_x_m, body.y_m + body.move_y_m,
            math.cos(yaw_rad), math.sin(yaw_rad),
            body.half_length_m + margin_m, body.half_width_m + margin_m, 0.0, body.height_m,
        )  # fmt: skip
        for number in range(count):
            if overlap(turned, near[number])[0] > 0.0:
                body.move_yaw_rad, body.spin_z_radps = 0.0, 0.0


@kernel
def _wait_for_vehicles(
    members: Array, world_of: Array, worlds: Array, bodies: Array, near: Array, moving: Array
) -> None:
    for slot in range(len(members)):
        own = members[slot]
        body, world = bodies[own], worlds[world_of[own]]
        if moving[own] and world.peers_collide:
            span_m = body.radius_m + _KEEP_CLEAR_M + math.hypot(body.move_x_m, body.move_y_m)
            area = (body.x_m - span_m, body.y_m - span_m, body.x_m + span_m, body.y_m + span_m)
            _give_way(body, near, gather_peers(world, bodies, own, area, 0.0, near, 0))


class Pedestrian(VehicleModel):
    """It keeps no state of its own: it speeds up from its body's velocity."""

    param_type = record("top_speed_mps stride_mps")
    is_coupled = True
    settable_motions = ("forward", "left")
    telemetry_keys = ("sensor.speedometer.mps",)

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, PedestrianParams)
        (mass,) = motor_factors(setup, MASS_SPREAD)
        self.params[slot] = (figures.top_speed_mps, figures.accel_mps2 / mass * TICK_S)

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        _walk(self.members, self.params, bodies, commands, moving)

    def couple(self, world: State, moving: Array) -> None:
        where = (world.world_of, world.worlds, world.bodies)
        _wait_for_vehicles(self.members, *where, world.near(0), moving)

    def agility(self, slot: int) -> Agility:
        top_speed_mps, stride_mps = self.params[slot].item()
        accel_mps2 = stride_mps / TICK_S
        return Agility(top_speed_mps, _TOP_YAW_RATE_RADPS, 0.0, accel_mps2, accel_mps2)

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        return {"sensor.speedometer.mps": math.hypot(body["east_mps"], body["north_mps"])}


PEDESTRIAN = VehicleDescriptor(
    id="vehicle.pedestrian.v1",
    display_name="Pedestrian",
    description="A person on foot, who waits rather than walks into a vehicle.",
    device_type="pedestrian",
    model=Pedestrian,
    params=PedestrianParams,
    body=BodyShape(0.4, 0.4, 1.7),
    agility=_AGILITY,
    camera=CameraMount(ahead_m=0.15, up_m=1.58, pitch_down_deg=8.0, vertical_fov_deg=60.0),
    sensors=(SPEEDOMETER,),
    rgb=(0.85, 0.92, 0.15),
    shape=draw_person,
)
