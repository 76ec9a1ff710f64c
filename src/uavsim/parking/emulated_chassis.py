"""`chassis: mcu`: an emulated MCU and drives between a serial line and a robot's physics."""

import functools
from collections.abc import Sequence
from typing import Protocol

from uavsim.chassis.bridged import BridgedDriver
from uavsim.chassis.emulated_drives import DRIVE_FAULTS, EmulatedDrives, battery_reply
from uavsim.chassis.mcu.emulator import McuEmulator
from uavsim.chassis.profile import ChassisProfile
from uavsim.control.messages import EMERGENCY_STOPPED, ChassisCommand, ChassisFeedback
from uavsim.errors import InputError
from uavsim.scenario.runtime.context import Transport
from uavsim.sim.simulation import Simulation
from uavsim.sim.specs import Agent
from uavsim.sim.vehicles.parking_params import ParkingRobotParams
from uavsim.sim.vehicles.parking_robot import ParkingRobot
from uavsim.sim.vehicles.wiring import MotorDemand

MOST_CHASSIS = 32


class SerialLine(Protocol):
    """The MCU's end of the line."""

    def read(self) -> bytes: ...

    def write(self, data: bytes) -> None: ...


class EmulatedChassis:
    """The host is a driver in this process, or whoever is on `line`."""

    def __init__(
        self, profile: ChassisProfile, params: ParkingRobotParams, host: BridgedDriver | None
    ) -> None:
        self.drives = EmulatedDrives(profile)
        self.mcu = McuEmulator(
            self.drives, {profile.battery.port: functools.partial(battery_reply, profile)}
        )
        self.host = host
        self.line: SerialLine | None = None
        self.emergency_stop = False
        self._params, self.planned_fault = params, params.fault or ""
        self._fault_due = params.fault is not None
        self._was_enabled = self._ran_until_stop = False
        if params.fault in DRIVE_FAULTS:
            try:
                EmulatedDrives(profile).inject(params.fault, params.fault_node, 0.0)
            except InputError as error:
                raise InputError(f"chassis.fault_node: {error}", "chassis.fault_node") from None

    def latch(self, emergency_stop: bool) -> None:
        if emergency_stop and self.host:
            self._ran_until_stop |= self.host.driver.status().enabled or not self._was_enabled
        self.emergency_stop = emergency_stop

    def undo_emergency_stop(self) -> None:
        """Enable the driver again, unless something else had stopped it before."""
        if self._ran_until_stop:
            self._was_enabled = self._ran_until_stop = False

    def demand(self, command: ChassisCommand | None, now_s: float) -> MotorDemand:
        self._inject(now_s)
        if host := self.host:
            if self.emergency_stop:
                self._was_enabled = True
                host.driver.stop(EMERGENCY_STOPPED, now_s)
            elif not self._was_enabled:
                # Starting the scenario is the one enable. After a fault, somebody has to ask again.
                self._was_enabled = not host.driver.enable(now_s)
            if command is not None:
                host.driver.command(command, now_s)
            bursts = host.update(now_s)
        else:
            bursts = [self.line.read()] if self.line else []
        self._send(b"".join(self.mcu.receive(burst, now_s) for burst in bursts), now_s)
        drives = self.drives
        if self.emergency_stop:  # it is wired to the motors, whatever the host does
            return MotorDemand(None, (0.0,) * len(drives.wheel_speeds_mps), 0)
        return MotorDemand(drives.wheel_angles_rad, drives.wheel_speeds_mps, drives.clamp_speed)

    def sense(
        self,
        angles_rad: Sequence[float],
        speeds_mps: Sequence[float],
        clamp_position: float,
        now_s: float,
    ) -> None:
        self.drives.sense(angles_rad, speeds_mps, clamp_position)
        self._send(self.mcu.update(now_s), now_s)

    def feedback(self, now_s: float) -> ChassisFeedback | None:
        return self.host.driver.feedback(now_s) if self.host else None

    def _send(self, data: bytes, now_s: float) -> None:
        if self.host:
            self.host.receive(data, now_s)
        elif self.line and data:
            self.line.write(data)

    def _inject(self, now_s: float) -> None:
        params = self._params
        if not (self._fault_due and params.fault and now_s >= params.fault_at_s):
            return
        self._fault_due = False
        if params.fault in DRIVE_FAULTS:
            self.drives.inject(params.fault, params.fault_node, now_s, params.fault_for_s)
        else:
            self.mcu.inject(params.fault, now_s, params.fault_for_s)


def has_mcu(agent: Agent) -> bool:
    return isinstance(agent.params, ParkingRobotParams) and agent.params.chassis == "mcu"


def wire_chassis(
    simulation: Simulation, bodies: Sequence[int], transport: Transport
) -> dict[int, EmulatedChassis]:
    """Give each of these robots an emulated chassis. Returns them by body."""
    wired: dict[int, EmulatedChassis] = {}
    agents = [simulation.agents[body] for body in bodies]
    if len(agents) > MOST_CHASSIS:
        raise InputError(f"chassis: at most {MOST_CHASSIS} robots can have an MCU", "chassis")
    for body, agent in zip(bodies, agents, strict=True):
        model = simulation.model_of(body)
        assert isinstance(model, ParkingRobot)
        assert isinstance(agent.params, ParkingRobotParams)
        profile = model.descriptor.profile
        host = transport.host(functools.partial(BridgedDriver, profile, emulated=True))
        wired[body] = EmulatedChassis(profile, agent.params, host)
        model.wirings[model.members.tolist().index(body)] = wired[body]
    return wired
