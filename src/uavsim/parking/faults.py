"""Making something go wrong in a simulated parking robot. Whoever drives it goes on driving."""

import math

from uavsim.errors import InputError, quoted
from uavsim.parking.link import DRIVE_FAULT, KINDS, LONGEST_JUMP_M, Fault
from uavsim.parking.participant import ChassisParticipant
from uavsim.scenario.runtime.scene import Scene
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.vehicles.parking_robot import ParkingRobot


def inject(scene: Scene, fault: Fault) -> None:
    if fault.kind not in KINDS:
        raise InputError(f"kind: should be one of {', '.join(KINDS)}, not {quoted(fault.kind)}")
    index = scene.find(fault.agent_id)
    model = scene.simulation.model_of(index) if scene.agents else None
    if not isinstance(model, ParkingRobot):
        raise InputError(f"{quoted(fault.agent_id)} is not a parking robot.")
    if fault.kind == DRIVE_FAULT:
        wired = scene.participants.find(ChassisParticipant)
        if not (wired and index in wired.chassis):
            raise InputError(f"{quoted(fault.agent_id)} has no drives. Give it `chassis: mcu`.")
        now_s = scene.simulation.tick_of(index) / TICKS_PER_S
        wired.chassis[index].drives.inject(DRIVE_FAULT, fault.drive_node, now_s)
        return
    jump = (fault.east_m, fault.north_m, fault.turn_rad)
    if not (math.hypot(*jump[:2]) <= LONGEST_JUMP_M and abs(fault.turn_rad) <= math.pi):
        raise InputError(f"A jump should be at most {LONGEST_JUMP_M:g} m and 180°.")
    model.jump_detour(model.members.tolist().index(index), *jump)
