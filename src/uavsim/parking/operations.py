"""Looking at a parking fleet, giving it missions and jobs, and making its simulated robots fail."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from uavsim.control.fleet.mission import Job, MissionStep
from uavsim.control.fleet.picture import FleetPicture
from uavsim.control.planning.garage import Bay
from uavsim.errors import InputError, quoted
from uavsim.parking.jobs import JobStatus
from uavsim.parking.pictures import GaragePicture, garage_picture
from uavsim.scenario.runtime.declaration import operation
from uavsim.sim.records import TICKS_PER_S
from uavsim.sim.reports import Status

if TYPE_CHECKING:
    from uavsim.chassis.driver import ChassisDriver
    from uavsim.parking.cycle import LocalFleet
    from uavsim.parking.emulated_chassis import EmulatedChassis
    from uavsim.parking.mission_keeper import MissionKeeper
    from uavsim.parking.participant import FleetParticipant
    from uavsim.scenario.runtime.core import Runtime

KINDS = ("localisation_jump", "localisation_restored", "drive_fault")
LOCALISATION_JUMP, LOCALISATION_RESTORED, DRIVE_FAULT = KINDS
LONGEST_JUMP_M = 1000.0


class Fault(NamedTuple):
    """Something that goes wrong in a simulated parking robot."""

    agent_id: str
    kind: str
    east_m: float = 0.0  # how far Detour jumps, on top of earlier jumps
    north_m: float = 0.0
    turn_rad: float = 0.0
    drive_node: int = 1


def no_drives(agent_id: str) -> InputError:
    return InputError(f"The fleet has no member {quoted(agent_id)} with drives.")


def _participant(runtime: "Runtime") -> "FleetParticipant | None":
    from uavsim.parking.participant import FleetParticipant  # it loads the simulator

    return runtime.scene.participants.find(FleetParticipant) if runtime.scene else None


def _fleet(runtime: "Runtime") -> "LocalFleet":
    if not ((own := _participant(runtime)) and own.local):
        raise InputError("the scene has no fleet")
    return own.local


def _chassis(runtime: "Runtime", index: int) -> "EmulatedChassis | None":
    from uavsim.parking.participant import ChassisParticipant

    wired = runtime.require_scene().participants.find(ChassisParticipant)
    return wired.chassis.get(index) if wired else None


def _driver(runtime: "Runtime", agent_id: str) -> tuple["ChassisDriver", float]:
    scene = runtime.require_scene()
    chassis = _chassis(runtime, scene.index_of.get(agent_id, -1))
    if not (chassis and chassis.host):
        raise no_drives(agent_id)
    return chassis.host.driver, scene.tick / TICKS_PER_S


def _keeper(runtime: "Runtime") -> "MissionKeeper":
    keeper = _fleet(runtime).keeper
    keeper.note_stop(runtime.emergency_stop, runtime.automation_held)
    return keeper


@operation(
    "fleet/garage",
    "srv/GetGarage",
    changes="nothing",
    node="fleet_controller",
    route="GET /fleet/garage",
)
def look_at_garage(runtime: "Runtime") -> GaragePicture:
    """The bays as they are booked, every fleet and the jobs."""
    if not ((own := _participant(runtime)) and own.local):
        return GaragePicture(runtime.scene.episode if runtime.scene else 0)
    return garage_picture(own.local.keeper, own.scene.episode, own.has_drives)


@operation("fleet/look", "srv/GetFleet", changes="nothing", node="fleet_controller")
def look_at_fleet(runtime: "Runtime") -> FleetPicture:
    """The first fleet's status and plan, and each member's state."""
    return next(iter(look_at_garage(runtime).fleets), FleetPicture())


@operation("fleet/run_mission", "action/RunMission", node="fleet_controller")
def run_mission(runtime: "Runtime", steps: Sequence[MissionStep], fleet: str = "") -> None:
    """Run a mission from where the fleet stands. Name the fleet if there are several."""
    keeper, own = _keeper(runtime), _participant(runtime)
    (coordinator := keeper.find(fleet)).start(steps)
    if own and own.scores:
        own.scores[keeper.coordinators.index(coordinator)].is_over = True


@operation("fleet/cancel", node="fleet_controller", route="POST /fleet/cancel")
def cancel_mission(runtime: "Runtime") -> None:
    """End every fleet's mission, the scenario's too. Jobs that wait stay queued."""
    if not ((own := _participant(runtime)) and own.local):
        raise InputError("no mission is running")
    own.local.keeper.cancel()


@operation("fleet/submit_job", "srv/SubmitJob", node="fleet_controller", route="POST /fleet/jobs")
def submit_job(runtime: "Runtime", from_bay: str, to_bay: str) -> JobStatus:
    """Queue the move of a car for the next free fleet."""
    return _keeper(runtime).jobs.submit(Job(from_bay, to_bay))


@operation(
    "fleet/cancel_job", "srv/CancelJob", node="fleet_controller", route="POST /fleet/jobs/cancel"
)
def cancel_job(runtime: "Runtime", id: int) -> JobStatus:
    """End a job. A fleet that has begun it stops where it is, out of service."""
    return _keeper(runtime).jobs.cancel(id)


@operation("fleet/book_bay", "srv/BookBay", node="fleet_controller")
def book_bay(runtime: "Runtime", bay: str, occupied: bool) -> Bay:
    """Correct the books, as when a driver has taken a car from a bay or left one in it."""
    return _keeper(runtime).site.bays.correct(bay, occupied)


@operation("fleet/resume_jobs", node="fleet_controller", route="POST /fleet/jobs/resume")
def resume_jobs(runtime: "Runtime") -> None:
    """Put the fleets back in service after a fault or a stop."""
    _keeper(runtime).jobs.resume()


@operation("fleet/reinitialise", node="state_estimator")
def reinitialise(runtime: "Runtime") -> None:
    """Restart the estimators from the localiser's current pose, after a large jump."""
    _fleet(runtime).estimators.reinitialise()


@operation("<agent>/chassis/clear_fault", node="chassis_driver")
def clear_fault(runtime: "Runtime", agent_id: str) -> None:
    """Reset a drive's fault. The drives stay disabled."""
    driver, now_s = _driver(runtime, agent_id)
    driver.clear_fault(now_s)


@operation("<agent>/chassis/enable", node="chassis_driver")
def enable_drives(runtime: "Runtime", agent_id: str) -> None:
    """Enable the drives."""
    driver, now_s = _driver(runtime, agent_id)
    if runtime.emergency_stop:
        raise InputError("The emergency stop is latched. Clear it first.")
    if obstacle := driver.enable(now_s):
        raise InputError(obstacle)


@operation("inject_fault", "srv/InjectFault")
def inject_fault(runtime: "Runtime", fault: Fault) -> Status:
    """A parking robot's `localisation_jump`, the end of all its jumps (`localisation_restored`),
    or with `chassis: mcu` its `drive_fault`. The current driver keeps control.
    """
    from uavsim.sim.vehicles.parking_robot import ParkingRobot

    scene = runtime.require_scene()
    if fault.kind not in KINDS:
        raise InputError(f"kind: should be one of {', '.join(KINDS)}, not {quoted(fault.kind)}")
    index = scene.find(fault.agent_id)
    model = scene.simulation.model_of(index) if scene.agents else None
    if not isinstance(model, ParkingRobot):
        raise InputError(f"{quoted(fault.agent_id)} is not a parking robot.")
    if fault.kind == DRIVE_FAULT:
        if not (chassis := _chassis(runtime, index)):
            raise InputError(f"{quoted(fault.agent_id)} has no drives. Give it `chassis: mcu`.")
        now_s = scene.simulation.tick_of(index) / TICKS_PER_S
        chassis.drives.inject(DRIVE_FAULT, fault.drive_node, now_s)
    elif fault.kind == LOCALISATION_RESTORED:
        model.restore_detour(model.members.tolist().index(index))
    else:
        jump = (fault.east_m, fault.north_m, fault.turn_rad)
        if not (math.hypot(*jump[:2]) <= LONGEST_JUMP_M and abs(fault.turn_rad) <= math.pi):
            raise InputError(f"A jump should be at most {LONGEST_JUMP_M:g} m and 180°.")
        model.jump_detour(model.members.tolist().index(index), *jump)
    return runtime.status()
