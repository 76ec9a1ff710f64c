"""The fleet of a runtime in this process."""

from collections.abc import Sequence

from uavsim.api.runtime_thread import RuntimeThread, on_runtime_thread
from uavsim.chassis.driver import ChassisDriver
from uavsim.control.fleet.mission import MissionStep
from uavsim.control.fleet.picture import FleetPicture, fleet_picture
from uavsim.errors import InputError
from uavsim.parking.cycle import LocalFleet
from uavsim.parking.faults import inject
from uavsim.parking.link import Fault, no_drives
from uavsim.parking.participant import ChassisParticipant, FleetParticipant
from uavsim.scenario.runtime.core import Runtime
from uavsim.sim.records import TICKS_PER_S


class LocalFleetLink:
    def __init__(self, runtime: Runtime, thread: RuntimeThread) -> None:
        self.thread = thread
        self._runtime = runtime

    @on_runtime_thread
    def look(self) -> FleetPicture:
        if not ((own := self._participant()) and own.local):
            return FleetPicture()
        has_mission = bool(own.config.mission)
        return fleet_picture(own.local.coordinator, own.scene.episode, has_mission, own.has_drives)

    @on_runtime_thread
    def run(self, steps: Sequence[MissionStep]) -> None:
        fleet, own = self._fleet(), self._participant()
        fleet.coordinator.note_stop(self._runtime.emergency_stop, self._runtime.automation_held)
        fleet.coordinator.start(steps)
        if own and own.score:
            own.score.is_over = True

    @on_runtime_thread
    def cancel(self) -> None:
        if (own := self._participant()) and (fleet := own.local):
            fleet.coordinator.cancel()

    @on_runtime_thread
    def reinitialise(self) -> None:
        for estimator in self._fleet().estimators.values():
            estimator.reinitialise()

    @on_runtime_thread
    def inject(self, fault: Fault) -> None:
        inject(self._runtime.require_scene(), fault)

    @on_runtime_thread
    def clear_fault(self, agent_id: str) -> None:
        driver, now_s = self._driver(agent_id)
        driver.clear_fault(now_s)

    @on_runtime_thread
    def enable(self, agent_id: str) -> None:
        driver, now_s = self._driver(agent_id)
        if self._runtime.emergency_stop:
            raise InputError("The emergency stop is latched. Clear it first.")
        if obstacle := driver.enable(now_s):
            raise InputError(obstacle)

    def _participant(self) -> FleetParticipant | None:
        scene = self._runtime.scene
        return scene.participants.find(FleetParticipant) if scene else None

    def _fleet(self) -> LocalFleet:
        if not ((own := self._participant()) and (fleet := own.local)):
            raise InputError("the scene has no fleet")
        return fleet

    def _driver(self, agent_id: str) -> tuple[ChassisDriver, float]:
        scene = self._runtime.require_scene()
        wired = scene.participants.find(ChassisParticipant)
        chassis = wired and wired.chassis.get(scene.index_of.get(agent_id, -1))
        if not (chassis and chassis.host):
            raise no_drives(agent_id)
        return chassis.host.driver, scene.tick / TICKS_PER_S
