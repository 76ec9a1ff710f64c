"""A low robot on four steered wheels that drives under a car and clamps it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from uavsim.chassis.profile import WHEELS, ChassisProfile
from uavsim.chassis.profile_files import load_profile
from uavsim.control.chassis_control import ChassisControl
from uavsim.control.messages import ChassisCommand, MemberSensors, RobotShape
from uavsim.geometry.planar import Twist2D
from uavsim.sim.descriptors import (
    Agility,
    BodyShape,
    CameraMount,
    LidarMount,
    RangeMount,
    Setup,
    VehicleDescriptor,
    VehicleModel,
)
from uavsim.sim.records import (
    BRAKE,
    FORWARD_MPS,
    LEFT_MPS,
    STEER,
    THROTTLE,
    TICK_S,
    TICKS_PER_S,
    YAW_RATE_RADPS,
    Array,
    Record,
    record,
    widened,
)
from uavsim.sim.settings import ticks_of
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.common import MASS_SPREAD, SPEEDOMETER, motor_factors
from uavsim.sim.vehicles.detour import (
    DETOUR_FIGURES,
    DETOUR_STATE,
    detour_figures,
    read_detour,
    start_detour,
)
from uavsim.sim.vehicles.looks.parking import parking_robot_shape
from uavsim.sim.vehicles.parking_commands import CHANNELS, CLAMP, COLUMNS, MODE, NOT_GIVEN, from_row
from uavsim.sim.vehicles.parking_motion import (
    WHEEL_FIGURES,
    WHEEL_STATE,
    advance_parking_robots,
    listen,
)
from uavsim.sim.vehicles.parking_params import USUAL_PROFILE, ParkingRobotParams, params_of
from uavsim.sim.vehicles.wiring import Wiring
from uavsim.sim.world.layout import PATCH

_TOP_YAW_RATE_RADPS = 1.0
_LONGEST_UPTIME_S = 6 * 3600.0
_OWN_RADIUS_SHARE = 0.2
_LOST = "the link to the coordinator was lost"
_NEEDS_MODE = "the chassis driver takes no throttle or plain twist; give chassis.mode"


@dataclass(frozen=True, kw_only=True, eq=False)
class ParkingRobotDescriptor(VehicleDescriptor):
    profile: ChassisProfile


class ParkingRobot(VehicleModel):
    """The dynamics of a robot on four steered wheels.

    A `ChassisCommand` turns the wheels by their nominal radius, so their errors show.

    Any other command is held by feedback, as on every vehicle, which cancels radius and slip.
    A slippery patch takes its share under any command.
    """

    descriptor: ParkingRobotDescriptor
    state_type = np.dtype(
        [
            ("wheels", WHEEL_STATE),
            ("detour", DETOUR_STATE),
            ("heard", "<f8", (COLUMNS,)),
            *record("clamp_position", "tick pending cut_off").descr,
        ]
    )
    param_type = np.dtype(
        [
            ("wheels", WHEEL_FIGURES),
            ("detour", DETOUR_FIGURES),
            *record("clamp_stride uptime_s", "link_lost_tick link_back_tick patch_count").descr,
        ]
    )
    accessory_columns = range(CLAMP, CLAMP + 1)
    telemetry_keys = (
        "sensor.speedometer.mps",
        "chassis.beta_deg",
        "chassis.aligned",
        "chassis.refusal",
        "clamp.position_norm",
    )

    def __init__(self, descriptor: VehicleDescriptor, members: Array) -> None:
        super().__init__(descriptor, members)
        self.wirings: dict[int, Wiring] = {}  # by slot, in place of the direct chassis
        self._controls: dict[int, ChassisControl] = {}
        self._due = np.zeros(len(members), np.int64)
        self._patches: Array = np.zeros((len(members), 1), PATCH)
        # Views, since finding a field by name costs more than a tick's physics.
        wheels = self.state["wheels"]
        self._angles_rad, self._speeds_mps = wheels["angles_rad"], wheels["speeds_mps"]
        self._target_angles_rad = wheels["target_angles_rad"]
        self._target_speeds_mps = wheels["target_speeds_mps"]
        self._radius_factors = self.params["wheels"]["radius_factors"]
        self._heard, self._pending = self.state["heard"], self.state["pending"]
        self._cut_off, self._ticks = self.state["cut_off"], self.state["tick"]
        self._clamp_positions = self.state["clamp_position"]
        self._lost_ticks = self.params["link_lost_tick"]
        self._back_ticks = self.params["link_back_tick"]

    def reset(self, slot: int, setup: Setup, body: Record) -> None:
        figures = setup.params
        assert isinstance(figures, ParkingRobotParams)
        geometry = replace(
            self.descriptor.profile.geometry,
            steering_stop_rad=math.radians(figures.stop_deg),
            top_wheel_speed_mps=figures.top_speed_mps,
        )
        places = geometry.wheels_in_body
        self._controls[slot] = ChassisControl(geometry, (0.0,) * WHEELS)
        stream, error = setup.stream("wheels"), figures.radius_error
        common = 1 + math.copysign(error, stream.within(1))
        (mass,) = motor_factors(setup, MASS_SPREAD)
        wheels = (
            *zip(*places, strict=True),
            [common + stream.within(_OWN_RADIUS_SHARE * error) for _ in places],
            *geometry.centroid,
            geometry.spread_m2,
            _lag_share(figures.steer_lag_s),
            math.radians(figures.steer_rate_degps) * TICK_S,
            _lag_share(figures.speed_lag_s),
            figures.accel_mps2 / mass * TICK_S,
            figures.slip,
        )
        lost_tick = ticks_of(figures.link_lost_at_s)
        self.params[slot] = (
            wheels,
            detour_figures(figures, setup.stream("detour")),
            TICK_S / figures.clamp_s,
            setup.stream("clock").uniform(0.0, _LONGEST_UPTIME_S),
            lost_tick,
            lost_tick + ticks_of(figures.link_lost_for_s),
            len(setup.patches),
        )
        self._patches = widened(self._patches, len(setup.patches))
        self._patches[slot, : len(setup.patches)] = setup.patches
        self._heard[slot] = NOT_GIVEN
        start_detour(self.state["detour"][slot], self.params["detour"][slot], body)

    def advance(self, bodies: Array, commands: Array, moving: Array) -> None:
        if count := listen(self.members, self.state, self.params, commands, moving, self._due):
            for slot in self._due[:count].tolist():
                if slot not in self.wirings:
                    self._set_targets(slot)
        wired = [item for item in self.wirings.items() if moving[self.members[item[0]]]]
        for slot, wiring in wired:
            self._ask_wiring(slot, wiring, commands[self.members[slot]].tolist())
        advance_parking_robots(self.members, self.state, self.params, self._patches, bodies, moving)
        for slot, wiring in wired:
            now_s = int(self._ticks[slot]) / TICKS_PER_S
            wiring.sense(*self._encoders(slot), float(self._clamp_positions[slot]), now_s)

    def agility(self, slot: int) -> Agility:
        top_speed_mps = self._controls[slot].adapter.geometry.top_wheel_speed_mps
        return self.descriptor.agility._replace(top_speed_mps=top_speed_mps)

    def member_sensors(self, slot: int, body: Record) -> MemberSensors:
        state, figures = self.state[slot], self.params[slot]
        tick = int(state["tick"])
        time_s = float(figures["uptime_s"]) + tick / TICKS_PER_S
        clamp_position = float(state["clamp_position"])
        if slot in self.wirings and (chassis := self.wirings[slot].feedback(tick / TICKS_PER_S)):
            chassis = chassis._replace(time_s=chassis.time_s + float(figures["uptime_s"]))
        else:
            chassis = self._controls[slot].feedback(time_s, *self._encoders(slot), clamp_position)
        return MemberSensors(
            chassis,
            read_detour(state["detour"], figures["detour"], tick),
            not figures["link_lost_tick"] <= tick < figures["link_back_tick"],
        )

    def telemetry(self, slot: int, body: Record, command: Array) -> dict[str, float | str]:
        control = self._controls[slot]
        told = self.member_sensors(slot, body).chassis if slot in self.wirings else None
        refusal = (told or control).refusal
        if told and math.isnan(command[MODE]):
            row = np.nan_to_num(command, nan=NOT_GIVEN).tolist()
            refusal = _NEEDS_MODE if any(_plain_twist(row, 1.0)) else refusal
        values = (
            math.hypot(body["east_mps"], body["north_mps"]),
            math.degrees((told or control.adapter).beta_rad),
            float((told or control).aligned),
            refusal,
            float(self.state["clamp_position"][slot]),
        )
        return dict(zip(self.telemetry_keys, values, strict=True))

    def jump_detour(self, slot: int, east_m: float, north_m: float, turn_rad: float) -> None:
        """From its next frame on, Detour is off by so much more."""
        figures, tick = self.params["detour"][slot], int(self._ticks[slot])
        is_off = figures["jump_tick"] <= tick < figures["jump_end_tick"]
        for name, more in (("jump_x_m", east_m), ("jump_y_m", north_m), ("jump_rad", turn_rad)):
            figures[name] = more + (figures[name] if is_off else 0.0)
        figures["jump_tick"], figures["jump_end_tick"] = tick, ticks_of(None)

    def restore_detour(self, slot: int) -> None:
        """From its next frame on, Detour is rid of the jumps so far."""
        figures, tick = self.params["detour"][slot], int(self._ticks[slot])
        if figures["jump_tick"] <= tick:
            figures["jump_end_tick"] = min(figures["jump_end_tick"], tick)

    def carry_objects(self, old: Self, slots: Mapping[int, int]) -> None:
        self._controls.update({new: old._controls[slot] for slot, new in slots.items()})
        self.wirings = {slots[slot]: one for slot, one in old.wirings.items() if slot in slots}

    def save_objects(self) -> Any:
        return [self._controls[slot].save() for slot in range(len(self.members))]

    def load_objects(self, saved: Any) -> None:
        for slot, control in self._controls.items():
            control.load(saved[slot])

    def _encoders(self, slot: int) -> tuple[list[float], list[float]]:
        speeds_mps = self._speeds_mps[slot] / self._radius_factors[slot]
        return self._angles_rad[slot].tolist(), speeds_mps.tolist()

    def _ask_wiring(self, slot: int, wiring: Wiring, row: list[float]) -> None:
        """Only a `ChassisCommand` reaches a driver; any other is a stop."""
        tick, command = int(self._ticks[slot]), ChassisCommand()
        if not math.isnan(row[MODE]):
            clamp = None if math.isnan(row[CLAMP]) else row[CLAMP] >= 0.5
            given = [0.0 if math.isnan(value) else value for value in row]
            command = from_row(given)._replace(clamp=clamp)
        cut_off = self._lost_ticks[slot] <= tick < self._back_ticks[slot]
        angles_rad, speeds_mps, clamp_speed = wiring.demand(
            None if cut_off else command, tick / TICKS_PER_S
        )
        self._target_angles_rad[slot] = angles_rad or self._angles_rad[slot]
        self._target_speeds_mps[slot] = self._radius_factors[slot] * speeds_mps
        # The physics reads from here whether the wheels slip and where the arms go.
        self._heard[slot, MODE] = 0.0
        self._heard[slot, CLAMP] = clamp_speed > 0 if clamp_speed else NOT_GIVEN

    def _set_targets(self, slot: int) -> None:
        control, row = self._controls[slot], self._heard[slot].tolist()
        if self._cut_off[slot]:
            targets = control.stop(_LOST)
        elif row[MODE] != NOT_GIVEN:
            targets = control.apply(from_row(row), *self._encoders(slot))
        else:
            twist = _plain_twist(row, control.adapter.geometry.top_wheel_speed_mps)
            measured = self._angles_rad[slot].tolist(), self._speeds_mps[slot].tolist()
            targets = control.follow(twist, *measured)
        self._target_angles_rad[slot], self._target_speeds_mps[slot] = targets
        if row[MODE] != NOT_GIVEN:
            self._target_speeds_mps[slot] *= self._radius_factors[slot]
        self._pending[slot] = control.pending


def _lag_share(lag_s: float) -> float:
    return -math.expm1(-TICK_S / lag_s) if lag_s else 1.0


def _plain_twist(row: list[float], top_speed_mps: float) -> Twist2D:
    free = 1.0 - row[BRAKE]
    if row[FORWARD_MPS] == NOT_GIVEN:
        forward_mps, yaw_rate_radps = row[THROTTLE] * top_speed_mps, -row[STEER]
        return Twist2D(free * forward_mps, 0.0, free * yaw_rate_radps * _TOP_YAW_RATE_RADPS)
    yaw_rate_radps = min(max(row[YAW_RATE_RADPS], -_TOP_YAW_RATE_RADPS), _TOP_YAW_RATE_RADPS)
    return Twist2D(free * row[FORWARD_MPS], free * row[LEFT_MPS], free * yaw_rate_radps)


def robot_shape(agent: Agent) -> RobotShape | None:
    """What a coordinator has to know of a parking robot, or None for any other vehicle."""
    vehicle, params = agent.vehicle, agent.params
    if not (isinstance(vehicle, ParkingRobotDescriptor) and isinstance(params, ParkingRobotParams)):
        return None
    shape = vehicle.profile.shape
    limits = {
        "steering_stop_rad": math.radians(params.stop_deg),
        "steering_rate_radps": math.radians(params.steer_rate_degps),
        "top_speed_mps": params.top_speed_mps,
    }
    if params.chassis == "mcu":  # its driver keeps to the profile too
        limits = {name: min(value, getattr(shape, name)) for name, value in limits.items()}
    return shape._replace(**limits)


def described_robot(profile: ChassisProfile) -> ParkingRobotDescriptor:
    """The vehicle that a profile with a `body` describes, named as the usual parking robot."""
    assert profile.body
    body, scanner = BodyShape(**dict(profile.body)), profile.scanner
    nose_m, height_m = body.length_m / 2, body.height_m
    return ParkingRobotDescriptor(
        id="vehicle.parking_robot.v1",
        display_name="Parking robot",
        description="A low robot on four steered wheels, with clamp arms. Two of them carry a car.",
        usual_actions="twist",
        device_type="ground_robot_multi_steer",
        model=ParkingRobot,
        params=params_of(profile),
        profile=profile,
        body=body,
        agility=Agility(profile.motion.top_wheel_speed_mps, _TOP_YAW_RATE_RADPS),
        camera=CameraMount(nose_m, round(0.8 * height_m, 6), 0.0, 68.0),
        ultrasonic=RangeMount(nose_m, round(0.6 * height_m, 6), 18.0),
        lidar=LidarMount(**scanner.model_dump(exclude={"upside_down"})) if scanner else None,
        sensors=(SPEEDOMETER,),
        channels=CHANNELS,
        rgb=(0.96, 0.56, 0.08),
        shape=parking_robot_shape(body, profile.geometry.wheels_in_body),
    )


PARKING_ROBOT = described_robot(USUAL_PROFILE)
COMPACT_PARKING_ROBOT = replace(
    described_robot(load_profile("parking-robot-compact")),
    id="vehicle.parking_robot.compact.v1",
    display_name="Compact parking robot",
    description="A narrow parking robot. Four of them carry a car, one at each wheel.",
)
