"""A car that never drives. Parking robots carry it on clamps that give a little."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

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
from uavsim.sim.kernels.vectors import wrap
from uavsim.sim.records import ARMS_JUST_CLOSED, ARMS_OPEN, TICK_S, Array, Record, record
from uavsim.sim.state import State
from uavsim.sim.vehicles.common import SPEEDOMETER
from uavsim.sim.vehicles.looks.cars import draw_parked_sedan

_BODY = BodyShape(length_m=4.6, width_m=1.8, height_m=1.45, clearance_m=0.16, wheelbase_m=2.75)
_MOST_GRIPS = 8
_LEAST_CARRIERS = 2
_MOST_DRAG = 0.5  # of a clamp's stretch in a tick; more would ring
_WHEEL_REACH = 0.75  # a robot's wheels stand about this share of the way out to its corners


class PassiveCarParams(Params):
    wheelbase_m: float = bounded(
        _BODY.wheelbase_m, "chassis.wheelbase_m", 1.5, 3.8, "Between its axles. Its size stays."
    )
    mass_kg: float = bounded(1500.0, "chassis.mass_kg", 100, 5e4, "With its load.")
    yaw_inertia_kgm2: float = bounded(
        2600.0, "chassis.yaw_inertia_kgm2", 100, 5e5, "About the centre of mass."
    )
    stiffness_npm: float = bounded(2e5, "clamp.stiffness_npm", 1e3, 1e8, "Of each robot's clamp.")
    twist_nmprad: float = bounded(
        5e4, "clamp.twist_stiffness_nmprad", 1, 1e8, "Of each robot's clamp, about the vertical."
    )
    damping_s: float = bounded(0.1, "clamp.damping_s", 0, 10, "Damping ÷ stiffness.")
    slip_n: float = bounded(
        2e5, "clamp.slip_stiffness_n", 1e3, 1e12, "Force on a rolling robot ÷ its wheels' slip."
    )
    skid_n: float = bounded(8e3, "clamp.skid_force_n", 10, 1e9, "Beyond it a robot's wheels skid.")


@device
def _carrier(state: Record, grip: int, own: int, world: Record) -> int:
    """The body that holds a grip, or -1. A snapshot may say anything, hence the bounds."""
    index = own + state.carriers[grip]
    inside = world.first_body <= index < world.first_body + world.body_count
    return int(index) if inside and index != own else -1


@device
def _grip(state: Record, car: Record, robot: Record, offset: int) -> None:
    east_m, north_m = robot.x_m - car.x_m, robot.y_m - car.y_m
    ahead_m = car.cos_yaw * east_m + car.sin_yaw * north_m
    left_m = car.cos_yaw * north_m - car.sin_yaw * east_m
    if abs(ahead_m) > car.half_length_m or abs(left_m) > car.half_width_m:
        return
    for grip in range(_MOST_GRIPS):
        if state.carriers[grip] == 0:
            state.carriers[grip] = offset
            state.ahead_m[grip], state.left_m[grip] = ahead_m, left_m
            state.turn_rad[grip] = wrap(robot.yaw_rad - car.yaw_rad)
            return


@device
def _update_grips(state: Record, own: int, world: Record, bodies: Array) -> int:
    for index in range(world.first_body, world.first_body + world.body_count):
        if bodies[index].arms == ARMS_JUST_CLOSED:
            _grip(state, bodies[own], bodies[index], index - own)
    count = 0
    for grip in range(_MOST_GRIPS):
        index = _carrier(state, grip, own, world)
        if index < 0 or bodies[index].arms == ARMS_OPEN:
            state.carriers[grip], state.forces_n[grip] = 0, 0.0
        else:
            count += 1
    return count


@device
def _drag(robot: Record, figures: Record, east_m: float, north_m: float, turn_rad: float) -> None:
    """A stretched clamp pulls its robot back: by creep while it rolls, and by skidding."""
    reach_m = _WHEEL_REACH * robot.radius_m
    rolled_m = math.hypot(robot.move_x_m, robot.move_y_m) + abs(robot.move_yaw_rad) * reach_m
    twist_npm = figures.twist_nmprad / reach_m**2
    load_n = math.hypot(
        figures.stiffness_npm * math.hypot(east_m, north_m), twist_npm * reach_m * turn_rad
    )
    skid = 1.0 - figures.skid_n / max(load_n, figures.skid_n)
    share = min(_MOST_DRAG, figures.stiffness_npm * rolled_m / figures.slip_n + skid)
    turn_share = min(_MOST_DRAG, twist_npm * rolled_m / figures.slip_n + skid)
    robot.move_x_m -= share * east_m
    robot.move_y_m -= share * north_m
    robot.move_yaw_rad -= turn_share * turn_rad
    robot.east_mps -= share * east_m / TICK_S
    robot.north_mps -= share * north_m / TICK_S
    robot.spin_z_radps -= turn_share * turn_rad / TICK_S


@device
def _carry(state: Record, figures: Record, own: int, world: Record, bodies: Array) -> None:
    """One implicit step of the car on its springs and dampers, so any stiffness is stable."""
    car = bodies[own]
    state.grip_count = _update_grips(state, own, world, bodies)
    spring, twist_spring = figures.stiffness_npm * TICK_S, figures.twist_nmprad * TICK_S
    lead_s = TICK_S + figures.damping_s
    mass, inertia = figures.mass_kg, figures.yaw_inertia_kgm2
    push_x, push_y, push_yaw = mass * car.east_mps, mass * car.north_mps, inertia * car.spin_z_radps
    lever_x, lever_y = 0.0, 0.0
    for grip in range(_MOST_GRIPS):
        if state.carriers[grip] == 0:
            continue
        robot = bodies[own + state.carriers[grip]]
        arm_x_m = car.cos_yaw * state.ahead_m[grip] - car.sin_yaw * state.left_m[grip]
        arm_y_m = car.sin_yaw * state.ahead_m[grip] + car.cos_yaw * state.left_m[grip]
        east_m, north_m = robot.x_m - car.x_m - arm_x_m, robot.y_m - car.y_m - arm_y_m
        turn_rad = wrap(robot.yaw_rad - car.yaw_rad - state.turn_rad[grip])
        state.forces_n[grip] = figures.stiffness_npm * math.hypot(east_m, north_m)
        _drag(robot, figures, east_m, north_m, turn_rad)
        if robot.contact_tick != world.tick:  # one that is blocked will not make its move
            east_m += robot.move_x_m * lead_s / TICK_S
            north_m += robot.move_y_m * lead_s / TICK_S
            turn_rad += robot.move_yaw_rad * lead_s / TICK_S
        push_x += spring * east_m
        push_y += spring * north_m
        push_yaw += spring * (arm_x_m * north_m - arm_y_m * east_m) + twist_spring * turn_rad
        mass += spring * lead_s
        inertia += (spring * (arm_x_m**2 + arm_y_m**2) + twist_spring) * lead_s
        lever_x -= spring * lead_s * arm_y_m
        lever_y += spring * lead_s * arm_x_m
    car.east_mps, car.north_mps, car.spin_z_radps = 0.0, 0.0, 0.0
    if state.grip_count >= _LEAST_CARRIERS:
        car.spin_z_radps = (push_yaw - (lever_x * push_x + lever_y * push_y) / mass) / (
            inertia - (lever_x**2 + lever_y**2) / mass
        )
        car.east_mps = (push_x - lever_x * car.spin_z_radps) / mass
        car.north_mps = (push_y - lever_y * car.spin_z_radps) / mass
    car.move_x_m, car.move_y_m = car.east_mps * TICK_S, car.north_mps * TICK_S
    car.move_yaw_rad = car.spin_z_radps * TICK_S


@kernel
def _carry_cars(
    members: Array,
    states: Array,
    figures: Array,
    world_of: Array,
    worlds: Array,
    bodies: Array,
    moving: Array,
) -> None:
    for slot in range(len(members)):
        own = members[slot]
        if moving[own]:
            _carry(states[slot], figures[slot], own, worlds[world_of[own]], bodies)


@functools.lru_cache(maxsize=256)
def _with_wheelbase(car: VehicleDescriptor, wheelbase_m: float) -> VehicleDescriptor:
    shape = functools.partial(draw_parked_sedan, wheelbase_m=wheelbase_m)
    return replace(car, body=car.body._replace(wheelbase_m=wheelbase_m), shape=shape)


class PassiveCar(VehicleModel):
    """A car on clamps. A grip is a robot's pose in the car's frame when its arms closed."""

    state_type = np.dtype(
        [
            *((name, "<f8", (_MOST_GRIPS,)) for name in ("ahead_m", "left_m", "turn_rad")),
            ("forces_n", "<f8", (_MOST_GRIPS,)),
            ("carriers", "<i8", (_MOST_GRIPS,)),  # bodies, counted from the car's; 0 is nobody
            ("grip_count", "<i8"),
        ]
    )
    param_type = record(" ".join(PassiveCarParams.model_fields))
    is_coupled = True
    telemetry_keys = (
        "sensor.speedometer.mps",
        "car.carried",
        "clamp.count",
        "clamp.largest_force_n",
        "clamp.mean_force_n",
    )

    @classmethod
    def as_built(cls, vehicle: VehicleDescriptor, params: Params) -> VehicleDescriptor:
        assert isinstance(params, PassiveCarParams)
        return _with_wheelbase(vehicle, params.wheelbase_m)

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        self.params[slot] = tuple(setup.params.model_dump().values())

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        """It takes no command. Its move follows from its carriers', in `couple`."""

    def carry_on(self, old: Self, slots: Mapping[int, int], bodies: Mapping[int, int]) -> None:
        super().carry_on(old, slots, bodies)
        for slot, new in slots.items():
            was, now = int(old.members[slot]), int(self.members[new])
            carriers = self.state["carriers"][new]
            carriers[:] = [bodies.get(was + offset, now) - now for offset in carriers.tolist()]

    def couple(self, world: State, moving: Array) -> None:
        where = (world.world_of, world.worlds, world.bodies)
        _carry_cars(self.members, self.state, self.params, *where, moving)

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        count, forces_n = int(self.state["grip_count"][slot]), self.state["forces_n"][slot].tolist()
        values = (
            math.hypot(body["east_mps"], body["north_mps"]),
            float(count >= _LEAST_CARRIERS),
            float(count),
            max(forces_n),
            sum(forces_n) / max(count, 1),
        )
        return dict(zip(self.telemetry_keys, values, strict=True))


PASSIVE_CAR = VehicleDescriptor(
    id="vehicle.passive_car.v1",
    display_name="Passive car",
    description="A car that never drives. Parking robots pass beneath it, clamp it and carry it.",
    device_type="ground_vehicle_passive",
    model=PassiveCar,
    params=PassiveCarParams,
    body=_BODY,
    agility=Agility(0.0, 0.0),
    camera=CameraMount(ahead_m=0.5, up_m=1.3, pitch_down_deg=4.0, vertical_fov_deg=60.0),
    sensors=(SPEEDOMETER,),
    rgb=(0.13, 0.33, 0.66),
    shape=draw_parked_sedan,
)
